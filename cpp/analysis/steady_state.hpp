#pragma once

#include <span>
#include <vector>

#include "analysis/reduction.hpp"
#include "analysis/response.hpp"

namespace kinsens {

// The models here have no events that can fire, and rates that do not read the time.

struct SteadyState {
  std::vector<double> state;
  bool by_newton = false;  // from the initial state, with no integration
  bool reached = false;    // the trajectory from the initial state was seen to arrive there
  long steps = 0;
  int factorizations = 0;
  std::string violation{};  // the constraint that fails there, if any
};

// The steady state with the initial totals and a regular Jacobian. Newton's method goes first. It can land in
// the wrong basin, so if `confirm` the trajectory is followed too, and the state that it arrives at wins.
// `species` are the states that must not become negative, unless they start so.
SteadyState find_steady_state(const Model& model, const Reduction& reduction, std::span<const double> inputs,
                              std::span<const int> species, bool confirm, const Settings& settings,
                              Cancellation& cancellation);

// States that a run takes over from an earlier one, with their derivatives[state, column].
struct CarriedStates {
  std::span<const int> states;
  std::span<const double> values;
  std::span<const double> derivatives;
};

// `starter`, with the carried states in place of their initial values.
Starter carrying(Starter starter, CarriedStates carried);

// The time of the fastest change at a snapshot, or 1 if nothing there has one.
double shortest_time_scale(const Model& model, Snapshot at, std::span<const double> scale);

}  // namespace kinsens
