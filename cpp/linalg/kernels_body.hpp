#pragma once

// The kernels, for vectors of KINSENS_LANES numbers. Each kernels_*.cpp compiles its own private copy.

#include <cstdint>
#include <utility>

#include "linalg/kernels.hpp"

#ifndef KINSENS_LANES
#define KINSENS_LANES 2
#endif

namespace kinsens {
namespace {  // NOLINT(google-build-namespaces, cert-dcl59-cpp): one copy for each instruction set

constexpr int kLanes = KINSENS_LANES;
// The sweeps visit rows in the order of elimination, which the processor cannot foresee. In a panel of more
// numbers than this they ask for each row some rows ahead.
constexpr size_t kCachedPanel = 1 << 16;
constexpr int kRowsAhead = 6;
constexpr int kShortLaw = 32;  // a longer one reads its rows nearly in order

template <int Lanes>
struct Simd {
  using Real [[gnu::vector_size(8 * Lanes)]] = double;
  using Bits [[gnu::vector_size(8 * Lanes)]] = int64_t;
};

template <>
struct Simd<1> {
  using Real = double;
  using Bits = int64_t;
};

template <int Lanes>
struct Pack {
  using Real = typename Simd<Lanes>::Real;
  using Bits = typename Simd<Lanes>::Bits;

  [[gnu::always_inline]] static Real load(const double* from) {
    Real value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
  }
  [[gnu::always_inline]] static void store(double* to, Real value) {
    __builtin_memcpy(to, &value, sizeof value);
  }

  // 1 / tolerance, to 2%, which is ample for an error weight: the exponent negated, and one Newton step.
  [[gnu::always_inline]] static Real weight(double relative, Real reference, Real floor) {
    const Real size = __builtin_bit_cast(Real, __builtin_bit_cast(Bits, reference) & INT64_MAX);
    const Real tolerance = relative * size + floor;
    const Real guess = __builtin_bit_cast(Real, 0x7FDE623822FC16E6 - __builtin_bit_cast(Bits, tolerance));
    return guess * (2.0 - tolerance * guess);
  }
};

// What SIMD runs across.
enum class Across : uint8_t {
  kColumns,
  kLanes,  // of a batch
};

// One row of a panel, meant to stay in registers.
template <int Width, Across Over = Across::kColumns>
struct Row {
  static constexpr Across kAcross = Over;
  static constexpr int kWide = Width < kLanes ? Width : kLanes;
  static constexpr int kCount = Width / kWide;
  static constexpr size_t kStride = Width;

  // Entry k of a matrix, or the floor of row k, for the part at this column.
  [[gnu::always_inline]] static auto number(const double* numbers, ptrdiff_t k, int column) {
    if constexpr (Over == Across::kLanes) {
      return Pack<kWide>::load(numbers + kBatch * k + column);
    } else {
      return numbers[k];
    }
  }
  [[gnu::always_inline]] static auto weight(const PanelScale& scale, int row, int column) {
    using Part = Pack<kWide>;
    const auto reference = Part::load(scale.reference + row * kStride + column);
    const auto floor = number(scale.row_floor, row, column);
    if constexpr (Over == Across::kLanes) {
      return Part::weight(scale.relative, reference, floor * *scale.column_floor);
    } else {
      return Part::weight(scale.relative, reference, floor * Part::load(scale.column_floor + column));
    }
  }

  typename Pack<kWide>::Real wide[kCount];

  // Calls visit(pack, part, column) on each part.
  template <typename Visit>
  [[gnu::always_inline]] void each(Visit visit) {
#pragma GCC unroll 32
    for (int k = 0; k < kCount; ++k) visit(Pack<kWide>(), wide[k], k * kWide);
  }

  [[gnu::always_inline]] void load(const double* from) {
    each([&](auto pack, auto& part, int column) { part = pack.load(from + column); });
  }
  [[gnu::always_inline]] void store(double* to) {
    each([&](auto pack, auto& part, int column) { pack.store(to + column, part); });
  }
  [[gnu::always_inline]] void scale(double factor) {
    each([&](auto /*pack*/, auto& part, int /*column*/) { part *= factor; });
  }
  [[gnu::always_inline]] void add(double factor, const double* from) {
    each([&](auto pack, auto& part, int column) { part += factor * pack.load(from + column); });
  }

  [[gnu::always_inline]] static void prefetch(const double* panel, int row) {
#pragma GCC unroll 8
    for (int column = 0; column < Width; column += kAlignment)
      __builtin_prefetch(panel + row * kStride + column);
  }
  // How many of the rows that a sweep visits prefetch another.
  static int prefetching(int rows) {
    return static_cast<size_t>(rows) * Width > kCachedPanel ? rows - kRowsAhead : 0;
  }

