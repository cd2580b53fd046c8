#pragma once

#include <memory>
#include <vector>

#include "solver/corrector.hpp"

namespace kinsens {

// The state over one step, as sum_k coefficients[k] ((t - end) / length)^k.
struct StepPolynomial {
  double end = 0;
  double length = 1;
  int order = 0;
  size_t stride = 0;  // between two coefficients of one state
  AlignedVector coefficients;

  [[nodiscard]] double coefficient(int k, int state) const { return coefficients[k * stride + state]; }
};

// CVODES' BDF method on smooth equations, one step at a time.
class Stepper {
 public:
  Stepper(Equations& equations, PanelShape shape, const Kernels& kernels, StepCounts& counts);
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  ~Stepper();

  [[nodiscard]] Corrector& corrector();

  // Starts anew. The first step is sized for a run of length `span`. Returns whether the equations are
  // finite.
  bool start(double time, const double* solution, double span);
  // Takes one step, not past `limit`. Returns false if no step is small enough.
  bool step(double limit);

  [[nodiscard]] double time() const;
  [[nodiscard]] double next_step() const;
  // The first `size` numbers of the solution, at a time within the last step.
  void interpolate(double time, double* solution, size_t size);
  // The last step's polynomial of the first `size` numbers.
  void polynomial(StepPolynomial& result, size_t size);
  // The row with the largest error in the last attempt.
  [[nodiscard]] int worst_row() const;

 private:
  class Cvodes;
  std::unique_ptr<Cvodes> cvodes_;
};

}  // namespace kinsens
