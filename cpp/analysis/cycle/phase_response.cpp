#include "analysis/cycle/phase_response.hpp"

#include <numeric>

#include "analysis/parallel.hpp"

namespace kinsens {
namespace {

// A change of a total that is not in N changes the period, and so the phase without bound.
constexpr double kKeepsTheTotals = 1e-6;

// The gradient Q of the asymptotic phase has Q f = 1, and Q(s) = Q(t) Phi(t, s). Backwards that is stable.
// Its rows at each time are Q, and then the gradients of the totals that are not in N.
std::vector<Eigen::MatrixXd> phase_gradients(const Flow& flow, const Cycle& cycle, const Orbit& orbit,
                                             std::span<const double> times) {
  const int count = cycle.coordinates.size();
  Eigen::MatrixXd known(1 + cycle.neutral.cols(), count);
  known.row(0) = cycle.period * cycle.inverse.row(count).head(count);
  known.bottomRows(cycle.neutral.cols()) = cycle.neutral.transpose();
  double later = cycle.period;  // at which that is known, and no event is waiting
  std::vector<size_t> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t phase) { return times[phase]; });
  std::vector<Eigen::MatrixXd> gradients(times.size());
  for (const size_t phase : order) {
    const bool is_waiting = orbit.is_waiting(times[phase]);
    const Snapshot point = orbit.point(times[phase]);
    gradients[phase] = known;
    if (later - times[phase] > 1e-12 * cycle.period) {
      gradients[phase] *= flow.transition(cycle.coordinates, is_waiting ? cycle.start : point, point.time,
                                          cycle.start.time + later);
    }
    if (is_waiting) continue;
    known = gradients[phase];
    later = times[phase];
  }
  return gradients;
}

double time_gained(const Eigen::MatrixXd& gradient, const Eigen::VectorXd& change) {
  const Eigen::VectorXd effects = gradient * change;
  const bool keeps_totals =
      (effects.tail(effects.size() - 1).array().abs() <= kKeepsTheTotals * change.norm()).all();
  return keeps_totals ? effects[0] : kNaN;
}

// While a parameter is changed, the state gains B = df/dp in each unit of time. It also shifts the solution
// of the algebraic equations by some S, which adds J S to the pools.
bool find_pushes(const Model& model, Dynamics& dynamics, Snapshot& at, Snapshot& pushes) {
  std::fill_n(at.row(0), at.shape.panel_size(), 0.0);
  if (model.algebra) dynamics.consistency()->settle_columns(at);
  if (!dynamics.linearize(at.time, at.data.data(), at.row(0))) return false;
  std::copy_n(dynamics.drive(), at.shape.panel_size(), pushes.row(0));
  for (int i = 0; model.algebra && i < model.state_count(); ++i) {
    for (int c = 0; c < at.shape.columns; ++c) {
      visit_row(dynamics.jacobian(), i,
                [&](int j, double slope) { pushes.row(i)[c] += slope * at.row(j)[c]; });
      if (model.algebra->equation_in[i] >= 0) pushes.row(i)[c] = 0;
    }
  }
  return true;
}

}  // namespace

void fill_phase_responses(const Flow& flow, const Cycle& cycle, const Orbit& orbit,
                          const Experiment& experiment, std::span<const double> times,
                          const CycleArrays& arrays) {
  const Model& model = flow.model;
  const Coordinates& coordinates = cycle.coordinates;
  const std::vector<Eigen::MatrixXd> gradients = phase_gradients(flow, cycle, orbit, times);
  for (size_t phase = 0; phase < times.size(); ++phase) {
    const std::vector<double> units = evaluate(model.state_units, orbit.point(times[phase])).values;
    for (int k = 0; k < coordinates.size() && coordinates.list[k].leaf.is_state; ++k) {
      const int state = coordinates.list[k].leaf.index;
      arrays.phase_response[phase * model.state_count() + state] =
          time_gained(gradients[phase], Eigen::VectorXd::Unit(coordinates.size(), k)) * units[state] /
          coordinates.list[k].scale;
    }
  }
  const size_t columns = experiment.directions.size();
  const Tiling tiling(experiment.columns());
  parallel_for(columns > 0 ? tiling.tiles : 0, flow.settings.threads, flow.cancellation,
               [&](int tile, int /*worker*/) {
                 Snapshot at = initial_start(experiment, tiling.first(tile), tiling.count(tile)).snapshot;
                 Snapshot pushes = flow.with_columns(at, at.shape.columns);
                 Dynamics dynamics(model);
                 dynamics.set_directions(at);
                 for (size_t phase = 0; phase < times.size(); ++phase) {
                   const Snapshot point = orbit.point(times[phase]);
                   at.parameters = point.parameters;
                   at.branches = branches_at(model, point.point());
                   dynamics.set_parameters(at);
                   at.time = point.time;
                   std::ranges::copy(point.state(), at.data.begin());
                   const bool is_finite = find_pushes(model, dynamics, at, pushes);
                   for (int c = 0; c < at.shape.columns; ++c) {
                     arrays.parameter_phase_response[phase * columns + tiling.first(tile) + c] =
                         is_finite ? time_gained(gradients[phase], coordinates.column(pushes, c)) : kNaN;
                   }
                 }
               });
}

}  // namespace kinsens
