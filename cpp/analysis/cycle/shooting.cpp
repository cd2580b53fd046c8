#include "analysis/cycle/shooting.hpp"

#include <Eigen/LU>
#include <Eigen/QR>

#include "linalg/schur.hpp"

namespace kinsens {
namespace {

constexpr double kFirstReach = 0.3;  // of a step of Newton; it grows while the map proves linear
constexpr int kMaxIterations = 30;
constexpr int kMaxAttempts = 24;
constexpr int kMaxDrifts = 3;
constexpr int kMostLaps = 32;  // that an orbit is checked for being a multiple of
// A multiplier near 1 is that of a slow mode, or of a total that is not in N. Only a closed orbit tells
// which. So such modes are held at first, and take a tighter tolerance, as they magnify the error of a lap.
constexpr double kSlowMode = 1e-3;
constexpr double kNeutral = 1e-7;
constexpr double kPlainlyNeutral = 1e-11;
constexpr double kTightRtol = 1e-12;
constexpr double kLargestGain = 1e3;  // of a total in a lap, over the tolerance
constexpr double kArrivedOnOrbit = 1e-5;
constexpr double kTrough = 1e-3;  // of a state's peak on the lap

using Complex = std::complex<double>;

// A power of two, so that scaling rounds nothing.
double exactly(double scale) { return std::ldexp(2.0, std::ilogb(scale)); }

std::vector<Complex> largest_first(const Eigen::MatrixXd& monodromy) {
  if (monodromy.size() == 0) return {};
  auto values = eigenvalues(monodromy);
  if (!values) throw Failure("the monodromy matrix has no eigenvalues");
  std::ranges::stable_sort(*values, std::greater(), [](Complex z) { return std::abs(z); });
  return std::move(*values);
}

}  // namespace

std::optional<Cycle> Shooter::consider(const Cycle& guess, double miss) {
  if (!(miss < threshold_) || (needs_arrival_ && miss > kArrivedOnOrbit) || is_exhausted()) return {};
  threshold_ = 0.3 * miss;
  ++attempts_;
  const double rtol = flow_.settings.rtol;
  const std::vector<double> sizes = flow_.scales.state;
  const auto attempt = [&](bool without_absent) -> std::optional<Cycle> {
    flow_.settings.rtol = rtol;
    flow_.scales.state = sizes;
    Cycle cycle = guess;
    if (!choose_start(cycle, without_absent)) return {};
    std::optional<Cycle> closed = shoot(std::move(cycle));
    return closed && !closed->forced ? with_least_period(*closed) : closed;
  };
  // A species that is absent stays so, although the least amount of it might grow, even until it overflows.
  for (const bool without_absent : {false, true}) {
    try {
      if (auto cycle = attempt(without_absent)) return cycle;
      if (!is_unstable_) break;
    } catch (const Failure&) {
      continue;  // a poor guess can leave the domain of the rates
    }
  }
  flow_.settings.rtol = rtol;
  flow_.scales.state = sizes;
  return {};
}

bool Shooter::is_exhausted() const { return attempts_ >= kMaxAttempts || drifts_ >= kMaxDrifts; }

Failure Shooter::diagnosis(const std::string& more) const {
  if (has_a_clock_) {
    return Failure("The trajectory repeats, but events that count the time set its pace. Give their " +
                   term("period"));
  }
  if (drifts_ > 0) {
    return Failure("The trajectory nearly repeats, but " + drifter_ +
                   " drifts on from lap to lap. Check the rates that change it, or look at it with " +
                   term("kinsens.simulate"));
  }
  return Failure(
      std::string("No stable cycle was found") + (is_unstable_ ? ", only an unstable one" : "") +
          ". The trajectory may be chaotic or quasi-periodic, grow without bound, or need a larger " +
          term("max_steps") + " to settle. Look at it with " + term("kinsens.simulate") + more,
      kNaN, Cause::kStepLimit);
}

// Moves the start away from jumps, which a step of Newton must not cross, and out of the troughs, where a
// state has no digits beside its scale. It takes the coordinates from the events on the way.
bool Shooter::choose_start(Cycle& cycle, bool without_absent) const {
  const Trace lap = flow_.trace(cycle.start, cycle.start.time + cycle.period);
  const Range range = lap.range();
  const auto& pieces = lap.path.pieces();
  const auto& segments = lap.path.segments();
  const auto merit = [&](size_t piece, double time) {
    const size_t next = pieces[piece].segment + 1;
    const bool is_smooth = segments.size() == 1;
    const auto begin = [&](size_t segment) { return pieces[segments[segment].first_piece].from; };
    const double from = next > 1 || is_smooth ? begin(next - 1) : begin(segments.size() - 1) - cycle.period;
    const double to = next < segments.size() ? begin(next) : is_smooth ? kInfinity : begin(1) + cycle.period;
    double sum =
        is_smooth ? 0 : std::log(std::min({time - from, to - time, 0.1 * cycle.period}) / cycle.period);
    const std::vector<double> state = lap.path.at(time).state;
    for (int i = 0; i < flow_.model.state_count(); ++i) {
      if (range.low[i] > 0 && range.high[i] > kTrough * flow_.scales.state[i] &&
          !flow_.long_run.is_passive[i])
        sum += std::min(0.0, std::log(state[i] / (kTrough * range.high[i])));
    }
    return lap.is_waiting[piece] ? -kInfinity : sum;
  };
  double best = merit(0, cycle.start.time);
  double time = cycle.start.time;
  for (size_t piece = 0; piece < pieces.size(); ++piece) {
    const double middle = (pieces[piece].from + pieces[piece].to) / 2;
    if (const double own = merit(piece, middle); own > best + 0.5 || std::isnan(best)) {
      best = own;
      time = middle;
    }
  }
  if (time != cycle.start.time) cycle.start = lap.at(time);
  cycle.fired = lap.fired;
  cycle.coordinates = Coordinates(flow_.long_run, flow_.reduction, cycle.fired);
  for (int k = cycle.coordinates.size() - 1; k >= 0 && without_absent; --k) {
    const auto [is_state, i] = cycle.coordinates.list[k].leaf;
    if (!is_state || range.size(i) > 0) continue;
    cycle.absent.push_back(i);
    cycle.coordinates.list.erase(cycle.coordinates.list.begin() + k);
  }
  return std::isfinite(best) && (!without_absent || !cycle.absent.empty());
}

void Shooter::choose_scales(Cycle& cycle, const Trace& lap) {
  const Range range = lap.range();
  for (int i = 0; i < flow_.model.state_count(); ++i)
    flow_.scales.state[i] = std::max(flow_.scales.state[i], range.size(i));
  for (auto& [leaf, scale, is_stamp, may_count] : cycle.coordinates.list) {
    const int i = leaf.index;
    if (leaf.is_state) {
      const bool has_troughs = range.low[i] > 0 && range.high[i] > kTrough * flow_.scales.state[i];
      scale =
          exactly(std::min(flow_.scales.state[i], has_troughs ? cycle.start.data[i] / kTrough : kInfinity));
      continue;
    }
    scale = is_stamp ? cycle.period : 0;
    for (const auto& segment : lap.path.segments())
      scale = is_stamp ? scale : std::max(scale, finite_size(segment.parameters[i]));
    scale = scale > 0 ? exactly(scale) : 1;
  }
}

// A counter keeps whatever is added to it, and so does a state that drifts and moves no other. They need not
// return, and so leave the coordinates.
Eigen::MatrixXd Shooter::monodromy(Cycle& cycle, const Trace& lap) const {
  const Eigen::MatrixXd matrix =
      flow_.transition(cycle.coordinates, cycle.start, cycle.start.time, lap.end.time);
  const Eigen::VectorXd miss = cycle.coordinates.difference(lap.end, cycle.start);
  std::vector<int> kept;
  for (int k = cycle.coordinates.size() - 1; k >= 0; --k) {
    const auto& coordinate = cycle.coordinates.list[k];
    const bool is_unfelt = coordinate.leaf.is_state && std::abs(miss[k]) > slack_ &&
                           !cycle.coordinates.is_in_a_law(k) &&
                           matrix.col(k).lpNorm<1>() - std::abs(matrix(k, k)) < kPlainlyNeutral;
    if ((coordinate.may_count || is_unfelt) && std::abs(matrix(k, k) - 1) < kPlainlyNeutral) {
      cycle.has_counters = cycle.has_counters || !coordinate.leaf.is_state || !coordinate.may_count;
      cycle.coordinates.leave_out(k);
    } else {
      kept.push_back(k);
    }
  }
  std::ranges::reverse(kept);
  return matrix(kept, kept);
}

// Sets the multipliers across the orbit, and the inverse that keeps the modes within `held` of 1. Returns the
// multiplier along the orbit.
double Shooter::linearize(Cycle& cycle, const Trace& lap, double held) {
  Eigen::MatrixXd matrix = monodromy(cycle, lap);
  const Eigen::Index count = matrix.rows();
  double along = 1;
  if (cycle.forced) {
    cycle.multipliers = largest_first(matrix);
    matrix.diagonal().array() -= 1;
  } else {
    if (count == 0) throw Failure("nothing returns");
    // The return map to the plane across the orbit has the other multipliers, and a zero.
    const Eigen::VectorXd velocity = cycle.coordinates.velocity(lap.path.at(lap.end.time).velocity);
    const Eigen::VectorXd normal = velocity.normalized();
    const Eigen::RowVectorXd ahead = normal.transpose() * matrix;
    along = ahead.dot(normal);
    cycle.multipliers = largest_first(matrix - normal * ahead);
    cycle.multipliers.pop_back();
    matrix.diagonal().array() -= 1;
    matrix.conservativeResizeLike(Eigen::MatrixXd::Zero(count + 1, count + 1));
    matrix.col(count).head(count) = cycle.period * velocity;
    matrix.row(count).head(count) = normal.transpose();
  }
  Eigen::Index totals = 0;
  gap_ = 1;
  for (const Complex multiplier : cycle.multipliers) {
    const double gap = std::abs(multiplier - 1.0);
    totals += gap < held ? 1 : 0;
    gap_ = gap < held ? gap_ : std::min(gap_, gap);
    if (gap > kPlainlyNeutral && gap < kSlowMode)
      flow_.settings.rtol = std::min(flow_.settings.rtol, kTightRtol);
  }
  cycle.neutral.resize(count, totals);
  if (totals > 0) {
    const Eigen::Index size = matrix.rows();
    const Eigen::MatrixXd basis = matrix.colPivHouseholderQr().householderQ();
    cycle.neutral = basis.rightCols(totals).topRows(count);
    matrix.conservativeResizeLike(Eigen::MatrixXd::Zero(size + totals, size + totals));
    matrix.topRightCorner(count, totals) = cycle.neutral;
    matrix.bottomLeftCorner(totals, count) = cycle.neutral.transpose();
  }
  cycle.inverse = matrix.size() > 0 ? matrix.partialPivLu().inverse() : matrix;
  return along;
}

std::optional<Cycle> Shooter::shoot(Cycle cycle) {
  const Snapshot guess = cycle.start;
  double last_size = kInfinity;
  double held = kSlowMode;
  double reach = kFirstReach;
  double expected = 0;  // of the next step, after one that was cut short
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    const double rtol = flow_.settings.rtol;
    const Trace lap = flow_.trace(cycle.start, cycle.start.time + cycle.period);
    const std::vector<double> sizes = flow_.scales.state;
    choose_scales(cycle, lap);
    const double swing = cycle.forced ? 1 : flow_.swing(lap.range());
    if (swing < kSmallestSwing || lap.fired != cycle.fired || lap.is_waiting.back()) break;
    const double along = linearize(cycle, lap, held);
    if (flow_.settings.rtol < rtol) continue;
    const Coordinates& coordinates = cycle.coordinates;
    const int count = coordinates.size();
    const Eigen::VectorXd step =
        -cycle.inverse.leftCols(count) * coordinates.difference(lap.end, cycle.start);
    const Eigen::Index unknowns = step.size() - cycle.neutral.cols();
    const double length = unknowns > 0 ? step.head(unknowns).lpNorm<Eigen::Infinity>() : 0;
    const double size = length / swing;
    if (!step.allFinite() || size > 3 * last_size + slack_) break;
    // What is left of the last step shows whether the map is linear so far.
    Snapshot whole = cycle.start;
    coordinates.move(step, whole);
    const std::vector<double> change = difference(whole.state(), cycle.start.state());
    double left = 0;
    for (size_t i = 0; i < change.size(); ++i) left = std::max(left, std::abs(change[i]) / sizes[i]);
    reach = std::abs(left - expected) < 0.1 * std::min(expected, reach) + 1e-3 * expected ? 4 * reach
                                                                                          : kFirstReach;
    double damping = std::min({1.0, reach / length, cycle.forced ? 1 : kFirstReach / std::abs(step[count])});
    for (int k = 0; k < count && coordinates.list[k].leaf.is_state; ++k) {
      const int i = coordinates.list[k].leaf.index;
      if (coordinates.list[k].scale < flow_.scales.state[i] && cycle.start.data[i] > 0 && change[i] < 0)
        damping = std::min(damping, -0.9 * cycle.start.data[i] / change[i]);
    }
    expected = 0;
    for (size_t i = 0; i < change.size(); ++i)
      expected = std::max(expected, (1 - damping) * std::abs(change[i]) / flow_.scales.state[i]);
    coordinates.move(damping * step, cycle.start);
    if (!cycle.forced) cycle.period *= 1 + damping * step[count];
    // Steps that no longer shrink are the error of the integration.
    const double error = flow_.settings.rtol / gap_;
    const bool has_converged =
        size < 100 * flow_.settings.rtol || (size < std::max(slack_, 30 * error) && size > 0.3 * last_size);
    last_size = size;
    if (!has_converged) continue;
    const auto is_slow = [&](Complex z) { return std::abs(z - 1.0) >= kNeutral && std::abs(z - 1.0) < held; };
    if (std::ranges::none_of(cycle.multipliers, is_slow)) {
      const double moved = flow_.size(difference(cycle.start.state(), guess.state())) / swing;
      return judge(std::move(cycle), along, step.tail(step.size() - unknowns), moved);
    }
    held = kNeutral;
    last_size = kInfinity;
  }
  return {};
}

