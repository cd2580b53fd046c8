#include "analysis/cycle/limit_cycle.hpp"
#include "bindings/convert.hpp"

namespace kinsens::bindings {
namespace {

py::tuple analyse_cycle(const Experiment& experiment, const Outputs* forcing, int reference,
                        const Settings& settings, const py::dict& arrays) {
  using Complex = std::complex<double>;
  const auto rows = [&](const char* name) { return static_cast<int>(py::len(arrays[name])); };
  const CycleRequest request{forcing, reference, rows("values"), rows("fourier") - 1};
  const CycleArrays targets{
      target(arrays, "values"),           target(arrays, "resolution"),
      target(arrays, "coefficients"),     target(arrays, "period_sensitivity"),
      target(arrays, "extremes"),         target(arrays, "extreme_sensitivity"),
      target<Complex>(arrays, "fourier"), target<Complex>(arrays, "fourier_sensitivity"),
      target(arrays, "peak_phase"),       target(arrays, "peak_phase_sensitivity"),
      target(arrays, "phase_response"),   target(arrays, "parameter_phase_response")};
  CycleReport report;
  interruptible([&](Cancellation& cancellation) {
    report = limit_cycle(experiment, request, settings, targets, cancellation);
  });
  std::ranges::for_each(report.cautions, warn);
  py::dict stats;
  stats["method"] = "shooting";
  stats["rtol"] = settings.rtol;
  stats["atol"] = settings.atol;
  stats["max_steps"] = settings.max_steps;
  stats["steps"] = report.steps;
  if (!report.ties.empty()) stats["ties"] = report.ties;
  if (!report.unsettled.empty()) stats["unsettled"] = report.unsettled;
  return py::make_tuple(report.period, to_array(report.multipliers), report.reference, report.independent,
                        report.repeating, stats);
}

}  // namespace

void bind_cycle(py::module_& module) {
  module.def("limit_cycle", &analyse_cycle, arg("experiment"), arg("forcing"), arg("reference"),
             arg("settings"), arg("arrays"));
}

}  // namespace kinsens::bindings
