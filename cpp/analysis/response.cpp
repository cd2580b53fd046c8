#include "analysis/response.hpp"

#include <optional>

#include "analysis/parallel.hpp"
#include "analysis/responder.hpp"

namespace kinsens {
namespace {

void require_same_events(const Model& model, const std::vector<int>& one, const std::vector<int>& other) {
  const auto [left, right] = std::ranges::mismatch(one, other);
  if (left == one.end() && right == other.end()) return;
  throw Failure(
      "runs for different columns disagree on whether or when " +
      model.events[left != one.end() ? *left : *right].spec.name +
      " fires, so the solution is not smooth in them here. Tighten rtol, or change the values slightly");
}

}  // namespace

Starter start_from_inputs(const Model& model, std::span<const double> inputs, std::span<const int> directions,
                          double nominal) {
  return [&model, inputs, directions, nominal](int first, int count, double nudge) {
    const auto columns = directions.subspan(first, count);
    Start start{
        initial_snapshot(model, nudge == 0 ? inputs : nudged(inputs, columns.front(), nudge), columns), {}};
    for (const int input : columns)
      start.nominal.push_back(nominal > 0 ? nominal : start.snapshot.parameters[input]);
    return start;
  };
}

RunReport::RunReport(Integrator& integrator, const Scales& scales, const Settings& settings)
    : counts(integrator.take_work()),
      tiles(1),
      repeated_tiles(scales.repeats > 0 ? 1 : 0),
      cautions(integrator.cautions()) {
  const Tolerances tolerances = scales.tolerances(settings);
  for (size_t i = 0; i < scales.unit.size(); ++i) {
    smallest_atol = std::min(smallest_atol, tolerances.floor[i] / scales.unit[i]);
    largest_atol = std::max(largest_atol, tolerances.floor[i] / scales.unit[i]);
  }
}

RunReport& RunReport::operator+=(const RunReport& other) {
  counts += other.counts;
  tiles += other.tiles;
  if (cautions.empty()) cautions = other.cautions;
  ties.insert(other.ties.begin(), other.ties.end());
  repeated_tiles += other.repeated_tiles;
  smallest_atol = std::min(smallest_atol, other.smallest_atol);
  largest_atol = std::max(largest_atol, other.largest_atol);
  return *this;
}

Tiling::Tiling(int total) : columns(total) {
  const int fewest = std::max(1, (total + kMaxWidth - 1) / kMaxWidth);
  width = std::max(1, static_cast<int>(padded((total + fewest - 1) / fewest)));
  tiles = std::max(1, (total + width - 1) / width);
}

RunReport respond(Responder& responder, const Model& model, const Starter& starter,
                  std::span<const double> times, const ResponseArrays& arrays) {
  const Tiling tiling(arrays.columns);
  RunReport report;
  std::vector<int> events;
  const Refinement known = responder.foresee(starter, tiling, times);
  for (int tile = 0; tile < tiling.tiles; ++tile) {
    report += responder.run_tile(starter, tiling.first(tile), tiling.count(tile), times, arrays, known);
    if (tile == 0) events = responder.event_history();
    require_same_events(model, events, responder.event_history());
  }
  return report;
}

RunReport respond(const Model& model, const Outputs& outputs, const Starter& starter,
                  std::span<const double> times, const Settings& settings, const ResponseArrays& arrays,
                  Cancellation& cancellation) {
  const Tiling tiling(arrays.columns);
  std::vector<std::optional<Responder>> responders(std::min(settings.threads, tiling.tiles));
  std::vector<RunReport> reports(tiling.tiles);
  std::vector<std::vector<int>> events(tiling.tiles);
  const Refinement known =
      responders.front().emplace(model, outputs, settings, cancellation).foresee(starter, tiling, times);
  const auto run = [&](int tile, int worker, std::span<const double> at) {
    auto& responder = responders[worker];
    if (!responder) responder.emplace(model, outputs, settings, cancellation);
    reports[tile] = responder->run_tile(starter, tiling.first(tile), tiling.count(tile), at, arrays, known);
    events[tile] = responder->event_history();
  };
  try {
    parallel_for(tiling.tiles, settings.threads, cancellation,
                 [&](int tile, int worker) { run(tile, worker, times); });
  } catch (Failure& failure) {
    // The partial result needs the other tiles too, as far as the failed one came.
    if (tiling.tiles == 1 || failure.times_done == 0) throw;
    try {
      parallel_for(tiling.tiles, settings.threads, cancellation, [&](int tile, int worker) {
        if (reports[tile].tiles == 0) run(tile, worker, times.first(failure.times_done));
      });
    } catch (const Failure&) {
      failure.times_done = 0;
    }
    throw;
  }
  RunReport total;
  for (int tile = 0; tile < tiling.tiles; ++tile) {
    require_same_events(model, events.front(), events[tile]);
    total += reports[tile];
  }
  return total;
}

}  // namespace kinsens
