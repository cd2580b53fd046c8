#pragma once

#include "analysis/outputs.hpp"
#include "analysis/reduction.hpp"

namespace kinsens {

// Slopes at a point, in the core's units.

// The coordinates in which a model with algebraic equations is an ordinary one: its independent pools, each
// in the place of the state whose row it has. Any other model keeps its `reduction`.
Reduction pool_reduction(const Model& model, const Reduction& reduction, const Snapshot& at);

// N_R (dv/dx) L, in those coordinates.
SparseMatrix reduced_jacobian(const Model& model, const Reduction& reduction, const Snapshot& at);

// The derivatives of the outputs by all states.
SparseMatrix state_slopes(const Outputs& outputs, const Snapshot& at);

}  // namespace kinsens
