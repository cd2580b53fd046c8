#pragma once

#include <vector>

#include "solver/snapshot.hpp"

namespace kinsens {

// Keeps a step from passing over a brief smooth input, such as a Gaussian that reaches a system at rest.
// No step may cover more than a part of the range that any curved function of time has in the rest of the
// run. A step then ends on the input's flank, where the error test sees it.
class InputGuard {
 public:
  explicit InputGuard(const Model& model) : inputs_(model.inputs) {}

  void hold(const Snapshot& snapshot, double horizon);
  // The time that a step from `time` must not pass. `step` is only a guess at its length.
  double limit(double time, double step);

 private:
  void enclose(double from, double to);
  bool resolves(double from, double to);

  const TimeInputs& inputs_;
  std::vector<Interval> bounds_;
  std::vector<std::pair<int, double>>
      allowed_;  // the slot of each input in use, and the change that a step may cover
  double safe_until_ = 0;
};

}  // namespace kinsens
