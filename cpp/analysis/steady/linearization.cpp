#include "analysis/steady/linearization.hpp"

namespace kinsens {

SparseMatrix reduced_jacobian(const Model& model, const Reduction& reduction, const Snapshot& at) {
  Dynamics dynamics(model);
  dynamics.set_parameters(at);
  if (!dynamics.linearize(at.time, at.data.data(), nullptr)) throw Failure("The Jacobian is not finite");
  return reduction.sparse_jacobian(dynamics.jacobian());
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
