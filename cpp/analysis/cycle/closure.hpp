#pragma once

#include <vector>

#include "analysis/cycle/orbit.hpp"
#include "analysis/experiment.hpp"

namespace kinsens {

// Some columns at the start of a cycle, moved onto the perturbed orbits, where S(T) + (dT) f = S(0).
struct ClosedColumns {
  // `forcing` is the period as a formula, if the cycle is forced.
  ClosedColumns(const Flow& flow, const Cycle& cycle, const Orbit& orbit, const Experiment& experiment,
                const Outputs* forcing, int first, int count);

  // One lap closes any column. The second does not if the column changes the forcing's period unannounced.
  [[nodiscard]] bool closes_again(const Flow& flow, const Cycle& cycle, const Orbit& orbit,
                                  const Snapshot& end, int column) const;

  Start start;
  std::vector<double> period_changes;
  std::vector<bool> drifts;  // a total that is not in N changes from lap to lap along the column
  std::vector<bool> seeds;   // it brings in one of the cycle's absent species
};

}  // namespace kinsens
