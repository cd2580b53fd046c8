#include "analysis/time_scales/candidates.hpp"

namespace kinsens {
namespace {

// Time scales with a column for each time.
void summarize(const Eigen::MatrixXd& time_scales, Candidates::Merits& merits) {
  for (int k = 0; k < time_scales.rows(); ++k) {
    Eigen::VectorXd own = time_scales.row(k);
    merits.first_time_scale[k] = own[0];
    std::nth_element(own.begin(), own.begin() + own.size() / 2, own.end());
    merits.time_scale[k] = own[own.size() / 2];
  }
}

// What is at rest has not departed, however slow it is.
void note_departure(double rate, double time_scale, double peak, double& departure) {
  if (rate == 0) return;
  const double share = std::abs(rate) * time_scale / peak;
  departure = std::isnan(share) ? kInfinity : std::max(departure, share);
}

}  // namespace

Candidates find_candidates(const Experiment& experiment, const SparseMatrix& stoichiometry,
                           const Settings& settings, Cancellation& cancellation) {
  const Model& model = experiment.model;
  const SampledRun run(experiment, settings, cancellation);
  if (run.failure) throw Failure(*run.failure);
  const int states = model.state_count();
  Candidates found{Candidates::Merits(stoichiometry.columns), Candidates::Merits(states), stoichiometry};
  std::ranges::fill(found.shares.value, 0.0);
  Eigen::MatrixXd of_reactions(stoichiometry.columns, run.snapshots.size());
  Eigen::MatrixXd of_states = Eigen::MatrixXd::Constant(states, of_reactions.cols(), kInfinity);
  std::vector<double> rates(states);
  Dynamics dynamics(model);
  for (int time = 0; time < of_reactions.cols(); ++time) {
    cancellation.check();
    const Snapshot& at = run.snapshots[time];
    const Reactions reactions(model, experiment.outputs.functions, stoichiometry, at);
    write_reaction_time_scales(reactions, of_reactions.col(time).data());
    dynamics.set_parameters(at);
    if (dynamics.rates(at.time, at.data.data(), rates.data()) &&
        dynamics.linearize(at.time, at.data.data(), nullptr))
      write_species_time_scales(dynamics.pool_jacobian(), of_states.col(time).data());
    for (int i = 0; i < states; ++i) {
      note_departure(rates[i], of_states(i, time), run.peaks[i], found.states.departure[i]);
      for (int k = stoichiometry.start[i]; k < stoichiometry.start[i + 1]; ++k) {
        const int reaction = stoichiometry.index[k];
        note_departure(stoichiometry.value[k] * reactions.fluxes[reaction], of_reactions(reaction, time),
                       run.peaks[i], found.reactions.departure[reaction]);
        const double part = reactions.share(reaction, i) * of_states(i, time);
        found.shares.value[k] += std::isfinite(part) ? part / static_cast<double>(of_states.cols()) : 0;
      }
    }
  }
  summarize(of_reactions, found.reactions);
  summarize(of_states, found.states);
  return found;
}

}  // namespace kinsens
