#include "analysis/adjoint.hpp"

#include <mutex>

#include "analysis/backward_solve.hpp"
#include "analysis/parallel.hpp"

namespace kinsens {
namespace {

constexpr int kOutputsInATile = 16;

// The parameters that the directions move, themselves or through initial assignments.
std::vector<bool> moved_parameters(const Model& model, std::span<const int> directions) {
  std::vector<bool> inputs(model.parameter_count());
  for (const int input : directions) inputs[input] = true;
  std::vector<bool> moved = inputs;
  for (int k = 0; k < model.initial.values.size(); ++k) {
    const auto [is_state, index] = model.initial.targets[k];
    for (const auto& slope : model.initial.values.slopes(k)) {
      if (!is_state && slope.kind == Op::kParameter && inputs[slope.index]) moved[index] = true;
    }
  }
  return moved;
}

// The derivatives of some outputs at one time, by the states and by the parameters, a column an output.
struct Gradients {
  Gradients(const AdjointProblem& problem, const StoredTrajectory& trajectory, const Snapshot& at, int first,
            int count)
      : shape{0, problem.model.state_count(), count},
        by_state(shape.size()),
        by_parameter(static_cast<size_t>(problem.model.parameter_count()) * shape.width()),
        scales(count),
        is_undefined(count) {
    Evaluator evaluator(problem.outputs.functions);
    evaluator.evaluate(at.point());
    evaluator.differentiate();
    for (int column = 0; column < count; ++column) {
      for (const auto& slope : problem.outputs.functions.slopes(first + column)) {
        const size_t place = static_cast<size_t>(slope.index) * shape.width() + column;
        const double value = evaluator.slope(slope);
        if (slope.kind == Op::kParameter) by_parameter[place] = value;
        if (slope.kind != Op::kState) continue;
        by_state[place] = value;
        const double size = std::abs(at.data[slope.index]) + kSafety * kThreeDigits * at.errors[slope.index];
        scales[column] +=
            std::abs(value) * (size > 0 ? size : trajectory.floors[slope.index] / trajectory.rtol);
      }
      is_undefined[column] = at.has_diverged || !std::isfinite(evaluator.value(first + column));
      if (is_undefined[column]) {
        for (int i = 0; i < shape.rows; ++i) by_state[static_cast<size_t>(i) * shape.width() + column] = 0;
      } else if (!std::isfinite(scales[column])) {
        throw Failure("the output '" + problem.outputs.names[first + column] +
                          "' has an infinite slope here. Use method='forward'",
                      at.time);
      }
      if (is_undefined[column] || scales[column] == 0) scales[column] = 1;
    }
  }

  // Turns derivatives by the initial state and parameters into derivatives by the inputs.
  void pull_back(const AdjointProblem& problem) {
    const Assignment& initial = problem.model.initial;
    const size_t width = shape.width();
    Evaluator evaluator(initial.values);
    evaluator.evaluate({0, {}, problem.inputs, {}, {}});
    evaluator.differentiate();
    const std::vector<double> by_assigned = by_parameter;
    for (const auto [is_state, index] : initial.targets) {
      if (!is_state) std::fill_n(&by_parameter[index * width], width, 0.0);
    }
    for (int k = 0; k < initial.values.size(); ++k) {
      const auto [is_state, index] = initial.targets[k];
      const double* row = is_state ? &by_state[index * width] : &by_assigned[index * width];
      for (const auto& slope : initial.values.slopes(k)) {
        for (size_t column = 0; column < width && slope.kind == Op::kParameter; ++column) {
          if (row[column] != 0)
            by_parameter[slope.index * width + column] += evaluator.slope(slope) * row[column];
        }
      }
    }
  }

