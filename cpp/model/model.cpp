#include "model/model.hpp"

#include <map>
#include <tuple>

#include "linalg/null_space.hpp"
#include "model/calculus.hpp"

namespace kinsens {
namespace {

// Rewrites formulas so that each varying step function or comparison reads a branch. They are then smooth.
class Locker {
 public:
  Locker(Graph& graph, std::vector<Switch>& switches)
      : graph_(graph), switches_(switches), exact_(graph.size(), -1), factored_(graph.size(), -1) {}

  // Factoring rounds differently. That is harmless in a rate, but would move a switch off its exact time.
  Node lock(Node root, const std::string& owner) {
    for (std::vector<Node> stack{root}; !stack.empty();) {
      const Node node = stack.back();
      const size_t depth = stack.size();
      const Graph::Entry entry = graph_[node];
      for (int k = 0; k < arity(entry.op) && exact_[node] < 0; ++k) {
        if (exact_[entry.arguments[k]] < 0) stack.push_back(entry.arguments[k]);
      }
      if (stack.size() > depth) continue;
      stack.pop_back();
      if (exact_[node] < 0) rewrite(node, owner);
    }
    return factored_[root];
  }

 private:
  void rewrite(Node node, const std::string& owner) {
    const Graph::Entry entry = graph_[node];
    if (arity(entry.op) == 0 || !graph_.varies(node)) {
      exact_[node] = factored_[node] = node;
      return;
    }
    const auto [a, b, c] = entry.arguments;
    const auto exact = [&](Node argument) { return std::max(exact_[argument], Graph::kZero); };
    const auto loose = [&](Node argument) { return std::max(factored_[argument], Graph::kZero); };
    const bool moves = graph_.varies(exact(a)) || graph_.varies(exact(b));
    if (moves && is_step(entry.op)) {
      exact_[node] = factored_[node] = branch(entry.op, exact(a), b, owner);
    } else if (moves && is_comparison(entry.op)) {
      // a < b and b <= a share one switch.
      const Node low = std::min(exact(a), exact(b));
      const Node high = std::max(exact(a), exact(b));
      const Node sign = low == high
                            ? Graph::kZero
                            : branch(Op::kSign, graph_.apply(Op::kSubtract, low, high), Graph::kZero, owner);
      if (entry.op == Op::kEqual && low != high) switches_[graph_[sign].arguments[0]].tests_equality = true;
      exact_[node] = factored_[node] = low == exact(a) ? graph_.apply(entry.op, sign, Graph::kZero)
                                                       : graph_.apply(entry.op, Graph::kZero, sign);
    } else {
      exact_[node] = graph_.apply(entry.op, exact(a), exact(b), exact(c));
      factored_[node] = apply_factoring(graph_, entry.op, loose(a), loose(b), loose(c));
    }
  }

  Node branch(Op op, Node argument, Node table, const std::string& owner) {
    const auto [place, is_new] =
        known_.try_emplace({op, argument, table}, static_cast<int>(switches_.size()));
    if (is_new)
      switches_.push_back(
          {op, graph_.number(table), argument, place->second, graph_[argument].reads_state, owner});
    return graph_.leaf(Op::kBranch, place->second);
  }

