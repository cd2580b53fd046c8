#include "analysis/drift.hpp"

#include <algorithm>
#include <cmath>

namespace kinsens {
namespace {

constexpr int kFewestTurns = 5;
constexpr int kOutputsExamined = 4;
// A swing that grows with time is 3 times as large in the second half of a run as in the first, or less if it
// does not start from zero.
constexpr double kGrowth = 1.5;
constexpr double kNoise = 1e-4;

// Every `stride`-th number of an array.
struct Series {
  const double* first;
  size_t stride;

  double operator[](size_t index) const { return first[index * stride]; }

  // The way gone up and down between two indices, less the net change: zero for a mere trend.
  [[nodiscard]] double swing(size_t from, size_t to) const {
    double way = 0;
    for (size_t k = from; k < to; ++k) way += std::abs((*this)[k + 1] - (*this)[k]);
    return way - std::abs((*this)[to] - (*this)[from]);
  }

  [[nodiscard]] int turns(size_t last) const {
    int count = 0;
    for (size_t k = 1; k < last; ++k) {
      const double here = (*this)[k];
      count += (here - (*this)[k - 1]) * ((*this)[k + 1] - here) < 0 ? 1 : 0;
    }
    return count;
  }
};

}  // namespace

std::optional<std::pair<int, int>> find_drift(std::span<const double> times, int outputs,
                                              const double* values, const double* coefficients,
                                              std::span<const double> nominal) {
  if (times.size() < kFewestTurns + 2) return {};
  const size_t last = times.size() - 1;
  const size_t middle = std::ranges::lower_bound(times, (times.front() + times.back()) / 2) - times.begin();
  const size_t columns = nominal.size();
  for (int output = 0, examined = 0; output < outputs && examined < kOutputsExamined; ++output) {
    const Series value{values + output, static_cast<size_t>(outputs)};
    const double late = value.swing(middle, last);
    if (!(late > kNoise * std::abs(value[last]))) continue;
    const double early = value.swing(0, middle);
    if (late < 0.4 * early || late > 2.5 * early || value.turns(last) < kFewestTurns) continue;
    ++examined;
    for (size_t column = 0; column < columns; ++column) {
      const Series response{coefficients + output * columns + column, outputs * columns};
      const double swing = response.swing(middle, last);
      const bool matters = nominal[column] == 0 || std::abs(nominal[column]) * swing > 0.1 * late;
      if (matters && swing * early > kGrowth * response.swing(0, middle) * late)
        return std::pair(output, static_cast<int>(column));
    }
  }
  return {};
}

}  // namespace kinsens
