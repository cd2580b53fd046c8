#pragma once

#include "analysis/cycle/limit_cycle.hpp"
#include "analysis/cycle/orbit.hpp"

namespace kinsens {

// Fills both phase responses of a free cycle, at the `times` of the phases, which count from its start.
void fill_phase_responses(const Flow& flow, const Cycle& cycle, const Orbit& orbit,
                          const Experiment& experiment, std::span<const double> times,
                          const CycleArrays& arrays);

}  // namespace kinsens
