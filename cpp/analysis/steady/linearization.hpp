#pragma once

#include "analysis/reduction.hpp"

namespace kinsens {

// N_R (dv/dx) L at a point, in the core's units, or that of the pools; see pool_reduction().
SparseMatrix reduced_jacobian(const Model& model, const Reduction& reduction, const Snapshot& at);

}  // namespace kinsens
