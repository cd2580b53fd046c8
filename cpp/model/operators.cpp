#include "model/operators.hpp"

#include <string_view>
#include <unordered_map>

// No call here has two arguments that add nodes, so that every compiler numbers them alike.

namespace kinsens {
namespace {

using Terms = std::span<const Node>;
using Builder = Node (*)(Graph&, Terms);
constexpr Node kFalse = Graph::kZero;
constexpr Node kTrue = Graph::kOne;

Node negation(Graph& graph, Node x) { return graph.apply(Op::kEqual, x, Graph::kZero); }
Node truth(Graph& graph, Node x) { return negation(graph, negation(graph, x)); }
Node reciprocal(Graph& graph, Node x) { return graph.apply(Op::kDivide, Graph::kOne, x); }
Node both(Graph& graph, Node a, Node b) { return graph.apply(Op::kSelect, a, truth(graph, b), kFalse); }

Node differ(Graph& graph, Node a, Node b) {
  const Node unless = negation(graph, b);
  return graph.apply(Op::kSelect, a, unless, truth(graph, b));
}

Node smaller(Graph& graph, Node a, Node b) {
  return graph.apply(Op::kSelect, graph.apply(Op::kLess, b, a), b, a);
}
Node larger(Graph& graph, Node a, Node b) {
  return graph.apply(Op::kSelect, graph.apply(Op::kLess, a, b), b, a);
}
Node multiplied(Graph& graph, Node a, Node b) { return graph.apply(Op::kMultiply, a, b); }
Node added(Graph& graph, Node a, Node b) { return graph.apply(Op::kAdd, a, b); }

Node folded(Graph& graph, Node (*join)(Graph&, Node, Node), Node first, Terms others) {
  for (const Node next : others) first = join(graph, first, next);
  return first;
}

// Long sums are added in pairs, so that the additions do not wait for each other.
Node summed(Graph& graph, Terms terms) {
  if (terms.size() <= 4)
    return terms.empty() ? Graph::kZero : folded(graph, added, terms[0], terms.subspan(1));
  const Node left = summed(graph, terms.first(terms.size() / 2));
  return added(graph, left, summed(graph, terms.subspan(terms.size() / 2)));
}

Node ceiling(Graph& graph, Node x) {
  return graph.apply(Op::kNegate, graph.apply(Op::kFloor, graph.apply(Op::kNegate, x)));
}

// Rounds towards zero.
Node quotient(Graph& graph, Terms x) {
  const Node ratio = graph.apply(Op::kDivide, x[0], x[1]);
  const Node is_negative = graph.apply(Op::kLess, ratio, Graph::kZero);
  const Node up = ceiling(graph, ratio);
  return graph.apply(Op::kSelect, is_negative, up, graph.apply(Op::kFloor, ratio));
}

Node magnitude(Graph& graph, Terms x) {
  const Node is_negative = graph.apply(Op::kLess, x[0], Graph::kZero);
  return graph.apply(Op::kSelect, is_negative, graph.apply(Op::kNegate, x[0]), x[0]);
}

Node root_of(Graph& graph, Terms x) {
  if (x[0] == graph.constant(2)) return graph.apply(Op::kSqrt, x[1]);
  return graph.apply(Op::kPower, x[1], reciprocal(graph, x[0]));
}

Node any_of_terms(Graph& graph, Terms terms) {
  std::vector<Node> denied;
  for (const Node term : terms) denied.push_back(negation(graph, term));
  return negation(graph, folded(graph, both, kTrue, denied));
}

// Values and their conditions in turn, and then perhaps the value otherwise.
Node piecewise(Graph& graph, Terms terms) {
  Node result = terms.size() % 2 == 1 ? terms.back() : graph.constant(kNaN);
  for (size_t k = terms.size() / 2; k-- > 0;)
    result = graph.apply(Op::kSelect, truth(graph, terms[2 * k + 1]), terms[2 * k], result);
  return result;
}

// As in a < b < c.
template <Op kCompare, bool kIsReversed = false>
Node chained(Graph& graph, Terms x) {
  std::vector<Node> links;
  for (size_t k = 1; k < x.size(); ++k)
    links.push_back(kIsReversed ? graph.apply(kCompare, x[k], x[k - 1])
                                : graph.apply(kCompare, x[k - 1], x[k]));
  return folded(graph, both, kTrue, links);
}

// clang-format off
const std::unordered_map<std::string_view, Op>& operations() {
  static const std::unordered_map<std::string_view, Op> table{
      {"exp", Op::kExp}, {"ln", Op::kLog}, {"log", Op::kLogTo}, {"floor", Op::kFloor}, {"divide", Op::kDivide},
      {"power", Op::kPower}, {"select", Op::kSelect}, {"hold", Op::kHold},
      {"sin", Op::kSin}, {"cos", Op::kCos}, {"tan", Op::kTan},
      {"sinh", Op::kSinh}, {"cosh", Op::kCosh}, {"tanh", Op::kTanh},
      {"arcsin", Op::kAsin}, {"arccos", Op::kAcos}, {"arctan", Op::kAtan},
      {"arcsinh", Op::kAsinh}, {"arccosh", Op::kAcosh}, {"arctanh", Op::kAtanh}};
  return table;
}
// clang-format on

template <Op kOp>
Node one_over(Graph& graph, Terms x) {
  return reciprocal(graph, graph.apply(kOp, x[0]));
}
template <Op kOp>
Node of_reciprocal(Graph& graph, Terms x) {
  return graph.apply(kOp, reciprocal(graph, x[0]));
}

const std::unordered_map<std::string_view, Builder>& builders() {
  static const std::unordered_map<std::string_view, Builder> table{
      {"plus", summed},
      {"times",
       [](Graph& g, Terms x) { return x.empty() ? Graph::kOne : folded(g, multiplied, x[0], x.subspan(1)); }},
      {"minus",
       [](Graph& g, Terms x) {
         return x.size() == 1 ? g.apply(Op::kNegate, x[0]) : g.apply(Op::kSubtract, x[0], x[1]);
       }},
      {"root", root_of},
      {"abs", magnitude},
      {"ceiling", [](Graph& g, Terms x) { return ceiling(g, x[0]); }},
      {"factorial", [](Graph& g, Terms x) { return g.apply(Op::kGamma, added(g, x[0], Graph::kOne)); }},
      {"min", [](Graph& g, Terms x) { return folded(g, smaller, x[0], x.subspan(1)); }},
      {"max", [](Graph& g, Terms x) { return folded(g, larger, x[0], x.subspan(1)); }},
      {"quotient", quotient},
      {"rem",
       [](Graph& g, Terms x) { return g.apply(Op::kSubtract, x[0], multiplied(g, x[1], quotient(g, x))); }},
      {"eq", chained<Op::kEqual>},
      {"lt", chained<Op::kLess>},
      {"leq", chained<Op::kLessEqual>},
      {"gt", chained<Op::kLess, true>},
      {"geq", chained<Op::kLessEqual, true>},
      {"neq", [](Graph& g, Terms x) { return negation(g, g.apply(Op::kEqual, x[0], x[1])); }},
      {"not", [](Graph& g, Terms x) { return negation(g, x[0]); }},
      {"truth", [](Graph& g, Terms x) { return truth(g, x[0]); }},
      {"and", [](Graph& g, Terms x) { return folded(g, both, kTrue, x); }},
      {"or", any_of_terms},
      {"xor", [](Graph& g, Terms x) { return folded(g, differ, kFalse, x); }},
      {"implies",
       [](Graph& g, Terms x) {
         return negation(g, folded(g, both, kTrue, std::array{x[0], negation(g, x[1])}));
       }},
      {"piecewise", piecewise},
      {"sec", one_over<Op::kCos>},
      {"csc", one_over<Op::kSin>},
      {"cot", one_over<Op::kTan>},
      {"sech", one_over<Op::kCosh>},
      {"csch", one_over<Op::kSinh>},
      {"coth", one_over<Op::kTanh>},
      {"arcsec", of_reciprocal<Op::kAcos>},
      {"arccsc", of_reciprocal<Op::kAsin>},
      {"arccot", of_reciprocal<Op::kAtan>},
      {"arcsech", of_reciprocal<Op::kAcosh>},
      {"arccsch", of_reciprocal<Op::kAsinh>},
      {"arccoth", of_reciprocal<Op::kAtanh>},
  };
  return table;
}

}  // namespace

Node Operators::apply(const std::string& name, std::span<const Node> arguments) {
  if (const auto found = builders().find(name); found != builders().end())
    return found->second(graph_, arguments);
  if (name == "time") return stopped_clock_ ? graph_.constant(*stopped_clock_) : graph_.leaf(Op::kTime, 0);
  const auto argument = [&](size_t k) { return k < arguments.size() ? arguments[k] : Graph::kZero; };
  return graph_.apply(operations().at(name), argument(0), argument(1), argument(2));
}

// Row 0 of each table that is looked up is the piece before the first knot.
Node Operators::spline(const std::vector<double>& knots, const std::vector<std::vector<double>>& pieces,
                       Node x) {
  const auto [tables, is_new] = knots_.try_emplace(knots);
  auto& [searched, starts] = tables->second;
  if (is_new) {
    std::vector<double> column{0.0};
    column.insert(column.end(), knots.begin(), knots.end());
    searched = graph_.add_table(knots);
    starts = graph_.add_table(std::move(column));
  }
  const Node piece = graph_.apply(Op::kSearch, x, searched);
  const Node offset = graph_.apply(Op::kSubtract, x, graph_.apply(Op::kLookup, piece, starts));
  std::optional<Node> value;
  for (size_t power = pieces.front().size(); power-- > 0;) {
    std::vector<double> column{0.0};
    for (const auto& coefficients : pieces) column.push_back(coefficients[power]);
    const Node term = graph_.apply(Op::kLookup, piece, graph_.add_table(std::move(column)));
    value = value ? added(graph_, term, multiplied(graph_, offset, *value)) : term;
  }
  return value.value_or(Graph::kZero);
}

}  // namespace kinsens
