#pragma once

#include <string>
#include <vector>

#include "analysis/conservation.hpp"
#include "analysis/outputs.hpp"

namespace kinsens {

// What a model's formulas say about its long run. It keeps its arguments by reference, but for the first two.
struct LongRun {
  // `conservation` is null if a stoichiometry varies. The first `reacting` states are species of reactions.
  LongRun(Graph& graph, const ModelSpec& spec, const Model& of, const Conservation* laws_of,
          const Outputs& all_states, int reacting);

  // Without a fixed N every state is independent.
  [[nodiscard]] std::shared_ptr<const Reduction> reduction(std::span<const double> inputs,
                                                           Cancellation& cancellation) const;

  const Model& model;
  const Conservation* conservation;
  const Outputs& states;
  int reacting_states;
  bool has_events = false;  // that can fire
  // A passive state, such as a waste product or an integral, acts on nothing but other passive states, and
  // not on itself.
  std::vector<bool> is_passive;

  struct Timed {
    std::string name;
    bool is_passive;  // a flux that changes only passive states
  };
  Functions timed;  // the fluxes and the triggers that read the time
  std::vector<Timed> timed_formulas;
};

}  // namespace kinsens
