#include "analysis/steady/linearization.hpp"

namespace kinsens {

SparseMatrix reduced_jacobian(const Model& model, const Reduction& reduction, const Snapshot& at) {
  Dynamics dynamics(model);
  dynamics.set_parameters(at);
  if (!dynamics.linearize(at.time, at.data.data(), nullptr)) throw Failure("The Jacobian is not finite");
  const SparseMatrix jacobian = dynamics.pool_jacobian();
  if (model.algebra) dynamics.consistency()->require_none_idle();
  return reduction.sparse_jacobian(jacobian);
}

}  // namespace kinsens
