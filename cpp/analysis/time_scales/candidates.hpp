#pragma once

#include "analysis/time_scales/ildm.hpp"

namespace kinsens {

// How well each reaction could be held at equilibrium along a run, and each state be held steady.
struct Candidates {
  struct Merits {
    explicit Merits(int count) : time_scale(count), first_time_scale(count), departure(count) {}

    std::vector<double> time_scale;        // its own, in the median over the times
    std::vector<double> first_time_scale;  // that at the first time
    // The most that settling it alone would move a state, over that one's peak.
    std::vector<double> departure;
  };

  Merits reactions;
  Merits states;
  // The stoichiometry's pattern, with each reaction's mean share in restoring each state.
  SparseMatrix shares;
};

// At the experiment's times. Its outputs are the reactions' rates, and the `stoichiometry` has a row for each
// state.
Candidates find_candidates(const Experiment& experiment, const SparseMatrix& stoichiometry,
                           const Settings& settings, Cancellation& cancellation);

}  // namespace kinsens
