#pragma once

#include <span>
#include <vector>

#include "analysis/outputs.hpp"
#include "analysis/scales.hpp"

namespace kinsens {

// The values of the outputs along one run, and whether that has resolved them.
class Readings {
 public:
  Readings(const Model& model, const Outputs& outputs, const Settings& settings);

  // Writes to values[time, output] and resolution[time, output]. Either may be null, if it is not wanted.
  void start(size_t times, double* values, double* resolution);
  // Reads the next time. The evaluator is then differentiated there.
  void read(const Snapshot& snapshot);
  // Throws a Refinement if the global error is too large, or if lower floors would resolve an output where it
  // is above the settings' share of its peak. Where no floor is low enough, an output that is not itself as
  // small becomes NaN.
  void require_digits(const Scales& scales, const Integrator& integrator);

  // Gives another value at values[time, output].
  void replace(size_t place, double value, double resolution);

  // As they are at the time last read.
  [[nodiscard]] const Outputs& outputs() const { return window_ ? *window_ : outputs_; }
  [[nodiscard]] const Evaluator& evaluator() const { return evaluator_; }
  [[nodiscard]] std::span<const double> values() const { return {values_, done_ * count_}; }

 private:
  void follow_windows(const Snapshot& snapshot);
  void add_jumps(const Snapshot& snapshot, std::span<double> blur);
  void raise_peaks(const Integrator& integrator);
  [[nodiscard]] std::vector<double> shortfalls() const;
  [[nodiscard]] bool is_short(size_t place) const;

  const Model& model_;
  const Outputs& outputs_;
  const Settings& settings_;
  int count_;
  bool has_windows_ = false;
  Windows<OutputFormulas> windows_;
  std::optional<Outputs> window_;
  Evaluator evaluator_;
  size_t done_ = 0;
  double* values_ = nullptr;
  double* resolution_ = nullptr;
  std::vector<double> own_values_;
  std::vector<double> blur_;  // [time, output]: the resolution that the small states leave
  std::vector<double> peaks_;
};

}  // namespace kinsens
