#include "solver/global_error.hpp"

namespace kinsens {
namespace {

// A solve with I - gamma J is a step of the theta method over this multiple of gamma. At 2 it would be the
// midpoint rule, which keeps a rotation but does not damp stiff modes.
constexpr double kGammasInASolve = 1.9;
constexpr int kMostSolvesInAStep = 8;
// A step that moves the states by less than this share of their peaks shows no direction.
constexpr double kLeastMotion = 1e-4;
constexpr int kStepsBetweenReviews = 4;

}  // namespace

GlobalError::GlobalError(PanelShape shape, bool is_autonomous)
    : count_(shape.states),
      is_autonomous_(is_autonomous),
      across_(shape.panel_offset()),
      solved_(across_),
      state_(count_),
      velocity_(count_) {}

void GlobalError::start() {
  std::ranges::fill(across_, 0.0);
  std::ranges::fill(velocity_, 0.0);
  shift_ = time_owed_ = largest_ = 0;
  steps_ = 0;
}

// An event that lowers a state is taken to lower its error alike.
void GlobalError::restart(std::span<const double> state) {
  for (int i = 0; i < count_; ++i) {
    const double kept = std::abs(state[i]) < std::abs(state_[i]) ? state[i] / state_[i] : 1;
    across_[i] = kept * (across_[i] + shift_ * velocity_[i]);
    state_[i] = state[i];
  }
  shift_ = 0;
}

void GlobalError::carry(Corrector& corrector, double step) {
  const double gamma = corrector.factored_gamma();
  double* across = across_.data();
  const double* solved = solved_.data();
  time_owed_ = step + std::clamp(time_owed_, -step, step);  // far longer steps may have left more
  for (int solves = 0; time_owed_ > gamma && solves < kMostSolvesInAStep; ++solves) {
    time_owed_ -= kGammasInASolve * gamma;
    corrector.substitute(across, solved_.data());
#pragma omp simd
    for (int i = 0; i < count_; ++i) across[i] += kGammasInASolve * (solved[i] - across[i]);
  }
}

void GlobalError::follow(Stepper& stepper) {
  Corrector& corrector = stepper.corrector();
  carry(corrector, stepper.last_step());
  const double* state = corrector.state().data();
  const double* floors = corrector.floors().data();
  const double* correction = stepper.last_attempt().correction;
  const double share = 1 / stepper.last_attempt().error_limit;
  const double relative = corrector.tolerances().relative;
  double* across = across_.data();
#pragma omp simd
  for (int i = 0; i < count_; ++i) {
    const double error = across[i] + share * correction[i];
    across[i] = floors[i] > relative * std::abs(state[i]) ? 0 : error;
  }
  if (++steps_ % kStepsBetweenReviews == 0) review(corrector, stepper.last_step());
  std::ranges::copy(corrector.state(), state_.begin());
}

// An error along the trajectory is a shift in time, and stays one. Factors that are several steps old would
// let it grow with every lap of a cycle, so it is kept apart.
void GlobalError::review(const Corrector& corrector, double step) {
  const double* state = corrector.state().data();
  const double* floors = corrector.floors().data();
  const double* peaks = corrector.peaks().data();
  const double relative = corrector.tolerances().relative;
  const double per_time = 1 / step;
  const double* last_state = state_.data();
  double* across = across_.data();
  double* velocity = velocity_.data();
  const double last_shift = shift_;
  double along = 0;
  double speed = kLeastMotion * kLeastMotion;
  double largest = largest_;
#pragma omp simd reduction(+ : along, speed) reduction(max : largest)
  for (int i = 0; i < count_; ++i) {
    const double counts = floors[i] > relative * std::abs(state[i]) ? 0 : 1;
    const double weight = counts / (peaks[i] + floors[i]);
    const double change = counts * (state[i] - last_state[i]);
    velocity[i] = change * per_time;
    along += (weight * across[i]) * (weight * change);
    speed += (weight * change) * (weight * change);
    const double error = weight * std::abs(across[i] + last_shift * velocity[i]);
    largest = error > largest ? error : largest;
  }
  largest_ = largest;
  if (!is_autonomous_) return;
  const double shift = step * along / speed;
  shift_ += shift;
#pragma omp simd
  for (int i = 0; i < count_; ++i) across[i] -= shift * velocity[i];
}

}  // namespace kinsens
