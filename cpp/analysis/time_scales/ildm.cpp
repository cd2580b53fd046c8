#include "analysis/time_scales/ildm.hpp"

#include "analysis/parallel.hpp"

namespace kinsens {

SampledRun::SampledRun(const Experiment& experiment, const Settings& settings, Cancellation& cancellation)
    : SampledRun(Starter(experiment, settings, cancellation), settings, cancellation) {}

SampledRun::SampledRun(const Starter& starter, const Settings& settings, Cancellation& cancellation)
    : start(starter(0, 0, 0).snapshot), scales(starter.experiment().model, start, {}) {
  const Experiment& experiment = starter.experiment();
  const std::vector<double>& times = experiment.times;
  Integrator integrator(experiment.model, 0, settings, cancellation);
  integrator.measure_convergence();
  const auto sample = [&] {
    snapshots.clear();
    sizes.clear();
    integrator.start(start, scales.tolerances(settings), times.back());
    for (const double time : times) {
      cancellation.check();
      snapshots.push_back(integrator.advance_to(time));
      sizes.push_back(state_sizes(snapshots.back().state(), integrator.peaks(), scales));
    }
    scales.require_sizes(integrator.peaks(), integrator.counts().steps);
    scales.require_convergence(integrator, settings);
  };
  try {
    resolved(scales, sample);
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
