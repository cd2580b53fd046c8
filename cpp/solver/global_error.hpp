#pragma once

#include <array>
#include <vector>

#include "solver/stepper.hpp"

namespace kinsens {

// A rough estimate of what the local errors of the states that are not small add up to, by du/dt = J u. A
// model that passes close to a saddle or to an explosion magnifies them by many decades, and a long
// oscillation drifts. The factors in hand are old and may be inexact, so this only raises a suspicion.
class GlobalError {
 public:
  // The rates of an autonomous model depend on time only through switches.
  GlobalError(PanelShape shape, bool is_autonomous);

  void start();
  // The solution goes on from `state`.
  void restart(std::span<const double> state);
  // Follows the step that has just been taken.
  void follow(Stepper& stepper);

  // The largest error so far, as a share of its state's peak until then.
  [[nodiscard]] double largest() const { return largest_; }

 private:
  void carry(Corrector& corrector, double step);
  void review(const Corrector& corrector, double step);

  int count_;
  int lanes_;
  bool is_autonomous_;
  AlignedVector across_;  // u = across + shift velocity
  std::array<double, kBatch> shifts_{};
  AlignedVector solved_;
  std::vector<double> state_;
  std::vector<double> velocity_;
  double time_owed_ = 0;
  long steps_ = 0;
  double largest_ = 0;
};

}  // namespace kinsens
