#pragma once

#include <functional>
#include <span>
#include <vector>

#include "linalg/null_space.hpp"
#include "solver/dynamics.hpp"

namespace kinsens {

// The coordinates that are left when the conserved totals are taken out: x = L x_R + constant.
// Everything is in the core's units, which are amounts for species.
struct Reduction {
  // `stoichiometry` has the rows of the first states, which reactions change. The others are independent.
  // It calls `poll` now and then, which may throw.
  Reduction(const SparseMatrix& stoichiometry, int states, const std::function<void()>& poll);

  [[nodiscard]] int size() const { return static_cast<int>(independent.size()); }

  // The laws that have none of these states, each with its last state as the pivot.
  [[nodiscard]] EchelonBasis laws_without(const std::vector<bool>& is_left_out) const;

  // full += factor L reduced.
  void add_linked(std::span<const double> reduced, double factor, double* full) const;

  // N_R (dv/dx) L, from the Jacobian over all states.
  [[nodiscard]] SparseMatrix sparse_jacobian(const SparseMatrix& full) const;
  // The same, dense and row-major.
  [[nodiscard]] std::vector<double> jacobian(const SparseMatrix& full) const;
  // The rows of the independent states.
  [[nodiscard]] SparseMatrix independent_rows(const SparseMatrix& full) const;

  std::vector<int> independent;  // states: the independent species, and then the variables of rate rules
  SparseMatrix link;             // L: all states by the independent ones
  SparseMatrix laws;             // G, with G N = 0: a row for each dependent state, in order, with a 1 for it
};

// The coordinates in which a model with algebraic equations is an ordinary one: its independent pools, each
// in the place of the state whose row it has.
Reduction pool_reduction(const Model& model, const Reduction& reduction, const Point& point);

}  // namespace kinsens
