#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/algebra.hpp"
#include "model/assignment.hpp"
#include "model/regime.hpp"

namespace kinsens {

struct EventSpec {
  std::string name;
  Node trigger = Graph::kZero;
  std::optional<Node> delay;
  std::optional<Node> priority;
  AssignmentSpec values;              // into scratch parameters, when triggered or when executed
  std::vector<AssignmentSpec> steps;  // when executed, in turn; the first has a target for each of `values`
  bool initial_value = true;
  bool persistent = true;
  bool values_from_trigger_time = true;
  std::optional<int> initial_value_in{};  // a parameter that holds it instead, for runs that resume others
};

// The hybrid system dx/dt = N v(x, p, t), with no trace of what its quantities mean.
struct ModelSpec {
  std::vector<std::string> state_names;
  std::vector<std::string> flux_names;
  std::vector<std::string> parameter_names;
  SparseMatrix stoichiometry;  // states by fluxes
  std::vector<Node> fluxes;
  std::vector<Node> state_units;  // a state divided by this is in the quantity's own unit
  AssignmentSpec initial;         // from the inputs, which are the parameters before this assignment
  std::vector<EventSpec> events;
  std::vector<Node> species;  // the leaves that hold one
  std::vector<std::string> constraint_names;
  std::vector<Node> constraints;  // conditions without which the model is undefined
  AlgebraSpec algebra{};
};

struct Event {
  EventSpec spec;
  std::optional<Functions> delay;
  std::optional<Functions> priority;
  Assignment values;
  std::vector<Assignment> steps;
};

// A ModelSpec made ready to run. It never changes, so any number of threads can share it.
struct Model : Regime {
  // What a batch evaluates in place of its own rates; see batch.hpp.
  struct OfLanes {
    const Model* single;
    LinearMap rate_map;
    LinearMap jacobian_map;
  };

  Model(Graph& graph, const ModelSpec& spec);
  Model(Graph& graph, const ModelSpec& spec, RegimeSpec regime);

  [[nodiscard]] int lanes() const { return of_lanes ? kBatch : 1; }
  [[nodiscard]] const Model& single() const { return of_lanes ? *of_lanes->single : *this; }
  [[nodiscard]] int state_count() const { return static_cast<int>(state_names.size()); }
  [[nodiscard]] int parameter_count() const { return static_cast<int>(parameter_names.size()); }

  std::vector<std::string> state_names;
  std::vector<std::string> flux_names;
  std::vector<std::string> parameter_names;
  InitialValues initial;
  Functions state_units;

  SparseMatrix flux_effects;  // N transposed
  std::vector<int> elimination_order;
  SparseMatrix conservation;  // rows y with y N = 0; none if finding them would cost more than it saves
  // A relay is an irreducible block of J that only passes amounts on. This is the number of each state's, or
  // -1 if it has none or may make itself. A batch leaves both to its single model.
  std::vector<int> relay_of;
  bool has_only_relays = false;
  long thresholds = 0;  // one for each switch, or for each knot of its table
  bool rates_read_time = false;
  bool is_autonomous = true;  // between switches

  std::optional<Algebra> algebra;
  std::vector<Event> events;
  std::optional<RegimeFormulas> formulas;  // if there are switches enough for a ladder

  std::vector<Assignment::Target> species;
  std::vector<std::string> constraint_names;
  Functions constraints;
  std::optional<OfLanes> of_lanes;
};

// Locks the fluxes and the triggers: each varying step or comparison in them becomes a switch.
RegimeSpec regime_of(Graph& graph, const ModelSpec& model);

}  // namespace kinsens
