#pragma once

#include <span>
#include <vector>

#include "solver/signs.hpp"
#include "solver/stepper.hpp"

namespace kinsens {

// The error past which a state with these two tolerances has received an amplified one. The local errors of
// many steps and states add up to less.
constexpr double amplified_error(double floor, double relative) { return 1e5 * floor + 1e3 * relative; }

// Follows the errors of the small states: those whose floor, not rtol, sets their tolerance.
//
// A relative error stays relative, but an absolute one can be amplified without bound: by growth from a
// trough or a seed, or by a rate that divides by the state. So the local errors of the small states are
// carried forward by du/dt = J u, with the corrector's own factors. What a state that is not small receives
// within its tolerance is dropped.
class SmallErrors {
 public:
  // `relay_of` is that of the model, or of a batch's single one.
  SmallErrors(PanelShape shape, std::span<const int> relay_of);

  void reset();
  // Starts anew from these errors.
  void restart(std::span<const double> errors);
  // Follows the step that has just been taken, and writes the larger of each error at its two ends.
  void follow(Stepper& stepper, const SparseMatrix& jacobian, const Signs& signs, std::span<double> errors);
  // A state is known to be off by this much.
  void raise(int state, double error);

  // The states whose errors have grown far past some tolerance, now or on the way here.
  [[nodiscard]] const std::vector<int>& suspects() const { return suspects_; }
  // The state whose error is the furthest past its tolerance, if there are suspects.
  [[nodiscard]] int worst() const { return worst_; }
  // Whether every suspect was still known to a few digits when it was found.
  [[nodiscard]] bool have_digits() const { return have_digits_; }
  // Whether an error has become so large that its linear estimate may lose track of it.
  [[nodiscard]] bool is_gross() const { return is_gross_; }

  // The states that the errors of `states` come from, with those themselves.
  [[nodiscard]] std::vector<int> sources(std::vector<int> states, const SparseMatrix& jacobian) const;

 private:
  // Returns whether a small state has a local error.
  bool measure(const Stepper& stepper);
  void carry(Corrector& corrector, const Signs& signs, double step);
  void find_persistence(const Signs& signs);
  void spare_relays(const SparseMatrix& jacobian);
  void accuse(const Corrector& corrector, const SparseMatrix& jacobian);

  PanelShape shape_;
  std::span<const int> relay_of_;
  std::vector<bool> is_active_;  // of each relay and lane
  bool any_ = false;
  bool is_written_ = false;   // the caller's errors may not be zero
  AlignedVector errors_;      // signed
  AlignedVector trend_;       // du/dt over the last step
  AlignedVector last_trend_;  // of the signed states, over the step before
  AlignedVector right_;
  AlignedVector carried_;
  std::vector<double> sizes_;  // of the states, after the last step and before it
  std::vector<double> last_sizes_;
  std::vector<double> persistence_;
  std::vector<double> local_;  // the errors of that step
  std::vector<int> suspects_;
  std::vector<bool> accused_;
  int worst_ = 0;
  bool is_gross_ = false;
  bool have_digits_ = true;
};

}  // namespace kinsens
