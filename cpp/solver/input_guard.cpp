#include "solver/input_guard.hpp"

namespace kinsens {
namespace {

constexpr double kShareOfRange = 0.25;
constexpr double kStepsAhead = 8;
constexpr double kMostStepsAhead = 128;
constexpr int kMaxHalvings = 64;
// A Hill function of a lower order has tails that the error test notices from afar.
constexpr double kSharpExponent = 5;

}  // namespace

void InputGuard::enter(const Regime& regime) {
  inputs_ = &regime.inputs;
  watched_.clear();
}

void InputGuard::set_parameters(const Snapshot& snapshot, double horizon) {
  safe_until_ = kInfinity;
  if (inputs_->list.empty()) return;
  steps_ahead_ = kStepsAhead;
  snapshot_ = &snapshot;
  horizon_ = horizon;
  const Tape& tape = inputs_->tape;
  Point point = snapshot.point();
  Registers registers = tape.registers();
  tape.load_fixed(registers, point);

  nearby_.resize(snapshot.parameters.size());
  for (const size_t k : tape.parameters_read()) {
    nearby_[k] = snapshot.parameters[k];
    if (snapshot.shape.columns > 0 && !snapshot.parameter_tangents[k].empty())
      nearby_[k] += (1e-9 * nearby_[k] + 1e-30) * (1 + 1 / static_cast<double>(k + 2));
  }
  point.parameters = nearby_;
  Registers moved_registers = registers;
  tape.load_fixed(moved_registers, point);

  const std::vector<bool> in_use = tape.in_use(registers, moved_registers, inputs_->formulas);
  used_.clear();
  std::ranges::copy_if(inputs_->list, std::back_inserter(used_), [&](const Inputs::Input& input) {
    return in_use[input.reader] &&
           (input.exponent < 0 || std::abs(registers[input.exponent]) >= kSharpExponent);
  });
  bounds_ = std::vector<Interval>(registers.begin(), registers.end());
  lowest_.clear();
  for (const int i : tape.states_read())
    lowest_.push_back(snapshot.data[i] < -snapshot.noise[i] ? -kInfinity : 0);
  find_ranges(snapshot.time);
}

void InputGuard::find_ranges(double time) {
  const Tape& tape = inputs_->tape;
  bounds_[Tape::kTimeSlot] = {time, horizon_};
  for (size_t k = 0; k < lowest_.size(); ++k) bounds_[Tape::kFirstStateSlot + k] = {lowest_[k], kInfinity};
  tape.run(bounds_, 0);
  allowed_.clear();
  std::vector<int> slots;
  for (const Inputs::Input& input : used_) {
    const Interval range = bounds_[input.slot];
    if (!std::isfinite(range.width())) continue;
    allowed_.emplace_back(input.slot, kShareOfRange * range.width() + 1e-12 * std::abs(range.high));
    slots.push_back(input.slot);
  }
  watched_.clear();
  program_.clear();
  for (const int slot : tape.cone(slots)) {
    if (tape.instruction(slot).op == Op::kState) watched_.push_back(slot - Tape::kFirstStateSlot);
    if (slot >= tape.first_varying_slot()) program_.push_back(slot);
  }
  safe_until_ = allowed_.empty() ? kInfinity : time;
}

Interval InputGuard::predicted(const StepPolynomial& recent, double from, double to, size_t k) const {
  const Interval range = recent.range(from, to, inputs_->tape.states_read()[k]);
  return {std::max(range.low, lowest_[k]), std::max(range.high, lowest_[k])};
}

// The prediction holds for about one step. Beyond that its bounds are widened in proportion.
bool InputGuard::resolves(double from, double to, double step, const StepPolynomial& recent) {
  bounds_[Tape::kTimeSlot] = {from, to};
  for (const int k : watched_) {
    const Interval near = predicted(recent, from, std::min(to, from + step), k);
    const double margin = near.width() * std::max((to - from) / step - 1, 0.1);
    bounds_[Tape::kFirstStateSlot + k] = {std::max(near.low - margin, lowest_[k]), near.high + margin};
  }
  for (const int slot : program_) inputs_->tape.enclose(bounds_, slot);
  return std::ranges::none_of(allowed_,
                              [&](const auto& input) { return bounds_[input.first].width() > input.second; });
}

double InputGuard::limit(double time, double step, const StepPolynomial& recent) {
  bool is_safe = time + step < safe_until_;
  for (const int k : watched_) {
    const int state = inputs_->tape.states_read()[k];
    if (lowest_[k] == 0 && recent.at(time, state) < -snapshot_->noise[state]) {
      lowest_[k] = -kInfinity;
      find_ranges(time);
      return limit(time, step, recent);
    }
    if (!is_safe) continue;
    const Interval next = predicted(recent, time, time + step, k);
    const Interval box = bounds_[Tape::kFirstStateSlot + k];
    is_safe = box.holds(next.low) && box.holds(next.high);
  }
  if (is_safe) return safe_until_;
  // Where the inputs change slowly beside the steps, each look reaches further than the last.
  double length = std::max(steps_ahead_ * step, 1e-9 * time);
  for (int halving = 0; halving < kMaxHalvings && time + length / 16 > time; ++halving) {
    if (resolves(time, time + length, step, recent)) {
      steps_ahead_ =
          std::clamp(halving == 0 ? 2 * steps_ahead_ : length / step, kStepsAhead, kMostStepsAhead);
      return safe_until_ = time + length;
    }
    length /= 2;
  }
  safe_until_ = time;
  return kInfinity;  // a jump, which no step resolves
}

}  // namespace kinsens
