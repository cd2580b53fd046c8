#include "analysis/features/features.hpp"

#include "model/calculus.hpp"

namespace kinsens {

Features::Features(Graph& graph, const ModelSpec& model, std::vector<std::string> labels,
                   std::vector<Request> wanted)
    : names(std::move(labels)), requests(std::move(wanted)) {
  std::ranges::stable_sort(requests, {}, &Request::signal);
  std::vector<Node> locked = regime_of(graph, model).fluxes;
  locked.erase(locked.begin(), locked.end() - std::ssize(names));
  signals = Functions(graph, locked);
  for (const Node signal : locked) {
    for (const auto [leaf, slope] : gradient(graph, signal)) {
      if (graph[leaf].op == Op::kTime || (graph[leaf].op == Op::kState && graph.varies(slope)))
        are_affine = false;
    }
  }
}

}  // namespace kinsens
