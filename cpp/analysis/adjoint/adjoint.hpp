#pragma once

// The derivatives of a few readouts by any number of inputs. A run's Journal has all that it did to its
// columns, which is linear. The transposes of its entries, from the last to the first, take the gradient of a
// readout back to the inputs.

#include <functional>
#include <span>
#include <string>

#include "analysis/adjoint/backward_pass.hpp"

namespace kinsens {

// Why the adjoint would not be right for this experiment; empty if it is.
std::string adjoint_obstacle(const Experiment& experiment);

// Writes the values at the finite times. Then it lets `choose` name the readouts, which may depend on those,
// and writes a row of coefficients for each.
RunReport differentiate_readouts(const Starter& starter, const std::function<std::vector<Readout>()>& choose,
                                 const Settings& settings, const ResponseArrays& arrays,
                                 Cancellation& cancellation);

// What respond() gives. With weights[time, output], the coefficients have one row: those of each output's
// weighted sum over the times, which must be finite.
RunReport respond_backward(const Experiment& experiment, std::span<const double> weights,
                           const Settings& settings, const ResponseArrays& arrays,
                           Cancellation& cancellation);

// In place of the coefficients, m' N dv/dp at each of the times, where m is the gradient of an output at
// `end` by the state at that time. It leaves the values alone.
RunReport adjoint_kernel(const Experiment& experiment, double end, const Settings& settings,
                         const ResponseArrays& arrays, Cancellation& cancellation);

}  // namespace kinsens
