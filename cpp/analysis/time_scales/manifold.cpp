#include "analysis/time_scales/manifold.hpp"

namespace kinsens {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kMaxIterations = 60;
// Steps that shrink by less than this call for a new Jacobian.
constexpr double kSlowConvergence = 0.1;
// Rounding leaves the fast modes a mass of either sign, which would decide the shortest steps. They keep this
// share of it instead, and so of the lag that the constraint takes away.
constexpr double kMassLeft = 1e-8;

}  // namespace

SparseMatrix Constraint::mass() const {
  const MatrixXd transposed = coordinates.transpose() * directions.transpose();
  SparseMatrix rows;
  rows.columns = static_cast<int>(transposed.rows());
  for (int row = 0; row < rows.columns; ++row) {
    for (int column = 0; column < rows.columns; ++column) {
      const double entry = (row == column ? 1 : 0) - (1 - kMassLeft) * transposed(column, row);
      if (entry != 0 || row == column) rows.add(column, entry);
    }
    rows.end_row();
  }
  return rows;
}

Manifold::Manifold(const Model& model, Dynamics& dynamics, const VectorXd& sizes, Constraint constraint)
    : model_(&model), dynamics_(&dynamics), sizes_(&sizes), constraint_(std::move(constraint)) {}

bool Manifold::linearize(double time, const VectorXd& state) {
  if (!dynamics_->linearize(time, state.data(), nullptr)) return false;
  ++factorizations_;
  slopes_.setZero(constraint_.size(), state.size());
  for (int row = 0; row < state.size(); ++row) {
    visit_row(dynamics_->jacobian(), row, [&](int column, double slope) {
      slopes_.col(column) += slope * constraint_.coordinates.col(row);
    });
  }
  lu_.compute(MatrixXd(slopes_ * constraint_.directions));
  return true;
}

// If every mode decays, the determinant has the sign of (-1)^size.
bool Manifold::factor(double time, const VectorXd& state) {
  if (!linearize(time, state)) return false;
  const auto positive = (lu_.matrixLU().diagonal().array() > 0).count();
  return (positive % 2 == 0) == (lu_.permutationP().determinant() > 0);
}

bool Manifold::project(double time, VectorXd& state, double accuracy) {
  if (constraint_.size() == 0) return true;
  VectorXd rates(state.size());
  VectorXd noise;
  double last = kInfinity;
  bool needs_factors = true;
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    if (!dynamics_->rates(time, state.data(), rates.data())) return false;
    const bool fresh = std::exchange(needs_factors, false);
    if (fresh) {
      if (!linearize(time, state)) return false;
      noise = constraint_.coordinates.cwiseAbs() * rate_noise(*model_, *dynamics_, state);
    }
    const VectorXd residual = constraint_.coordinates * rates;
    if ((residual.array().abs() <= noise.array()).all()) return true;
    const VectorXd step = constraint_.directions * lu_.solve(residual);
    const double length = relative(step);
    if (length == kInfinity) return false;
    needs_factors = length > kSlowConvergence * last;
    if (length >= last && !fresh) continue;
    state -= step;
    if (length <= accuracy || (needs_factors && fresh && length <= kStagnantStep)) return true;
    last = length;
  }
  return false;
}

double Manifold::decay(Cancellation& cancellation) const {
  const auto schur = ordered_schur(slopes_ * constraint_.directions, [&] { cancellation.check(); });
  return schur ? -schur->eigenvalues.front().real() - schur->noise : 0;
}

// C f stays zero, so C J dx/dt is.
void Manifold::to_velocity(Eigen::Ref<VectorXd> rates) const {
  rates -= constraint_.directions * VectorXd(constraint_.coordinates * rates);
  rates -= constraint_.directions * lu_.solve(VectorXd(slopes_ * rates));
}

VectorXd Manifold::lag(const VectorXd& velocity) const {
  return constraint_.directions * lu_.solve(VectorXd(constraint_.coordinates * velocity));
}

double Manifold::relative(const VectorXd& change) const {
  return change.allFinite() ? change.cwiseQuotient(*sizes_).lpNorm<Eigen::Infinity>() : kInfinity;
}

}  // namespace kinsens
