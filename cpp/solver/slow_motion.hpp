#pragma once

// The rates at a computed state carry its error times the fastest eigenvalue, which in a stiff model can
// outweigh the motion itself. A step's polynomial moves with the slow modes, but is only a polynomial.

#include <span>
#include <vector>

#include "solver/dynamics.hpp"
#include "solver/stepper.hpp"

namespace kinsens {

// A state within the last step, and one within its error at which the rates can be trusted.
struct SlowMotion {
  // A state that has jumped since then keeps its new value.
  [[nodiscard]] std::vector<double> applied_to(std::span<const double> state) const;

  std::vector<double> computed;  // both are empty if the rates can be trusted as they are
  std::vector<double> relaxed;
};

// Solves d = gamma (f(x + d) - p'), with the polynomial p. The rates at x + d are then those at x in the slow
// modes, and p' in the fast ones.
SlowMotion slow_motion(Dynamics& dynamics, Stepper& stepper, const Snapshot& snapshot);

}  // namespace kinsens
