#pragma once

#include <array>
#include <bitset>
#include <exception>

#include "solver/stepper.hpp"

namespace kinsens {

using Lanes = std::bitset<kBatch>;

// Thrown by the run of a batch that some lanes had better leave.
struct Parting : std::exception {
  explicit Parting(Lanes lanes = Lanes().set()) : leaving(lanes) {}

  Lanes leaving;
};

// Watches whether a batch pays. Its steps suit the lane with the largest error, and the errors of the others
// tell how many of those steps they would have taken alone. It counts steps and never time, so that a batch
// ends the same way on every run.
class Sharing {
 public:
  // The first `live` lanes hold samples, and the others repeat one. With none, nothing is watched.
  void start(int live, int columns);
  [[nodiscard]] bool is_watching() const { return live_ > 0; }

  // Each throws a Parting once the steps have cost much more than they have saved.
  // `failed` is a lane whose rates were not finite in a recent attempt, or -1.
  void after_step(const Stepper& stepper, const StepCounts& counts, int failed);
  // All lanes start anew, for the sake of these.
  void restart_for(Lanes lanes);

 private:
  void add_loss(double steps);

  int live_ = 0;
  double step_cost_ = 0;  // in steps of a single sample, as are the next two
  double loss_ = 0;       // since the batch last paid
  double spent_ = 0;      // until then
  long rejected_ = 0;
  std::array<double, kBatch> blame_{};
};

}  // namespace kinsens
