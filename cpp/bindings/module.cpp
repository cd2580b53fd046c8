#include <pybind11/pybind11.h>

namespace kinsens::bindings {

void register_errors(pybind11::module_& module);
void register_sparse(pybind11::module_& module);
void register_model(pybind11::module_& module);
void register_response(pybind11::module_& module);
void register_serial_reference(pybind11::module_& module);
void register_adjoint(pybind11::module_& module);
void register_sweep(pybind11::module_& module);
void register_ildm(pybind11::module_& module);
void register_fundamental(pybind11::module_& module);
void register_reduction(pybind11::module_& module);
void register_steady_state(pybind11::module_& module);
void register_limit_cycle(pybind11::module_& module);

}  // namespace kinsens::bindings

PYBIND11_MODULE(_core, module) {
  using namespace kinsens::bindings;  // NOLINT(google-build-using-namespace)
  module.doc() = "The numerical core of kinsens. Private.";
  register_errors(module);
  register_sparse(module);
  register_model(module);
  register_response(module);
  register_serial_reference(module);
  register_adjoint(module);
  register_sweep(module);
  register_fundamental(module);
  register_reduction(module);
  register_ildm(module);
  register_steady_state(module);
  register_limit_cycle(module);
}
