#pragma once

#include "analysis/response/starter.hpp"
#include "analysis/time_scales/mode_tables.hpp"

namespace kinsens {

// A trajectory at its output times, as far as it came.
struct SampledRun {
  SampledRun(const Experiment& experiment, const Settings& settings, Cancellation& cancellation);
  SampledRun(const Starter& starter, const Settings& settings, Cancellation& cancellation);

  Snapshot start;
  Scales scales;
  std::vector<Snapshot> snapshots;
  std::vector<Eigen::VectorXd> sizes;  // see state_sizes()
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
