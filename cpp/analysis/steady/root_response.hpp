#pragma once

#include "analysis/experiment.hpp"
#include "analysis/report.hpp"
#include "analysis/steady/newton.hpp"
#include "analysis/steady/rest.hpp"

namespace kinsens {

// The derivatives of the outputs at a regular root, as it follows each direction.
struct RootResponse {
  // Each column solves J dx = -B, with the totals of its dx(0). The arrays have one time.
  [[nodiscard]] RunReport by_columns(int threads, const ResponseArrays& arrays,
                                     Cancellation& cancellation) const;
  // Each output solves the transposed system, which serves all columns of the experiment's own start. Returns
  // false if a kink or an infinite slope needs the columns.
  [[nodiscard]] bool by_outputs(int threads, const ResponseArrays& arrays, Cancellation& cancellation) const;

  const Experiment& experiment;
  const StartOf& start_of;
  const Rest& rest;
  const Reduction& reduction;
  const SteadyNewton& newton;  // factored at the root
  const Snapshot& at;          // the root, with the time at which the rates are read
  double output_time;
  // The root is unstable among absent species, and a column that brings one in has no limit.
  bool is_guarded;
};

}  // namespace kinsens
