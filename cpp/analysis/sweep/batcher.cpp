#include "analysis/sweep/batcher.hpp"

#include "analysis/response/starter.hpp"

namespace kinsens {
namespace {

constexpr size_t kFewestSamples = 4;
constexpr int kMostStates = 1500;  // past this, eight samples at once no longer fit in the caches
constexpr size_t kMostNumbers = size_t{1} << 22U;  // in the result of a sample
// The rates of a batch evaluate every piece of a table.
constexpr int kMostSwitchesInRates = 400;

}  // namespace

bool suits_batches(const Experiment& experiment) {
  const Model& model = experiment.model;
  const int width = experiment.columns();
  // More columns fill the vectors by themselves, and then shared steps cost as much as they save.
  return model.state_count() > 0 && model.state_count() <= kMostStates && width <= 1 && !model.algebra &&
         !experiment.outputs.features && experiment.periods.empty() && !experiment.displaced_at &&
         !experiment.ends_at_rest() &&
         experiment.times.size() * experiment.outputs.names.size() * (1 + width) <= kMostNumbers &&
         std::ranges::count(model.switches, true, &Switch::in_rates) <= kMostSwitchesInRates;
}

Batcher::Batcher(const Batch& batch, const Settings& settings, Cancellation& cancellation)
    : batch_(batch),
      settings_(settings),
      cancellation_(cancellation),
      responder_(batch.model, batch.outputs, settings, cancellation) {}

std::vector<Batcher::Done> Batcher::run(std::span<const Experiment* const> experiments) {
  std::vector<Sample> samples;
  for (int place = 0; place < std::ssize(experiments); ++place) {
    const Experiment& experiment = *experiments[place];
    try {
      const Starter starter(experiment, settings_, cancellation_);
      Start start = starter(0, experiment.columns(), 0);
      Scales scales(experiment.model, start.snapshot, start.nominal);
      const bool is_plain =
          starter.is_plain() && start.snapshot.ties.empty() && std::ranges::count(scales.column, 0.0) == 0 &&
          std::ranges::all_of(start.snapshot.data, [](double x) { return std::isfinite(x); });
      if (is_plain) samples.push_back({place, std::move(start), std::move(scales)});
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): its own run fails again, and says why
    }
  }
  if (samples.size() < kFewestSamples) return {};
  std::vector<Done> done;
  try {
    const LaneSet live = integrate(samples, experiments.front()->times);
    for (int lane = 0; lane < kBatch; ++lane) {
      if (live[lane]) done.push_back({samples[lane].place, lane});
    }
  } catch (const Parting&) {
    return {};
  }
  return done;
}

// Returns the lanes whose samples stayed to the end.
LaneSet Batcher::integrate(std::span<const Sample> samples, std::span<const double> times) {
  const int columns = samples.front().start.snapshot.shape.columns;
  Start start{Snapshot(batch_.model, columns), {}};
  Scales scales = samples.front().scales;
  for (std::vector<double>* numbers : {&scales.unit, &scales.state, &scales.decades})
    numbers->resize(batch_.model.state_count());
  for (int lane = 0; lane < kBatch; ++lane) {
    const Sample& sample = samples[lane < std::ssize(samples) ? lane : 0];
    put_start(sample.start.snapshot, lane, start.snapshot);
    put_lane(sample.scales.unit, lane, scales.unit);
    put_lane(sample.scales.state, lane, scales.state);
    // The largest parameter asks for the lowest floor.
    for (int c = 0; c < columns; ++c) scales.column[c] = std::max(scales.column[c], sample.scales.column[c]);
  }
  times_ = times.size();
  values_.resize(times_ * batch_.outputs.names.size());
  resolution_.resize(columns > 0 ? values_.size() : 0);
  coefficients_.resize(values_.size() * columns);
  const ResponseArrays arrays{columns, values_.data(), columns > 0 ? resolution_.data() : nullptr,
                              coefficients_.data()};
  LaneSet live((1U << samples.size()) - 1);
  report_ = responder_.run_batch(start, live, scales, times, arrays);
  report_.batched = 1;
  return live;
}

RunReport Batcher::report(int lane) const {
  RunReport own = report_;
  own.counts.events =
      std::ranges::count_if(responder_.event_history(), [&](int event) { return event % kBatch == lane; });
  return own;
}

void Batcher::store(int lane, const ResponseArrays& arrays) const {
  const auto copy = [&](const std::vector<double>& from, double* to) {
    const size_t count = from.size() / times_ / kBatch;
    for (size_t time = 0; time < times_ && count > 0; ++time)
      std::copy_n(&from[(time * kBatch + lane) * count], count, to + time * count);
  };
  copy(values_, arrays.values);
  copy(resolution_, arrays.resolution);
  copy(coefficients_, arrays.coefficients);
}

}  // namespace kinsens
