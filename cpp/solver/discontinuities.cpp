#include "solver/discontinuities.hpp"

#include <utility>

namespace kinsens {
namespace {

constexpr int kMaxEventsInAnInstant = 100'000;
// So many instants within so small a share of the run are chatter.
constexpr int kMaxBurstLength = 2000;
constexpr double kBurstShare = 1e-7;
// A crossing grazes if its speed changes by this share within the uncertainty of its time.
constexpr double kGrazingShare = 1e-3;
// Timings that differ by no more than this share are the same but for the errors of the run.
constexpr double kSameTimingShare = 1e-6;
// Solving the algebraic equations moves a state by up to this multiple of its tolerance without any change.
constexpr double kTolerancesOfAJump = 30;

bool is_zero(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return number == 0; });
}

}  // namespace

Discontinuities::Discontinuities(const Model& model, Snapshot& snapshot, Dynamics& dynamics,
                                 SwitchLocator& locator, const Corrector& corrector)
    : model_(model),
      regime_(&model),
      snapshot_(snapshot),
      dynamics_(dynamics),
      locator_(locator),
      corrector_(corrector),
      arguments_(model.switch_arguments),
      triggers_(model.triggers) {}

void Discontinuities::enter(const Regime& regime) {
  regime_ = &regime;
  arguments_ = Evaluator(regime.switch_arguments);
  triggers_ = Evaluator(regime.triggers);
}

void Discontinuities::start(double horizon, bool fire_initial_events) {
  horizon_ = horizon;
  motion_ = {};
  moving_with_ = {};
  pending_.clear();
  history_.clear();
  caution_.clear();
  zeno_watches_.assign(model_.events.size(), {});
  burst_start_ = snapshot_.time;
  burst_length_ = 0;
  last_time_ = snapshot_.time;
  last_timing_.assign(snapshot_.shape.columns, 0.0);
  last_event_time_ = -kInfinity;
  event_timings_ = last_timing_;
  steepest_.assign(snapshot_.shape.columns == 1 ? model_.state_count() : 0, 0.0);
  while (is_period_due()) make_changes();
  snapshot_.branches = branches_at(model_, snapshot_.point());
  if (model_.algebra) arguments_.evaluate(snapshot_.point());
  settle_equations();
  for (const Kinks* kinks : {&regime_->rate_kinks, &regime_->trigger_kinks})
    find_ties(*kinks, snapshot_, snapshot_.ties);
  if (model_.events.empty()) return;
  arguments_.evaluate(snapshot_.point());
  triggers_.evaluate(snapshot_.point());
  triggered_.clear();
  for (int event = 0; event < std::ssize(model_.events); ++event) {
    const EventSpec& spec = model_.events[event].spec;
    const bool before =
        spec.initial_value_in ? snapshot_.parameters[*spec.initial_value_in] != 0 : spec.initial_value;
    triggered_.push_back(fire_initial_events ? before : triggers_.value(event) != 0);
  }
  const Timing fixed;
  notice_triggers([&](int /*trigger*/) -> const Timing& { return fixed; });
  run_due_events();
  move_with(fixed);
}

double Discontinuities::next_due() const {
  const double period = snapshot_.periods.empty() ? kInfinity : snapshot_.periods.front().start;
  if (pending_.empty()) return period;
  return std::min(period, std::ranges::min_element(pending_, {}, &Pending::time)->time);
}

void Discontinuities::make_changes() {
  const Assignment& changes = snapshot_.periods.front().changes;
  snapshot_.periods = snapshot_.periods.subspan(1);
  find_ties(changes.kinks, snapshot_, snapshot_.ties);
  put(changes, compute(changes.values));
}

// Like an event at a fixed time, which comes before or after all others of its instant.
void Discontinuities::begin_period() {
  const Timing fixed;
  watch_timing(fixed, "the start of a period");
  move_with(fixed);
  make_changes();
  settle_branches();
  settle_equations();
  for (const Kinks* kinks : {&regime_->rate_kinks, &regime_->trigger_kinks})
    find_ties(*kinks, snapshot_, snapshot_.ties);
  notice_triggers([&](int /*trigger*/) -> const Timing& { return fixed; });
  run_due_events();
}

void Discontinuities::forget_columns() {
  for (Pending& pending : pending_) {
    pending.timing = {};
    std::ranges::fill(pending.values.numbers.tangents, 0.0);
  }
}

