#pragma once

#include <vector>

#include "analysis/experiment.hpp"
#include "analysis/report.hpp"

namespace kinsens {

// Gives the start of each run of an experiment, which it keeps by reference. It equilibrates once, if asked
// to.
class Starter {
 public:
  Starter(const Experiment& experiment, const Settings& settings, Cancellation& cancellation);

  // As initial_start(), but from the steady state if there is one.
  Start operator()(int first, int count, double nudge) const;
  // One whose columns are these sums of the experiment's. Their sizes are 1, or unknown if those of all their
  // terms are.
  [[nodiscard]] Start combined(std::span<const SparseVector> sums) const;
  // From derivatives by the state and the parameters at the start, as rows of a panel, those along the
  // directions: [column of the panel, direction].
  [[nodiscard]] std::vector<double> pulled_back(PanelShape shape, const AlignedVector& by_state,
                                                std::vector<double> by_parameter) const;
  [[nodiscard]] bool is_plain() const {
    return at_rest_.cautions.empty() && at_rest_.ties.empty() && at_rest_.unsettled.empty();
  }
  // Adds what the equilibration found to a report. Columns with no derivative at rest have none at any of the
  // first `times`.
  void annotate(size_t times, const ResponseArrays& arrays, RunReport& report) const;
  [[nodiscard]] const Experiment& experiment() const { return experiment_; }

 private:
  void equilibrate(const Equilibration& equilibration, const Settings& settings, Cancellation& cancellation);

  const Experiment& experiment_;
  std::vector<int> kept_;  // the states that start from rest
  std::vector<double> state_;
  std::vector<double> derivatives_;  // [state, column]
  RunReport at_rest_;
};

}  // namespace kinsens
