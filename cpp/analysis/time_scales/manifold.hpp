#pragma once

#include <Eigen/LU>

#include "analysis/time_scales/modes.hpp"

namespace kinsens {

// The algebraic equations C f(x) = 0 of a reduced model. They are solved along the columns of D, with
// C D = I, and what D leaves unchanged keeps its differential equations. Both run over all states.
// Together that is (I - D C) dx/dt = f(x).
struct Constraint {
  [[nodiscard]] int size() const { return static_cast<int>(directions.cols()); }
  [[nodiscard]] SparseMatrix mass() const;

  Eigen::MatrixXd directions;   // D
  Eigen::MatrixXd coordinates;  // C
};

// The states that meet a constraint.
class Manifold {
 public:
  // The `dynamics` have their parameters. Changes are relative to `sizes`. It keeps both by reference.
  Manifold(const Model& model, Dynamics& dynamics, const Eigen::VectorXd& sizes, Constraint constraint);

  [[nodiscard]] const Constraint& constraint() const { return constraint_; }
  [[nodiscard]] int factorizations() const { return factorizations_; }

  // Moves a state onto it by Newton's method, to this relative accuracy. Returns whether it could.
  bool project(double time, Eigen::VectorXd& state, double accuracy);
  // Factors C J D at a state, for what follows. Returns false if that proves a departure to grow.
  bool factor(double time, const Eigen::VectorXd& state);

  // The slowest rate at which departures from the manifold decay; not positive if one does not.
  [[nodiscard]] double decay(Cancellation& cancellation) const;
  // Turns f into the velocity along the manifold.
  void to_velocity(Eigen::Ref<Eigen::VectorXd> rates) const;
  // How far the full model would trail behind a manifold that moves at `velocity`.
  [[nodiscard]] Eigen::VectorXd lag(const Eigen::VectorXd& velocity) const;
  [[nodiscard]] double relative(const Eigen::VectorXd& change) const;

 private:
  // Factors C J D, whatever its modes do. Returns false if J is not finite.
  bool linearize(double time, const Eigen::VectorXd& state);

  const Model* model_;
  Dynamics* dynamics_;
  const Eigen::VectorXd* sizes_;
  Constraint constraint_;
  Eigen::MatrixXd slopes_;                   // C J
  Eigen::PartialPivLU<Eigen::MatrixXd> lu_;  // of C J D
  int factorizations_ = 0;
};

}  // namespace kinsens
