#include "analysis/two_sided.hpp"

#include "solver/failure.hpp"

namespace kinsens {
namespace {

// A nudge is this share of what it moves: far above rounding, and far below the accuracy of a result.
constexpr double kNudgeShare = 1e-7;
constexpr double kShareFromZero = 1e-20;  // a threshold or a time of zero is left by any change
constexpr double kLargeShare = 1e-2;      // of a state's peak
constexpr double kSameShare = 1e-4;       // of a coefficient
constexpr double kNoiseShare = 1e-5;      // of the peak of a series

double nudge_size(const Tie& tie, double nominal, double peak, double horizon) {
  if (nominal > 0)
    return kNudgeShare *
           std::clamp(std::isinf(tie.reach) ? nominal : tie.reach, 1e-2 * nominal, 1e2 * nominal);
  if (std::isfinite(tie.reach)) return kNudgeShare * (peak > 0 ? std::min(tie.reach, 1 / peak) : tie.reach);
  if (tie.timing > 0 && horizon > 0) return kShareFromZero * horizon / tie.timing;
  return kShareFromZero / (peak > 0 ? peak : 1);
}

}  // namespace

Nudge::Nudge(const Tie& tie, double nominal, double peak, double horizon)
    : size(nudge_size(tie, nominal, peak, horizon)), per_size(nominal > 0 ? 1 / nominal : peak) {}

bool Nudge::is_small(std::span<const double> slopes, std::span<const double> peaks) const {
  for (size_t i = 0; i < slopes.size(); ++i) {
    if (peaks[i] > 0 && size * slopes[i] > kLargeShare * peaks[i]) return false;
  }
  return true;
}

bool passes_zero(const Model& model, const Snapshot& start, const Snapshot& lowered) {
  return std::ranges::any_of(model.species, [&](Assignment::Target leaf) {
    const auto value = [&](const Snapshot& at) {
      return leaf.is_state ? at.data[leaf.index] : at.parameters[leaf.index];
    };
    return value(start) == 0 && value(lowered) < 0;
  });
}

std::vector<double> common_derivative(std::span<const double> values, const Side& above,
                                      const std::optional<Side>& below, Nudge nudge, size_t outputs) {
  const Side& other = below ? *below : above;
  std::vector<double> value_peaks(outputs);
  std::vector<double> peaks(outputs);
  for (size_t k = 0; k < values.size(); ++k) {
    value_peaks[k % outputs] = std::max(value_peaks[k % outputs], finite_size(values[k]));
    peaks[k % outputs] = std::max(
        {peaks[k % outputs], finite_size(above.coefficients[k]), finite_size(other.coefficients[k])});
  }
  std::vector<double> common(values.size());
  for (size_t k = 0; k < values.size(); ++k) {
    const double upper = above.coefficients[k];
    const double lower = other.coefficients[k];
    const double value_peak = value_peaks[k % outputs];
    const double peak = peaks[k % outputs];
    const double jump =
        std::max(std::abs(above.values[k] - values[k]), std::abs(other.values[k] - values[k]));
    // A column that hardly moves an output is noise throughout.
    const double noise = kNoiseShare * peak + kNudgeShare * value_peak * nudge.per_size;
    const bool agree = std::abs(upper - lower) <= kSameShare * std::abs(upper) + noise;
    common[k] =
        agree && jump <= 100 * nudge.size * peak + kSameShare * value_peak ? (upper + lower) / 2 : kNaN;
  }
  return common;
}

std::string describe(const Tie& tie) {
  return tie.owner + " is exactly at a switch, or meets another, at t = " + format_number(tie.time);
}

}  // namespace kinsens