bool Discontinuities::handle(bool crossed, std::span<const double> accuracy, SlowMotion motion) {
  motion_ = std::move(motion);
  arguments_.evaluate(snapshot_.point());
  lanes_changed_.reset();
  // Then a column that keeps a switch on its threshold still does so after the equations are solved again.
  if (model_.algebra) dynamics_.consistency()->settle_columns(snapshot_);
  for (int i = 0; i < std::ssize(steepest_); ++i)
    steepest_[i] = std::max(steepest_[i], std::abs(*snapshot_.row(i)));
  bool changed = false;
  for (; is_period_due() && snapshot_.periods.front().precedes_events; changed = true) begin_period();
  if (crossed) {
    std::vector<Timing> timings(regime_->trigger_events.size());
    changed = cross(accuracy, timings) || changed;
    notice_triggers([&](int trigger) -> const Timing& { return timings[trigger]; });
  }
  changed = run_due_events() || changed;
  for (; is_period_due(); changed = true) begin_period();
  move_with({});
  return changed;
}

std::vector<double> Discontinuities::current_rates() {
  std::vector<double> rates(model_.state_count());
  dynamics_.set_parameters(snapshot_);
  if (!motion_.relaxed.empty() &&
      dynamics_.velocity(snapshot_.time, motion_.applied_to(snapshot_.state()).data(), rates.data()))
    return rates;
  if (!dynamics_.velocity(snapshot_.time, snapshot_.data.data(), rates.data())) {
    throw dynamics_.trouble().value_or(Failure("the rates are not finite", snapshot_.time));
  }
  return rates;
}

void Discontinuities::move_with(const Timing& timing) {
  if (timing.rates == moving_with_.rates) return;
  std::vector<double> change = timing.rates;
  change.resize(snapshot_.shape.columns);
  for (size_t column = 0; column < moving_with_.rates.size(); ++column)
    change[column] -= moving_with_.rates[column];
  const std::vector<double> rates = current_rates();
  if (journal_ != nullptr) journal_->add(Journal::Shift{rates, moving_with_.variable, timing.variable});
  moving_with_ = timing;
  for (int state = 0; state < model_.state_count(); ++state) {
    for (size_t column = 0; column < change.size(); ++column)
      snapshot_.row(state)[column] += rates[state] * change[column];
  }
}

// The argument g stays at its threshold, so timing = -(dg/dcolumn) / (dg/dt).
Discontinuities::Timing Discontinuities::timing_of(int index, std::span<const double> rates,
                                                   std::span<const double> accuracy) {
  Timing timing{std::vector<double>(snapshot_.shape.columns)};
  arguments_.tangent(index, snapshot_.tangents(), timing.rates.data());
  if (is_zero(timing.rates)) return {};
  const double speed = arguments_.rate(index, rates.data());
  double blur = 0;  // of the argument
  for (const auto& slope : regime_->switch_arguments.slopes(index)) {
    const double error =
        slope.kind == Op::kState
            ? accuracy[slope.index]
            : kEpsilon * (slope.kind == Op::kTime ? snapshot_.time : snapshot_.parameters[slope.index]);
    if (error != 0) blur += std::abs(arguments_.slope(slope) * error);
  }
  const double uncertainty = blur / std::abs(speed);
  const double probe = std::min(uncertainty, locator_.polynomial().length);
  const double change =
      locator_.argument_rate(index, snapshot_.time) - locator_.argument_rate(index, snapshot_.time - probe);
  if (!std::isfinite(uncertainty) ||
      !(std::abs(change) * uncertainty <= kGrazingShare * std::abs(speed) * probe)) {
    return {{}, index};
  }
  for (double& rate : timing.rates) rate /= -speed;
  if (journal_ != nullptr)
    timing.variable = journal_->derive(regime_->switch_arguments, index, arguments_, snapshot_, -1 / speed);
  return timing;
}

void Discontinuities::refuse_grazing(int index) const {
  throw Failure(
      "a condition in " + regime_->switches[index].owner +
          " only touches its threshold, so the solution has no derivative here. Simulate it without "
          "sensitivities, end before this time, or move the threshold",
      snapshot_.time);
}

