#include "analysis/long_run.hpp"

namespace kinsens {
namespace {

std::vector<Node> event_formulas(const ModelSpec& spec) {
  std::vector<Node> nodes;
  for (const EventSpec& event : spec.events) {
    if (event.trigger == Graph::kZero) continue;
    nodes.insert(nodes.end(),
                 {event.trigger, event.delay.value_or(Graph::kZero), event.priority.value_or(Graph::kZero)});
    std::ranges::copy(event.values.values, std::back_inserter(nodes));
  }
  return nodes;
}

// Takes away the states that nothing reads, then the fluxes that change no other, and so on.
std::vector<bool> passive_states(Graph& graph, const ModelSpec& spec, const SparseMatrix& effects) {
  std::vector<Node> roots = event_formulas(spec);
  std::ranges::copy(spec.fluxes, std::back_inserter(roots));
  std::vector<int> readers(graph.size());
  std::vector<bool> is_passive(spec.state_names.size(), true);
  for (const Node root : roots) ++readers[root];
  for (const Node node : graph.cone(roots)) {
    if (graph[node].op == Op::kState) is_passive[graph[node].arguments[0]] = false;
    for (int k = 0; k < arity(graph[node].op); ++k) ++readers[graph[node].arguments[k]];
  }
  std::vector<Node> released;
  std::vector<int> changed(effects.rows());  // the states left that each flux changes
  const auto take_away = [&](int state) {
    is_passive[state] = true;
    visit_row(spec.stoichiometry, state, [&](int flux, double /*coefficient*/) {
      if (--changed[flux] == 0) released.push_back(spec.fluxes[flux]);
    });
  };
  for (int flux = 0; flux < effects.rows(); ++flux) {
    changed[flux] = effects.start[flux + 1] - effects.start[flux];
    if (changed[flux] == 0) released.push_back(spec.fluxes[flux]);
  }
  for (int state = 0; state < std::ssize(is_passive); ++state) {
    if (is_passive[state]) take_away(state);
  }
  while (!released.empty()) {
    const Node node = released.back();
    released.pop_back();
    if (--readers[node] > 0) continue;
    if (graph[node].op == Op::kState) take_away(graph[node].arguments[0]);
    for (int k = 0; k < arity(graph[node].op); ++k) released.push_back(graph[node].arguments[k]);
  }
  return is_passive;
}

}  // namespace

LongRun::LongRun(Graph& graph, const ModelSpec& spec, const Model& of, const Conservation* laws_of,
                 const Outputs& all_states, int reacting)
    : model(of),
      conservation(laws_of),
      states(all_states),
      reacting_states(reacting),
      is_passive(passive_states(graph, spec, of.flux_effects)) {
  std::vector<Node> nodes;
  for (int flux = 0; flux < std::ssize(spec.fluxes); ++flux) {
    if (!graph[spec.fluxes[flux]].reads_time) continue;
    bool is_harmless = true;
    visit_row(model.flux_effects, flux,
              [&](int state, double /*coefficient*/) { is_harmless = is_harmless && is_passive[state]; });
    nodes.push_back(spec.fluxes[flux]);
    timed_formulas.push_back({spec.flux_names[flux], is_harmless});
  }
  for (const EventSpec& event : spec.events) {
    has_events = has_events || event.trigger != Graph::kZero;
    if (!graph[event.trigger].reads_time) continue;
    nodes.push_back(event.trigger);
    timed_formulas.push_back({"the trigger of " + event.name, false});
  }
  timed = Functions(graph, nodes);
}

std::shared_ptr<const Reduction> LongRun::reduction(std::span<const double> inputs,
                                                    Cancellation& cancellation) const {
  if (conservation != nullptr) return conservation->reduction(inputs, {}, cancellation);
  return std::make_shared<const Reduction>(SparseMatrix(), model.state_count(), [] {});
}

}  // namespace kinsens
