#include "analysis/time_scales/modes.hpp"

#include "linalg/sylvester.hpp"

namespace kinsens {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// A state that has fallen below this share of its peak, or that has never left this share of its scale, is
// measured against that.
constexpr double kPeakShare = 1e-3;
constexpr double kScaleShare = 1e-6;
constexpr int kMaxRelaxations = 100;
// Beyond this the projectors keep less than half of their digits.
constexpr double kMaxCondition = 1e8;
// A fast rate is divided by, so it has to stand this far above the rounding of the eigenvalues.
constexpr double kResolved = 1e3;
// Each further try at an ill-conditioned cut costs more, and a cluster so wide is unlikely to end.
constexpr int kMaxIllConditionedCuts = 16;

// The rates on either side of a cut through the modes.
struct Cut {
  Cut(const OrderedSchur& schur, int slow) {
    for (int mode = 0; mode < schur.size(); ++mode) {
      const double real = schur.eigenvalues[mode].real();
      if (mode < slow) {
        slow_decay = std::max(slow_decay, -real);
        slow_rate = std::max(slow_rate, std::abs(real) > schur.noise ? std::abs(real) : 0);
      } else {
        fast_decay = std::min(fast_decay, -real);
      }
    }
  }

  double slow_decay = -kInfinity;  // the fastest
  double slow_rate = 0;            // of decay or growth
  double fast_decay = kInfinity;   // the slowest
};

}  // namespace

MatrixXd Modes::fast_directions() const {
  MatrixXd directions = schur.q.rightCols(split.fast());
  directions.noalias() += schur.q.leftCols(split.slow()) * split.decoupling;
  return scales.asDiagonal() * directions;
}

MatrixXd Modes::fast_coordinates() const {
  return schur.q.rightCols(split.fast()).transpose() * scales.cwiseInverse().asDiagonal();
}

VectorXd state_sizes(std::span<const double> state, std::span<const double> peaks, const Scales& scales) {
  VectorXd sizes(state.size());
  for (size_t i = 0; i < state.size(); ++i)
    sizes[i] = std::max({std::abs(state[i]), kPeakShare * peaks[i], kScaleShare * scales.state[i]});
  return sizes;
}

// Terms cancel between fluxes, and inside a reversible one, where the slopes show their size.
VectorXd rate_noise(const Model& model, const Dynamics& dynamics, const VectorXd& state) {
  VectorXd terms = VectorXd::Zero(model.state_count());
  const SparseMatrix& effects = model.flux_effects;
  for (int flux = 0; flux < effects.rows(); ++flux) {
    for (int k = effects.start[flux]; k < effects.start[flux + 1]; ++k)
      terms[effects.index[k]] += std::abs(effects.value[k] * dynamics.value(model.fluxes[flux]));
  }
  const SparseMatrix& jacobian = dynamics.jacobian();
  for (int row = 0; row < jacobian.rows(); ++row) {
    for (int k = jacobian.start[row]; k < jacobian.start[row + 1]; ++k)
      terms[row] += std::abs(jacobian.value[k] * state[jacobian.index[k]]);
  }
  return 4 * kEpsilon * terms;
}

ModeFinder::ModeFinder(const Model& model, const Reduction& reduction, const SplitCriteria& criteria,
                       Cancellation& cancellation)
    : model_(model),
      reduction_(reduction),
      criteria_(criteria),
      cancellation_(cancellation),
      dynamics_(model),
      rates_(model.state_count()) {}

Modes ModeFinder::find(const Snapshot& snapshot, const VectorXd& sizes, int most_fast) {
  time_ = snapshot.time;
  if (model_.algebra) trial_ = snapshot;
  state_ = VectorXd::Map(snapshot.data.data(), model_.state_count());
  sizes_ = sizes;
  modes_ = {};
  linearize(snapshot);
  const int size = reduction_.size();
  const VectorXd units = modes_.units(reduction_.independent);
  const std::vector<double> rows = reduction_.jacobian(modes_.jacobian);
  auto schur = ordered_schur(units.cwiseInverse().asDiagonal() *
                                 MatrixXd::Map(rows.data(), size, size).transpose() * units.asDiagonal(),
                             [&] { cancellation_.check(); });
  if (!schur) throw Failure("the eigenvalues of the Jacobian were not found. Leave out this time", time_);
  modes_.schur = std::move(*schur);
  modes_.scales = units.cwiseProduct(modes_.schur.balance);
  mode_rates_ = modes_.schur.q.transpose() * balanced(rates_);
  mode_noise_ = mode_noise(state_);
  search(most_fast);
  return std::move(modes_);
}

