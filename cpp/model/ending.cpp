#include "model/ending.hpp"

namespace kinsens {
namespace {

constexpr double kNegligibleChange = 1e-10;
constexpr int kCellHalvings = 48;

}  // namespace

Ending& Ending::operator&=(const Ending& other) {
  from = std::max(from, other.from);
  until = std::min(until, other.until);
  return *this;
}

Endings::Endings(const Functions& functions, const Point& point, double since)
    : functions_(functions),
      first_octave_(std::ilogb(since)),
      present_octave_(std::ilogb(std::min(std::max(since, point.time), Ending::kFar / 8))) {
  Evaluator evaluator(functions);
  evaluator.evaluate(point);
  evaluator.differentiate();
  registers_ = std::vector<Interval>(evaluator.registers().begin(), evaluator.registers().end());
  seen_.resize(registers_.size());
  reads_time_.resize(registers_.size());
  reads_time_[Tape::kTimeSlot] = true;
  for (int slot = functions.tape().first_varying_slot(); slot < std::ssize(registers_); ++slot) {
    const auto [op, arguments] = functions.tape().instruction(slot);
    for (int k = 0; k < arity(op); ++k) reads_time_[slot] = reads_time_[slot] || reads_time_[arguments[k]];
  }
}

Ending Endings::of_state_slopes(int function) {
  Ending all;
  for (const auto& slope : functions_.slopes(function)) {
    if (slope.kind == Op::kState) all &= of_slot(slope.slot);
  }
  return all;
}

Ending Endings::of_parameter_slopes(int function, const std::vector<bool>& moved) {
  Ending all;
  for (const auto& slope : functions_.slopes(function)) {
    if (slope.kind == Op::kParameter && moved[slope.index]) all &= of_slot(slope.slot);
  }
  return all;
}

Interval Endings::bounds(double from, double to) {
  registers_[Tape::kTimeSlot] = {from, to};
  for (const int slot : program_) functions_.tape().enclose(registers_, slot);
  return registers_[slot_];
}

// Bounds are too wide where the time comes in twice, as in t / (K + t), but then they shrink with the cell.
// So the half with the wider bounds is followed, down to a feature or to nothing.
bool Endings::changes_within(double from, double to, double limit, double tolerance) {
  const auto is_near = [&](Interval range) {
    return range.low >= limit - tolerance && range.high <= limit + tolerance;
  };
  Interval range = bounds(from, to);
  if (!is_near(range) && !is_near(bounds(from, from))) return true;
  for (int halving = 0; halving < kCellHalvings && !is_near(range); ++halving) {
    const double middle = (from + to) / 2;
    if (!is_near(bounds(middle, middle))) return true;
    const Interval early = bounds(from, middle);
    const Interval late = bounds(middle, to);
    const bool is_early = !(late.width() > early.width());
    range = is_early ? early : late;
    (is_early ? to : from) = middle;
  }
  return !is_near(range);
}

// The cells are octaves of the time, from the farthest back.
Ending Endings::of_slot(int slot) {
  if (!reads_time_[slot]) return {};
  slot_ = slot;
  program_ = cone_of(std::array{slot}, seen_, [&](int read) { return functions_.tape().instruction(read); });
  std::erase_if(program_, [&](int read) { return !reads_time_[read] || read == Tape::kTimeSlot; });
  int last = first_octave_;
  double limit = kNaN;
  double peak = 0;
  for (int octave = first_octave_; octave <= std::ilogb(Ending::kFar); ++octave) {
    const double value = bounds(std::ldexp(1.0, octave), std::ldexp(1.0, octave)).low;
    if (!std::isfinite(value)) continue;
    last = octave;
    limit = value;
    peak = std::max(peak, std::abs(value));
  }
  const auto changes = [&](int octave) {
    return changes_within(std::ldexp(1.0, octave), std::ldexp(2.0, octave), limit, kNegligibleChange * peak);
  };
  // A formula overflows in its parts, such as the exponentials of a sigmoid, an octave before it shows.
  --last;
  if (last < present_octave_ || changes(last) || changes(last - 1)) return {kInfinity};
  int octave = last - 2;
  while (octave >= present_octave_ && !changes(octave)) --octave;
  return {octave < present_octave_ ? 0 : std::ldexp(2.0, octave), std::ldexp(1.0, last)};
}

}  // namespace kinsens