  void write(const AdjointProblem& problem, size_t time_index, int first,
             const ResponseArrays& arrays) const {
    double* next =
        arrays.coefficients + (time_index * problem.outputs.functions.size() + first) * arrays.columns;
    for (int column = 0; column < shape.columns; ++column) {
      for (const int input : problem.directions) {
        *next =
            is_undefined[column] ? kNaN : by_parameter[static_cast<size_t>(input) * shape.width() + column];
        if (!std::isfinite(*next++) && !is_undefined[column]) {
          throw Failure("the output '" + problem.outputs.names[first + column] + "' has no derivative by " +
                            problem.model.parameter_names[input],
                        problem.times[time_index]);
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

// The adjoint has the derivative on one side of a kink only. `moved` flags the parameters that move.
void require_no_tie(const Kinks& kinks, const Point& point, const std::vector<bool>& moved) {
  if (kinks.empty()) return;
  Evaluator at(kinks.arguments);
  at.evaluate(point);
  at.differentiate();
  const auto moves = [&](const Functions::Slope& slope) {
    return at.slope(slope) != 0 &&
           (slope.kind == Op::kState || (slope.kind == Op::kParameter && moved[slope.index]));
  };
  for (int k = 0; k < std::ssize(kinks.list); ++k) {
    if (!kinks.is_tied(k, at) || std::ranges::none_of(kinks.arguments.slopes(k), moves)) continue;
    throw Failure(
        kinks.list[k].owner + " is exactly at a switch, which the adjoint cannot pass. Use method='forward'",
        point.time);
  }
}

StoredTrajectory forward_pass(const AdjointProblem& problem, std::span<const double> times,
                              const ResponseArrays& arrays, Cancellation& cancellation) {
  const Model& model = problem.model;
  const std::vector<bool> moved = moved_parameters(model, problem.directions);
  const Snapshot start = initial_snapshot(model, problem.inputs, {});
  require_no_tie(model.initial.kinks, {0, {}, problem.inputs, {}, {}}, moved);
  require_no_tie(model.rate_kinks, start.point(), moved);
  Readings readings(model, problem.outputs, problem.settings);
  StoredTrajectory trajectory(model, start, times, moved, readings, arrays, problem.settings, cancellation);
  for (const Snapshot& snapshot : trajectory.snapshots)
    require_no_tie(problem.outputs.kinks, snapshot.point(), moved);
  return trajectory;
}

// Calls work(gradients, solve, end, first output) for each of the last `ends` snapshots and each tile of
// outputs.
template <typename Work>
RunReport for_each_tile(const AdjointProblem& problem, const StoredTrajectory& trajectory, int ends,
                        Cancellation& cancellation, Work work) {
  const int outputs = problem.outputs.functions.size();
  const std::vector<bool> moved = moved_parameters(problem.model, problem.directions);
  const int tiles = (outputs + kOutputsInATile - 1) / kOutputsInATile;
  RunReport report = trajectory.report;
  report.tiles = ends * tiles;
  std::mutex mutex;
  parallel_for(report.tiles, problem.settings.threads, cancellation, [&](int task, int /*worker*/) {
    const size_t end = trajectory.snapshots.size() - 1 - task / tiles;
    const int first = task % tiles * kOutputsInATile;
    const int count = std::min(kOutputsInATile, outputs - first);
    Gradients gradients(problem, trajectory, trajectory.snapshots[end], first, count);
    BackwardSolve solve(problem.model, trajectory, moved, count, problem.settings);
    work(gradients, solve, end, first);
    const std::scoped_lock lock(mutex);
    report.counts += solve.counts();
  });
  return report;
}

}  // namespace

std::string adjoint_obstacle(const Model& model, std::span<const int> directions) {
  if (model.state_count() == 0) return "the model has no states";
  if (!model.events.empty()) return "the model has events";
  if (model.switches.empty()) return "";
  const std::vector<bool> moved = moved_parameters(model, directions);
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

RunReport respond_backward(const AdjointProblem& problem, const ResponseArrays& arrays,
                           Cancellation& cancellation) {
  const StoredTrajectory trajectory = forward_pass(problem, problem.times, arrays, cancellation);
  const auto work = [&](Gradients& gradients, BackwardSolve& solve, size_t end, int first) {
    const auto integrate = [&](double later, double earlier) {
      solve.add_integral(later, earlier, gradients.by_parameter.data());
    };
    solve.run(problem.times[end], gradients.by_state, gradients.scales, integrate, cancellation);
    gradients.pull_back(problem);
    gradients.write(problem, end, first, arrays);
  };
  return for_each_tile(problem, trajectory, static_cast<int>(problem.times.size()), cancellation, work);
}

RunReport adjoint_kernel(const AdjointProblem& problem, double end, const ResponseArrays& arrays,
                         Cancellation& cancellation) {
  std::vector<double> times(problem.times.begin(), problem.times.end());
  times.push_back(end);
  const StoredTrajectory trajectory =
      forward_pass(problem, times, {0, nullptr, nullptr, nullptr}, cancellation);
  const auto work = [&](Gradients& gradients, BackwardSolve& solve, size_t /*end*/, int first) {
    size_t left = problem.times.size();
    const auto sample = [&](double /*later*/, double earlier) {
      for (; left > 0 && times[left - 1] >= earlier; --left) {
        std::ranges::fill(gradients.by_parameter, 0.0);
        solve.add_integrand(times[left - 1], 1, gradients.by_parameter.data());
        gradients.write(problem, left - 1, first, arrays);
      }
    };
    solve.run(end, gradients.by_state, gradients.scales, sample, cancellation);
  };
  return for_each_tile(problem, trajectory, 1, cancellation, work);
}

}  // namespace kinsens
