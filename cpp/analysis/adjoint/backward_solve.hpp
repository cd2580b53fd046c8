#pragma once

#include <functional>
#include <span>
#include <vector>

#include "analysis/adjoint/forward_pass.hpp"

namespace kinsens {

// dm/ds = J' m along a stored trajectory, in the reversed time s = -t, for a panel of columns m.
class BackwardSolve final : private Equations {
 public:
  // Called for each step, from the later time to the earlier, while add_integrand() can read it.
  using Visitor = std::function<void(double later, double earlier)>;

  // The integrand is wanted for the parameters that the forward pass has as moved.
  BackwardSolve(const Model& model, const ForwardPass& forward, int columns, const Settings& settings);

  [[nodiscard]] int width() const { return shape_.width(); }
  // Takes `panel` from its value at `end` to that at time zero. `scales` holds the size of each column's
  // output.
  void run(double end, AlignedVector& panel, std::span<const double> scales, const Visitor& visit,
           Cancellation& cancellation);
  // sums[parameter, column] += weight m' N dv/dp, at a time within the step in hand.
  void add_integrand(double time, double weight, double* sums);
  // The same with the integral over the step.
  void add_integral(double later, double earlier, double* sums);

  [[nodiscard]] const StepCounts& counts() const { return counts_; }

 private:
  bool rates(double /*time*/, const double* /*state*/, double* /*rates*/) override { return true; }
  bool linearize(double reversed_time, const double* state, const double* panel) override;
  [[nodiscard]] const SparseMatrix& jacobian() const override { return transposed_; }
  [[nodiscard]] const double* drive() const override { return no_drive_.data(); }
  [[nodiscard]] const std::vector<int>& elimination_order() const override {
    return model_.elimination_order;
  }
  [[nodiscard]] const SparseMatrix& conservation() const override { return no_laws_; }

  void enter_segment(int piece);
  void add_gauss(double from, double to, double* sums);
  void read_state(double time);
  [[noreturn]] void fail(double time) const;

  const Model& model_;
  const ForwardPass& forward_;
  const DenseTrajectory& trajectory_;
  Settings settings_;
  PanelShape shape_;
  Snapshot held_;  // with a column that moves every state, so that no infinite slope is passed over
  Dynamics dynamics_;
  SparseMatrix transposed_;  // whose values first number the entries of J
  std::vector<int> sources_;
  AlignedVector no_drive_;
  SparseMatrix no_laws_;
  std::vector<FluxSlope> slopes_;
  AlignedVector panel_;
  AlignedVector by_flux_;  // N' m
  StepCounts counts_;
  Crew crew_;
  Stepper stepper_;
  int first_piece_ = 0;  // of the segment in hand
  int last_piece_ = 0;
};

}  // namespace kinsens
