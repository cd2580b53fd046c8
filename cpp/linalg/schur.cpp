#include "linalg/schur.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <numeric>

#include "linalg/sylvester.hpp"

namespace kinsens {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Rotation = Eigen::JacobiRotation<double>;
using Window = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, 4, 4>;

constexpr double kRounding = std::numeric_limits<double>::epsilon();
constexpr int kMaxBalancingSweeps = 100;

// Evens out the norm of each row and its column, so that the units of the variables cost no accuracy. Both
// norms include the diagonal, or a triangular matrix would be scaled without end.
VectorXd balance(MatrixXd& matrix) {
  VectorXd scales = VectorXd::Ones(matrix.rows());
  const VectorXd diagonal = matrix.diagonal();
  const double largest = diagonal.cwiseAbs().maxCoeff();
  matrix.diagonal().setZero();
  bool changed = true;
  for (int sweep = 0; changed && sweep < kMaxBalancingSweeps; ++sweep) {
    changed = false;
    for (int i = 0; i < matrix.rows(); ++i) {
      const double floor = diagonal[i] != 0 ? std::abs(diagonal[i]) : largest;
      const double column = matrix.col(i).lpNorm<1>() + floor;
      const double row = matrix.row(i).lpNorm<1>() + floor;
      if (column == 0 || row == 0) continue;
      const double factor = std::exp2(std::trunc((std::log2(row) - std::log2(column)) / 2));
      if (factor == 1 || !(std::abs(std::log2(scales[i] * factor)) < 300)) continue;
      matrix.col(i) *= factor;
      matrix.row(i) /= factor;
      scales[i] *= factor;
      changed = true;
    }
  }
  matrix.diagonal() = diagonal;
  return scales;
}

// An order in which the matrix is block upper triangular, with the smallest blocks. The QR iteration keeps
// those zeros, so a cascade of equal steps keeps its exact eigenvalues, which rounding would scatter.
std::vector<int> triangular_order(const MatrixXd& matrix) {
  const int size = static_cast<int>(matrix.rows());
  const int words = (size + 63) / 64;
  std::vector<std::vector<uint64_t>> reach(size, std::vector<uint64_t>(words));
  for (int j = 0; j < size; ++j) {
    for (int i = 0; i < size; ++i) reach[i][j / 64] |= uint64_t{i == j || matrix(i, j) != 0} << (j % 64);
  }
  for (int via = 0; via < size; ++via) {
    for (auto& row : reach) {
      if ((row[via / 64] >> (via % 64) & 1) != 0)
        std::ranges::transform(row, reach[via], row.begin(), std::bit_or());
    }
  }
  // Rows of one block reach the same set, and that of a later block is smaller.
  std::vector<int> counts(size);
  for (int i = 0; i < size; ++i) {
    for (const uint64_t word : reach[i]) counts[i] += std::popcount(word);
  }
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, [&](int a, int b) { return std::tie(counts[b], reach[a]) < std::tie(counts[a], reach[b]); });
  return order;
}

std::vector<std::complex<double>> eigenvalues_of(const MatrixXd& s) {
  std::vector<std::complex<double>> values;
  for (int i = 0; i < s.rows(); ++i) {
    if (i + 1 == s.rows() || s(i + 1, i) == 0) {
      values.emplace_back(s(i, i));
      continue;
    }
    const double scale = s.block<2, 2>(i, i).cwiseAbs().maxCoeff();
    const Eigen::Matrix2d block = s.block<2, 2>(i, i) / scale;
    const double half = (block(0, 0) - block(1, 1)) / 2;
    const double imaginary = scale * std::sqrt(std::abs(half * half + block(0, 1) * block(1, 0)));
    values.emplace_back((s(i, i) + s(i + 1, i + 1)) / 2,
                        std::max(imaginary, std::numeric_limits<double>::min()));
    values.push_back(std::conj(values.back()));
    ++i;
  }
  return values;
}

// Rotates the coordinates `at` and `at + 1`, which lie in a diagonal block from `first` to before `end`.
void rotate(OrderedSchur& schur, int at, const Rotation& rotation, int first, int end) {
  schur.s.rightCols(schur.size() - first).applyOnTheLeft(at, at + 1, rotation.adjoint());
  schur.s.topRows(end).applyOnTheRight(at, at + 1, rotation);
  schur.q.applyOnTheRight(at, at + 1, rotation);
}

void swap_real_modes(OrderedSchur& schur, int at) {
  MatrixXd& s = schur.s;
  const double upper = s(at, at);
  const double lower = s(at + 1, at + 1);
  Rotation rotation;
  rotation.makeGivens(s(at, at + 1), lower - upper);  // the eigenvector of the lower one
  rotate(schur, at, rotation, at, at + 2);
  s(at, at) = lower;
  s(at + 1, at + 1) = upper;
  s(at + 1, at) = 0;
}

