#include "analysis/adjoint/adjoint.hpp"

#include <mutex>

#include "analysis/adjoint/backward_solve.hpp"
#include "analysis/parallel.hpp"

namespace kinsens {
namespace {

constexpr int kOutputsInATile = 16;

// The derivatives of some outputs at one time, by the states and by the parameters, a column an output.
struct Gradients {
  Gradients(const Experiment& experiment, const ForwardPass& forward, const Snapshot& at, int first,
            int count)
      : shape{0, experiment.model.state_count(), count},
        by_state(shape.size()),
        by_parameter(static_cast<size_t>(experiment.model.parameter_count()) * shape.width()),
        scales(count),
        is_undefined(count) {
    Evaluator evaluator(experiment.outputs.functions);
    evaluator.evaluate(at.point());
    evaluator.differentiate();
    for (int column = 0; column < count; ++column) {
      for (const auto& slope : experiment.outputs.functions.slopes(first + column)) {
        const size_t place = static_cast<size_t>(slope.index) * shape.width() + column;
        const double value = evaluator.slope(slope);
        if (slope.kind == Op::kParameter) by_parameter[place] = value;
        if (slope.kind != Op::kState) continue;
        by_state[place] = value;
        const double size = std::abs(at.data[slope.index]) + kSafety * kThreeDigits * at.errors[slope.index];
        scales[column] += std::abs(value) * (size > 0 ? size : forward.floors[slope.index] / forward.rtol);
      }
      is_undefined[column] = at.has_diverged || !std::isfinite(evaluator.value(first + column));
      if (is_undefined[column]) {
        for (int i = 0; i < shape.rows; ++i) by_state[static_cast<size_t>(i) * shape.width() + column] = 0;
      } else if (!std::isfinite(scales[column])) {
        throw Failure("the output '" + experiment.outputs.names[first + column] +
                          "' has an infinite slope here. Use " + term("method='forward'"),
                      at.time);
      }
      if (is_undefined[column] || scales[column] == 0) scales[column] = 1;
    }
  }

  void write(const Experiment& experiment, size_t time_index, int first, const ResponseArrays& arrays) const {
    double* next =
        arrays.coefficients + (time_index * experiment.outputs.functions.size() + first) * arrays.columns;
    for (int column = 0; column < shape.columns; ++column) {
      for (const Direction& direction : experiment.directions) {
        const auto along = [&](const SparseVector& weights, const double* rows) {
          double sum = 0;
          for (const auto& [row, weight] : weights)
            sum += weight * rows[static_cast<size_t>(row) * shape.width() + column];
          return sum;
        };
        *next = is_undefined[column]
                    ? kNaN
                    : along(direction.inputs, by_parameter.data()) + along(direction.states, by_state.data());
        if (!std::isfinite(*next++) && !is_undefined[column]) {
          throw Failure("the output '" + experiment.outputs.names[first + column] +
                            "' has no derivative by " +
                            (direction.inputs.empty()
                                 ? "an initial state"
                                 : experiment.model.parameter_names[direction.inputs.front().index]),
                        experiment.times[time_index]);
        }
      }
    }
  }

  PanelShape shape;
  AlignedVector by_state;
  std::vector<double> by_parameter;
  std::vector<double> scales;
  std::vector<bool> is_undefined;
};

// Calls work(gradients, solve, end, first output) for each of the last `ends` snapshots and each tile of
// outputs.
template <typename Work>
RunReport for_each_tile(const Experiment& experiment, const ForwardPass& forward, int ends,
                        const Settings& settings, Cancellation& cancellation, Work work) {
  const int outputs = experiment.outputs.functions.size();
  const int tiles = (outputs + kOutputsInATile - 1) / kOutputsInATile;
  RunReport report = forward.report;
  report.tiles = ends * tiles;
  std::mutex mutex;
  parallel_for(report.tiles, settings.threads, cancellation, [&](int task, int /*worker*/) {
    const size_t end = forward.snapshots.size() - 1 - task / tiles;
    const int first = task % tiles * kOutputsInATile;
    const int count = std::min(kOutputsInATile, outputs - first);
    Gradients gradients(experiment, forward, forward.snapshots[end], first, count);
    BackwardSolve solve(experiment.model, forward, count, settings);
    work(gradients, solve, end, first);
    const std::scoped_lock lock(mutex);
    report.counts += solve.counts();
  });
  return report;
}

}  // namespace

std::string adjoint_obstacle(const Experiment& experiment) {
  const Model& model = experiment.model;
  if (experiment.equilibration) return "the run starts from a steady state";
  if (experiment.ends_at_rest()) return "the last time is infinite";
  if (!experiment.periods.empty() || experiment.displaced_at) return "values change during the run";
  if (model.state_count() == 0) return "the model has no states";
  if (!model.events.empty()) return "the model has events";
  if (model.switches.empty()) return "";
  const std::vector<bool> moved = moved_parameters(model, experiment.directions);
  for (int k = 0; k < std::ssize(model.switches); ++k) {
    for (const auto& slope : model.switch_arguments.slopes(k)) {
      if (slope.kind == Op::kState || (slope.kind == Op::kParameter && moved[slope.index])) {
        return "the time of a switch in " + model.switches[k].owner + " depends on " +
               (slope.kind == Op::kState ? model.state_names : model.parameter_names)[slope.index];
      }
    }
  }
  return "";
}

RunReport respond_backward(const Experiment& experiment, const Settings& settings,
                           const ResponseArrays& arrays, Cancellation& cancellation) {
  const ForwardPass forward(experiment, experiment.times, arrays, settings, cancellation);
  const auto work = [&](Gradients& gradients, BackwardSolve& solve, size_t end, int first) {
    const auto integrate = [&](double later, double earlier) {
      solve.add_integral(later, earlier, gradients.by_parameter.data());
    };
    solve.run(experiment.times[end], gradients.by_state, gradients.scales, integrate, cancellation);
    pull_back(experiment.model, experiment.inputs, gradients.shape.width(), gradients.by_state,
              gradients.by_parameter);
    gradients.write(experiment, end, first, arrays);
  };
  return for_each_tile(experiment, forward, static_cast<int>(experiment.times.size()), settings, cancellation,
                       work);
}

RunReport adjoint_kernel(const Experiment& experiment, double end, const Settings& settings,
                         const ResponseArrays& arrays, Cancellation& cancellation) {
  std::vector<double> times(experiment.times.begin(), experiment.times.end());
  times.push_back(end);
  const ForwardPass forward(experiment, times, {0, nullptr, nullptr, nullptr}, settings, cancellation);
  const auto work = [&](Gradients& gradients, BackwardSolve& solve, size_t /*end*/, int first) {
    size_t left = experiment.times.size();
    const auto sample = [&](double /*later*/, double earlier) {
      for (; left > 0 && times[left - 1] >= earlier; --left) {
        std::ranges::fill(gradients.by_parameter, 0.0);
        solve.add_integrand(times[left - 1], 1, gradients.by_parameter.data());
        gradients.write(experiment, left - 1, first, arrays);
      }
    };
    solve.run(end, gradients.by_state, gradients.scales, sample, cancellation);
  };
  return for_each_tile(experiment, forward, 1, settings, cancellation, work);
}

}  // namespace kinsens
