#include "analysis/sweep.hpp"

#include "bindings/convert.hpp"

namespace kinsens::bindings {

void register_sweep(py::module_& module) {
  using py::arg;
  module.def(
      "sweep",
      [](const Model& model, const Outputs& outputs, const Array<double>& inputs, const Array<int>& slots,
         const Array<int>& directions, double nominal, const Array<double>& times, const Settings& settings,
         const Array<double>& samples, Filled<std::int8_t>& status, Filled<double>& values,
         Filled<double>& resolution, Filled<double>& coefficients, Filled<double>& nominals,
         const py::function& on_failure, const py::function& on_progress) {
        const SweepProblem problem{
            model, outputs, as_span(inputs), as_span(slots), as_span(directions), nominal, as_span(times)};
        const SweepArrays arrays{{status.mutable_data(), static_cast<size_t>(status.size())},
                                 samples.data(),
                                 values.mutable_data(),
                                 resolution.mutable_data(),
                                 coefficients.mutable_data(),
                                 nominals.mutable_data()};
        const auto report_failure = [&](int sample, const Failure& failure) {
          const py::gil_scoped_acquire acquire;
          on_failure(sample, to_error(failure));
        };
        std::atomic<int> finished = 0;
        const RunReport report = interruptible(
            [&](Cancellation& cancellation) {
              return sweep(problem, arrays, settings, report_failure, finished, cancellation);
            },
            [&] { on_progress(finished.exchange(0)); });
        on_progress(finished.load());
        return to_stats(report, settings);
      },
      arg("model"), arg("outputs"), arg("inputs"), arg("slots"), arg("directions"), arg("nominal"),
      arg("times"), arg("settings"), arg("samples"), arg("status").noconvert(), arg("values").noconvert(),
      arg("resolution").noconvert(), arg("coefficients").noconvert(), arg("nominals").noconvert(),
      arg("on_failure"), arg("on_progress"),
      "Runs the samples whose status is 0, and returns the stats. on_progress is told how many more have "
      "ended.");
}

}  // namespace kinsens::bindings
