#pragma once

#include <span>
#include <vector>

#include "analysis/response/responder.hpp"
#include "analysis/response/starter.hpp"

namespace kinsens {

// The run that the backward passes read. Its columns are probes: sums of the directions with random weights.
// They make the steps resolve what any direction does, also where the state rests, and they meet every tie.
class ForwardPass final : private Witness {
 public:
  // Of one output at one time.
  struct Gradient {
    Journal::Leaves leaves;
    double scale = 0;  // the size of its terms
    bool is_defined = true;
  };

  // Writes the values and the resolution of `arrays`.
  ForwardPass(const Starter& starter, std::span<const double> times, const ResponseArrays& arrays,
              const Settings& settings, Cancellation& cancellation);

  // The directions that have a tie, for which the journal holds on one side at most. This takes more runs.
  std::vector<int> tied_directions();

  const Model& model;
  Journal journal;
  std::vector<Gradient> gradients;  // [time, output]
  std::vector<Tie> ties;            // of the probes
  std::vector<double> sizes;        // the largest magnitude of each state, or its guess if that is more
  std::vector<double> least_sizes;  // below which a state has no relative accuracy
  std::vector<double> noise;        // see Point
  double rtol = 0;                  // lower than the user's if the model magnifies errors
  RunReport report;

 private:
  void begin(Integrator& integrator) override;
  void read(const Snapshot& snapshot) override;
  void judge(const Scales& scales, const Integrator& integrator) override;

  const Starter& starter_;
  std::span<const double> times_;
  const Settings& settings_;
  Cancellation& cancellation_;
  std::vector<SparseVector> probes_;
  Evaluator outputs_;
};

}  // namespace kinsens
