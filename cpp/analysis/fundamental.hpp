#pragma once

#include <span>

#include "analysis/response.hpp"

namespace kinsens {

// The start of a run from `inputs` whose columns are born at `time`: column c moves the state by row c of
// `displacements`, and no parameter. With the rows of L transposed, the run carries L Phi(t, time).
// It keeps the model, the inputs and the displacements by reference.
Starter start_displaced(const Model& model, std::span<const double> inputs, const SparseMatrix& displacements,
                        double time);

}  // namespace kinsens
