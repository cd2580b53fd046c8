#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "analysis/sweep/batcher.hpp"

namespace kinsens {

// These numbers are saved with results.
enum class SampleStatus : std::int8_t { kNotRun = 0, kDone = 1, kFailed = 2 };

// A sample is the experiment with the values of one row of a table in some of the inputs. The rows from each
// multiple of kBatch on make a batch, whichever of them are asked for, so that no number depends on that.
struct Samples {
  std::span<const int> inputs;
  std::span<const double> table;  // [row, input]
  std::span<const int64_t> rows;  // of each sample, increasing
  std::span<std::int8_t> status;  // [sample]
};

// The arrays have the samples first. Those that are null are not wanted.
struct SweepArrays {
  ResponseArrays response;
  double* nominal;  // [sample, direction]
};

// Runs the samples whose status is kNotRun, in batches if there is a `batch`, and counts them in `finished`.
// Only those that end as kDone have meaningful numbers. `on_failure` is called on the thread of the sample.
RunReport sweep(const Experiment& experiment, const std::optional<Batch>& batch, const Samples& samples,
                const Settings& settings, const SweepArrays& arrays,
                const std::function<void(int, const Failure&)>& on_failure, std::atomic<int>& finished,
                Cancellation& cancellation);

}  // namespace kinsens
