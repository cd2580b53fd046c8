#pragma once

#include <array>
#include <deque>
#include <variant>
#include <vector>

#include "solver/snapshot.hpp"
#include "solver/stepper.hpp"

namespace kinsens {

// All that a run does to its columns, in order. Each entry is linear in them, so the adjoint can read it
// backwards. The run's own columns are probes: a timing that none of them has is left out.
//
// The columns are in two places: in the snapshot, where jumps change them, and in the stepper.
class Journal {
 public:
  // A row of the columns that is neither a state's nor a parameter's, such as a timing.
  using Variable = int;
  static constexpr Variable kZero = -1;

  using Leaves = std::vector<std::pair<Assignment::Target, double>>;
  // Weights of the ends of a step and of those before it, the latest first.
  using Weights = std::array<double, kMaxOrder + 1>;

  // Its polynomial passes through its own end and `order` earlier ones.
  struct Step {
    // At a time within the step.
    [[nodiscard]] Weights weights_of_value(double at) const;
    // At its end.
    [[nodiscard]] Weights weights_of_slope() const;

    const Step* previous;
    int number;  // since the restart, which is step 0
    int order;
    double time;
    double length;
    std::vector<double>
        end;  // the state, and then how large the probes are in each row, in the state's units
  };
  // The stepper takes the snapshot's columns. The vectors hold what has changed since the last time, as it
  // was.
  struct Restart {
    Step origin;
    SparseVector parameters;
    SparseVector branches;
  };
  // The snapshot takes the stepper's columns.
  struct Load {
    double time;
    const Step* step;
  };
  // The outputs are read from the snapshot.
  struct Reading {
    size_t first;  // of their places in [time, output]
  };
  struct Sum {
    Variable result;
    Leaves leaves;
    SparseVector variables;
  };
  struct Write {
    Assignment::Target target;
    Variable value;
  };
  // S += rates (to - from)
  struct Shift {
    std::vector<double> rates;
    Variable from;
    Variable to;
  };
  // S += matrix^-1 R, where R has these variables in the rows of the algebraic equations.
  struct Settling {
    SparseMatrix matrix;
    std::vector<double> sizes;  // of its unknowns
    std::vector<Variable> residuals;
  };
  using Entry = std::variant<Restart, Step, Load, Reading, Sum, Write, Shift, Settling>;

  void add(Entry entry);
  void restart(const Snapshot& snapshot);
  void step(Stepper& stepper);
  void load(double time) { add(Load{time, last_}); }
  // A new variable for `factor` times the change of a function, as in leaves_of(). `timing` moves the
  // snapshot's time, and with `plus_timing` it is added too.
  Variable derive(const Functions& functions, int function, const Evaluator& at, const Snapshot& snapshot,
                  double factor, Variable timing = kZero, bool plus_timing = false);

  std::deque<Entry> entries;
  int variables = 0;
  // At the last restart.
  std::vector<double> parameters;
  std::vector<double> branches;
  std::vector<bool> moved;  // the parameters that a probe has moved at any restart

 private:
  size_t bytes_ = 0;
  const Step* last_ = nullptr;
  AlignedVector solution_;
};

// The slopes of a function, which `at` has differentiated at the snapshot. One that is infinite counts only
// if a column moves its leaf.
Journal::Leaves leaves_of(const Functions& functions, int function, const Evaluator& at,
                          const Snapshot& snapshot);

}  // namespace kinsens
