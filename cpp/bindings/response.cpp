#include "analysis/steady_state.hpp"
#include "bindings/convert.hpp"

namespace kinsens::bindings {
namespace {

// The fields of CarriedStates.
using CarriedArrays = std::tuple<Array<int>, Array<double>, Array<double>>;

Settings make_settings(double rtol, std::optional<double> atol, long max_steps, int threads, bool exact_lu,
                       size_t simd) {
  return {rtol, atol, max_steps, threads, exact_lu, supported_kernels().at(simd)};
}

const char* linear_solver(const StepCounts& counts) {
  return counts.threshold_factorizations > 0 ? "threshold LU" : "exact LU";
}

}  // namespace

ResponseArrays as_arrays(Filled<double>& values, Filled<double>& resolution, Filled<double>& coefficients) {
  return {static_cast<int>(coefficients.shape(coefficients.ndim() - 1)), values.mutable_data(),
          resolution.mutable_data(), coefficients.mutable_data()};
}

py::dict to_stats(const RunReport& report, const Settings& settings) {
  for (const std::string& caution : report.cautions) warn("In this run " + caution);
  const StepCounts& counts = report.counts;
  using py::arg;
  py::dict stats(
      arg("method") = "forward", arg("rtol") = settings.rtol, arg("atol") = settings.atol,
      arg("smallest_atol") = std::min(report.smallest_atol, report.largest_atol),
      arg("largest_atol") = report.largest_atol, arg("max_steps") = settings.max_steps,
      arg("linear_solver") = linear_solver(counts), arg("simd") = settings.kernels->name,
      arg("tiles") = report.tiles, arg("repeated_tiles") = report.repeated_tiles, arg("steps") = counts.steps,
      arg("rejected_steps") = counts.rejected_steps, arg("rate_evaluations") = counts.rate_evaluations,
      arg("panel_iterations") = counts.panel_iterations, arg("factorizations") = counts.factorizations,
      arg("restarts") = counts.restarts, arg("events") = counts.events);
  if (!report.ties.empty()) stats["ties"] = report.ties;
  return stats;
}

void register_response(py::module_& module) {
  using py::arg;
  py::class_<Settings>(module, "Settings")
      .def(py::init(&make_settings), arg("rtol"), arg("atol"), arg("max_steps"), arg("threads"),
           arg("exact_lu") = false, arg("simd") = 0)
      .def_readonly("rtol", &Settings::rtol)
      .def_readonly("atol", &Settings::atol)
      .def_readonly("threads", &Settings::threads);

  module.def("simd_paths", [] {
    std::vector<std::string> names;
    for (const Kernels* kernels : supported_kernels()) names.emplace_back(kernels->name);
    return names;
  });

  module.def(
      "respond",
      [](const Model& model, const Outputs& outputs, const Array<double>& inputs,
         const Array<int>& directions, double nominal, const Array<double>& times, const Settings& settings,
         Filled<double>& values, Filled<double>& resolution, Filled<double>& coefficients,
         const std::optional<CarriedArrays>& carried) {
        Starter starter = start_from_inputs(model, as_span(inputs), as_span(directions), nominal);
        if (carried) {
          const auto& [states, start, derivatives] = *carried;
          starter = carrying(std::move(starter), {as_span(states), as_span(start), as_span(derivatives)});
        }
        const ResponseArrays arrays = as_arrays(values, resolution, coefficients);
        const auto at = as_span(times);
        return to_stats(interruptible([&](Cancellation& cancellation) {
                          return respond(model, outputs, starter, at, settings, arrays, cancellation);
                        }),
                        settings);
      },
      arg("model"), arg("outputs"), arg("inputs"), arg("directions"), arg("nominal"), arg("times"),
      arg("settings"), arg("values").noconvert(), arg("resolution").noconvert(),
      arg("coefficients").noconvert(), arg("carried"),
      "Fills the three arrays, and returns the stats. `carried` replaces initial values.");
}

}  // namespace kinsens::bindings
