#include "linalg/threshold_lu.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "linalg/lanes.hpp"

namespace kinsens {
namespace {

// A pivot is small below this share of its row's largest entry. The factors only steer an iteration whose
// convergence is tested, so they can afford to lose this many digits.
constexpr double kSmallPivot = 1e-8;
constexpr int kNone = -1;

constexpr uint64_t bit(int position) { return uint64_t{1} << (static_cast<unsigned>(position) % 64); }
constexpr int word_of(int position) { return static_cast<int>(static_cast<unsigned>(position) / 64); }

// Lanes that want other pivots could swap them for ever.
constexpr int kMostSwapsInARow = kBatch;

// Whether |value| size is above what is negligible in any lane. NaN is, and in exact factors so is zero.
template <int Lanes>
[[gnu::always_inline]] inline bool counts(const double* value, const double* size, const double* negligible) {
  return *negligible == 0 || sum_of_lanes<Lanes>([=](int lane) {
                               return std::abs(value[lane]) * size[lane] <= negligible[lane] ? 0.0 : 1.0;
                             }) != 0;
}

// sum -= row of the factor times work. There are two sums, so that an addition does not wait for the last.
template <int Lanes>
[[gnu::always_inline]] inline void subtract_row(SparseView factor, int row, const double* work, double* sum) {
  double other[Lanes] = {};
  const auto term = [&](ptrdiff_t k, int lane) {
    return factor.value[Lanes * k + lane] * work[ptrdiff_t{Lanes} * factor.index[k] + lane];
  };
  int k = factor.start[row];
  for (const int end = factor.start[row + 1] - 1; k < end; k += 2) {
    each_lane<Lanes>([&](int lane) {
      sum[lane] -= term(k, lane);
      other[lane] += term(k + 1, lane);
    });
  }
  each_lane<Lanes>([&](int lane) { sum[lane] -= other[lane]; });
  if (k < factor.start[row + 1]) each_lane<Lanes>([&](int lane) { sum[lane] -= term(k, lane); });
}

}  // namespace

ThresholdLu::ThresholdLu(std::vector<int> order, int lanes)
    : lanes_(lanes),
      row_order_(std::move(order)),
      position_(row_order_.size()),
      sizes_(row_order_.size() * lanes),
      inverse_diagonal_(sizes_.size()),
      first_bits_(row_order_.size() + 1),
      row_(sizes_.size()),
      occupied_(row_order_.size() / 64 + 1),
      summary_(occupied_.size() / 64 + 1) {
  lower_.start.resize(row_order_.size() + 1);
  upper_.start.resize(row_order_.size() + 1);
}

void ThresholdLu::Triangle::make_room(size_t entries, int lanes) {
  if (index.size() >= entries) return;
  index.resize(2 * entries);
  value.resize(2 * entries * lanes);
}

FactorView ThresholdLu::factors() const {
  return {row_order_.data(), column_order_.data(), lower_.view(), upper_.view(), inverse_diagonal_.data()};
}

// Each negative pivot turns the sign, and so does each swap on the way from the columns' order to the rows'.
bool ThresholdLu::has_negative_determinant() const {
  std::vector<int> places(row_order_.size());
  std::ranges::transform(row_order_, places.begin(), [&](int row) { return position_[row]; });
  bool is_negative = false;
  for (int k = 0; k < std::ssize(places); ++k) {
    if (inverse_diagonal_[k] < 0) is_negative = !is_negative;
    for (; places[k] != k; is_negative = !is_negative) std::swap(places[k], places[places[k]]);
  }
  return is_negative;
}

void ThresholdLu::solve(const double* right, double* solution, double* work) const {
  with_lanes(lanes_, [=, parts = factors(), count = static_cast<int>(row_order_.size())](auto lanes) {
    constexpr int kLanes = decltype(lanes)::value;
    double sum[kLanes];
    for (ptrdiff_t row = 0; row < count; ++row) {
      const double* from = right + ptrdiff_t{kLanes} * parts.row_order[row];
      each_lane<kLanes>([&](int lane) { sum[lane] = from[lane]; });
      subtract_row<kLanes>(parts.lower, row, work, sum);
      each_lane<kLanes>([&](int lane) { work[kLanes * row + lane] = sum[lane]; });
    }
    for (ptrdiff_t row = count - 1; row >= 0; --row) {
      double* to = solution + ptrdiff_t{kLanes} * parts.column_order[row];
      each_lane<kLanes>([&](int lane) { sum[lane] = work[kLanes * row + lane]; });
      subtract_row<kLanes>(parts.upper, row, work, sum);
      each_lane<kLanes>([&](int lane) {
        to[lane] = work[kLanes * row + lane] = sum[lane] * parts.inverse_diagonal[kLanes * row + lane];
      });
    }
  });
}

void ThresholdLu::solve_transposed(const double* right, double* solution, double* work) const {
  const int count = static_cast<int>(row_order_.size());
  const auto spread = [&](const Triangle& triangle, int row) {
    for (int k = triangle.start[row]; k < triangle.start[row + 1]; ++k)
      work[triangle.index[k]] -= triangle.value[k] * work[row];
  };
  for (int row = 0; row < count; ++row) work[row] = right[column_order_[row]];
  for (int row = 0; row < count; ++row) {
    work[row] *= inverse_diagonal_[row];
    spread(upper_, row);
  }
  for (int row = count - 1; row >= 0; --row) {
    spread(lower_, row);
    solution[row_order_[row]] = work[row];
  }
}

inline void ThresholdLu::occupy(Bits bits) {
  occupied_[bits.word] |= bits.mask;
  if (summary_.size() > 1) summary_[word_of(bits.word)] |= bit(bits.word);
}

// The first word from this one on that is occupied, or the number of words.
inline int ThresholdLu::next_word(int word) const {
  const int words = static_cast<int>(occupied_.size());
  while (word < words && occupied_[word] == 0) {
    const uint64_t later = summary_.size() > 1 ? summary_[word_of(word)] >> (word % 64) >> 1U : 1;
    word = later != 0 ? word + 1 + std::countr_zero(later) : (word_of(word) + 1) * 64;
  }
  return std::min(word, words);
}

template <int Lanes>
inline void ThresholdLu::load_row(const Pencil& pencil, int k, const double* negligible) {
  const Pencil copy = pencil;  // which no store to the row can change
  const SparseMatrix& jacobian = copy.jacobian;
  const int source = row_order_[k];
  for (int entry = jacobian.start[source], end = jacobian.start[source + 1]; entry < end; ++entry) {
    const int position = position_[jacobian.index[entry]];
    const double* slope = &jacobian.value[size_t{Lanes} * entry];
    double* target = &row_[size_t{Lanes} * position];
    double value[Lanes];
    each_lane<Lanes>([&](int lane) { value[lane] = -copy.gamma * slope[lane]; });
    const bool kept = counts<Lanes>(value, &sizes_[size_t{Lanes} * position], negligible);
    each_lane<Lanes>([&](int lane) { target[lane] = value[lane] * static_cast<double>(kept); });
    occupy({word_of(position), bit(position) * static_cast<uint64_t>(kept)});
  }
  const auto add = [&](int column, double value) {
    double* target = &row_[size_t{Lanes} * position_[column]];
    each_lane<Lanes>([&](int lane) { target[lane] += value; });
    occupy({word_of(position_[column]), bit(position_[column])});
  };
  if (copy.mass == nullptr) return add(source, copy.alpha);
  for (int entry = copy.mass->start[source]; entry < copy.mass->start[source + 1]; ++entry)
    add(copy.mass->index[entry], copy.alpha * copy.mass->value[entry]);
}

template <int Lanes>
inline void ThresholdLu::subtract_upper_row(int k, const double* multiplier) {
  double* row = row_.data();
  const int* columns = upper_.index.data();
  const double* values = upper_.value.data();
  for (ptrdiff_t entry = upper_.start[k], end = upper_.start[k + 1]; entry < end; ++entry) {
    double* target = row + ptrdiff_t{Lanes} * columns[entry];
    each_lane<Lanes>([=](int lane) { target[lane] -= multiplier[lane] * values[Lanes * entry + lane]; });
  }
}

// Clears the row before position k, in increasing order, since each subtraction can fill later positions.
template <int Lanes>
inline void ThresholdLu::eliminate_row(int k, const double* negligible) {
  lower_.make_room(lower_.start[k] + k, Lanes);
  int count = lower_.start[k];
  double* row = row_.data();
  for (int word = next_word(0); word <= word_of(k); word = next_word(word + 1)) {
    const uint64_t before_diagonal = word < word_of(k) ? ~uint64_t{0} : bit(k) - 1;
    while ((occupied_[word] & before_diagonal) != 0) {
      const int position = 64 * word + std::countr_zero(occupied_[word]);
      const size_t place = size_t{Lanes} * position;
      occupied_[word] &= occupied_[word] - 1;
      double multiplier[Lanes];
      each_lane<Lanes>([&](int lane) {
        multiplier[lane] = row[place + lane];
        row[place + lane] = 0;
      });
      if (!counts<Lanes>(multiplier, &sizes_[place], negligible)) continue;
      double* stored = &lower_.value[size_t{Lanes} * count];
      const double* inverse = &inverse_diagonal_[place];
      each_lane<Lanes>([&](int lane) { stored[lane] = multiplier[lane] *= inverse[lane]; });
      lower_.index[count++] = position;
      for (int b = first_bits_[position]; b < first_bits_[position + 1]; ++b) occupy(upper_bits_[b]);
      subtract_upper_row<Lanes>(position, multiplier);
    }
  }
  lower_.start[k + 1] = count;
}

// Moves the rest of the row into U. If the pivot is small, returns the position of a better one.
template <int Lanes>
inline int ThresholdLu::store_upper(int k, const double* negligible) {
  upper_.make_room(upper_.start[k] + row_order_.size() - k, Lanes);
  double* diagonal = &row_[size_t{Lanes} * k];
  double* inverse = &inverse_diagonal_[size_t{Lanes} * k];
  double pivot[Lanes];
  double largest[Lanes] = {};
  each_lane<Lanes>([&](int lane) {
    inverse[lane] = 1 / (pivot[lane] = diagonal[lane]);
    diagonal[lane] = 0;
  });
  occupied_[word_of(k)] &= ~bit(k);
  int count = upper_.start[k];
  for (int word = next_word(word_of(k)); word < std::ssize(occupied_); word = next_word(word + 1)) {
    uint64_t kept_bits = 0;
    for (uint64_t bits = std::exchange(occupied_[word], 0); bits != 0; bits &= bits - 1) {
      const int position = 64 * word + std::countr_zero(bits);
      double* value = &row_[size_t{Lanes} * position];
      double* stored = &upper_.value[size_t{Lanes} * count];
      const double* size = &sizes_[size_t{Lanes} * position];
      const bool kept = counts<Lanes>(value, size, negligible);
      each_lane<Lanes>([&](int lane) {
        const double magnitude = std::abs(value[lane]) * size[lane];
        largest[lane] = magnitude > largest[lane] ? magnitude : largest[lane];
        stored[lane] = value[lane];
        value[lane] = 0;
      });
      upper_.index[count] = position;
      count += static_cast<int>(kept);
      kept_bits |= bit(position) * static_cast<uint64_t>(kept);
    }
    if (kept_bits != 0) upper_bits_.push_back({word, kept_bits});
  }
  std::ranges::fill(summary_, 0);
  upper_.start[k + 1] = count;
  first_bits_[k + 1] = static_cast<int>(upper_bits_.size());
  for (int lane = 0; lane < Lanes; ++lane) {
    if (!(std::abs(pivot[lane]) * sizes_[Lanes * k + lane] < kSmallPivot * largest[lane])) continue;
    for (int entry = upper_.start[k]; entry < count; ++entry) {
      const int position = upper_.index[entry];
      if (std::abs(upper_.value[size_t{Lanes} * entry + lane]) * sizes_[Lanes * position + lane] >=
          largest[lane])
        return position;
    }
    return k;  // the largest was dropped, so the factors are not exact and start again
  }
  return kNone;
}

// Exchanges two positions in the rows before k, and forgets row k.
void ThresholdLu::swap_columns(int k, int other) {
  std::swap(position_[column_order_[k]], position_[column_order_[other]]);
  std::swap(column_order_[k], column_order_[other]);
  for (int lane = 0; lane < lanes_; ++lane)
    std::swap(sizes_[lanes_ * k + lane], sizes_[lanes_ * other + lane]);
  upper_bits_.clear();
  for (int row = 0; row < k; ++row) {
    for (int entry = upper_.start[row]; entry < upper_.start[row + 1]; ++entry) {
      int& position = upper_.index[entry];
      if (position == k || position == other) position = k + other - position;
      upper_bits_.push_back({word_of(position), bit(position)});
    }
    first_bits_[row + 1] = static_cast<int>(upper_bits_.size());
  }
}

template <int Lanes>
[[gnu::flatten]] bool ThresholdLu::factor_rows(const Pencil& pencil, std::span<const double> size,
                                               double threshold) {
  const int count = pencil.jacobian.rows();
  column_order_ = row_order_;
  for (int k = 0; k < count; ++k) {
    position_[column_order_[k]] = k;
    std::copy_n(&size[size_t{Lanes} * column_order_[k]], Lanes, &sizes_[size_t{Lanes} * k]);
  }
  upper_bits_.clear();
  exact_ = threshold == 0;
  for (int k = 0, swaps = 0; k < count;) {
    double negligible[Lanes];
    const double* own = &size[size_t{Lanes} * row_order_[k]];
    each_lane<Lanes>([&](int lane) { negligible[lane] = threshold * own[lane]; });
    load_row<Lanes>(pencil, k, negligible);
    eliminate_row<Lanes>(k, negligible);
    if (const int better = store_upper<Lanes>(k, negligible); better == kNone) {
      ++k;
      swaps = 0;
    } else if (exact_ && ++swaps <= kMostSwapsInARow) {
      swap_columns(k, better);
    } else {
      return false;
    }
  }
  return is_regular();
}

bool ThresholdLu::is_regular() const {
  const double* inverse = inverse_diagonal_.data();
  return sum_of(static_cast<int>(inverse_diagonal_.size()),
                [=](int k) { return inverse[k] == 0 ? 1 : 0 * inverse[k]; }) == 0;
}

// What falls outside a row's pattern is left in `row_`, where no row reads it before clearing it.
template <int Lanes>
[[gnu::flatten]] bool ThresholdLu::refactor_rows(const SparseMatrix& jacobian, double gamma,
                                                 std::span<const double> size, const SparseMatrix* mass) {
  const auto at = [](auto* numbers, ptrdiff_t k) { return numbers + Lanes * k; };
  const auto clear = [](double* numbers) { each_lane<Lanes>([=](int lane) { numbers[lane] = 0; }); };
  double* const row = row_.data();
  const int* const columns = upper_.index.data();
  double* const values = upper_.value.data();
  double small[Lanes] = {};
  for (int k = 0; k < jacobian.rows(); ++k) {
    for (int entry = lower_.start[k]; entry < lower_.start[k + 1]; ++entry)
      clear(at(row, lower_.index[entry]));
    for (int entry = upper_.start[k]; entry < upper_.start[k + 1]; ++entry) clear(at(row, columns[entry]));
    clear(at(row, k));
    const int source = row_order_[k];
    double* const own = at(row, position_[source]);
    clear(own);
    for (int entry = jacobian.start[source], end = jacobian.start[source + 1]; entry < end; ++entry) {
      double* target = at(row, position_[jacobian.index[entry]]);
      const double* slope = at(jacobian.value.data(), entry);
      each_lane<Lanes>([=](int lane) { target[lane] = -gamma * slope[lane]; });
    }
    if (Lanes > 1 || mass == nullptr) {
      each_lane<Lanes>([=](int lane) { own[lane] += 1; });
    } else {
      visit_row(*mass, source, [&](int column, double entry) { row[position_[column]] += entry; });
    }
    for (int entry = lower_.start[k], last = lower_.start[k + 1]; entry < last; ++entry) {
      const int position = lower_.index[entry];
      const double* value = at(row, position);
      const double* inverse = at(inverse_diagonal_.data(), position);
      double* stored = at(lower_.value.data(), entry);
      double multiplier[Lanes];
      each_lane<Lanes>([&](int lane) { stored[lane] = multiplier[lane] = value[lane] * inverse[lane]; });
      subtract_upper_row<Lanes>(position, multiplier);
    }
    double largest[Lanes] = {};
    for (int entry = upper_.start[k], end = upper_.start[k + 1]; entry < end; ++entry) {
      const double* value = at(row, columns[entry]);
      const double* scale = at(size.data(), column_order_[columns[entry]]);
      double* stored = at(values, entry);
      each_lane<Lanes>([&](int lane) {
        const double magnitude = std::abs(stored[lane] = value[lane]) * scale[lane];
        largest[lane] = magnitude > largest[lane] ? magnitude : largest[lane];
      });
    }
    const double* pivot = at(row, k);
    const double* scale = at(size.data(), column_order_[k]);
    double* inverse = at(inverse_diagonal_.data(), k);
    each_lane<Lanes>([&](int lane) {
      inverse[lane] = 1 / pivot[lane];
      small[lane] += std::abs(pivot[lane]) * scale[lane] >= kSmallPivot * largest[lane] ? 0.0 : 1.0;
    });
  }
  std::ranges::fill(row_, 0.0);
  return sum_of_lanes<Lanes>([&](int lane) { return small[lane]; }) == 0 && is_regular();
}

bool ThresholdLu::refactor(const SparseMatrix& jacobian, double gamma, std::span<const double> size,
                           const SparseMatrix* mass) {
  return with_lanes(
      lanes_, [&](auto lanes) { return refactor_rows<decltype(lanes)::value>(jacobian, gamma, size, mass); });
}

bool ThresholdLu::factor(const Pencil& pencil, std::span<const double> size, double threshold) {
  const auto by = [&](double dropping) {
    return with_lanes(
        lanes_, [&](auto lanes) { return factor_rows<decltype(lanes)::value>(pencil, size, dropping); });
  };
  return all_finite(size) && (by(threshold) || (threshold != 0 && by(0)));
}

}  // namespace kinsens
