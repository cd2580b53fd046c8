#include "analysis/steady/carry.hpp"

#include "analysis/response/responder.hpp"

namespace kinsens {
namespace {

// The run is read at times that grow by this factor, from the arrival on.
constexpr double kFactor = 4;
constexpr int kTimesAfter = 3;
constexpr int kFewestTimesAfter = 2;
// A mode that the state does not show may be this much slower than the fastest. Rounding moves a neutral mode
// by epsilon times as much, so a run is the longer only if it has to be.
constexpr std::array kSlowest{1e8, 1e12};
// The longer run has only long steps to add. One that takes many more is held up by rounding.
constexpr long kMoreSteps = 1000;
constexpr double kSettled = 1e-6;
constexpr double kLoosestSettled = 1e-4;
// A derivative is measured against itself plus this share of its output's size over the parameter's. A
// parameter that is zero has the size that would change some output by its own, between 1 and the largest.
constexpr double kShareOfOutput = 1e-3;
constexpr double kLargestSize = 1e3;

// Some columns, integrated together.
class Carrier {
 public:
  Carrier(const Experiment& experiment, const StartOf& start_of, const Carry& wanted,
          const Settings& settings, const ResponseArrays& arrays, Cancellation& cancellation)
      : start_of_(start_of),
        wanted_(wanted),
        arrays_(arrays),
        outputs_(experiment.outputs.names.size()),
        experiment_(experiment),
        settings_(settings),
        cancellation_(cancellation) {}

  RunReport run(int first, int count) {
    for (size_t k = 0; k < outputs_; ++k) {
      if (wanted_.derivatives[k])
        std::fill_n(arrays_.coefficients + k * arrays_.columns + first, count, kNaN);
    }
    RunReport report;
    for (const double slowest : kSlowest) {
      const bool is_first = slowest == kSlowest.front();
      const double reached = is_first ? 0 : times_.back();
      choose_times(count > 0 ? slowest * wanted_.shortest : 0);
      if (times_.back() <= reached) break;
      try {
        report += integrate(first, count, is_first ? settings_.max_steps : report.counts.steps + kMoreSteps);
      } catch (const Failure& failure) {
        if (!is_first) break;
        // One column that overflows must not spoil the others.
        if (count > 1 && !failure.has_stalled())
          return run(first, count / 2) += run(first + count / 2, count - count / 2);
        for (int c = 0; c < count; ++c) report.unsettled[first + c] = failure.sentence();
        return report;
      }
      if (is_first && first == 0) take_values();
      report.unsettled = take_derivatives(first, count, report);
      // A quantity that is zero switches a process on, which need not be slow to have no limit.
      const auto is_a_switch = [&](const auto& column) { return nominal_[column.first - first] == 0; };
      if (std::ranges::all_of(report.unsettled, is_a_switch)) break;
    }
    return report;
  }

 private:
  void choose_times(double end) {
    times_.clear();
    for (int k = 0; k <= kTimesAfter || times_.back() < end; ++k)
      times_.push_back(wanted_.arrival * std::pow(kFactor, k));
  }

  RunReport integrate(int first, int count, long max_steps) {
    Settings limited = settings_;
    limited.max_steps = std::min(max_steps, settings_.max_steps);
    Responder responder(experiment_.model, experiment_.outputs, limited, cancellation_);
    const StartOf from_first = [&](int column, int columns, double nudge) {
      return start_of_(first + column, columns, nudge);
    };
    nominal_ = from_first(0, count, 0).nominal;
    const auto attempt = [&] {
      values_.resize(times_.size() * outputs_);
      resolution_.resize(values_.size());
      coefficients_.resize(values_.size() * count);
      return responder.run_tile(from_first, 0, count, times_,
                                {count, values_.data(), resolution_.data(), coefficients_.data()},
                                Refinement());
    };
    RunReport report;
    try {
      report = attempt();
    } catch (const Failure& failure) {
      const double enough = wanted_.arrival * std::pow(kFactor, kFewestTimesAfter);
      if (failure.times_done == 0 || times_[failure.times_done - 1] < enough) throw;
      times_.resize(failure.times_done);
      report = attempt();
    }
    for (const auto& [column, place] : std::exchange(report.ties, {})) report.ties[first + column] = place;
    return report;
  }

  void take_values() const {
    const size_t last = (times_.size() - 1) * outputs_;
    for (size_t k = 0; k < outputs_; ++k) {
      if (!wanted_.values[k]) continue;
      arrays_.values[k] = values_[last + k];
      if (arrays_.resolution == nullptr) continue;
      arrays_.resolution[k] =
          resolution_[last + k] + kThreeDigits * std::abs(values_[last + k] - values_[last - outputs_ + k]);
    }
  }

  // Fills in those that have settled since the last run, and returns the columns that have others.
  [[nodiscard]] std::map<int, std::string> take_derivatives(int first, int count,
                                                            const RunReport& report) const {
    const size_t last = times_.size() - 1;
    const double tolerance = std::min(kSettled + kEpsilon * times_[last] / wanted_.shortest, kLoosestSettled);
    std::map<int, std::string> unsettled;
    for (int c = 0; c < count; ++c) {
      const auto entry = [&](size_t time, size_t k) {
        return coefficients_[(time * outputs_ + k) * count + c];
      };
      const auto size_of = [&](size_t k) {
        return std::max(wanted_.sizes[k], finite_size(values_[last * outputs_ + k]));
      };
      double per_size = nominal_[c] != 0 ? 1 / std::abs(nominal_[c]) : 1 / kLargestSize;
      for (size_t k = 0; k < outputs_ && nominal_[c] == 0; ++k)
        per_size = std::max(per_size, std::min(finite_size(entry(0, k) / size_of(k)), 1.0));
      for (size_t k = 0; k < outputs_; ++k) {
        double& target = arrays_.coefficients[k * arrays_.columns + first + c];
        if (!wanted_.derivatives[k] || !std::isnan(target)) continue;
        const auto at = [&](size_t time) { return entry(time, k); };
        const double size = std::abs(at(last)) + kShareOfOutput * size_of(k) * per_size;
        if (std::abs(at(last) - at(last - 1)) <= tolerance * size &&
            std::abs(at(last) - at(last - 2)) <= kFactor * kFactor * tolerance * size) {
          target = at(last);
        } else if (!report.ties.contains(first + c)) {
          unsettled.try_emplace(first + c, "The response keeps changing after the state has come to rest.");
        }
      }
    }
    return unsettled;
  }

  const StartOf& start_of_;
  const Carry& wanted_;
  const ResponseArrays& arrays_;
  size_t outputs_;
  const Experiment& experiment_;
  const Settings& settings_;
  Cancellation& cancellation_;
  std::vector<double> times_;
  std::vector<double> nominal_;
  std::vector<double> values_;
  std::vector<double> resolution_;
  std::vector<double> coefficients_;
};

}  // namespace

RunReport carry(const Experiment& experiment, const StartOf& start_of, const Carry& wanted,
                const Settings& settings, const ResponseArrays& arrays, Cancellation& cancellation) {
  const Tiling tiling(std::ranges::count(wanted.derivatives, true) > 0 ? arrays.columns : 0);
  std::vector<RunReport> reports(tiling.tiles);
  parallel_for(tiling.tiles, settings.threads, cancellation, [&](int tile, int /*worker*/) {
    reports[tile] = Carrier(experiment, start_of, wanted, settings, arrays, cancellation)
                        .run(tiling.first(tile), tiling.count(tile));
  });
  RunReport total;
  for (const RunReport& report : reports) total += report;
  return total;
}

}  // namespace kinsens
