#include "analysis/sweep.hpp"

#include "analysis/parallel.hpp"
#include "analysis/responder.hpp"

namespace kinsens {
namespace {

// What a thread keeps from one sample to the next: memory, and the counts.
struct Worker {
  Worker(const SweepProblem& problem, const Settings& settings, Cancellation& cancellation)
      : responder(problem.model, problem.outputs, settings, cancellation),
        inputs(problem.inputs.begin(), problem.inputs.end()) {}

  Responder responder;
  std::vector<double> inputs;
  RunReport report;
};

void run_sample(const SweepProblem& problem, const SweepArrays& arrays, size_t sample, Worker& worker) {
  const size_t swept = problem.slots.size();
  for (size_t k = 0; k < swept; ++k) worker.inputs[problem.slots[k]] = arrays.samples[sample * swept + k];
  const size_t columns = problem.directions.size();
  const size_t offset = sample * problem.times.size() * problem.outputs.functions.size();
  const Starter from_inputs =
      start_from_inputs(problem.model, worker.inputs, problem.directions, problem.nominal);
  const Starter starter = [&](int first, int count, double nudge) {
    Start start = from_inputs(first, count, nudge);
    if (nudge == 0) std::ranges::copy(start.nominal, arrays.nominal + sample * columns + first);
    return start;
  };
  worker.report +=
      respond(worker.responder, problem.model, starter, problem.times,
              {static_cast<int>(columns), arrays.values + offset,
               columns > 0 ? arrays.resolution + offset : nullptr, arrays.coefficients + offset * columns});
}

}  // namespace

RunReport sweep(const SweepProblem& problem, const SweepArrays& arrays, const Settings& settings,
                const std::function<void(int, const Failure&)>& on_failure, std::atomic<int>& finished,
                Cancellation& cancellation) {
  const int samples = static_cast<int>(arrays.status.size());
  // Each is made by its own thread, so that no two share a cache line.
  std::vector<std::unique_ptr<Worker>> workers(std::min(settings.threads, samples));
  parallel_for(samples, settings.threads, cancellation, [&](int sample, int index) {
    if (arrays.status[sample] != static_cast<std::int8_t>(SampleStatus::kNotRun)) return;
    auto& worker = workers[index];
    if (!worker) worker = std::make_unique<Worker>(problem, settings, cancellation);
    SampleStatus status = SampleStatus::kDone;
    try {
      run_sample(problem, arrays, sample, *worker);
    } catch (const Failure& failure) {
      on_failure(sample, failure);
      status = SampleStatus::kFailed;
    }
    arrays.status[sample] = static_cast<std::int8_t>(status);
    ++finished;
  });
  RunReport total;
  for (const auto& worker : workers) {
    if (worker) total += worker->report;
  }
  return total;
}

}  // namespace kinsens
