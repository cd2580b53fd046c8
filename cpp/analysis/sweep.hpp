#pragma once

#include <atomic>
#include <cstdint>

#include "analysis/response.hpp"
#include "solver/failure.hpp"

namespace kinsens {

// These numbers are saved with results.
enum class SampleStatus : std::int8_t { kNotRun = 0, kDone = 1, kFailed = 2 };

// What all samples share. A sample is `inputs` with its own values in `slots`.
struct SweepProblem {
  const Model& model;
  const Outputs& outputs;
  std::span<const double> inputs;
  std::span<const int> slots;
  std::span<const int> directions;
  double nominal;  // as in start_from_inputs
  std::span<const double> times;
};

// The caller's arrays, in row-major order.
struct SweepArrays {
  std::span<std::int8_t> status;  // [sample]
  const double* samples;          // [sample, slot]
  double* values;                 // [sample, time, output]
  double* resolution;             // likewise, if there are directions
  double* coefficients;           // [sample, time, output, direction]
  double* nominal;                // [sample, direction]
};

// Runs the samples whose status is kNotRun, a sample to a thread, and counts them in `finished`. Only those
// that end as kDone have meaningful numbers. `on_failure` is called on the thread of the sample.
RunReport sweep(const SweepProblem& problem, const SweepArrays& arrays, const Settings& settings,
                const std::function<void(int, const Failure&)>& on_failure, std::atomic<int>& finished,
                Cancellation& cancellation);

}  // namespace kinsens
