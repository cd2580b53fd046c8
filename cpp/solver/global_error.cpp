#include "solver/global_error.hpp"

#include "linalg/lanes.hpp"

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
      lanes_(shape.lanes),
      is_autonomous_(is_autonomous),
      across_(shape.panel_offset()),
      solved_(across_),
      state_(count_),
      velocity_(count_) {}

void GlobalError::start() {
  std::ranges::fill(across_, 0.0);
  std::ranges::fill(velocity_, 0.0);
  shifts_.fill(0);
  time_owed_ = largest_ = 0;
  steps_ = 0;
}

// An event that lowers a state is taken to lower its error alike.
void GlobalError::restart(std::span<const double> state) {
  for (int i = 0; i < count_; ++i) {
    const double kept = std::abs(state[i]) < std::abs(state_[i]) ? state[i] / state_[i] : 1;
    across_[i] = kept * (across_[i] + shifts_[i % lanes_] * velocity_[i]);
    state_[i] = state[i];
  }
  shifts_.fill(0);
}

void GlobalError::carry(Corrector& corrector, double step) {
  const double gamma = corrector.factored_gamma();
  double* across = across_.data();
  const double* solved = solved_.data();
  time_owed_ = step + std::clamp(time_owed_, -step, step);  // far longer steps may have left more
  for (int solves = 0; time_owed_ > gamma && solves < kMostSolvesInAStep; ++solves) {
    time_owed_ -= kGammasInASolve * gamma;
    corrector.substitute(across, solved_.data());
    at_full_width([=, count = count_] {
#pragma omp simd
      for (int i = 0; i < count; ++i) across[i] += kGammasInASolve * (solved[i] - across[i]);
    });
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
  at_full_width([=, count = count_] {
#pragma omp simd
    for (int i = 0; i < count; ++i) {
      const double error = across[i] + share * correction[i];
      across[i] = floors[i] > relative * std::abs(state[i]) ? 0 : error;
    }
  });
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
  // Each lane of a batch has its own shift.
  with_lanes(lanes_, [&, count = count_](auto lanes) {
    constexpr int kLanes = decltype(lanes)::value;
    const std::array<double, kBatch> last_shifts = shifts_;
    double along[kLanes] = {};
    double speed[kLanes] = {};
    double largest[kLanes] = {};
    for (int first = 0; first < count; first += kLanes) {
      each_lane<kLanes>([&](int lane) {
        const int i = first + lane;
        const double counts = floors[i] > relative * std::abs(state[i]) ? 0 : 1;
        const double weight = counts / (peaks[i] + floors[i]);
        const double change = counts * (state[i] - last_state[i]);
        velocity[i] = change * per_time;
        along[lane] += (weight * across[i]) * (weight * change);
        speed[lane] += (weight * change) * (weight * change);
        const double error = weight * std::abs(across[i] + last_shifts[lane] * velocity[i]);
        largest[lane] = error > largest[lane] ? error : largest[lane];
      });
    }
    largest_ = std::max(largest_, std::ranges::max(largest));
    if (!is_autonomous_) return;
    double shifts[kLanes];
    for (int lane = 0; lane < kLanes; ++lane)
      shifts_[lane] += shifts[lane] = step * along[lane] / (speed[lane] + kLeastMotion * kLeastMotion);
    for (int first = 0; first < count; first += kLanes)
      each_lane<kLanes>([&](int lane) { across[first + lane] -= shifts[lane] * velocity[first + lane]; });
  });
}

}  // namespace kinsens
