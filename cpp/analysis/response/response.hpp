#pragma once

#include "analysis/response/responder.hpp"
#include "analysis/response/starter.hpp"

namespace kinsens {

// The outputs at the experiment's times, with their derivatives along every direction.
// After a Failure the arrays are good for its first `times_done` times.
RunReport respond(const Experiment& experiment, const Settings& settings, const ResponseArrays& arrays,
                  Cancellation& cancellation);
// The same on the calling thread, with a Responder that is reused, and with no partial result.
RunReport respond(Responder& responder, const Starter& starter, const ResponseArrays& arrays);
// Fills the row of an infinite time, if there is one.
void respond_at_rest(const Starter& starter, const Settings& settings, const ResponseArrays& arrays,
                     RunReport& report, Cancellation& cancellation);

}  // namespace kinsens
