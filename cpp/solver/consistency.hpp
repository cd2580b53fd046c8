#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "linalg/threshold_lu.hpp"
#include "solver/failure.hpp"
#include "solver/journal.hpp"
#include "solver/snapshot.hpp"

namespace kinsens {

// What a model's algebraic equations ask of a state, of its columns and of their rates; see AlgebraSpec.
// Each of those solves with one matrix A: the pools' rows of M, and a W - dg/dx in the rows of the equations.
class Consistency {
 public:
  explicit Consistency(const Model& model);

  void set_parameters(const Point& point);
  [[nodiscard]] const SparseMatrix& mass() const { return mass_; }

  // Moves the state until the equations hold, and keeps the pools. A rule's variable goes to the solution
  // that Newton's method finds from it, and fast reactions run to their end. `follow` sees each state on the
  // way, and returns whether it has changed a branch. Throws Failure.
  void settle_state(Snapshot& snapshot, std::span<const double> floors, const std::function<bool()>& follow);
  // The same for the columns, at a state that is settled. `timing` is as in evaluate(), and `variable` is
  // that in the journal.
  void settle_columns(Snapshot& snapshot, std::span<const double> timing = {},
                      Journal::Variable variable = Journal::kZero);
  void write_to(Journal* journal) { journal_ = journal; }

  // Throws Failure if the fast reactions would run away from the equilibrium at this point.
  void require_stable(const Point& point);
  // Where two roots cross, as when the other reactant of A + B -> C runs out, the one that was followed turns
  // unstable and takes a state below zero. These are the reactions that would run away from it.
  std::vector<int> repelling_reactions(const Point& point, int state);
  // If there are any, settles the snapshot at the stable root, with the same pools.
  bool leave_unstable_root(Snapshot& snapshot, int state, std::span<const double> floors);

  // Turns N v into dx/dt, and J S + B into dS/dt but for the change of dg/dx over time.
  // Returns whether the equations determine them.
  bool solve_for_rates(const Point& point, PanelShape shape, double* rates);
  // Turns N v into the signs of the states' motion at a point where the equations need not hold. A fast
  // reaction that is off its equilibrium outweighs all others. The variable of a rule counts as falling.
  void to_tendencies(const Point& point, std::span<double> rates);

  // Where the equations hold, the pools obey ordinary ones. Each has the row and the column of one state. So
  // has the extent of a reaction that is idle, which no Reduction knows of.
  //
  // Turns slopes by the states into slopes by the pools.
  SparseMatrix by_pools(const Point& point, const SparseMatrix& slopes);
  SparseMatrix pool_jacobian(const Point& point, const SparseMatrix& jacobian);
  // After either, throws Unsupported if a reaction is idle.
  void require_none_idle() const;
  // After the second, fills the equations' rows of a gradient by the pools: the worth of a push on each.
  void complete_gradient(const SparseMatrix& jacobian, PanelShape shape, double* panel) const;
  // What changes of the states, one in each column, do to the pools.
  [[nodiscard]] SparseMatrix on_pools(const SparseMatrix& changes) const;

  // What may be at fault if the steps fail at this state; empty if no equation moves it.
  [[nodiscard]] std::string suspicion(int state) const;

 private:
  static constexpr double kHeldInertia = 1e100;  // at which the fast reactions do not move

  // How a step towards the solution is held back.
  struct Restraint {
    double inertia = 0;  // one over the time for which the fast reactions run
    double damping = 1;
  };

  bool linearize(const Point& point);
  bool factor(double inertia);
  [[nodiscard]] std::vector<double> solve(std::span<const double> right) const;

  [[nodiscard]] bool is_differential(int row) const {
    return algebra_.equation_in[row] < 0 || is_idle_[algebra_.equation_in[row]];
  }

  // In settling.cpp.
  [[nodiscard]] std::vector<double> residuals() const;
  [[nodiscard]] std::vector<bool> moving_states(std::span<const double> residual) const;
  std::optional<int> iterate(Snapshot& snapshot, std::span<const double> floors,
                             const std::function<bool()>& follow, bool holds_reactions);
  bool try_step(Snapshot& snapshot, std::span<const double> floors, std::span<const double> residual,
                const std::vector<bool>& moves, Restraint restraint);
  [[nodiscard]] std::pair<double, double> growth_and_speed(std::span<const double> residual) const;
  void require_regular(const Snapshot& snapshot, std::span<const double> floors);
  [[nodiscard]] std::string names_of_equations() const;
  [[noreturn]] void refuse_multiple(int equation, double time) const;
  [[noreturn]] void refuse_undefined(double time) const;
  [[noreturn]] void refuse_singular(int equation, double time) const;
  [[noreturn]] void refuse_unsolved(int equation, const Snapshot& snapshot) const;

  // In stability.cpp.
  void find_stable_sign();
  [[nodiscard]] bool has_unstable_sign() const;
  bool is_unstable(const Point& point);
  [[nodiscard]] double own_growth(int equation) const;

  const Model& model_;
  const Algebra& algebra_;
  bool has_reactions_;
  bool has_rules_;
  Journal* journal_ = nullptr;
  Evaluator coefficients_;
  Evaluator residuals_;
  SparseMatrix mass_;
  SparseMatrix directions_;
  // At the point of the last linearize().
  SparseMatrix slopes_;        // dg/dx in the rows of the equations
  std::vector<bool> is_idle_;  // a fast reaction whose law is zero, however the directions move the state
  std::vector<double> sizes_;
  SparseMatrix matrix_;
  ThresholdLu lu_;
  bool is_stable_if_negative_ = false;  // its determinant
};

}  // namespace kinsens
