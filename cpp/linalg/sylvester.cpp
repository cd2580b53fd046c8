#include "linalg/sylvester.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace kinsens {
namespace {

using Eigen::Index;

// Up to four equations, each with its right-hand side in the last place.
class SmallSystem {
 public:
  static constexpr int kRight = 4;

  explicit SmallSystem(int size) : size_(size) {}
  double& operator()(int row, int column) { return rows_[row][column]; }

  // Gaussian elimination with complete pivoting.
  std::array<double, 4> solve() {
    std::array<int, 4> unknown{0, 1, 2, 3};
    for (int k = 0; k < size_; ++k) {
      const auto [row, column] = largest_from(k);
      std::swap(rows_[k], rows_[row]);
      for (auto& equation : rows_) std::swap(equation[k], equation[column]);
      std::swap(unknown[k], unknown[column]);
      if (rows_[k][k] == 0) rows_[k][k] = std::numeric_limits<double>::min();
      for (int i = k + 1; i < size_; ++i) {
        const double factor = rows_[i][k] / rows_[k][k];
        for (int j = k + 1; j <= kRight; ++j) rows_[i][j] -= factor * rows_[k][j];
      }
    }
    std::array<double, 4> solution{};
    for (int k = size_ - 1; k >= 0; --k) {
      const double value = solution[unknown[k]] = rows_[k][kRight] / rows_[k][k];
      for (int i = 0; i < k; ++i) rows_[i][kRight] -= rows_[i][k] * value;
    }
    return solution;
  }

 private:
  [[nodiscard]] std::pair<int, int> largest_from(int corner) const {
    std::pair best{corner, corner};
    for (int i = corner; i < size_; ++i) {
      for (int j = corner; j < size_; ++j) {
        if (std::abs(rows_[i][j]) > std::abs(rows_[best.first][best.second])) best = {i, j};
      }
    }
    return best;
  }

  int size_;
  std::array<std::array<double, kRight + 1>, 4> rows_{};
};

// A X - X B = C for single diagonal blocks, as a linear system in the entries of X.
void solve_blocks(const MatrixView& a, const MatrixView& b, Eigen::Ref<Eigen::MatrixXd> c) {
  const int rows = static_cast<int>(c.rows());
  const int size = static_cast<int>(c.size());
  SmallSystem system(size);
  for (int entry = 0; entry < size; ++entry) {
    const int i = entry % rows;
    const int j = entry / rows;
    for (int k = 0; k < rows; ++k) system(entry, k + rows * j) += a(i, k);
    for (int k = 0; k < b.rows(); ++k) system(entry, i + rows * k) -= b(k, j);
    system(entry, SmallSystem::kRight) = c(i, j);
  }
  const std::array<double, 4> solution = system.solve();
  for (int entry = 0; entry < size; ++entry) c(entry % rows, entry / rows) = solution[entry];
}

// A X - X B = C for one diagonal block B, from the last row up.
void substitute(const MatrixView& a, const MatrixView& b, Eigen::Ref<Eigen::MatrixXd> c) {
  for (Index end = a.rows(); end > 0;) {
    const Index size = end > 1 && a(end - 1, end - 2) != 0 ? 2 : 1;
    const Index top = end - size;
    if (size == 1 && b.rows() == 1 && a(top, top) != b(0, 0)) {
      c(top, 0) /= a(top, top) - b(0, 0);
    } else {
      solve_blocks(a.block(top, top, size, size), b, c.middleRows(top, size));
    }
    for (Index j = 0; j < c.cols(); ++j) {
      for (Index k = top; k < end; ++k) c.col(j).head(top) -= c(k, j) * a.col(k).head(top);
    }
    end = top;
  }
}

}  // namespace

void solve_sylvester(const MatrixView& a, const MatrixView& b, Eigen::Ref<Eigen::MatrixXd> c) {
  for (Index left = 0; left < b.rows();) {
    const Index size = left + 1 < b.rows() && b(left + 1, left) != 0 ? 2 : 1;
    for (Index j = left; left > 0 && j < left + size; ++j)
      c.col(j).noalias() += c.leftCols(left) * b.col(j).head(left);
    substitute(a, b.block(left, left, size, size), c.middleCols(left, size));
    left += size;
  }
}

void solve_quasi_triangular(const MatrixView& a, Eigen::Ref<Eigen::MatrixXd> c) {
  const Eigen::MatrixXd zero = Eigen::MatrixXd::Zero(1, 1);
  for (Index j = 0; j < c.cols(); ++j) substitute(a, zero, c.middleCols(j, 1));
}

// The columns of (Z; I) span the invariant subspace of the trailing modes. Those of (Y; I; 0) span that of
// the modes that join them, and clear the rows of those modes from the known columns.
Eigen::MatrixXd decouple(const Eigen::MatrixXd& s, const Eigen::MatrixXd& known, int leading) {
  const Index moved = known.rows() - leading;
  Eigen::MatrixXd result(leading, moved + known.cols());
  auto joined = result.leftCols(moved);
  joined = -s.block(0, leading, leading, moved);
  solve_sylvester(s.topLeftCorner(leading, leading), s.block(leading, leading, moved, moved), joined);
  for (Index j = 0; j < known.cols(); ++j) {
    auto column = result.col(moved + j);
    column = known.col(j).head(leading);
    for (Index k = 0; k < moved; ++k) column -= known(leading + k, j) * joined.col(k);
  }
  return result;
}

}  // namespace kinsens
