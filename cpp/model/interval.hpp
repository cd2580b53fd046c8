#pragma once

#include "model/operations.hpp"

namespace kinsens {

// Bounds on a quantity. They are not rounded outwards: they have to find features, not to prove theorems.
struct Interval {
  double low = 0;
  double high = 0;

  Interval() = default;
  explicit Interval(double point) : low(point), high(point) {}
  Interval(double lower, double upper) : low(lower), high(upper) {}

  [[nodiscard]] double width() const { return high - low; }
  [[nodiscard]] bool holds(double x) const { return low <= x && x <= high; }
};

Interval operator+(Interval a, Interval b);
Interval operator*(Interval a, Interval b);
Interval square(Interval a);

// Bounds on the operation's result; the whole line where there are none.
Interval apply(Op op, Interval a, Interval b, Interval c, const Tables& tables);

}  // namespace kinsens
