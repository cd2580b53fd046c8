#include "solver/input_guard.hpp"

namespace kinsens {
namespace {

constexpr double kShareOfRange = 0.25;

}  // namespace

void InputGuard::enclose(double from, double to) {
  bounds_[Tape::kTimeSlot] = {from, to};
  inputs_.tape.run(bounds_, 0);
}

void InputGuard::hold(const Snapshot& snapshot, double horizon) {
  safe_until_ = kInfinity;
  if (inputs_.slots.empty()) return;
  Registers registers = inputs_.tape.registers();
  inputs_.tape.load_fixed(registers, snapshot.point());
  const std::vector<bool> used = inputs_.tape.in_use(registers, inputs_.readers);
  bounds_ = std::vector<Interval>(registers.begin(), registers.end());
  enclose(snapshot.time, horizon);
  allowed_.clear();
  for (const int slot : inputs_.slots) {
    const Interval range = bounds_[slot];
    if (used[slot]) allowed_.emplace_back(slot, kShareOfRange * range.width() + 1e-12 * std::abs(range.high));
  }
  if (!allowed_.empty()) safe_until_ = snapshot.time;
}

bool InputGuard::resolves(double from, double to) {
  enclose(from, to);
  return std::ranges::none_of(allowed_,
                              [&](const auto& input) { return bounds_[input.first].width() > input.second; });
}

double InputGuard::limit(double time, double step) {
  if (time + step < safe_until_) return safe_until_;
  double length = std::max(8 * step, 1e-9 * time);
  while (time + length / 16 > time) {
    if (resolves(time, time + length)) {
      safe_until_ = time + length;
      return safe_until_;
    }
    length /= 2;
  }
  return kInfinity;  // a jump, which no step resolves
}

}  // namespace kinsens
