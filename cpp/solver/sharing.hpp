#pragma once

#include <array>
#include <exception>
#include <utility>

#include "linalg/lanes.hpp"
#include "solver/stepper.hpp"

namespace kinsens {

// Thrown by the run of a batch whose samples had better each have their own.
struct Parting : std::exception {};

// Watches whether a batch pays. Its steps suit the lane with the largest error, and the errors of the others
// tell how many of those steps they would have taken alone. It counts steps and never time, so that a batch
// ends the same way on every run.
//
// A lane whose sample has left is vacant, and repeats another lane, so that it costs no steps.
class Sharing {
 public:
  // With no `live` lanes, nothing is watched.
  void start(LaneSet live, int columns);
  [[nodiscard]] bool is_watching() const { return live_.any(); }
  [[nodiscard]] LaneSet live() const { return live_; }
  // The lane that the vacant ones repeat.
  [[nodiscard]] int twin() const { return twin_; }
  // Whether a sample has left since this was last asked.
  bool take_departure() { return std::exchange(has_departure_, false); }

  // A sample leaves once it has cost the others more than its own run so far would. Each of these throws a
  // Parting if too few would stay, or if the same holds of all.
  // `failed` is a lane whose rates were not finite in a recent attempt, or -1. `negative` have a state below
  // zero.
  void after_step(const Stepper& stepper, const StepCounts& counts, int failed, LaneSet negative);
  // All lanes start anew, for the sake of these.
  void restart_for(LaneSet lanes);
  void expel(int lane);

 private:
  [[nodiscard]] int sample_in(int lane) const { return live_[lane] ? lane : twin_; }
  void add_loss(double steps, LaneSet suspects);

  LaneSet live_;
  int twin_ = 0;
  bool has_departure_ = false;
  int departures_ = 0;
  long rejected_ = 0;
  // These count the steps of a single sample.
  double step_cost_ = 0;
  double loss_ = 0;                         // since the batch last paid, or lost a sample
  std::array<double, kBatch> own_steps_{};  // that each would have taken
  std::array<double, kBatch> blame_{};      // for the loss
};

}  // namespace kinsens
