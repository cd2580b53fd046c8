#include "model/kinks.hpp"

#include <set>

#include "model/calculus.hpp"

namespace kinsens {

std::vector<Kinks::Kink> find_kinks(Graph& graph, const std::vector<Node>& roots,
                                    const std::vector<std::string>& owners) {
  std::vector<Kinks::Kink> kinks;
  const std::vector<Node> cone = graph.cone(roots);
  const auto is_kink = [&](Node node) { return is_step(graph[node].op) || is_comparison(graph[node].op); };
  if (std::ranges::none_of(cone, is_kink)) return kinks;
  // Each belongs to the first formula that reads it.
  std::vector<size_t> owner(cone.size(), owners.size() - 1);
  const auto claim = [&](Node node, size_t reader) {
    size_t& first = owner[std::ranges::lower_bound(cone, node) - cone.begin()];
    first = std::min(first, reader);
  };
  for (size_t k = 0; k < roots.size(); ++k) claim(roots[k], k);
  for (size_t i = cone.size(); i-- > 0;) {
    for (int k = 0; k < arity(graph[cone[i]].op); ++k) claim(graph[cone[i]].arguments[k], owner[i]);
  }
  std::set<std::pair<Op, Node>> known;
  const auto is_time = [&](Partial partial) { return graph[partial.leaf].op == Op::kTime; };
  for (size_t i = 0; i < cone.size(); ++i) {
    if (!is_kink(cone[i])) continue;
    const Graph::Entry entry = graph[cone[i]];
    const auto [a, b, unused] = entry.arguments;
    const Op op = is_step(entry.op) ? entry.op : Op::kSign;
    const Node argument = is_step(entry.op) ? a : graph.apply(Op::kSubtract, std::max(a, b), std::min(a, b));
    if (known.emplace(op, argument).second && !std::ranges::all_of(gradient(graph, argument), is_time))
      kinks.push_back({op, op == Op::kSearch ? graph.number(b) : 0, argument, owners[owner[i]]});
  }
  return kinks;
}

Kinks::Kinks(Graph& graph, std::vector<Kink> kinks) : list(std::move(kinks)) {
  std::vector<Node> nodes;
  nodes.reserve(list.size());
  for (const Kink& kink : list) nodes.push_back(kink.argument);
  if (!nodes.empty()) arguments = Functions(graph, nodes);
}

bool Kinks::is_tied(int kink, const Evaluator& at) const {
  const double blur = 8 * kEpsilon * at.term_size(kink) + std::numeric_limits<double>::denorm_min();
  const auto branch = [&](double shift) {
    return apply(list[kink].op, at.value(kink) + shift, list[kink].table, 0, arguments.tape().tables());
  };
  return branch(-blur) < branch(blur);
}

}  // namespace kinsens
