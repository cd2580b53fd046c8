#include "analysis/features/located.hpp"

#include "analysis/outputs.hpp"

namespace kinsens {
namespace {

using FeatureKind = Features::Kind;

// The time above a level, in a run that starts below it.
double time_above(std::span<const Crossing> crossings, double end) {
  double total = 0;
  for (size_t k = 0; k < crossings.size(); k += 2)
    total += (k + 1 < crossings.size() ? crossings[k + 1].mark.time : end) - crossings[k].mark.time;
  return total;
}

double sign_of(FeatureKind kind) {
  return kind == FeatureKind::kTrough || kind == FeatureKind::kTimeOfTrough ? -1 : 1;
}

}  // namespace

int Located::number(const Mark& mark) {
  return marks.try_emplace(mark, static_cast<int>(marks.size())).first->second;
}

Located::Feature Located::width(const Course& course, const Summit& peak, double until) {
  Feature found{};
  if (peak.height - course.first_value() <= 4 * peak.error) return found;
  const double level = (course.first_value() + peak.height) / 2;
  const std::vector<Crossing> crossings = course.crossings(level);
  double lingering = 0;  // the time that the signal spends within a unit of the level
  for (const auto& [mark, rises, rate] : crossings) {
    lingering += 1 / std::abs(rate);
    found.terms.push_back({number(mark), 0, rises ? -1.0 : 1.0});
  }
  found.level = {number(course.start()), number(peak.mark)};
  const std::vector<Crossing> above = course.crossings(level + peak.error);
  const std::vector<Crossing> below = course.crossings(level - peak.error);
  const double doubt = time_above(below, until) - time_above(above, until);
  // It is not regular if the signal turns or rests on the level.
  const bool is_regular =
      above.size() == below.size() && doubt <= 4 * peak.error * lingering + 1e3 * kEpsilon * until;
  if (!is_regular) found.terms.push_back({number(peak.mark), kNaN, 0});
  found.value = time_above(is_regular ? crossings : above, until);
  found.resolution = kThreeDigits * kTighteningForFeatures * doubt;
  return found;
}

Located::Feature Located::of_summit(Features::Kind kind, const Summit& summit) {
  Feature found{};
  if (kind == FeatureKind::kPeak || kind == FeatureKind::kTrough) {
    found.value = sign_of(kind) * summit.height;
    if (found.value <= 0 && found.value >= -summit.error) found.value = 0;
    found.resolution = kThreeDigits * summit.error;
    found.terms = {{number(summit.mark), 1, 0}};
  } else {
    found.value = std::isinf(summit.vagueness) ? kNaN : summit.mark.time;
    found.resolution = summit.vagueness;
    found.terms = {{number(summit.mark), 0, 1}};
  }
  return found;
}

Located::Located(const Features& features, const Courses& courses, std::span<const double> times,
                 size_t outputs, Cancellation& cancellation)
    : end(times.back()) {
  for (auto next = features.requests.begin(); next != features.requests.end();) {
    const int signal = next->signal;
    const auto of_signal =
        std::ranges::equal_range(features.requests, signal, {}, &Features::Request::signal);
    next = of_signal.end();
    for (const double sign : {1.0, -1.0}) {
      std::vector<Features::Request> wanted;
      std::ranges::copy_if(of_signal, std::back_inserter(wanted),
                           [&](Features::Request request) { return sign_of(request.kind) == sign; });
      if (wanted.empty()) continue;
      const Course whole(courses, signal, sign);
      for (size_t row = 0; row < times.size(); ++row) {
        cancellation.check();
        const Course course = whole.until(times[row]);
        const Summit summit = course.summit();
        ties.push_back({{}, summit.error});
        for (const Mark& rival : summit.rivals) ties.back().marks.push_back(number(rival));
        ties.back().marks.push_back(number(summit.mark));
        for (const auto [output, unused, kind] : wanted) {
          Feature& feature = list.emplace_back(kind == FeatureKind::kWidth ? width(course, summit, times[row])
                                                                           : of_summit(kind, summit));
          feature.place = row * outputs + output;
          feature.signal = signal;
          feature.tied = static_cast<int>(ties.size()) - 1;
          if (times[row] >= courses.diverged_at) feature.resolution = kInfinity;
          if (!std::isnan(feature.value) || !caution.empty()) continue;
          caution = "The output '" + features.names[signal] + "' is flat at its " +
                    (sign > 0 ? "peak" : "trough") +
                    ", within the accuracy of the run, so the time of that is NaN.";
        }
      }
    }
  }
}

}  // namespace kinsens
