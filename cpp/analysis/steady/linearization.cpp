#include "analysis/steady/linearization.hpp"

namespace kinsens {

SparseMatrix reduced_jacobian(const Model& model, const Reduction& reduction, const Snapshot& at) {
  Dynamics dynamics(model);
  dynamics.set_parameters(at);
  if (!dynamics.linearize(at.time, at.data.data(), nullptr)) throw Failure("The Jacobian is not finite");
  return reduction.sparse_jacobian(dynamics.pool_jacobian());
}

// The pools M x change along M L, so its dependent rows are their conservation laws.
Reduction pool_reduction(const Model& model, const Reduction& reduction, const Snapshot& at) {
  if (!model.algebra) return reduction;
  Consistency consistency(model);
  consistency.set_parameters(at.point());
  SparseMatrix pools = consistency.mass();
  for (const AlgebraSpec::Equation& equation : model.algebra->equations)
    std::fill(pools.value.begin() + pools.start[equation.state],
              pools.value.begin() + pools.start[equation.state + 1], 0.0);
  return {matrix_product(pools, reduction.link), model.state_count(), [] {}};
}

SparseMatrix state_slopes(const Outputs& outputs, const Snapshot& at) {
  Evaluator evaluator(outputs.functions);
  evaluator.evaluate(at.point());
  evaluator.differentiate();
  SparseMatrix slopes;
  slopes.columns = at.shape.states;
  for (int k = 0; k < outputs.functions.size(); ++k) {
    for (const auto& slope : outputs.functions.slopes(k)) {
      if (slope.kind == Op::kState) slopes.add(slope.index, evaluator.slope(slope));
    }
    slopes.end_row();
  }
  return slopes;
}

}  // namespace kinsens
