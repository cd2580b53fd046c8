#pragma once

#include <span>
#include <vector>

#include "solver/cancellation.hpp"
#include "solver/snapshot.hpp"

namespace kinsens {

// The states of a point of rest among which a mode grows, wherever within their `errors` they are.
// J is taken apart into its irreducible blocks. One with more than `most_dense` states is judged only if it
// has no negative entry off its diagonal, as a block of absent species has not.
std::vector<int> unstable_states(const Model& model, Snapshot at, std::span<const double> errors,
                                 size_t most_dense, Cancellation& cancellation);

}  // namespace kinsens
