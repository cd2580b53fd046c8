#pragma once

#include <string>
#include <vector>

#include "analysis/conservation.hpp"
#include "analysis/outputs.hpp"
#include "model/ending.hpp"

namespace kinsens {

// When the inputs stop changing, if the states and the parameters stay as they are.
struct Outlook {
  double last_change = 0;  // of those that do
  double clock = 0;        // a time at which they have their limits
  int endless = -1;        // a timed formula that does not
};

// The same for what drives some columns. An input that the state does not feel, such as one of size zero,
// may.
struct ColumnOutlook {
  Ending ending;
  std::vector<int> endless_columns;
  bool has_endless_jacobian = false;
};

// Why a column has no limit.
constexpr const char* kSeedsTheAbsent = "It brings in a species that is absent, and that may then grow.";
constexpr const char* kEndlessInput = "It acts through an input that never stops changing.";

// What a model's formulas say about its long run. It keeps its arguments by reference, but for the first two.
struct LongRun {
  // `conservation` is null if a stoichiometry varies. The first `reacting` states are species of reactions.
  LongRun(Graph& graph, const ModelSpec& spec, const Model& of, const Conservation* laws_of,
          const Outputs& all_states, int reacting);

  // Without a fixed N every state is independent.
  [[nodiscard]] std::shared_ptr<const Reduction> reduction(std::span<const double> inputs,
                                                           Cancellation& cancellation) const;
  // Whether a flux changes a state that is not passive.
  [[nodiscard]] bool is_felt(int flux) const;
  // The passive states that no conservation law ties to the active ones.
  [[nodiscard]] std::vector<int> untied_states(const Reduction& reduction) const;
  // `since` is the shortest time scale.
  [[nodiscard]] Outlook outlook(const Point& point, double since, Cancellation& cancellation) const;
  [[nodiscard]] ColumnOutlook outlook(const Point& point, double since, std::span<const Direction> directions,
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
