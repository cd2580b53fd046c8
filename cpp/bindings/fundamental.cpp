#include "analysis/fundamental.hpp"

#include "bindings/convert.hpp"

namespace kinsens::bindings {

void register_fundamental(py::module_& module) {
  using py::arg;
  module.def(
      "displace",
      [](const Model& model, const Outputs& outputs, const Array<double>& inputs,
         const SparseMatrix& displacements, const Array<double>& times, const Settings& settings,
         Filled<double>& values, Filled<double>& resolution, Filled<double>& coefficients) {
        const auto at = as_span(times);
        const Starter starter = start_displaced(model, as_span(inputs), displacements, at.front());
        const ResponseArrays arrays = as_arrays(values, resolution, coefficients);
        const RunReport report = interruptible([&](Cancellation& cancellation) {
          return respond(model, outputs, starter, at, settings, arrays, cancellation);
        });
        return to_stats(report, settings);
      },
      arg("model"), arg("outputs"), arg("inputs"), arg("displacements"), arg("times"), arg("settings"),
      arg("values").noconvert(), arg("resolution").noconvert(), arg("coefficients").noconvert(),
      "Like respond, with a column for each row of displacements of the state at the first of the times.");
}

}  // namespace kinsens::bindings
