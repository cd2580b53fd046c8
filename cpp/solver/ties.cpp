#include "solver/ties.hpp"

#include "solver/snapshot.hpp"

namespace kinsens {
namespace {

// A column moves an argument if its terms cancel to no less than this share.
constexpr double kMovingShare = 1e-6;

// How a column moves a kink's argument, and how much of that could be the error of the run.
struct Motion {
  std::vector<double> sum;
  std::vector<double> error;
  double by_time = 0;
};

Motion motion_of(const Kinks& kinks, int kink, const Evaluator& at, const Snapshot& snapshot,
                 std::span<const double> timing) {
  const int columns = snapshot.shape.columns;
  Motion motion{std::vector<double>(columns), std::vector<double>(columns)};
  const auto add = [&](int column, double slope, double tangent, double noise) {
    if (tangent == 0) return;
    motion.sum[column] += slope * tangent;
    motion.error[column] += std::abs(slope) * (kMovingShare * std::abs(tangent) + noise);
  };
  for (const auto& slope : kinks.arguments.slopes(kink)) {
    const double value = at.slope(slope);
    if (slope.kind == Op::kTime) {
      motion.by_time = value;
      for (int c = 0; c < std::ssize(timing); ++c) add(c, value, timing[c], 0);
    } else if (slope.kind == Op::kParameter) {
      for (const auto& [column, tangent] : snapshot.parameter_tangents[slope.index])
        add(column, value, tangent, 0);
    } else {
      const bool has_noise = snapshot.time > 0 && !snapshot.column_noise.empty();
      for (int c = 0; c < columns; ++c) {
        add(c, value, snapshot.row(slope.index)[c],
            has_noise ? snapshot.noise[slope.index] * snapshot.column_noise[c] : 0);
      }
    }
  }
  return motion;
}

}  // namespace

void add_tie(std::vector<Tie>& ties, Tie tie) {
  const auto known = std::ranges::find(ties, tie.column, &Tie::column);
  if (known == ties.end()) return ties.push_back(std::move(tie));
  known->reach = std::min(known->reach, tie.reach);
  known->timing = std::max(known->timing, tie.timing);
}

bool find_ties(const Kinks& kinks, const Snapshot& snapshot, std::vector<Tie>& ties,
               std::span<const double> timing) {
  if (kinks.empty() || snapshot.shape.columns == 0) return false;
  Evaluator at(kinks.arguments);
  at.evaluate(snapshot.point());
  at.differentiate();
  bool any = false;
  for (int kink = 0; kink < std::ssize(kinks.list); ++kink) {
    if (!kinks.is_tied(kink, at)) continue;
    any = true;
    const Motion motion = motion_of(kinks, kink, at, snapshot, timing);
    const double size = at.term_size(kink);
    for (int c = 0; c < snapshot.shape.columns; ++c) {
      const double speed = std::abs(motion.sum[c]);
      if (speed <= motion.error[c] && std::isfinite(speed)) continue;
      add_tie(ties, {c, kinks.list[kink].owner, snapshot.time, size / speed > 0 ? size / speed : kInfinity,
                     motion.by_time != 0 ? speed / std::abs(motion.by_time) : 0});
    }
  }
  return any;
}

}  // namespace kinsens
