#pragma once

#include <functional>
#include <vector>

#include "linalg/lanes.hpp"
#include "solver/corrector.hpp"
#include "solver/dynamics.hpp"
#include "solver/journal.hpp"
#include "solver/slow_motion.hpp"
#include "solver/switch_locator.hpp"

namespace kinsens {

// Times that differ by no more than this share, as 0.1 + 0.2 and 0.3 do, are one instant.
constexpr double kSameInstant = 8 * kEpsilon;

inline bool is_one_instant(double earlier, double later) { return later - earlier <= kSameInstant * later; }

// What happens at an instant: switches move, events are triggered and executed, and the sensitivities jump.
//
// The instant t* moves along each column at a rate that we call its timing. Within the instant the panel
// holds the derivative of x(t*), which is S + f timing, and every assignment is differentiated as it stands.
// Leaving the instant with the new f then gives the jump (f before - f after) timing. Changes that share an
// instant but not its timing are noted among the snapshot's ties. After each change the algebraic equations
// are solved again, before any trigger is read.
class Discontinuities {
 public:
  Discontinuities(const Model& model, Snapshot& snapshot, Dynamics& dynamics, SwitchLocator& locator,
                  const Corrector& corrector);

  // Follows the switches and triggers of this regime. A run starts in that of the whole model.
  void enter(const Regime& regime);
  // Sets the branches. Triggers that hold either fire, as at t = 0, or count as having held before.
  void start(double horizon, bool fire_initial_events);
  void extend(double horizon) { horizon_ = horizon; }
  void write_to(Journal* journal) { journal_ = journal; }

  // When the next delayed event or period is due.
  [[nodiscard]] double next_due() const;

  // Handles the snapshot's time, at which switches may have moved if `crossed`. `accuracy` is the error of
  // each state. Returns whether the solution or its equations have changed.
  bool handle(bool crossed, std::span<const double> accuracy, SlowMotion motion);

  // Of a batch: those in which that moved a switch of the rates, or executed an event.
  [[nodiscard]] LaneSet lanes_changed() const { return lanes_changed_; }

  // The events executed so far, in order.
  [[nodiscard]] const std::vector<int>& history() const { return history_; }
  [[nodiscard]] const std::string& caution() const { return caution_; }
  [[nodiscard]] double last_event_time() const { return last_event_time_; }
  // How each column moves the last switch or event.
  [[nodiscard]] const std::vector<double>& last_timing() const { return last_timing_; }
  // For each column, the fastest that it has moved an event.
  [[nodiscard]] const std::vector<double>& event_timings() const { return event_timings_; }
  // Of a run with one column: the most that it has moved each state just before an instant.
  [[nodiscard]] const std::vector<double>& steepest() const { return steepest_; }
  // Takes the columns out of the events that are waiting.
  void forget_columns();

 private:
  struct Timing {
    std::vector<double> rates;  // empty if all are zero
    int grazing_switch = -1;    // if set, there is no timing
    Journal::Variable variable = Journal::kZero;
  };
  struct Values {
    Evaluated numbers;
    std::vector<Journal::Variable> variables;
  };
  struct Pending {
    int event;
    double time;
    Timing timing;
    Values values;
  };
  // The times at which one event has fired, as far as they close in on a limit.
  struct ZenoWatch {
    double last_time = -kInfinity;
    double last_gap = kInfinity;
    double last_ratio = 0;
    int shrinking = 0;
  };

  double& branch_of(int index) { return snapshot_.branches[regime_->switches[index].branch]; }
  std::vector<double> current_rates();
  Timing timing_of(int index, std::span<const double> rates, std::span<const double> accuracy);
  void move_with(const Timing& timing);
  [[noreturn]] void refuse_grazing(int index) const;
  bool cross(std::span<const double> accuracy, std::vector<Timing>& trigger_timings);
  void flip(int index, const Timing& timing, std::span<const double> accuracy);
  bool settle_branches();
  bool settle_equations();
  void notice_triggers(const std::function<const Timing&(int)>& timing_of_trigger);
  Values compute(const Functions& functions, bool plus_timing = false);
  void put(const Assignment& assignment, const Values& values);
  Values take_values(const Event& event);
  void schedule(int event, const Timing& timing);
  std::vector<Pending>::iterator most_urgent();
  [[nodiscard]] bool is_due(const Pending& pending) const {
    return pending.time <= snapshot_.time * (1 + kSameInstant);
  }
  [[nodiscard]] bool is_period_due() const {
    return !snapshot_.periods.empty() &&
           snapshot_.periods.front().start <= snapshot_.time * (1 + kSameInstant);
  }
  void make_changes();
  void begin_period();
  void assign(const Pending& pending);
  void execute(const Pending& pending);
  bool run_due_events();
  void watch_timing(const Timing& timing, const std::string& owner);
  void watch_for_zeno(int event);
  void watch_chatter(const std::string& culprit);

  const Model& model_;
  const Regime* regime_;
  Snapshot& snapshot_;
  Dynamics& dynamics_;
  SwitchLocator& locator_;
  const Corrector& corrector_;
  Evaluator arguments_;
  Evaluator triggers_;
  double horizon_ = 0;
  Journal* journal_ = nullptr;

  SlowMotion motion_;   // of this instant
  Timing moving_with_;  // the timing that the panel holds at present
  // Of the last switch or event that changed anything. The start counts as one.
  double last_time_ = 0;
  std::vector<double> last_timing_;
  double last_event_time_ = 0;
  std::vector<double> event_timings_;
  std::vector<double> steepest_;
  std::vector<bool> triggered_;
  std::vector<Pending> pending_;
  std::vector<int> history_;
  LaneSet lanes_changed_;
  std::vector<ZenoWatch> zeno_watches_;
  std::string caution_;
  double burst_start_ = 0;
  int burst_length_ = 0;
};

}  // namespace kinsens
