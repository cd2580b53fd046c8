// The linear algebra of Consistency. The search for a consistent state is in settling.cpp, its stability in
// stability.cpp, and the pools are in pools.cpp.

#include "solver/consistency.hpp"

namespace kinsens {

Consistency::Consistency(const Model& model)
    : model_(model),
      algebra_(*model.algebra),
      has_reactions_(std::ranges::count(algebra_.equations, true, &AlgebraSpec::Equation::is_reaction) > 0),
      has_rules_(std::ranges::count(algebra_.equations, false, &AlgebraSpec::Equation::is_reaction) > 0),
      coefficients_(algebra_.coefficients),
      residuals_(algebra_.residuals),
      mass_(algebra_.mass),
      directions_(algebra_.directions),
      is_idle_(algebra_.size()),
      sizes_(model.state_count()),
      lu_(model.elimination_order) {}

void Consistency::set_parameters(const Point& point) {
  coefficients_.evaluate(point);
  for (int row = 0; row < mass_.rows(); ++row) {
    for (int k = mass_.start[row]; k < mass_.start[row + 1]; ++k)
      mass_.value[k] = (algebra_.equation_in[row] < 0 ? 1 : kInertia) * coefficients_.value(k);
  }
  for (int k = 0; k < directions_.entries(); ++k)
    directions_.value[k] = coefficients_.value(mass_.entries() + k);
}

// Only the slopes by states that the directions move have to be finite.
bool Consistency::linearize(const Point& point) {
  residuals_.evaluate(point);
  residuals_.differentiate();
  slopes_.clear();
  slopes_.columns = model_.state_count();
  bool is_finite = true;
  SparseVector row;
  for (const int k : algebra_.equation_in) {
    if (k >= 0) {
      row.clear();
      is_idle_[k] = algebra_.equations[k].is_reaction && residuals_.value(k) == 0;
      is_finite = is_finite && std::isfinite(residuals_.value(k));
      for (const auto& slope : algebra_.residuals.slopes(k)) {
        if (slope.kind != Op::kState) continue;
        const double value = residuals_.slope(slope);
        const bool is_moved = algebra_.moved_by[slope.index] >= 0;
        if (is_moved || std::isfinite(value)) row.push_back({slope.index, value});
        is_idle_[k] = is_idle_[k] && (!is_moved || value == 0);
        is_finite = is_finite && (!is_moved || std::isfinite(value));
      }
      std::ranges::sort(row, {}, &SparseEntry::index);
      for (const auto [state, value] : row) slopes_.add(state, is_idle_[k] ? 0 : value);
    }
    slopes_.end_row();
  }
  // A column or a rate need not be small where its state is, so no size is.
  double mean = 0;
  for (const double value : point.state) mean += std::abs(value) / static_cast<double>(sizes_.size());
  for (size_t i = 0; i < sizes_.size(); ++i) sizes_[i] = std::abs(point.state[i]) + (mean > 0 ? mean : 1);
  return is_finite;
}

// With no inertia only an idle reaction keeps its own. It would make competing reactions seem determined,
// whose end depends on the way there.
bool Consistency::factor(double inertia) {
  SparseMatrix weighted = mass_;
  for (int k = 0; k < algebra_.size(); ++k) {
    const int row = algebra_.equations[k].state;
    for (int entry = mass_.start[row]; entry < mass_.start[row + 1] && !is_idle_[k]; ++entry)
      weighted.value[entry] *= inertia / kInertia;
  }
  matrix_ = matrix_sum(weighted, -1, slopes_);
  return lu_.factor({.jacobian = matrix_, .gamma = -1, .alpha = 0}, sizes_, 0);
}

// The factors accept small pivots, so the solution is refined.
std::vector<double> Consistency::solve(std::span<const double> right) const {
  std::vector<double> solution(right.size());
  std::vector<double> rest(right.size());
  std::vector<double> work(right.size());
  lu_.solve(right.data(), solution.data(), work.data());
  for (int i = 0; i < matrix_.rows(); ++i) rest[i] = right[i] - row_product(matrix_, i, solution);
  lu_.solve(rest.data(), rest.data(), work.data());
  std::ranges::transform(solution, rest, solution.begin(), std::plus());
  return solution;
}

void Consistency::settle_columns(Snapshot& snapshot, std::span<const double> timing,
                                 Journal::Variable variable) {
  const int columns = snapshot.shape.columns;
  if (columns == 0) return;
  set_parameters(snapshot.point());
  for (int k = 0; k < algebra_.coefficients.size(); ++k) {
    for (const auto& slope : algebra_.coefficients.slopes(k)) {
      if (snapshot.parameter_tangents[slope.index].empty()) continue;
      throw Unsupported(model_.parameter_names[slope.index] +
                        " is part of the stoichiometry of a fast reaction, by which there are no "
                        "derivatives. Leave it, and what sets it, out of " +
                        term("wrt"));
    }
  }
  if (!linearize(snapshot.point()) || !factor(0)) refuse_singular(-1, snapshot.time);
  const std::vector<double> changes = evaluate(algebra_.residuals, snapshot, timing).tangents;
  std::vector<double> right(sizes_.size());
  for (int c = 0; c < columns; ++c) {
    for (int k = 0; k < algebra_.size(); ++k) {
      const double change = right[algebra_.equations[k].state] = changes[k * columns + c];
      if (std::isfinite(change) && (change == 0 || !is_idle_[k])) continue;
      throw Failure(algebra_.equations[k].name +
                        (is_idle_[k] ? " is at a standstill, and the least change takes it to equilibrium"
                                     : " has no derivative here") +
                        ". Change the values, or leave out of " + term("wrt") + " what acts on it",
                    snapshot.time);
    }
    const std::vector<double> step = solve(right);
    for (int i = 0; i < model_.state_count(); ++i) {
      if (algebra_.moved_by[i] >= 0) snapshot.row(i)[c] += step[i];
    }
  }
  if (journal_ == nullptr) return;
  std::vector<Journal::Variable> variables(algebra_.size(), Journal::kZero);
  for (int k = 0; k < algebra_.size(); ++k) {
    if (!is_idle_[k])
      variables[k] = journal_->derive(algebra_.residuals, k, residuals_, snapshot, 1, variable);
  }
  journal_->add(Journal::Settling{matrix_, sizes_, std::move(variables)});
}

// Along a trajectory g stays zero, so -dg/dx dx/dt = dg/dt. The row of an idle reaction is one of M dx/dt.
bool Consistency::solve_for_rates(const Point& point, PanelShape shape, double* rates) {
  if (!linearize(point) || !factor(0)) return false;
  std::vector<double> right(sizes_.size());
  for (int c = -1; c < shape.columns; ++c) {
    double* first = c < 0 ? rates : rates + shape.panel_offset() + c;
    const size_t stride = c < 0 ? 1 : shape.width();
    for (size_t i = 0; i < right.size(); ++i) right[i] = first[i * stride];
    for (int k = 0; k < algebra_.size(); ++k) {
      if (is_idle_[k]) continue;
      double& entry = right[algebra_.equations[k].state] = 0;
      for (const auto& slope : algebra_.residuals.slopes(k)) {
        if (c < 0 && slope.kind == Op::kTime && std::isfinite(residuals_.slope(slope)))
          entry = residuals_.slope(slope);
      }
    }
    const std::vector<double> solution = solve(right);
    if (!all_finite(solution)) return false;
    for (size_t i = 0; i < right.size(); ++i) first[i * stride] = solution[i];
  }
  return true;
}

// A law that does not read a state says nothing of it: what is left of that law is the error of the others.
void Consistency::to_tendencies(const Point& point, std::span<double> rates) {
  std::vector<double> velocity(rates.begin(), rates.end());
  solve_for_rates(point, {}, velocity.data());
  std::vector<double> pushes(rates.size());
  for (int k = 0; k < algebra_.size(); ++k) {
    const AlgebraSpec::Equation& equation = algebra_.equations[k];
    if (!equation.is_reaction) {
      pushes[equation.state] = -1;
      continue;
    }
    visit_row(directions_, k, [&](int state, double weight) {
      if (slopes_.at(equation.state, state) != 0) pushes[state] += weight * residuals_.value(k);
    });
  }
  for (size_t i = 0; i < rates.size(); ++i) {
    if (algebra_.moved_by[i] >= 0) rates[i] = pushes[i] != 0 ? pushes[i] : velocity[i];
  }
}

std::string Consistency::suspicion(int state) const {
  const int equation = algebra_.moved_by[state];
  if (equation < 0) return "";
  return "Here " + algebra_.equations[equation].name + " may lose its solution, or no longer determine it. ";
}

}  // namespace kinsens
