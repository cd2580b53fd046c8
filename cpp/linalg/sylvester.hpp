#pragma once

#include <Eigen/Core>

namespace kinsens {

using MatrixView = Eigen::Ref<const Eigen::MatrixXd>;

// Overwrites C with the X of A X - X B = C. A and B are upper triangular but for 2 by 2 blocks on their
// diagonals. X grows without bound as an eigenvalue of A approaches one of B, so the caller checks its size.
void solve_sylvester(const MatrixView& a, const MatrixView& b, Eigen::Ref<Eigen::MatrixXd> c);

// Overwrites C with the X of A X = C, for such an A.
void solve_quasi_triangular(const MatrixView& a, Eigen::Ref<Eigen::MatrixXd> c);

// A decoupling of the first k modes of a Schur form S from the others is the k by (n - k) matrix Z with
// S11 Z - Z S22 = -S12. From one, this gives that of fewer `leading` modes, in n^2 operations for each mode
// that changes sides. That of all n modes is empty.
Eigen::MatrixXd decouple(const Eigen::MatrixXd& s, const Eigen::MatrixXd& known, int leading);

}  // namespace kinsens
