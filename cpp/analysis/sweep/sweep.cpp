#include "analysis/sweep/sweep.hpp"

#include "analysis/parallel.hpp"
#include "analysis/response/response.hpp"

namespace kinsens {
namespace {

// What one thread keeps from sample to sample.
class Worker {
 public:
  Worker(const Experiment& experiment, const Samples& samples, const Settings& settings,
         const SweepArrays& arrays, std::atomic<int>& finished, Cancellation& cancellation)
      : experiments_(kBatch, experiment),
        samples_(samples),
        settings_(settings),
        arrays_(arrays),
        finished_(finished),
        cancellation_(cancellation),
        responder_(experiment.model, experiment.outputs, settings, cancellation) {}

  // The batch that these samples are in.
  void run_together(const Batch& batch, std::span<const int> wanted) {
    if (!batcher_) batcher_.emplace(batch, settings_, cancellation_);
    const int64_t first = samples_.rows[wanted.front()] / kBatch * kBatch;
    const int64_t end = std::min(first + kBatch, std::ssize(samples_.table) / std::ssize(samples_.inputs));
    std::vector<const Experiment*> members;
    std::vector<int64_t> rows;
    for (int64_t row = first; row < end; ++row) {
      if (std::ranges::any_of(values_of(row), [](double value) { return std::isnan(value); })) continue;
      members.push_back(&experiment_of(row));
      rows.push_back(row);
    }
    for (const auto [place, lane] : batcher_->run(members)) {
      for (const int sample : wanted) {
        if (samples_.rows[sample] != rows[place]) continue;
        batcher_->store(lane, arrays_of(sample));
        complete(sample, *members[place], batcher_->report(lane));
      }
    }
  }

  void run_alone(int sample, const std::function<void(int, const Failure&)>& on_failure) {
    const Experiment& own = experiment_of(samples_.rows[sample]);
    try {
      complete(sample, own, respond(responder_, Starter(own, settings_, cancellation_), arrays_of(sample)));
    } catch (const Failure& failure) {
      on_failure(sample, failure);
      finish(sample, SampleStatus::kFailed);
    }
  }

  [[nodiscard]] const RunReport& report() const { return report_; }

 private:
  [[nodiscard]] std::span<const double> values_of(int64_t row) const {
    return samples_.table.subspan(row * samples_.inputs.size(), samples_.inputs.size());
  }

  const Experiment& experiment_of(int64_t row) {
    Experiment& own = experiments_[row % kBatch];
    const double* value = values_of(row).data();
    for (const int input : samples_.inputs) own.inputs[input] = *value++;
    return own;
  }

  [[nodiscard]] ResponseArrays arrays_of(size_t sample) const {
    return arrays_.response.from(sample * experiments_[0].times.size() *
                                 experiments_[0].outputs.names.size());
  }

  void complete(size_t sample, const Experiment& own, const RunReport& report) {
    report_ += report;
    if (arrays_.nominal != nullptr)
      std::ranges::copy(nominal_sizes(own), arrays_.nominal + sample * own.directions.size());
    finish(sample, SampleStatus::kDone);
  }

  void finish(size_t sample, SampleStatus status) {
    samples_.status[sample] = static_cast<std::int8_t>(status);
    ++finished_;
  }

  std::vector<Experiment> experiments_;
  const Samples& samples_;
  const Settings& settings_;
  const SweepArrays& arrays_;
  std::atomic<int>& finished_;
  Cancellation& cancellation_;
  Responder responder_;
  std::optional<Batcher> batcher_;
  RunReport report_;
};

std::vector<int> waiting_samples(const Samples& samples) {
  std::vector<int> waiting;
  for (int sample = 0; sample < std::ssize(samples.status); ++sample) {
    if (samples.status[sample] == static_cast<std::int8_t>(SampleStatus::kNotRun)) waiting.push_back(sample);
  }
  return waiting;
}

}  // namespace

// What leaves a batch waits for all the batches, so that the threads can share those slow runs out one by
// one.
RunReport sweep(const Experiment& experiment, const std::optional<Batch>& batch, const Samples& samples,
                const Settings& settings, const SweepArrays& arrays,
                const std::function<void(int, const Failure&)>& on_failure, std::atomic<int>& finished,
                Cancellation& cancellation) {
  Settings alone = settings;
  alone.threads = 1;
  // Each is made by its own thread, so that no two share a cache line.
  std::vector<std::unique_ptr<Worker>> workers(settings.threads);
  const auto worker = [&](int index) -> Worker& {
    if (!workers[index])
      workers[index] = std::make_unique<Worker>(experiment, samples, alone, arrays, finished, cancellation);
    return *workers[index];
  };
  std::vector<int> waiting = waiting_samples(samples);
  if (batch) {
    std::vector<size_t> starts;
    for (size_t k = 0; k < waiting.size(); ++k) {
      if (k == 0 || samples.rows[waiting[k]] / kBatch != samples.rows[waiting[k - 1]] / kBatch)
        starts.push_back(k);
    }
    starts.push_back(waiting.size());
    parallel_for(static_cast<int>(starts.size()) - 1, settings.threads, cancellation, [&](int k, int index) {
      worker(index).run_together(*batch, std::span(waiting).subspan(starts[k], starts[k + 1] - starts[k]));
    });
    waiting = waiting_samples(samples);
  }
  parallel_for(static_cast<int>(waiting.size()), settings.threads, cancellation,
               [&](int k, int index) { worker(index).run_alone(waiting[k], on_failure); });
  RunReport total;
  for (const auto& each : workers) {
    if (each) total += each->report();
  }
  return total;
}

}  // namespace kinsens
