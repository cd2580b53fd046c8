#pragma once

#include "analysis/outputs.hpp"
#include "analysis/reduction.hpp"

namespace kinsens {

// Slopes at a point, in the core's units.

// N_R (dv/dx) L.
SparseMatrix reduced_jacobian(const Model& model, const Reduction& reduction, const Snapshot& at);

// The derivatives of the outputs by all states.
SparseMatrix state_slopes(const Outputs& outputs, const Snapshot& at);

}  // namespace kinsens
