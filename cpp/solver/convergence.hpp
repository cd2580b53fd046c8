#pragma once

#include <memory>
#include <optional>
#include <string>

#include "solver/cancellation.hpp"
#include "solver/global_error.hpp"
#include "solver/snapshot.hpp"

namespace kinsens {

class Integrator;
struct Settings;

// Measures the global error of a run, once an estimate suspects it, by a second run of the state alone with a
// looser rtol.
class Convergence {
 public:
  Convergence(const Model& model, const Settings& settings, Stepper& stepper, Cancellation& cancellation);
  Convergence(const Convergence&) = delete;
  Convergence& operator=(const Convergence&) = delete;
  ~Convergence();

  void start(const Snapshot& snapshot, double horizon, bool is_wanted);
  // For the rest of this run.
  void give_up() { is_wanted_ = false; }
  void restart(const Snapshot& snapshot);
  void after_step();
  // Marks the snapshot if it has diverged. The work of the second run is added to `work`.
  // Of a batch, only the `live` lanes count.
  void measure(Snapshot& snapshot, LaneSet live, StepCounts& work);

  // The largest error at the times measured, over the one that is allowed.
  [[nodiscard]] double excess() const { return error_ / allowed_; }
  // Empty unless the run has diverged.
  [[nodiscard]] std::string caution() const;

 private:
  void start_looser(LaneSet live);
  [[nodiscard]] double distance(const Snapshot& snapshot, const Snapshot& looser, LaneSet live) const;

  const Model& model_;
  const Settings& settings_;
  Stepper& stepper_;
  Cancellation& cancellation_;
  double allowed_;
  GlobalError estimate_;
  bool is_wanted_ = false;
  bool is_suspect_ = false;
  long steps_ = 0;  // since the last restart
  Snapshot start_;  // with no columns
  double horizon_ = 0;
  std::unique_ptr<Integrator> looser_;
  double error_ = 0;
  std::optional<double> diverged_at_;
};

}  // namespace kinsens
