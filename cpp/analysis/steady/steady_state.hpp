#pragma once

#include <string>
#include <vector>

#include "analysis/long_run.hpp"
#include "analysis/scales.hpp"
#include "analysis/steady/rest.hpp"

namespace kinsens {

enum class Sought : uint8_t {
  kEnd,        // of the trajectory. It may be unstable only among species that are absent.
  kAnyRoot,    // that, or else a root which the trajectory circles, stays on or never comes to
  kFirstRoot,  // Newton's from the start, if it finds one
};

struct SteadyState {
  Rest rest;
  bool by_newton = false;
  bool is_followed = false;
  bool is_reached = false;
  StepCounts counts;
  int factorizations = 0;  // of Newton's method
  std::vector<std::string> cautions;
};

// Follows the trajectory from `start`, which has no columns, past its last event and the last change of its
// inputs. It ends beside a root that Newton's method then finds, or else where it has long been still.
SteadyState find_steady_state(const LongRun& long_run, std::span<const double> inputs, const Snapshot& start,
                              Sought sought, const Settings& settings, Cancellation& cancellation);

}  // namespace kinsens
