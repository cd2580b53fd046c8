// The part of Consistency that gives the ordinary equations of the pools.

#include "solver/consistency.hpp"

namespace kinsens {
namespace {

template <typename Weight>
SparseMatrix with_rows_weighted(const SparseMatrix& matrix, Weight weight_of) {
  SparseMatrix weighted;
  weighted.columns = matrix.columns;
  for (int row = 0; row < matrix.rows(); weighted.end_row(), ++row) {
    if (const double weight = weight_of(row); weight != 0)
      visit_row(matrix, row, [&](int column, double entry) { weighted.add(column, weight * entry); });
  }
  return weighted;
}

}  // namespace

// Each column of dx/dpool solves A with one of the identity.
SparseMatrix Consistency::by_pools(const Point& point, const SparseMatrix& slopes) {
  if (!linearize(point) || !factor(0)) refuse_singular(-1, kNaN);
  const int count = model_.state_count();
  std::vector<bool> is_read(count);
  for (const int state : slopes_.index) is_read[state] = true;
  SparseMatrix columns;
  columns.columns = count;
  std::vector<double> unit(count);
  for (int pool = 0; pool < count; columns.end_row(), ++pool) {
    if (!is_differential(pool)) continue;
    if (!is_read[pool] && algebra_.equation_in[pool] < 0) {
      columns.add(pool, 1);
      continue;
    }
    unit[pool] = algebra_.equation_in[pool] < 0 ? 1 : kInertia;
    const std::vector<double> change = solve(unit);
    unit[pool] = 0;
    for (int i = 0; i < count; ++i) {
      if (change[i] != 0) columns.add(i, change[i]);
    }
  }
  return matrix_product(slopes, transpose(columns));
}

SparseMatrix Consistency::pool_jacobian(const Point& point, const SparseMatrix& jacobian) {
  return with_rows_weighted(by_pools(point, jacobian), [&](int row) {
    return algebra_.equation_in[row] < 0 ? 1 : is_differential(row) ? 1 / kInertia : 0;
  });
}

void Consistency::require_none_idle() const {
  for (int k = 0; k < algebra_.size(); ++k) {
    if (!is_idle_[k]) continue;
    throw Unsupported("The law of " + algebra_.equations[k].name +
                      " is zero here whatever its species are, so the network has other modes than it would. "
                      "Give that reaction a finite rate");
  }
}

// A push on an equation moves the state by a column of A^-1, and so the pools' rates by J times that.
void Consistency::complete_gradient(const SparseMatrix& jacobian, PanelShape shape, double* panel) const {
  std::vector<double> worth(shape.rows);
  std::vector<double> work(shape.rows);
  const auto entry = [&](size_t row, int column) -> double& { return panel[row * shape.width() + column]; };
  for (int c = 0; c < shape.columns; ++c) {
    std::ranges::fill(worth, 0.0);
    for (int row = 0; row < shape.rows; ++row) {
      if (algebra_.equation_in[row] < 0)
        visit_row(jacobian, row, [&](int state, double slope) { worth[state] += slope * entry(row, c); });
    }
    lu_.solve_transposed(worth.data(), worth.data(), work.data());
    for (const int row : algebra_.rows) entry(row, c) = worth[row];
  }
}

SparseMatrix Consistency::on_pools(const SparseMatrix& changes) const {
  return matrix_product(
      with_rows_weighted(mass_, [&](int row) { return algebra_.equation_in[row] < 0 ? 1 : 0; }), changes);
}

}  // namespace kinsens
