#pragma once

#include "solver/dynamics.hpp"

namespace kinsens {

// A network's reactions at a point, which are not one to one with its fluxes. Both matrices have a row for
// each reaction and a column for each state, or for its pool if the model has algebraic equations.
struct Reactions {
  // The `stoichiometry` has a row for each state.
  Reactions(const Model& model, const Functions& rates, const SparseMatrix& stoichiometry,
            const Snapshot& snapshot);

  // What a reaction adds to a state's own rate of relaxation, -J[i, i]. Over all states, that sums to its
  // own.
  [[nodiscard]] double share(int reaction, int state) const;

  std::vector<double> fluxes;
  SparseMatrix slopes;
  SparseMatrix effects;
};

// The time in which each reaction would come to equilibrium if no other ran, and each state if no other
// moved. It is infinite for what does not restrain itself.
void write_reaction_time_scales(const Reactions& reactions, double* time_scales);
void write_species_time_scales(const SparseMatrix& jacobian, double* time_scales);

}  // namespace kinsens
