#include "analysis/steady_response.hpp"

#include "analysis/balance.hpp"
#include "analysis/parallel.hpp"
#include "analysis/two_sided.hpp"

namespace kinsens {
namespace {

// The relative error of a root and of its columns, beside what Balance::errors() shows.
constexpr double kRootError = 1e-14;

Snapshot directed_start(const Model& model, std::span<const double> inputs, std::span<const int> directions) {
  Snapshot start = initial_snapshot(model, inputs, directions);
  for (int column = 0; column < start.shape.columns; ++column) {
    if (directions[column] < 0) start.row(-1 - directions[column])[column] = 1;
  }
  return start;
}

// Turns a start into the steady state. Each column solves J dx = -B, with the totals of its dx(0).
void settle(const Model& model, const Balance& balance, std::span<const double> state, Snapshot& snapshot) {
  std::ranges::copy(state, snapshot.data.begin());
  snapshot.modes = modes_at(model, snapshot.point());
  if (snapshot.shape.columns == 0 || state.empty()) return;
  Dynamics dynamics(model);
  dynamics.direct(snapshot);
  if (!dynamics.linearize(0, state.data(), snapshot.row(0))) {
    throw dynamics.trouble().value_or(Failure("The rates have no derivative at the steady state"));
  }
  const size_t width = snapshot.shape.width();
  std::vector<double> initial(state.size());
  std::vector<double> right(state.size());
  for (int column = 0; column < snapshot.shape.columns; ++column) {
    for (int i = 0; i < model.state_count(); ++i) {
      initial[i] = snapshot.row(i)[column];
      right[i] = -dynamics.drive()[i * width + column];
    }
    balance.put_totals(initial, right);
    const std::vector<double> change = balance.solve(right);
    for (int i = 0; i < model.state_count(); ++i) snapshot.row(i)[column] = change[i];
  }
}

struct Problem {
  // The steady state with one direction moved by `nudge`, from its first-order estimate.
  [[nodiscard]] std::optional<Side> side(const Snapshot& at, int column, int direction, double nudge) const {
    const std::vector<double> moved = nudged(inputs, std::max(direction, 0), direction < 0 ? 0 : nudge);
    Snapshot snapshot = directed_start(model, moved, std::array{direction});
    if (direction < 0) snapshot.data[-1 - direction] += nudge;
    if (passes_zero(model, start, snapshot) && direction >= 0 && start.parameters[direction] == 0) return {};
    std::vector<double> state(at.state().begin(), at.state().end());
    for (int i = 0; i < model.state_count(); ++i) state[i] += nudge * at.row(i)[column];
    Balance balance(model, reduction, snapshot, scales.state);
    if (!state.empty() && !balance.approach_root(state)) throw Failure("no root nearby");
    settle(model, balance, state, snapshot);
    Evaluated result = evaluate(outputs.functions, snapshot);
    return Side{std::move(result.values), std::move(result.tangents)};
  }

  [[nodiscard]] std::vector<double> break_tie(const Tie& tie, int direction, const Snapshot& at,
                                              std::span<const double> values) const {
    const double nominal =
        std::abs(direction < 0 ? scales.state[-1 - direction] : start.parameters[direction]);
    const Nudge nudge(tie, nominal, 0, 0);
    try {
      if (const auto above = side(at, tie.column, direction, nudge.size))
        return common_derivative(values, *above, side(at, tie.column, direction, -nudge.size), nudge,
                                 values.size());
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): the state is gone on that side
    }
    return std::vector(values.size(), kNaN);
  }

  const Model& model;
  const Reduction& reduction;
  const Outputs& outputs;
  std::span<const double> inputs;
  Snapshot start = initial_snapshot(model, inputs, {});
  Scales scales{model, start, {}};
};

}  // namespace

std::map<int, std::string> steady_response(const Model& model, const Reduction& reduction,
                                           const Outputs& outputs, std::span<const double> inputs,
                                           std::span<const double> state, std::span<const int> directions,
                                           int threads, const ResponseArrays& arrays,
                                           Cancellation& cancellation) {
  const Problem problem{model, reduction, outputs, inputs};
  Balance balance(model, reduction, problem.start, problem.scales.state);
  if (!state.empty() && !balance.factor(state)) throw Failure("The Jacobian is singular at the steady state");
  const std::vector<double> errors = state.empty() ? std::vector<double>() : balance.errors(state);
  const Tiling tiling(arrays.columns);
  std::vector<std::map<int, std::string>> ties(tiling.tiles);
  parallel_for(tiling.tiles, threads, cancellation, [&](int tile, int /*worker*/) {
    cancellation.check();
    const int first = tiling.first(tile);
    const size_t count = tiling.count(tile);
    Snapshot snapshot = directed_start(model, inputs, directions.subspan(first, count));
    settle(model, balance, state, snapshot);
    Evaluated result = evaluate(outputs.functions, snapshot);
    for (const Kinks* kinks : {&model.rate_kinks, &outputs.kinks}) find_ties(*kinks, snapshot, snapshot.ties);
    for (const Tie& tie : snapshot.ties) {
      const auto column = problem.break_tie(tie, directions[first + tie.column], snapshot, result.values);
      for (size_t k = 0; k < column.size(); ++k) {
        result.tangents[k * count + tie.column] = column[k];
        if (std::isnan(column[k]) && std::isfinite(result.values[k]))
          ties[tile].try_emplace(first + tie.column, tie.owner + " is exactly at a switch");
      }
    }
    for (size_t k = 0; k < result.values.size(); ++k) {
      const auto row = std::span(result.tangents).subspan(k * count, count);
      if (!std::isfinite(result.values[k])) std::ranges::fill(row, kNaN);
      std::ranges::copy(row, arrays.coefficients + k * arrays.columns + first);
    }
    if (tile > 0) return;
    std::ranges::copy(result.values, arrays.values);
    std::ranges::copy(resolutions(outputs, std::move(snapshot), errors, kRootError), arrays.resolution);
  });
  std::map<int, std::string> all;
  for (auto& of_tile : ties) all.merge(of_tile);
  return all;
}

}  // namespace kinsens
