#pragma once

#include "analysis/time_scales/modes.hpp"
#include "analysis/time_scales/relaxation.hpp"

namespace kinsens {

// The caller's arrays for one time, in row-major order. Those that are null are not computed.
struct ModeTables {
  double* species_in_modes = nullptr;
  double* modes_in_species = nullptr;
  double* reactions_in_modes = nullptr;
  double* modes_in_reactions = nullptr;
  double* slow_space = nullptr;
  double* fast_space = nullptr;
  double* reactions_slow_space = nullptr;
  double* reactions_fast_space = nullptr;
  double* fast_species_pointer = nullptr;
  double* fast_reaction_pointer = nullptr;
};

// The shares of species and reactions in the modes, as docs/ildm.md defines them.
void tabulate(const Modes& modes, const Reduction& reduction, const Reactions& reactions,
              const ModeTables& tables);

}  // namespace kinsens
