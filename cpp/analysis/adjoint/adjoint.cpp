#include "analysis/adjoint/adjoint.hpp"

#include <mutex>

#include "analysis/adjoint/kernel_solve.hpp"
#include "analysis/adjoint/transposed_steps.hpp"
#include "analysis/response/response.hpp"

namespace kinsens {
namespace {

// Each output at each of so many times by itself, or else each output's sum.
std::vector<Readout> readouts_of(const Experiment& experiment, size_t times,
                                 std::span<const double> weights) {
  const size_t outputs = experiment.outputs.names.size();
  std::vector<Readout> readouts(weights.empty() ? times * outputs : outputs);
  for (size_t place = 0; place < times * outputs; ++place) {
    const double weight = weights.empty() ? 1 : weights[place];
    if (weight != 0) readouts[place % readouts.size()].push_back({static_cast<int>(place), weight});
  }
  return readouts;
}

bool is_defined(const ForwardPass& forward, const Readout& readout) {
  return std::ranges::all_of(readout,
                             [&](SparseEntry term) { return forward.gradients[term.index].is_defined; });
}

// Calls work(first, count) for each tile of readouts, and adds the counts that it returns to the report.
template <typename Work>
void for_each_tile(size_t readouts, const Settings& settings, Cancellation& cancellation, RunReport& report,
                   Work work) {
  const Tiling tiling(static_cast<int>(readouts));
  report.tiles = readouts > 0 ? tiling.tiles : 0;
  std::mutex mutex;
  parallel_for(report.tiles, settings.threads, cancellation, [&](int tile, int /*worker*/) {
    const StepCounts counts = work(tiling.first(tile), tiling.count(tile));
    const std::scoped_lock lock(mutex);
    report.counts += counts;
  });
}

[[noreturn]] void refuse_slope(const Experiment& experiment, size_t readout, size_t direction, double time) {
  const auto& outputs = experiment.outputs.names;
  const SparseVector& inputs = experiment.directions[direction].inputs;
  throw Failure(
      "the output '" + outputs[readout % outputs.size()] + "' has no derivative by " +
          (inputs.empty() ? "an initial state" : experiment.model.parameter_names[inputs.front().index]),
      time);
}

// The forward method takes them from both sides.
void respond_to_tied(const Starter& starter, std::span<const int> tied, std::span<const Readout> readouts,
                     const Settings& settings, const ResponseArrays& arrays, RunReport& report,
                     Cancellation& cancellation) {
  const Experiment& experiment = starter.experiment();
  const std::span<const double> times = experiment.finite_times();
  std::vector<RunReport> reports(tied.size());
  parallel_for(static_cast<int>(tied.size()), settings.threads, cancellation, [&](int k, int /*worker*/) {
    std::vector<double> column(times.size() * experiment.outputs.names.size());
    const StartOf start_of = [&](int /*first*/, int count, double nudge) {
      return starter(tied[k], count, nudge);
    };
    reports[k] = Responder(experiment.model, experiment.outputs, settings, cancellation)
                     .run_tile(start_of, 0, 1, times, {1, nullptr, nullptr, column.data()}, Refinement());
    for (size_t row = 0; row < readouts.size(); ++row) {
      double& sum = arrays.coefficients[row * arrays.columns + tied[k]] = 0;
      for (const auto& [place, weight] : readouts[row]) sum += weight * column[place];
    }
  });
  for (size_t k = 0; k < tied.size(); ++k) {
    report.counts += reports[k].counts;
    for (const auto& [column, place] : reports[k].ties) report.ties[tied[k]] = place;
  }
}

}  // namespace

std::string adjoint_obstacle(const Experiment& experiment) {
  if (experiment.outputs.features) return "an output is a peak, a trough, or the time or the width of one";
  if (experiment.finite_times().empty()) return "the only time is infinite";
  if (experiment.displaced_at) return "the states are displaced during the run";
  return "";
}

RunReport differentiate_readouts(const Starter& starter, const std::function<std::vector<Readout>()>& choose,
                                 const Settings& settings, const ResponseArrays& arrays,
                                 Cancellation& cancellation) {
  const Experiment& experiment = starter.experiment();
  const std::span<const double> times = experiment.finite_times();
  ForwardPass forward(starter, times, arrays, settings, cancellation);
  const std::vector<int> tied = forward.tied_directions();
  const std::vector<Readout> readouts = choose();
  RunReport report = forward.report;
  const size_t columns = arrays.columns;
  for_each_tile(readouts.size(), settings, cancellation, report, [&](size_t first, size_t count) {
    TransposedSteps pass(forward, std::span(readouts).subspan(first, count), settings);
    pass.run(cancellation);
    const std::vector<double> found =
        starter.pulled_back(pass.shape, pass.by_state, std::move(pass.by_parameter));
    for (size_t row = first; row < first + count; ++row) {
      const bool has_value = is_defined(forward, readouts[row]);
      for (size_t c = 0; c < columns; ++c) {
        const double coefficient = found[(row - first) * columns + c];
        if (has_value && !std::isfinite(coefficient) && std::ranges::count(tied, c) == 0)
          refuse_slope(experiment, row, c,
                       times[readouts[row].back().index / experiment.outputs.names.size()]);
        arrays.coefficients[row * columns + c] = has_value ? coefficient : kNaN;
      }
    }
    return pass.counts;
  });
  respond_to_tied(starter, tied, readouts, settings, arrays, report, cancellation);
  return report;
}

RunReport respond_backward(const Experiment& experiment, std::span<const double> weights,
                           const Settings& settings, const ResponseArrays& arrays,
                           Cancellation& cancellation) {
  const Starter starter(experiment, settings, cancellation);
  const auto readouts = [&] { return readouts_of(experiment, experiment.finite_times().size(), weights); };
  RunReport report = differentiate_readouts(starter, readouts, settings, arrays, cancellation);
  respond_at_rest(starter, settings, arrays, report, cancellation);
  starter.annotate(weights.empty() ? experiment.times.size() : 1, arrays, report);
  return report;
}

RunReport adjoint_kernel(const Experiment& experiment, double end, const Settings& settings,
                         const ResponseArrays& arrays, Cancellation& cancellation) {
  const Starter starter(experiment, settings, cancellation);
  const ForwardPass forward(starter, {&end, 1}, {}, settings, cancellation);
  if (!forward.ties.empty()) {
    throw Failure("A push has one effect and its opposite another, so there is no kernel: " +
                  describe(forward.ties.front()) + ". Change a value slightly, or leave out the " +
                  term("reactions") + " that move it.");
  }
  const std::vector<Readout> readouts = readouts_of(experiment, 1, {});
  RunReport report = forward.report;
  const auto row_of = [&](size_t time, size_t output) {
    return arrays.coefficients + (time * readouts.size() + output) * arrays.columns;
  };
  for (size_t time = 0; time < experiment.times.size(); ++time) {
    for (size_t k = 0; k < readouts.size(); ++k)
      std::fill_n(row_of(time, k), arrays.columns, is_defined(forward, readouts[k]) ? 0 : kNaN);
  }
  for_each_tile(readouts.size(), settings, cancellation, report, [&](size_t first, int count) {
    const size_t width = PanelShape{0, 0, count}.width();
    const auto write = [&](size_t time, std::span<const double> by_parameter) {
      for (int k = 0; k < count; ++k) {
        for (size_t c = 0; c < experiment.directions.size(); ++c) {
          for (const auto& [input, weight] : experiment.directions[c].inputs) {
            if (!std::isfinite(by_parameter[input * width + k]))
              refuse_slope(experiment, first + k, c, experiment.times[time]);
            row_of(time, first + k)[c] += weight * by_parameter[input * width + k];
          }
        }
      }
    };
    KernelSolve pass(forward, std::span(readouts).subspan(first, count), experiment.times, write, settings,
                     cancellation);
    pass.run(cancellation);
    return pass.counts;
  });
  return report;
}

}  // namespace kinsens