// Moves the switches that time has moved, one by one. Returns whether the rates read any that moved.
bool Discontinuities::cross(std::span<const double> accuracy, std::vector<Timing>& trigger_timings) {
  const auto has_moved = [&](int k) {
    return !same_branch(branch_at(*regime_, k, arguments_.value(k)), branch_of(k)) &&
           !locator_.is_noise(k, arguments_.value(k));
  };
  const bool with_columns = snapshot_.shape.columns > 0;
  const std::vector<double> rates = with_columns ? current_rates() : std::vector<double>();
  if (with_columns) arguments_.differentiate();
  std::vector<std::pair<int, Timing>> moved;
  for (int k = 0; k < std::ssize(regime_->switches); ++k) {
    if (has_moved(k)) moved.emplace_back(k, with_columns ? timing_of(k, rates, accuracy) : Timing());
  }
  watch_chatter(moved.empty() ? "a condition"
                              : "a condition in " + regime_->switches[moved.front().first].owner);
  std::vector<double> branches_before;
  branches_before.reserve(regime_->switches.size());
  for (const Switch& which : regime_->switches) branches_before.push_back(snapshot_.branches[which.branch]);
  std::vector<bool> holds;
  holds.reserve(regime_->trigger_events.size());
  for (const int event : regime_->trigger_events) holds.push_back(triggered_[event]);
  for (const auto& [index, timing] : moved) {
    watch_timing(timing, regime_->switches[index].owner);
    if (!has_moved(index)) continue;
    if (const Switch& which = regime_->switches[index];
        which.tests_equality && branch_of(index) * arguments_.value(index) < 0) {
      caution_ = "a test for equality in " + which.owner +
                 " was passed at t = " + format_number(snapshot_.time) +
                 " without holding: a quantity that moves through a value does not equal it. Use >= or <=.";
    }
    flip(index, timing, accuracy);
    triggers_.evaluate(snapshot_.point());
    for (int trigger = 0; trigger < std::ssize(holds); ++trigger) {
      if (holds[trigger] == (triggers_.value(trigger) != 0)) continue;
      holds[trigger] = !holds[trigger];
      trigger_timings[trigger] = timing;
    }
  }
  for (int k = 0; k < std::ssize(branches_before); ++k) {
    const Switch& which = regime_->switches[k];
    if (which.in_rates && !same_branch(branches_before[k], branch_of(k)))
      lanes_changed_.set(which.branch % model_.lanes());
  }
  return lanes_changed_.any();
}

void Discontinuities::flip(int index, const Timing& timing, std::span<const double> accuracy) {
  move_with(timing);
  const bool grazes = timing.grazing_switch >= 0;
  const std::vector<double> before = grazes ? current_rates() : std::vector<double>();
  branch_of(index) = branch_at(*regime_, index, arguments_.value(index));
  settle_branches();
  if (settle_equations() && grazes) refuse_grazing(index);
  if (!grazes) return;
  // At a kink the rates do not jump, and no timing is needed.
  const std::vector<double> after = current_rates();
  for (size_t state = 0; state < after.size(); ++state) {
    const double jump = std::abs(after[state] - before[state]);
    if (jump > 1e-6 * std::abs(before[state]) && jump * (horizon_ - snapshot_.time) > 1e3 * accuracy[state]) {
      refuse_grazing(index);
    }
  }
}

// Moves the switches whose arguments have jumped since arguments_ was last evaluated. Returns whether any
// did.
bool Discontinuities::settle_branches() {
  std::vector<double> before(regime_->switches.size());
  int passes = 0;
  for (bool changed = true; changed; ++passes) {
    changed = false;
    for (int k = 0; k < std::ssize(before); ++k) before[k] = arguments_.value(k);
    arguments_.evaluate(snapshot_.point());
    for (int k = 0; k < std::ssize(before); ++k) {
      const double branch = branch_at(*regime_, k, arguments_.value(k));
      if (same_branch(arguments_.value(k), before[k]) || same_branch(branch, branch_of(k))) continue;
      branch_of(k) = branch;
      changed = true;
    }
  }
  return passes > 1;
}

