#include "analysis/limit_cycle.hpp"

#include "analysis/drift.hpp"
#include "bindings/convert.hpp"

namespace kinsens::bindings {
namespace {

using Complex = std::complex<double>;

// The array of that name, which is written in place and so must not be converted.
template <typename T>
T* target(const py::dict& arrays, const char* name) {
  if (!py::isinstance<Array<T>>(arrays[name])) throw py::type_error(name);
  return arrays[name].cast<Array<T>>().mutable_data();
}

py::tuple analyse_cycle(const Model& model, const Reduction& reduction, const Outputs& outputs,
                        const Array<double>& inputs, const std::vector<int>& directions, double nominal,
                        const Outputs* forcing, int reference, const Settings& settings,
                        const py::dict& arrays) {
  const auto rows = [&](const char* name) { return static_cast<int>(py::len(arrays[name])); };
  const CycleRequest request{as_span(inputs), directions,         nominal, forcing, reference,
                             rows("values"),  rows("fourier") - 1};
  const CycleArrays targets{
      target<double>(arrays, "values"),        target<double>(arrays, "resolution"),
      target<double>(arrays, "coefficients"),  target<double>(arrays, "period_sensitivity"),
      target<double>(arrays, "extremes"),      target<double>(arrays, "extreme_sensitivity"),
      target<Complex>(arrays, "fourier"),      target<Complex>(arrays, "fourier_sensitivity"),
      target<double>(arrays, "phase_response")};
  const CycleReport report = interruptible([&](Cancellation& cancellation) {
    return limit_cycle(model, reduction, outputs, request, settings, targets, cancellation);
  });
  if (!report.violation.empty()) warn("On the cycle " + report.violation + " is violated.");
  using py::arg;
  const py::dict stats(arg("method") = "shooting", arg("rtol") = settings.rtol, arg("atol") = settings.atol,
                       arg("max_steps") = settings.max_steps, arg("steps") = report.steps,
                       arg("ties") = report.ties);
  return py::make_tuple(report.period, to_array(report.multipliers), report.reference, stats);
}

}  // namespace

void register_limit_cycle(py::module_& module) {
  using py::arg;
  module.def("limit_cycle", &analyse_cycle, arg("model"), arg("reduction"), arg("outputs"), arg("inputs"),
             arg("directions"), arg("nominal"), arg("forcing"), arg("reference"), arg("settings"),
             arg("arrays"),
             "Fills the arrays. Returns the period, the multipliers, the reference and the stats.");
  module.def(
      "find_drift",
      [](const Array<double>& times, const Array<double>& values, const Array<double>& coefficients,
         const Array<double>& nominal) {
        return find_drift(as_span(times), static_cast<int>(values.shape(1)), values.data(),
                          coefficients.data(), as_span(nominal));
      },
      arg("times"), arg("values"), arg("coefficients"), arg("nominal"));
}

}  // namespace kinsens::bindings
