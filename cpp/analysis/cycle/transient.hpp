#pragma once

#include "analysis/cycle/shooting.hpp"

namespace kinsens {

// Follows the trajectory from the initial state, past what happens only once, until it nearly repeats, and
// closes the orbit by Newton's method. `forcing` is the period of formulas that read the time.
Cycle find_cycle(Flow& flow, const Outputs& outputs, std::optional<double> forcing);

}  // namespace kinsens
