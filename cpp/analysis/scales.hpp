#pragma once

#include <span>
#include <vector>

#include "solver/integrator.hpp"

namespace kinsens {

// The magnitudes that tolerances are measured against, so that no default depends on a model's units.
struct Scales {
  // `nominal` is the size of each column's parameter: zero if it has none.
  Scales(const Model& model, const Snapshot& start, std::span<const double> nominal);

  [[nodiscard]] Tolerances tolerances(const Settings& settings) const;

  // A state that starts at zero, and a parameter that is zero, have sizes that are only guesses. This lowers
  // those that a run has shown to be far too large, given the peak of each state and of each column's
  // S[i] / state[i]. Returns whether there were any, in which case the run is not to be trusted.
  bool refine(std::span<const double> state_peaks, std::span<const double> column_peaks);

  std::vector<double> unit;  // of each state, in which atol is given
  double typical = 1;        // the median of the states that do not start at zero, in their units
  std::vector<double> state;
  std::vector<double> column;  // zero where it is unknown
};

}  // namespace kinsens
