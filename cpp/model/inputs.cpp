#include "model/inputs.hpp"

namespace kinsens {
namespace {

constexpr Node kAlways = -1;

// What a varying node holds that could make the reciprocal of it a narrow peak or a steep step. Mass action
// and saturation hold nothing of the kind: they change over the whole size of a state, which steps resolve.
struct Shape {
  bool has_zero = false;  // a difference, which can vanish within a small change of its terms
  bool is_sharp = false;
  Node exponent = kAlways;  // of a power, which is sharp if that is large
};

bool is_transcendental(Op op) { return op >= Op::kExp && op <= Op::kDigamma && op != Op::kLog; }

bool is_linear(const Graph& graph, Graph::Entry entry) {
  return arity(entry.op) == 0 || entry.op == Op::kAdd || entry.op == Op::kSubtract || entry.op == Op::kHold ||
         entry.op == Op::kGate || entry.op == Op::kNegate || entry.op == Op::kSelect ||
         entry.op == Op::kMultiply || (entry.op == Op::kDivide && !graph.varies(entry.arguments[1]));
}

Shape shape_of(const Graph& graph, Graph::Entry entry, const std::vector<Shape>& shapes) {
  const auto [a, b, c] = entry.arguments;
  Shape shape;
  for (int k = 0; k < arity(entry.op); ++k) {
    const Shape& part = shapes[entry.arguments[k]];
    shape.has_zero = shape.has_zero || part.has_zero;
    // Of two exponents either may be large.
    shape.is_sharp =
        shape.is_sharp || part.is_sharp ||
        (shape.exponent != kAlways && part.exponent != kAlways && part.exponent != shape.exponent);
    shape.exponent = std::max(shape.exponent, part.exponent);
  }
  const auto is_negative = [&](Node node) {
    return graph[node].op == Op::kConstant && graph.number(node) < 0;
  };
  shape.has_zero = shape.has_zero || entry.op == Op::kSubtract || entry.op == Op::kNegate ||
                   entry.op == Op::kLog || entry.op == Op::kLogTo ||
                   (entry.op == Op::kAdd && (is_negative(a) || is_negative(b)));
  const bool raises = entry.op == Op::kPower || (entry.op == Op::kMultiply && a == b);
  shape.is_sharp = shape.is_sharp || is_transcendental(entry.op) || (raises && shapes[a].has_zero) ||
                   (entry.op == Op::kPower && graph.varies(b));
  if (entry.op == Op::kPower && !graph.varies(b)) shape.exponent = b;
  return shape;
}

}  // namespace

Inputs::Inputs(Graph& graph, std::vector<Node> roots) {
  const std::vector<Node> cone = graph.cone(roots);
  std::vector<Shape> shapes(graph.size());
  std::vector<bool> holds_input(graph.size());
  std::vector<Node> nodes;
  // Until the tape exists, the list holds nodes.
  for (const Node node : cone) {
    const Graph::Entry entry = graph[node];
    if (!graph.varies(node)) continue;
    shapes[node] = shape_of(graph, entry, shapes);
    for (int k = 0; k < arity(entry.op); ++k)
      holds_input[node] = holds_input[node] || holds_input[entry.arguments[k]];
    if (is_linear(graph, entry)) continue;
    const bool divides = entry.op == Op::kDivide && entry.reads_state;
    const Shape& shape = shapes[divides ? entry.arguments[1] : node];
    if (entry.reads_state && !shape.is_sharp && shape.exponent == kAlways) continue;
    // A quotient such as x^n / (K^n + x^n) has no finite bounds as it is written, but its divisor's inverse
    // has.
    nodes.push_back(divides ? graph.apply(Op::kDivide, Graph::kOne, entry.arguments[1]) : node);
    list.push_back({nodes.back(), node, entry.reads_state,
                    entry.reads_state && !shape.is_sharp ? shape.exponent : kAlways});
    holds_input[node] = true;
  }
  std::erase_if(roots, [&](Node root) { return !holds_input[root]; });

  tape = Tape(graph, {nodes, roots});
  for (Input& input : list) {
    input = {tape.slot(input.slot), tape.slot(input.reader), input.reads_state,
             input.exponent == kAlways ? -1 : tape.slot(input.exponent)};
  }
  for (const Node root : roots) formulas.push_back(tape.slot(root));
}

}  // namespace kinsens
