#include "linalg/sparse.hpp"

#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
#include <numeric>
#include <utility>

namespace kinsens {

int SparseMatrix::find(int row, int column) const {
  const auto end = index.begin() + start[row + 1];
  const auto found = std::lower_bound(index.begin() + start[row], end, column);
  return found != end && *found == column ? static_cast<int>(found - index.begin()) : -1;
}

SparseMatrix matrix_product(const SparseMatrix& left, const SparseMatrix& right) {
  SparseMatrix product;
  product.columns = right.columns;
  std::vector<double> sums(right.columns);
  std::vector<int> last_row(right.columns, -1);
  std::vector<int> touched;
  for (int row = 0; row < left.rows(); ++row) {
    visit_row(left, row, [&](int middle, double factor) {
      visit_row(right, middle, [&](int column, double entry) {
        if (std::exchange(last_row[column], row) != row) touched.push_back(column);
        sums[column] += factor * entry;
      });
    });
    std::ranges::sort(touched);
    for (const int column : touched) {
      if (const double sum = std::exchange(sums[column], 0.0); sum != 0) product.add(column, sum);
    }
    product.end_row();
    touched.clear();
  }
  return product;
}

SparseMatrix matrix_sum(const SparseMatrix& first, double factor, const SparseMatrix& second) {
  SparseMatrix sum;
  sum.columns = first.columns;
  for (int row = 0; row < first.rows(); ++row) {
    int k = first.start[row];
    const auto copy_before = [&](int column) {
      for (; k < first.start[row + 1] && first.index[k] < column; ++k)
        sum.add(first.index[k], first.value[k]);
    };
    visit_row(second, row, [&](int column, double entry) {
      copy_before(column);
      const bool is_shared = k < first.start[row + 1] && first.index[k] == column;
      sum.add(column, (is_shared ? first.value[k++] : 0) + factor * entry);
    });
    copy_before(first.columns);
    sum.end_row();
  }
  return sum;
}

SparseMatrix transpose(const SparseMatrix& matrix) {
  SparseMatrix result;
  result.columns = matrix.rows();
  result.start.assign(matrix.columns + 1, 0);
  result.index.resize(matrix.index.size());
  result.value.resize(matrix.index.size());
  for (const int column : matrix.index) ++result.start[column + 1];
  std::partial_sum(result.start.begin(), result.start.end(), result.start.begin());
  std::vector<int> next = result.start;
  for (int row = 0; row < matrix.rows(); ++row) {
    for (int k = matrix.start[row]; k < matrix.start[row + 1]; ++k) {
      const int place = next[matrix.index[k]]++;
      result.index[place] = row;
      result.value[place] = matrix.value[k];
    }
  }
  return result;
}

// Kosaraju's method: the rows in the order in which a depth-first search leaves them, and then, from the
// last, all that lead to each.
std::vector<std::vector<int>> irreducible_blocks(const SparseMatrix& matrix) {
  std::vector<bool> seen(matrix.rows());
  std::vector<std::pair<int, int>> path;  // rows, each with its next entry
  const auto search = [&](const SparseMatrix& edges, int root, std::vector<int>& left) {
    seen[root] = true;
    for (path.emplace_back(root, edges.start[root]); !path.empty();) {
      const auto [row, k] = path.back();
      ++path.back().second;
      if (k == edges.start[row + 1]) {
        left.push_back(row);
        path.pop_back();
      } else if (const int next = edges.index[k]; edges.value[k] != 0 && !seen[next]) {
        seen[next] = true;
        path.emplace_back(next, edges.start[next]);
      }
    }
  };
  std::vector<int> order;
  for (int row = 0; row < matrix.rows(); ++row) {
    if (!seen[row]) search(matrix, row, order);
  }
  seen.assign(seen.size(), false);
  const SparseMatrix reversed = transpose(matrix);
  std::vector<std::vector<int>> blocks;
  for (auto row = order.rbegin(); row != order.rend(); ++row) {
    if (seen[*row]) continue;
    search(reversed, *row, blocks.emplace_back());
    std::ranges::sort(blocks.back());
  }
  return blocks;
}

std::vector<int> fill_reducing_order(const SparseMatrix& matrix) {
  const int size = matrix.rows();
  if (size == 0) return {};
  // Eigen's AMD takes a row with no diagonal entry for a dense one.
  std::vector<Eigen::Triplet<float>> entries;
  for (int row = 0; row < size; ++row) {
    entries.emplace_back(row, row, 1.0F);
    for (int k = matrix.start[row]; k < matrix.start[row + 1]; ++k) {
      entries.emplace_back(row, matrix.index[k], 1.0F);
    }
  }
  Eigen::SparseMatrix<float> pattern(size, size);
  pattern.setFromTriplets(entries.begin(), entries.end());
  Eigen::AMDOrdering<int>::PermutationType order;
  Eigen::AMDOrdering<int>()(pattern, order);
  return {order.indices().begin(), order.indices().end()};
}

}  // namespace kinsens
