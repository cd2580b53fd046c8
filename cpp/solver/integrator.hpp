#pragma once

#include <functional>
#include <optional>

#include "solver/cancellation.hpp"
#include "solver/consequences.hpp"
#include "solver/convergence.hpp"
#include "solver/discontinuities.hpp"
#include "solver/input_guard.hpp"
#include "solver/progress.hpp"
#include "solver/rounding.hpp"
#include "solver/sharing.hpp"
#include "solver/surrogate.hpp"

namespace kinsens {

struct Settings {
  double rtol = 1e-8;
  std::optional<double> atol;  // in each state's own unit; by default it follows each state's size
  long max_steps = 1'000'000;
  int threads = 1;
  bool exact_lu = false;
  int threads_in_a_step = 1;     // of each run
  double resolved_share = 1e-9;  // of an output's peak, down to which it is given three digits
  const Kernels* kernels = &widest_kernels();
};

// Each switch or knot of a table takes some tens of steps, which are no sign of trouble.
long step_limit(const Model& model, const Settings& settings);

// The one integrator: a model's state and a panel of sensitivities, through its switches and events.
// It throws Failure, Refinement and Cancelled. It can be started any number of times, and keeps only memory
// in between.
class Integrator {
 public:
  // Called with each stretch of time that has been accepted, while the stepper still holds its step.
  using Recorder = std::function<void(double from, double to, Stepper& stepper)>;
  struct JumpWatcher {
    std::function<void(const Snapshot&)> before;  // each instant; it may be empty
    // One that has changed the solution or its equations, with how each column moves it.
    std::function<void(const Snapshot&, std::span<const double> timing)> after;
  };

  Integrator(const Model& model, int columns, const Settings& settings, Cancellation& cancellation,
             Surrogate* surrogate = nullptr);

  // No step will pass `horizon`. Events fire at the start only if that is t = 0.
  void start(Snapshot snapshot, const Tolerances& tolerances, double horizon);
  // Moves the horizon on, in a run whose end is not known.
  void extend(double horizon);
  // The solution at a time no earlier than the last one asked for, after any events at that time.
  const Snapshot& advance_to(double time);
  // Replaces the columns, at the time last asked for, by those of `source`, and moves the state by `nudge`
  // times the first.
  void replace_columns(const Snapshot& source, double nudge);
  // Unless atol is fixed, the global error is measured at the times asked for.
  void measure_convergence() { measures_convergence_ = true; }
  // The model is a batch with samples in these lanes. Those that hold the others up leave it, for the later
  // runs too, and if too few stay, the run throws a Parting.
  void share_steps_among(LaneSet lanes) { sharing_.start(lanes, 0); }
  // For a second run of a batch: only these of its lanes count from now on.
  void keep_lanes(LaneSet lanes);
  void record_with(Recorder recorder) { recorder_ = std::move(recorder); }
  void watch_jumps(JumpWatcher watcher) { jump_watcher_ = std::move(watcher); }
  void write_to(Journal& journal);
  // The threads of its steps, which are idle between two calls.
  [[nodiscard]] Crew& crew() { return crew_; }

  // At the time last asked for.
  [[nodiscard]] const Snapshot& snapshot() const { return snapshot_; }
  [[nodiscard]] const Regime& regime() const { return dynamics_.regime(); }
  [[nodiscard]] const StepCounts& counts() const { return counts_; }
  [[nodiscard]] long step_limit() const { return kinsens::step_limit(model_, settings_); }
  // The counts of all runs since this was last called.
  StepCounts take_work();
  [[nodiscard]] const std::vector<int>& event_history() const { return discontinuities_.history(); }
  [[nodiscard]] const Discontinuities& discontinuities() const { return discontinuities_; }
  // What the caller should know of the run, although it has a result.
  [[nodiscard]] std::vector<std::string> cautions() const;
  [[nodiscard]] const std::vector<double>& floors() const { return stepper_.corrector().floors(); }
  [[nodiscard]] const Sharing& sharing() const { return sharing_; }
  // The global error over the allowed one, if that has been measured.
  [[nodiscard]] double excess() const { return convergence_.excess(); }
  // The largest magnitude of each state so far.
  [[nodiscard]] const std::vector<double>& peaks() const { return stepper_.corrector().peaks(); }

 private:
  void enter(const Regime& regime);
  void start_windows();
  bool follow_windows();
  void load(double time);
  void begin_stretch();
  bool retreat();
  void require_finite() const;
  void restart();
  void step();
  void pass_time();
  void scan(double from);
  void pass_instant(double time, bool crossed);
  void count_instant(double time);
  void prepare_output(double time);
  void examine_step_end();
  void watch_constraints(Point point);
  void record_until(double time);
  void update_noise();
  [[nodiscard]] LaneSet signed_lanes() const;
  void fill_lanes();
  // Returns only in a batch, which then goes on without the lane at fault.
  void fail(Cause cause, const std::string& what, const std::string& advice);

  // In on_equations.cpp.
  void make_consistent();
  bool settle_anew();
  std::optional<Signs::Overshoot> find_unstable_root(double from, double to,
                                                     const std::vector<int>& negative);
  void watch_stability();
  void allow_for_inertia();

  // In exhaustion.cpp.
  bool mend_signs(double factor);
  void hide_noise_below_zero();
  void find_exhaustion(double from, double to);
  [[nodiscard]] bool has_spent_state() const;
  bool find_last_traces();
  void pass_exhaustion();

  const Model& model_;
  Settings settings_;
  Cancellation& cancellation_;
  StepCounts counts_;
  StepCounts earlier_counts_;
  Snapshot snapshot_;
  Windows<RegimeFormulas> windows_;
  std::optional<Regime> window_;  // the narrowest, compiled
  Crew crew_;
  Dynamics dynamics_;
  Surrogate* surrogate_;
  Stepper stepper_;
  SwitchLocator locator_;
  InputGuard guard_;
  Discontinuities discontinuities_;
  Signs signs_;
  Consequences consequences_;
  Convergence convergence_;
  RoundingWatch rounding_;
  Progress progress_;
  Sharing sharing_;
  Recorder recorder_;
  JumpWatcher jump_watcher_;
  Journal* journal_ = nullptr;

  long instants_ = 0;
  double horizon_ = 0;
  double relative_ = 0;
  long max_steps_ = 0;
  bool by_consequence_ = false;
  bool measures_convergence_ = false;
  double began_ = 0;    // the start of the last step
  double reached_ = 0;  // and its end
  double recorded_ = 0;
  double settled_at_ = 0;                       // by settle_anew()
  double stable_at_ = 0;                        // by watch_stability()
  bool must_restart_ = true;                    // the snapshot, not the stepper, holds the solution
  std::optional<double> crossing_;              // the next time within the last step at which a switch moves
  std::optional<Signs::Overshoot> exhaustion_;  // or, before that, at which a state runs out
  std::vector<int> exhaustions_;                // how often each has
  bool may_rest_on_kink_ = false;
  std::string violation_;
};

}  // namespace kinsens
