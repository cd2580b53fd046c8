#pragma once

#include <functional>
#include <optional>

#include "solver/cancellation.hpp"
#include "solver/discontinuities.hpp"
#include "solver/input_guard.hpp"
#include "solver/surrogate.hpp"

namespace kinsens {

struct Settings {
  double rtol = 1e-8;
  std::optional<double> atol;  // in each state's own unit; by default it follows each state's size
  long max_steps = 1'000'000;
  int threads = 1;
  bool exact_lu = false;
  const Kernels* kernels = supported_kernels().front();
};

// The one integrator: a model's state and a panel of sensitivities, through its switches and events.
// It throws Failure, and Cancelled. It can be started any number of times, and keeps only memory in between.
class Integrator {
 public:
  // Called with each stretch of time that has been accepted, while the stepper still holds its step.
  using Recorder = std::function<void(double from, double to, Stepper& stepper, const Snapshot& held)>;

  Integrator(const Model& model, int columns, const Settings& settings, Cancellation& cancellation,
             Surrogate* surrogate = nullptr);

  // No step will pass `horizon`. Events fire at the start only if that is t = 0.
  void start(Snapshot snapshot, const Tolerances& tolerances, double horizon);
  // The solution at a time no earlier than the last one asked for, after any events at that time.
  const Snapshot& advance_to(double time);
  // Replaces the columns, at the time last asked for, by those of `source`.
  void replace_columns(const Snapshot& source);
  void record_with(Recorder recorder) { recorder_ = std::move(recorder); }

  [[nodiscard]] const StepCounts& counts() const { return counts_; }
  [[nodiscard]] const std::vector<int>& event_history() const { return discontinuities_.history(); }
  // What the caller should know of the run, although it has a result; or nothing.
  [[nodiscard]] const std::string& caution() const { return discontinuities_.caution(); }
  // The largest magnitude of each state so far.
  [[nodiscard]] const std::vector<double>& peaks() { return stepper_.corrector().peaks(); }

 private:
  void load(double time);
  void begin_stretch();
  void require_finite() const;
  void restart();
  void step();
  void pass_time();
  void scan(double from);
  void pass_instant(double time, bool crossed);
  void record_until(double time);
  void update_noise();
  [[noreturn]] void fail(const std::string& what, const std::string& advice);

  const Model& model_;
  Settings settings_;
  Cancellation& cancellation_;
  StepCounts counts_;
  Snapshot snapshot_;
  Dynamics dynamics_;
  Surrogate* surrogate_;
  Stepper stepper_;
  SwitchLocator locator_;
  InputGuard guard_;
  Discontinuities discontinuities_;
  Recorder recorder_;

  long instants_ = 0;
  double horizon_ = 0;
  double relative_ = 0;
  double reached_ = 0;  // the end of the last step
  double recorded_ = 0;
  bool must_restart_ = true;        // the snapshot, not the stepper, holds the solution
  std::optional<double> crossing_;  // the next time within the last step at which a switch moves
};

}  // namespace kinsens
