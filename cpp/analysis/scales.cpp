#include "analysis/scales.hpp"

namespace kinsens {
namespace {

// By default a state keeps its relative accuracy down to this share of its largest value so far,
constexpr double kPeakShare = 1e-6;
// and p dx/dp down to this share of x.
constexpr double kStateShare = 1e-2;
// No tolerance asks for p dx/dp to less than this share of x, which is the rounding error of its terms.
constexpr double kRoundingShare = 1e-14;
// A guess is far too large if the peak stays below this share of it.
constexpr double kUnresolvedState = 1e-9;
constexpr double kUnresolvedColumn = 1e-3;
constexpr double kSmallestFloor = 1e-140;  // whose square is still a number

double usable_size(double value) { return std::isfinite(value) ? std::abs(value) : 0; }

}  // namespace

Scales::Scales(const Model& model, const Snapshot& start, std::span<const double> nominal) {
  Evaluator units(model.state_units);
  units.evaluate(start.point());
  std::vector<double> known;
  for (int i = 0; i < model.state_count(); ++i) {
    const double size = usable_size(units.value(i));
    unit.push_back(size > 0 ? size : 1);
    state.push_back(usable_size(start.data[i]));
    if (state[i] > 0) known.push_back(state[i] / unit[i]);
  }

  if (!known.empty()) {
    const auto median = known.begin() + (std::ssize(known) - 1) / 2;
    std::ranges::nth_element(known, median);
    typical = *median;
  }
  for (int i = 0; i < model.state_count(); ++i) state[i] = state[i] > 0 ? state[i] : typical * unit[i];
  for (const double value : nominal) column.push_back(usable_size(value));
}

Tolerances Scales::tolerances(const Settings& settings) const {
  Tolerances result;
  result.relative = settings.rtol;
  for (size_t i = 0; i < state.size(); ++i) {
    const double floor = settings.atol ? *settings.atol * unit[i] : kPeakShare * settings.rtol * state[i];
    result.floor.push_back(std::max(floor, kSmallestFloor));
    result.typical.push_back(typical * unit[i]);
  }
  for (int c = 0; c < std::ssize(column); ++c) {
    result.column_floor.push_back(column[c] > 0 ? std::clamp(1 / column[c], 1e-140, 1e140) : 1);
    if (column[c] == 0 && !settings.atol) result.unsized_columns.push_back(c);
  }
  result.peak_share = settings.atol ? 0 : kPeakShare;
  result.state_share = std::max(settings.atol ? 0 : kStateShare, kRoundingShare / settings.rtol);
  return result;
}

bool Scales::refine(std::span<const double> state_peaks, std::span<const double> column_peaks) {
  bool any = false;
  for (size_t i = 0; i < state.size(); ++i) {
    if (state_peaks[i] == 0 || state_peaks[i] >= kUnresolvedState * state[i]) continue;
    state[i] = std::max(state_peaks[i], 1e-30 * state[i]);
    any = true;
  }
  for (size_t c = 0; c < column.size(); ++c) {
    if (column[c] > 0 || column_peaks[c] == 0 || column_peaks[c] >= kUnresolvedColumn) continue;
    column[c] = 1 / column_peaks[c];
    any = true;
  }
  return any;
}

}  // namespace kinsens
