#include "solver/snapshot.hpp"

#include "solver/failure.hpp"

namespace kinsens {

Snapshot::Snapshot(const Model& model, int columns)
    : shape{model.state_count(), model.state_count(), columns, model.lanes()},
      data(shape.size()),
      parameters(model.parameter_count()),
      parameter_tangents(columns > 0 ? model.parameter_count() : 0),
      branches(model.switches.size()) {}

Snapshot with_columns(const Model& model, const Snapshot& start, int columns) {
  Snapshot result(model, columns);
  result.time = start.time;
  result.parameters = start.parameters;
  result.periods = start.periods;
  std::ranges::copy(start.state(), result.data.begin());
  return result;
}

void put_start(const Snapshot& single, int lane, Snapshot& batch) {
  put_lane(single.state(), lane, batch.data);
  put_lane(single.parameters, lane, batch.parameters);
  put_lane(single.parameter_tangents, lane, batch.parameter_tangents);
  for (int i = 0; i < single.shape.rows; ++i)
    std::copy_n(single.row(i), single.shape.width(), batch.row(kBatch * i + lane));
}

void fill_vacant_lanes(Snapshot& batch, LaneSet live, int twin) {
  const auto fill = [&](auto* items, size_t size, size_t width) {
    for (size_t first = 0; first < size; first += kBatch * width) {
      for (int lane = 0; lane < kBatch; ++lane) {
        if (!live[lane]) std::copy_n(items + first + twin * width, width, items + first + lane * width);
      }
    }
  };
  fill(batch.data.data(), batch.shape.states, 1);
  fill(batch.row(0), batch.shape.panel_size(), batch.shape.width());
  fill(batch.parameter_tangents.data(), batch.parameter_tangents.size(), 1);
  for (std::vector<double>* numbers : {&batch.parameters, &batch.branches, &batch.errors})
    fill(numbers->data(), numbers->size(), 1);
}

double error_of(const Functions& functions, int function, const Evaluator& at, const Snapshot& snapshot) {
  double sum = 0;
  for (const auto& slope : functions.slopes(function)) {
    const double error =
        slope.kind == Op::kTime ? 0 : snapshot.error({slope.kind == Op::kState, slope.index});
    if (error != 0) sum += std::abs(at.slope(slope)) * error;
  }
  return sum;
}

Evaluated evaluate(const Functions& functions, const Snapshot& snapshot, std::span<const double> timing) {
  const size_t columns = snapshot.shape.columns;
  Evaluator evaluator(functions);
  evaluator.evaluate(snapshot.point());
  const bool with_errors = !snapshot.errors.empty();
  if (columns > 0 || with_errors) evaluator.differentiate();
  Evaluated result{
      std::vector<double>(functions.size()), std::vector<double>(functions.size() * columns), {}};
  for (int k = 0; k < functions.size(); ++k) {
    result.values[k] = evaluator.value(k);
    if (with_errors) result.errors.push_back(error_of(functions, k, evaluator, snapshot));
    if (columns == 0) continue;
    double* row = &result.tangents[k * columns];
    evaluator.tangent(k, snapshot.tangents(), row);
    for (const auto& slope : functions.slopes(k)) {
      for (size_t column = 0; slope.kind == Op::kTime && column < timing.size(); ++column) {
        if (timing[column] != 0) row[column] += evaluator.slope(slope) * timing[column];
      }
    }
  }
  return result;
}

SparseMatrix state_slopes(const Functions& functions, const Snapshot& snapshot, double* values) {
  Evaluator evaluator(functions);
  evaluator.evaluate(snapshot.point());
  evaluator.differentiate();
  SparseMatrix slopes;
  slopes.columns = snapshot.shape.states;
  for (int k = 0; k < functions.size(); ++k) {
    if (values != nullptr) values[k] = evaluator.value(k);
    for (const auto& slope : functions.slopes(k)) {
      if (slope.kind == Op::kState) slopes.add(slope.index, evaluator.slope(slope));
    }
    slopes.end_row();
  }
  return transpose(transpose(slopes));  // which sorts each row
}

void write(const Assignment& assignment, const Evaluated& evaluated, Snapshot& snapshot) {
  const int columns = snapshot.shape.columns;
  for (size_t k = 0; k < assignment.targets.size(); ++k) {
    const auto [is_state, index] = assignment.targets[k];
    const double* row = evaluated.tangents.data() + k * columns;
    (is_state ? snapshot.data[index] : snapshot.parameters[index]) = evaluated.values[k];
    if (!evaluated.errors.empty())
      snapshot.errors[snapshot.error_index(assignment.targets[k])] = evaluated.errors[k];
    if (is_state) {
      std::copy_n(row, columns, snapshot.row(index));
    } else if (columns > 0) {
      SparseVector& tangent = snapshot.parameter_tangents[index];
      tangent.clear();
      for (int column = 0; column < columns; ++column) {
        if (row[column] != 0) tangent.push_back({column, row[column]});
      }
    }
  }
}

Snapshot initial_snapshot(const Model& model, std::span<const double> inputs,
                          std::span<const Direction> directions) {
  Snapshot snapshot(model, static_cast<int>(directions.size()));
  snapshot.parameters.assign(inputs.begin(), inputs.end());
  for (int column = 0; column < snapshot.shape.columns; ++column) {
    for (const auto& [input, weight] : directions[column].inputs)
      snapshot.parameter_tangents[input].push_back({column, weight});
  }
  const auto resize = [&](int count) {
    snapshot.parameters.resize(count);
    if (!directions.empty()) snapshot.parameter_tangents.resize(count);
  };
  resize(model.initial.parameter_count);
  for (const Assignment& stage : model.initial.stages) {
    find_ties(stage.kinks, snapshot, snapshot.ties);
    Evaluated evaluated = evaluate(stage.values, snapshot);
    // What has no value may stand in a branch that a later stage does not take, and must not spoil that.
    for (size_t k = 0; k < evaluated.tangents.size() && &stage != &model.initial.stages.back(); ++k) {
      if (std::isnan(evaluated.values[k / directions.size()])) evaluated.tangents[k] = 0;
    }
    write(stage, evaluated, snapshot);
  }
  resize(model.parameter_count());
  return snapshot;
}

void pull_back(const Model& model, std::span<const double> inputs, size_t width,
               std::span<const double> by_state, std::vector<double>& by_parameter) {
  const std::vector<double> parameters = model.initial.with_scratch(inputs);
  by_parameter.resize(parameters.size() * width);
  for (auto stage = model.initial.stages.rbegin(); stage != model.initial.stages.rend(); ++stage) {
    Evaluator evaluator(stage->values);
    evaluator.evaluate({0, {}, parameters, {}, {}});
    evaluator.differentiate();
    std::vector<double> by_target;
    for (const auto [is_state, index] : stage->targets) {
      const double* row = is_state ? &by_state[index * width] : &by_parameter[index * width];
      by_target.insert(by_target.end(), row, row + width);
      if (!is_state) std::fill_n(&by_parameter[index * width], width, 0.0);
    }
    for (int k = 0; k < stage->values.size(); ++k) {
      const double* row = &by_target[k * width];
      for (const auto& slope : stage->values.slopes(k)) {
        for (size_t column = 0; column < width && slope.kind == Op::kParameter; ++column) {
          if (row[column] != 0)
            by_parameter[slope.index * width + column] += evaluator.slope(slope) * row[column];
        }
      }
    }
  }
}

Jumping jumping_leaves(const Model& model, const Snapshot& snapshot) {
  Jumping jumping{std::vector<bool>(model.state_count()), std::vector<bool>(model.parameter_count())};
  const auto note = [&](const Assignment& assignment) {
    for (const auto [is_state, index] : assignment.targets)
      (is_state ? jumping.states : jumping.parameters)[index] = true;
  };
  for (const Event& event : model.events) std::ranges::for_each(event.steps, note);
  for (const Period& period : snapshot.periods) note(period.changes);
  return jumping;
}

std::vector<bool> moved_parameters(const Model& model, std::span<const Direction> directions) {
  std::vector<bool> moved(model.initial.parameter_count);
  for (const Direction& direction : directions) {
    for (const SparseEntry& entry : direction.inputs) moved[entry.index] = true;
  }
  for (const Assignment& stage : model.initial.stages) {
    std::vector<int> reached;
    for (int k = 0; k < stage.values.size(); ++k) {
      const auto [is_state, index] = stage.targets[k];
      for (const auto& slope : stage.values.slopes(k)) {
        if (!is_state && slope.kind == Op::kParameter && moved[slope.index]) reached.push_back(index);
      }
    }
    for (const int index : reached) moved[index] = true;
  }
  return moved;
}

}  // namespace kinsens
