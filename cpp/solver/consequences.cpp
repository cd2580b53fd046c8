#include "solver/consequences.hpp"

#include "linalg/schur.hpp"
#include "solver/refinement.hpp"

namespace kinsens {
namespace {

// A floor falls by many decades if it is not known how many are needed, and by a few if some digits are left.
constexpr double kManyDecades = 16;
constexpr double kFewDecades = 6;
// A state has lost its digits if its error is above this share of it.
constexpr double kLostShare = 1e-4;
constexpr size_t kMostDenseStates = 64;
constexpr int kStepsBetweenHarmlessSwitches = 16;

}  // namespace

Consequences::Consequences(const Model& model, Snapshot& snapshot, Stepper& stepper, Dynamics& dynamics,
                           const Signs& signs)
    : model_(model),
      snapshot_(snapshot),
      stepper_(stepper),
      dynamics_(dynamics),
      signs_(signs),
      errors_(stepper.shape(), model.single().relay_of),
      last_state_(model.switch_arguments.tape().states_read().size()) {}

void Consequences::start(double horizon) {
  horizon_ = horizon;
  switches_rest_ = 0;
  std::ranges::fill(last_state_, 0.0);
  errors_.reset();
}

// Returns only if none of the states can have a lower floor.
void Consequences::demand(std::span<const int> states, bool has_digits) const {
  Refinement refinement;
  for (const int i : states) {
    if (stepper_.corrector().floors()[i] > kLowestFloor)
      refinement.decades.emplace_back(i, has_digits ? kFewDecades : kManyDecades);
  }
  if (!refinement.decades.empty()) throw std::move(refinement);
}

void Consequences::refuse(int state, const std::string& consequence, double time) const {
  throw Failure(model_.state_names[state] + " has been below " + format_number(kLowestFloor) +
                    ", where it cannot be followed, and " + consequence +
                    ". Give it a small inflow, or end the run earlier",
                time);
}

// At the lowest floor an error may grow, as long as it stays within the tolerance that the run began with.
void Consequences::require_harmless(double time) const {
  demand(errors_.suspects(), errors_.have_digits());
  const Corrector& corrector = stepper_.corrector();
  const int worst = errors_.worst();
  const double relative = corrector.tolerances().relative * std::abs(corrector.state()[worst]);
  if (snapshot_.errors[worst] > amplified_error(corrector.first_floor(worst), relative))
    refuse(errors_.suspects().front(), "that error has been amplified", time);
}

void Consequences::after_step(double time) {
  errors_.follow(stepper_, dynamics_.jacobian(), signs_,
                 std::span(snapshot_.errors).first(model_.state_count()));
  if (errors_.is_gross()) require_harmless(time);
  watch_growth(time);
  if (!last_state_.empty()) watch_switches(time);
}

void Consequences::before_output(double time) {
  if (!errors_.suspects().empty()) require_harmless(time);
}

void Consequences::overshoots(int state) { demand(std::array{state}); }

void Consequences::raise(int state, double error) {
  errors_.raise(state, error);
  snapshot_.errors[state] = std::max(snapshot_.errors[state], error);
}

bool Consequences::is_lost(int state) const {
  return snapshot_.errors[state] > kLostShare * std::abs(stepper_.corrector().state()[state]);
}

void Consequences::follow_growth(std::vector<int> states, double rate, double time) const {
  const int first = states.front();
  demand(errors_.sources(std::move(states), dynamics_.jacobian()));
  if (rate * (horizon_ - time) > std::log(stepper_.corrector().first_floor(first) / kLowestFloor))
    refuse(first, "now it grows again", time);
}

// An implicit step that is long beside a mode's growth damps it, in the state and in its error alike. Among
// small amounts J has no negative entry off its diagonal, so a pivot of I - gamma J below one proves growth.
// Signed states have no such order, and take the eigenvalues of their part of J.
void Consequences::watch_growth(double time) const {
  const Corrector& corrector = stepper_.corrector();
  if (model_.algebra) return watch_growth_of_pools(time);
  if (corrector.growing().empty() && signs_.signed_states().empty()) return;
  for (int lane = 0; lane < model_.lanes(); ++lane) {
    std::vector<int> small;
    const auto is_in_lane = [&](int i) { return i % model_.lanes() == lane; };
    if (corrector.factors_are_new() &&
        std::ranges::any_of(signs_.signed_states(), [&](int i) { return is_in_lane(i) && is_lost(i); })) {
      std::ranges::copy_if(signs_.signed_states(), std::back_inserter(small),
                           [&](int i) { return is_in_lane(i) && snapshot_.errors[i] > 0; });
    }
    watch_growth_in(lane, small, time);
  }
}

// The pivots of M - gamma J prove nothing. But unless a mode grows within gamma, a solve keeps amounts
// positive.
void Consequences::watch_growth_of_pools(double time) const {
  Corrector& corrector = stepper_.corrector();
  if (!corrector.factors_are_new()) return;
  const Algebra& algebra = *model_.algebra;
  std::vector<int> lost;
  for (int i = 0; i < model_.state_count(); ++i) {
    const bool is_of_rule = algebra.moved_by[i] >= 0 && !algebra.equations[algebra.moved_by[i]].is_reaction;
    if (is_lost(i) && !is_of_rule && !signs_.has_swung(i)) lost.push_back(i);
  }
  if (lost.empty()) return;
  AlignedVector amounts(padded(model_.state_count()));
  for (const int i : lost) amounts[i] = corrector.floors()[i];
  corrector.substitute(amounts.data(), amounts.data());
  // What a fast reaction takes from a species stays in its pool.
  std::erase_if(lost, [&](int i) {
    return algebra.equation_in[i] >= 0 || row_product(*dynamics_.mass(), i, amounts) >= 0 || amounts[i] >= 0;
  });
  if (!lost.empty()) follow_growth(std::move(lost), 1 / corrector.factored_gamma(), time);
}

void Consequences::watch_growth_in(int lane, const std::vector<int>& small, double time) const {
  const Corrector& corrector = stepper_.corrector();
  const int lanes = model_.lanes();
  const bool is_dense = small.size() <= kMostDenseStates;
  for (const auto [state, rate] : corrector.growing()) {
    if (state % lanes == lane && is_lost(state) && !(signs_.is_signed(state) && is_dense))
      follow_growth({state}, rate, time);
  }
  if (small.empty() || !is_dense) return;
  const SparseMatrix& jacobian = dynamics_.jacobian();
  const Eigen::MatrixXd block =
      Eigen::MatrixXd::NullaryExpr(std::ssize(small), std::ssize(small), [&](auto i, auto j) {
        const int entry = jacobian.find(small[i] / lanes, small[j] / lanes);
        return entry < 0 ? 0 : jacobian.value[lanes * entry + lane];
      });
  for (const std::complex<double> value : eigenvalues(block).value_or(std::vector<std::complex<double>>())) {
    if (value.real() * (horizon_ - time) > 1 &&
        std::abs(value) * corrector.factored_gamma() > kUnresolvedGrowth)
      follow_growth(small, value.real(), time);
  }
}

// A switch is in doubt if moving the small states by a multiple of their errors moves it. An error that only
// shifts a passing state slightly in time does not count, and no amount is moved to zero or below.
void Consequences::watch_switches(double time) {
  const Corrector& corrector = stepper_.corrector();
  const std::vector<int>& read = model_.switch_arguments.tape().states_read();
  const std::span<const double> state = corrector.state();
  const double step = stepper_.last_step();
  std::vector<int> doubtful;
  for (size_t k = 0; k < read.size(); ++k) {
    const double speed = std::abs(state[read[k]] - std::exchange(last_state_[k], state[read[k]])) / step;
    if (snapshot_.errors[read[k]] > 100 * corrector.tolerances().relative * time * speed)
      doubtful.push_back(read[k]);
  }
  if (--switches_rest_ > 0 || doubtful.empty()) return;
  Snapshot at(model_, 0);
  at.time = time;
  at.parameters = snapshot_.parameters;
  at.branches = snapshot_.branches;
  at.noise = snapshot_.noise;
  std::ranges::copy(state, at.data.begin());
  std::array<std::vector<double>, 2> branches;
  for (const int side : {0, 1}) {
    for (size_t k = 0; k < doubtful.size(); ++k) {
      const int i = doubtful[k];
      const double push = snapshot_.errors[i] / kLostShare * (1 + 1 / static_cast<double>(k + 1));
      const double moved = state[i] + ((side + k) % 2 == 0 ? push : -push);
      at.data[i] = signs_.is_signed(i) ? moved : std::max(moved, std::numeric_limits<double>::min());
    }
    branches[side] = branches_at(dynamics_.regime(), at.point());
  }
  if (std::ranges::equal(branches[0], branches[1], same_branch)) return;
  std::ranges::copy(state, at.data.begin());
  at.branches = branches[0];
  switches_rest_ = kStepsBetweenHarmlessSwitches;
  if (!switching_matters(std::move(at), branches[1])) return;
  demand(errors_.sources(doubtful, dynamics_.jacobian()));
  refuse(doubtful.front(), "a condition depends on its digits", time);
}

// Whether other branches would change a trigger, or the rates by more than the small states could explain.
bool Consequences::switching_matters(Snapshot at, const std::vector<double>& other_branches) const {
  Dynamics dynamics(model_, dynamics_.regime());
  std::array<std::vector<double>, 2> triggers;
  std::array<std::vector<double>, 2> rates;
  for (const int side : {0, 1}) {
    if (side == 1) at.branches = other_branches;
    triggers[side] = evaluate(dynamics.regime().triggers, at).values;
    rates[side].resize(model_.state_count());
    dynamics.set_parameters(at);
    if (!dynamics.rates(at.time, at.data.data(), rates[side].data())) return false;
  }
  const Corrector& corrector = stepper_.corrector();
  for (int i = 0; i < model_.state_count(); ++i) {
    const double allowed =
        amplified_error(corrector.first_floor(i), corrector.tolerances().relative * corrector.peaks()[i]);
    if (std::abs(rates[0][i] - rates[1][i]) * stepper_.last_step() > allowed) return true;
  }
  return triggers[0] != triggers[1];
}

void Consequences::after_changes(std::span<const int> executed, std::span<const Period> begun) {
  const Corrector& corrector = stepper_.corrector();
  const auto is_off = [&](Assignment::Target target) {
    const double value = target.is_state ? snapshot_.data[target.index] : snapshot_.parameters[target.index];
    const double floor = target.is_state ? corrector.floors()[target.index] : 0;
    return snapshot_.error(target) >
           amplified_error(floor, corrector.tolerances().relative * std::abs(value));
  };
  for (const int index : executed) {
    const Event& event = model_.events[index];
    if (!event.steps.empty() && std::ranges::any_of(event.steps.front().targets, is_off))
      demand(event.values.values.tape().states_read());
  }
  for (const Period& period : begun) {
    if (std::ranges::any_of(period.changes.targets, is_off))
      demand(period.changes.values.tape().states_read());
  }
}

}  // namespace kinsens
