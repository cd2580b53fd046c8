#include "analysis/steady_state.hpp"

#include "analysis/linearization.hpp"
#include "analysis/steady_response.hpp"
#include "bindings/convert.hpp"

namespace kinsens::bindings {
namespace {

py::tuple find(const Model& model, const Reduction& reduction, const Array<double>& inputs,
               const std::vector<int>& species, bool confirm, const Settings& settings) {
  const auto values = as_span(inputs);
  const SteadyState found = interruptible([&](Cancellation& cancellation) {
    return find_steady_state(model, reduction, values, species, confirm, settings, cancellation);
  });
  if (!found.violation.empty()) warn("At the steady state " + found.violation + " is violated.");
  using py::arg;
  const py::dict stats(arg("method") = found.by_newton ? "newton" : "integration",
                       arg("rtol") = settings.rtol, arg("atol") = settings.atol,
                       arg("max_steps") = settings.max_steps, arg("steps") = found.steps,
                       arg("factorizations") = found.factorizations);
  return py::make_tuple(to_array(found.state), found.reached, stats);
}

std::map<int, std::string> respond_steadily(const Model& model, const Reduction& reduction,
                                            const Outputs& outputs, const Array<double>& inputs,
                                            const Array<double>& state, const std::vector<int>& directions,
                                            int threads, Filled<double>& values, Filled<double>& resolution,
                                            Filled<double>& coefficients) {
  const ResponseArrays arrays = as_arrays(values, resolution, coefficients);
  return interruptible([&](Cancellation& cancellation) {
    return steady_response(model, reduction, outputs, as_span(inputs), as_span(state), directions, threads,
                           arrays, cancellation);
  });
}

}  // namespace

void register_steady_state(py::module_& module) {
  using py::arg;
  module.def("find_steady_state", &find, arg("model"), arg("reduction"), arg("inputs"), arg("species"),
             arg("confirm"), arg("settings"), "The state, whether the trajectory reached it, and the stats.");
  module.def("steady_response", &respond_steadily, arg("model"), arg("reduction"), arg("outputs"),
             arg("inputs"), arg("state"), arg("directions"), arg("threads"), arg("values").noconvert(),
             arg("resolution").noconvert(), arg("coefficients").noconvert(),
             "Fills the last three arrays, and returns the ties.");
  module.def(
      "reduced_jacobian",
      [](const Model& model, const Reduction& reduction, const Array<double>& inputs,
         const Array<double>& state) {
        return reduced_jacobian(model, reduction, as_span(inputs), as_span(state));
      },
      arg("model"), arg("reduction"), arg("inputs"), arg("state"));
  module.def(
      "state_slopes",
      [](const Model& model, const Outputs& outputs, const Array<double>& inputs,
         const Array<double>& state) {
        return state_slopes(model, outputs, as_span(inputs), as_span(state));
      },
      arg("model"), arg("outputs"), arg("inputs"), arg("state"));
}

}  // namespace kinsens::bindings
