#pragma once

// Whether what a model does by the clock repeats.

#include "analysis/cycle/orbit.hpp"

namespace kinsens {

// A time from which on the rates, triggers and outputs repeat with the period, at the initial parameters.
double start_of_repeats(const Flow& flow, const Outputs& outputs, double period);

// Refuses an orbit on which one of them differs many laps later, when the clock and the counters have run on.
void require_lasting(const Flow& flow, const Outputs& outputs, const Orbit& orbit, double period);

// Refuses a forced cycle if the forcing has come to an end, at a point's parameters.
void require_forcing(const Flow& flow, const Snapshot& at);

// For a model in which that of its timed formulas never stops changing.
[[noreturn]] void refuse_free_cycle(const Flow& flow, int formula);

}  // namespace kinsens
