#include "analysis/steady/root_response.hpp"

#include "analysis/parallel.hpp"
#include "analysis/two_sided.hpp"

namespace kinsens {
namespace {

// Turns a start into the root `state`. Returns the columns that bring in a species which is absent there.
std::vector<bool> settle(const RootResponse& problem, const SteadyNewton& newton,
                         std::span<const double> state, Snapshot& snapshot) {
  const Model& model = problem.experiment.model;
  std::ranges::copy(state, snapshot.data.begin());
  snapshot.time = problem.at.time;
  snapshot.branches = branches_at(model, snapshot.point());
  std::vector<bool> seeds(snapshot.shape.columns);
  if (snapshot.shape.columns == 0 || state.empty()) return seeds;
  Dynamics dynamics(model);
  dynamics.set_directions(snapshot);
  if (!dynamics.linearize(snapshot.time, state.data(), snapshot.row(0))) {
    throw dynamics.trouble().value_or(Failure("The rates have no derivative at the steady state"));
  }
  const size_t width = snapshot.shape.width();
  std::vector<double> initial(state.size());
  std::vector<double> right(state.size());
  for (int column = 0; column < snapshot.shape.columns; ++column) {
    for (int i = 0; i < model.state_count(); ++i) {
      initial[i] = snapshot.row(i)[column];
      right[i] = -dynamics.drive()[i * width + column];
      if (state[i] == 0 && (initial[i] != 0 || right[i] != 0)) seeds[column] = true;
    }
    newton.put_totals(initial, right);
    const std::vector<double> change = newton.solve(right);
    for (int i = 0; i < model.state_count(); ++i) snapshot.row(i)[column] = change[i];
  }
  return seeds;
}

double size_of(const RootResponse& problem, int direction) {
  const auto& [inputs, states, size] = problem.experiment.directions[direction];
  if (!states.empty()) return problem.newton.scale()[states.front().index];
  return inputs.empty() ? 0 : std::abs(problem.at.parameters[inputs.front().index]);
}

// The root with one direction moved by `nudge`, from its first-order estimate.
std::optional<Side> side_of_root(const RootResponse& problem, const Snapshot& at, int column, int direction,
                                 double nudge) {
  const Experiment& experiment = problem.experiment;
  Snapshot snapshot = problem.start_of(direction, 1, nudge).snapshot;
  if (size_of(problem, direction) == 0 &&
      passes_zero(experiment.model, problem.start_of(0, 0, 0).snapshot, snapshot))
    return {};
  std::vector<double> state(at.state().begin(), at.state().end());
  for (size_t i = 0; i < state.size(); ++i) state[i] += nudge * at.row(static_cast<int>(i))[column];
  SteadyNewton newton(*experiment.long_run, problem.reduction, snapshot, problem.newton.scale());
  newton.set_clock(problem.at.time);
  if (!state.empty() && !newton.approach_root(state)) throw Failure("no root nearby");
  settle(problem, newton, state, snapshot);
  snapshot.time = problem.output_time;
  Evaluated result = evaluate(experiment.outputs.functions, snapshot);
  return Side{std::move(result.values), std::move(result.tangents)};
}

std::vector<double> break_tie_at_root(const RootResponse& problem, const Tie& tie, int direction,
                                      const Snapshot& at, std::span<const double> values) {
  const Nudge nudge(tie, size_of(problem, direction), 0, 0);
  try {
    if (const auto above = side_of_root(problem, at, tie.column, direction, nudge.size)) {
      return common_derivative(values, *above, side_of_root(problem, at, tie.column, direction, -nudge.size),
                               nudge, values.size());
    }
  } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): the state is gone on that side
  }
  return std::vector(values.size(), kNaN);
}

bool is_on_a_kink(const Kinks& kinks, const Point& point) {
  if (kinks.empty()) return false;
  Evaluator at(kinks.arguments);
  at.evaluate(point);
  at.differentiate();
  for (int kink = 0; kink < std::ssize(kinks.list); ++kink) {
    if (kinks.is_tied(kink, at)) return true;
  }
  return false;
}

}  // namespace

