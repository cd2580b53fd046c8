#pragma once

#include "analysis/mode_tables.hpp"
#include "analysis/response.hpp"

namespace kinsens {

// A trajectory at its output times, as far as it came.
struct SampledRun {
  SampledRun(const Model& model, std::span<const double> inputs, std::span<const double> times,
             const Settings& settings, Cancellation& cancellation);

  Snapshot start;
  Scales scales;
  std::vector<Snapshot> snapshots;
  std::vector<Eigen::VectorXd> sizes;  // see state_sizes()
  RunReport report;
  std::optional<Failure> failure;
};

// Calls report(index, snapshot, modes) for each time, from several threads. After a Failure it has been
// called for the first `times_done` times.
RunReport find_modes_along(const Model& model, const Reduction& reduction, std::span<const double> inputs,
                           std::span<const double> times, const SplitCriteria& criteria,
                           const Settings& settings, Cancellation& cancellation,
                           const std::function<void(int, const Snapshot&, const Modes&)>& report);

}  // namespace kinsens
