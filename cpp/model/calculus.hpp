#pragma once

#include <vector>

#include "model/graph.hpp"

namespace kinsens {

// A node as a product of a factor that is fixed between events and a core that varies. Either may be one.
struct Factored {
  Node fixed;
  Node core;
};

Factored factored(const Graph& graph, Node node);

// Graph::apply, but with fixed factors drawn out of products and quotients. So k (A / V) (B / V) becomes
// (k / V^2) (A B): mass action, however it is written, costs one multiplication that reactions can share.
Node apply_factoring(Graph& graph, Op op, Node a, Node b = Graph::kZero, Node c = Graph::kZero);

struct Partial {
  Node leaf;  // the time, a state or a parameter
  Node derivative;
};

// The exact derivatives of `root` by every leaf that it reads smoothly, in reverse mode.
std::vector<Partial> gradient(Graph& graph, Node root);

// The formula as it is just above the leaf's value if `side` is 1, and just below if it is -1. Its gradient
// is the derivative from that side.
Node one_sided(Graph& graph, Node root, Node leaf, double side);

}  // namespace kinsens
