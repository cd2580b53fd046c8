#include "analysis/steady/linearization.hpp"
#include "analysis/steady/steady_response.hpp"
#include "analysis/steady/steady_state.hpp"
#include "bindings/convert.hpp"

namespace kinsens::bindings {
namespace {

template <typename Visit>
void visit_fields(Rest& rest, Visit visit) {
  visit("state", rest.state);
  visit("unbounded", rest.unbounded);
  visit("assigned", rest.assigned);
  visit("sizes", rest.sizes);
  visit("errors", rest.errors);
  visit("unstable", rest.unstable);
  visit("clock", rest.clock);
  visit("arrival", rest.arrival);
  visit("is_regular", rest.is_regular);
  visit("has_jumped", rest.has_jumped);
}

// Python keeps a Rest as a dictionary, from which fields may be missing.
Rest to_rest(const py::dict& fields) {
  Rest rest;
  visit_fields(rest, [&]<typename T>(const char* name, T& field) {
    if (fields.contains(name)) field = fields[name].cast<T>();
  });
  return rest;
}

py::tuple find_rest(const Experiment& experiment, bool newton_first, const Settings& settings) {
  SteadyState found;
  interruptible([&](Cancellation& cancellation) {
    found = find_steady_state(*experiment.long_run, experiment.inputs, initial_start(experiment).snapshot,
                              newton_first ? Sought::kFirstRoot : Sought::kAnyRoot, settings, cancellation);
  });
  std::ranges::for_each(found.cautions, warn);
  py::dict rest;
  visit_fields(found.rest, [&](const char* name, const auto& field) { rest[name] = field; });
  py::dict stats;
  stats["method"] = found.by_newton ? "newton" : "integration";
  stats["rtol"] = settings.rtol;
  stats["atol"] = settings.atol;
  stats["max_steps"] = settings.max_steps;
  stats["steps"] = found.counts.steps;
  stats["factorizations"] = found.factorizations;
  return py::make_tuple(rest, found.is_followed ? std::optional(found.is_reached) : std::nullopt, stats);
}

py::dict respond_steadily(const Experiment& experiment, const py::dict& fields, const Settings& settings,
                          const py::dict& arrays) {
  const Rest rest = to_rest(fields);
  const ResponseArrays targets = response_arrays(experiment, arrays);
  RunReport report;
  interruptible([&](Cancellation& cancellation) {
    report =
        steady_response(experiment, initial_starts(experiment), rest, false, settings, targets, cancellation);
  });
  return to_stats(report, settings);
}

Snapshot placed(const Experiment& experiment, const py::dict& fields) {
  Snapshot snapshot = initial_start(experiment).snapshot;
  to_rest(fields).place(experiment.model, snapshot);
  return snapshot;
}

SparseMatrix jacobian_at(const Experiment& experiment, const Reduction& reduction, const py::dict& rest) {
  return reduced_jacobian(experiment.model, reduction, placed(experiment, rest));
}

SparseMatrix slopes_at(const Experiment& experiment, const py::dict& rest) {
  return state_slopes(experiment.outputs.functions, placed(experiment, rest));
}

}  // namespace

void bind_steady(py::module_& module) {
  module.def("find_steady_state", &find_rest, arg("experiment"), arg("newton_first"), arg("settings"));
  module.def("steady_response", &respond_steadily, arg("experiment"), arg("rest"), arg("settings"),
             arg("arrays"));
  module.def("reduced_jacobian", &jacobian_at, arg("experiment"), arg("reduction"), arg("rest"));
  module.def("state_slopes", &slopes_at, arg("experiment"), arg("rest"));
}

}  // namespace kinsens::bindings
