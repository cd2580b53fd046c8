#pragma once

#include <vector>

#include "linalg/crew.hpp"
#include "linalg/threshold_lu.hpp"
#include "solver/equations.hpp"
#include "solver/totals.hpp"

namespace kinsens {

// A step does not follow a mode whose rate times gamma is above this.
constexpr double kUnresolvedGrowth = 0.1;

// The implicit equation of one BDF step:
// M (correction + slope_weight slope) = gamma F(predicted + correction).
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
// LU of M - gamma J for both. It also owns the error norm. Vectors have the layout of a PanelShape.
class Corrector {
 public:
  Corrector(Equations& equations, PanelShape shape, const Kernels& kernels, StepCounts& counts, Crew& crew);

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
  // The whole derivative in time. Returns whether it is finite.
  bool derivative(double time, const double* solution, double* result);

  // solution = (M - factored_gamma() J)^-1 M right, for vectors like the state, with the factors in hand.
  void substitute(const double* right, double* solution);
  // product = J vector, likewise.
  void multiply(const double* vector, double* product) const;
  [[nodiscard]] double factored_gamma() const { return factored_gamma_; }
  [[nodiscard]] bool factors_are_new() const { return factor_age_ == 0; }
  [[nodiscard]] bool factors_are_exact() const { return lu_.exact(); }
  [[nodiscard]] double largest_pivot() const { return largest_pivot_; }
  // Takes what a change of the state adds to the conserved totals off it, if the corrector does so.
  void remove_totals(double* change) const;
  // The states whose pivots in those factors are well below one, each with the growth rate that this implies.
  // With a mass matrix the pivots do not tell.
  [[nodiscard]] const SparseVector& growing() const { return growing_; }

  // At the end of the last step.
  [[nodiscard]] std::span<const double> state() const { return {iterate_.data(), peaks_.size()}; }
  [[nodiscard]] const Tolerances& tolerances() const { return tolerances_; }
  [[nodiscard]] double first_floor(int state) const {
    return std::max(tolerances_.first_floor[state], floors_[state]);
  }
  [[nodiscard]] const std::vector<double>& floors() const { return floors_; }
  [[nodiscard]] const std::vector<double>& peaks() const { return peaks_; }

 private:
  enum class Outcome : uint8_t { kConverged, kNotFinite, kDiverged, kPanelDiverged };

  [[nodiscard]] PanelScale state_scale(const double* reference) const;
  [[nodiscard]] PanelScale panel_scale(const double* reference) const;
  [[nodiscard]] Iteration iteration(const ImplicitStep& step, size_t offset);
  void follow_state();
  void follow_columns(const double* panel);
  bool factor(const ImplicitStep& step, double threshold);
  void read_pivots();
  void find_rounding(const ImplicitStep& step);
  void add_rounding();
  Outcome attempt(const ImplicitStep& step);
  Outcome solve_state(const ImplicitStep& step);
  Outcome solve_panel(const ImplicitStep& step);
  IterationNorms iterate_panel(Iteration newton, const PanelScale& scale);
  IterationNorms iterate_with_mass(Iteration newton, const PanelKernels& kernels, const PanelScale& scale,
                                   size_t size);
  template <typename Iterate>
  Outcome converge(const ImplicitStep& step, double& rate, Iterate iterate);
  void restore_totals(const Iteration& newton, const PanelKernels& kernels);

  Equations& equations_;
  const SparseMatrix* mass_ = nullptr;
  PanelShape shape_;
  int rows_;  // of one lane
  const Kernels& kernels_;
  const PanelKernels& state_kernels_;
  const PanelKernels& panel_kernels_;
  StepCounts& counts_;
  Crew& crew_;

  Tolerances tolerances_;
  std::vector<double> floors_;
  std::vector<double> row_floors_;
  // With algebraic equations: how far rounding moves their solution, in the state and in the rows of the
  // panel.
  std::vector<double> rounding_;
  std::vector<double> row_rounding_;
  std::vector<double> rounded_floors_;
  std::vector<double> peaks_;
  std::vector<double> sizes_;

  ThresholdLu lu_;
  double threshold_ = 0;
  double factored_gamma_ = 0;  // zero if there are no factors
  int factor_age_ = 0;
  double pattern_gamma_ = 0;  // for which their pattern was chosen; zero if it is not to be used again
  int pattern_age_ = 0;       // in factorizations
  bool jacobian_is_recent_ = false;
  SparseVector growing_;
  double largest_pivot_ = 1;
  bool keeps_totals_ = true;  // by itself
  // How fast the iterations last converged.
  double state_rate_ = 1;
  double panel_rate_ = 1;
  double correction_norm_ = 0;

  Totals totals_;

  AlignedVector iterate_;
  AlignedVector rates_;
  AlignedVector work_;
  AlignedVector panel_rates_;  // J S + B, if threads share that
  AlignedVector residual_;     // these two only with a mass matrix
  AlignedVector update_;
};

}  // namespace kinsens
