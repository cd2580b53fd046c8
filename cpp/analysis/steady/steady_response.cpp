#include "analysis/steady/steady_response.hpp"

#include "analysis/steady/carry.hpp"
#include "analysis/steady/root_response.hpp"
#include "analysis/steady/steady_state.hpp"
#include "model/ending.hpp"

namespace kinsens {
namespace {

// The relative error of a root and of its columns, beside what SteadyNewton::errors() shows.
constexpr double kRootError = 1e-14;
// A solve for an output is preferred to so many for columns.
constexpr int kColumnsForAnOutput = 2;

// Chooses, for each output, between the root and the path.
class Limit {
 public:
  Limit(const Experiment& experiment, const StartOf& start_of, const Rest& rest, const Settings& settings,
        const ResponseArrays& arrays, Cancellation& cancellation)
      : experiment_(experiment),
        long_run_(*experiment.long_run),
        model_(experiment.model),
        outputs_(experiment.outputs.functions),
        start_of_(start_of),
        rest_(rest),
        settings_(settings),
        arrays_(arrays),
        cancellation_(cancellation),
        start_(start_of(0, 0, 0).snapshot),
        at_(start_),
        reduction_(long_run_.reduction(experiment.inputs, cancellation)),
        sizes_(rest.sizes.empty() ? Scales(model_, start_, {}).state : rest.sizes),
        values_(outputs_.size()),
        is_path_dependent_(outputs_.size(), !rest.is_regular),
        is_differentiable_(outputs_.size(), true) {
    rest.place(model_, at_);
    newton_.emplace(long_run_, *reduction_, rest.has_jumped ? at_ : start_, sizes_);
  }

  RunReport run(bool as_limit) {
    const bool needs_path =
        look_ahead() || !rest_.is_regular || long_run_.has_events || !start_.periods.empty() ||
        (reduction_->laws.rows() > 0 && long_run_.conservation->moves_a_term(experiment_.directions));
    newton_->set_clock(at_.time);
    if (rest_.is_regular && !rest_.state.empty() && !newton_->factor(rest_.state))
      throw Failure("The Jacobian is singular at the steady state");
    read_outputs();
    Carry wanted{std::max(rest_.arrival, inputs_end_), 0, is_path_dependent_, is_differentiable_};
    bool needs_root = false;
    for (int k = 0; k < outputs_.size(); ++k) {
      const bool is_wanted = is_differentiable_[k] && arrays_.columns > 0;
      // What vanishes or has no limit is known better than a run can show.
      wanted.values[k] =
          is_path_dependent_[k] && arrays_.values != nullptr && values_[k] != 0 && std::isfinite(values_[k]);
      wanted.derivatives[k] = is_wanted && (needs_path || is_path_dependent_[k]);
      needs_root = needs_root || (is_wanted && !wanted.derivatives[k]);
    }
    if (needs_root) respond_at_root(as_limit);
    if (std::ranges::count(wanted.values, true) + std::ranges::count(wanted.derivatives, true) > 0)
      respond_by_path(wanted);
    for (int k = 0; k < outputs_.size(); ++k) {
      if (!is_differentiable_[k]) std::fill_n(row(k), arrays_.columns, kNaN);
      for (const int column : endless_columns_) row(k)[column] = kNaN;
    }
    return report_;
  }

 private:
  [[nodiscard]] double* row(int output) const {
    return arrays_.coefficients + static_cast<size_t>(output) * arrays_.columns;
  }

  [[nodiscard]] double shortest() const {
    if (rest_.state.empty()) return 1;
    return std::min(shortest_time_scale(model_, start_, sizes_), shortest_time_scale(model_, at_, sizes_));
  }

  // Returns whether J keeps changing with the time.
  bool look_ahead() {
    if (long_run_.timed.size() == 0) return false;
    Point point = at_.point();
    point.time = rest_.arrival;
    ColumnOutlook outlook = long_run_.outlook(point, shortest(), experiment_.directions, cancellation_);
    endless_columns_ = std::move(outlook.endless_columns);
    for (const int column : endless_columns_) report_.unsettled[column] = kEndlessInput;
    inputs_end_ = outlook.ending.from;
    at_.time = std::min(at_.time, outlook.ending.until);
    return outlook.has_endless_jacobian;
  }

