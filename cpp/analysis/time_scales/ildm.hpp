#pragma once

#include "analysis/response/starter.hpp"
#include "analysis/time_scales/mode_tables.hpp"

namespace kinsens {

// A trajectory at its output times, as far as it came.
struct SampledRun {
  // With `values`, it writes the outputs there as [time, output], with the digits that a simulation gives
  // them.
  SampledRun(const Experiment& experiment, const Settings& settings, Cancellation& cancellation,
             double* values = nullptr);
  SampledRun(const Starter& starter, const Settings& settings, Cancellation& cancellation, double* values);

  Snapshot start;
  Scales scales;
  std::vector<Snapshot> snapshots;
  std::vector<Eigen::VectorXd> sizes;  // see state_sizes()
  std::vector<double> peaks;           // of the states, over the whole run
  RunReport report;
  std::optional<Failure> failure;
};

// Calls report(index, snapshot, modes) for each time, from several threads. After a Failure it has been
// called for the first `times_done` times.
RunReport find_modes_along(const Experiment& experiment, const Reduction& reduction,
                           const SplitCriteria& criteria, const Settings& settings,
                           Cancellation& cancellation,
                           const std::function<void(int, const Snapshot&, const Modes&)>& report);

}  // namespace kinsens
