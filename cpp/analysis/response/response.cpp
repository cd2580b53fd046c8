#include "analysis/response/response.hpp"

#include <optional>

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

}  // namespace

RunReport respond(Responder& responder, const Starter& starter, const ResponseArrays& arrays) {
  const Model& model = starter.experiment().model;
  const std::span<const double> times = starter.experiment().times;
  const Tiling tiling(arrays.columns);
  RunReport report;
  std::vector<int> events;
  const Refinement known = responder.foresee(starter, tiling, times);
  for (int tile = 0; tile < tiling.tiles; ++tile) {
    report += responder.run_tile(starter, tiling.first(tile), tiling.count(tile), times, arrays, known);
    responder.merge_resolution(arrays);
    if (tile == 0) events = responder.event_history();
    require_same_events(model, events, responder.event_history());
  }
  starter.annotate(times.size(), arrays, report);
  return report;
}

RunReport respond(const Experiment& experiment, const Settings& settings, const ResponseArrays& arrays,
                  Cancellation& cancellation) {
  const Model& model = experiment.model;
  const Outputs& outputs = experiment.outputs;
  const std::span<const double> times = experiment.times;
  const Starter starter(experiment, settings, cancellation);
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
      responders.front().emplace(model, outputs, of_a_tile, cancellation).foresee(starter, tiling, times);
  const auto run = [&](int tile, int worker, std::span<const double> at) {
    auto& responder = responders[worker];
    if (!responder) responder.emplace(model, outputs, of_a_tile, cancellation);
    reports[tile] = responder->run_tile(starter, tiling.first(tile), tiling.count(tile), at, arrays, known);
    events[tile] = responder->event_history();
  };
  const auto finish = [&](size_t times_done) {
    for (auto& responder : responders) {
      if (responder) responder->merge_resolution(arrays);
    }
    starter.annotate(times_done, arrays, total);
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
    finish(failure.times_done);
    throw;
  }
  for (int tile = 0; tile < tiling.tiles; ++tile) {
    require_same_events(model, events.front(), events[tile]);
    total += reports[tile];
  }
  finish(times.size());
  return total;
}

}  // namespace kinsens
