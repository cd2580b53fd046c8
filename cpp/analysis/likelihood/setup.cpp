#include "analysis/likelihood/setup.hpp"

namespace kinsens {
namespace {

bool reads_a_passive_state(const Functions& functions, const LongRun& long_run) {
  return std::ranges::any_of(functions.tape().states_read(), [&](int i) { return long_run.is_passive[i]; });
}

// A passive state, such as a waste product, may grow for good. It starts anew if nothing shows it.
void require_unseen(const Subject& subject, const Trial& trial, int carried) {
  const auto reads = [&](const Period& period) {
    return reads_a_passive_state(period.changes.values, *subject.long_run);
  };
  const auto is_replaced = [&](Assignment::Target target) {
    return target.is_state && target.index == carried;
  };
  if (carried >= subject.model.state_count() ||
      (!trial.periods.empty() && trial.periods.front().start == 0 && !reads(trial.periods.front()) &&
       std::ranges::any_of(trial.periods.front().changes.targets, is_replaced)))
    return;
  if (reads_a_passive_state(trial.outputs.functions, *subject.long_run) ||
      std::ranges::any_of(trial.periods, reads)) {
    throw Failure("There is no steady state to start from: " + subject.model.state_names[carried] +
                      " never stops changing. Give it a value in the condition that follows",
                  kNaN, Cause::kEquilibration);
  }
}

// moves[parameter] gains the changes of the inputs that come from the state at rest.
void resume(const Subject& subject, const Trial& trial, const Outcome& rest, std::vector<double>& inputs,
            std::vector<SparseVector>& moves, std::map<int, std::string>& lacking) {
  const size_t columns = rest.columns.size();
  for (size_t k = 0; k < subject.carried.size(); ++k) {
    if (!std::isfinite(rest.values[k])) {
      require_unseen(subject, trial, static_cast<int>(k));
      continue;
    }
    const auto [slot, gate] = subject.carried[k];
    inputs[gate] = 1;
    inputs[slot] = rest.values[k];
    for (size_t c = 0; c < columns && slot != gate; ++c) {
      const int parameter = rest.columns[c];
      const double slope = rest.coefficients[k * columns + c];
      if (!std::isfinite(slope)) {
        const auto reason = rest.lacking.find(parameter);
        lacking[parameter] = reason != rest.lacking.end() ? reason->second : "The state at rest has none.";
      } else if (slope != 0) {
        moves[parameter].push_back({slot, slope});
      }
    }
  }
}

}  // namespace

Experiment set_up(const Problem& problem, const Trial& trial, std::span<const double> parameters,
                  bool differentiated, const Outcome* rest, Outcome& outcome) {
  const Subject& subject = problem.subjects[trial.subject];
  Experiment experiment{subject.model, trial.outputs, subject.inputs, trial.times};
  experiment.periods = trial.periods;
  experiment.long_run = subject.long_run;
  std::vector<double>& inputs = experiment.inputs;
  for (size_t j = 0; j < parameters.size(); ++j) inputs[subject.slots[j]] = parameters[j];
  const Functions& formulas = trial.settings.values;
  Evaluator settings(formulas);
  settings.evaluate({0, {}, inputs, {}, {}});
  for (int k = 0; k < formulas.size(); ++k) inputs[trial.settings.targets[k].index] = settings.value(k);
  std::vector<SparseVector> moves(differentiated ? problem.estimated : 0);
  if (rest != nullptr) resume(subject, trial, *rest, inputs, moves, outcome.lacking);
  if (!differentiated) return experiment;

  std::vector<bool> matters(inputs.size());
  for (const std::vector<int>* slots : {&subject.felt, &trial.read}) {
    for (const int slot : *slots) matters[slot] = true;
  }
  std::vector<int> parameter_in(inputs.size(), -1);
  for (int j = 0; j < problem.estimated; ++j) parameter_in[subject.slots[j]] = j;
  settings.differentiate();
  for (int k = 0; k < formulas.size(); ++k) {
    const int target = trial.settings.targets[k].index;
    for (const auto& slope : formulas.slopes(k)) {
      const int j = parameter_in[slope.index];
      if (j < 0 || !matters[target]) continue;
      if (std::isfinite(settings.slope(slope))) {
        moves[j].push_back({target, settings.slope(slope)});
      } else {
        outcome.lacking[j] =
            "The formula for " + subject.model.parameter_names[target] + " has no slope here.";
      }
    }
  }
  for (int j = 0; j < problem.estimated; ++j) {
    if (moves[j].empty() && !matters[subject.slots[j]]) continue;
    // The first input gives the direction its size.
    moves[j].insert(moves[j].begin(), {subject.slots[j], 1});
    experiment.directions.push_back({std::move(moves[j]), {}});
    outcome.columns.push_back(j);
  }
  return experiment;
}

}  // namespace kinsens
