#pragma once

#include <exception>
#include <utility>
#include <vector>

namespace kinsens {

// No floor goes below this. Its products with the columns' floors must still be numbers.
constexpr double kLowestFloor = 1e-200;

// Thrown by a run that has to be repeated with finer tolerances. It is no Failure: see resolved().
struct Refinement : std::exception {
  using Entries = std::vector<std::pair<int, double>>;

  explicit Refinement(long steps = -1) : completed_steps(steps) {}

  [[nodiscard]] bool lowers_tolerances() const { return !decades.empty() || tightening < 1; }

  Entries decades{};       // by which the floors of some states have to fall, at least
  Entries state_sizes{};   // in place of guesses that were far too large
  Entries column_sizes{};  // likewise
  double tightening = 1;   // the factor by which rtol has to fall
  // If the run came to its end and is only short of digits, its steps. It stands if the next one fails.
  long completed_steps;
};

}  // namespace kinsens
