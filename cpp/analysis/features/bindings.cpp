#include "analysis/features/features.hpp"
#include "bindings/convert.hpp"

namespace kinsens::bindings {
namespace {

// It adds to the graph, so it keeps the GIL.
void add_features(Outputs& outputs, Graph& graph, const ModelSpec& model, std::vector<std::string> signals,
                  const std::vector<std::tuple<int, int, int>>& requests) {
  std::vector<Features::Request> wanted;
  wanted.reserve(requests.size());
  for (const auto& [output, signal, kind] : requests)
    wanted.push_back({output, signal, static_cast<Features::Kind>(kind)});
  outputs.features = std::make_shared<Features>(graph, model, std::move(signals), std::move(wanted));
}

}  // namespace

void bind_features(py::module_& module) {
  module.def("add_features", &add_features, arg("outputs"), arg("graph"), arg("spec"), arg("signals"),
             arg("requests"));
}

}  // namespace kinsens::bindings
