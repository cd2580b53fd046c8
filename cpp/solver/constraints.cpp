#include "solver/constraints.hpp"

namespace kinsens {

std::string violated_constraint(const Model& model, Point point) {
  constexpr double kSlack = 1e-6;
  Evaluator evaluator(model.constraints);
  const std::span<const double> state = point.state;
  std::vector<double> nearby(state.size());
  point.state = nearby;
  std::vector<bool> holds(model.constraints.size());
  for (const double side : {0.0, -1.0, 1.0}) {
    for (size_t i = 0; i < state.size(); ++i) {
      const double noise = point.noise.empty() ? 0 : point.noise[i];
      nearby[i] = state[i] + side * (kSlack * std::abs(state[i]) + noise);
      if (state[i] >= -noise) nearby[i] = std::max(nearby[i], 0.0);
    }
    evaluator.evaluate(point);
    for (int k = 0; k < model.constraints.size(); ++k) holds[k] = holds[k] || evaluator.value(k) != 0;
    if (std::ranges::count(holds, false) == 0) return "";
  }
  return model.constraint_names[std::find(holds.begin(), holds.end(), false) - holds.begin()];
}

}  // namespace kinsens
