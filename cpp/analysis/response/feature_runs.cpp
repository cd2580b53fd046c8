// The part of the Responder that gives a tile its features.

#include "analysis/features/mark_reader.hpp"
#include "analysis/response/responder.hpp"

namespace kinsens {

// A run of the state alone locates them. It is the same for every tile, so that these agree on every place.
RunReport Responder::run_with_features(const Start& start, double nudge, Scales& scales, Tile tile,
                                       const Refinement& known) {
  const Features& features = *outputs_.features;
  const int columns = start.snapshot.shape.columns;
  Courses courses(features, settings_, settings_.rtol * scales.tightening / kTighteningForFeatures);
  tile.witness = &courses;
  RunReport report;
  if (columns == 0) {
    report = resolve(start, nudge, scales, tile, known);
  } else {
    const Start alone{with_columns(model_, start.snapshot, 0), {}};
    Scales own(model_, alone.snapshot, {});
    own.tightening = scales.tightening;
    report = Responder(model_, outputs_, settings_, cancellation_)
                 .resolve(alone, 0, own, {nullptr, 0, tile.times, {}, &courses}, Refinement());
  }
  const Located located(features, courses, tile.times, outputs_.names.size(), cancellation_);
  courses.pieces = {};
  if (columns > 0) {
    MarkReader reader(model_, features, located, columns);
    tile.witness = &reader;
    const StepCounts locating = report.counts;
    report = resolve(start, nudge, scales, tile, known);
    report.counts += locating;
    reader.write(tile.arrays, tile.first, report);
  }
  for (const Located::Feature& feature : located.list)
    readings_.replace(feature.place, feature.value, feature.resolution);
  if (!located.caution.empty()) report.cautions.push_back(located.caution);
  return report;
}

RunReport Responder::run(const Start& start, double nudge, Scales& scales, const Tile& tile,
                         const Refinement& known) {
  if (!outputs_.features) return resolve(start, nudge, scales, tile, known);
  scales.tightening = 1;
  const Scales as_asked = scales;
  scales.tightening = std::clamp(kLowestRtol / settings_.rtol, kTighteningForFeatures, 1.0);
  try {
    return run_with_features(start, nudge, scales, tile, known);
  } catch (const Failure&) {
    scales = as_asked;  // the rounding of a very stiff model may allow no more
    return run_with_features(start, nudge, scales, tile, known);
  }
}

}  // namespace kinsens
