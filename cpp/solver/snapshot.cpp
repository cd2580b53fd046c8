#include "solver/snapshot.hpp"

#include "solver/failure.hpp"

namespace kinsens {

Snapshot::Snapshot(const Model& model, int columns)
    : shape{model.state_count(), model.state_count(), columns},
      data(shape.size()),
      parameters(model.parameter_count()),
      parameter_tangents(columns > 0 ? model.parameter_count() : 0),
      modes(model.switches.size()) {}

Evaluated evaluate(const Functions& functions, const Snapshot& snapshot, std::span<const double> timing) {
  const size_t columns = snapshot.shape.columns;
  Evaluator evaluator(functions);
  evaluator.evaluate(snapshot.point());
  if (columns > 0) evaluator.differentiate();
  Evaluated result{std::vector<double>(functions.size()), std::vector<double>(functions.size() * columns)};
  for (int k = 0; k < functions.size(); ++k) {
    result.values[k] = evaluator.value(k);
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

void write(const Assignment& assignment, const Evaluated& evaluated, Snapshot& snapshot) {
  const int columns = snapshot.shape.columns;
  for (size_t k = 0; k < assignment.targets.size(); ++k) {
    const auto [is_state, index] = assignment.targets[k];
    const double* row = evaluated.tangents.data() + k * columns;
    (is_state ? snapshot.data[index] : snapshot.parameters[index]) = evaluated.values[k];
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
                          std::span<const int> directions) {
  Snapshot snapshot(model, static_cast<int>(directions.size()));
  snapshot.parameters.assign(inputs.begin(), inputs.end());
  for (int column = 0; column < snapshot.shape.columns; ++column) {
    snapshot.parameter_tangents[directions[column]].push_back({column, 1.0});
  }
  write(model.initial, evaluate(model.initial.values, snapshot), snapshot);
  return snapshot;
}

}  // namespace kinsens
