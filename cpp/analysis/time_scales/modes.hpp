#pragma once

#include <cstdint>
#include <span>

#include "analysis/reduction.hpp"
#include "analysis/scales.hpp"
#include "linalg/schur.hpp"

namespace kinsens {

// Relative Newton steps that count as rounding: always, and once they no longer shrink.
constexpr double kNegligibleStep = 1e-14;
constexpr double kStagnantStep = 1e-11;

// What a split into slow and fast modes must meet. "Relative" is to each state's size.
struct SplitCriteria {
  double tolerance = kInfinity;           // error <= tolerance, in each state's own unit
  double relative_tolerance = kInfinity;  // relative_error <= relative_tolerance
  double max_distance = kInfinity;        // relative_distance <= max_distance
  double min_gap = 0;                     // a cut with a smaller gap is passed over
  double faster_than = kInfinity;         // no fast mode has a longer time scale
};

// Why the next slow mode is not fast.
enum class Limit : uint8_t {
  kLastMode,
  kNoDecay,
  kTimeScale,
  kEqualRates,
  kConditioning,
  kGap,
  kRelaxation,
  kDistance,
  kTolerance,
};

// The largest entry of a change of the states: in their own units, and relative to their sizes.
struct Extent {
  double absolute = 0;
  double relative = 0;
};

struct Split {
  [[nodiscard]] int slow() const { return static_cast<int>(decoupling.rows()); }
  [[nodiscard]] int fast() const { return static_cast<int>(decoupling.cols()); }

  Eigen::MatrixXd decoupling;  // Z, with S11 Z - Z S22 = -S12
  Eigen::VectorXd relaxed;     // all states, in the core's units
  Extent error;
  Extent distance;
  double gap = kNaN;     // the slowest fast rate over the largest slow one
  double condition = 1;  // a bound on the norm of the balanced projectors
};

// The modes at one point. The Schur form is that of the reduced Jacobian in the states' own units.
struct Modes {
  // Tf and Wf, over the independent states in the core's units: Wf Tf = I, and Pf = Tf Wf.
  [[nodiscard]] Eigen::MatrixXd fast_directions() const;
  [[nodiscard]] Eigen::MatrixXd fast_coordinates() const;

  OrderedSchur schur;
  Eigen::VectorXd units;   // of all states: a state divided by this is in its own unit
  Eigen::VectorXd scales;  // of the independent states: one divided by this is balanced
  SparseMatrix jacobian;   // over all states
  Split split;
  Limit limit = Limit::kLastMode;
};

// What changes are measured against: each state's magnitude, with a floor from its peak so far.
Eigen::VectorXd state_sizes(std::span<const double> state, std::span<const double> peaks,
                            const Scales& scales);

// The rounding error of each rate of change, at the state of the last rates() and linearize().
Eigen::VectorXd rate_noise(const Model& model, const Dynamics& dynamics, const Eigen::VectorXd& state);

// The search of Deuflhard and Heroth for the number of slow modes. Each thread needs its own.
class ModeFinder {
 public:
  ModeFinder(const Model& model, const Reduction& reduction, const SplitCriteria& criteria,
             Cancellation& cancellation);

  // Makes at most `most_fast` modes fast. Throws Failure where the Jacobian does not exist.
  Modes find(const Snapshot& snapshot, const Eigen::VectorXd& sizes, int most_fast);

 private:
  void linearize(const Snapshot& snapshot);
  void search(int most_fast);
  std::optional<Limit> judge(Split& split, double decay);
  bool relax(Split& split, Eigen::VectorXd& rates);
  bool settle(Eigen::VectorXd& state);
  [[nodiscard]] Eigen::VectorXd balanced(const Eigen::VectorXd& full) const;
  [[nodiscard]] Eigen::VectorXd linked(const Eigen::VectorXd& balanced) const;
  [[nodiscard]] Eigen::VectorXd mode_noise(const Eigen::VectorXd& state) const;
  [[nodiscard]] Extent extent(const Eigen::VectorXd& change) const;

  const Model& model_;
  const Reduction& reduction_;
  SplitCriteria criteria_;
  Cancellation& cancellation_;
  Dynamics dynamics_;

  // Of the point at hand.
  Modes modes_;
  double time_ = 0;
  Snapshot trial_;
  Eigen::VectorXd state_;
  Eigen::VectorXd sizes_;
  Eigen::VectorXd rates_;
  Eigen::VectorXd mode_rates_;  // Q^T f
  Eigen::VectorXd mode_noise_;  // its rounding error
};

}  // namespace kinsens
