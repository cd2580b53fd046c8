#pragma once

#include <vector>

#include "linalg/null_space.hpp"
#include "linalg/threshold_lu.hpp"
#include "solver/equations.hpp"

namespace kinsens {

// The implicit equation of one BDF step: correction = gamma F(predicted + correction) - slope_weight slope.
struct ImplicitStep {
  double time;
  double gamma;
  double slope_weight;
  const double* predicted;
  const double* slope;
  double* correction;
  double error_limit;  // the step will be rejected if the correction's norm is above this
};

// The staggered corrector: Newton's method on the state, and then on the panel at the state found, with one
// LU of I - gamma J for both. It also owns the error norm. Vectors have the layout of a PanelShape.
class Corrector {
 public:
  Corrector(Equations& equations, PanelShape shape, const Kernels& kernels, StepCounts& counts);

  // Forgets all that earlier solves have left.
  void reset(const Tolerances& tolerances, bool exact_lu);
  // The solution jumps to `solution`, or the equations change.
  void restart(const double* solution);

  // Returns whether it converged. The norm of the correction is then correction_norm().
  bool solve(const ImplicitStep& step);
  [[nodiscard]] double correction_norm() const { return correction_norm_; }

  // The largest weighted RMS norm of the state and the columns, with weights from `reference`.
  [[nodiscard]] double norm(PanelSum vector, const double* reference) const;
  // The row with the largest weighted entry.
  [[nodiscard]] int worst_row(const double* vector, const double* reference) const;
  // The whole right-hand side. Returns whether it is finite.
  bool derivative(double time, const double* solution, double* result);

  [[nodiscard]] const std::vector<double>& floors() const { return floors_; }
  [[nodiscard]] const std::vector<double>& peaks() const { return peaks_; }

 private:
  enum class Outcome : uint8_t { kConverged, kDiverged, kNotFinite };

  [[nodiscard]] PanelScale state_scale(const double* reference) const;
  [[nodiscard]] PanelScale panel_scale(const double* reference) const;
  [[nodiscard]] Iteration iteration(const ImplicitStep& step, size_t offset);
  void follow_state();
  void follow_columns(const double* panel);
  bool factor(const ImplicitStep& step, double threshold);
  Outcome attempt(const ImplicitStep& step);
  Outcome solve_state(const ImplicitStep& step);
  Outcome solve_panel(const ImplicitStep& step);
  template <typename Iterate>
  Outcome converge(const ImplicitStep& step, double& rate, Iterate iterate);
  void restore_totals(const Iteration& newton, const PanelKernels& kernels);

  Equations& equations_;
  PanelShape shape_;
  const Kernels& kernels_;
  const PanelKernels& state_kernels_;
  const PanelKernels& panel_kernels_;
  StepCounts& counts_;

  Tolerances tolerances_;
  std::vector<double> floors_;
  std::vector<double> row_floors_;
  std::vector<double> peaks_;
  std::vector<double> sizes_;

  ThresholdLu lu_;
  double threshold_ = 0;
  double factored_gamma_ = 0;  // zero if there are no factors
  int factor_age_ = 0;
  bool jacobian_is_recent_ = false;
  // How fast the iterations last converged.
  double state_rate_ = 1;
  double panel_rate_ = 1;
  double correction_norm_ = 0;

  EchelonBasis laws_;  // with their pivots on large states
  int laws_age_ = 0;

  AlignedVector iterate_;
  AlignedVector rates_;
  AlignedVector work_;
};

}  // namespace kinsens