void ModeFinder::linearize(const Snapshot& snapshot) {
  Evaluator units(model_.state_units);
  units.evaluate(snapshot.point());
  modes_.units.resize(model_.state_count());
  for (int i = 0; i < model_.state_count(); ++i) {
    modes_.units[i] = std::abs(units.value(i));
    if (!std::isnormal(modes_.units[i])) {
      throw Failure("the compartment of " + model_.state_names[i] + " has the size " +
                        format_number(units.value(i)) + ", so there is no concentration. Give it a size",
                    time_);
    }
  }
  dynamics_.set_parameters(snapshot);
  if (!dynamics_.rates(time_, state_.data(), rates_.data()) ||
      !dynamics_.linearize(time_, state_.data(), nullptr)) {
    throw dynamics_.trouble().value_or(Failure("the rates are not finite", time_));
  }
  // The solver reads an infinite slope as zero, which would pass for a slow mode.
  const SparseMatrix& effects = model_.flux_effects;
  const SparseMatrix& link = reduction_.link;
  for (const auto& [flux, state, slope] : model_.state_slopes) {
    const bool counts =
        effects.start[flux] < effects.start[flux + 1] && link.start[state] < link.start[state + 1];
    if (counts && !std::isfinite(dynamics_.value(slope))) {
      throw Failure(model_.flux_names[flux] + " has no derivative by " + model_.state_names[state] +
                        " at the value " + format_number(state_[state] / modes_.units[state]) +
                        ", so there are no time scales. Leave out this time",
                    time_);
    }
  }
  modes_.jacobian = dynamics_.pool_jacobian();
  if (model_.algebra) dynamics_.consistency()->require_none_idle();
}

// Moves the cut up one block at a time. Each decoupling follows from the last, so the whole costs n^3.
void ModeFinder::search(int most_fast) {
  const OrderedSchur& schur = modes_.schur;
  Split trial;
  trial.decoupling.resize(schur.size(), 0);
  trial.relaxed = state_;
  modes_.split = trial;
  const auto refuse = [&](Limit limit) {
    if (modes_.limit == Limit::kLastMode) modes_.limit = limit;
  };
  int ill_conditioned = 0;
  for (int slow = schur.size() - 1; slow >= std::max(1, schur.size() - most_fast); --slow) {
    if (schur.starts_pair(slow - 1)) continue;
    cancellation_.check();
    const Cut cut(schur, slow);
    if (cut.fast_decay <= schur.noise) return refuse(Limit::kNoDecay);
    if (cut.fast_decay <= kResolved * schur.noise) return refuse(Limit::kConditioning);
    if (cut.fast_decay * criteria_.faster_than < 1) return refuse(Limit::kTimeScale);
    const double separation = cut.fast_decay - cut.slow_decay;
    if (separation <= schur.noise) {
      refuse(Limit::kEqualRates);
      continue;
    }
    MatrixXd decoupling = decouple(schur.s, trial.decoupling, slow);
    trial.condition = std::sqrt(1 + decoupling.squaredNorm());
    // Rounding moves the eigenvalues by up to the noise times the condition.
    if (!(trial.condition < kMaxCondition && separation > schur.noise * trial.condition)) {
      refuse(Limit::kConditioning);
      if (++ill_conditioned == kMaxIllConditionedCuts) return;
      continue;
    }
    ill_conditioned = 0;
    trial.decoupling = std::move(decoupling);
    trial.gap = cut.fast_decay / cut.slow_rate;
    if (trial.gap < criteria_.min_gap) {
      refuse(Limit::kGap);
      continue;
    }
    if (const auto limit = judge(trial, cut.fast_decay)) return refuse(*limit);
    modes_.split = trial;
    modes_.limit = Limit::kLastMode;
  }
}

