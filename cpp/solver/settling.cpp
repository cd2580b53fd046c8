// The part of Consistency that finds a state at which the algebraic equations hold.

#include <numbers>

#include "solver/consistency.hpp"

namespace kinsens {
namespace {

constexpr int kMostSettlingSteps = 1000;
constexpr int kStepsOfGrowth = 300;  // each of which doubles what does grow
constexpr int kMostRefusedSteps = 60;
constexpr int kRefusalsBeforeALeap = 3;  // to steps as short as the fastest reaction
// Newton's steps are measured against this share of a state, plus its floor.
constexpr double kSettledShare = 1e-10;
// One within this multiple of that is taken as it is. If it no longer shrinks, it is rounding.
constexpr double kNearSolution = 1e3;
constexpr double kCancelledShare = 1e-14;  // of a state, where a step takes all the rest of it
constexpr double kVanishedShare = 1e-50;   // of the most that it has been on the way
constexpr double kFloorsInASize = 1e11;
// What the next step would be, over this one: at most, and where this one takes a species below zero.
constexpr double kLargestDefect = 0.5;
constexpr double kDefectBelowZero = 0.1;
// Of A, whatever the units of its rows and columns.
constexpr double kSingularCondition = 1e13;
// So many of Newton's last steps that each leave more than this share are those towards a multiple root.
constexpr int kSlowNewtonSteps = 8;
constexpr double kSlowContraction = 0.4;
constexpr size_t kMostNamed = 4;

void take_step(std::span<double> state, std::span<const double> step, const std::vector<bool>& moves,
               std::span<const double> floors) {
  for (size_t i = 0; i < state.size(); ++i) {
    if (!moves[i]) continue;
    const double next = state[i] + step[i];
    const bool is_noise = next < 0 && next > -floors[i] && state[i] >= 0;
    state[i] = is_noise || std::abs(next) < kCancelledShare * std::abs(state[i]) ? 0 : next;
  }
}

}  // namespace

std::vector<double> Consistency::residuals() const {
  std::vector<double> all(sizes_.size());
  for (int k = 0; k < algebra_.size(); ++k) all[algebra_.equations[k].state] = residuals_.value(k);
  return all;
}

// Those that an equation moves which does not hold, or which reads another such state. The others are to stay
// exactly as they are: the rounding of a step would do for a catalyst that is absent.
std::vector<bool> Consistency::moving_states(std::span<const double> residual) const {
  const SparseMatrix readers = transpose(slopes_);
  std::vector<bool> moves(sizes_.size());
  std::vector<bool> acts(sizes_.size());
  std::vector<int> waiting;
  const auto set_going = [&](int row, double cause) {
    if (cause == 0 || acts[row]) return;
    acts[row] = true;
    waiting.push_back(row);
  };
  for (const int row : algebra_.rows) set_going(row, residual[row]);
  while (!waiting.empty()) {
    const int equation = algebra_.equation_in[waiting.back()];
    waiting.pop_back();
    visit_row(directions_, equation, [&](int state, double /*weight*/) {
      if (!moves[state]) visit_row(readers, state, set_going);
      moves[state] = true;
    });
  }
  return moves;
}

// The rules come first, since the fast reactions may read their variables.
void Consistency::settle_state(Snapshot& snapshot, std::span<const double> floors,
                               const std::function<bool()>& follow) {
  set_parameters(snapshot.point());
  const std::vector<double> start(snapshot.state().begin(), snapshot.state().end());
  const bool was_multiple = has_rules_ && has_reactions_ && iterate(snapshot, floors, follow, true);
  const bool has_columns = snapshot.shape.columns > 0;  // which a multiple root leaves undefined
  if (has_columns) linearize(snapshot.point());
  const std::vector<bool> was_idle = is_idle_;
  std::optional<int> multiple = iterate(snapshot, floors, follow, false);
  if (multiple && has_columns) refuse_multiple(*multiple, snapshot.time);
  require_regular(snapshot, floors);
  if (!has_columns) return;
  if (was_multiple) {  // but the fast reactions may have parted those roots
    Snapshot again = snapshot;
    for (const AlgebraSpec::Equation& equation : algebra_.equations) {
      if (!equation.is_reaction) again.data[equation.state] = start[equation.state];
    }
    multiple = iterate(again, floors, [] { return false; }, true);
    if (multiple) refuse_multiple(*multiple, snapshot.time);
  }
  // A step can land right on a multiple root, where the law has no slope.
  linearize(snapshot.point());
  for (int k = 0; k < algebra_.size(); ++k) {
    if (is_idle_[k] && !was_idle[k]) refuse_multiple(k, snapshot.time);
  }
}

// Fast reactions take ever longer steps of the linearly implicit Euler method, which become Newton's.
// Returns an equation whose root turns out to be multiple, if there is one.
std::optional<int> Consistency::iterate(Snapshot& snapshot, std::span<const double> floors,
                                        const std::function<bool()>& follow, bool holds_reactions) {
  const bool runs_reactions = has_reactions_ && !holds_reactions;
  const double least_inertia = holds_reactions ? kHeldInertia : 0;
  Restraint restraint{least_inertia};
  double last_size = kInfinity;
  std::vector<double> least(floors.begin(), floors.end());
  int slow_steps = 0;
  int worst = 0;
  for (int steps = 0; steps < kMostSettlingSteps; ++steps) {
    if (!linearize(snapshot.point())) refuse_undefined(snapshot.time);
    const std::vector<double> residual = residuals();
    if (runs_reactions) find_stable_sign();
    const bool is_regular = factor(least_inertia);
    if (!is_regular && (!runs_reactions || std::ranges::count(residual, 0.0) == std::ssize(residual)))
      refuse_singular(-1, snapshot.time);
    const std::vector<double> newton = is_regular ? solve(residual) : std::vector(residual.size(), kInfinity);
    double size = 0;
    for (int i = 0; i < model_.state_count(); ++i) {
      least[i] = std::max(least[i], kVanishedShare * std::abs(snapshot.data[i]));
      const double own = std::abs(newton[i]) / (kSettledShare * std::abs(snapshot.data[i]) + least[i]);
      if (algebra_.moved_by[i] < 0 || own <= size) continue;
      size = std::isnan(own) ? kInfinity : own;
      worst = algebra_.equation_in[i] >= 0 ? algebra_.equation_in[i] : algebra_.moved_by[i];
    }
    const std::vector<bool> moves = moving_states(residual);
    if (size <= (runs_reactions && is_regular && has_unstable_sign() ? 1 : kNearSolution)) {
      take_step(snapshot.state(), newton, moves, floors);
      const bool is_settled = size <= 1 || size > 0.9 * last_size;
      slow_steps = size > kSlowContraction * last_size ? slow_steps + 1 : 0;
      last_size = size;
      if (follow() || !is_settled) continue;
      return slow_steps >= kSlowNewtonSteps ? std::optional(worst) : std::nullopt;
    }
    // A step that is long beside a reaction's own growth would run it backwards. If that growth
    // lasts, the other reactions hold it in check.
    const auto [growth, speed] = growth_and_speed(residual);
    if (runs_reactions && steps < kStepsOfGrowth) restraint.inertia = std::max(restraint.inertia, 2 * growth);
    for (int refused = 0; !try_step(snapshot, floors, residual, moves, restraint); ++refused) {
      if (refused == kMostRefusedSteps) refuse_unsolved(worst, snapshot);
      if (runs_reactions)
        restraint.inertia = restraint.inertia > 0 && refused < kRefusalsBeforeALeap
                                ? 4 * restraint.inertia
                                : std::max(4 * restraint.inertia, speed);
      if (has_rules_) restraint.damping /= 2;
    }
    restraint = {std::max(restraint.inertia / 5, least_inertia), std::min(4 * restraint.damping, 1.0)};
    last_size = kInfinity;
    follow();
  }
  if (!factor(least_inertia)) refuse_singular(-1, snapshot.time);
  refuse_unsolved(worst, snapshot);
}

// Of the fast reactions: the most that one speeds itself up, and the rate at which the fastest acts.
std::pair<double, double> Consistency::growth_and_speed(std::span<const double> residual) const {
  double growth = 0;
  double speed = 0;
  for (int k = 0; k < algebra_.size(); ++k) {
    if (!algebra_.equations[k].is_reaction) continue;
    const int row = algebra_.equations[k].state;
    const double own = own_growth(k);
    visit_row(directions_, k, [&](int state, double weight) {
      speed = std::max(speed, std::abs(weight * residual[row]) / sizes_[state]);
    });
    growth = std::max(growth, own);
    speed = std::max(speed, std::abs(own));
  }
  return {growth, speed};
}

// The step stands if the equations are all but linear over it, and it runs no growing mode backwards.
bool Consistency::try_step(Snapshot& snapshot, std::span<const double> floors,
                           std::span<const double> residual, const std::vector<bool>& moves,
                           Restraint restraint) {
  if (!factor(restraint.inertia)) return false;
  if (has_reactions_ && restraint.inertia < kHeldInertia && has_unstable_sign()) return false;
  std::vector<double> step = solve(residual);
  for (double& entry : step) entry *= restraint.damping;
  std::vector<double> next(snapshot.state().begin(), snapshot.state().end());
  take_step(next, step, moves, floors);
  Point point = snapshot.point();
  point.state = next;
  residuals_.move_to(point);
  std::vector<double> defect = residuals();
  for (const AlgebraSpec::Equation& equation : algebra_.equations)
    defect[equation.state] -= residual[equation.state] + row_product(slopes_, equation.state, step);
  defect = solve(defect);
  if (!all_finite(defect) || !all_finite(next)) return false;
  double of_step = 0;
  double of_defect = 0;
  for (int i = 0; i < model_.state_count(); ++i) {
    if (algebra_.moved_by[i] < 0) continue;
    const double size = std::abs(snapshot.data[i]) + std::abs(next[i]) + kFloorsInASize * floors[i];
    of_step = std::max(of_step, std::abs(step[i]) / size);
    of_defect = std::max(of_defect, std::abs(defect[i]) / size);
    const bool turns_negative =
        algebra_.equations[algebra_.moved_by[i]].is_reaction && next[i] < 0 && snapshot.data[i] >= 0;
    if (turns_negative && std::abs(defect[i]) > -kDefectBelowZero * next[i]) return false;
  }
  if (of_defect > kLargestDefect * of_step) return false;
  std::ranges::copy(next, snapshot.data.begin());
  return true;
}

// Rounding can hide that A is singular. The power method on A^-1 |A|, with mixed signs, shows it.
void Consistency::require_regular(const Snapshot& snapshot, std::span<const double> floors) {
  std::vector<double> sizes(sizes_.size());
  std::vector<double> terms(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = std::abs(snapshot.data[i]) + floors[i];
  std::pair<double, int> worst;
  for (int round = 0; round < 3; ++round) {
    for (int row = 0; row < matrix_.rows(); ++row) {
      terms[row] = 0;
      if (algebra_.moved_by[row] < 0) continue;
      visit_row(matrix_, row, [&](int i, double entry) { terms[row] += std::abs(entry) * sizes[i]; });
      terms[row] *= std::fmod(std::numbers::phi * (row + 3) * (row + 5 + round), 1.0) - 0.5;
    }
    const std::vector<double> moved = solve(terms);
    worst = {};
    for (int i = 0; i < model_.state_count(); ++i) {
      worst = std::max(worst, std::pair(std::abs(moved[i]) / sizes[i], i));
      sizes[i] += std::abs(moved[i]);
    }
  }
  if (worst.first > kSingularCondition) refuse_singular(algebra_.moved_by[worst.second], snapshot.time);
}

void Consistency::refuse_undefined(double time) const {
  for (int k = 0; k < algebra_.size(); ++k) {
    const int row = algebra_.equations[k].state;
    const auto slopes = std::span(slopes_.value).first(slopes_.start[row + 1]).subspan(slopes_.start[row]);
    if (std::isfinite(residuals_.value(k)) && all_finite(slopes)) continue;
    throw Failure(algebra_.equations[k].name +
                      " or its slope is not finite. Check its formula, and the values that it reads",
                  time, Cause::kNotFinite);
  }
  refuse_singular(-1, time);
}

std::string Consistency::names_of_equations() const {
  std::string names = algebra_.equations.front().name;
  const size_t count = algebra_.equations.size();
  for (size_t k = 1; k < std::min(count, kMostNamed); ++k) names += ", " + algebra_.equations[k].name;
  return count > kMostNamed ? names + " and the others" : names;
}

// If no equation is known to be at fault, one with no slope at all is, or else some of them together.
void Consistency::refuse_singular(int equation, double time) const {
  for (int k = 0; k < algebra_.size() && equation < 0; ++k) {
    bool has_slope = is_idle_[k];
    visit_row(slopes_, algebra_.equations[k].state, [&](int i, double slope) {
      has_slope = has_slope || (slope != 0 && algebra_.moved_by[i] >= 0);
    });
    if (!has_slope) equation = k;
  }
  throw Failure("the algebraic equations do not determine their variables here: see " +
                    (equation < 0 ? names_of_equations() : algebra_.equations[equation].name) +
                    ". Start a rule's variable near its solution, remove an equation that repeats others, or "
                    "give a fast reaction a finite rate",
                time);
}

void Consistency::refuse_multiple(int equation, double time) const {
  const auto& [name, state, flux, is_reaction] = algebra_.equations[equation];
  throw Failure(name + " has a multiple root, as x^2 = 0 has, so there are no derivatives. " +
                    (is_reaction ? "Give it a reverse rate, or a finite one" : "Write it with a simple root"),
                time);
}

void Consistency::refuse_unsolved(int equation, const Snapshot& snapshot) const {
  const auto& [name, state, flux, is_reaction] = algebra_.equations[equation];
  throw Failure(is_reaction ? name + " reaches no equilibrium. Check its law, or give it a finite rate"
                            : "no solution of " + name + " was found; the search ended at " +
                                  format_number(snapshot.data[state]) +
                                  ". Check the rule, or start its variable near the solution",
                snapshot.time);
}

}  // namespace kinsens
