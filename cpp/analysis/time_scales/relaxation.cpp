#include "analysis/time_scales/relaxation.hpp"

namespace kinsens {
namespace {

double time_scale(double rate) { return rate > 0 ? 1 / rate : kInfinity; }

}  // namespace

Reactions::Reactions(const Model& model, const Functions& rates, const SparseMatrix& stoichiometry,
                     const Snapshot& snapshot)
    : fluxes(rates.size()),
      slopes(state_slopes(rates, snapshot, fluxes.data())),
      effects(transpose(stoichiometry)) {
  if (!model.algebra) return;
  Consistency consistency(model);
  consistency.set_parameters(snapshot.point());
  slopes = consistency.by_pools(snapshot.point(), slopes);
  effects = transpose(consistency.on_pools(stoichiometry));
}

double Reactions::share(int reaction, int state) const {
  return -effects.at(reaction, state) * slopes.at(reaction, state);
}

void write_reaction_time_scales(const Reactions& reactions, double* time_scales) {
  for (int reaction = 0; reaction < reactions.effects.rows(); ++reaction) {
    double rate = 0;
    visit_row(reactions.effects, reaction,
              [&](int state, double /*effect*/) { rate += reactions.share(reaction, state); });
    time_scales[reaction] = time_scale(rate);
  }
}

void write_species_time_scales(const SparseMatrix& jacobian, double* time_scales) {
  for (int i = 0; i < jacobian.rows(); ++i) time_scales[i] = time_scale(-jacobian.at(i, i));
}

}  // namespace kinsens
