#pragma once

// What a run gives back.

#include <map>
#include <string>
#include <vector>

#include "analysis/scales.hpp"

namespace kinsens {

// The caller's arrays, in row-major order.
struct ResponseArrays {
  // From this value on.
  [[nodiscard]] ResponseArrays from(size_t offset) const {
    const auto part = [](double* array, size_t first) { return array != nullptr ? array + first : nullptr; };
    return {columns, part(values, offset), part(resolution, offset), part(coefficients, offset * columns)};
  }

  int columns;
  double* values;        // [time, output]; may be null
  double* resolution;    // likewise
  double* coefficients;  // [time, output, column]
};

struct RunReport {
  RunReport() = default;
  // Of a run that has just ended. It takes the work of that and of the attempts before it.
  RunReport(Integrator& integrator, const Scales& scales, const Settings& settings);

  StepCounts counts;  // summed over tiles and over runs that were repeated
  int tiles = 0;
  int repeated_tiles = 0;  // for tolerances that a first run showed to be unfit
  int batched = 0;         // samples
  double smallest_atol = kInfinity;
  double largest_atol = 0;
  std::vector<std::string> cautions;
  std::map<int, std::string> ties;       // the columns that have lost their derivative somewhere, and where
  std::map<int, std::string> unsettled;  // those with no limit at a steady state, each with a sentence on why

  RunReport& operator+=(const RunReport& other);
};

}  // namespace kinsens
