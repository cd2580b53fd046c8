#include "analysis/long_run.hpp"

#include <numeric>

#include "linalg/null_space.hpp"

namespace kinsens {
namespace {

// What an event adds to a quantity is no effect of that on itself.
std::vector<Node> event_formulas(Graph& graph, const ModelSpec& spec) {
  std::vector<Node> nodes;
  for (const EventSpec& event : spec.events) {
    if (event.trigger == Graph::kZero) continue;
    nodes.insert(nodes.end(),
                 {event.trigger, event.delay.value_or(Graph::kZero), event.priority.value_or(Graph::kZero)});
    for (size_t k = 0; k < event.values.values.size(); ++k) {
      std::ranges::copy_if(
          graph.cone({&event.values.values[k], 1}), std::back_inserter(nodes),
          [&](Node node) { return graph[node].op == Op::kState && node != event.steps.front().targets[k]; });
    }
  }
  return nodes;
}

// Takes away the states that nothing reads, then the fluxes that change no other, and so on.
std::vector<bool> passive_states(Graph& graph, const ModelSpec& spec, const SparseMatrix& effects) {
  std::vector<Node> roots = event_formulas(graph, spec);
  std::ranges::copy(spec.fluxes, std::back_inserter(roots));
  for (const AlgebraSpec::Equation& equation : spec.algebra.equations)
    roots.push_back(graph.leaf(Op::kState, equation.state));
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
    nodes.push_back(spec.fluxes[flux]);
    timed_formulas.push_back({spec.flux_names[flux], !is_felt(flux)});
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

bool LongRun::is_felt(int flux) const {
  bool found = false;
  visit_row(model.flux_effects, flux,
            [&](int state, double /*coefficient*/) { found = found || !is_passive[state]; });
  return found;
}

// With the passive states as the first pivots, one is tied if it is alone in its law.
std::vector<int> LongRun::untied_states(const Reduction& reduction) const {
  if (std::ranges::count(is_passive, true) == 0) return {};
  std::vector<int> states(is_passive.size());
  std::iota(states.begin(), states.end(), 0);
  std::ranges::stable_partition(states, [&](int i) { return bool{is_passive[i]}; });
  const EchelonBasis laws = echelon_basis(reduction.laws, states);
  std::vector<bool> is_untied = is_passive;
  for (int law = 0; law < laws.rows.rows(); ++law) {
    int passive = 0;
    visit_row(laws.rows, law, [&](int state, double /*weight*/) { passive += is_passive[state] ? 1 : 0; });
    if (passive == 1) is_untied[laws.pivots[law]] = false;
  }
  std::erase_if(states, [&](int i) { return !is_untied[i]; });
  return states;
}

Outlook LongRun::outlook(const Point& point, double since, Cancellation& cancellation) const {
  if (timed.size() == 0) return {};
  Outlook all{.clock = Ending::kFar};
  Endings endings(timed, point, since);
  for (int k = 0; k < timed.size(); ++k) {
    cancellation.check();
    const Ending own = endings.of_value(k);
    if (own.is_endless()) {
      if (!timed_formulas[k].is_passive && all.endless < 0) all.endless = k;
      continue;
    }
    all.last_change = std::max(all.last_change, own.from);
    all.clock = std::min({all.clock, own.until, endings.of_state_slopes(k).until});
  }
  return all;
}

ColumnOutlook LongRun::outlook(const Point& point, double since, std::span<const Direction> directions,
                               Cancellation& cancellation) const {
  ColumnOutlook all;
  if (timed.size() == 0 || directions.empty()) return all;
  Endings endings(timed, point, since);
  const auto of_all = [&](const std::function<Ending(int)>& of_formula) {
    Ending joint;
    for (int k = 0; k < timed.size(); ++k) {
      cancellation.check();
      if (const Ending own = of_formula(k); !own.is_endless() || !timed_formulas[k].is_passive) joint &= own;
    }
    return joint;
  };
  const auto of_columns = [&](std::span<const Direction> some) {
    const std::vector<bool> moved = moved_parameters(model, some);
    return of_all([&](int k) { return endings.of_parameter_slopes(k, moved); });
  };
  all.ending = of_columns(directions);
  if (all.ending.is_endless()) {
    all.ending = {};
    for (int c = 0; c < std::ssize(directions); ++c) {
      const Ending own = of_columns(directions.subspan(c, 1));
      if (own.is_endless()) all.endless_columns.push_back(c);
      if (!own.is_endless()) all.ending &= own;
    }
  }
  const Ending of_jacobian = of_all([&](int k) { return endings.of_state_slopes(k); });
  all.has_endless_jacobian = of_jacobian.is_endless();
  if (!all.has_endless_jacobian) all.ending &= of_jacobian;
  return all;
}

}  // namespace kinsens
