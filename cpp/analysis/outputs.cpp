#include "analysis/outputs.hpp"

#include "model/batch.hpp"

namespace kinsens {
namespace {

std::vector<std::string> as_owners(std::vector<std::string> names) {
  for (std::string& name : names) name.insert(0, "the output '").push_back('\'');
  return names;
}

std::vector<Node*> places_of(std::vector<Node>& nodes, std::vector<Node>& differences) {
  std::vector<Node*> places;
  places.reserve(nodes.size() + differences.size());
  for (Node& node : nodes) places.push_back(&node);
  for (Node& node : differences) places.push_back(&node);
  return places;
}

}  // namespace

OutputFormulas OutputFormulas::within(std::span<const Interval> bounds, const Point& /*point*/) const {
  std::vector<Node> left = nodes;
  std::vector<Node> open = differences;
  std::erase_if(open, [&](Node node) { return bounds[node].low > 0 || bounds[node].high < 0; });
  Excerpt part(excerpt, places_of(left, open), decided_comparisons(excerpt, bounds));
  return {std::move(left), std::move(open), std::move(part)};
}

Outputs::Outputs(Graph& graph, const std::vector<Node>& nodes, std::vector<std::string> labels,
                 int first_judged)
    : roots(nodes),
      functions(graph, nodes),
      names(std::move(labels)),
      judged(first_judged),
      kinks(graph, find_kinks(graph, {nodes.begin(), nodes.begin() + judged}, as_owners(names))) {
  std::vector<Node> differences;
  for (const Node node : graph.cone(nodes)) {
    const Graph::Entry entry = graph[node];
    const auto [a, b, unused] = entry.arguments;
    const bool negates = entry.op == Op::kEqual && b == Graph::kZero;
    if (is_comparison(entry.op) && entry.reads_time && !entry.reads_state && !negates)
      differences.push_back(graph.apply(Op::kSubtract, a, b));
  }
  if (differences.size() < kFewestRungs) return;
  std::vector<Node> own = nodes;
  Excerpt excerpt(graph, places_of(own, differences));
  formulas = OutputFormulas{std::move(own), std::move(differences), std::move(excerpt)};
}

Outputs batch_of(const Outputs& single, Graph& graph) {
  LaneCopier copier(graph);
  std::vector<Node> all;
  std::vector<std::string> names;
  for (int lane = 0; lane < kBatch; ++lane) {
    std::vector<Node> own = single.roots;
    std::vector<Node> none;
    copier.copy(places_of(own, none), lane);
    all.insert(all.end(), own.begin(), own.end());
    names.insert(names.end(), single.names.begin(), single.names.end());
  }
  return {copier.graph(), all, std::move(names), static_cast<int>(all.size())};
}

Resolution resolution_of(const Outputs& outputs, int output, const Evaluator& at, const Snapshot& snapshot,
                         double rtol) {
  double terms = 0;
  for (const auto& slope : outputs.functions.slopes(output)) {
    const double leaf = at.registers()[slope.leaf_slot];
    if (leaf != 0) terms += (slope.kind == Op::kState ? rtol : kEpsilon) * std::abs(at.slope(slope) * leaf);
    if (slope.kind == Op::kState) terms += finite_size(at.slope(slope)) * snapshot.trace(slope.index);
  }
  // A loose run is not asked for more than half its digits.
  const double margin = rtol > 1 / (kThreeDigits * kThreeDigits) ? 1 / std::sqrt(rtol) : kThreeDigits;
  return {margin * kSafety * error_of(outputs.functions, output, at, snapshot), margin * terms};
}

std::vector<double> resolutions(const Outputs& outputs, Snapshot at, std::vector<double> errors,
                                double rtol) {
  at.errors = std::move(errors);
  at.errors.resize(at.errors.size() + at.parameters.size());
  Evaluator evaluator(outputs.functions);
  evaluator.evaluate(at.point());
  evaluator.differentiate();
  std::vector<double> totals(outputs.functions.size());
  for (int k = 0; k < outputs.functions.size(); ++k)
    totals[k] = resolution_of(outputs, k, evaluator, at, rtol).total();
  return totals;
}

}  // namespace kinsens
