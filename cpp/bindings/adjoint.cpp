#include "analysis/adjoint.hpp"

#include "bindings/convert.hpp"

namespace kinsens::bindings {
namespace {

py::dict respond_adjoint(const Model& model, const Outputs& outputs, const Array<double>& inputs,
                         const Array<int>& directions, const Array<double>& times, const Settings& settings,
                         Filled<double>& values, Filled<double>& resolution, Filled<double>& coefficients,
                         std::optional<double> kernel_end) {
  const AdjointProblem problem{model,          outputs, as_span(inputs), as_span(directions),
                               as_span(times), settings};
  const ResponseArrays arrays = as_arrays(values, resolution, coefficients);
  const RunReport report = interruptible([&](Cancellation& cancellation) {
    return kernel_end ? adjoint_kernel(problem, *kernel_end, arrays, cancellation)
                      : respond_backward(problem, arrays, cancellation);
  });
  py::dict stats = to_stats(report, settings);
  stats["method"] = "adjoint";
  return stats;
}

}  // namespace

void register_adjoint(py::module_& module) {
  using py::arg;
  module.def(
      "adjoint_obstacle",
      [](const Model& model, const Array<int>& directions) {
        return adjoint_obstacle(model, as_span(directions));
      },
      arg("model"), arg("directions"));
  module.def("respond_adjoint", &respond_adjoint, arg("model"), arg("outputs"), arg("inputs"),
             arg("directions"), arg("times"), arg("settings"), arg("values").noconvert(),
             arg("resolution").noconvert(), arg("coefficients").noconvert(), arg("kernel_end"));
}

}  // namespace kinsens::bindings
