#include "analysis/response/starter.hpp"

#include "analysis/steady/steady_response.hpp"
#include "analysis/steady/steady_state.hpp"

namespace kinsens {
namespace {

Experiment before_changes(const Experiment& experiment, const Equilibration& equilibration) {
  const LongRun& still = equilibration.long_run;
  Experiment before{still.model, still.states, experiment.inputs, {kInfinity}, experiment.directions};
  before.long_run = &still;
  std::vector<bool> changes(before.inputs.size());
  for (const auto& [input, value] : equilibration.inputs) {
    before.inputs[input] = value;
    changes[input] = true;
  }
  for (Direction& direction : before.directions) {
    std::erase_if(direction.inputs, [&](const SparseEntry& entry) { return changes[entry.index]; });
    direction.states.clear();
  }
  return before;
}

Failure cannot_start(Failure failure) {
  static_cast<std::runtime_error&>(failure) = std::runtime_error(
      "The run cannot start from a steady state. " + failure.sentence() +
      " If the model's values hold the stimulus, take it out of them and give it as a change");
  failure.cause = Cause::kEquilibration;
  return failure;
}

// Unless the changes bring in what is absent, as an infection does.
void require_stable(const Model& model, const Rest& rest, std::span<const int> replaced) {
  if (rest.unstable.empty() || std::ranges::find_first_of(rest.unstable, replaced) != rest.unstable.end())
    return;
  throw Failure(
      "The state at rest is unstable: " + model.state_names[rest.unstable.front()] +
      " is absent, and the least amount of it would grow. Give it an initial value, or set that in " +
      term("changes"));
}

}  // namespace

Starter::Starter(const Experiment& experiment, const Settings& settings, Cancellation& cancellation)
    : experiment_(experiment) {
  try {
    if (experiment.equilibration) equilibrate(*experiment.equilibration, settings, cancellation);
  } catch (const Failure& failure) {
    throw cannot_start(failure);
  }
}

void Starter::equilibrate(const Equilibration& equilibration, const Settings& settings,
                          Cancellation& cancellation) {
  const Experiment before = before_changes(experiment_, equilibration);
  SteadyState found = find_steady_state(equilibration.long_run, before.inputs, initial_start(before).snapshot,
                                        Sought::kEnd, settings, cancellation);
  require_stable(before.model, found.rest, equilibration.replaced);
  // A state that takes its initial value again needs no limit.
  for (const int i : equilibration.replaced) {
    if (equilibration.long_run.is_passive[i]) found.rest.unbounded[i] = kNaN;
  }
  state_ = found.rest.state;
  const size_t columns = before.directions.size();
  derivatives_.resize(state_.size() * columns);
  if (columns > 0 || !found.rest.is_regular ||
      std::ranges::count(equilibration.long_run.is_passive, true) > 0) {
    at_rest_ = steady_response(before, initial_starts(before), found.rest, true, settings,
                               {before.columns(), state_.data(), nullptr, derivatives_.data()}, cancellation);
  }
  std::ranges::move(found.cautions, std::back_inserter(at_rest_.cautions));
  std::ranges::replace_if(derivatives_, [](double x) { return std::isnan(x); }, 0.0);
  for (int i = 0; i < std::ssize(state_); ++i) {
    if (std::isfinite(state_[i]) && std::ranges::count(equilibration.replaced, i) == 0) kept_.push_back(i);
  }
}

Start Starter::operator()(int first, int count, double nudge) const {
  Start start = initial_start(experiment_, first, count, nudge);
  if (kept_.empty()) return start;
  Snapshot& snapshot = start.snapshot;
  for (const int i : kept_) {
    snapshot.data[i] = state_[i];
    std::copy_n(derivatives_.data() + i * experiment_.directions.size() + first, count, snapshot.row(i));
  }
  for (int c = 0; c < count && !experiment_.displaced_at; ++c) {
    for (const auto& [i, weight] : experiment_.directions[first + c].states) {
      if (std::ranges::binary_search(kept_, i)) snapshot.row(i)[c] += weight;
    }
  }
  if (nudge != 0) {
    for (const int i : kept_) snapshot.data[i] += nudge * snapshot.row(i)[0];
  }
  return start;
}

Start Starter::combined(std::span<const SparseVector> sums) const {
  const std::vector<double> nominal = nominal_sizes(experiment_);
  Experiment probed{experiment_.model, experiment_.outputs, experiment_.inputs, {}};
  for (const SparseVector& sum : sums) {
    Direction& direction = probed.directions.emplace_back();
    for (const auto& [column, weight] : sum) {
      const Direction& term = experiment_.directions[column];
      for (const auto& [input, value] : term.inputs) direction.inputs.push_back({input, weight * value});
      for (const auto& [state, value] : term.states) direction.states.push_back({state, weight * value});
      if (finite_size(nominal[column]) > 0) direction.size = 1;
    }
  }
  Start start = initial_start(probed, 0, probed.columns());
  start.snapshot.periods = experiment_.periods;
  for (const int i : kept_) {
    start.snapshot.data[i] = state_[i];
    for (size_t c = 0; c < sums.size(); ++c) {
      double& entry = start.snapshot.row(i)[c] = 0;
      for (const auto& [column, weight] : sums[c])
        entry += weight * derivatives_[i * nominal.size() + column];
      for (const auto& [state, weight] : probed.directions[c].states) entry += state == i ? weight : 0;
    }
  }
  return start;
}

std::vector<double> Starter::pulled_back(PanelShape shape, const AlignedVector& by_state,
                                         std::vector<double> by_parameter) const {
  const size_t width = shape.width();
  const size_t count = experiment_.directions.size();
  std::vector<double> found(shape.columns * count);
  AlignedVector by_initial_state = by_state;
  for (const int i : kept_) {
    for (int c = 0; c < shape.columns; ++c) {
      const double weight = std::exchange(by_initial_state[i * width + c], 0);
      for (size_t k = 0; k < count && weight != 0; ++k)
        found[c * count + k] += weight * derivatives_[i * count + k];
    }
  }
  pull_back(experiment_.model, experiment_.inputs, width, by_initial_state, by_parameter);
  for (size_t k = 0; k < count; ++k) {
    for (const auto& [input, weight] : experiment_.directions[k].inputs) {
      for (int c = 0; c < shape.columns; ++c)
        found[c * count + k] += weight * by_parameter[input * width + c];
    }
    for (const auto& [state, weight] : experiment_.directions[k].states) {
      for (int c = 0; c < shape.columns; ++c) found[c * count + k] += weight * by_state[state * width + c];
    }
  }
  return found;
}

void Starter::annotate(size_t times, const ResponseArrays& arrays, RunReport& report) const {
  report.cautions.insert(report.cautions.begin(), at_rest_.cautions.begin(), at_rest_.cautions.end());
  const auto clear = [&](int column) {
    for (size_t row = 0; row < times * experiment_.outputs.names.size(); ++row)
      arrays.coefficients[row * arrays.columns + column] = kNaN;
  };
  for (const auto& [column, place] : at_rest_.ties) {
    report.ties[column] = "at rest " + place;
    clear(column);
  }
  for (const auto& [column, reason] : at_rest_.unsettled) {
    report.unsettled[column] = reason;
    clear(column);
  }
}

}  // namespace kinsens
