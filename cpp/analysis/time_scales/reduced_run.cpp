#include "analysis/time_scales/reduced_run.hpp"

namespace kinsens {
namespace {

constexpr int kMostRounds = 5;
constexpr double kTightening = 0.25;  // of each round
// The demands of the first round, as shares of the error allowed.
constexpr double kDistanceShare = 0.5;
constexpr double kDriftShare = 0.05;
constexpr double kRtolShare = 1e-3;
// In multiples of the full run's effort: for all rounds, and for the splits of one.
constexpr double kBudget = 60;
constexpr double kSplitBudget = 10;
constexpr double kFewestSplits = 2;      // that a round can afford, however large the model
constexpr double kStepsOfAStretch = 20;  // at the least
// Dense algebra mixes the states, so none is followed below this share of its peak.
constexpr double kFloorShare = 1e-3;
constexpr double kTraceShare = 1e-6;  // of its scale: the size of a state that is always zero

class Rounds {
 public:
  Rounds(const Experiment& experiment, const Reduction& reduction, const Settings& settings,
         const ReducedArrays& arrays, ReducedProgress& progress, Cancellation& cancellation)
      : experiment_(experiment),
        reduction_(reduction),
        settings_(settings),
        arrays_(arrays),
        progress_(progress),
        cancellation_(cancellation),
        effort_(experiment.model, reduction.size()),
        full_(experiment, settings, cancellation, arrays.full_values),
        evaluator_(experiment.outputs.functions),
        outputs_(experiment.outputs.names.size()),
        output_peaks_(outputs_),
        shown_peaks_(Eigen::VectorXd::Zero(experiment.model.state_count())) {
    if (full_.failure) throw Failure(*full_.failure);
    for (size_t index = 0; index < full_.snapshots.size(); ++index) {
      const Snapshot& snapshot = full_.snapshots[index];
      const double* row = arrays.full_values + index * outputs_;
      for (size_t k = 0; k < outputs_; ++k)
        output_peaks_[k] = std::max(output_peaks_[k], finite_size(row[k]));
      shown_peaks_ =
          shown_peaks_.cwiseMax(Eigen::VectorXd::Map(snapshot.data.data(), shown_peaks_.size()).cwiseAbs());
    }
    for (int i = 0; i < shown_peaks_.size(); ++i)
      shown_peaks_[i] = std::max(shown_peaks_[i], kTraceShare * peak_or_scale(i));
    report.full_run = full_.report;
  }

  void run_once(const ReducedModelOptions& options) {
    try {
      attempt(options, settings_.rtol, kInfinity);
    } catch (const Failure& failure) {
      throw Failure(std::string("the full model runs, but in the reduced one ") + failure.what(),
                    failure.time, failure.cause);
    }
  }

  void run_within(ReducedModelOptions options, double max_error) {
    const double unit = effort_.of_full_run(full_.report.counts.steps);
    const double budget = kBudget * unit;
    options.split_budget = std::max(kSplitBudget * unit, kFewestSplits * effort_.of_split());
    report.is_too_large = effort_.of_split() + kStepsOfAStretch * effort_.of_step(1) > budget;
    report.criteria = options.criteria;
    options.largest_sizes = shown_peaks_;
    options.least_sizes = shown_peaks_;
    options.drift = std::min(options.drift, kDriftShare * max_error);
    SplitCriteria& criteria = options.criteria;
    criteria.max_distance = std::min(criteria.max_distance, kDistanceShare * max_error);
    for (double rtol = kRtolShare * max_error;
         !report.is_too_large && report.rounds < kMostRounds && spent_ < budget; rtol *= kTightening) {
      options.budget = budget - spent_;
      options.accuracy = 0.01 * rtol;
      try {
        if (attempt(options, std::max(rtol, settings_.rtol), max_error)) {
          if (has_reduced_) return;
          break;  // the full run is the same, with more digits
        }
      } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): the next round keeps more equations
      }
      for (double* demand : {&criteria.max_distance, &criteria.relative_tolerance, &options.drift})
        *demand *= kTightening;
      options.least_sizes *= kTightening;
    }
    const size_t times = experiment_.times.size();
    std::copy_n(arrays_.full_values, times * outputs_, arrays_.values);
    std::fill_n(arrays_.dimensions, times, reduction_.size());
    std::fill_n(arrays_.errors, outputs_, 0.0);
    report.run = full_.report;
  }

  ReducedReport report;

