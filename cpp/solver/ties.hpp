#pragma once

// A tie is a switch that sits on its threshold, or two changes that share an instant, where a column would
// part them. The run gives that column's derivative on one side at most.

#include <span>
#include <string>
#include <vector>

#include "model/kinks.hpp"

namespace kinsens {

struct Snapshot;

// The first tie of one column.
struct Tie {
  int column;
  std::string owner;
  double time;
  // The change of the column's quantity that would move the threshold or the instant by its own size.
  // Infinite if that has no size.
  double reach;
  double timing;  // how fast the column moves a switching time, if there is one
};

void add_tie(std::vector<Tie>& ties, Tie tie);

// Adds the ties of these kinks at the snapshot to `ties`, and returns whether any kink is on its threshold.
// If the snapshot's time itself moves along the columns, `timing` says how.
bool find_ties(const Kinks& kinks, const Snapshot& snapshot, std::vector<Tie>& ties,
               std::span<const double> timing = {});

}  // namespace kinsens
