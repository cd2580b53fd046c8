#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "linalg/panel.hpp"

namespace kinsens {

// The matrix alpha M - gamma J. The mass matrix M is the identity unless it is given.
struct Pencil {
  const SparseMatrix& jacobian;
  double gamma;
  double alpha = 1;
  const SparseMatrix* mass = nullptr;
};

// LU factors of a pencil A, row by row, with small entries dropped and columns swapped for small pivots.
class ThresholdLu {
 public:
  // The factors of a batch share one pattern: an entry is dropped only if it is small in every lane.
  explicit ThresholdLu(std::vector<int> order, int lanes = 1);

  // Entries are compared as A[i, j] size[j], where size[j] is the magnitude of unknown j, so that no choice
  // depends on units. One is dropped if that is below `threshold` times size[i]; zero keeps all.
  // A small pivot makes it start again, exactly and with pivoting.
  // Returns false if A is singular, or a size is not finite.
  bool factor(const Pencil& pencil, std::span<const double> size, double threshold);

  // The factors of M - gamma J in the pattern and the order of the last ones, at a fraction of the cost.
  // Those must be of a J with the same pattern. Returns false if a pivot is small; it then takes a factor().
  bool refactor(const SparseMatrix& jacobian, double gamma, std::span<const double> size,
                const SparseMatrix* mass = nullptr);

  // solution = A^-1 right, which may be one vector. `work` has room for as many numbers.
  void solve(const double* right, double* solution, double* work) const;
  // The same for A^-T, and one lane.
  void solve_transposed(const double* right, double* solution, double* work) const;

  [[nodiscard]] FactorView factors() const;
  // Of exact factors, and one lane.
  [[nodiscard]] bool has_negative_determinant() const;
  [[nodiscard]] bool exact() const { return exact_; }
  [[nodiscard]] int entries() const { return lower_.start.back() + upper_.start.back(); }

 private:
  // Positions 64 word + b, for each bit b of the mask.
  struct Bits {
    int word;
    uint64_t mask;
  };

  void occupy(Bits bits);
  [[nodiscard]] int next_word(int word) const;
  template <int Lanes>
  bool factor_rows(const Pencil& pencil, std::span<const double> size, double threshold);
  template <int Lanes>
  bool refactor_rows(const SparseMatrix& jacobian, double gamma, std::span<const double> size,
                     const SparseMatrix* mass);
  [[nodiscard]] bool is_regular() const;
  template <int Lanes>
  void subtract_upper_row(int k, const double* multiplier);
  template <int Lanes>
  void load_row(const Pencil& pencil, int k, const double* negligible);
  template <int Lanes>
  void eliminate_row(int k, const double* negligible);
  template <int Lanes>
  int store_upper(int k, const double* negligible);
  void swap_columns(int k, int other);

  // Their arrays are longer than their entries, so that a row can be written with no check for room.
  struct Triangle {
    void make_room(size_t entries, int lanes);
    [[nodiscard]] SparseView view() const { return {start.data(), index.data(), value.data()}; }

    std::vector<int> start;
    std::vector<int> index;
    AlignedVector value;
  };

  int lanes_;
  // All but these three are indexed by position.
  std::vector<int> row_order_;
  std::vector<int> column_order_;
  std::vector<int> position_;  // the inverse of column_order_
  AlignedVector sizes_;
  Triangle lower_;
  Triangle upper_;
  AlignedVector inverse_diagonal_;
  // The pattern of each row of U again, so that its fill is marked a word at a time.
  std::vector<Bits> upper_bits_;
  std::vector<int> first_bits_;
  // The row in hand, and its pattern, with a summary bit for each word so that scans skip empty stretches.
  AlignedVector row_;
  std::vector<uint64_t> occupied_;
  std::vector<uint64_t> summary_;
  bool exact_ = true;
};

}  // namespace kinsens
