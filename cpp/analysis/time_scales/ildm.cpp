#include "analysis/time_scales/ildm.hpp"

#include "analysis/parallel.hpp"
#include "analysis/readings.hpp"

namespace kinsens {

SampledRun::SampledRun(const Experiment& experiment, const Settings& settings, Cancellation& cancellation,
                       double* values)
    : SampledRun(Starter(experiment, settings, cancellation), settings, cancellation, values) {}

SampledRun::SampledRun(const Starter& starter, const Settings& settings, Cancellation& cancellation,
                       double* values)
    : start(starter(0, 0, 0).snapshot), scales(starter.experiment().model, start, {}) {
  const Experiment& experiment = starter.experiment();
  const std::vector<double>& times = experiment.times;
  Integrator integrator(experiment.model, 0, settings, cancellation);
  integrator.measure_convergence();
  std::optional<Readings> readings;
  if (values != nullptr) readings.emplace(experiment.model, experiment.outputs, settings);
  const auto sample = [&] {
    if (readings) readings->start(times.size(), values, nullptr);
    snapshots.clear();
    sizes.clear();
    integrator.start(start, scales.tolerances(settings), times.back());
    for (const double time : times) {
      cancellation.check();
      snapshots.push_back(integrator.advance_to(time));
      if (readings) readings->read(snapshots.back());
      sizes.push_back(state_sizes(snapshots.back().state(), integrator.peaks(), scales));
    }
    if (readings) return readings->require_digits(scales, integrator);
    scales.require_sizes(integrator.peaks(), integrator.counts().steps);
    scales.require_convergence(integrator, settings);
  };
  try {
    resolved(scales, sample);
    peaks = integrator.peaks();
    for (const Snapshot& snapshot : snapshots) {  // a run that ends at its start has taken no step
      for (size_t i = 0; i < peaks.size(); ++i) peaks[i] = std::max(peaks[i], std::abs(snapshot.data[i]));
    }
    report = RunReport(integrator, scales, settings);
    starter.annotate(0, {}, report);
  } catch (const Failure& thrown) {
    failure = thrown;
    failure->times_done = static_cast<int>(snapshots.size());
  }
}

RunReport find_modes_along(const Experiment& experiment, const Reduction& reduction,
                           const SplitCriteria& criteria, const Settings& settings,
                           Cancellation& cancellation,
                           const std::function<void(int, const Snapshot&, const Modes&)>& report) {
  const SampledRun run(experiment, settings, cancellation);
  const int count = static_cast<int>(run.snapshots.size());
  std::vector<std::optional<ModeFinder>> finders(std::min(settings.threads, count));
  parallel_for(count, settings.threads, cancellation, [&](int index, int worker) {
    auto& finder = finders[worker];
    if (!finder) finder.emplace(experiment.model, reduction, criteria, cancellation);
    const Snapshot& snapshot = run.snapshots[index];
    try {
      report(index, snapshot, finder->find(snapshot, run.sizes[index], reduction.size()));
    } catch (Failure& failure) {
      failure.times_done = index;
      throw;
    }
  });
  if (run.failure) throw Failure(*run.failure);
  return run.report;
}

}  // namespace kinsens
