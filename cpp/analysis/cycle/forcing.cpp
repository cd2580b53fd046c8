#include "analysis/cycle/forcing.hpp"

#include <numbers>

namespace kinsens {
namespace {

constexpr int kPhasesCompared = 128;
constexpr std::array kLapsCompared{1.0, 2.0, 10.0, 1000.0};
constexpr int kMostLapsBeforeRepeats = 1 << 14;
constexpr double kSameReading = 1e-6;

// The fluxes, the triggers and some outputs.
class Formulas {
 public:
  Formulas(const Flow& flow, const Outputs& outputs, std::vector<bool> is_compared)
      : flow_(flow), outputs_(outputs), is_compared_(std::move(is_compared)), dynamics_(flow.model) {}

  // The name of one that differs between `at(phase, 0)` and `at(phase, laps)`, or nothing.
  std::string first_change(const std::function<Snapshot(double, double)>& at) {
    std::vector<double> peaks;
    std::vector<double> gaps;
    for (int sample = 0; sample < kPhasesCompared; ++sample) {
      flow_.cancellation.check();
      const double phase = (sample + std::numbers::inv_pi) / kPhasesCompared;
      const std::vector<double> first = read(at(phase, 0));
      peaks.resize(first.size());
      gaps.resize(first.size());
      for (const double laps : kLapsCompared) {
        const std::vector<double> later = read(at(phase, laps));
        for (size_t k = 0; k < peaks.size(); ++k) {
          peaks[k] = std::max(peaks[k], std::abs(first[k]));
          gaps[k] = std::max(gaps[k], std::abs(later[k] - first[k]) / std::sqrt(laps));
        }
      }
    }
    for (size_t k = 0; k < peaks.size(); ++k) {
      if (gaps[k] > kSameReading * peaks[k] && matters(k)) return name(k);
    }
    return "";
  }

 private:
  std::vector<double> read(Snapshot point) {
    const Model& model = flow_.model;
    point.branches = branches_at(model, point.point());
    dynamics_.set_parameters(point);
    std::vector<double> values(model.state_count());
    dynamics_.rates(point.time, point.data.data(), values.data());
    values.clear();
    for (const Product flux : model.fluxes) values.push_back(dynamics_.value(flux));
    for (const Functions* functions : {&model.triggers, &outputs_.functions})
      std::ranges::copy(evaluate(*functions, point).values, std::back_inserter(values));
    return values;
  }

  [[nodiscard]] bool matters(size_t k) const {
    const Model& model = flow_.model;
    const size_t others = model.fluxes.size() + model.events.size();
    if (k >= others) return is_compared_[k - others];
    return k >= model.fluxes.size() || flow_.long_run.is_felt(static_cast<int>(k));
  }

  [[nodiscard]] std::string name(size_t k) const {
    const Model& model = flow_.model;
    if (k < model.fluxes.size()) return model.flux_names[k];
    k -= model.fluxes.size();
    if (k < model.events.size()) return "the trigger of " + model.events[k].spec.name;
    return "the output '" + outputs_.names[k - model.events.size()] + "'";
  }

  const Flow& flow_;
  const Outputs& outputs_;
  std::vector<bool> is_compared_;
  Dynamics dynamics_;
};

// A trigger may hold for an instant only, which no sample shows. Its conditions on a count hold for whole
// laps.
std::string counted_out(const Flow& flow, const Orbit& orbit) {
  const Kinks& kinks = flow.model.trigger_kinks;
  if (kinks.empty()) return "";
  const std::vector<double> first = evaluate(kinks.arguments, orbit.point(0)).values;
  for (const double laps : kLapsCompared) {
    const std::vector<double> later = evaluate(kinks.arguments, orbit.point(0, laps)).values;
    for (int k = 0; k < kinks.arguments.size(); ++k) {
      const auto is_fixed = [](const Functions::Slope& slope) { return slope.kind == Op::kParameter; };
      if (kinks.list[k].op == Op::kSign && std::ranges::all_of(kinks.arguments.slopes(k), is_fixed) &&
          std::pair(first[k] > 0, first[k] < 0) != std::pair(later[k] > 0, later[k] < 0))
        return kinks.list[k].owner;
    }
  }
  return "";
}

[[noreturn]] void refuse_period(const std::string& name, double period) {
  throw Failure("As a function of time, " + name + " does not repeat with the period " +
                format_number(period) + ". Give the period in full, or as a formula such as '2 * pi / w'");
}

}  // namespace

double start_of_repeats(const Flow& flow, const Outputs& outputs, double period) {
  Formulas formulas(flow, outputs, std::vector(outputs.names.size(), false));
  Snapshot point = flow.initial;
  std::ranges::copy(flow.scales.state, point.data.begin());
  for (int first = 0;; first = std::max(1, 2 * first)) {
    const std::string name = formulas.first_change([&](double phase, double laps) {
      point.time = (first + phase + laps) * period;
      return point;
    });
    if (name.empty()) return first * period;
    if (first == kMostLapsBeforeRepeats) refuse_period(name, period);
  }
}

void require_lasting(const Flow& flow, const Outputs& outputs, const Orbit& orbit, double period) {
  if (const std::string owner = counted_out(flow, orbit); !owner.empty()) {
    throw Failure("The cycle does not repeat for good, as " + owner +
                  " counts its laps. Take that condition out, or for the state after it use " +
                  term("kinsens.steady_state"));
  }
  const std::string name =
      Formulas(flow, outputs, orbit.repeating()).first_change([&](double phase, double laps) {
        return orbit.point(phase * period, laps);
      });
  if (name.empty()) return;
  if (orbit.is_forced()) refuse_period(name, period);
  throw Failure("The trajectory repeats for a while, but " + name +
                " changes in later laps. For the state after that, use " + term("kinsens.steady_state") +
                ". If the clock sets the pace, give its " + term("period"));
}

void require_forcing(const Flow& flow, const Snapshot& at) {
  Snapshot point = at;
  point.time = 0;
  std::ranges::copy(flow.scales.state, point.data.begin());
  const Outlook outlook = flow.long_run.outlook(point.point(), flow.shortest, flow.cancellation);
  if (outlook.endless >= 0 || outlook.last_change == 0 || outlook.last_change > at.time) return;
  throw Failure(
      "The forcing does not repeat for good: it ends before t = " + format_number(outlook.last_change) +
      ". For what follows it, leave out " + term("period") + ", or use " + term("kinsens.steady_state"));
}

void refuse_free_cycle(const Flow& flow, int formula) {
  throw Failure("As " + flow.long_run.timed_formulas[formula].name +
                    " keeps changing with the time, the model is forced",
                kNaN, Cause::kEndless);
}

}  // namespace kinsens
