#include "solver/switch_locator.hpp"

#include "solver/dynamics.hpp"

namespace kinsens {
namespace {

// Bounds cannot show that x - y stays zero while both vary. After this many halvings in one step, a piece is
// judged by its end alone.
constexpr int kMaxSplits = 300;
// An argument creeps if a step moves it by less than this multiple of its error, and it has then crossed
// only when it is past by the second.
constexpr double kCreeping = 100;
constexpr double kErrorsPast = 10;

}  // namespace

SwitchLocator::SwitchLocator(const Model& model)
    : regime_(&model),
      arguments_(model.switch_arguments),
      state_(needs_state() ? model.state_count() : 0),
      state_rates_(state_.size()),
      margins_(model.switches.size()) {}

void SwitchLocator::enter(const Regime& regime) {
  regime_ = &regime;
  arguments_ = Evaluator(regime.switch_arguments);
  margins_.assign(regime.switches.size(), 0.0);
}

void SwitchLocator::set_parameters(const Snapshot& snapshot) {
  snapshot_ = &snapshot;
  if (regime_->switches.empty()) return;
  arguments_.evaluate(snapshot.point());
  bounds_ = std::vector<Interval>(arguments_.registers().begin(), arguments_.registers().end());
}

void SwitchLocator::read_state(double time, std::span<double> state) const {
  for (const int index : regime_->switch_arguments.tape().states_read())
    state[index] = polynomial_.at(time, index);
}

void SwitchLocator::move_to(double time) {
  read_state(time, state_);
  arguments_.move_to({time, state_, {}, {}, snapshot_->noise});
}

double SwitchLocator::argument_rate(int index, double time) {
  enclose(time, time, true);
  return enclose_rate(index).low;
}

void SwitchLocator::enclose(double from, double to, bool with_slopes) {
  const Tape& tape = regime_->switch_arguments.tape();
  bounds_[Tape::kTimeSlot] = {from, to};
  int slot = Tape::kFirstStateSlot;
  for (const int index : tape.states_read()) {
    const auto [value, rate] = polynomial_.between(from, to, index);
    bounds_[slot++] = value;
    state_rates_[index] = rate;
  }
  tape.run(bounds_, Functions::kValueStage);
  if (with_slopes) tape.run(bounds_, Functions::kSlopeStage);
}

Interval SwitchLocator::enclose_rate(int index) const {
  Interval rate;
  for (const auto& [kind, state, slot, leaf_slot] : regime_->switch_arguments.slopes(index)) {
    if (kind == Op::kTime) rate = rate + bounds_[slot];
    if (kind == Op::kState) rate = rate + bounds_[slot] * state_rates_[state];
  }
  return rate;
}

// A switch never decreases with its argument, so the ends of the interval decide.
bool SwitchLocator::holds(int index, Interval argument, double margin) const {
  const double branch = branch_of(index);
  if (std::isnan(branch)) return std::isnan(argument.low);
  return branch_at(*regime_, index, argument.low + margin) >= branch &&
         branch_at(*regime_, index, argument.high - margin) <= branch;
}

// Those that may leave their branch, by the plain bounds and by the mean value theorem.
std::vector<SwitchLocator::Suspect> SwitchLocator::narrow(const std::vector<Suspect>& suspects, double from,
                                                          double to) {
  enclose(from, to, true);
  move_to(from + (to - from) / 2);
  std::vector<Suspect> left;
  for (const auto [index, known_monotone] : suspects) {
    const Interval rate = enclose_rate(index);
    const Interval centered =
        Interval(arguments_.value(index)) + rate * Interval((from - to) / 2, (to - from) / 2);
    const bool monotone = known_monotone || rate.low >= 0 || rate.high <= 0 || std::isnan(branch_of(index));
    if (monotone || !(holds(index, bounds_[regime_->switch_arguments.slot(index)], margins_[index]) ||
                      holds(index, centered, margins_[index]))) {
      left.push_back({index, monotone});
    }
  }
  return left;
}

std::optional<double> SwitchLocator::search(const std::vector<Suspect>& suspects, double from, double to) {
  const std::vector<Suspect> left = narrow(suspects, from, to);
  const double middle = from + (to - from) / 2;
  if (std::ranges::all_of(left, &Suspect::monotone) || --budget_ < 0 || middle <= from || middle >= to) {
    return bisect(left, from, to);
  }
  const std::optional<double> early = search(left, from, middle);
  return early ? early : search(left, middle, to);
}

std::optional<double> SwitchLocator::bisect(std::vector<Suspect> suspects, double from, double to) {
  move_to(to);
  std::erase_if(suspects, [&](Suspect suspect) {
    return holds(suspect.index, Interval(arguments_.value(suspect.index)), margins_[suspect.index]);
  });
  if (suspects.empty()) return std::nullopt;
  for (const Suspect suspect : suspects) margins_[suspect.index] = 0;
  // Only a crossing at t = 0 gets so far before its last bit. A pulse may start there, and be very brief.
  const bool reads_state = std::ranges::any_of(
      suspects, [&](Suspect suspect) { return regime_->switches[suspect.index].reads_state; });
  const double resolution = (reads_state ? 1e-20 : 1e-60) * (to - from);
  while (to - from > resolution) {
    const double middle = from + (to - from) / 2;
    if (middle <= from || middle >= to) break;
    move_to(middle);
    const bool all_hold = std::ranges::all_of(suspects, [&](Suspect suspect) {
      // Whether a state lands on its threshold exactly is luck, so it always goes straight to the far side.
      const Switch& which = regime_->switches[suspect.index];
      const double argument = arguments_.value(suspect.index);
      return (which.reads_state && which.op == Op::kSign && argument == 0) ||
             holds(suspect.index, Interval(argument), 0);
    });
    (all_hold ? from : to) = middle;
  }
  return to;
}

std::optional<double> SwitchLocator::first_crossing(double from, double to, std::span<const double> floors,
                                                    double rtol) {
  if (to <= from) return std::nullopt;
  std::ranges::fill(margins_, 0.0);
  enclose(from, to, false);
  std::vector<Suspect> suspects;
  for (int index = 0; index < std::ssize(regime_->switches); ++index) {
    if (!holds(index, bounds_[regime_->switch_arguments.slot(index)], 0)) suspects.push_back({index, false});
  }
  if (suspects.empty()) return std::nullopt;
  move_to(to);
  arguments_.differentiate();
  for (const auto [index, monotone] : suspects) {
    double margin = 0;
    double error = 0;
    for (const auto& slope : regime_->switch_arguments.slopes(index)) {
      if (slope.kind != Op::kState) continue;
      margin += std::abs(arguments_.slope(slope)) *
                (floors[slope.index] + 16 * kEpsilon * std::abs(state_[slope.index]));
      error += rtol * std::abs(arguments_.slope(slope) * state_[slope.index]);
    }
    // A state that settles on a threshold passes it by the error of the run.
    if (bounds_[regime_->switch_arguments.slot(index)].width() < kCreeping * error)
      margin += kErrorsPast * error;
    // What is exactly zero, such as a species that nothing has made yet, has no noise.
    const bool on_zero = regime_->switches[index].op == Op::kSign && branch_of(index) == 0;
    margins_[index] = std::isfinite(margin) && !on_zero ? margin : 0;
  }
  budget_ = kMaxSplits;
  return search(suspects, from, to);
}

}  // namespace kinsens
