#pragma once

#include <limits>
#include <vector>

#include "linalg/panel.hpp"

namespace kinsens {

// M dx/dt = f(x, t) and M dS/dt = J S + B, as the stepper sees them. Either part may be absent.
class Equations {
 public:
  Equations() = default;
  Equations(const Equations&) = delete;
  Equations& operator=(const Equations&) = delete;
  virtual ~Equations() = default;

  // Each returns false if a result is not finite.
  virtual bool rates(double time, const double* state, double* rates) = 0;
  // Updates jacobian() and, if it is given the panel S that they will multiply, drive().
  virtual bool linearize(double time, const double* state, const double* panel) = 0;

  [[nodiscard]] virtual const SparseMatrix& jacobian() const = 0;
  [[nodiscard]] virtual const double* drive() const = 0;
  [[nodiscard]] virtual const std::vector<int>& elimination_order() const = 0;
  // Rows y for which y x is constant.
  [[nodiscard]] virtual const SparseMatrix& conservation() const = 0;

  // Whether jacobian() has the same entries throughout.
  [[nodiscard]] virtual bool has_fixed_pattern() const { return true; }
  // Null for the identity. It may be singular, and changes only at a restart.
  [[nodiscard]] virtual const SparseMatrix* mass() const { return nullptr; }
  // The rows of algebraic equations.
  [[nodiscard]] virtual std::span<const int> algebraic_rows() const { return {}; }
  // Turns the right-hand sides into the derivatives in time. Returns whether those exist.
  virtual bool solve_for_rates(double /*time*/, const double* /*state*/, PanelShape /*shape*/,
                               double* /*rates*/) {
    return true;
  }
};

// The local error allowed in x[i] is relative |x[i]| + floor[i], where the floor is raised to peak_weight[i]
// times the largest |x[i]| so far. That in S[i, c] is
// relative |S[i, c]| + (floor[i] + state_share relative |x[i]|) column_floor[c].
// The floor of an unsized column is raised to its largest |S[i, c]| / max(typical[i], the peak of x[i]) so
// far.
struct Tolerances {
  double relative = 1e-8;
  std::vector<double> floor;
  std::vector<double> column_floor;
  std::vector<double> peak_weight{};
  double state_share = 0;
  std::vector<int> unsized_columns{};
  std::vector<double> typical{};
  // If the run is to ask for lower floors where it needs them: each floor before any was lowered.
  std::vector<double> first_floor{};
  long max_steps = std::numeric_limits<long>::max();
};

struct StepCounts {
  long steps = 0;
  long rejected_steps = 0;
  long rate_evaluations = 0;
  long panel_iterations = 0;
  long factorizations = 0;
  long threshold_factorizations = 0;  // those among them that dropped entries
  long restarts = 0;
  long events = 0;

  StepCounts& operator+=(const StepCounts& other) {
    steps += other.steps;
    rejected_steps += other.rejected_steps;
    rate_evaluations += other.rate_evaluations;
    panel_iterations += other.panel_iterations;
    factorizations += other.factorizations;
    threshold_factorizations += other.threshold_factorizations;
    restarts += other.restarts;
    events += other.events;
    return *this;
  }
};

}  // namespace kinsens
