#pragma once

#include <vector>

#include "solver/snapshot.hpp"
#include "solver/step_polynomial.hpp"

namespace kinsens {

// Keeps a step from passing over a brief smooth input, such as a Gaussian that reaches a system at rest.
// No step may cover more than a part of the range that any of the model's inputs has in the rest of the run.
// A step then ends on the input's flank, where the error test sees it.
class InputGuard {
 public:
  explicit InputGuard(const Model& model) : inputs_(&model.inputs) {}

  // Guards the inputs of this regime, once it has been given parameters.
  void enter(const Regime& regime);
  // An input is passed over if its factor is zero, unless that moves with a column.
  // It keeps a reference to the snapshot.
  void set_parameters(const Snapshot& snapshot, double horizon);
  [[nodiscard]] bool needs_state() const { return !watched_.empty(); }
  // The time that a step from `time` must not pass. `step` is a guess at its length, and `recent` the last
  // step, which predicts the state.
  double limit(double time, double step, const StepPolynomial& recent);

 private:
  void find_ranges(double time);
  [[nodiscard]] Interval predicted(const StepPolynomial& recent, double from, double to, size_t k) const;
  bool resolves(double from, double to, double step, const StepPolynomial& recent);

  const Inputs* inputs_;
  const Snapshot* snapshot_ = nullptr;
  double horizon_ = 0;
  std::vector<Interval> bounds_;  // the registers; those of the states are the box in which steps are safe
  std::vector<double> nearby_;    // the parameters, moved a little
  std::vector<Inputs::Input> used_;
  std::vector<std::pair<int, double>> allowed_;  // the slot of an input, and the change that a step may cover
  std::vector<double> lowest_;                   // of each state that is read: zero, unless it has been below
  std::vector<int> watched_;                     // those among them that the inputs in `allowed_` read
  std::vector<int> program_;                     // the slots of the results that those inputs need
  double steps_ahead_ = 0;
  double safe_until_ = 0;
};

}  // namespace kinsens
