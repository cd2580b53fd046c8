#pragma once

#include <string>

#include "solver/snapshot.hpp"

namespace kinsens {

// The name of the first of the model's constraints that fails at the point, or nothing. One that holds for
// a slightly smaller or larger state does not fail: a total that is at its bound passes it by rounding.
std::string violated_constraint(const Model& model, Point point);

}  // namespace kinsens