// The direct swap of Bai and Demmel. With A11 X - X A22 = -A12, the columns of (X; I) span the invariant
// subspace of A22, and rotations that make them triangular bring it to the front. Returns false, and changes
// nothing, if that would perturb the matrix by more than rounding.
bool swap_blocks(OrderedSchur& schur, int at, int upper, int lower) {
  const int size = upper + lower;
  Window window = schur.s.block(at, at, size, size);
  const double allowed = 20 * kRounding * window.cwiseAbs().maxCoeff();
  Window subspace(size, lower);
  subspace.topRows(upper) = -window.topRightCorner(upper, lower);
  subspace.bottomRows(lower).setIdentity();
  solve_sylvester(window.topLeftCorner(upper, upper), window.bottomRightCorner(lower, lower),
                  subspace.topRows(upper));
  std::array<std::pair<int, Rotation>, 4> rotations{};
  int count = 0;
  for (int column = 0; column < lower; ++column) {
    for (int row = upper + column - 1; row >= column; --row) {
      Rotation rotation;
      rotation.makeGivens(subspace(row, column), subspace(row + 1, column));
      subspace.applyOnTheLeft(row, row + 1, rotation.adjoint());
      window.applyOnTheLeft(row, row + 1, rotation.adjoint());
      window.applyOnTheRight(row, row + 1, rotation);
      rotations[count++] = {at + row, rotation};
    }
  }
  if (!(window.bottomLeftCorner(upper, lower).array().abs() <= allowed).all()) return false;
  for (int k = 0; k < count; ++k) rotate(schur, rotations[k].first, rotations[k].second, at, at + size);
  schur.s.block(at + lower, at, upper, lower).setZero();
  return true;
}

// An insertion sort of the diagonal blocks.
void sort_modes(OrderedSchur& schur, const std::function<void()>& poll) {
  auto& values = schur.eigenvalues;
  for (int next = 0; next < schur.size();) {
    poll();
    const int lower = schur.starts_pair(next) ? 2 : 1;
    for (int at = next; at > 0 && values[at].real() > values[at - 1].real();) {
      const int upper = values[at - 1].imag() < 0 ? 2 : 1;
      at -= upper;
      if (upper + lower == 2) {
        swap_real_modes(schur, at);
      } else if (!swap_blocks(schur, at, upper, lower)) {
        break;
      }
      std::rotate(values.begin() + at, values.begin() + at + upper, values.begin() + at + upper + lower);
    }
    next += lower;
  }
}

}  // namespace

std::optional<OrderedSchur> ordered_schur(MatrixXd matrix, const std::function<void()>& poll) {
  OrderedSchur schur;
  if (matrix.size() == 0) return schur;
  if (!std::isfinite(matrix.lpNorm<1>())) return std::nullopt;
  schur.balance = balance(matrix);
  const std::vector<int> order = triangular_order(matrix);
  const Eigen::RealSchur<MatrixXd> unordered(MatrixXd(matrix(order, order)));
  if (unordered.info() != Eigen::Success) return std::nullopt;
  schur.s = unordered.matrixT();
  schur.q.resizeLike(matrix);
  schur.q(order, Eigen::indexing::all) = unordered.matrixU();
  schur.eigenvalues = eigenvalues_of(schur.s);
  schur.noise = 8 * kRounding * schur.s.reshaped().stableNorm();
  sort_modes(schur, poll);
  return schur;
}

std::optional<std::vector<std::complex<double>>> eigenvalues(MatrixXd matrix) {
  if (matrix.size() == 0) return std::vector<std::complex<double>>();
  if (!std::isfinite(matrix.lpNorm<1>())) return std::nullopt;
  balance(matrix);
  const std::vector<int> order = triangular_order(matrix);
  const Eigen::RealSchur<MatrixXd> schur(MatrixXd(matrix(order, order)), /*computeU=*/false);
  if (schur.info() != Eigen::Success) return std::nullopt;
  return eigenvalues_of(schur.matrixT());
}

MatrixXd unbalanced_basis(const OrderedSchur& schur) {
  if ((schur.balance.array() == 1).all()) return schur.q;
  // Householder's method keeps small rows accurate if they come last.
  std::vector<int> order(schur.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int row) { return schur.balance[row]; });
  const MatrixXd scaled = schur.balance.asDiagonal() * schur.q;
  const Eigen::HouseholderQR<MatrixXd> factors(MatrixXd(scaled(order, Eigen::indexing::all)));
  MatrixXd basis(schur.size(), schur.size());
  basis(order, Eigen::indexing::all) = MatrixXd(factors.householderQ());
  return basis;
}

}  // namespace kinsens
