#include "model/calculus.hpp"

#include <queue>
#include <unordered_map>

namespace kinsens {
namespace {

constexpr Node kZero = Graph::kZero;
constexpr Node kOne = Graph::kOne;

Node product(Graph& graph, Node a, Node b) {
  return a == kZero || b == kZero ? kZero : apply_factoring(graph, Op::kMultiply, a, b);
}

// The derivative of a node by its argument number `which`.
Node local_derivative(Graph& graph, Node node, int which) {
  const auto [a, b, c] = graph[node].arguments;
  const auto make = [&](Op op, Node x, Node y = kZero, Node z = kZero) {
    return apply_factoring(graph, op, x, y, z);
  };
  const auto inverse = [&](Node x) { return make(Op::kDivide, kOne, x); };
  const auto square = [&](Node x) { return make(Op::kMultiply, x, x); };
  const auto negative = [&](Node x) { return make(Op::kNegate, x); };
  // clang-format off
  switch (graph[node].op) {
    case Op::kNegate: return negative(kOne);
    case Op::kSqrt: return make(Op::kDivide, graph.constant(0.5), node);
    case Op::kExp: return node;
    case Op::kLog: return inverse(a);
    case Op::kSin: return make(Op::kCos, a);
    case Op::kCos: return negative(make(Op::kSin, a));
    case Op::kTan: return make(Op::kAdd, kOne, square(node));
    case Op::kAsin: return inverse(make(Op::kSqrt, make(Op::kSubtract, kOne, square(a))));
    case Op::kAcos: return negative(inverse(make(Op::kSqrt, make(Op::kSubtract, kOne, square(a)))));
    case Op::kAtan: return inverse(make(Op::kAdd, kOne, square(a)));
    case Op::kSinh: return make(Op::kCosh, a);
    case Op::kCosh: return make(Op::kSinh, a);
    case Op::kTanh: return make(Op::kSubtract, kOne, square(node));
    case Op::kAsinh: return inverse(make(Op::kSqrt, make(Op::kAdd, square(a), kOne)));
    case Op::kAcosh: return inverse(make(Op::kSqrt, make(Op::kSubtract, square(a), kOne)));
    case Op::kAtanh: return inverse(make(Op::kSubtract, kOne, square(a)));
    case Op::kGamma: return make(Op::kMultiply, node, make(Op::kDigamma, a));
    case Op::kDigamma: return graph.constant(kNaN);
    case Op::kAdd: return kOne;
    case Op::kSubtract: return which == 0 ? kOne : negative(kOne);
    case Op::kMultiply: return which == 0 ? b : a;
    case Op::kLogTo: return make(Op::kDivide, which == 0 ? negative(node) : kOne, make(Op::kMultiply, which == 0 ? a : b, make(Op::kLog, a)));
    case Op::kDivide: return which == 0 ? inverse(b) : negative(make(Op::kMultiply, node, inverse(b)));
    case Op::kPower: return which == 0 ? make(Op::kPowerSlope, a, b, node) : make(Op::kPowerLog, a, node);
    case Op::kPowerLog: return which == 0 ? make(Op::kDivide, b, a) : make(Op::kLog, a);
    case Op::kPowerSlope: return make(Op::kDivide, which == 0 ? negative(node) : which == 1 ? c : b, a);
    default: return kZero;
  }
  // clang-format on
}

// The derivative of the root by a node, along one path. It counts only where `gate` is not zero: elsewhere a
// selection on the way takes the other branch, and the value may be NaN.
struct Adjoint {
  Node node;
  Node gate;
  Node value;

  auto operator<=>(const Adjoint&) const = default;
  [[nodiscard]] Node gated(Graph& graph) const { return graph.apply(Op::kGate, gate, value); }
};

Adjoint pass_to_argument(Graph& graph, const Adjoint& adjoint, int which) {
  const Graph::Entry entry = graph[adjoint.node];
  const Node argument = entry.arguments[which];
  const bool selects = entry.op == Op::kSelect;
  if (graph[argument].op == Op::kConstant || (selects && which == 0)) return {argument, kOne, kZero};
  if (!selects)
    return {argument, adjoint.gate,
            product(graph, adjoint.value, local_derivative(graph, adjoint.node, which))};
  const Node taken = graph.apply(Op::kSelect, entry.arguments[0], which == 1 ? adjoint.gate : kZero,
                                 which == 2 ? adjoint.gate : kZero);
  return {argument, taken, adjoint.value};
}

Adjoint merged(Graph& graph, const Adjoint& a, const Adjoint& b) {
  if (a.gate == b.gate) return {a.node, a.gate, apply_factoring(graph, Op::kAdd, a.value, b.value)};
  return {a.node, graph.apply(Op::kSelect, a.gate, kOne, b.gate),
          apply_factoring(graph, Op::kAdd, a.gated(graph), b.gated(graph))};
}

// Rewrites formulas so that each comparison or floor on its threshold takes the side that a leaf moves it to.
class TieBreaker {
 public:
  TieBreaker(Graph& graph, Node leaf, double side)
      : graph_(graph), leaf_(leaf), side_(graph.constant(side)) {}

