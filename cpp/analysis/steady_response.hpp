#pragma once

#include <span>

#include "analysis/reduction.hpp"
#include "analysis/response.hpp"

namespace kinsens {

// The outputs at a steady state, and their derivatives as it follows each of `directions`: an input, or
// -1 - i for the initial value of state i alone. The arrays have one time. Returns the ties, as in a
// RunReport.
std::map<int, std::string> steady_response(const Model& model, const Reduction& reduction,
                                           const Outputs& outputs, std::span<const double> inputs,
                                           std::span<const double> state, std::span<const int> directions,
                                           int threads, const ResponseArrays& arrays,
                                           Cancellation& cancellation);

}  // namespace kinsens
