#include "analysis/cycle/closure.hpp"

namespace kinsens {
namespace {

constexpr double kLargestDrift = 1e-6;  // of a total in a lap, for a relative change of the parameter

// The columns as the transient leaves them, but for what a lap forgets.
Start columns_at_start(const Flow& flow, const Cycle& cycle, const Experiment& experiment, int first,
                       int count) {
  Start start = initial_start(experiment, first, count);
  for (double& size : start.nominal) size = std::abs(size);
  Snapshot& snapshot = start.snapshot;
  if (cycle.memory > 0) {
    Scales sized = flow.scales;
    sized.column = start.nominal;
    Settings settings = flow.transient_settings();
    settings.max_steps = std::numeric_limits<int>::max();  // the transient has shown that the run ends
    Integrator integrator(flow.model, count, settings, flow.cancellation);
    integrator.start(snapshot, sized.tolerances(settings), cycle.memory);
    snapshot = integrator.advance_to(cycle.memory);
    flow.steps += integrator.counts().steps;
  }
  for (int c = 0; c < count && cycle.neutral.cols() == 0; ++c)
    cycle.coordinates.move_column(-cycle.coordinates.column(snapshot, c), snapshot, c);
  snapshot.time = cycle.start.time;
  snapshot.parameters = cycle.start.parameters;
  std::ranges::copy(cycle.start.state(), snapshot.data.begin());
  return start;
}

double largest(const Eigen::VectorXd& vector) {
  return vector.size() > 0 ? vector.lpNorm<Eigen::Infinity>() : 0;
}

// A parameter that is zero gets the size that would move the orbit by its own.
Snapshot after_a_lap(const Flow& flow, const Cycle& cycle, Start& start) {
  Snapshot end;
  const auto run = [&] {
    flow.run(start.snapshot, start.nominal, std::array{cycle.start.time + cycle.period},
             [&](size_t /*index*/, const Snapshot& last) { end = last; });
  };
  run();
  bool is_misjudged = false;
  for (int c = 0; c < end.shape.columns; ++c) {
    const double size = largest(cycle.coordinates.column(end, c));
    if (start.nominal[c] > 0 || size == 0) continue;
    start.nominal[c] = 1 / size;
    is_misjudged = is_misjudged || size < 1e-3;
  }
  if (is_misjudged) run();
  return end;
}

}  // namespace

ClosedColumns::ClosedColumns(const Flow& flow, const Cycle& cycle, const Orbit& orbit,
                             const Experiment& experiment, const Outputs* forcing, int first, int count)
    : start(columns_at_start(flow, cycle, experiment, first, count)),
      period_changes(count),
      drifts(count),
      seeds(count) {
  const Coordinates& coordinates = cycle.coordinates;
  const Snapshot end = after_a_lap(flow, cycle, start);
  const Eigen::VectorXd velocity = coordinates.velocity(orbit.at(0).velocity);
  if (cycle.forced) period_changes = evaluate(forcing->functions, start.snapshot).tangents;
  for (int c = 0; c < count; ++c) {
    const Eigen::VectorXd begun = coordinates.column(start.snapshot, c);
    const Eigen::VectorXd miss = coordinates.column(end, c) - begun + period_changes[c] * velocity;
    const Eigen::VectorXd step = -cycle.inverse.leftCols(coordinates.size()) * miss;
    coordinates.move_column(step, start.snapshot, c);
    if (!cycle.forced) period_changes[c] = cycle.period * step[coordinates.size()];
    const double size = largest(begun) + largest(miss) + (start.nominal[c] > 0 ? 1 / start.nominal[c] : 0);
    for (const int i : cycle.absent)
      seeds[c] = seeds[c] || end.row(i)[c] != 0 || start.snapshot.row(i)[c] != 0;
    drifts[c] =
        largest(step.tail(cycle.neutral.cols())) > std::max(kLargestDrift, 100 * flow.settings.rtol) * size;
  }
}

bool ClosedColumns::closes_again(const Flow& flow, const Cycle& cycle, const Orbit& orbit,
                                 const Snapshot& end, int column) const {
  const Coordinates& coordinates = cycle.coordinates;
  const Eigen::VectorXd begun = coordinates.column(start.snapshot, column);
  const Eigen::VectorXd miss = coordinates.column(end, column) - begun +
                               2 * period_changes[column] * coordinates.velocity(orbit.at(0).velocity);
  const double size = largest(begun) + (start.nominal[column] > 0 ? 0.01 / start.nominal[column] : 0);
  return largest(miss) <= 10 * std::sqrt(flow.settings.rtol) * size;
}

}  // namespace kinsens
