#pragma once

#include <span>
#include <vector>

#include "solver/dynamics.hpp"
#include "solver/step_polynomial.hpp"

namespace kinsens {

// The last time at which a state is not yet below the level.
double last_above(const StepPolynomial& step, int state, double level, double from, double to);

// Tells the states that the model takes below zero from those that only a step does. A state is *signed*
// once it has been set below zero, or has reached zero at a rate that is still negative there.
class Signs {
 public:
  Signs(const Model& model, Dynamics& dynamics);

  // What is negative in `state` is signed, and nothing else.
  void reset(std::span<const double> state);
  void set_signed(int state);
  [[nodiscard]] const std::vector<int>& signed_states() const { return signed_states_; }
  // Sees the end of each step.
  void follow(std::span<const double> state) {
    for (const int i : signed_states_) has_swung_[i] = has_swung_[i] || state[i] > 0;
  }
  // Whether a signed state has come back above zero.
  [[nodiscard]] bool has_swung(int state) const { return has_swung_[state]; }
  [[nodiscard]] bool is_signed(int state) const { return is_signed_[state]; }

  // The states that are not known to be signed, and lie below zero by more than `multiple` times `errors`.
  [[nodiscard]] std::vector<int> below_zero(std::span<const double> state, std::span<const double> errors,
                                            double multiple) const;
  // Those of the `negative` states whose rates would not take them there from zero.
  std::vector<int> not_driven(double time, std::span<const double> state, std::vector<int> negative);

  struct Overshoot {
    int state;
    double time;  // at which it reaches zero
  };
  // Sorts out the states that are `negative` at `to` on a step: each becomes signed, or has overshot.
  std::vector<Overshoot> overshoots(const StepPolynomial& step, double from, double to,
                                    const std::vector<int>& negative);

 private:
  Dynamics& dynamics_;
  std::vector<bool> is_signed_;
  std::vector<bool> has_swung_;
  std::vector<int> signed_states_;
  AlignedVector probe_;
  AlignedVector rates_;
};

}  // namespace kinsens
