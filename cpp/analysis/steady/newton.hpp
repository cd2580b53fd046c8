#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/long_run.hpp"
#include "linalg/null_space.hpp"
#include "linalg/threshold_lu.hpp"
#include "solver/cancellation.hpp"

namespace kinsens {

// The equations of a steady state, F(x) = 0: the rates N v, except that one row for each conservation law g
// is g (x - x(0)). That keeps the Jacobian A as sparse as the network, which the reduced one is not.
// The row given up is that of the law's largest state, so that no small state is a difference of large ones.
// A passive state that no law ties to the others is held where it is.
class SteadyNewton {
 public:
  // `start` gives the parameters and the totals, and `scale` the rough size of each state.
  SteadyNewton(const LongRun& long_run, const Reduction& reduction, const Snapshot& start,
               std::vector<double> scale);

  // Takes other parameters and totals.
  void start_from(const Snapshot& start);
  void set_scale(std::vector<double> scale) { scale_ = std::move(scale); }
  // The time at which the rates are read.
  void set_clock(double time) { point_.time = time; }

  // Damped Newton from `state`, in which the states in `concentrations` never become negative. It gives up if
  // its first step is a relative change above `reach`. Only a root with a regular Jacobian is returned.
  std::optional<std::vector<double>> find_root(std::vector<double> state, std::span<const int> concentrations,
                                               double reach, Cancellation& cancellation);

  // Steps of the implicit Euler method that grow from `shortest` to far beyond `longest`. Such steps damp
  // what circles a root, and keep every total. Returns whether the state has stopped moving.
  bool relax(std::vector<double>& state, std::span<const int> concentrations, double shortest, double longest,
             Cancellation& cancellation);

  // Plain Newton from a state that is all but a root. Returns whether A could be factored there.
  bool approach_root(std::vector<double>& state);
  // What rounding leaves open of each state of the root at which A was factored.
  std::vector<double> errors(std::span<const double> root);

  // Factors A at a state, with J - shift M in place of J. Returns whether it could.
  bool factor(std::span<const double> state, double shift = 0);
  // A^-1 right.
  [[nodiscard]] std::vector<double> solve(std::span<const double> right) const;
  [[nodiscard]] std::vector<double> solve_transposed(std::span<const double> right) const;
  // Replaces the rows of the laws by those laws times `change`, and those of the held states by zero.
  void put_totals(std::span<const double> change, std::span<double> rows) const;
  // The transpose of that: it clears those rows, and returns what they make of a change.
  std::vector<double> take_totals(std::span<double> rows) const;

  // NaN if they are not finite.
  std::vector<double> rates_at(std::span<const double> state);
  [[nodiscard]] const std::vector<int>& held() const { return held_; }
  [[nodiscard]] const std::vector<double>& scale() const { return scale_; }
  [[nodiscard]] int factorizations() const { return factorizations_; }

 private:
  void move_to(std::span<const double> state);
  void choose_pivots();
  void assemble(double shift);
  [[nodiscard]] std::vector<double> refined(std::span<const double> right, bool is_transposed) const;
  // The largest |change| / (|state| + floor scale).
  [[nodiscard]] double relative_size(std::span<const double> change, std::span<const double> state,
                                     double floor) const;
  // A^-1 F(state) with the last factors; nothing if it is not finite.
  std::optional<std::vector<double>> correction(std::span<const double> state);
  bool damped_step(std::vector<double>& state, std::span<const double> step,
                   std::span<const int> concentrations);
  void polish(std::vector<double>& state, std::span<const int> concentrations);
  void snap_to_zero(std::vector<double>& state, std::vector<int> vanishing);
  bool is_regular(std::span<const double> root);

  const Model& model_;
  Snapshot point_;
  std::vector<double> origin_;
  std::vector<double> scale_;
  Dynamics dynamics_;
  const std::vector<bool>& is_passive_;
  EchelonBasis laws_;
  std::vector<int> held_;
  SparseMatrix matrix_;
  SparseMatrix rounding_;  // what its entries have lost
  std::vector<double> sizes_;
  std::optional<ThresholdLu> lu_;
  int factorizations_ = 0;
};

}  // namespace kinsens
