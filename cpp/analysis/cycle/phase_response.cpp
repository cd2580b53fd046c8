#include "analysis/cycle/phase_response.hpp"

#include <numeric>

#include "analysis/parallel.hpp"

namespace kinsens {
namespace {

// A change of a total that is not in N changes the period, and so the phase without bound.
constexpr double kKeepsTheTotals = 1e-6;
// How many times the terms of Q B may exceed it, and the most that they are taken to.
constexpr double kHarmlessCancellation = 1e5;
constexpr double kMostCancellation = 1e10;
constexpr double kShortestWay = 1e-3;  // of a period, in which a push dies out

// The gradient of the asymptotic phase at the start of the cycle.
Eigen::RowVectorXd first_gradient(const Cycle& cycle) {
  const int count = cycle.coordinates.size();
  return cycle.period * cycle.inverse.row(count).head(count);
}

// The gradient Q of the asymptotic phase has Q f = 1, and Q(s) = Q(t) Phi(t, s). Backwards that is stable.
// Its rows at each time are Q, and then the gradients of the totals that are not in N.
std::vector<Eigen::MatrixXd> phase_gradients(const Flow& flow, const Cycle& cycle, const Orbit& orbit,
                                             std::span<const double> times) {
  const int count = cycle.coordinates.size();
  Eigen::MatrixXd known(1 + cycle.neutral.cols(), count);
  known.row(0) = first_gradient(cycle);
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

// The pushes of some parameters, in the cycle's coordinates.
class Pushes {
 public:
  Pushes(const Flow& flow, const Coordinates& coordinates, Snapshot directions)
      : model_(flow.model),
        coordinates_(coordinates),
        at_(std::move(directions)),
        pushes_(flow.with_columns(at_, at_.shape.columns)),
        dynamics_(model_) {
    dynamics_.set_directions(at_);
  }

  // NaN if a rate has no finite slope there.
  Eigen::MatrixXd at(const Snapshot& point) {
    at_.parameters = point.parameters;
    at_.branches = branches_at(model_, point.point());
    dynamics_.set_parameters(at_);
    at_.time = point.time;
    std::ranges::copy(point.state(), at_.data.begin());
    Eigen::MatrixXd changes = Eigen::MatrixXd::Constant(coordinates_.size(), at_.shape.columns, kNaN);
    if (!find_pushes(model_, dynamics_, at_, pushes_)) return changes;
    for (int c = 0; c < at_.shape.columns; ++c) changes.col(c) = coordinates_.column(pushes_, c);
    return changes;
  }

 private:
  const Model& model_;
  const Coordinates& coordinates_;
  Snapshot at_;
  Snapshot pushes_;
  Dynamics dynamics_;
};

// Q B at each time, for each parameter.
//
// The push on a fast reaction is huge, and all but undone at once. Q has too few digits for what is left, so
// such a push is first carried to the next time at which Q is known: Q(s) B = Q(t) (Phi(t, s) B).
Eigen::MatrixXd parameter_responses(const Flow& flow, const Cycle& cycle, const Orbit& orbit,
                                    std::span<const double> times,
                                    const std::vector<Eigen::MatrixXd>& gradients, Snapshot directions) {
  const int columns = directions.shape.columns;
  Pushes pushes(flow, cycle.coordinates, std::move(directions));
  Eigen::MatrixXd gained(times.size(), columns);
  Eigen::ArrayXd terms = Eigen::ArrayXd::Zero(columns);
  Eigen::ArrayXd sums = terms;
  Eigen::ArrayXd lengths = terms;
  for (size_t phase = 0; phase < times.size(); ++phase) {
    const Eigen::MatrixXd changes = pushes.at(orbit.point(times[phase]));
    for (int c = 0; c < columns; ++c) {
      gained(phase, c) = time_gained(gradients[phase], changes.col(c));
      if (std::isnan(gained(phase, c))) continue;
      terms[c] = std::max(terms[c], gradients[phase].row(0).cwiseAbs().dot(changes.col(c).cwiseAbs()));
      sums[c] = std::max(sums[c], std::abs(gained(phase, c)));
      lengths[c] = std::max(lengths[c], changes.col(c).norm());
    }
  }
  const Eigen::ArrayX<bool> cancels = terms > kHarmlessCancellation * sums;
  if (!cancels.any()) return gained;
  const Eigen::ArrayXd left = lengths * (sums / terms).max(1 / kMostCancellation);
  for (size_t phase = 0; phase < times.size(); ++phase) {
    std::vector<int> spoilt;
    for (int c = 0; c < columns; ++c) {
      if (cancels[c] && !std::isnan(gained(phase, c))) spoilt.push_back(c);
    }
    size_t next = phase + 1;
    while (next < times.size() && (times[next] <= times[phase] || orbit.is_waiting(times[next]))) ++next;
    const bool is_last = next == times.size();
    const double turns = times[phase] < (1 - kShortestWay) * cycle.period ? 1 : 2;
    const Snapshot point = orbit.point(times[phase]);
    const Eigen::MatrixXd later =
        flow.carried(pushes.at(point)(Eigen::all, spoilt) * left(spoilt).inverse().matrix().asDiagonal(),
                     cycle.coordinates, orbit.is_waiting(times[phase]) ? cycle.start : point, point.time,
                     cycle.start.time + (is_last ? turns * cycle.period : times[next]));
    const Eigen::RowVectorXd gradient =
        is_last ? first_gradient(cycle) : Eigen::RowVectorXd(gradients[next].row(0));
    gained(phase, spoilt) = gradient * later * left(spoilt).matrix().asDiagonal();
  }
  return gained;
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
                 const Eigen::MatrixXd gained = parameter_responses(
                     flow, cycle, orbit, times, gradients,
                     initial_start(experiment, tiling.first(tile), tiling.count(tile)).snapshot);
                 for (size_t phase = 0; phase < times.size(); ++phase)
                   std::copy_n(gained.row(phase).begin(), gained.cols(),
                               &arrays.parameter_phase_response[phase * columns + tiling.first(tile)]);
               });
}

}  // namespace kinsens
