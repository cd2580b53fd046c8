#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/scales.hpp"

namespace kinsens {

// Formulas to report, with their names for messages.
struct Outputs {
  Functions functions;
  std::vector<std::string> names;
};

// Where a run starts, with the size of each column's parameter (zero if it has none).
struct Start {
  Snapshot snapshot;
  std::vector<double> nominal;
  // If set, its columns replace the run's at its own time, after any events then. No output may be earlier.
  std::shared_ptr<const Snapshot> later_columns{};
};

// Gives the start of the run that carries `count` columns from column `first` on.
using Starter = std::function<Start(int first, int count)>;

// The start at t = 0 from `inputs`, with a column for each of `directions`. It keeps both by reference.
// A `nominal` above zero is the size of every column, as 1 is for a relative change.
Starter start_from_inputs(const Model& model, std::span<const double> inputs, std::span<const int> directions,
                          double nominal);

// The caller's arrays, in row-major order.
struct ResponseArrays {
  int columns;
  double* values;        // [time, output]
  double* coefficients;  // [time, output, column]
};

struct RunReport {
  StepCounts counts;  // summed over tiles and over runs that were repeated
  int tiles = 0;
  int repeated_tiles = 0;  // for tolerances that a first run showed to be unfit
  double smallest_atol = kInfinity;
  double largest_atol = 0;
  std::string caution;

  // Counts a run that has just ended, whose tolerances are the ones to report.
  void add_run(const Integrator& integrator, const Scales& scales, const Tolerances& tolerances);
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

// Computes responses on one thread, and keeps the solver's memory from one to the next.
class Responder {
 public:
  Responder(const Model& model, const Outputs& outputs, const Settings& settings, Cancellation& cancellation);

  // Fills the columns of one tile, and the values if it is the first. Times must not decrease.
  RunReport run_tile(Start start, int first, std::span<const double> times, const ResponseArrays& arrays);
  // The events that the last tile executed.
  [[nodiscard]] const std::vector<int>& event_history() const { return integrator_->event_history(); }

 private:
  void integrate(Start start, const Scales& scales, int first, std::span<const double> times,
                 const ResponseArrays& arrays, RunReport& report);
  void report_at(const Snapshot& snapshot, int first, size_t time_index, const ResponseArrays& arrays);

  const Model& model_;
  const Outputs& outputs_;
  Settings settings_;
  Cancellation& cancellation_;
  Evaluator evaluator_;
  std::unique_ptr<Integrator> integrator_;
  int columns_ = -1;
  std::vector<double> column_peaks_;
};

// The outputs at `times`, with their derivatives along every column.
// After a Failure the arrays are good for its first `times_done` times.
RunReport respond(const Model& model, const Outputs& outputs, const Starter& starter,
                  std::span<const double> times, const Settings& settings, const ResponseArrays& arrays,
                  Cancellation& cancellation);

// The same on the calling thread, with a Responder that is reused, and with no partial result.
RunReport respond(Responder& responder, const Model& model, const Starter& starter,
                  std::span<const double> times, const ResponseArrays& arrays);

}  // namespace kinsens