  Node rewrite(Node root) {
    for (const Node node : graph_.cone(std::array{root})) {
      if (!known_.contains(node)) known_[node] = rewritten(node);
    }
    return known_[root];
  }

 private:
  // How the node moves with the leaf, given that its own ties are broken.
  Node motion(Node node) {
    for (const auto [leaf, derivative] : gradient(graph_, node)) {
      if (leaf == leaf_) return graph_.apply(Op::kMultiply, side_, derivative);
    }
    return kZero;
  }

  Node rewritten(Node node) {
    const Graph::Entry entry = graph_[node];
    std::array<Node, 3> arguments{};
    for (int k = 0; k < arity(entry.op); ++k) arguments[k] = known_[entry.arguments[k]];
    const auto [a, b, c] = arguments;
    const Node plain = arity(entry.op) == 0 ? node : graph_.apply(entry.op, a, b, c);
    if (entry.op == Op::kFloor) {
      const Node falls = graph_.apply(Op::kLess, motion(a), kZero);
      return graph_.apply(Op::kSubtract, plain,
                          graph_.apply(Op::kSelect, falls, graph_.apply(Op::kEqual, plain, a), kZero));
    }
    if (!is_comparison(entry.op)) return plain;
    const Node left = motion(a);
    const Node right = motion(b);
    if (left == right) return plain;
    return graph_.apply(Op::kSelect, graph_.apply(Op::kEqual, a, b), graph_.apply(entry.op, left, right),
                        plain);
  }

  Graph& graph_;
  Node leaf_;
  Node side_;
  std::unordered_map<Node, Node> known_;
};

}  // namespace

Factored factored(const Graph& graph, Node node) {
  if (!graph.varies(node)) return {node, kOne};
  if (const Graph::Entry entry = graph[node]; entry.op == Op::kMultiply) {
    const auto [a, b, unused] = entry.arguments;
    if (!graph.varies(a)) return {a, b};
    if (!graph.varies(b)) return {b, a};
  }
  return {kOne, node};
}

Node apply_factoring(Graph& graph, Op op, Node a, Node b, Node c) {
  const Factored left = factored(graph, a);
  const Factored right = factored(graph, b);
  const auto join = [&](Node fixed, Node core) { return graph.apply(Op::kMultiply, fixed, core); };
  if (op == Op::kNegate) return join(graph.apply(op, left.fixed), left.core);
  if (op == Op::kMultiply || op == Op::kDivide) {
    return join(graph.apply(op, left.fixed, right.fixed), graph.apply(op, left.core, right.core));
  }
  if ((op == Op::kAdd || op == Op::kSubtract) && left.core == right.core) {
    return join(graph.apply(op, left.fixed, right.fixed), left.core);
  }
  return graph.apply(op, a, b, c);
}

std::vector<Partial> gradient(Graph& graph, Node root) {
  std::vector<Partial> partials;
  std::priority_queue<Adjoint> waiting;
  waiting.push({root, kOne, kOne});
  while (!waiting.empty()) {
    Adjoint adjoint = waiting.top();
    for (waiting.pop(); !waiting.empty() && waiting.top().node == adjoint.node; waiting.pop())
      adjoint = merged(graph, adjoint, waiting.top());
    const Op op = graph[adjoint.node].op;
    if (op == Op::kTime || op == Op::kState || op == Op::kParameter)
      partials.push_back({adjoint.node, adjoint.gated(graph)});
    for (int which = 0; which < arity(op); ++which) {
      if (const Adjoint next = pass_to_argument(graph, adjoint, which); next.value != kZero)
        waiting.push(next);
    }
  }
  return partials;
}

Node one_sided(Graph& graph, Node root, Node leaf, double side) {
  return TieBreaker(graph, leaf, side).rewrite(root);
}

}  // namespace kinsens
