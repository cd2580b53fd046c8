#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/outputs.hpp"
#include "analysis/scales.hpp"

namespace kinsens {

// Where a run starts, with the size of each column's parameter (zero if it has none).
struct Start {
  Snapshot snapshot;
  std::vector<double> nominal;
  // If set, its columns replace the run's at its own time, after any events then. No output may be earlier.
  std::shared_ptr<const Snapshot> later_columns{};
};

// Gives the start of the run that carries `count` columns from column `first` on, with the quantity of the
// first of them moved by `nudge`.
using Starter = std::function<Start(int first, int count, double nudge)>;

// The start at t = 0 from `inputs`, with a column for each of `directions`. It keeps both by reference.
// A `nominal` above zero is the size of every column, as 1 is for a relative change.
Starter start_from_inputs(const Model& model, std::span<const double> inputs, std::span<const int> directions,
                          double nominal);

// The caller's arrays, in row-major order.
struct ResponseArrays {
  int columns;
  double* values;        // [time, output]
  double* resolution;    // likewise; may be null
  double* coefficients;  // [time, output, column]
};

struct RunReport {
  RunReport() = default;
  // Of a run that has just ended. It takes the work of that and of the attempts before it.
  RunReport(Integrator& integrator, const Scales& scales, const Settings& settings);

  StepCounts counts;  // summed over tiles and over runs that were repeated
  int tiles = 0;
  int repeated_tiles = 0;  // for tolerances that a first run showed to be unfit
  double smallest_atol = kInfinity;
  double largest_atol = 0;
  std::vector<std::string> cautions;
  std::map<int, std::string> ties;  // the columns that have lost their derivative somewhere, and where

  RunReport& operator+=(const RunReport& other);
};

// Columns go in tiles, each with its own integration. The partition depends on the problem alone.
struct Tiling {
  explicit Tiling(int total);

  [[nodiscard]] int first(int tile) const { return tile * width; }
  [[nodiscard]] int count(int tile) const { return std::min(width, columns - first(tile)); }

  int columns;
  int width;
  int tiles;
};

class Responder;

// The outputs at `times`, with their derivatives along every column.
// After a Failure the arrays are good for its first `times_done` times.
RunReport respond(const Model& model, const Outputs& outputs, const Starter& starter,
                  std::span<const double> times, const Settings& settings, const ResponseArrays& arrays,
                  Cancellation& cancellation);

// The same on the calling thread, with a Responder that is reused, and with no partial result.
RunReport respond(Responder& responder, const Model& model, const Starter& starter,
                  std::span<const double> times, const ResponseArrays& arrays);

}  // namespace kinsens
