#include "model/operations.hpp"

#include <numbers>

namespace kinsens {

// Reflection for negative x, the recurrence up to 16, and then the asymptotic series.
double digamma(double x) {
  double sum = 0;
  if (x < 0) {
    sum = -std::numbers::pi / std::tan(std::numbers::pi * x);
    x = 1 - x;
  }
  while (x < 16) sum -= 1 / x++;
  const double r = 1 / (x * x);
  return sum + std::log(x) - 0.5 / x -
         r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r * (1.0 / 240 - r / 132))));
}

double log_to(double base, double x) {
  if (base == 10) return std::log10(x);
  if (base == 2) return std::log2(x);
  const double ratio = std::log(x) / std::log(base);
  const double whole = std::round(ratio);
  return std::abs(ratio - whole) < 1e-9 && std::pow(base, whole) == x ? whole : ratio;
}

}  // namespace kinsens
