#include "analysis/likelihood/likelihood.hpp"

#include <optional>

#include "analysis/adjoint/adjoint.hpp"
#include "analysis/response/response.hpp"

namespace kinsens {
namespace {

// An adjoint pass costs about as much as this many forward columns.
constexpr int kColumnsForTheAdjoint = 40;
constexpr double kLeastResolvedShare = 1e-250;
// Their gradients are kept until all of them are done, and then added in order.
constexpr size_t kTrialsAtOnce = 256;

struct Share {
  std::vector<double> gradient;
  std::map<int, std::string> lacking;
  RunReport report;
  bool is_adjoint = false;
  bool wants_digits = false;
};

class Evaluation {
 public:
  Evaluation(const Problem& problem, std::span<const double> parameters, GradientMethod method,
             const Settings& settings, const LikelihoodArrays& arrays, Cancellation& cancellation)
      : problem_(problem),
        parameters_(parameters),
        method_(arrays.jacobians != nullptr ? GradientMethod::kForward : method),
        settings_(settings),
        arrays_(arrays),
        cancellation_(cancellation),
        rests_(problem.trials.size()) {}

  LikelihoodReport run() {
    for (const bool is_measured : {false, true}) {
      std::vector<int> trials;
      for (int k = 0; k < std::ssize(problem_.trials); ++k) {
        if (problem_.trials[k].series.empty() != is_measured) trials.push_back(k);
      }
      for (size_t first = 0; first < trials.size(); first += kTrialsAtOnce)
        run_together(std::span(trials).subspan(first, std::min(kTrialsAtOnce, trials.size() - first)));
    }
    return std::move(report_);
  }

 private:
  void run_together(std::span<const int> trials) {
    const int count = static_cast<int>(trials.size());
    Settings own = settings_;
    own.threads = std::max(1, settings_.threads / count);
    std::vector<Share> shares(count);
    parallel_for(count, settings_.threads, cancellation_, [&](int k, int /*worker*/) {
      try {
        shares[k] = run_trial(trials[k], own);
      } catch (const Failure& failure) {
        throw TrialFailure(failure, trials[k]);
      }
    });
    for (int k = 0; k < count; ++k) add(trials[k], shares[k]);
  }

  void add(int trial, Share& share) {
    for (size_t j = 0; j < share.gradient.size(); ++j) arrays_.gradient[j] += share.gradient[j];
    for (auto& [parameter, reason] : share.lacking) report_.lacking.try_emplace(parameter, trial, reason);
    for (std::string& caution : std::exchange(share.report.cautions, {}))
      report_.cautions.emplace_back(trial, std::move(caution));
    report_.work += share.report;
    report_.adjoint_trials += share.is_adjoint ? 1 : 0;
  }

  Share run_trial(int index, const Settings& settings) {
    const Trial& trial = problem_.trials[index];
    Outcome outcome;
    const Experiment experiment =
        set_up(problem_, trial, parameters_, arrays_.gradient != nullptr,
               trial.equilibration ? &rests_[*trial.equilibration] : nullptr, outcome);
    const std::map<int, std::string> left_out = outcome.lacking;
    outcome.values.resize(trial.times.size() * trial.outputs.names.size());
    outcome.resolution.resize(outcome.values.size());
    Share share = either_way(trial, experiment, settings, outcome);
    if (share.wants_digits && !settings.atol) {
      Settings finer = settings;
      finer.resolved_share = kLeastResolvedShare;
      const StepCounts spent = share.report.counts;
      share = either_way(trial, experiment, finer, outcome);
      share.report.counts += spent;
    }
    for (const auto& [column, place] : std::exchange(share.report.ties, {}))
      outcome.lacking[outcome.columns[column]] = "Those from above and from below differ: " + place + ".";
    for (const auto& [column, reason] : std::exchange(share.report.unsettled, {}))
      outcome.lacking[outcome.columns[column]] = "There is none at rest. " + reason;
    if (trial.series.empty()) {
      rests_[index] = std::move(outcome);
      return share;
    }
    for (const auto& [parameter, reason] : left_out) mark_as_lacking(trial, parameter, share);
    share.lacking = std::move(outcome.lacking);
    return share;
  }