std::optional<Cycle> Shooter::judge(Cycle cycle, double along, const Eigen::VectorXd& gains, double moved) {
  if (std::abs(along - 1) > 100 * slack_) {
    has_a_clock_ = has_a_clock_ || cycle.has_counters;
    return {};
  }
  const auto is_unstable = [&](Complex z) {
    return std::abs(z - 1.0) >= kNeutral && std::abs(z) > 1 - std::min(slack_, gap_ / 10);
  };
  if (std::ranges::any_of(cycle.multipliers, is_unstable)) {
    is_unstable_ = true;
    return {};
  }
  if (gains.size() > 0) {
    Eigen::Index worst = 0;
    if ((cycle.neutral * gains).cwiseAbs().maxCoeff(&worst) > kLargestGain * flow_.settings.rtol) {
      const auto [is_state, i] = cycle.coordinates.list[worst].leaf;
      drifter_ = (is_state ? flow_.model.state_names : flow_.model.parameter_names)[i];
      ++drifts_;
      return {};
    }
    needs_arrival_ = true;
    if (moved > 10 * kArrivedOnOrbit) return {};
  }
  if (gains.size() > 0 || cycle.has_counters) cycle.memory = cycle.start.time;
  if (!cycle.forced) cycle.multipliers.insert(cycle.multipliers.begin(), along);
  return cycle;
}

// A trajectory that closes in from alternating sides returns best after two laps, or more.
std::optional<Cycle> Shooter::with_least_period(Cycle cycle) {
  const Trace whole = flow_.trace(cycle.start, cycle.start.time + cycle.period);
  const double swing = flow_.swing(whole.range());
  for (int laps = kMostLaps; laps > 1; --laps) {
    const Snapshot later = whole.at(cycle.start.time + cycle.period / laps);
    if (cycle.coordinates.difference(later, cycle.start).lpNorm<Eigen::Infinity>() > 10 * slack_ * swing)
      continue;
    Cycle lap = cycle;
    lap.period /= laps;
    if (auto shorter = shoot(lap)) return shorter;
  }
  return cycle;
}

}  // namespace kinsens