// The switches see only the states that jump, so that one which has just crossed is not moved back by an
// error of the run. Returns whether any state jumps.
bool Discontinuities::settle_equations() {
  Consistency* consistency = dynamics_.consistency();
  if (consistency == nullptr) return false;
  const std::span<double> state = snapshot_.state();
  const std::vector<double> before(state.begin(), state.end());
  bool has_jumped = false;
  consistency->settle_state(snapshot_, corrector_.floors(), [&] {
    const std::vector<double> after(state.begin(), state.end());
    for (size_t i = 0; i < state.size(); ++i) {
      const double tolerance =
          corrector_.floors()[i] + corrector_.tolerances().relative * std::abs(before[i]);
      if (std::abs(after[i] - before[i]) <= kTolerancesOfAJump * tolerance) state[i] = before[i];
    }
    has_jumped = !std::ranges::equal(state, before);
    const bool has_switched = settle_branches();
    std::ranges::copy(after, state.begin());
    return has_switched;
  });
  // Without a jump the restart sees to the rest, and the other switches of this instant stay as they were
  // found.
  if (has_jumped || snapshot_.time == 0) {
    arguments_.evaluate(snapshot_.point());
  } else {
    std::ranges::copy(before, state.begin());
  }
  consistency->settle_columns(snapshot_, moving_with_.rates, moving_with_.variable);
  return has_jumped;
}

void Discontinuities::notice_triggers(const std::function<const Timing&(int)>& timing_of_trigger) {
  triggers_.evaluate(snapshot_.point());
  for (int trigger = 0; trigger < std::ssize(regime_->trigger_events); ++trigger) {
    const int event = regime_->trigger_events[trigger];
    const bool holds = triggers_.value(trigger) != 0;
    if (holds == triggered_[event]) continue;
    triggered_[event] = holds;
    if (holds) {
      schedule(event, timing_of_trigger(trigger));
    } else if (!model_.events[event].spec.persistent) {
      std::erase_if(pending_, [&](const Pending& pending) { return pending.event == event; });
    }
  }
}

// At the moving instant. With `plus_timing`, the rows are those of the time plus each value.
Discontinuities::Values Discontinuities::compute(const Functions& functions, bool plus_timing) {
  Values values{evaluate(functions, snapshot_, moving_with_.rates), {}};
  for (size_t column = 0; column < moving_with_.rates.size() && plus_timing; ++column)
    values.numbers.tangents[column] += moving_with_.rates[column];
  if (journal_ == nullptr) return values;
  Evaluator at(functions);
  at.evaluate(snapshot_.point());
  at.differentiate();
  values.variables.resize(functions.size());
  for (int k = 0; k < functions.size(); ++k)
    values.variables[k] =
        journal_->derive(functions, k, at, snapshot_, 1, moving_with_.variable, plus_timing);
  return values;
}

void Discontinuities::put(const Assignment& assignment, const Values& values) {
  write(assignment, values.numbers, snapshot_);
  for (size_t k = 0; k < values.variables.size(); ++k)
    journal_->add(Journal::Write{assignment.targets[k], values.variables[k]});
}

Discontinuities::Values Discontinuities::take_values(const Event& event) {
  find_ties(event.values.kinks, snapshot_, snapshot_.ties, moving_with_.rates);
  return compute(event.values.values);
}

void Discontinuities::schedule(int event, const Timing& timing) {
  const Event& which = model_.events[event];
  move_with(timing);
  Pending pending{event, snapshot_.time, timing, {}};
  if (which.spec.values_from_trigger_time) pending.values = take_values(which);
  if (which.delay) {
    auto [delay, variables] = compute(*which.delay, true);
    if (!(delay.values[0] >= 0)) {
      throw Failure("the delay of " + which.spec.name + " is " + format_number(delay.values[0]) +
                        ", but cannot be negative",
                    snapshot_.time);
    }
    pending.time += delay.values[0];
    if (is_zero(delay.tangents)) delay.tangents.clear();
    pending.timing.variable =
        variables.empty() || delay.tangents.empty() ? Journal::kZero : variables.front();
    pending.timing.rates = std::move(delay.tangents);
  }
  pending_.push_back(std::move(pending));
}

// Among the events that are due: that of the highest priority, or else the first that was triggered.
std::vector<Discontinuities::Pending>::iterator Discontinuities::most_urgent() {
  auto best = pending_.end();
  double highest = -kInfinity;
  for (auto pending = pending_.begin(); pending != pending_.end(); ++pending) {
    if (!is_due(*pending)) continue;
    double priority = -kInfinity;
    if (const auto& formula = model_.events[pending->event].priority) {
      Evaluator evaluator(*formula);
      evaluator.evaluate(snapshot_.point());
      priority = evaluator.value(0);
    }
    if (best == pending_.end() || priority > highest) {
      best = pending;
      highest = priority;
    }
  }
  return best;
}

