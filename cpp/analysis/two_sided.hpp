#pragma once

// A column that has a tie is computed again with its quantity moved slightly each way, which breaks the tie.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "solver/snapshot.hpp"

namespace kinsens {

// Outputs and their derivatives along one column, as [time, output].
struct Side {
  std::vector<double> values;
  std::vector<double> coefficients;
};

// How far to move the column's quantity.
struct Nudge {
  // `nominal` is the quantity's size, or zero. `peak` is the largest change of a state along the column,
  // relative to the state's size, or zero if that is not known.
  Nudge(const Tie& tie, double nominal, double peak, double horizon);

  // Whether it has moved no state by much of its peak, at these slopes. If it has, as when it opens a pulse
  // of no length, the derivative is a small difference of terms like 1 / size, and has no digits.
  [[nodiscard]] bool is_small(std::span<const double> slopes, std::span<const double> peaks) const;

  double size;
  double per_size;  // a typical relative change of an output along the column
};

// Whether moving a quantity down, from `start` to `lowered`, takes a species below zero.
bool passes_zero(const Model& model, const Snapshot& start, const Snapshot& lowered);

// The derivative where the sides agree and the values do not jump, and otherwise NaN. Without a side `below`
// it is that from above. `outputs` is the length of a row.
std::vector<double> common_derivative(std::span<const double> values, const Side& above,
                                      const std::optional<Side>& below, Nudge nudge, size_t outputs);

// The sentence that says where a column has lost its derivative.
std::string describe(const Tie& tie);

}  // namespace kinsens
