#pragma once

#include <map>
#include <vector>

#include "solver/dynamics.hpp"

namespace kinsens {

// A steady state, as plain data that holds for the model's perturbed variants too.
struct Rest {
  // Makes a start the steady state, but for its columns.
  void place(const Model& model, Snapshot& snapshot) const {
    std::ranges::copy(state, snapshot.data.begin());
    for (const auto& [parameter, value] : assigned) snapshot.parameters[parameter] = value;
    snapshot.time = clock;
    snapshot.branches = branches_at(model, snapshot.point());
  }

  std::vector<double> state;
  std::map<int, double> unbounded;  // the passive states without a finite limit: infinite, or else NaN
  std::map<int, double> assigned;   // the parameters that events and periods have changed
  std::vector<double> sizes;        // rough ones of the states; may be empty
  std::vector<double> errors;       // bounds on those of the states; may be empty
  std::vector<int> unstable;        // the states among which a mode grows
  double clock = 0;                 // a time at which the rates have their limits
  // When the run from the start was there, or else a time scale of it. Zero if no run leads there unaided.
  double arrival = 0;
  bool is_regular = true;   // an isolated root of the states that are not passive, with no kink
  bool has_jumped = false;  // by events or periods, which may have changed the totals
};

}  // namespace kinsens
