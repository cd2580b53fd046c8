#include "analysis/time_scales/mode_tables.hpp"

#include "linalg/sylvester.hpp"

namespace kinsens {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// A product below this share of its factors is rounding, which must not be scaled up to 100 percent.
constexpr double kCancelled = 16 * kEpsilon;

// Writes the columns one after the other, each scaled to sum to 100 unless it is zero.
void write_percent(const MatrixXd& magnitudes, double* target) {
  if (target == nullptr) return;
  auto result = MatrixXd::Map(target, magnitudes.rows(), magnitudes.cols());
  for (int j = 0; j < magnitudes.cols(); ++j) {
    const double sum = magnitudes.col(j).sum();
    result.col(j) = magnitudes.col(j) * (sum > 0 ? 100 / sum : 0);
  }
}

// The matrix times N_R, with the species in their own units.
MatrixXd times_effects(const MatrixXd& matrix, const SparseMatrix& effects, const VectorXd& units) {
  MatrixXd product = MatrixXd::Zero(matrix.rows(), effects.rows());
  if (matrix.size() == 0) return product;
  const VectorXd noise = kCancelled * matrix.cwiseAbs().rowwise().maxCoeff();
  for (int reaction = 0; reaction < effects.rows(); ++reaction) {
    auto column = product.col(reaction);
    double size = 0;
    for (int k = effects.start[reaction]; k < effects.start[reaction + 1]; ++k) {
      const double effect = effects.value[k] / units[effects.index[k]];
      column += effect * matrix.col(effects.index[k]);
      size += std::abs(effect);
    }
    column = (column.array().abs() > size * noise.array()).select(column, 0.0);
  }
  return product;
}

// The magnitudes of a matrix with a row for each mode. The rows of a complex pair share their root mean
// square, which does not depend on the basis in their plane.
MatrixXd pooled(MatrixXd by_mode, const OrderedSchur& schur) {
  for (auto column : by_mode.colwise()) {
    column = column.cwiseAbs();
    for (int mode = 0; mode < schur.size(); ++mode) {
      if (schur.starts_pair(mode))
        column[mode] = column[mode + 1] = column.segment<2>(mode).norm() / std::sqrt(2.0);
    }
  }
  return by_mode;
}

// With an orthogonal Q of the ordered form, T = (Q1, Pf Q2) and W = (Q1^T Ps; Q2^T).
void write_matrices(const Modes& modes, const MatrixXd& fast_projector, const SparseMatrix& effects,
                    const VectorXd& units, const ModeTables& tables) {
  const int slow = modes.split.slow();
  const int fast = modes.split.fast();
  MatrixXd t = unbalanced_basis(modes.schur);
  MatrixXd w = t.transpose();
  if (fast > 0) {
    w.topRows(slow) -= t.leftCols(slow).transpose() * fast_projector;
    t.rightCols(fast) = fast_projector * t.rightCols(fast);
  }
  const VectorXd lengths = pooled(t.colwise().norm().transpose(), modes.schur);
  t *= lengths.cwiseInverse().asDiagonal();
  w = lengths.asDiagonal() * w;
  write_percent(pooled(t.transpose(), modes.schur), tables.modes_in_species);
  write_percent(pooled(w, modes.schur).transpose(), tables.species_in_modes);
  if (tables.reactions_in_modes == nullptr && tables.modes_in_reactions == nullptr) return;
  const MatrixXd shares = pooled(times_effects(w, effects, units), modes.schur);
  write_percent(shares, tables.modes_in_reactions);
  if (tables.reactions_in_modes != nullptr) write_percent(shares.transpose(), tables.reactions_in_modes);
}

void write_space(const MatrixXd& projector, const SparseMatrix& effects, const VectorXd& units,
                 double* species, double* reactions) {
  write_percent(projector.colwise().norm().transpose(), species);
  if (reactions != nullptr)
    write_percent(times_effects(projector, effects, units).colwise().norm().transpose(), reactions);
}

// The diagonal of L G N_R eps, where `inverse` is G.
void write_species_pointer(const MatrixXd& inverse, const Modes& modes, const Reduction& reduction,
                           double* pointer) {
  const SparseMatrix& jacobian = modes.jacobian;
  const SparseMatrix& link = reduction.link;
  std::fill_n(pointer, link.rows(), 0.0);
  for (int i = 0; i < reduction.size(); ++i) {
    const int row = reduction.independent[i];
    for (int k = jacobian.start[row]; k < jacobian.start[row + 1]; ++k) {
      const int state = jacobian.index[k];
      for (int l = link.start[state]; l < link.start[state + 1]; ++l)
        pointer[state] += link.value[l] * inverse(link.index[l], i) * jacobian.value[k];
    }
  }
}

// The diagonal of eps L G N_R.
void write_reaction_pointer(const MatrixXd& inverse, const SparseMatrix& elasticities,
                            const SparseMatrix& effects, double* pointer) {
  for (int reaction = 0; reaction < effects.rows(); ++reaction) {
    pointer[reaction] = 0;
    visit_row(elasticities, reaction, [&](int i, double elasticity) {
      visit_row(effects, reaction,
                [&](int j, double effect) { pointer[reaction] += elasticity * inverse(i, j) * effect; });
    });
  }
}

}  // namespace

void tabulate(const Modes& modes, const Reduction& reduction, const Reactions& reactions,
              const ModeTables& tables) {
  const SparseMatrix effects = transpose(reduction.independent_rows(transpose(reactions.effects)));
  const auto any = [](auto*... arrays) { return ((arrays != nullptr) || ...); };
  const int size = reduction.size();
  const int fast = modes.split.fast();
  const MatrixXd directions = modes.fast_directions();
  MatrixXd coordinates = modes.fast_coordinates();
  const bool matrices = any(tables.species_in_modes, tables.modes_in_species, tables.reactions_in_modes,
                            tables.modes_in_reactions);
  if (matrices ||
      any(tables.slow_space, tables.fast_space, tables.reactions_slow_space, tables.reactions_fast_space)) {
    const VectorXd units = modes.units(reduction.independent);
    const MatrixXd projector =
        units.cwiseInverse().asDiagonal() * MatrixXd(directions * coordinates) * units.asDiagonal();
    write_space(projector, effects, units, tables.fast_space, tables.reactions_fast_space);
    write_space(MatrixXd::Identity(size, size) - projector, effects, units, tables.slow_space,
                tables.reactions_slow_space);
    if (matrices) write_matrices(modes, projector, effects, units, tables);
  }
  if (!any(tables.fast_species_pointer, tables.fast_reaction_pointer)) return;
  // G = Tf S22^-1 Wf inverts the Jacobian on the fast space.
  solve_quasi_triangular(modes.schur.s.bottomRightCorner(fast, fast), coordinates);
  const MatrixXd inverse = directions * coordinates;
  if (tables.fast_species_pointer != nullptr)
    write_species_pointer(inverse, modes, reduction, tables.fast_species_pointer);
  if (tables.fast_reaction_pointer != nullptr)
    write_reaction_pointer(inverse, matrix_product(reactions.slopes, reduction.link), effects,
                           tables.fast_reaction_pointer);
}

}  // namespace kinsens
