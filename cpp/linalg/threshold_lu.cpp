#include "linalg/threshold_lu.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "linalg/panel.hpp"

namespace kinsens {
namespace {

// A pivot is small below this share of its row's largest entry. The factors only steer an iteration whose
// convergence is tested, so they can afford to lose this many digits.
constexpr double kSmallPivot = 1e-8;

}  // namespace

ThresholdLu::ThresholdLu(std::vector<int> order)
    : row_order_(std::move(order)),
      position_(row_order_.size()),
      inverse_diagonal_(row_order_.size()),
      row_(row_order_.size()),
      occupied_(row_order_.size() / 64 + 1),
      summary_(occupied_.size() / 64 + 1) {}

FactorView ThresholdLu::factors() const {
  return {row_order_.data(), column_order_.data(), view(lower_), view(upper_), inverse_diagonal_.data()};
}

bool ThresholdLu::factor(const SparseMatrix& jacobian, double gamma, std::span<const double> size,
                         double threshold) {
  return eliminate(jacobian, gamma, size, threshold) ||
         (threshold > 0 && eliminate(jacobian, gamma, size, 0));
}

inline void ThresholdLu::touch(int column) {
  const auto position = static_cast<unsigned>(position_[column]);
  occupied_[position / 64] |= uint64_t{1} << (position % 64);
  if (summary_.size() > 1) summary_[position / 4096] |= uint64_t{1} << (position / 64 % 64);
}

// Visits and clears the occupied positions in increasing order. `visit` may occupy later ones.
template <typename Visit>
void ThresholdLu::drain(int first, int end, Visit visit) {
  for (int word = first; word < end; ++word) {
    if (summary_.size() > 1 && word % 64 == 0 && summary_[word / 64] == 0) {
      word += 63;
      continue;
    }
    while (occupied_[word] != 0) {
      const int position = 64 * word + std::countr_zero(occupied_[word]);
      occupied_[word] &= occupied_[word] - 1;
      visit(position);
    }
    summary_[word / 64] &= ~(uint64_t{1} << (word % 64));
  }
}

bool ThresholdLu::choose_pivot(int row, std::span<const double> size, bool may_swap) {
  const auto magnitude = [&](int column) { return std::abs(row_[column]) * size[column]; };
  const int diagonal = column_order_[row];
  int largest = diagonal;
  for (const int column : remaining_) largest = magnitude(column) > magnitude(largest) ? column : largest;
  if (magnitude(diagonal) < kSmallPivot * magnitude(largest)) {
    if (!may_swap) return false;
    std::swap(column_order_[row], column_order_[position_[largest]]);
    std::swap(position_[diagonal], position_[largest]);
  }
  inverse_diagonal_[row] = 1 / std::exchange(row_[column_order_[row]], 0.0);
  return std::isfinite(inverse_diagonal_[row]) && inverse_diagonal_[row] != 0;
}

bool ThresholdLu::eliminate(const SparseMatrix& jacobian, double gamma, std::span<const double> size,
                            double threshold) {
  const int count = jacobian.rows();
  column_order_ = row_order_;
  for (int k = 0; k < count; ++k) position_[column_order_[k]] = k;
  std::ranges::fill(row_, 0.0);
  lower_.clear();
  upper_.clear();
  bool dropped = false;
  for (int k = 0; k < count; ++k) {
    const int source = row_order_[k];
    for (int entry = jacobian.start[source]; entry < jacobian.start[source + 1]; ++entry) {
      row_[jacobian.index[entry]] = -gamma * jacobian.value[entry];
      touch(jacobian.index[entry]);
    }
    row_[source] += 1;
    touch(source);
    const double negligible = threshold * size[source];
    const auto take = [&](int column) {
      const double value = std::exchange(row_[column], 0.0);
      if (std::abs(value) * size[column] > negligible) return value;
      dropped = dropped || value != 0;
      return 0.0;
    };
    remaining_.clear();
    drain(0, static_cast<int>(occupied_.size()), [&](int position) {
      if (position >= k) {
        remaining_.push_back(column_order_[position]);
        return;
      }
      const double multiplier = take(column_order_[position]) * inverse_diagonal_[position];
      if (multiplier == 0) return;
      lower_.add(position, multiplier);
      for (int entry = upper_.start[position], end = upper_.start[position + 1]; entry < end; ++entry) {
        row_[upper_.index[entry]] -= multiplier * upper_.value[entry];
        touch(upper_.index[entry]);
      }
    });
    if (!choose_pivot(k, size, threshold == 0)) return false;
    for (const int column : remaining_) {
      if (const double value = take(column); value != 0) upper_.add(column, value);
    }
    lower_.end_row();
    upper_.end_row();
  }
  for (int& column : upper_.index) column = position_[column];
  exact_ = threshold == 0 || !dropped;
  return true;
}

}  // namespace kinsens