  void read_outputs() {
    std::vector<bool> is_held(model_.state_count());
    for (const int i : newton_->held()) is_held[i] = true;
    Snapshot end = at_;
    end.time = 0;
    Endings endings(outputs_, end.point(), 1);
    std::vector<bool> has_limit(outputs_.size(), true);
    for (int k = 0; k < outputs_.size(); ++k) {
      bool is_unbounded = false;
      for (const int i : newton_->held().empty() ? std::vector<int>() : outputs_.states_read(k)) {
        is_path_dependent_[k] = is_path_dependent_[k] || is_held[i];
        is_unbounded = is_unbounded || rest_.unbounded.contains(i);
      }
      is_differentiable_[k] = !is_unbounded;
      if (!endings.reads_time(k)) continue;
      Ending slopes = endings.of_state_slopes(k);
      slopes &= endings.of_parameter_slopes(k, moved_parameters(model_, experiment_.directions));
      const Ending value = endings.of_value(k);
      has_limit[k] = !value.is_endless() && !is_unbounded;
      is_differentiable_[k] = has_limit[k] && !slopes.is_endless();
      output_time_ = std::min({output_time_, value.until, slopes.until});
      inputs_end_ = std::max(inputs_end_, has_limit[k] ? value.from : 0);
    }
    end.time = output_time_;
    if (arrays_.resolution != nullptr) {
      const bool is_root = rest_.is_regular && !rest_.state.empty();
      std::ranges::copy(
          resolutions(experiment_.outputs, end, is_root ? newton_->errors(rest_.state) : rest_.errors,
                      rest_.is_regular ? kRootError : settings_.rtol),
          arrays_.resolution);
    }
    for (const auto& [i, limit] : rest_.unbounded) end.data[i] = limit;
    values_ = evaluate(outputs_, end).values;
    for (int k = 0; k < outputs_.size(); ++k) {
      if (!has_limit[k]) {
        values_[k] = kNaN;
        if (report_.cautions.empty())
          report_.cautions.push_back("The output '" + experiment_.outputs.names[k] +
                                     "' changes with the time for good, so it is NaN at the steady state.");
      }
      if (!std::isfinite(values_[k])) is_differentiable_[k] = false;
    }
    if (arrays_.values != nullptr) std::ranges::copy(values_, arrays_.values);
  }

  void respond_at_root(bool as_limit) {
    const RootResponse root{experiment_, start_of_, rest_,        *reduction_,
                            *newton_,    at_,       output_time_, as_limit && !rest_.unstable.empty()};
    const bool has_few_outputs = kColumnsForAnOutput * outputs_.size() < arrays_.columns;
    if (has_few_outputs && !experiment_.equilibration &&
        root.by_outputs(settings_.threads, arrays_, cancellation_))
      return;
    report_ += root.by_columns(settings_.threads, arrays_, cancellation_);
  }

  void respond_by_path(Carry& wanted) {
    if (rest_.arrival > 0) {
      wanted.shortest = shortest();
      Snapshot at_peaks = at_;
      at_peaks.time = output_time_;
      std::ranges::copy(sizes_, at_peaks.data.begin());
      Evaluator evaluator(outputs_);
      evaluator.evaluate(at_peaks.point());
      evaluator.differentiate();
      for (int k = 0; k < outputs_.size(); ++k) wanted.sizes.push_back(finite_size(evaluator.term_size(k)));
      report_ += carry(experiment_, start_of_, wanted, settings_, arrays_, cancellation_);
      return;
    }
    for (int k = 0; k < outputs_.size(); ++k) {
      for (int c = 0; c < arrays_.columns && wanted.derivatives[k]; ++c) {
        row(k)[c] = kNaN;
        report_.unsettled.try_emplace(
            c, "It depends on the path, and no run from the initial values leads here.");
      }
    }
  }

  const Experiment& experiment_;
  const LongRun& long_run_;
  const Model& model_;
  const Functions& outputs_;
  const StartOf& start_of_;
  const Rest& rest_;
  const Settings& settings_;
  const ResponseArrays& arrays_;
  Cancellation& cancellation_;
  Snapshot start_;
  Snapshot at_;
  std::shared_ptr<const Reduction> reduction_;
  std::vector<double> sizes_;
  std::optional<SteadyNewton> newton_;
  double inputs_end_ = 0;
  double output_time_ = Ending::kFar;
  std::vector<double> values_;
  std::vector<bool> is_path_dependent_;
  std::vector<bool> is_differentiable_;
  std::vector<int> endless_columns_;
  RunReport report_;
};

}  // namespace

RunReport steady_response(const Experiment& experiment, const StartOf& start_of, const Rest& rest,
                          bool as_limit, const Settings& settings, const ResponseArrays& arrays,
                          Cancellation& cancellation) {
  return Limit(experiment, start_of, rest, settings, arrays, cancellation).run(as_limit);
}

RunReport respond_in_the_end(const Experiment& experiment, const StartOf& start_of, const Settings& settings,
                             const ResponseArrays& arrays, Cancellation& cancellation) {
  SteadyState found = find_steady_state(*experiment.long_run, experiment.inputs, start_of(0, 0, 0).snapshot,
                                        Sought::kEnd, settings, cancellation);
  RunReport report = steady_response(experiment, start_of, found.rest, true, settings, arrays, cancellation);
  report.counts += found.counts;
  if (!found.rest.unstable.empty()) {
    report.cautions.push_back(
        "The steady state holds only while " + experiment.model.state_names[found.rest.unstable.front()] +
        " is absent. To see where the least amount of it leads, give it an initial value.");
  }
  std::ranges::move(found.cautions, std::back_inserter(report.cautions));
  return report;
}

}  // namespace kinsens
