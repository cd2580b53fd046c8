#pragma once

#include <span>
#include <vector>

namespace kinsens {

struct SparseEntry {
  int index;
  double value;
};

// Entries in increasing order of index.
using SparseVector = std::vector<SparseEntry>;

// A matrix in compressed rows.
struct SparseMatrix {
  int columns = 0;
  std::vector<int> start{0};
  std::vector<int> index;
  std::vector<double> value;
  int lanes = 1;  // the matrices of a batch share a pattern, and have a value for each lane in each entry

  [[nodiscard]] int rows() const { return static_cast<int>(start.size()) - 1; }
  [[nodiscard]] int entries() const { return static_cast<int>(index.size()); }
  // The place of an entry, in a row whose columns increase; -1 if there is none.
  [[nodiscard]] int find(int row, int column) const;
  // Its value; zero if there is none.
  [[nodiscard]] double at(int row, int column) const {
    const int place = find(row, column);
    return place < 0 ? 0 : value[place];
  }

  void add(int column, double entry) {
    index.push_back(column);
    value.push_back(entry);
  }
  void end_row() { start.push_back(entries()); }
  void clear() {
    start.assign(1, 0);
    index.clear();
    value.clear();
  }
};

// Calls visit(column, value) along a row. Both count the lanes too.
template <typename Visit>
void visit_row(const SparseMatrix& matrix, int row, Visit visit) {
  const int lane = row % matrix.lanes;
  for (int k = matrix.start[row / matrix.lanes]; k < matrix.start[row / matrix.lanes + 1]; ++k)
    visit(matrix.lanes * matrix.index[k] + lane, matrix.value[matrix.lanes * k + lane]);
}

inline double row_product(const SparseMatrix& matrix, int row, std::span<const double> vector) {
  double sum = 0;
  for (int k = matrix.start[row]; k < matrix.start[row + 1]; ++k)
    sum += matrix.value[k] * vector[matrix.index[k]];
  return sum;
}

SparseMatrix transpose(const SparseMatrix& matrix);
// Without the entries that are zero.
SparseMatrix matrix_product(const SparseMatrix& left, const SparseMatrix& right);
// first + factor second, with every entry that either has. The columns of each row must increase.
SparseMatrix matrix_sum(const SparseMatrix& first, double factor, const SparseMatrix& second);

// The strongly connected sets of rows of a square matrix, by its entries that are not zero. Each is in order.
std::vector<std::vector<int>> irreducible_blocks(const SparseMatrix& matrix);

// An order of the rows and columns of a square matrix in which its LU factors fill in little.
std::vector<int> fill_reducing_order(const SparseMatrix& matrix);

}  // namespace kinsens
