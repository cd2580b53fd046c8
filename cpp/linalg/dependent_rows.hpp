#pragma once

#include <functional>

#include "linalg/sparse.hpp"

namespace kinsens {

// The pivots of row_dependencies for a matrix of whole numbers below 2^52, with no rounding: the same
// elimination, modulo a prime of 53 bits. It errs only if that prime divides a minor.
std::vector<int> dependent_rows(const SparseMatrix& matrix, const std::function<void()>& poll);

}  // namespace kinsens
