#pragma once

#include <span>
#include <vector>

#include "model/tape.hpp"

namespace kinsens {

// The values of products that floating point gives as 0 / 0, 0 inf or an overflow. The formulas are expanded
// in series about the point, where a leaf that is zero is approached from above. A value is NaN if it depends
// on the direction, as that of x / (x + y) does. The stages that compute the products must have run.
std::vector<double> limits(const Tape& tape, const Registers& registers, std::span<const Product> products);

// Replaces what is not finite in `slots` by its limit, where there is one.
void take_limits(const Tape& tape, Registers& registers, std::span<const int> slots);

}  // namespace kinsens
