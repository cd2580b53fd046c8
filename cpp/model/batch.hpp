#pragma once

// A batch is a model of its own: kBatch copies that do not interact, with their states, parameters, branches
// and events interleaved. So the integrator and all its safeguards treat it like any other. Only its rates
// and their slopes are not copied: they are the single model's, evaluated in all lanes at once.

#include <memory>

#include "model/model.hpp"

namespace kinsens {

// Copies formulas into a graph of their own, for one lane at a time.
class LaneCopier {
 public:
  explicit LaneCopier(Graph& source) : source_(source), graph_(source.tables()) {}

  // Renumbers the roots in place.
  void copy(std::span<Node* const> roots, int lane);
  Graph& graph() { return graph_; }

 private:
  Graph& source_;
  Graph graph_;
};

// `single` has been made of this graph and spec, and must outlive the result.
std::unique_ptr<Model> batch_of(const Model& single, Graph& graph, const ModelSpec& spec);

}  // namespace kinsens