  Share either_way(const Trial& trial, const Experiment& experiment, const Settings& settings,
                   Outcome& outcome) {
    std::optional<Share> share = backward(trial, experiment, settings, outcome);
    return share ? *std::move(share) : forward(trial, experiment, settings, outcome);
  }

  // A run marks what it loses itself, but not what its start has lacked.
  void mark_as_lacking(const Trial& trial, int parameter, Share& share) const {
    share.gradient[parameter] = kNaN;
    if (arrays_.jacobians == nullptr) return;
    for (const Series& series : trial.series) {
      for (const size_t row : series.rows) arrays_.jacobians[row * problem_.estimated + parameter] = kNaN;
    }
  }

  Share forward(const Trial& trial, const Experiment& experiment, const Settings& settings,
                Outcome& outcome) {
    const size_t columns = outcome.columns.size();
    outcome.coefficients.resize(outcome.values.size() * columns);
    Share share;
    if (!outcome.values.empty()) {
      share.report = respond(experiment, settings,
                             {experiment.columns(), outcome.values.data(), outcome.resolution.data(),
                              outcome.coefficients.data()},
                             cancellation_);
    }
    Slopes slopes = compare(problem_, trial, parameters_, outcome, arrays_);
    share.wants_digits = slopes.wants_digits;
    if (arrays_.gradient == nullptr) return share;
    share.gradient = std::move(slopes.by_parameter);
    for (size_t place = 0; place < outcome.values.size(); ++place) {
      for (size_t c = 0; c < columns && slopes.by_reading[place] != 0; ++c)
        share.gradient[outcome.columns[c]] +=
            slopes.by_reading[place] * outcome.coefficients[place * columns + c];
    }
    return share;
  }

  // Empty if the trial is to go forward.
  std::optional<Share> backward(const Trial& trial, const Experiment& experiment, const Settings& settings,
                                Outcome& outcome) {
    const int fewest = method_ == GradientMethod::kAdjoint ? 1 : kColumnsForTheAdjoint;
    if (method_ == GradientMethod::kForward || experiment.columns() < fewest || outcome.values.empty() ||
        !adjoint_obstacle(experiment).empty())
      return {};
    Slopes slopes;
    const auto readout = [&] {
      slopes = compare(problem_, trial, parameters_, outcome, arrays_);
      std::vector<Readout> readouts(1);
      for (int place = 0; place < std::ssize(slopes.by_reading); ++place) {
        if (slopes.by_reading[place] != 0) readouts.front().push_back({place, slopes.by_reading[place]});
      }
      return readouts;
    };
    std::vector<double> by_column(outcome.columns.size());
    Share share;
    share.is_adjoint = true;
    try {
      share.report = differentiate_readouts(
          Starter(experiment, settings, cancellation_), readout, settings,
          {experiment.columns(), outcome.values.data(), outcome.resolution.data(), by_column.data()},
          cancellation_);
    } catch (const Failure& failure) {
      if (method_ == GradientMethod::kAdjoint || failure.has_stalled()) throw;
      return {};
    }
    share.wants_digits = slopes.wants_digits;
    share.gradient = std::move(slopes.by_parameter);
    for (size_t c = 0; c < by_column.size(); ++c) share.gradient[outcome.columns[c]] += by_column[c];
    return share;
  }

  const Problem& problem_;
  std::span<const double> parameters_;
  GradientMethod method_;
  const Settings& settings_;
  const LikelihoodArrays& arrays_;
  Cancellation& cancellation_;
  std::vector<Outcome> rests_;  // by trial
  LikelihoodReport report_;
};

}  // namespace

LikelihoodReport evaluate_likelihood(const Problem& problem, std::span<const double> parameters,
                                     GradientMethod method, const Settings& settings,
                                     const LikelihoodArrays& arrays, Cancellation& cancellation) {
  return Evaluation(problem, parameters, method, settings, arrays, cancellation).run();
}

}  // namespace kinsens
