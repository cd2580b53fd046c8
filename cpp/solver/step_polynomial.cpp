#include "solver/step_polynomial.hpp"

#include <array>

namespace kinsens {

double StepPolynomial::at(double time, int state) const {
  const double position = (time - end) / length;
  double value = 0;
  for (int k = order; k >= 0; --k) value = value * position + coefficient(k, state);
  return value;
}

void StepPolynomial::evaluate(double time, const Kernels& kernels, double* values) const {
  std::array<double, kMaxOrder + 1> powers{};
  std::array<const double*, kMaxOrder + 1> rows{};
  for (int k = 0; k <= order; ++k) {
    powers[k] = k == 0 ? 1 : powers[k - 1] * (time - end) / length;
    rows[k] = coefficients.data() + k * stride;
  }
  kernels.combine(order + 1, powers.data(), rows.data(), values, 0, stride);
}

StepPolynomial::Sample StepPolynomial::sample(double time, int states) const {
  const double position = (time - end) / length;
  Sample found{std::vector<double>(states), std::vector<double>(states)};
  for (int k = order; k >= 0; --k) {
    for (int i = 0; i < states; ++i) {
      found.velocity[i] = found.velocity[i] * position + found.state[i] / length;
      found.state[i] = found.state[i] * position + coefficient(k, i);
    }
  }
  return found;
}

// By the Taylor series about the middle.
// There each power rises, so that each term moves one way.
Interval StepPolynomial::range(double from, double to, int state) const {
  if (from != end) return between(from, to, state).value;
  const double reach = (to - end) / length;
  Interval bounds(coefficient(0, state));
  double power = 1;
  for (int k = 1; k <= order; ++k) {
    const double term = coefficient(k, state) * (power *= reach);
    bounds.low += std::min(term, 0.0);
    bounds.high += std::max(term, 0.0);
  }
  return bounds;
}

StepPolynomial::Bounds StepPolynomial::between(double from, double to, int state) const {
  const double radius = (to - from) / 2 / length;
  const double center = (to - end) / length - radius;
  std::array<double, kMaxOrder + 1> taylor{};
  for (int k = 0; k <= order; ++k) taylor[k] = coefficient(k, state);
  for (int k = 0; k < order; ++k) {
    for (int j = order; j > k; --j) taylor[j - 1] += center * taylor[j];
  }
  double spread = 0;
  double rate_spread = 0;
  for (int k = order; k >= 1; --k) {
    spread = (spread + std::abs(taylor[k])) * radius;
    if (k >= 2) rate_spread = (rate_spread + k * std::abs(taylor[k])) * radius;
  }
  return {{taylor[0] - spread, taylor[0] + spread},
          {(taylor[1] - rate_spread) / length, (taylor[1] + rate_spread) / length}};
}

}  // namespace kinsens
