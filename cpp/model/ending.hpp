#pragma once

#include "model/functions.hpp"

namespace kinsens {

// When formulas stop changing with the time, while the states and the parameters stay as they are.
struct Ending {
  static constexpr double kFar = 0x1p80;

  [[nodiscard]] bool is_endless() const { return std::isinf(from); }
  // That of two formulas together.
  Ending& operator&=(const Ending& other);

  double from = 0;      // infinite if they never do
  double until = kFar;  // a time at which they have their limits, and do not overflow yet
};

// Looks ahead from a point. A change counts if it is not negligible beside the formula's largest value since
// the time `since`, which is positive.
class Endings {
 public:
  Endings(const Functions& functions, const Point& point, double since);

  [[nodiscard]] bool reads_time(int function) const { return reads_time_[functions_.slot(function)]; }
  Ending of_value(int function) { return of_slot(functions_.slot(function)); }
  // Of its slopes by the states, or by the parameters that are `moved`.
  Ending of_state_slopes(int function);
  Ending of_parameter_slopes(int function, const std::vector<bool>& moved);

 private:
  Ending of_slot(int slot);
  Interval bounds(double from, double to);
  bool changes_within(double from, double to, double limit, double tolerance);

  const Functions& functions_;
  std::vector<Interval> registers_;
  std::vector<bool> reads_time_;  // by slot
  int first_octave_;
  int present_octave_;
  int slot_ = 0;
  std::vector<int> program_;  // of that slot
  std::vector<bool> seen_;
};

}  // namespace kinsens
