#include "solver/slow_motion.hpp"

namespace kinsens {
namespace {

constexpr int kMostIterations = 16;  // the factors may be those of an earlier step

}  // namespace

std::vector<double> SlowMotion::applied_to(std::span<const double> state) const {
  std::vector<double> result(state.begin(), state.end());
  for (size_t i = 0; i < relaxed.size(); ++i) {
    if (state[i] == computed[i]) result[i] = relaxed[i];
  }
  return result;
}

SlowMotion slow_motion(Dynamics& dynamics, Stepper& stepper, const Snapshot& snapshot) {
  Corrector& corrector = stepper.corrector();
  const double gamma = corrector.factored_gamma();
  const std::span<const double> state = snapshot.state();
  StepPolynomial step;
  stepper.polynomial(step, snapshot.shape.panel_offset());
  const std::vector<double> motion = step.sample(snapshot.time, static_cast<int>(state.size())).velocity;
  const auto in_tolerances = [&](const AlignedVector& change) {
    double size = 0;
    for (size_t i = 0; i < state.size(); ++i) {
      const double tolerance = corrector.floors()[i] + corrector.tolerances().relative * std::abs(state[i]);
      size = std::max(size, std::abs(change[i]) / tolerance);
    }
    return size;
  };
  std::vector<double> next(state.begin(), state.end());
  AlignedVector change(snapshot.shape.panel_offset());
  SlowMotion found;
  double first_size = 0;
  // Rounding in one state can hide the progress of the others, so only divergence ends this early.
  for (int count = 0; count < kMostIterations; ++count) {
    if (!dynamics.velocity(snapshot.time, next.data(), change.data())) break;
    for (size_t i = 0; i < state.size(); ++i)
      change[i] = gamma * (change[i] - motion[i]) - (next[i] - state[i]);
    const bool is_solved = in_tolerances(change) <= 1;
    if (!is_solved) {
      corrector.substitute(change.data(), change.data());
      if (count == 0) first_size = in_tolerances(change);
      if (!(in_tolerances(change) <= first_size)) break;
    }
    if (count > 0) found = {{state.begin(), state.end()}, next};
    if (is_solved) break;
    for (size_t i = 0; i < state.size(); ++i) next[i] += change[i];
  }
  return found;
}

}  // namespace kinsens
