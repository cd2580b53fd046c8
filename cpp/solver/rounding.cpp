#include "solver/rounding.hpp"

#include "solver/sharing.hpp"

namespace kinsens {
namespace {

constexpr double kNegligibleBias = 1e-6;
constexpr double kLargestBias = 3e-4;  // of a state's peak

}  // namespace

SparseMatrix jacobian_rounding(const Model& model, const Dynamics& dynamics) {
  SparseMatrix rounding = dynamics.jacobian();
  std::vector<double> sums(rounding.value.size());
  std::vector<double> lost(sums.size());
  const SparseMatrix& effects = model.flux_effects;
  for (const auto& [flux, state, slope] : dynamics.regime().state_slopes) {
    for (int k = effects.start[flux]; k < effects.start[flux + 1]; ++k) {
      const int entry = rounding.find(effects.index[k], state);
      const double term = effects.value[k] * dynamics.value(slope);
      // Knuth's sum, with what it loses.
      const double sum = sums[entry] + term;
      const double taken = sum - sums[entry];
      lost[entry] += (sums[entry] - (sum - taken)) + (term - taken);
      sums[entry] = sum;
    }
  }
  for (size_t k = 0; k < sums.size(); ++k) {
    const double difference = (sums[k] - rounding.value[k]) + lost[k];
    rounding.value[k] = std::isfinite(difference) ? difference : 0;
  }
  return rounding;
}

void RoundingWatch::start(bool at_worst) {
  at_worst_ = at_worst;
  unexamined_time_ = unexamined_bound_ = 0;
  bias_.clear();
}

// Adds what rounding has put in since the last time.
void RoundingWatch::push(double time) {
  if (model_.of_lanes) throw Parting();
  Corrector& corrector = stepper_.corrector();
  const std::span<const double> state = corrector.state();
  if (!dynamics_.linearize(time, state.data(), nullptr)) return;
  const SparseMatrix rounding = at_worst_ ? dynamics_.jacobian() : jacobian_rounding(model_, dynamics_);
  bias_.resize(padded(state.size()));
  for (int i = 0; i < rounding.rows(); ++i) {
    if (model_.algebra && model_.algebra->equation_in[i] >= 0) continue;  // its error does not add up
    for (int k = rounding.start[i]; k < rounding.start[i + 1]; ++k) {
      const double share = !at_worst_ ? 1 : rounding.index[k] == i ? kEpsilon / 2 : 0;
      bias_[i] += unexamined_time_ * share * rounding.value[k] * state[rounding.index[k]];
    }
  }
  if (!at_worst_) corrector.remove_totals(bias_.data());  // as the corrector does with its own
  unexamined_time_ = unexamined_bound_ = 0;
}

void RoundingWatch::after_step(double time) {
  Corrector& corrector = stepper_.corrector();
  const double gammas = stepper_.last_step() / corrector.factored_gamma();
  unexamined_time_ += stepper_.last_step();
  unexamined_bound_ += kEpsilon * corrector.largest_pivot() * gammas;
  if (unexamined_bound_ > kNegligibleBias) push(time);
  if (bias_.empty()) return;
  // Each solve carries the bias over the time gamma.
  for (long k = std::max(std::lround(gammas), 1L); k > 0; --k)
    corrector.substitute(bias_.data(), bias_.data());
  for (int i = 0; i < model_.state_count(); ++i) {
    const double size = corrector.peaks()[i] + corrector.floors()[i] / corrector.tolerances().relative;
    if (!(std::abs(bias_[i]) > kLargestBias * size)) continue;
    throw Failure(
        "the fastest reactions of " + model_.state_names[i] +
            " outrun the slow ones by so many decades that rounding spoils the derivatives. Lower those "
            "rate constants alike, which keeps their equilibrium, or end the run earlier",
        time);
  }
}

}  // namespace kinsens
