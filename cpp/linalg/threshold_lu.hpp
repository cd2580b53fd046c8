#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "linalg/kernels.hpp"
#include "linalg/sparse.hpp"

namespace kinsens {

// LU factors of M = I - gamma J, row by row, with small entries dropped and columns swapped for small pivots.
class ThresholdLu {
 public:
  explicit ThresholdLu(std::vector<int> order);

  // Entries are compared as M[i, j] size[j], where size[j] is the magnitude of unknown j, so that no choice
  // depends on units. One is dropped if that is below `threshold` times its row's diagonal; zero keeps all.
  // A small pivot makes it start again, exactly and with pivoting. Returns false if M is singular.
  bool factor(const SparseMatrix& jacobian, double gamma, std::span<const double> size, double threshold);

  [[nodiscard]] FactorView factors() const;
  [[nodiscard]] bool exact() const { return exact_; }
  [[nodiscard]] int entries() const { return lower_.entries() + upper_.entries(); }

 private:
  bool eliminate(const SparseMatrix& jacobian, double gamma, std::span<const double> size, double threshold);
  void touch(int column);
  template <typename Visit>
  void drain(int first, int end, Visit visit);
  bool choose_pivot(int row, std::span<const double> size, bool may_swap);

  std::vector<int> row_order_;
  std::vector<int> column_order_;
  std::vector<int> position_;  // the inverse of column_order_
  SparseMatrix lower_;
  SparseMatrix upper_;  // indexed by column while it is built, and by position afterwards
  std::vector<double> inverse_diagonal_;
  std::vector<double> row_;  // the row in hand, by column
  // Its entries by position, as a bit set with a summary bit for each word, so that scans skip empty
  // stretches.
  std::vector<uint64_t> occupied_;
  std::vector<uint64_t> summary_;
  std::vector<int> remaining_;  // its columns from the diagonal on
  bool exact_ = true;
};

}  // namespace kinsens
