#pragma once

#include <memory>
#include <string>
#include <vector>

#include "solver/snapshot.hpp"

namespace kinsens {

struct Features;

// Some outputs in a graph of their own, for Windows.
struct OutputFormulas {
  // Of the comparisons.
  [[nodiscard]] const std::vector<Node>& arguments() const { return differences; }
  [[nodiscard]] OutputFormulas within(std::span<const Interval> bounds, const Point& point) const;

  std::vector<Node> nodes;
  std::vector<Node> differences;
  Excerpt excerpt;
};

// Formulas to report, with their names for messages.
struct Outputs {
  Outputs(Graph& graph, const std::vector<Node>& nodes, std::vector<std::string> labels, int first_judged);

  std::vector<Node> roots;  // in the graph that it was made of
  Functions functions;
  std::vector<std::string> names;
  int judged;                              // a run has to resolve the first so many
  Kinks kinks;                             // of those
  std::optional<OutputFormulas> formulas;  // if they compare the time often enough for a ladder
  std::shared_ptr<const Features>
      features;  // if any: those outputs that are read off a formula's whole course
};

// Those of a batch, lane after lane. `graph` is that which the single ones were made of.
Outputs batch_of(const Outputs& single, Graph& graph);

constexpr double kThreeDigits = 1e3;
// A scaled coefficient has a larger error than its output, and the estimates of the errors are rough.
constexpr double kSafety = 10;

// The resolution of an output is the size below which it, and so any scaled coefficient, is short of three
// digits. It has a part from the small states' errors, and one from relative errors in terms that cancel.
struct Resolution {
  double of_small_states = 0;
  double of_terms = 0;

  [[nodiscard]] double total() const { return of_small_states + of_terms; }
};

// `at` has evaluated and differentiated the outputs at the snapshot, whose states have the relative error
// rtol.
Resolution resolution_of(const Outputs& outputs, int output, const Evaluator& at, const Snapshot& snapshot,
                         double rtol);
// The total resolution of each output at a point whose states have these errors, and whose parameters have
// none.
std::vector<double> resolutions(const Outputs& outputs, Snapshot at, std::vector<double> errors, double rtol);

}  // namespace kinsens
