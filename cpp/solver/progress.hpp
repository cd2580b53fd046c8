#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/operations.hpp"

namespace kinsens {

// Tells a run that crawls at a pole long before it has used up its steps. A fast transient takes some
// hundreds of steps, or more in proportion to rtol^(-1/6), and then its steps grow again.
class Progress {
 public:
  // The run starts, or passes a switch or an event, after which time may count on a much finer scale.
  void restart(double time, long steps, double rtol) {
    period_ = std::lround(kSteps * std::max(1.0, std::pow(kUsualRtol / rtol, 1.0 / 6)));
    next_look_ = steps + period_;
    origin_ = last_time_ = time;
    last_gain_ = kInfinity;
    steps_in_place_ = 0;
  }

  // Whether two periods in a row have hardly moved the time, and the second no more than the first. Or
  // whether many steps
  // have not moved it at all.
  bool has_stalled(double time, long steps) {
    steps_in_place_ = time == std::exchange(time_before_, time) && time > origin_ ? steps_in_place_ + 1 : 0;
    if (steps_in_place_ > kMostStepsInPlace) return true;
    if (steps < next_look_) return false;
    next_look_ = steps + period_;
    const double gain = time - last_time_;
    const bool stalled = last_gain_ < kLeastShare * (time - origin_) && gain <= last_gain_;
    last_time_ = time;
    last_gain_ = gain;
    return stalled;
  }

 private:
  static constexpr double kSteps = 1000;
  static constexpr double kUsualRtol = 1e-8;
  static constexpr double kLeastShare = 1e-9;
  static constexpr int kMostStepsInPlace = 150;

  int steps_in_place_ = 0;
  double time_before_ = 0;
  long period_ = 0;
  long next_look_ = 0;
  double origin_ = 0;
  double last_time_ = 0;
  double last_gain_ = kInfinity;
};

}  // namespace kinsens