RunReport RootResponse::by_columns(int threads, const ResponseArrays& arrays,
                                   Cancellation& cancellation) const {
  const Tiling tiling(arrays.columns);
  std::vector<RunReport> reports(tiling.tiles);
  parallel_for(tiling.tiles, threads, cancellation, [&](int tile, int /*worker*/) {
    const int first = tiling.first(tile);
    const int count = tiling.count(tile);
    Snapshot snapshot = start_of(first, count, 0).snapshot;
    const std::vector<bool> seeds = settle(*this, newton, rest.state, snapshot);
    find_ties(experiment.model.rate_kinks, snapshot, snapshot.ties);
    snapshot.time = output_time;
    find_ties(experiment.outputs.kinks, snapshot, snapshot.ties);
    Evaluated result = evaluate(experiment.outputs.functions, snapshot);
    for (const Tie& tie : snapshot.ties) {
      const auto column = break_tie_at_root(*this, tie, first + tie.column, snapshot, result.values);
      for (size_t k = 0; k < column.size(); ++k) {
        result.tangents[k * count + tie.column] = column[k];
        if (std::isnan(column[k]) && std::isfinite(result.values[k]))
          reports[tile].ties.try_emplace(first + tie.column, tie.owner + " is exactly at a switch");
      }
    }
    for (int c = 0; c < count && is_guarded; ++c) {
      if (!seeds[c]) continue;
      reports[tile].unsettled[first + c] = kSeedsTheAbsent;
      for (size_t k = 0; k < result.values.size(); ++k) result.tangents[k * count + c] = kNaN;
    }
    for (size_t k = 0; k < result.values.size(); ++k)
      std::copy_n(&result.tangents[k * count], count, arrays.coefficients + k * arrays.columns + first);
  });
  RunReport total;
  for (const RunReport& report : reports) total += report;
  return total;
}

// With A^T m = dy/dx, the output changes by dy/dp - m B in the rows of the rates, and by m G dx(0) in those
// of the laws.
bool RootResponse::by_outputs(int threads, const ResponseArrays& arrays, Cancellation& cancellation) const {
  const Model& model = experiment.model;
  const Functions& outputs = experiment.outputs.functions;
  Point point = at.point();
  point.time = output_time;
  if (is_guarded || model.state_count() == 0 || is_on_a_kink(model.rate_kinks, at.point()) ||
      is_on_a_kink(experiment.outputs.kinks, point) ||
      std::ranges::any_of(model.initial.stages, [](const Assignment& stage) { return !stage.kinks.empty(); }))
    return false;
  Evaluator evaluator(outputs);
  evaluator.evaluate(point);
  evaluator.differentiate();
  Dynamics dynamics(model);
  dynamics.set_parameters(at);
  dynamics.evaluate_parameter_slopes(at.time, at.data.data(), model.parameter_slopes);
  std::atomic<bool> is_finite = true;
  parallel_for(outputs.size(), threads, cancellation, [&](int k, int /*worker*/) {
    std::vector<double> by_state(model.state_count());
    std::vector<double> by_parameter(model.parameter_count());
    for (const auto& slope : outputs.slopes(k)) {
      if (slope.kind != Op::kTime)
        (slope.kind == Op::kState ? by_state : by_parameter)[slope.index] = evaluator.slope(slope);
    }
    std::vector<double> by_rate = newton.solve_transposed(by_state);
    by_state = newton.take_totals(by_rate);
    for (const auto& [flux, parameter, slope] : model.parameter_slopes)
      by_parameter[parameter] -= row_product(model.flux_effects, flux, by_rate) * dynamics.value(slope);
    pull_back(model, experiment.inputs, 1, by_state, by_parameter);
    double* next = arrays.coefficients + static_cast<size_t>(k) * arrays.columns;
    for (const Direction& direction : experiment.directions) {
      double sum = 0;
      for (const auto& [input, weight] : direction.inputs) sum += weight * by_parameter[input];
      for (const auto& [state, weight] : direction.states) sum += weight * by_state[state];
      *next++ = sum;
      if (!std::isfinite(sum)) is_finite = false;
    }
  });
  return is_finite;
}

}  // namespace kinsens
