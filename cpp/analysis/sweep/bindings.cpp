#include "analysis/sweep/sweep.hpp"
#include "bindings/convert.hpp"
#include "model/batch.hpp"

namespace kinsens::bindings {
namespace {

py::dict run_samples(const Experiment& experiment, const std::optional<Batch>& batch,
                     const Settings& settings, const std::vector<int>& inputs, const Array<double>& table,
                     const Array<int64_t>& rows, const py::dict& arrays, const py::function& on_failure,
                     const py::function& on_progress) {
  const Samples samples{inputs,
                        as_span(table),
                        as_span(rows),
                        {target<std::int8_t>(arrays, "status"), py::len(arrays["status"])}};
  const SweepArrays targets{response_arrays(experiment, arrays), target(arrays, "nominal")};
  const auto report_failure = [&](int sample, const Failure& failure) {
    const py::gil_scoped_acquire acquire;
    on_failure(sample, to_error(failure));
  };
  std::atomic<int> finished = 0;
  RunReport report;
  interruptible(
      [&](Cancellation& cancellation) {
        report = sweep(experiment, batch, samples, settings, targets, report_failure, finished, cancellation);
      },
      [&] { on_progress(finished.exchange(0)); });
  on_progress(finished.load());
  py::dict stats = to_stats(report, settings);
  stats["batched"] = report.batched;
  return stats;
}

}  // namespace

void bind_sweep(py::module_& module) {
  module.attr("BATCH") = kBatch;
  module.def("suits_batches", &suits_batches, arg("experiment"));
  // These read the graph, so they keep the GIL.
  module.def("batch_model", py::overload_cast<const Model&, Graph&, const ModelSpec&>(&batch_of),
             arg("single"), arg("graph"), arg("spec"), py::keep_alive<0, 1>());
  module.def(
      "batch_outputs",
      [](const Experiment& experiment, Graph& graph) { return batch_of(experiment.outputs, graph); },
      arg("experiment"), arg("graph"));
  py::class_<Batch>(module, "Batch")
      .def(py::init<const Model&, const Outputs&>(), arg("model"), arg("outputs"), py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>());
  module.def("sweep", &run_samples, arg("experiment"), arg("batch"), arg("settings"), arg("inputs"),
             arg("table"), arg("rows"), arg("arrays"), arg("on_failure"), arg("on_progress"));
}

}  // namespace kinsens::bindings
