#pragma once

#include <span>
#include <vector>

#include "linalg/lanes.hpp"
#include "model/model.hpp"
#include "solver/ties.hpp"

namespace kinsens {

// What a column of derivatives is taken along: a change of the inputs, and one of the states on top of that.
struct Direction {
  SparseVector inputs;
  SparseVector states;
  double size = 0;  // of a natural change, as 1 is for a relative one; by default that of what it moves
};

// From `start` on, a run goes on with these changes made.
struct Period {
  double start;
  Assignment changes;
  bool precedes_events = false;  // those of its instant
};

// A model's state and parameters at one time, with their derivatives along each column.
struct Snapshot {
  Snapshot() = default;
  // All zero.
  Snapshot(const Model& model, int columns);

  [[nodiscard]] std::span<double> state() { return {data.data(), static_cast<size_t>(shape.states)}; }
  [[nodiscard]] std::span<const double> state() const {
    return {data.data(), static_cast<size_t>(shape.states)};
  }
  // Row `index` of S.
  [[nodiscard]] double* row(int index) { return data.data() + row_offset(index); }
  [[nodiscard]] const double* row(int index) const { return data.data() + row_offset(index); }
  [[nodiscard]] Point point() const { return {time, state(), parameters, branches, noise}; }
  [[nodiscard]] size_t error_index(Assignment::Target leaf) const {
    return leaf.is_state ? leaf.index : shape.states + leaf.index;
  }
  [[nodiscard]] double error(Assignment::Target leaf) const { return errors[error_index(leaf)]; }
  [[nodiscard]] double trace(int state) const { return traces.empty() ? 0 : traces[state]; }
  [[nodiscard]] Tangents tangents() const {
    return {shape.columns, shape.width(), row(0), parameter_tangents};
  }

  double time = 0;
  PanelShape shape;
  AlignedVector data;
  std::vector<double> parameters;
  std::vector<SparseVector> parameter_tangents;
  std::vector<double> branches;      // set by the integrator
  std::vector<double> noise;         // likewise; see Point
  std::vector<double> column_noise;  // likewise: that of S[i, c] is noise[i] column_noise[c]
  // Estimates of the error beyond the relative one: of the states, and then of the parameters. May be empty.
  std::vector<double> errors;
  // Of each state, what no tolerance tells from zero. Empty without algebraic equations.
  std::vector<double> traces;
  bool has_diverged = false;        // from the true solution, by errors that the model has magnified
  std::vector<Tie> ties;            // on the way here
  std::span<const Period> periods;  // those that are still to begin, in order

 private:
  [[nodiscard]] size_t row_offset(int index) const {
    return shape.panel_offset() + static_cast<size_t>(index) * shape.width();
  }
};

// A start with the same values, and so many columns of zeros.
Snapshot with_columns(const Model& model, const Snapshot& start, int columns);

// Makes a start one lane of that of a batch.
void put_start(const Snapshot& single, int lane, Snapshot& batch);
// Makes the lanes of a batch that are not `live` repeat that of the `twin`.
void fill_vacant_lanes(Snapshot& batch, LaneSet live, int twin);

// Values, each with a row of derivatives.
struct Evaluated {
  std::vector<double> values;
  std::vector<double> tangents;
  std::vector<double> errors;  // as in a Snapshot
};

// What a snapshot's errors do to a function, which `at` has evaluated and differentiated there.
double error_of(const Functions& functions, int function, const Evaluator& at, const Snapshot& snapshot);

// Evaluates functions at a snapshot. If the snapshot's time itself moves along the columns, `timing` says
// how.
Evaluated evaluate(const Functions& functions, const Snapshot& snapshot, std::span<const double> timing = {});
// Their derivatives by all states. It writes the `values` too, unless that is null.
SparseMatrix state_slopes(const Functions& functions, const Snapshot& snapshot, double* values = nullptr);
void write(const Assignment& assignment, const Evaluated& evaluated, Snapshot& snapshot);

// The model at t = 0, before any event, with a column for the change of the inputs along each direction.
Snapshot initial_snapshot(const Model& model, std::span<const double> inputs,
                          std::span<const Direction> directions = {});

// Turns derivatives by the initial state and parameters, as rows of `width`, into derivatives by the inputs.
void pull_back(const Model& model, std::span<const double> inputs, size_t width,
               std::span<const double> by_state, std::vector<double>& by_parameter);

// What the events, and the periods that are still to begin, assign.
Jumping jumping_leaves(const Model& model, const Snapshot& snapshot);

// The parameters that the directions move, themselves or through initial assignments. The scratch parameters
// of those follow.
std::vector<bool> moved_parameters(const Model& model, std::span<const Direction> directions);

}  // namespace kinsens
