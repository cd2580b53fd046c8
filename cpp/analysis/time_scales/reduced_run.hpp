#pragma once

#include "analysis/time_scales/ildm.hpp"
#include "analysis/time_scales/reduced_model.hpp"

namespace kinsens {

// The caller's arrays, in row-major order.
struct ReducedArrays {
  double* values;       // [time, output]
  double* full_values;  // [time, output]
  double* dimensions;   // [time]: the number of differential equations
  double* errors;       // [output]: the largest difference over the largest magnitude
};

// For the caller to read when it is asked whether to stop.
struct ReducedProgress {
  int round = 0;
  double time = 0;
};

struct ReducedReport {
  RunReport run;
  RunReport full_run;
  SplitCriteria criteria;     // of the last round
  bool is_too_large = false;  // for even one split within the effort allowed
  int rounds = 0;
  int splits = 0;
  std::vector<double> fallback_times;
};

// Simulates a reduced model, and the full one beside it. With a finite `max_error` it does so in rounds, with
// ever tighter demands, until no output is further off. After the last it reduces nothing. Throws Failure.
ReducedReport simulate_reduced(const Experiment& experiment, const Reduction& reduction,
                               const ReducedModelOptions& options, double max_error, const Settings& settings,
                               const ReducedArrays& arrays, ReducedProgress& progress,
                               Cancellation& cancellation);

}  // namespace kinsens
