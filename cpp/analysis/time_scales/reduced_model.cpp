#include "analysis/time_scales/reduced_model.hpp"

namespace kinsens {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// A split is compared with a fresh one after so many steps, or this share of the run.
constexpr int kStepsBetweenReviews = 10;
constexpr double kShareBetweenReviews = 0.05;
// The share of their budget that the splits may take at the start. The rest comes as the root of the time.
constexpr double kEarlyShare = 0.2;
// What was given up stays so for this many of its time scales, and for at least this share of the run.
constexpr double kPauseInTimeScales = 5;
constexpr double kPauseShare = 0.01;
// Over less than this share of a fast time scale, rounding would pass for speed.
constexpr double kShortestInterval = 1e-6;

int fewer(int count) { return count - std::max(1, count / 8); }

}  // namespace

ReducedModel::ReducedModel(const Model& model, const Reduction& reduction, const ReducedModelOptions& options,
                           const Scales& scales, double horizon, Cancellation& cancellation)
    : model_(model),
      reduction_(reduction),
      options_(options),
      scales_(scales),
      horizon_(horizon),
      cancellation_(cancellation),
      effort_(model, reduction.size()),
      dynamics_(model),
      finder_(model, reduction, options.criteria, cancellation),
      peaks_(model.state_count()),
      manifold_(model, dynamics_, sizes_, on_species({})) {}

void ReducedModel::begin(Snapshot& snapshot) {
  dynamics_.set_parameters(snapshot);
  visit(snapshot);
  const bool was_short = fell_short_;
  bool is_entered = enter(next_ ? *std::exchange(next_, std::nullopt) : plan(snapshot));
  while (!is_entered && retreat()) is_entered = enter(plan(snapshot));
  if (fell_short_ && !was_short) note_fallback();
  std::ranges::copy(state_, snapshot.data.begin());
  origin_ = earlier_state_ = state_;
  earlier_time_ = time_;
  ++splits;
  has_reduced = has_reduced || fast() > 0;
}

// Returns false, and leaves the state as it was, if the constraint cannot be met.
bool ReducedModel::enter(Plan plan) {
  manifold_ = Manifold(model_, dynamics_, sizes_, std::move(plan.constraint));
  decay_ = plan.decay;
  fell_short_ = plan.fell_short;
  const bool is_met = manifold_.project(time_, plan.relaxed, options_.accuracy);
  spent += (1 + manifold_.factorizations()) * effort_.of_factors(fast());
  if (!is_met) return false;
  state_ = std::move(plan.relaxed);
  if (fast() > 0) mass_ = manifold_.constraint().mass();
  return true;
}

bool ReducedModel::expired(const Snapshot& snapshot) {
  visit(snapshot);
  spent += effort_.of_step(fast());
  if (fast() > 0 && spent > options_.budget) return true;
  if (fast() > 0 && has_left_the_manifold()) return retreat();
  const bool is_due =
      ++steps_since_review_ >= kStepsBetweenReviews || time_ > reviewed_at_ + kShareBetweenReviews * horizon_;
  if (!is_due || !can_afford_a_split()) return false;
  if (Plan next = plan(snapshot); is_outdated_by(next)) next_ = std::move(next);
  return next_.has_value();
}

bool ReducedModel::retreat() {
  if (fast() == 0) return false;
  note_fallback();
  most_fast_ = fewer(fast());
  pause_end_ = time_ + std::max(kPauseInTimeScales / decay_, kPauseShare * horizon_);
  return true;
}

bool ReducedModel::solve_for_rates(double /*time*/, const double* /*state*/, PanelShape /*shape*/,
                                   double* rates) {
  auto velocity = VectorXd::Map(rates, model_.state_count());
  manifold_.to_velocity(velocity);
  return velocity.allFinite();
}

void ReducedModel::polish(Snapshot& snapshot) {
  VectorXd state = VectorXd::Map(snapshot.data.data(), model_.state_count());
  if (Manifold(manifold_).project(snapshot.time, state, options_.accuracy))
    std::ranges::copy(state, snapshot.data.begin());
}

void ReducedModel::visit(const Snapshot& snapshot) {
  time_ = snapshot.time;
  state_ = VectorXd::Map(snapshot.data.data(), model_.state_count());
  for (int i = 0; i < state_.size(); ++i) peaks_[i] = std::max(peaks_[i], std::abs(state_[i]));
  sizes_ = state_sizes(snapshot.state(), peaks_, scales_);
  if (options_.least_sizes.size() > 0)
    sizes_ = sizes_.cwiseMax(options_.least_sizes).cwiseMin(options_.largest_sizes);
}

void ReducedModel::note_fallback() {
  if (fallback_times.empty() || fallback_times.back() != time_) fallback_times.push_back(time_);
}

bool ReducedModel::can_afford_a_split() const {
  const double share = kEarlyShare + (1 - kEarlyShare) * (horizon_ > 0 ? std::sqrt(time_ / horizon_) : 1);
  return spent + effort_.of_split() <= options_.budget &&
         spent_on_splits_ + effort_.of_split() <= share * options_.split_budget;
}