  // Adds, or with Sign = -1 subtracts, one row of matrix times panel.
  template <int Sign>
  [[gnu::always_inline]] void add_product(const SparseView& matrix, int row, const double* panel) {
    ptrdiff_t k = matrix.start[row];
    const ptrdiff_t end = matrix.start[row + 1];
    const auto take = [&](Row& sum, ptrdiff_t entry) {
      const double* from = panel + matrix.index[entry] * kStride;
      sum.each([&](auto pack, auto& part, int column) {
        const auto factor = number(matrix.value, entry, column);
        part = Sign > 0 ? part + factor * pack.load(from + column) : part - factor * pack.load(from + column);
      });
    };
    if constexpr (kCount <= 3) {
      // A narrow row has too few sums to hide the latency of an addition, so a second set takes every other
      // term.
      if (end - k >= 6) {
        Row other{};
        for (; k + 1 < end; k += 2) {
          take(*this, k);
          take(other, k + 1);
        }
        each([&](auto /*pack*/, auto& part, int column) { part += other.at(column); });
      }
    }
    for (; k < end; ++k) take(*this, k);
  }

  [[gnu::always_inline]] auto& at(int column) { return wide[column / kWide]; }

  // The root of the largest mean, of a row of sums of squares; NaN if any is.
  [[gnu::always_inline]] double largest_root_mean(int count) {
    auto lane_largest = wide[0];
    auto lane_total = wide[0];
#pragma GCC unroll 32
    for (int k = 1; k < kCount; ++k) {
      lane_largest = wide[k] > lane_largest ? wide[k] : lane_largest;
      lane_total += wide[k];
    }
    double lanes[2][kWide];
    Pack<kWide>::store(lanes[0], lane_largest);
    Pack<kWide>::store(lanes[1], lane_total);
    double largest = 0;
    double total = 0;
    for (int lane = 0; lane < kWide; ++lane) {
      largest = lanes[0][lane] > largest ? lanes[0][lane] : largest;
      total += lanes[1][lane];
    }
    return total == total ? __builtin_sqrt(largest / count) : total;
  }
};

template <typename Row>
[[gnu::always_inline]] inline void substitute_residual(const Iteration& step, int rows) {
  const int prefetching = Row::prefetching(rows);
  for (int k = 0; k < rows; ++k) {
    if (k < prefetching) {
      const int ahead = step.factors.row_order[k + kRowsAhead];
      Row::prefetch(step.drive, ahead);
      Row::prefetch(step.slope, ahead);
      Row::prefetch(step.y, ahead);
    }
    const int row = step.factors.row_order[k];
    const size_t offset = row * Row::kStride;
    Row sum;
    sum.load(step.drive + offset);
    if (step.jacobian.start != nullptr) sum.template add_product<1>(step.jacobian, row, step.y);
    sum.scale(step.gamma);
    sum.add(-step.slope_weight, step.slope + offset);
    if (!step.first) sum.add(-1.0, step.correction + offset);
    sum.template add_product<-1>(step.factors.lower, k, step.work);
    sum.store(step.work + k * Row::kStride);
  }
}

template <typename Row>
[[gnu::flatten]] IterationNorms iterate(const Iteration& iteration, const PanelScale& panel_scale) {
  // Copies, so that the compiler knows that no store changes them.
  const Iteration step = iteration;
  const PanelScale scale = panel_scale;
  substitute_residual<Row>(step, scale.rows);
  Row updates{};
  Row corrections{};
  const int last_prefetching = scale.rows - Row::prefetching(scale.rows);
  for (int k = scale.rows - 1; k >= 0; --k) {
    if (k >= last_prefetching) {
      Row::prefetch(scale.reference, step.factors.column_order[k - kRowsAhead]);
      Row::prefetch(step.correction, step.factors.column_order[k - kRowsAhead]);
    }
    Row sum;
    sum.load(step.work + k * Row::kStride);
    sum.template add_product<-1>(step.factors.upper, k, step.work);
    sum.each([&](auto /*pack*/, auto& part, int column) {
      part *= Row::number(step.factors.inverse_diagonal, k, column);
    });
    sum.store(step.work + k * Row::kStride);
    const int row = step.factors.column_order[k];
    const size_t offset = row * Row::kStride;
    sum.each([&](auto pack, auto& part, int column) {
      const auto weight = Row::weight(scale, row, column);
      auto total = part * step.damping;
      updates.at(column) += (total * weight) * (total * weight);
      if (!step.first) {
        total += pack.load(step.correction + offset + column);
        corrections.at(column) += (total * weight) * (total * weight);
      }
      pack.store(step.correction + offset + column, total);
    });
  }
  const double update = updates.largest_root_mean(scale.rows);
  return {update, step.first ? update : corrections.largest_root_mean(scale.rows)};
}

template <typename Row>
[[gnu::flatten]] double norm(PanelSum panel, const PanelScale& scale) {
  Row squares{};
  for (int row = 0; row < scale.rows; ++row) {
    const size_t offset = row * Row::kStride;
    squares.each([&](auto pack, auto& part, int column) {
      auto measured = pack.load(panel.x + offset + column);
      if (panel.y != nullptr) measured += panel.factor * pack.load(panel.y + offset + column);
      measured *= Row::weight(scale, row, column);
      part += measured * measured;
    });
  }
  return squares.largest_root_mean(scale.rows);
}

template <typename Row>
[[gnu::flatten]] void multiply(int rows, SparseView matrix, const double* panel, const double* offset,
                               double* product) {
  for (int row = 0; row < rows; ++row) {
    Row sum{};
    if (offset != nullptr) sum.load(offset + row * Row::kStride);
    sum.template add_product<1>(matrix, row, panel);
    sum.store(product + row * Row::kStride);
  }
}

template <typename Row>
[[gnu::flatten]] void remove_excess(int count, SparseView laws, const int* pivots, double* x, double factor,
                                    const double* y) {
  const int prefetching = laws.start[count] < kShortLaw * count ? Row::prefetching(laws.start[count]) : 0;
  for (ptrdiff_t law = 0; law < count; ++law) {
    Row of_x{};
    Row of_y{};
    for (int k = laws.start[law]; k < laws.start[law + 1] && k < prefetching; ++k) {
      Row::prefetch(x, laws.index[k + kRowsAhead]);
      Row::prefetch(y, laws.index[k + kRowsAhead]);
    }
    of_x.template add_product<1>(laws, law, x);
    of_y.template add_product<1>(laws, law, y);
    of_x.each([&]([[maybe_unused]] auto pack, auto& part, int column) {
      const auto excess = part + factor * of_y.at(column);
      if constexpr (Row::kAcross == Across::kLanes) {
        for (int k = 0; k < Row::kWide; ++k)
          x[pivots[kBatch * law + column + k] * Row::kStride + column + k] -= excess[k];
      } else {
        double* pivot = x + pivots[law] * Row::kStride + column;
        pack.store(pivot, pack.load(pivot) - excess);
      }
    });
  }
}

template <typename Row>
constexpr PanelKernels kOfRow{iterate<Row>, norm<Row>, multiply<Row>, remove_excess<Row>};
template <int Width>
constexpr PanelKernels kOfWidth = kOfRow<Row<Width>>;

using Flat = Pack<kLanes>;

inline void apply(const VectorOperation& operation, size_t size) {
  const auto [a, x, b, y, z] = operation;
  if (x == nullptr) {
    for (size_t i = 0; i < size; i += kLanes) Flat::store(z + i, Flat::Real{} + a);
  } else if (y == nullptr) {
    for (size_t i = 0; i < size; i += kLanes) Flat::store(z + i, a * Flat::load(x + i));
  } else {
    for (size_t i = 0; i < size; i += kLanes)
      Flat::store(z + i, a * Flat::load(x + i) + b * Flat::load(y + i));
  }
}

inline void combine(int count, const double* weights, const double* const* vectors, double* sum, size_t begin,
                    size_t end) {
  for (size_t i = begin; i < end; i += kLanes) {
    Flat::Real total{};
    for (int k = 0; k < count; ++k) total += weights[k] * Flat::load(vectors[k] + i);
    Flat::store(sum + i, total);
  }
}

// Moves the history a step ahead, or with Sign = -1 back.
template <int Sign, int Order>
[[gnu::always_inline]] inline void shift(Flat::Real* z) {
#pragma GCC unroll 6
  for (int k = 1; k <= Order; ++k) {
#pragma GCC unroll 6
    for (int j = Order; j >= k; --j) z[j - 1] += double{Sign} * z[j];
  }
}

template <int Order>
void update_history_of_order(const HistoryUpdate update, size_t begin, size_t end) {
  for (size_t i = begin; i < end; i += kLanes) {
    const Flat::Real correction =
        update.correction == nullptr ? Flat::Real{} : Flat::load(update.correction + i);
    Flat::Real z[Order + 1];
#pragma GCC unroll 6
    for (int j = 0; j <= Order; ++j) z[j] = Flat::load(update.z[j] + i);
    if (update.retract) shift<-1, Order>(z);
#pragma GCC unroll 6
    for (int j = 0; j <= Order; ++j) z[j] = update.scale[j] * (z[j] + update.gain[j] * correction);
    if (update.predict) shift<1, Order>(z);
#pragma GCC unroll 6
    for (int j = 0; j <= Order; ++j) Flat::store(update.z[j] + i, z[j]);
  }
}

inline void update_history(const HistoryUpdate& update, size_t begin, size_t end) {
  constexpr void (*kByOrder[])(HistoryUpdate, size_t, size_t) = {
      update_history_of_order<1>, update_history_of_order<2>, update_history_of_order<3>,
      update_history_of_order<4>, update_history_of_order<5>};
  kByOrder[update.order - 1](update, begin, end);
}

template <int... Quarter>
constexpr Kernels tabulate(const char* name, std::integer_sequence<int, 0, Quarter...> /*widths*/) {
  return {name,
          apply,
          combine,
          update_history,
          {kOfWidth<1>, kOfWidth < Quarter == 1 ? 4 : Quarter / 2 * 8 > ...},
          kOfRow<Row<kBatch, Across::kLanes>>};
}

constexpr Kernels make_kernels(const char* name) noexcept {
  return tabulate(name, std::make_integer_sequence<int, kMaxWidth / 4 + 1>());
}

}  // namespace
}  // namespace kinsens
