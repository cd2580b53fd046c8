#include "bindings/convert.hpp"

namespace kinsens::bindings {

ResponseArrays response_arrays(const Experiment& experiment, const py::dict& arrays) {
  return {experiment.columns(), target(arrays, "values"), target(arrays, "resolution"),
          target(arrays, "coefficients")};
}

void interruptible(const std::function<void(Cancellation&)>& work, const std::function<void()>& tick) {
  Cancellation cancellation([&tick] {
    const py::gil_scoped_acquire acquire;
    try {
      if (tick) tick();
    } catch (py::error_already_set& error) {
      error.restore();
      return true;
    }
    return PyErr_CheckSignals() != 0;
  });
  try {
    const py::gil_scoped_release release;
    work(cancellation);
  } catch (const Cancelled&) {
    throw py::error_already_set();
  }
}

py::dict to_stats(const RunReport& report, const Settings& settings) {
  for (const std::string& caution : report.cautions) warn(caution);
  const StepCounts& counts = report.counts;
  py::dict stats;
  stats["method"] = "forward";
  stats["rtol"] = settings.rtol;
  stats["atol"] = settings.atol;
  stats["smallest_atol"] = std::min(report.smallest_atol, report.largest_atol);
  stats["largest_atol"] = report.largest_atol;
  stats["max_steps"] = settings.max_steps;
  stats["linear_solver"] = counts.threshold_factorizations > 0 ? "threshold LU" : "exact LU";
  stats["simd"] = settings.kernels->name;
  for (const auto& [name, count] :
       std::initializer_list<std::pair<const char*, long>>{{"tiles", report.tiles},
                                                           {"repeated_tiles", report.repeated_tiles},
                                                           {"steps", counts.steps},
                                                           {"rejected_steps", counts.rejected_steps},
                                                           {"rate_evaluations", counts.rate_evaluations},
                                                           {"panel_iterations", counts.panel_iterations},
                                                           {"factorizations", counts.factorizations},
                                                           {"restarts", counts.restarts},
                                                           {"events", counts.events}}) {
    stats[name] = count;
  }
  if (!report.ties.empty()) stats["ties"] = report.ties;
  py::dict unsettled;
  for (const auto& [column, reason] : report.unsettled) unsettled[py::int_(column)] = spelled(reason);
  if (!unsettled.empty()) stats["unsettled"] = unsettled;
  return stats;
}

}  // namespace kinsens::bindings