int ReducedModel::most_fast() const { return time_ <= pause_end_ ? most_fast_ : reduction_.size(); }

ReducedModel::Plan ReducedModel::plan(const Snapshot& snapshot) {
  if (!can_afford_a_split()) return plan_as_before();
  steps_since_review_ = 0;
  reviewed_at_ = time_;
  if (most_fast() == 0) return unreduced(false);
  spent += effort_.of_split();
  spent_on_splits_ += effort_.of_split();
  return options_.fast_species ? plan_species() : plan_modes(snapshot);
}

ReducedModel::Plan ReducedModel::plan_modes(const Snapshot& snapshot) {
  try {
    const Modes modes = finder_.find(snapshot, sizes_, most_fast());
    const double decay = modes.split.fast() > 0 ? -modes.schur.eigenvalues[modes.split.slow()].real() : 0;
    return {over_all_states(modes.fast_directions(), modes.fast_coordinates()), modes.split.relaxed, decay};
  } catch (const Failure&) {
    return unreduced(true);
  }
}

ReducedModel::Plan ReducedModel::plan_species() {
  const std::span<const int> species = *options_.fast_species;
  bool fell_short = false;
  for (int count = std::min(most_fast(), static_cast<int>(species.size())); count > 0; count = fewer(count)) {
    Manifold candidate(model_, dynamics_, sizes_, on_species(species.first(count)));
    VectorXd relaxed = state_;
    const bool solved =
        candidate.project(time_, relaxed, options_.accuracy) && candidate.factor(time_, relaxed);
    const double decay = solved ? candidate.decay(cancellation_) : 0;
    if (decay <= 0) {
      fell_short = true;
    } else if (candidate.relative(relaxed - state_) <= options_.criteria.max_distance) {
      return {candidate.constraint(), relaxed, decay, fell_short};
    }
  }
  return unreduced(fell_short);
}

// The constraint in hand, if the state is still near it.
ReducedModel::Plan ReducedModel::plan_as_before() {
  VectorXd relaxed = state_;
  const bool holds = spent <= options_.budget && fast() <= most_fast() &&
                     manifold_.project(time_, relaxed, options_.accuracy) &&
                     manifold_.relative(relaxed - state_) <= options_.criteria.max_distance;
  return holds ? Plan{manifold_.constraint(), relaxed, decay_} : unreduced(false);
}

ReducedModel::Plan ReducedModel::unreduced(bool fell_short) const {
  return {on_species({}), state_, 0, fell_short};
}

Constraint ReducedModel::over_all_states(const MatrixXd& directions, const MatrixXd& coordinates) const {
  Constraint constraint{MatrixXd::Zero(model_.state_count(), directions.cols()),
                        MatrixXd::Zero(coordinates.rows(), model_.state_count())};
  for (int k = 0; k < directions.cols(); ++k) {
    reduction_.add_linked(std::span(directions.col(k).data(), directions.rows()), 1,
                          constraint.directions.col(k).data());
  }
  constraint.coordinates(Eigen::indexing::all, reduction_.independent) = coordinates;
  return constraint;
}

Constraint ReducedModel::on_species(std::span<const int> species) const {
  MatrixXd directions = MatrixXd::Zero(reduction_.size(), std::ssize(species));
  for (int k = 0; k < std::ssize(species); ++k) directions(species[k], k) = 1;
  return over_all_states(directions, directions.transpose());
}

// A reduced solution is always on its manifold, so its distance cannot show that the full one has left it.
// The speed of the manifold can. New factors cost no more than the steps between them.
bool ReducedModel::has_left_the_manifold() {
  since_factors_ += effort_.of_step(fast());
  if (since_factors_ >= effort_.of_factors(fast())) {
    since_factors_ = 0;
    spent += effort_.of_factors(fast());
    if (!manifold_.factor(time_, state_)) return true;
  }
  if ((time_ - earlier_time_) * decay_ <= kShortestInterval) return false;
  const VectorXd velocity = (state_ - earlier_state_) / (time_ - earlier_time_);
  earlier_state_ = state_;
  earlier_time_ = time_;
  return manifold_.relative(manifold_.lag(velocity)) > options_.criteria.max_distance;
}

// An old split misplaces the manifold, and its fast directions push the slow modes of the new one.
bool ReducedModel::is_outdated_by(const Plan& next) const {
  if (next.constraint.size() != fast()) return true;
  const auto fast_part = [](const Constraint& constraint, const VectorXd& change) -> VectorXd {
    return constraint.directions * (constraint.coordinates * change);
  };
  const VectorXd push = fast_part(manifold_.constraint(), state_ - origin_);
  return manifold_.relative(next.relaxed - state_) > options_.drift ||
         manifold_.relative(push - fast_part(next.constraint, push)) > options_.drift;
}

}  // namespace kinsens
