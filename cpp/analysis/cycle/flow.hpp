#pragma once

#include <atomic>
#include <functional>
#include <span>
#include <vector>

#include "analysis/cycle/coordinates.hpp"
#include "analysis/scales.hpp"
#include "solver/dense_trajectory.hpp"

namespace kinsens {

// Instants closer than this share of a period are one jump.
constexpr double kOneJump = 1e-9;

// The smallest and largest value of each state so far.
struct Range {
  explicit Range(std::span<const double> first) : low(first.begin(), first.end()), high(low) {}
  void include(std::span<const double> values);
  [[nodiscard]] double size(int state) const { return std::max(-low[state], high[state]); }

  std::vector<double> low;
  std::vector<double> high;
};

// A run without columns, kept whole.
struct Trace {
  // A change of the solution or of its equations.
  struct Jump {
    Snapshot before;
    Snapshot after;
  };

  // At a jump, from before it.
  [[nodiscard]] Snapshot at(double time) const;
  // At the ends of the steps.
  [[nodiscard]] Range range() const;

  DenseTrajectory path;
  std::vector<bool>
      is_waiting;  // of each piece: a delayed event is, which a run that starts there would lack
  std::vector<Jump> jumps;
  std::vector<int> fired;  // the events, each once and in their own order
  Snapshot end;
};

// Runs of a model from any point at which no event is waiting.
struct Flow {
  using Visitor = std::function<void(size_t index, const Snapshot& snapshot)>;

  Flow(const LongRun& of, const Reduction& reduced, std::span<const double> inputs, const Settings& with,
       Cancellation& stop);

  // The way to the cycle needs no great accuracy.
  [[nodiscard]] Settings transient_settings() const;
  // The point of a snapshot, with so many columns that are zero.
  [[nodiscard]] Snapshot with_columns(const Snapshot& point, int columns) const;
  // Visits the solution at each of `times`. `nominal` is the size of each column's parameter.
  void run(Snapshot from, std::span<const double> nominal, std::span<const double> times,
           const Visitor& visit, const std::function<void(Integrator&)>& prepare = {}) const;
  [[nodiscard]] Trace trace(const Snapshot& from, double end) const;
  // The fundamental matrix from `begin` to `end`, along the run from a point that is no later.
  [[nodiscard]] Eigen::MatrixXd transition(const Coordinates& coordinates, const Snapshot& from, double begin,
                                           double end) const;
  // That matrix times `changes`, which are to end at a size of about one.
  [[nodiscard]] Eigen::MatrixXd carried(const Eigen::MatrixXd& changes, const Coordinates& coordinates,
                                        const Snapshot& from, double begin, double end) const;

  // The largest entry of a state that is not passive, each divided by its scale.
  [[nodiscard]] double size(std::span<const double> full) const;
  [[nodiscard]] double swing(const Range& range) const;

  const LongRun& long_run;
  const Model& model;
  const Reduction& reduction;
  Settings settings;
  Cancellation& cancellation;
  Snapshot initial;
  Scales scales;
  double shortest;  // time scale
  mutable std::atomic<long> steps = 0;
};

std::vector<double> difference(std::span<const double> minuend, std::span<const double> subtrahend);

}  // namespace kinsens