  Graph& graph_;
  std::vector<Switch>& switches_;
  std::vector<Node> exact_;
  std::vector<Node> factored_;
  std::map<std::tuple<Op, Node, Node>, int> known_;
};

// In a relay, each flux that reads a state changes the rest of its block by no more than it changes that
// state.
void find_relays(Model& model) {
  SparseMatrix pattern = model.jacobian_pattern;
  pattern.value.assign(pattern.index.size(), 1.0);
  std::vector<int> block_of(model.state_count());
  const std::vector<std::vector<int>> blocks = irreducible_blocks(pattern);
  for (int block = 0; block < std::ssize(blocks); ++block) {
    for (const int state : blocks[block]) block_of[state] = block;
  }
  model.relay_of = block_of;
  std::vector<bool> is_relay(blocks.size(), true);
  for (const FluxSlope& slope : model.state_slopes) {
    if (!is_relay[block_of[slope.leaf]]) continue;
    double own = 0;
    double others = 0;
    bool consumes = false;
    visit_row(model.flux_effects, slope.flux, [&](int state, double coefficient) {
      if (block_of[state] != block_of[slope.leaf]) return;
      (state == slope.leaf ? own : others) += std::abs(coefficient);
      consumes = consumes || coefficient < 0;
    });
    is_relay[block_of[slope.leaf]] = others <= own;
    if (own > 0 && !consumes) model.relay_of[slope.leaf] = -1;
  }
  for (int state = 0; state < model.state_count(); ++state) {
    if (!is_relay[block_of[state]]) model.relay_of[state] = -1;
  }
  model.has_only_relays = std::ranges::count(is_relay, false) == 0;
}

Event compile_event(Graph& graph, const EventSpec& spec) {
  Event event{spec, {}, {}, Assignment(graph, spec.values, spec.name), {}};
  if (spec.delay) event.delay = Functions(graph, {*spec.delay});
  if (spec.priority) event.priority = Functions(graph, {*spec.priority});
  for (const auto& step : spec.steps) event.steps.emplace_back(graph, step, spec.name);
  return event;
}

}  // namespace

RegimeSpec regime_of(Graph& graph, const ModelSpec& model) {
  std::vector<Node> roots;
  std::vector<std::string> owners;
  for (const EventSpec& event : model.events) {
    roots.insert(roots.end(), {event.trigger, event.delay.value_or(Graph::kZero)});
    owners.insert(owners.end(), {"the trigger of " + event.name, "the delay of " + event.name});
  }
  RegimeSpec spec;
  spec.rate_kinks = find_kinks(graph, model.fluxes, model.flux_names);
  spec.trigger_kinks = find_kinks(graph, roots, owners);
  Locker locker(graph, spec.switches);
  for (size_t flux = 0; flux < model.fluxes.size(); ++flux)
    spec.fluxes.push_back(locker.lock(model.fluxes[flux], model.flux_names[flux]));
  for (const EventSpec& event : model.events) {
    spec.trigger_events.push_back(static_cast<int>(spec.triggers.size()));
    spec.triggers.push_back(locker.lock(event.trigger, "the trigger of " + event.name));
  }
  return spec;
}

Model::Model(Graph& graph, const ModelSpec& spec) : Model(graph, spec, regime_of(graph, spec)) {
  if (algebra) {
    relay_of.assign(state_count(), -1);
  } else {
    find_relays(*this);
  }
}

Model::Model(Graph& graph, const ModelSpec& spec, RegimeSpec regime)
    : Regime(graph, regime, spec.stoichiometry),
      state_names(spec.state_names),
      flux_names(spec.flux_names),
      parameter_names(spec.parameter_names),
      initial(graph, spec.initial, parameter_count()),
      state_units(graph, spec.state_units),
      flux_effects(transpose(spec.stoichiometry)),
      species(as_targets(graph, spec.species)),
      constraint_names(spec.constraint_names),
      constraints(graph, spec.constraints) {
  const auto reads_time = [&](Node node) { return graph[node].reads_time; };
  rates_read_time = std::ranges::any_of(spec.fluxes, reads_time);
  is_autonomous = std::ranges::none_of(regime.fluxes, reads_time);
  for (const Switch& which : switches)
    thresholds +=
        which.op == Op::kSearch ? std::ssize((*graph.tables())[static_cast<size_t>(which.table)]) : 1;
  for (const auto& event : spec.events) events.push_back(compile_event(graph, event));
  if (!spec.algebra.equations.empty()) algebra.emplace(graph, spec.algebra, regime.fluxes);
  elimination_order = algebra ? fill_reducing_order(matrix_sum(jacobian_pattern, 1, algebra->mass))
                              : fill_reducing_order(jacobian_pattern);
  const SparseMatrix& effects = algebra ? spec.algebra.effects : spec.stoichiometry;
  const double budget = 1e5 + 200.0 * effects.entries();
  conservation =
      left_null_space(effects, [&](double work) { return work > budget; }).value_or(SparseMatrix());
  if (switches.size() < kFewestRungs) return;
  Excerpt excerpt(graph, regime.roots());
  formulas = RegimeFormulas{std::move(regime), std::move(excerpt)};
}

}  // namespace kinsens