 private:
  [[nodiscard]] double peak_or_scale(int state) const {
    return full_.peaks[state] > 0 ? full_.peaks[state] : full_.scales.state[state];
  }

  const double* read(const Snapshot& snapshot, double* row) {
    evaluator_.evaluate(snapshot.point());
    for (size_t k = 0; k < outputs_; ++k) row[k] = evaluator_.value(static_cast<int>(k));
    return row;
  }

  [[nodiscard]] Tolerances tolerances(double rtol) const {
    Tolerances all = full_.scales.tolerances(settings_);
    all.first_floor.clear();  // those that did for the full model
    all.max_steps = settings_.max_steps;
    all.relative *= rtol / settings_.rtol;
    for (int i = 0; i < shown_peaks_.size(); ++i)
      all.floor[i] = std::max(all.floor[i], kFloorShare * all.relative * shown_peaks_[i]);
    return all;
  }

  // Returns false as soon as an output is too far off.
  bool attempt(const ReducedModelOptions& options, double rtol, double max_error) {
    const std::vector<double>& times = experiment_.times;
    progress_.round = ++report.rounds;
    report.criteria = options.criteria;
    ReducedModel reduced(experiment_.model, reduction_, options, full_.scales, times.back(), cancellation_);
    Integrator integrator(experiment_.model, 0, settings_, cancellation_, &reduced);
    integrator.record_with(
        [&, before = spent_, rejected = 0L](double /*from*/, double to, Stepper& /*stepper*/) mutable {
          progress_.time = to;
          reduced.spent +=
              static_cast<double>(integrator.counts().rejected_steps - rejected) * effort_.of_step(1);
          rejected = integrator.counts().rejected_steps;
          spent_ = before + reduced.spent;
        });
    integrator.start(full_.start, tolerances(rtol), times.back());
    std::fill_n(arrays_.errors, outputs_, 0.0);
    Snapshot shown;
    for (size_t index = 0; index < times.size(); ++index) {
      cancellation_.check();
      shown = integrator.advance_to(times[index]);
      if (max_error == kInfinity) reduced.polish(shown);
      for (int i = 0; i < shown_peaks_.size(); ++i) shown.data[i] = full_.peaks[i] > 0 ? shown.data[i] : 0;
      arrays_.dimensions[index] = reduced.dimension();
      if (compare(index, read(shown, arrays_.values + index * outputs_)) > max_error) return false;
    }
    report.run = RunReport(integrator, full_.scales, settings_);
    if (report.run.cautions.empty()) report.run.cautions = full_.report.cautions;
    has_reduced_ = reduced.has_reduced;
    report.splits = reduced.splits;
    report.fallback_times = reduced.fallback_times;
    return true;
  }

  // Returns the largest error so far. An output that is always zero has none while it stays within atol.
  double compare(size_t index, const double* row) {
    double largest = 0;
    for (size_t k = 0; k < outputs_; ++k) {
      const double full = arrays_.full_values[index * outputs_ + k];
      const double gap = std::abs(row[k] - full);
      if (!same_branch(row[k], full) && !(output_peaks_[k] == 0 && gap <= full_.report.largest_atol))
        arrays_.errors[k] = std::isnan(gap) ? kInfinity : std::max(arrays_.errors[k], gap / output_peaks_[k]);
      largest = std::max(largest, arrays_.errors[k]);
    }
    return largest;
  }

  const Experiment& experiment_;
  const Reduction& reduction_;
  const Settings& settings_;
  const ReducedArrays& arrays_;
  ReducedProgress& progress_;
  Cancellation& cancellation_;
  Effort effort_;
  SampledRun full_;
  Evaluator evaluator_;
  size_t outputs_;
  // At the times of the experiment.
  std::vector<double> output_peaks_;
  Eigen::VectorXd shown_peaks_;  // of the states
  double spent_ = 0;
  bool has_reduced_ = false;  // in the last round that came to its end
};

}  // namespace

ReducedReport simulate_reduced(const Experiment& experiment, const Reduction& reduction,
                               const ReducedModelOptions& options, double max_error, const Settings& settings,
                               const ReducedArrays& arrays, ReducedProgress& progress,
                               Cancellation& cancellation) {
  Rounds rounds(experiment, reduction, settings, arrays, progress, cancellation);
  if (max_error == kInfinity) {
    rounds.run_once(options);
  } else {
    rounds.run_within(options, max_error);
  }
  return std::move(rounds.report);
}

}  // namespace kinsens
