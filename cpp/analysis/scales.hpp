#pragma once

#include <functional>
#include <span>
#include <vector>

#include "solver/integrator.hpp"
#include "solver/refinement.hpp"

namespace kinsens {

constexpr double kLowestRtol = 1e-13;

// The magnitudes that tolerances are measured against, so that no default depends on a model's units.
struct Scales {
  // `nominal` is the size of each column's parameter: zero if it has none.
  Scales(const Model& model, const Snapshot& start, std::span<const double> nominal);

  [[nodiscard]] Tolerances tolerances(const Settings& settings) const;
  // Those of a new run that has only this column.
  [[nodiscard]] Scales for_column(int index) const;
  // Throws a Refinement if a state has stayed far below the guess at its size.
  void require_sizes(std::span<const double> peaks, long steps) const;
  // Throws a Refinement if the run's global error is too large, and rtol can fall.
  void require_convergence(const Integrator& integrator, const Settings& settings) const;

  std::vector<double> unit;  // of each state, in which atol is given
  double typical = 1;        // the median of the states that do not start at zero, in their units
  std::vector<double> state;
  std::vector<double> decades;  // by which each state's floor has been lowered
  std::vector<double> column;   // zero where it is unknown
  double tightening = 1;        // the factor by which rtol has been lowered
  bool is_final = false;        // a run that ends stands, however many digits it has
  int repeats = 0;
  long max_steps = std::numeric_limits<long>::max();
};

// The time of the fastest change at a snapshot, or 1 if nothing there has one.
double shortest_time_scale(const Model& model, Snapshot at, std::span<const double> scale);

// For each state, the highest peak among those that reactions link it to.
std::vector<double> linked_peaks(const Model& model, std::vector<double> peaks);

// Calls `attempt`, which integrates with the tolerances of `scales`, until it throws no Refinement.
void resolved(Scales& scales, const std::function<void()>& attempt);

}  // namespace kinsens
