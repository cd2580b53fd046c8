#pragma once

#include "analysis/response/responder.hpp"

namespace kinsens {

// The model and the outputs of an experiment, in all lanes.
struct Batch {
  const Model& model;
  const Outputs& outputs;
};

// Whether samples of this experiment are done faster together.
bool suits_batches(const Experiment& experiment);

// Does the experiments of up to kBatch samples as one run, on one thread. It has no failures and gives no
// warnings: a sample that would have one is left to a run of its own.
class Batcher {
 public:
  Batcher(const Batch& batch, const Settings& settings, Cancellation& cancellation);

  struct Done {
    int place;  // among the experiments
    int lane;
  };

  std::vector<Done> run(std::span<const Experiment* const> experiments);
  // Writes the numbers of a lane.
  void store(int lane, const ResponseArrays& arrays) const;
  [[nodiscard]] RunReport report(int lane) const;

 private:
  struct Sample {
    int place;
    Start start;
    Scales scales;
  };

  LaneSet integrate(std::span<const Sample> samples, std::span<const double> times);

  Batch batch_;
  Settings settings_;
  Cancellation& cancellation_;
  Responder responder_;
  RunReport report_;
  size_t times_ = 0;
  // [time, lane, output], and then the column
  std::vector<double> values_;
  std::vector<double> resolution_;
  std::vector<double> coefficients_;
};

}  // namespace kinsens
