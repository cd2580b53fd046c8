#pragma once

#include <functional>
#include <vector>

#include "solver/dynamics.hpp"
#include "solver/switch_locator.hpp"

namespace kinsens {

// Times that differ by no more than this share, as 0.1 + 0.2 and 0.3 do, are one instant.
constexpr double kSameInstant = 8 * kEpsilon;

// What happens at an instant: switches move, events are triggered and executed, and the sensitivities jump.
//
// The instant t* moves along each column at a rate that we call its timing. Within the instant the panel
// holds the derivative of x(t*), which is S + f timing, and every assignment is differentiated as it stands.
// Leaving the instant with the new f then gives the jump (f before - f after) timing.
class Discontinuities {
 public:
  Discontinuities(const Model& model, Snapshot& snapshot, Dynamics& dynamics, SwitchLocator& locator);

  // Sets the modes. Triggers that hold either fire, as at t = 0, or count as having held before.
  void start(double horizon, bool fire_initial_events);

  // When the next delayed event is due.
  [[nodiscard]] double next_due() const;

  // Handles the snapshot's time, at which switches may have moved if `crossed`. `accuracy` is the error of
  // each state. Returns whether the solution or its equations have changed.
  bool handle(bool crossed, std::span<const double> accuracy);

  // The events executed so far, in order.
  [[nodiscard]] const std::vector<int>& history() const { return history_; }
  [[nodiscard]] const std::string& caution() const { return caution_; }
  // Takes the columns out of the events that are waiting.
  void forget_columns();

 private:
  struct Timing {
    std::vector<double> rates;  // empty if all are zero
    int grazing_switch = -1;    // if set, there is no timing
  };
  struct Pending {
    int event;
    double time;
    Timing timing;
    Evaluated values;
    double triggered_at;

    [[nodiscard]] bool has_waited() const { return time > triggered_at; }
  };
  // The times at which one event has fired, as far as they close in on a limit.
  struct Rhythm {
    double last_time = -kInfinity;
    double last_gap = kInfinity;
    double last_ratio = 0;
    int shrinking = 0;
  };

  std::vector<double> current_rates();
  Timing timing_of(int index, std::span<const double> rates, std::span<const double> accuracy);
  void move_with(const Timing& timing);
  [[noreturn]] void refuse_grazing(int index) const;
  bool cross(std::span<const double> accuracy, std::vector<Timing>& trigger_timings);
  void flip(int index, const Timing& timing, std::span<const double> accuracy);
  void settle_modes();
  void notice_triggers(const std::function<const Timing&(int)>& timing_of_event);
  void schedule(int event, const Timing& timing);
  std::vector<Pending>::iterator most_urgent();
  [[nodiscard]] bool is_due(const Pending& pending) const {
    return pending.time <= snapshot_.time * (1 + kSameInstant);
  }
  void assign(const Pending& pending);
  void execute(const Pending& pending);
  bool run_due_events();
  void watch_rhythm(int event);
  void watch_chatter(const std::string& culprit);

  // In event_ties.cpp. Returns the places in pending_ of the events that are due with another timing.
  std::vector<size_t> require_harmless_ties(const Pending& next);
  Snapshot rehearse(const Pending& first, Pending second, bool in_turn);
  void retake_values(Pending& pending);

  const Model& model_;
  Snapshot& snapshot_;
  Dynamics& dynamics_;
  SwitchLocator& locator_;
  Evaluator arguments_;
  Evaluator triggers_;
  double horizon_ = 0;

  std::vector<double> moving_with_;  // the timing that the panel holds at present
  std::vector<bool> triggered_;
  std::vector<Pending> pending_;
  std::vector<int> history_;
  std::vector<Rhythm> rhythms_;
  std::string caution_;
  double burst_start_ = 0;
  int burst_length_ = 0;
};

}  // namespace kinsens
