#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "model/operations.hpp"
#include "solver/equations.hpp"

namespace kinsens {

// Tells a hopeless run long before it has used up its steps. A fast transient takes some hundreds of steps,
// or more in proportion to rtol^(-1/6), and then its steps grow again. So time is read once in such a period.
class Progress {
 public:
  enum class Verdict : uint8_t {
    kMoving,
    kStalled,   // as at a pole
    kCrawling,  // as along the edge of a formula's domain
  };

  void start(double horizon, long step_limit, double rtol) {
    horizon_ = horizon;
    step_limit_ = step_limit;
    period_ = std::lround(kSteps * std::max(1.0, std::pow(kUsualRtol / rtol, 1.0 / 6)));
  }

  // The run starts, or passes a switch or an event, after which time may count on a much finer scale.
  void restart(double time, const StepCounts& counts) {
    next_look_ = counts.steps + period_;
    rejected_ = counts.rejected_steps;
    origin_ = last_time_ = time;
    last_gain_ = kInfinity;
    steps_in_place_ = crawling_periods_ = 0;
  }

  Verdict judge(double time, const StepCounts& counts) {
    steps_in_place_ = time == std::exchange(time_before_, time) && time > origin_ ? steps_in_place_ + 1 : 0;
    if (steps_in_place_ > kMostStepsInPlace) return Verdict::kStalled;
    return counts.steps < next_look_ ? Verdict::kMoving : end_period(time, counts);
  }

 private:
  static constexpr double kSteps = 1000;
  static constexpr double kUsualRtol = 1e-8;
  static constexpr double kLeastShare = 1e-9;
  static constexpr int kMostStepsInPlace = 150;
  // A smooth solution has a few rejections in a hundred steps, however fast it is.
  static constexpr double kRejectedShare = 0.2;
  static constexpr double kHopeless = 100;  // times the step limit
  static constexpr int kMostCrawlingPeriods = 2;

  Verdict end_period(double time, const StepCounts& counts) {
    next_look_ = counts.steps + period_;
    const double gain = time - std::exchange(last_time_, time);
    const double gain_before = std::exchange(last_gain_, gain);
    if (gain_before < kLeastShare * (time - origin_) && gain <= gain_before) return Verdict::kStalled;
    const auto per_step = [&](long count) {
      return static_cast<double>(count) / static_cast<double>(period_);
    };
    const long rejected = counts.rejected_steps - std::exchange(rejected_, counts.rejected_steps);
    // At this pace the run would neither end nor double its length.
    const bool crawls = per_step(rejected) > kRejectedShare && gain < 2 * gain_before &&
                        kHopeless * per_step(step_limit_) * gain < std::min(horizon_ - time, time - origin_);
    crawling_periods_ = crawls ? crawling_periods_ + 1 : 0;
    return crawling_periods_ < kMostCrawlingPeriods ? Verdict::kMoving : Verdict::kCrawling;
  }

  double horizon_ = 0;
  long step_limit_ = 0;
  long period_ = 0;
  long next_look_ = 0;
  long rejected_ = 0;
  int steps_in_place_ = 0;
  int crawling_periods_ = 0;
  double time_before_ = 0;
  double origin_ = 0;
  double last_time_ = 0;
  double last_gain_ = kInfinity;
};

}  // namespace kinsens
