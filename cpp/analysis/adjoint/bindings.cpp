#include "analysis/adjoint/adjoint.hpp"
#include "bindings/convert.hpp"

namespace kinsens::bindings {
namespace {

py::dict run_backward(const Experiment& experiment, const Settings& settings, const py::dict& arrays,
                      std::optional<double> kernel_end, const std::optional<Array<double>>& weights) {
  const ResponseArrays targets = response_arrays(experiment, arrays);
  RunReport report;
  interruptible([&](Cancellation& cancellation) {
    report = kernel_end
                 ? adjoint_kernel(experiment, *kernel_end, settings, targets, cancellation)
                 : respond_backward(experiment, weights ? as_span(*weights) : std::span<const double>(),
                                    settings, targets, cancellation);
  });
  py::dict stats = to_stats(report, settings);
  stats["method"] = "adjoint";
  return stats;
}

}  // namespace

void bind_adjoint(py::module_& module) {
  module.def("adjoint_obstacle", &adjoint_obstacle, arg("experiment"));
  module.def("respond_adjoint", &run_backward, arg("experiment"), arg("settings"), arg("arrays"),
             arg("kernel_end"), arg("weights"));
}

}  // namespace kinsens::bindings
