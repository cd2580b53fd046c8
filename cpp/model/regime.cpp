#include "model/regime.hpp"

#include <utility>

#include "model/calculus.hpp"

namespace kinsens {
namespace {

// Fills the tape, and the fluxes and their slopes in it.
void compile_fluxes(Graph& graph, const std::vector<Node>& fluxes, Regime& regime) {
  std::vector<std::vector<Node>> stages(3);
  // Until the tape exists, a Product holds nodes.
  const auto request = [&](Node node, int stage) {
    const auto [fixed, core] = factored(graph, node);
    stages[stage].insert(stages[stage].end(), {fixed, core});
    return Product{fixed, core};
  };
  for (int flux = 0; flux < std::ssize(fluxes); ++flux) {
    regime.fluxes.push_back(request(fluxes[flux], Regime::kRateStage));
    for (const auto [leaf, derivative] : gradient(graph, fluxes[flux])) {
      const int index = graph[leaf].arguments[0];
      if (graph[leaf].op == Op::kState) {
        regime.state_slopes.push_back({flux, index, request(derivative, Regime::kStateSlopeStage)});
      } else if (graph[leaf].op == Op::kParameter) {
        regime.parameter_slopes.push_back({flux, index, request(derivative, Regime::kParameterSlopeStage)});
      }
    }
    if (regime.state_slopes.size() + regime.parameter_slopes.size() > Graph::kMaxNodes) {
      throw TooLarge("its rates have more than " + std::to_string(Graph::kMaxNodes) + " derivatives");
    }
  }
  regime.tape = Tape(graph, stages);
  const auto to_slots = [&](Product& product) {
    product = {regime.tape.slot(product.fixed), regime.tape.slot(product.core)};
  };
  for (auto& flux : regime.fluxes) to_slots(flux);
  for (auto& slope : regime.state_slopes) to_slots(slope.value);
  for (auto& slope : regime.parameter_slopes) to_slots(slope.value);
}

// Fills the maps of N v and of J = N dv/dx, row by row of N.
void compile_maps(const SparseMatrix& stoichiometry, const Regime* whole, Regime& regime) {
  std::vector<LinearMap::Term> rate_terms;
  std::vector<LinearMap::Term> jacobian_terms;
  SparseMatrix& pattern = regime.jacobian_pattern;
  pattern.columns = stoichiometry.rows();
  for (int row = 0; row < stoichiometry.rows(); ++row) {
    std::vector<LinearMap::Term> row_terms;  // whose targets are columns
    for (int k = stoichiometry.start[row]; k < stoichiometry.start[row + 1]; ++k) {
      const int flux = stoichiometry.index[k];
      const double number = stoichiometry.value[k];
      rate_terms.push_back({row, regime.fluxes[flux].core, regime.fluxes[flux].fixed, number});
      for (const auto& slope :
           std::span(std::ranges::lower_bound(regime.state_slopes, flux, {}, &FluxSlope::flux),
                     std::ranges::upper_bound(regime.state_slopes, flux, {}, &FluxSlope::flux))) {
        row_terms.push_back({slope.leaf, slope.value.core, slope.value.fixed, number});
      }
    }
    std::ranges::stable_sort(row_terms, {}, &LinearMap::Term::target);
    for (LinearMap::Term term : row_terms) {
      if (pattern.entries() == pattern.start.back() || pattern.index.back() != term.target)
        pattern.add(term.target, 0);
      term.target = whole == nullptr ? pattern.entries() - 1 : whole->jacobian_pattern.find(row, term.target);
      jacobian_terms.push_back(term);
    }
    pattern.end_row();
    if (jacobian_terms.size() > Graph::kMaxNodes) {
      throw TooLarge("its Jacobian has more than " + std::to_string(Graph::kMaxNodes) + " terms");
    }
  }
  if (whole != nullptr) pattern = whole->jacobian_pattern;
  regime.rate_map = LinearMap(std::move(rate_terms), regime.tape.one_slot());
  regime.jacobian_map = LinearMap(std::move(jacobian_terms), regime.tape.one_slot());
}

}  // namespace

std::vector<Node*> RegimeSpec::roots() {
  std::vector<Node*> all;
  all.reserve(fluxes.size() + triggers.size() + switches.size());
  for (Node& flux : fluxes) all.push_back(&flux);
  for (Node& trigger : triggers) all.push_back(&trigger);
  for (Switch& which : switches) all.push_back(&which.argument);
  for (Kinks::Kink& kink : rate_kinks) all.push_back(&kink.argument);
  for (Kinks::Kink& kink : trigger_kinks) all.push_back(&kink.argument);
  return all;
}

std::vector<Node> RegimeFormulas::arguments() const {
  std::vector<Node> nodes;
  for (const Switch& which : spec.switches) {
    if (which.op == Op::kSign) nodes.push_back(which.argument);
  }
  return nodes;
}

RegimeFormulas RegimeFormulas::within(std::span<const Interval> bounds, const Point& point) const {
  const auto side_of = [&](const auto& test) {
    const Interval argument = bounds[test.argument];
    return test.op == Op::kSign && (argument.low > 0 || argument.high < 0) ? sign(argument.low) : kNaN;
  };
  RegimeSpec left{spec.fluxes, {}, spec.triggers, {}, {}, {}};
  std::vector<int> moving;
  for (const Switch& which : spec.switches) {
    if (side_of(which) == point.branches[which.branch]) continue;
    left.switches.push_back(which);
    moving.push_back(which.branch);
  }
  const auto can_tie = [&](const Kinks::Kink& kink) { return std::isnan(side_of(kink)); };
  std::ranges::copy_if(spec.rate_kinks, std::back_inserter(left.rate_kinks), can_tie);
  std::ranges::copy_if(spec.trigger_kinks, std::back_inserter(left.trigger_kinks), can_tie);

  std::vector<double> known = decided_comparisons(excerpt, bounds);
  for (const Node node : excerpt.nodes) {
    const Graph::Entry entry = excerpt.graph[node];
    if (entry.op == Op::kBranch && !std::ranges::binary_search(moving, entry.arguments[0]))
      known[node] = point.branches[entry.arguments[0]];
  }
  Excerpt part(excerpt, left.roots(), known);
  const std::vector<Node> triggers = std::exchange(left.triggers, {});
  for (size_t k = 0; k < triggers.size(); ++k) {
    if (part.graph[triggers[k]].op == Op::kConstant) continue;
    left.triggers.push_back(triggers[k]);
    left.trigger_events.push_back(spec.trigger_events[k]);
  }
  return {std::move(left), std::move(part)};
}

Regime::Regime(Graph& graph, const RegimeSpec& spec, const SparseMatrix& stoichiometry, const Regime* whole)
    : switches(spec.switches),
      triggers(graph, spec.triggers),
      trigger_events(spec.trigger_events),
      rate_kinks(graph, spec.rate_kinks),
      trigger_kinks(graph, spec.trigger_kinks) {
  compile_fluxes(graph, spec.fluxes, *this);
  compile_maps(stoichiometry, whole, *this);
  std::vector<Node> nodes;
  for (Switch& which : switches) {
    which.in_rates = tape.reads_branch(which.branch);
    nodes.push_back(which.argument);
  }
  switch_arguments = Functions(graph, nodes);
  nodes.insert(nodes.begin(), spec.fluxes.begin(), spec.fluxes.end());
  inputs = Inputs(graph, std::move(nodes));
}

}  // namespace kinsens
