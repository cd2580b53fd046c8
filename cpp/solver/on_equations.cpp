// The part of the integrator that keeps a run on its algebraic equations, and on their stable root.

#include <utility>

#include "solver/integrator.hpp"

namespace kinsens {
namespace {

constexpr double kInertiasInATrace = 1e15;  // a law can be that much slower than the run
constexpr double kOnePlace = 1e-4;          // of the time
constexpr double kTolerancesOfALeap = 100;
constexpr double kRootsApart = 0.1;  // in tolerances at a state's peak
// The test of stability costs some steps, so it comes after so many of them, or this share of the run.
constexpr long kStepsBetweenTests = 32;
constexpr double kShareBetweenTests = 0.05;

}  // namespace

// A start that is off by more than the tolerance would fail the error test, however short the step.
void Integrator::make_consistent() {
  if (Consistency* consistency = dynamics_.consistency()) {
    consistency->settle_state(snapshot_, floors(), [] { return false; });
    consistency->settle_columns(snapshot_);
  }
}

// What a step leaves of an algebraic equation fails every later one, however short. So the equations are
// solved anew, but not twice in one place, nor if that is a jump, as at a fold.
bool Integrator::settle_anew() {
  if (!model_.algebra || reached_ <= (1 + kOnePlace) * std::exchange(settled_at_, reached_)) return false;
  load(reached_);
  Snapshot settled = snapshot_;
  try {
    dynamics_.consistency()->settle_state(settled, floors(), [] { return false; });
  } catch (const Failure&) {
    return false;
  }
  for (int i = 0; i < model_.state_count(); ++i) {
    const double tolerance = floors()[i] + relative_ * std::abs(snapshot_.data[i]);
    if (std::abs(settled.data[i] - snapshot_.data[i]) > kTolerancesOfALeap * tolerance) return false;
  }
  return true;
}

// The first state that has gone below zero on an unstable root, and when the other root is just apart from
// it.
std::optional<Signs::Overshoot> Integrator::find_unstable_root(double from, double to,
                                                               const std::vector<int>& negative) {
  const StepPolynomial& step = locator_.polynomial();
  const std::vector<double> state = step.sample(to, model_.state_count()).state;
  std::optional<Signs::Overshoot> first;
  for (const int i : negative) {
    const double level = -kRootsApart * relative_ * stepper_.corrector().peaks()[i];
    if (state[i] >= level ||
        dynamics_.consistency()->repelling_reactions(dynamics_.point_at(to, state.data()), i).empty())
      continue;
    const double time = last_above(step, i, level, from, to);
    if (!first || time < first->time) first = {i, time};
  }
  return first;
}

// A species that a fast reaction drains is zero, but is computed as kInertia times what passes through it.
void Integrator::allow_for_inertia() {
  const double trace = kInertiasInATrace * kInertia * std::ranges::max(stepper_.corrector().peaks());
  snapshot_.traces.resize(model_.state_count());
  for (int i = 0; i < model_.state_count(); ++i)
    snapshot_.traces[i] = model_.algebra->moved_by[i] >= 0 ? trace : 0;
}

void Integrator::watch_stability() {
  const bool is_due = counts_.steps % kStepsBetweenTests == 0 || reached_ == horizon_ ||
                      reached_ - stable_at_ >= kShareBetweenTests * horizon_;
  if (!is_due) return;
  const std::span<const double> computed = stepper_.corrector().state();
  std::vector<double> state(computed.begin(), computed.end());
  for (const int i : signs_.below_zero(computed, snapshot_.errors, 0)) state[i] = 0;
  dynamics_.consistency()->require_stable(dynamics_.point_at(reached_, state.data()));
  stable_at_ = reached_;
}

}  // namespace kinsens
