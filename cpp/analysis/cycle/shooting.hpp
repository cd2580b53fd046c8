#pragma once

#include <complex>
#include <optional>
#include <vector>

#include "analysis/cycle/flow.hpp"

namespace kinsens {

// Sizes are relative to the scales of the states.
constexpr double kSmallestSwing = 1e-5;  // of an oscillation
constexpr double kNearReturn = 0.05;     // relative to the swing; from a closer return Newton is tried

// A stable periodic orbit, by a point on it that is at no special place.
struct Cycle {
  Snapshot start;
  double period = 0;
  bool forced = false;
  std::vector<int> fired{};  // the events of a lap
  Coordinates coordinates{};
  std::vector<int> absent{};  // if the orbit is stable only without them, the states that are zero throughout
  bool has_counters = false;  // parameters that the events keep adding to, or states that drift and are read
  std::vector<std::complex<double>> multipliers{};  // the largest first
  // With the monodromy matrix M, its columns W span the solutions of W^T M = W^T: the totals that are not in
  // N, which leave a family of orbits.
  Eigen::MatrixXd neutral{};
  // With the velocity f: the inverse of [M - I, T f, W; f^T, 0, 0; W^T, 0, 0], where a forced cycle has no f.
  // Its unknowns are the coordinates, the relative change of the period, and what the totals gain in a lap.
  Eigen::MatrixXd inverse{};
  // Up to this time the way here matters to the derivatives: by those totals, by counters, or by events that
  // fire no more.
  double memory = 0;
};

// Newton's method on x(T) = x(0), which remembers why it failed.
class Shooter {
 public:
  explicit Shooter(Flow& flow) : flow_(flow), slack_(std::max(1e-5, 1e3 * flow.settings.rtol)) {}

  // Shoots from a guess that returns within `miss`, if that is closer than those that have failed. It leaves
  // the orbit's sizes in the flow's scales, and may tighten its tolerance.
  std::optional<Cycle> consider(const Cycle& guess, double miss);
  void relent() { threshold_ = std::min(kNearReturn, 3 * threshold_ + slack_); }
  [[nodiscard]] bool is_exhausted() const;
  [[nodiscard]] Failure diagnosis(const std::string& more) const;

 private:
  [[nodiscard]] bool choose_start(Cycle& cycle, bool without_absent) const;
  void choose_scales(Cycle& cycle, const Trace& lap);
  [[nodiscard]] Eigen::MatrixXd monodromy(Cycle& cycle, const Trace& lap) const;
  double linearize(Cycle& cycle, const Trace& lap, double held);
  std::optional<Cycle> shoot(Cycle cycle);
  std::optional<Cycle> judge(Cycle cycle, double along, const Eigen::VectorXd& gains, double moved);
  std::optional<Cycle> with_least_period(Cycle cycle);

  Flow& flow_;
  double slack_;  // what the error of the integration can do to the orbit
  double threshold_ = kNearReturn;
  double gap_ = 1;  // from 1 to the nearest multiplier that is not 1
  int attempts_ = 0;
  int drifts_ = 0;
  std::string drifter_;
  bool needs_arrival_ = false;  // only the trajectory itself can tell which orbit of a family is its own
  bool is_unstable_ = false;
  bool has_a_clock_ = false;
};

}  // namespace kinsens