void Discontinuities::assign(const Pending& pending) {
  const Event& event = model_.events[pending.event];
  move_with(pending.timing);
  put(event.values, event.spec.values_from_trigger_time ? pending.values : take_values(event));
  for (const Assignment& step : event.steps) put(step, compute(step.values));
  settle_branches();
  settle_equations();
}

void Discontinuities::execute(const Pending& pending) {
  if (pending.timing.grazing_switch >= 0) refuse_grazing(pending.timing.grazing_switch);
  watch_timing(pending.timing, model_.events[pending.event].spec.name);
  for (size_t c = 0; c < pending.timing.rates.size(); ++c)
    event_timings_[c] = std::max(event_timings_[c], std::abs(pending.timing.rates[c]));
  last_event_time_ = snapshot_.time;
  assign(pending);
  for (const Kinks* kinks : {&regime_->rate_kinks, &regime_->trigger_kinks})
    find_ties(*kinks, snapshot_, snapshot_.ties, moving_with_.rates);
  history_.push_back(pending.event);
  lanes_changed_.set(pending.event % model_.lanes());
  watch_for_zeno(pending.event);
  notice_triggers([&](int /*trigger*/) -> const Timing& { return pending.timing; });
}

bool Discontinuities::run_due_events() {
  int count = 0;
  for (auto next = most_urgent(); next != pending_.end(); next = most_urgent()) {
    const Pending pending = std::move(*next);
    pending_.erase(next);
    const std::string& name = model_.events[pending.event].spec.name;
    if (count == 0) watch_chatter(name);
    if (++count > kMaxEventsInAnInstant) {
      throw Failure(
          name + " is in an endless cascade of events that trigger each other. Give one of them a delay",
          snapshot_.time);
    }
    execute(pending);
  }
  return count > 0;
}

void Discontinuities::watch_timing(const Timing& timing, const std::string& owner) {
  if (timing.grazing_switch >= 0) return;
  const double time = snapshot_.time;
  const bool is_start = time <= kEpsilon * kEpsilon * horizon_;  // as when `time > 0` turns true
  const bool shares_instant = is_one_instant(std::exchange(last_time_, time), time);
  for (int c = 0; c < snapshot_.shape.columns; ++c) {
    const double rate = timing.rates.empty() ? 0 : timing.rates[c];
    const double before = std::exchange(last_timing_[c], rate);
    const double larger = std::max(std::abs(rate), std::abs(before));
    const double apart = std::abs(rate - before);
    if (shares_instant && apart > kSameTimingShare * larger)
      add_tie(snapshot_.ties, {c, owner, is_start ? 0 : time, is_start ? kInfinity : time / apart, larger});
  }
}

// Gaps that shrink by a steady ratio add up to a finite time, by which the event has fired infinitely often.
void Discontinuities::watch_for_zeno(int event) {
  ZenoWatch& watch = zeno_watches_[event];
  const double gap = snapshot_.time - watch.last_time;
  const double ratio = gap / watch.last_gap;
  const bool steady = ratio < 1 && std::abs(ratio - watch.last_ratio) < 1e-2 * (1 - ratio);
  watch = {snapshot_.time, gap, ratio, steady ? watch.shrinking + 1 : 0};
  const double limit = snapshot_.time + gap * ratio / (1 - ratio);
  if (watch.shrinking >= 2 && std::pow(ratio, watch.shrinking) < 1e-2 && limit <= horizon_) {
    const std::string what = model_.events[event].spec.name +
                             " fires ever faster, and infinitely often by t = " + format_number(limit);
    if (snapshot_.shape.columns > 0) {
      throw Failure(what + ", where the solution has no derivative. End the run before that time",
                    snapshot_.time);
    }
    caution_ =
        what + ". Its firings were followed down to the tolerances; the model may mean nothing after that.";
  }
}

void Discontinuities::watch_chatter(const std::string& culprit) {
  if (snapshot_.time - burst_start_ > kBurstShare * horizon_) {
    burst_start_ = snapshot_.time;
    burst_length_ = 0;
  }
  if (++burst_length_ > kMaxBurstLength) {
    throw Failure(
        culprit +
            " chatters: it switches without end, as in a sliding branch, where each side drives the state "
            "back to the other. Replace the switch with a steep smooth function, or give it hysteresis",
        snapshot_.time);
  }
}

}  // namespace kinsens