// Completes a split, and says which criterion it fails. error = |L Ps (f(x) - f(z))| / decay.
std::optional<Limit> ModeFinder::judge(Split& split, double decay) {
  VectorXd rates = rates_;
  if (!relax(split, rates)) return Limit::kRelaxation;
  const MatrixXd& q = modes_.schur.q;
  const VectorXd change = q.transpose() * balanced(rates_ - rates);
  const VectorXd slow_change = change.head(split.slow()) - split.decoupling * change.tail(split.fast());
  split.error = extent(linked(q.leftCols(split.slow()) * slow_change) / decay);
  split.distance = extent(split.relaxed - state_);
  if (!(split.distance.relative <= criteria_.max_distance)) return Limit::kDistance;
  if (!(split.error.absolute <= criteria_.tolerance && split.error.relative <= criteria_.relative_tolerance))
    return Limit::kTolerance;
  return std::nullopt;
}

// The simplified Newton iteration z -= Tf S22^-1 Wf f(z), from the state. Leaves f(z) in `rates`.
bool ModeFinder::relax(Split& split, VectorXd& rates) {
  const OrderedSchur& schur = modes_.schur;
  const int fast = split.fast();
  const auto within = [&](const VectorXd& residual, const VectorXd& noise) {
    return (residual.array().abs() <= noise.tail(fast).array()).all();
  };
  split.relaxed = state_;
  VectorXd residual = mode_rates_.tail(fast);
  VectorXd move(schur.size());
  double last = kInfinity;
  for (int iteration = 0; iteration < kMaxRelaxations; ++iteration) {
    if (within(residual, mode_noise_)) return true;
    move.tail(fast) = residual;
    solve_quasi_triangular(schur.s.bottomRightCorner(fast, fast), move.tail(fast));
    move.head(split.slow()) = split.decoupling * move.tail(fast);
    const VectorXd step = linked(schur.q * move);
    const Extent size = extent(step);
    if (size.relative <= kNegligibleStep) return true;
    const double length = criteria_.tolerance < kInfinity ? size.absolute : size.relative;
    if (!(length < last))
      return size.relative <= kStagnantStep || within(residual, mode_noise(split.relaxed));
    last = length;
    split.relaxed -= step;
    if (!settle(split.relaxed) || !dynamics_.rates(time_, split.relaxed.data(), rates.data())) return false;
    residual = schur.q.rightCols(fast).transpose() * balanced(rates);
  }
  return false;
}

// The modes of a model with algebraic equations are those of its pools, which a step has moved.
bool ModeFinder::settle(VectorXd& state) {
  if (!model_.algebra) return true;
  std::ranges::copy(state, trial_.data.begin());
  const VectorXd floors = kNegligibleStep * sizes_;
  try {
    dynamics_.consistency()->settle_state(trial_, {floors.data(), trial_.state().size()},
                                          [] { return false; });
  } catch (const Failure&) {
    return false;
  }
  std::ranges::copy(trial_.state(), state.begin());
  return true;
}

VectorXd ModeFinder::balanced(const VectorXd& full) const {
  return full(reduction_.independent).cwiseQuotient(modes_.scales);
}

VectorXd ModeFinder::linked(const VectorXd& balanced) const {
  const VectorXd reduced = balanced.cwiseProduct(modes_.scales);
  VectorXd full = VectorXd::Zero(model_.state_count());
  reduction_.add_linked(std::span(reduced.data(), reduced.size()), 1, full.data());
  return full;
}

VectorXd ModeFinder::mode_noise(const VectorXd& state) const {
  return modes_.schur.q.cwiseAbs().transpose() * balanced(rate_noise(model_, dynamics_, state));
}

Extent ModeFinder::extent(const VectorXd& change) const {
  if (!change.allFinite()) return {kInfinity, kInfinity};
  return {change.cwiseQuotient(modes_.units).lpNorm<Eigen::Infinity>(),
          change.cwiseQuotient(sizes_).lpNorm<Eigen::Infinity>()};
}

}  // namespace kinsens
