#pragma once

#include "solver/snapshot.hpp"

namespace kinsens {

// Whether a regular root is known to draw in every start without negative amounts, so that no trajectory
// needs to be followed. That is so if each block of J is a relay whose rates rise with what they use up and
// fall with what they make: no two of its trajectories then move apart, in the sum of their differences. The
// model's rates do not read the time.
bool is_contracting(const Model& model, const Point& point);

}  // namespace kinsens
