#pragma once

#include <vector>

#include "analysis/experiment.hpp"
#include "analysis/report.hpp"

namespace kinsens {

// Where the end depends on the path, the outputs and their derivatives are integrated until they settle.
struct Carry {
  double arrival;                 // by which the state is at rest, and the inputs have ended
  double shortest;                // the network's shortest time scale
  std::vector<bool> values;       // the outputs whose values are wanted,
  std::vector<bool> derivatives;  // and those whose derivatives are
  std::vector<double> sizes{};    // how large each output has been, roughly
};

// Writes those into the arrays, which have one time. A derivative that does not settle is NaN, and its column
// is among the report's unsettled ones.
RunReport carry(const Experiment& experiment, const StartOf& start_of, const Carry& wanted,
                const Settings& settings, const ResponseArrays& arrays, Cancellation& cancellation);

}  // namespace kinsens
