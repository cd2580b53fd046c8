#include "analysis/report.hpp"

namespace kinsens {

RunReport::RunReport(Integrator& integrator, const Scales& scales, const Settings& settings)
    : counts(integrator.take_work()),
      tiles(1),
      repeated_tiles(scales.repeats > 0 ? 1 : 0),
      cautions(integrator.cautions()) {
  const Tolerances tolerances = scales.tolerances(settings);
  for (size_t i = 0; i < scales.unit.size(); ++i) {
    smallest_atol = std::min(smallest_atol, tolerances.floor[i] / scales.unit[i]);
    largest_atol = std::max(largest_atol, tolerances.floor[i] / scales.unit[i]);
  }
}

RunReport& RunReport::operator+=(const RunReport& other) {
  counts += other.counts;
  tiles += other.tiles;
  batched += other.batched;
  if (cautions.empty()) cautions = other.cautions;
  ties.insert(other.ties.begin(), other.ties.end());
  unsettled.insert(other.unsettled.begin(), other.unsettled.end());
  repeated_tiles += other.repeated_tiles;
  smallest_atol = std::min(smallest_atol, other.smallest_atol);
  largest_atol = std::max(largest_atol, other.largest_atol);
  return *this;
}

}  // namespace kinsens
