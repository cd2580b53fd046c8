#include "solver/serial_reference.hpp"

#include "bindings/convert.hpp"

namespace kinsens::bindings {

void register_serial_reference(py::module_& module) {
  module.def(
      "serial_reference",
      [](const Model& model, const Array<double>& inputs, const Array<int>& directions,
         const Array<double>& times, double rtol, double atol) {
        const Snapshot start = initial_snapshot(model, as_span(inputs), as_span(directions));
        return to_array(serial_reference(model, start, as_span(times), rtol, atol));
      },
      "For tests: [time, the state and then each column, state], flat, from CVODES as it comes.");
}

}  // namespace kinsens::bindings
