// The part of the integrator that keeps a state from going below zero, unless its rates take it there.

#include <utility>

#include "solver/integrator.hpp"

namespace kinsens {
namespace {

// Below zero by this multiple of its error, a state is negative for a reason; by this multiple of its floor,
// it is so by more than noise.
constexpr double kErrorsBelowZero = 3;
constexpr double kFloorsBelowZero = 30;
constexpr int kExhaustionsAtAFloor = 8;

}  // namespace

// Multiplies the states that are negative for no reason by `factor`. Returns whether there were any.
bool Integrator::mend_signs(double factor) {
  const std::vector<int> negative = signs_.below_zero(snapshot_.state(), snapshot_.errors, 0);
  if (negative.empty() || surrogate_ != nullptr) return false;
  dynamics_.set_parameters(snapshot_);
  const std::vector<int> noise = signs_.not_driven(snapshot_.time, snapshot_.state(), negative);
  for (const int i : noise) snapshot_.data[i] = std::abs(factor * snapshot_.data[i]);
  return !noise.empty();
}

void Integrator::hide_noise_below_zero() {
  if (!must_restart_) {
    // A dip below zero can lie wholly within a step.
    const std::vector<int> negative =
        signs_.below_zero(snapshot_.state(), snapshot_.errors, kErrorsBelowZero);
    if (!negative.empty()) {
      stepper_.polynomial(locator_.polynomial(), snapshot_.shape.panel_offset());
      signs_.overshoots(locator_.polynomial(), began_, snapshot_.time, negative);
    }
  }
  for (const int i : signs_.below_zero(snapshot_.state(), snapshot_.errors, 0)) snapshot_.data[i] = 0;
}

void Integrator::find_exhaustion(double from, double to) {
  const Corrector& corrector = stepper_.corrector();
  std::vector<int> negative = signs_.below_zero(corrector.state(), snapshot_.errors, kErrorsBelowZero);
  if (negative.empty()) return;
  StepPolynomial& step = locator_.polynomial();
  stepper_.polynomial(step, snapshot_.shape.panel_offset());
  if (model_.algebra) {
    exhaustion_ = find_unstable_root(from, to, negative);
    if (exhaustion_) return;
  }
  // A switch at zero is passed by a rounding error.
  std::erase_if(negative, [&](int i) {
    return to < reached_ &&
           step.at(to, i) > -kErrorsBelowZero * snapshot_.errors[i] - 1e-9 * std::abs(corrector.state()[i]);
  });
  for (const Signs::Overshoot overshoot : signs_.overshoots(step, from, to, negative)) {
    const double depth = -step.at(to, overshoot.state);
    if (depth > kFloorsBelowZero * corrector.floors()[overshoot.state]) {
      exhaustion_ = overshoot;
      return;
    }
    consequences_.raise(overshoot.state, depth);
  }
}

// A state that runs out can take any number of steps in no time, and yet the run goes on afterwards.
bool Integrator::has_spent_state() const {
  constexpr double kSpent = 1e-9;  // of its peak
  const Corrector& corrector = stepper_.corrector();
  for (int i = 0; i < model_.state_count(); ++i) {
    if (std::abs(corrector.state()[i]) < kSpent * corrector.peaks()[i]) return true;
  }
  return false;
}

// At a rate such as x^0.1 the columns change ever faster as x runs out, until the steps are below the
// resolution of the time. Returns whether a state is that close to its end.
bool Integrator::find_last_traces() {
  constexpr double kLastMoment = 1e-10;  // of the time
  if (surrogate_ != nullptr || dynamics_.trouble() || stepper_.last_step() == 0) return false;
  load(reached_);
  std::vector<double> rates(model_.state_count());
  if (!dynamics_.velocity(reached_, snapshot_.data.data(), rates.data())) return false;
  std::vector<int> ending;
  for (int i = 0; i < model_.state_count(); ++i) {
    if (!signs_.is_signed(i) && snapshot_.data[i] > 0 &&
        snapshot_.data[i] < -rates[i] * kLastMoment * reached_)
      ending.push_back(i);
  }
  // At a pole on the way, the rate is as great, but only there.
  AlignedVector halfway(snapshot_.state().begin(), snapshot_.state().end());
  for (const int i : ending) halfway[i] /= 2;
  if (ending.empty() || !dynamics_.velocity(reached_, halfway.data(), rates.data())) return false;
  std::erase_if(ending, [&](int i) { return halfway[i] > -2 * rates[i] * kLastMoment * reached_; });
  ending = signs_.not_driven(reached_, snapshot_.state(), ending);
  if (!ending.empty()) exhaustion_ = {ending.front(), reached_};
  return !ending.empty();
}

// The step has taken a state through zero, where its rates stop it. So the rest of the step is void.
void Integrator::pass_exhaustion() {
  const auto [state, time] = *std::exchange(exhaustion_, std::nullopt);
  count_instant(time);
  if (sharing_.is_watching()) sharing_.restart_for(LaneSet().set(state % kBatch));
  if (by_consequence_ && ++exhaustions_[state] % kExhaustionsAtAFloor == 0 && time == began_)
    consequences_.overshoots(state);
  record_until(time);
  load(time);
  if (model_.algebra && dynamics_.consistency()->leave_unstable_root(snapshot_, state, floors())) {
    if (snapshot_.data[state] < -snapshot_.errors[state]) signs_.set_signed(state);
  } else {
    mend_signs(0);
    snapshot_.data[state] = 0;
  }
  crossing_.reset();
  begin_stretch();
  reached_ = time;
}

}  // namespace kinsens
