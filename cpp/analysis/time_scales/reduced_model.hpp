#pragma once

#include "analysis/time_scales/effort.hpp"
#include "analysis/time_scales/manifold.hpp"

namespace kinsens {

struct ReducedModelOptions {
  SplitCriteria criteria;
  // Positions among the independent states whose equations become algebraic, the last to be given up first.
  // Without them, those of the fast modes do.
  std::optional<std::vector<int>> fast_species;
  // The split of the modes is renewed once its age has moved the solution by this share of a state's size.
  double drift = 1e-4;
  // The sizes of the states are those of state_sizes(), but within these bounds, if there are any.
  Eigen::VectorXd least_sizes{};
  Eigen::VectorXd largest_sizes{};
  double accuracy = kNegligibleStep;  // of a move onto the manifold
  // The most effort for the splits, which are spaced out to fit it; and for the run, which then goes on in
  // full.
  double split_budget = kInfinity;
  double budget = kInfinity;
};

// A model in which what is fast is algebraic, for as long as it stays so.
class ReducedModel final : public Surrogate {
 public:
  ReducedModel(const Model& model, const Reduction& reduction, const ReducedModelOptions& options,
               const Scales& scales, double horizon, Cancellation& cancellation);

  void begin(Snapshot& snapshot) override;
  bool expired(const Snapshot& snapshot) override;
  bool retreat() override;

  bool rates(double time, const double* state, double* rates) override {
    return dynamics_.rates(time, state, rates);
  }
  bool linearize(double time, const double* state, const double* panel) override {
    return dynamics_.linearize(time, state, panel);
  }
  bool solve_for_rates(double time, const double* state, PanelShape shape, double* rates) override;
  [[nodiscard]] const SparseMatrix& jacobian() const override { return dynamics_.jacobian(); }
  [[nodiscard]] const double* drive() const override { return nullptr; }
  [[nodiscard]] const std::vector<int>& elimination_order() const override {
    return model_.elimination_order;
  }
  [[nodiscard]] const SparseMatrix& conservation() const override { return model_.conservation; }
  [[nodiscard]] const SparseMatrix* mass() const override { return fast() > 0 ? &mass_ : nullptr; }

  // The number of differential equations.
  [[nodiscard]] int dimension() const { return reduction_.size() - fast(); }
  // Takes the error of the run's interpolation out of the algebraic equations.
  void polish(Snapshot& snapshot);

  int splits = 0;
  bool has_reduced = false;
  double spent = 0;                    // see Effort
  std::vector<double> fallback_times;  // at which algebraic equations had to be given up

 private:
  // A constraint that suits a point.
  struct Plan {
    Constraint constraint;
    Eigen::VectorXd relaxed;
    double decay = 0;         // the slowest rate that it takes away
    bool fell_short = false;  // more was asked for, but had no stable solution
  };

  [[nodiscard]] int fast() const { return manifold_.constraint().size(); }
  void visit(const Snapshot& snapshot);
  void note_fallback();
  bool enter(Plan plan);
  [[nodiscard]] bool can_afford_a_split() const;
  [[nodiscard]] int most_fast() const;
  Plan plan(const Snapshot& snapshot);
  Plan plan_modes(const Snapshot& snapshot);
  Plan plan_species();
  Plan plan_as_before();
  [[nodiscard]] Plan unreduced(bool fell_short) const;
  [[nodiscard]] Constraint over_all_states(const Eigen::MatrixXd& directions,
                                           const Eigen::MatrixXd& coordinates) const;
  [[nodiscard]] Constraint on_species(std::span<const int> species) const;
  bool has_left_the_manifold();
  [[nodiscard]] bool is_outdated_by(const Plan& next) const;

  const Model& model_;
  const Reduction& reduction_;
  const ReducedModelOptions& options_;
  const Scales& scales_;
  double horizon_;
  Cancellation& cancellation_;
  Effort effort_;
  Dynamics dynamics_;
  ModeFinder finder_;

  // At the end of the last step.
  double time_ = 0;
  Eigen::VectorXd state_;
  Eigen::VectorXd sizes_;
  std::vector<double> peaks_;

  // Of the present stretch.
  Manifold manifold_;
  SparseMatrix mass_;
  double decay_ = 0;
  bool fell_short_ = false;
  Eigen::VectorXd origin_;
  Eigen::VectorXd earlier_state_;
  double earlier_time_ = 0;
  double since_factors_ = 0;  // the effort of the steps

  std::optional<Plan> next_;  // which has ended it
  int steps_since_review_ = 0;
  double reviewed_at_ = 0;
  double spent_on_splits_ = 0;
  int most_fast_ = 0;  // until the pause ends
  double pause_end_ = -kInfinity;
};

}  // namespace kinsens
