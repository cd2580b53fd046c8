#include "analysis/response/response.hpp"

#include <optional>

#include "analysis/steady/steady_response.hpp"

namespace kinsens {
namespace {

// Threads that have no tile share the steps, if those take this many multiply-adds by J. In a smaller step
// they gain less than it costs to pass its rows between their caches. Half of a step stays serial, so few are
// of use.
constexpr double kStepWorthSharing = 1e5;
constexpr double kWidthOfTheState = 8;  // the columns that cost as much
constexpr int kMostThreadsInAStep = 4;

void require_same_events(const Model& model, const std::vector<int>& one, const std::vector<int>& other) {
  const auto [left, right] = std::ranges::mismatch(one, other);
  if (left == one.end() && right == other.end()) return;
  throw Failure("runs for different columns disagree on whether or when " +
                model.events[left != one.end() ? *left : *right].spec.name +
                " fires, so the solution is not smooth in them here. Tighten " + term("rtol") +
                ", or change the values slightly");
}

RunReport respond_on_threads(const Starter& starter, const Settings& settings, const ResponseArrays& arrays,
                             Cancellation& cancellation) {
  const Experiment& experiment = starter.experiment();
  const Model& model = experiment.model;
  const Outputs& outputs = experiment.outputs;
  const std::span<const double> times = experiment.finite_times();
  const StartOf start_of = std::cref(starter);
  RunReport total;
  const Tiling tiling(arrays.columns);
  std::vector<std::optional<Responder>> responders(std::min(settings.threads, tiling.tiles));
  std::vector<RunReport> reports(tiling.tiles);
  std::vector<std::vector<int>> events(tiling.tiles);
  Settings of_a_tile = settings;
  if (model.jacobian_pattern.entries() * (kWidthOfTheState + static_cast<double>(tiling.count(0))) >=
      kStepWorthSharing)
    of_a_tile.threads_in_a_step = std::clamp(settings.threads / tiling.tiles, 1, kMostThreadsInAStep);
  const Refinement known =
      responders.front().emplace(model, outputs, of_a_tile, cancellation).foresee(start_of, tiling, times);
  const auto run = [&](int tile, int worker, std::span<const double> at) {
    auto& responder = responders[worker];
    if (!responder) responder.emplace(model, outputs, of_a_tile, cancellation);
    reports[tile] = responder->run_tile(start_of, tiling.first(tile), tiling.count(tile), at, arrays, known);
    events[tile] = responder->event_history();
  };
  const auto merge_resolution = [&] {
    for (auto& responder : responders) {
      if (responder) responder->merge_resolution(arrays);
    }
  };
  try {
    parallel_for(tiling.tiles, settings.threads, cancellation,
                 [&](int tile, int worker) { run(tile, worker, times); });
  } catch (Failure& failure) {
    // The partial result needs the other tiles too, as far as the failed one came.
    try {
      if (failure.times_done > 0 && tiling.tiles > 1) {
        parallel_for(tiling.tiles, settings.threads, cancellation, [&](int tile, int worker) {
          if (reports[tile].tiles == 0) run(tile, worker, times.first(failure.times_done));
        });
      }
    } catch (const Failure&) {
      failure.times_done = 0;
    }
    merge_resolution();
    throw;
  }
  for (int tile = 0; tile < tiling.tiles; ++tile) {
    require_same_events(model, events.front(), events[tile]);
    total += reports[tile];
  }
  merge_resolution();
  return total;
}

}  // namespace

void respond_at_rest(const Starter& starter, const Settings& settings, const ResponseArrays& arrays,
                     RunReport& report, Cancellation& cancellation) {
  const Experiment& experiment = starter.experiment();
  if (!experiment.ends_at_rest()) return;
  const size_t before = experiment.finite_times().size();
  RunReport own;
  try {
    own = respond_in_the_end(experiment, std::cref(starter), settings,
                             arrays.from(before * experiment.outputs.names.size()), cancellation);
  } catch (Failure& failure) {
    failure.times_done = static_cast<int>(before);
    throw;
  }
  std::ranges::move(std::exchange(own.cautions, {}), std::back_inserter(report.cautions));
  report += own;
}

RunReport respond(Responder& responder, const Starter& starter, const ResponseArrays& arrays) {
  const Model& model = starter.experiment().model;
  const std::span<const double> times = starter.experiment().finite_times();
  const StartOf start_of = std::cref(starter);
  const Tiling tiling(arrays.columns);
  RunReport report;
  std::vector<int> events;
  const Refinement known = times.empty() ? Refinement() : responder.foresee(start_of, tiling, times);
  for (int tile = 0; tile < tiling.tiles && !times.empty(); ++tile) {
    report += responder.run_tile(start_of, tiling.first(tile), tiling.count(tile), times, arrays, known);
    responder.merge_resolution(arrays);
    if (tile == 0) events = responder.event_history();
    require_same_events(model, events, responder.event_history());
  }
  respond_at_rest(starter, responder.settings(), arrays, report, responder.cancellation());
  starter.annotate(starter.experiment().times.size(), arrays, report);
  return report;
}

RunReport respond(const Experiment& experiment, const Settings& settings, const ResponseArrays& arrays,
                  Cancellation& cancellation) {
  const Starter starter(experiment, settings, cancellation);
  RunReport report;
  try {
    if (!experiment.finite_times().empty())
      report = respond_on_threads(starter, settings, arrays, cancellation);
    respond_at_rest(starter, settings, arrays, report, cancellation);
  } catch (const Failure& failure) {
    starter.annotate(failure.times_done, arrays, report);
    throw;
  }
  starter.annotate(experiment.times.size(), arrays, report);
  return report;
}

}  // namespace kinsens
