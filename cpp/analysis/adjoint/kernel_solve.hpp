#pragma once

#include <functional>
#include <span>
#include <vector>

#include "analysis/adjoint/backward_pass.hpp"

namespace kinsens {

// The gradient m by the state at any time, which the steps of the run do not resolve. It solves dm/ds = J' m,
// in the reversed time s = -t, on steps of its own. With algebraic equations, m and J are those of the pools.
class KernelSolve final : public BackwardPass, private Equations {
 public:
  // Takes the number of a time, and m' N dv/dp there as [parameter, column].
  using Visitor = std::function<void(size_t, std::span<const double>)>;

  // Times at which m is zero may be passed over.
  KernelSolve(const ForwardPass& forward, std::span<const Readout> readouts, std::span<const double> times,
              Visitor visit, const Settings& settings, Cancellation& cancellation);

 private:
  void undo(const Journal::Step& /*step*/) override {}
  void undo(const Journal::Load& load) override;
  void undo_restart(double time) override;

  bool rates(double /*time*/, const double* /*state*/, double* /*rates*/) override { return true; }
  bool linearize(double reversed_time, const double* state, const double* panel) override;
  [[nodiscard]] const SparseMatrix& jacobian() const override {
    return model_.algebra ? of_pools_ : transposed_;
  }
  [[nodiscard]] bool has_fixed_pattern() const override { return !model_.algebra; }
  [[nodiscard]] const double* drive() const override { return no_drive_.data(); }
  [[nodiscard]] const std::vector<int>& elimination_order() const override {
    return model_.elimination_order;
  }
  [[nodiscard]] const SparseMatrix& conservation() const override { return no_laws_; }

  void go_back_to(double end);
  void add_drive_at(double time, double weight, std::vector<double>& sums);
  void integrate(double later, double earlier);
  void sample(double later, double earlier);
  [[noreturn]] void fail() const;

  std::span<const double> times_;  // those that are left
  Visitor visit_;
  Cancellation& cancellation_;
  bool rates_read_assigned_;  // parameters, through which a push can then act
  double time_ = 0;
  const Journal::Step* step_ = nullptr;  // of the run, which holds that time; none while m is zero
  AlignedVector panel_;
  AlignedVector no_drive_;
  SparseMatrix no_laws_;
  SparseMatrix of_pools_;  // transposed
  std::vector<double> state_;
  std::vector<double> sums_;
  Crew crew_;
  Stepper stepper_;
};

}  // namespace kinsens
