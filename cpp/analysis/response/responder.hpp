#pragma once

#include <memory>
#include <span>
#include <vector>

#include "analysis/experiment.hpp"
#include "analysis/parallel.hpp"
#include "analysis/readings.hpp"
#include "analysis/report.hpp"
#include "analysis/two_sided.hpp"
#include "analysis/witness.hpp"

namespace kinsens {

// Computes responses on one thread, and keeps the solver's memory from one to the next.
class Responder {
 public:
  Responder(const Model& model, const Outputs& outputs, const Settings& settings, Cancellation& cancellation);

  // Fills the columns of one tile, and the values if it is the first. Times must not decrease.
  RunReport run_tile(const StartOf& start_of, int first, int count, std::span<const double> times,
                     const ResponseArrays& arrays, const Refinement& known);
  // Each tile has its own errors. Once the first is done, this raises its resolution to that of the others
  // that have run here.
  void merge_resolution(const ResponseArrays& arrays);
  // As run_tile(), for a batch with samples in the `live` lanes, of which it keeps those that stay to the
  // end. It throws a Parting in place of any caution or tie.
  RunReport run_batch(const Start& start, LaneSet& live, Scales& scales, std::span<const double> times,
                      const ResponseArrays& arrays);
  // One run, which leaves its ties() as they are. It needs no room for coefficients.
  RunReport run_once(const Start& start, std::span<const double> times, const ResponseArrays& arrays,
                     Witness* witness);
  [[nodiscard]] const std::vector<Tie>& ties() const { return ties_; }
  // The lower floors that every tile will need, if the job is large enough to find them out beforehand.
  Refinement foresee(const StartOf& start_of, const Tiling& tiling, std::span<const double> times);
  // The events that the last tile executed.
  [[nodiscard]] const std::vector<int>& event_history() const { return integrator_->event_history(); }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] Cancellation& cancellation() const { return cancellation_; }

 private:
  struct Tile {
    const StartOf* start_of;  // a batch has none
    int first;
    std::span<const double> times;
    const ResponseArrays& arrays;
    Witness* witness = nullptr;
  };

  // These two are in feature_runs.cpp.
  RunReport run(const Start& start, double nudge, Scales& scales, const Tile& tile, const Refinement& known);
  RunReport run_with_features(const Start& start, double nudge, Scales& scales, Tile tile,
                              const Refinement& known);

  RunReport resolve(const Start& start, double nudge, Scales& scales, const Tile& tile,
                    const Refinement& known);
  void prepare(int columns);
  void attempt(const Start& start, double nudge, const Scales& scales, const Tile& tile);
  void integrate(const Start& start, double nudge, const Scales& scales, const Tile& tile);
  void clear_undefined(const ResponseArrays& arrays, int first, int count) const;
  void report_at(const Snapshot& snapshot, size_t time_index, const Scales& scales, const Tile& tile);
  void require_column_sizes(const Scales& scales) const;
  std::vector<double> break_tie(const Tie& tie, const Start& start, const Scales& scales, const Tile& tile,
                                RunReport& report);

  const Model& model_;
  const Outputs& outputs_;
  Settings settings_;
  Cancellation& cancellation_;
  Readings readings_;
  std::unique_ptr<Integrator> integrator_;
  int columns_ = -1;
  std::vector<double> column_peaks_;
  std::vector<double> own_resolution_;  // of the last tile, unless that was the first
  std::vector<double> coarsest_;        // of all such tiles
  std::vector<Tie> ties_;
  std::vector<bool> is_on_event_;  // of each output time
};

}  // namespace kinsens
