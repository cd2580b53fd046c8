#include "model/calculus.hpp"

#include <queue>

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
    case Op::kMultiply: case Op::kGate: return which == 0 ? b : a;
    case Op::kDivide: return which == 0 ? inverse(b) : negative(make(Op::kMultiply, node, inverse(b)));
    case Op::kPower: return which == 0 ? make(Op::kPowerSlope, a, b, node) : make(Op::kPowerLog, a, node);
    case Op::kPowerLog: return which == 0 ? make(Op::kDivide, b, a) : make(Op::kLog, a);
    case Op::kPowerSlope: return make(Op::kDivide, which == 0 ? negative(node) : which == 1 ? c : b, a);
    default: return kZero;
  }
  // clang-format on
}

// The derivative of the root by a node, along one path. Behind a selection it is `gated`: where it is
// zero, what lies further on is not in use, and may be NaN.
struct Adjoint {
  Node node;
  Node value;
  bool gated;

  bool operator<(const Adjoint& other) const {
    return node != other.node ? node < other.node : value < other.value;
  }
};

Adjoint pass_to_argument(Graph& graph, const Adjoint& adjoint, int which) {
  const Graph::Entry entry = graph[adjoint.node];
  const Node argument = entry.arguments[which];
  if (graph[argument].op == Op::kConstant) return {argument, kZero, false};
  if (entry.op == Op::kSelect) {
    const Node value = graph.apply(Op::kSelect, entry.arguments[0], which == 1 ? adjoint.value : kZero,
                                   which == 2 ? adjoint.value : kZero);
    return {argument, value, true};
  }
  const Node local = local_derivative(graph, adjoint.node, which);
  const bool needs_gate = adjoint.gated && graph[local].op != Op::kConstant;
  return {argument,
          needs_gate ? graph.apply(Op::kGate, adjoint.value, local) : product(graph, adjoint.value, local),
          adjoint.gated};
}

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
  waiting.push({root, kOne, false});
  while (!waiting.empty()) {
    Adjoint adjoint = waiting.top();
    for (waiting.pop(); !waiting.empty() && waiting.top().node == adjoint.node; waiting.pop()) {
      adjoint.value = apply_factoring(graph, Op::kAdd, adjoint.value, waiting.top().value);
      adjoint.gated = adjoint.gated || waiting.top().gated;
    }
    const Op op = graph[adjoint.node].op;
    if (op == Op::kTime || op == Op::kState || op == Op::kParameter)
      partials.push_back({adjoint.node, adjoint.value});
    for (int which = 0; which < arity(op); ++which) {
      if (const Adjoint next = pass_to_argument(graph, adjoint, which); next.value != kZero)
        waiting.push(next);
    }
  }
  return partials;
}

}  // namespace kinsens
