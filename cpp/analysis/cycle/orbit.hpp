#pragma once

#include <vector>

#include "analysis/cycle/shooting.hpp"
#include "analysis/extremes.hpp"
#include "analysis/outputs.hpp"

namespace kinsens {

// A cycle's states and outputs at any time. Times here count from the cycle's start, and wrap around.
class Orbit {
 public:
  struct Node {
    double time;
    double weight;  // of a mean over the period
  };
  // An instant at which the solution or its equations change, with its two sides.
  struct Jump {
    double time;
    std::array<Reading, 2> outputs;
  };
  struct Peak {
    double time;
    double value;
    int jump = -1;  // if it is at one,
    int side = 0;   // and on which side
  };

  // The nodes are dense enough for `harmonics`.
  Orbit(const Flow& flow, const Cycle& cycle, const Outputs& outputs, int harmonics);

  [[nodiscard]] bool is_forced() const { return cycle_.forced; }
  [[nodiscard]] double wrapped(double time) const {
    return time - cycle_.period * std::floor(time / cycle_.period);
  }
  [[nodiscard]] StepPolynomial::Sample at(double time) const;
  // With the model's own time, in the first lap or so many later.
  [[nodiscard]] Snapshot point(double time, double laps = 0) const;
  [[nodiscard]] bool is_waiting(double time) const { return trace_.is_waiting[piece_at(time)]; }
  // Of each output: whether it reads only what returns. The others read as zero.
  [[nodiscard]] const std::vector<bool>& repeating() const { return is_repeating_; }
  [[nodiscard]] Reading outputs_at(double time) const;
  // That of each output. A state's error shows in how far two laps differ.
  [[nodiscard]] std::vector<double> resolution_at(double time) const;
  // Gauss's rule on the integrator's own steps, which resolve spikes and end at switches.
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<Jump>& jumps() const { return jumps_; }
  // The one nearest to a time, and how far away it is; -1 and infinity if there is none.
  [[nodiscard]] std::pair<int, double> nearest_jump(double time) const;
  // That of the integrator.
  [[nodiscard]] double step_at(double time) const {
    return trace_.path.pieces()[piece_at(time)].polynomial.length;
  }

  // The largest value of each output if `sign` is 1, and the smallest if it is -1.
  [[nodiscard]] std::vector<Peak> extremes(double sign) const;
  // The first state whose relative swing is not far below the largest.
  [[nodiscard]] int clearest_state() const;
  // The last time before its peak at which a state rises through its mean.
  [[nodiscard]] double rise_through_mean(int state) const;

 private:
  [[nodiscard]] double in_second_lap(double time) const {
    return cycle_.start.time + cycle_.period + wrapped(time);
  }
  [[nodiscard]] int piece_at(double time) const { return trace_.path.piece_at(in_second_lap(time)); }
  void find_repeating_outputs();
  void find_jumps();
  [[nodiscard]] Reading read(double time, const StepPolynomial::Sample& sample,
                             std::span<const double> parameters) const;
  // The time of a node, where indices past either end continue into the next lap.
  [[nodiscard]] double node_time(std::ptrdiff_t index) const;

  const Flow& flow_;
  const Cycle& cycle_;
  const Outputs& outputs_;
  Trace trace_;  // of two laps; the second is read, since an integration begins with steps of low order
  std::vector<double> gains_;  // of each parameter in a lap
  std::vector<bool> is_repeating_;
  std::vector<Node> nodes_;
  std::vector<Jump> jumps_;
};

}  // namespace kinsens
