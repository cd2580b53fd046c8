#pragma once

#include <Eigen/Core>
#include <complex>
#include <functional>
#include <optional>
#include <vector>

namespace kinsens {

// A = D Q S Q^T D^-1, where D is diagonal and balances A, Q is orthogonal, and S is upper triangular but for
// a 2 by 2 block for each complex pair. The real parts decrease along the diagonal; two blocks are left out
// of order only if they are too close for a stable swap.
struct OrderedSchur {
  [[nodiscard]] int size() const { return static_cast<int>(s.rows()); }
  // Whether the modes `mode` and `mode + 1` are a complex pair.
  [[nodiscard]] bool starts_pair(int mode) const { return eigenvalues[mode].imag() > 0; }

  Eigen::VectorXd balance;  // D, in powers of two
  Eigen::MatrixXd q;
  Eigen::MatrixXd s;
  std::vector<std::complex<double>> eigenvalues;
  double noise = 0;  // the rounding error of a well-conditioned eigenvalue
};

// Nothing if the matrix is not finite or the QR iteration fails. It calls `poll` now and then, which may
// throw.
std::optional<OrderedSchur> ordered_schur(Eigen::MatrixXd matrix, const std::function<void()>& poll);

// The eigenvalues alone, in no order, at a fraction of the cost.
std::optional<std::vector<std::complex<double>>> eigenvalues(Eigen::MatrixXd matrix);

// The Q of a QR factorization of D Q: an orthogonal matrix that gives A itself the same ordered form.
Eigen::MatrixXd unbalanced_basis(const OrderedSchur& schur);

}  // namespace kinsens
