#include "model/batch.hpp"

namespace kinsens {
namespace {

void add_roots(AssignmentSpec& spec, std::vector<Node*>& roots) {
  for (Node& node : spec.targets) roots.push_back(&node);
  for (Node& node : spec.values) roots.push_back(&node);
}

// What is copied for each lane.
struct LaneFormulas {
  std::vector<Node*> roots() {
    std::vector<Node*> all = regime.roots();
    for (Node& node : constraints) all.push_back(&node);
    for (EventSpec& event : events) {
      if (event.delay) all.push_back(&*event.delay);
      if (event.priority) all.push_back(&*event.priority);
      add_roots(event.values, all);
      for (AssignmentSpec& step : event.steps) add_roots(step, all);
    }
    return all;
  }

  RegimeSpec regime;
  std::vector<EventSpec> events;
  std::vector<Node> constraints;
};

// The elements of part(lane), for all lanes in turn.
template <typename Part>
auto interleaved(Part part) {
  std::remove_cvref_t<decltype(part(0))> all;
  for (size_t k = 0; k < part(0).size(); ++k) {
    for (int lane = 0; lane < kBatch; ++lane) all.push_back(part(lane)[k]);
  }
  return all;
}

template <typename T>
std::vector<T> repeated(const std::vector<T>& items) {
  return interleaved([&](int /*lane*/) -> const auto& { return items; });
}

}  // namespace

void LaneCopier::copy(std::span<Node* const> roots, int lane) {
  std::vector<Node> nodes;
  for (const Node* root : roots) nodes.push_back(*root);
  std::vector<Node> copies(source_.size());
  for (const Node node : source_.cone(nodes)) {
    const Graph::Entry entry = source_[node];
    const auto [a, b, c] = entry.arguments;
    if (entry.op == Op::kConstant) {
      copies[node] = graph_.constant(source_.number(node));
    } else if (arity(entry.op) == 0) {
      copies[node] = graph_.leaf(entry.op, entry.op == Op::kTime ? 0 : kBatch * a + lane);
    } else {
      copies[node] = graph_.apply(entry.op, copies[a], copies[b], copies[c]);
    }
  }
  for (Node* root : roots) *root = copies[*root];
}

std::unique_ptr<Model> batch_of(const Model& single, Graph& graph, const ModelSpec& spec) {
  LaneFormulas own{regime_of(graph, spec), spec.events, spec.constraints};
  // The copies of the fluxes only show which switches and inputs the rates read.
  if (single.switches.empty() && single.inputs.list.empty()) own.regime.fluxes.clear();
  std::vector<LaneFormulas> lanes(kBatch, own);
  LaneCopier copier(graph);
  for (int lane = 0; lane < kBatch; ++lane) {
    copier.copy(lanes[lane].roots(), lane);
    for (Switch& which : lanes[lane].regime.switches) which.branch = kBatch * which.branch + lane;
    for (int& event : lanes[lane].regime.trigger_events) event = kBatch * event + lane;
  }
  const auto of_regime = [&](auto member) {
    return interleaved([&](int lane) -> const auto& { return lanes[lane].regime.*member; });
  };
  RegimeSpec regime{of_regime(&RegimeSpec::fluxes),     of_regime(&RegimeSpec::switches),
                    of_regime(&RegimeSpec::triggers),   of_regime(&RegimeSpec::trigger_events),
                    of_regime(&RegimeSpec::rate_kinks), of_regime(&RegimeSpec::trigger_kinks)};
  ModelSpec all;
  all.state_names = repeated(spec.state_names);
  all.parameter_names = repeated(spec.parameter_names);
  all.constraint_names = repeated(spec.constraint_names);
  all.stoichiometry.start.resize(all.state_names.size() + 1);
  all.events = interleaved([&](int lane) -> const auto& { return lanes[lane].events; });
  all.constraints = interleaved([&](int lane) -> const auto& { return lanes[lane].constraints; });

  auto batch = std::make_unique<Model>(copier.graph(), all, std::move(regime));
  batch->conservation = single.conservation;
  batch->elimination_order = single.elimination_order;
  batch->is_autonomous = single.is_autonomous;
  batch->of_lanes = Model::OfLanes{&single, single.rate_map.for_batch(), single.jacobian_map.for_batch()};
  return batch;
}

}  // namespace kinsens
