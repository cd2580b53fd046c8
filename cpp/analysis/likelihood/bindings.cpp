#include "analysis/likelihood/likelihood.hpp"
#include "bindings/convert.hpp"

namespace kinsens::bindings {
namespace {

void add_subject(Problem& problem, const Model& model, const LongRun* long_run, const Array<double>& inputs,
                 std::vector<int> slots, std::vector<int> felt,
                 const std::vector<std::pair<int, int>>& carried) {
  problem.subjects.push_back({model,
                              long_run,
                              {inputs.data(), inputs.data() + inputs.size()},
                              std::move(slots),
                              std::move(felt),
                              {}});
  for (const auto& [slot, gate] : carried) problem.subjects.back().carried.push_back({slot, gate});
}

// It adds to the graph, so it keeps the GIL.
void add_trial(Problem& problem, Graph& graph, const Outputs& outputs, std::vector<double> times,
               const AssignmentSpec& settings, const std::vector<std::pair<double, AssignmentSpec>>& periods,
               std::vector<int> read, std::optional<int> equilibration) {
  problem.trials.push_back({static_cast<int>(problem.subjects.size()) - 1,
                            outputs,
                            std::move(times),
                            Assignment(graph, settings, "a condition"),
                            {},
                            std::move(read),
                            equilibration,
                            {}});
  for (const auto& [start, changes] : periods)
    problem.trials.back().periods.push_back({start, Assignment(graph, changes, "a condition"), true});
}

void add_series(Problem& problem, const Outputs& formulas, std::vector<int> readings, std::vector<int> rows,
                std::vector<int> times, std::vector<double> numbers) {
  problem.trials.back().series.push_back(
      {formulas.functions, std::move(readings), std::move(rows), std::move(times), std::move(numbers)});
}

py::dict evaluate_problem(const Problem& problem, const Array<double>& parameters, const std::string& method,
                          const Settings& settings, const py::dict& arrays) {
  const LikelihoodArrays targets{py::len(arrays["errors"]),    target(arrays, "quantities"),
                                 target(arrays, "resolution"), target(arrays, "errors"),
                                 target(arrays, "gradient"),   target(arrays, "jacobians")};
  const GradientMethod chosen = method == "auto"      ? GradientMethod::kCheaper
                                : method == "forward" ? GradientMethod::kForward
                                                      : GradientMethod::kAdjoint;
  LikelihoodReport report;
  try {
    interruptible([&](Cancellation& cancellation) {
      report = evaluate_likelihood(problem, as_span(parameters), chosen, settings, targets, cancellation);
    });
  } catch (const TrialFailure& failure) {
    return py::dict(arg("failure") = py::make_tuple(failure.trial, to_error(failure)));
  }
  py::dict stats = to_stats(report.work, settings);
  stats["adjoint_runs"] = report.adjoint_trials;
  stats["cautions"] = report.cautions;
  stats["lacking"] = report.lacking;
  return stats;
}

}  // namespace

void bind_likelihood(py::module_& module) {
  py::class_<Problem>(module, "Problem")
      .def(py::init([](int estimated) { return Problem{estimated, {}, {}}; }), arg("estimated"))
      .def("add_subject", &add_subject, arg("model"), arg("long_run"), arg("inputs"), arg("slots"),
           arg("felt"), arg("carried"), py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("add_trial", &add_trial, arg("graph"), arg("outputs"), arg("times"), arg("settings"),
           arg("periods"), arg("read"), arg("equilibration"), py::keep_alive<1, 3>(), "Of the last subject.")
      .def("add_series", &add_series, arg("formulas"), arg("readings"), arg("rows"), arg("times"),
           arg("numbers"), py::keep_alive<1, 2>(), "Of the last trial.")
      .def("evaluate", &evaluate_problem, arg("parameters"), arg("method"), arg("settings"), arg("arrays"));
}

}  // namespace kinsens::bindings
