#pragma once

#include <memory>
#include <vector>

#include "solver/corrector.hpp"
#include "solver/step_polynomial.hpp"

namespace kinsens {

// CVODES' BDF method on smooth equations, one step at a time.
class Stepper {
 public:
  Stepper(Equations& equations, PanelShape shape, const Kernels& kernels, StepCounts& counts, Crew& crew);
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  ~Stepper();

  [[nodiscard]] Corrector& corrector();
  [[nodiscard]] const Corrector& corrector() const;
  [[nodiscard]] PanelShape shape() const;

  // Starts anew. The first step is sized for a run of length `span`. Returns whether the equations are
  // finite.
  bool start(double time, const double* solution, double span);
  // Takes one step, not past `limit`. Returns false if no step is small enough.
  bool step(double limit);

  [[nodiscard]] double time() const;
  [[nodiscard]] double next_step() const;
  [[nodiscard]] double last_step() const;
  [[nodiscard]] int last_order() const;
  // After step() has succeeded, that of the step.
  [[nodiscard]] const ImplicitStep& last_attempt() const;
  // The first `size` numbers of the solution, at a time within the last step.
  void interpolate(double time, double* solution, size_t size);
  // The last step's polynomial of the first `size` numbers; before the first step, the tangent.
  void polynomial(StepPolynomial& result, size_t size);
  // The row with the largest error in the last attempt.
  [[nodiscard]] int worst_row() const;

 private:
  class Cvodes;
  std::unique_ptr<Cvodes> cvodes_;
};

}  // namespace kinsens
