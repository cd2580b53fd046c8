#pragma once

#include "solver/signs.hpp"
#include "solver/small_errors.hpp"

namespace kinsens {

// The default error control. A small state is held to an absolute floor, which costs little. This watches
// whether its error comes to matter, and if so throws a Refinement; or a Failure, if no floor is low enough.
class Consequences {
 public:
  // It keeps the errors of `snapshot` up to date.
  Consequences(const Model& model, Snapshot& snapshot, Stepper& stepper, Dynamics& dynamics,
               const Signs& signs);

  void start(double horizon);
  void extend(double horizon) { horizon_ = horizon; }
  void restart() { errors_.restart(snapshot_.errors); }
  void after_step(double time);
  // After the events that are listed in `executed`, and the periods that have `begun`, changed the snapshot.
  void after_changes(std::span<const int> executed, std::span<const Period> begun);
  // The solution is about to be reported.
  void before_output(double time);
  // The steps keep taking a state below zero, or have done so by this much.
  void overshoots(int state);
  void raise(int state, double error);

 private:
  void demand(std::span<const int> states, bool has_digits = false) const;
  void require_harmless(double time) const;
  [[nodiscard]] bool is_lost(int state) const;
  void follow_growth(std::vector<int> states, double rate, double time) const;
  void watch_growth(double time) const;
  // `small` has the signed states of the lane that have errors, if any of them is lost.
  void watch_growth_of_pools(double time) const;
  void watch_growth_in(int lane, const std::vector<int>& small, double time) const;
  void watch_switches(double time);
  [[nodiscard]] bool switching_matters(Snapshot at, const std::vector<double>& other_branches) const;
  [[noreturn]] void refuse(int state, const std::string& consequence, double time) const;

  const Model& model_;
  Snapshot& snapshot_;
  Stepper& stepper_;
  Dynamics& dynamics_;
  const Signs& signs_;
  SmallErrors errors_;
  double horizon_ = 0;
  std::vector<double> last_state_;  // of those that switches read
  int switches_rest_ = 0;           // the steps until they are examined again
};

}  // namespace kinsens
