#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "analysis/long_run.hpp"

namespace kinsens {

// Before t = 0 the network comes to rest. The directions act there too, but not on the inputs that change.
struct Equilibration {
  const LongRun&
      long_run;         // of the experiment's model, or of a copy in which no clock runs and no event fires
  SparseVector inputs;  // those that change at t = 0, with their values before it
  std::vector<int> replaced;  // the states that take their initial values at t = 0; the others keep theirs
};

// What is done to a model, and what is read from it. Every analysis takes one.
struct Experiment {
  [[nodiscard]] int columns() const { return static_cast<int>(directions.size()); }
  [[nodiscard]] bool ends_at_rest() const { return std::isinf(times.back()); }
  [[nodiscard]] std::span<const double> finite_times() const {
    return std::span(times).first(times.size() - (ends_at_rest() ? 1 : 0));
  }

  const Model& model;
  const Outputs& outputs;
  std::vector<double> inputs;
  std::vector<double> times;  // which never decrease; the last is infinite for the steady state
  std::vector<Direction> directions{};
  std::optional<Equilibration> equilibration{};
  std::vector<Period> periods{};  // in order of their starts
  // If set, the directions move the states at this time, after its events, and no output is earlier.
  std::optional<double> displaced_at{};
  const LongRun* long_run = nullptr;  // of the model, for a steady state or a cycle
};

// Where a run starts, with the size of each column's quantity (zero if it has none).
struct Start {
  Snapshot snapshot;
  std::vector<double> nominal;
  // If set, its columns replace the run's at its own time.
  std::shared_ptr<const Snapshot> later_columns{};
};

// The start from the experiment's initial values, with `count` of its columns from `first` on, and moved by
// `nudge` along the first of those. It takes no notice of an equilibration.
Start initial_start(const Experiment& experiment, int first = 0, int count = 0, double nudge = 0);

// Gives starts as initial_start() does.
using StartOf = std::function<Start(int first, int count, double nudge)>;
inline StartOf initial_starts(const Experiment& experiment) {
  return [&](int first, int count, double nudge) { return initial_start(experiment, first, count, nudge); };
}

// The size of each direction: its own, or else the initial value of the input that it moves.
std::vector<double> nominal_sizes(const Experiment& experiment);

}  // namespace kinsens
