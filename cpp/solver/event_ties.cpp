// Events that share an instant, but whose times move differently along a column. The smallest change of that
// column puts one or the other first, so a derivative exists only if the order is of no consequence.

#include "solver/discontinuities.hpp"

namespace kinsens {
namespace {

// Numbers that differ by no more than this share are the same but for the errors of the run.
constexpr double kSameShare = 1e-6;

bool is_close(double a, double b, double floor) {
  return !(std::abs(a - b) > kSameShare * std::max(std::abs(a), std::abs(b)) + floor);
}

// How far apart two timings are in each column; empty if nowhere.
std::vector<double> separation(std::vector<double> one, std::vector<double> other, int columns) {
  one.resize(columns);
  other.resize(columns);
  for (int c = 0; c < columns; ++c) one[c] = is_close(one[c], other[c], 0) ? 0 : std::abs(one[c] - other[c]);
  return std::ranges::count(one, 0.0) == columns ? std::vector<double>() : one;
}

bool same_values(const Snapshot& a, const Snapshot& b) {
  for (int i = 0; i < a.shape.states; ++i) {
    if (!is_close(a.data[i], b.data[i], a.noise[i])) return false;
  }
  return std::ranges::equal(a.parameters, b.parameters, [](double x, double y) { return is_close(x, y, 0); });
}

std::vector<double> dense(const SparseVector& sparse, int size) {
  std::vector<double> result(size);
  for (const auto& [index, value] : sparse) result[index] = value;
  return result;
}

// `rates` are those of the states, whose products with the timings have been added and taken away again.
bool same_tangents(const Snapshot& a, const Snapshot& b, std::span<const double> rates,
                   std::span<const double> apart, double horizon) {
  const int columns = a.shape.columns;
  for (int i = 0; i < a.shape.states; ++i) {
    const double rate_error = kSameShare * std::abs(rates[i]) + (horizon > 0 ? a.noise[i] / horizon : 0);
    for (int c = 0; c < columns; ++c) {
      if (apart[c] > 0 && !is_close(a.row(i)[c], b.row(i)[c], rate_error * apart[c])) return false;
    }
  }
  return std::ranges::equal(a.parameter_tangents, b.parameter_tangents, [&](const auto& x, const auto& y) {
    return separation(dense(x, columns), dense(y, columns), columns).empty();
  });
}

}  // namespace

// What two events would leave, with the panel at a fixed time. If `in_turn`, the second is triggered only
// after the first has been executed, unless it has been waiting. The snapshot ends as it was.
Snapshot Discontinuities::rehearse(const Pending& first, Pending second, bool in_turn) {
  const Snapshot before = snapshot_;
  const std::vector<double> timing_before = moving_with_;
  assign(first);
  bool happens = true;
  if (in_turn) {
    triggers_.evaluate(snapshot_.point());
    happens = triggers_.value(second.event) != 0 || !triggered_[second.event] ||
              (second.has_waited() && model_.events[second.event].spec.persistent);
    retake_values(second);
  }
  if (happens) assign(second);
  move_with({});
  Snapshot after = snapshot_;
  for (const int event : {first.event, second.event}) {
    for (const auto& scratch : model_.events[event].values.targets) {
      after.parameters[scratch.index] = 0;
      after.parameter_tangents[scratch.index].clear();
    }
  }
  snapshot_ = before;
  moving_with_ = timing_before;
  arguments_.evaluate(snapshot_.point());
  return after;
}

void Discontinuities::retake_values(Pending& pending) {
  const Event& event = model_.events[pending.event];
  if (pending.has_waited() || !event.spec.values_from_trigger_time) return;
  move_with(pending.timing);
  pending.values = evaluate(event.values.values, snapshot_, moving_with_);
}

std::vector<size_t> Discontinuities::require_harmless_ties(const Pending& next) {
  std::vector<size_t> tied;
  for (size_t k = 0; k < pending_.size() && snapshot_.shape.columns > 0; ++k) {
    const Pending& other = pending_[k];
    if (!is_due(other) || other.timing.grazing_switch >= 0) continue;
    const std::vector<double> apart =
        separation(next.timing.rates, other.timing.rates, snapshot_.shape.columns);
    if (apart.empty()) continue;
    const Snapshot together = rehearse(next, other, false);
    const Snapshot earlier = rehearse(next, other, true);
    const Snapshot later = rehearse(other, next, true);
    if (!same_values(together, earlier) || !same_values(together, later) ||
        !same_tangents(earlier, later, current_rates(), apart, horizon_)) {
      throw Failure(model_.events[next.event].spec.name + " and " + model_.events[other.event].spec.name +
                        " fire together, their order matters, and a name in wrt moves one past the other, so "
                        "the solution has no derivative by it. Leave that name out, or move the events apart",
                    snapshot_.time);
    }
    tied.push_back(k);
  }
  return tied;
}

}  // namespace kinsens
