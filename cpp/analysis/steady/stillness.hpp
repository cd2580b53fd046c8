#pragma once

#include <span>
#include <vector>

#include "analysis/long_run.hpp"

namespace kinsens {

// How fast errors alone could move each state, where the integrator has these absolute tolerances.
std::vector<double> drift_bounds(const LongRun& long_run, const Snapshot& at, std::span<const double> floors);

// Watches a trajectory over stages, each as long as all before it, for its coming to rest.
class Stillness {
 public:
  // What the states did in one stage.
  struct Stage {
    std::vector<double> low;
    std::vector<double> high;
    std::vector<double> mean;
  };

  explicit Stillness(const LongRun& long_run) : long_run_(long_run) {}

  void start(const Snapshot& at);
  // The state at the end of a step of this length.
  void note(std::span<const double> state, double length);
  // `floors` are the integrator's absolute tolerances.
  void end_stage(const Snapshot& at, std::span<const double> floors);
  // Something is still to come, or has just happened.
  void disturb();

  // The largest relative swing in the last stage, of the states that are not passive.
  [[nodiscard]] double motion() const { return motion_; }
  // Whether those repeated the swings of the stage before.
  [[nodiscard]] bool repeats() const;
  // Whether they have long been calm and none is creeping, and each passive state is calm too or grows for
  // good.
  [[nodiscard]] bool is_still(const Snapshot& at, std::span<const double> floors, bool has_stalled);
  // The state whose last swing was largest beside its size; a passive one only if all others are calm.
  [[nodiscard]] int most_restless() const;
  // Whether it went clearly up and down in the last stage.
  [[nodiscard]] bool turns(int state) const;

  [[nodiscard]] const Stage& last_stage() const { return last_; }
  [[nodiscard]] const std::vector<double>& peaks() const { return peaks_; }
  [[nodiscard]] double swing(int state) const { return last_.high[state] - last_.low[state]; }
  // These are for a trajectory that is still.
  [[nodiscard]] double calm_since() const { return calm_since_; }
  [[nodiscard]] bool vanishes(int state) const;
  // 1 or -1 for a passive state that grows without bound, and otherwise 0.
  [[nodiscard]] int growth(int state) const { return growth_[state]; }

 private:
  [[nodiscard]] double size(int state) const;
  [[nodiscard]] bool keeps_its_course(int state) const;
  [[nodiscard]] bool is_calm(int state, double floor) const;

  const LongRun& long_run_;
  Stage present_;
  Stage last_;
  Stage before_;
  double began_ = 0;
  double length_ = 0;           // of the last stage
  double noted_ = 0;            // the time in the present mean
  std::vector<double> state_;   // at the end of the last stage
  std::vector<double> change_;  // over it
  std::vector<double> peaks_;
  std::vector<int> course_;  // the stages for which the change has kept its sign, and not shrunk
  std::vector<int> growth_;
  double motion_ = 0;
  int calm_stages_ = 0;
  double calm_since_ = 0;
  std::vector<double> first_calm_state_;
};

}  // namespace kinsens
