#pragma once

#include "analysis/experiment.hpp"
#include "analysis/report.hpp"
#include "analysis/steady/rest.hpp"

namespace kinsens {

// The outputs at a steady state of the experiment, and their derivatives as it follows each direction. The
// arrays have one time. If `as_limit` they are the limits of those of the trajectory, which at an unstable
// root is not the same.
RunReport steady_response(const Experiment& experiment, const StartOf& start_of, const Rest& rest,
                          bool as_limit, const Settings& settings, const ResponseArrays& arrays,
                          Cancellation& cancellation);

// Finds where the trajectory ends, and gives the limits there.
RunReport respond_in_the_end(const Experiment& experiment, const StartOf& start_of, const Settings& settings,
                             const ResponseArrays& arrays, Cancellation& cancellation);

}  // namespace kinsens
