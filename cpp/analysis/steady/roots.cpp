#include "analysis/steady/roots.hpp"

#include "analysis/stability.hpp"

namespace kinsens {
namespace {

// The most states in a block whose eigenvalues are computed. They add less to a trajectory that has moved.
constexpr size_t kMostDenseIfMoved = 100;
constexpr size_t kMostDense = 1000;

}  // namespace

Roots::Roots(const LongRun& long_run, const Reduction& reduction, const Snapshot& start,
             std::vector<double> scale, Cancellation& cancellation)
    : long_run_(long_run),
      start_(start),
      cancellation_(cancellation),
      first_scale_(std::move(scale)),
      newton_(long_run, reduction, start, first_scale_) {}

void Roots::start_from(const Snapshot& point, bool has_jumped) {
  newton_.start_from(point);
  setting_ = {};
  setting_.has_jumped = has_jumped;
  for (int k = 0; has_jumped && k < long_run_.model.parameter_count(); ++k) {
    if (!same_branch(point.parameters[k], start_.parameters[k])) setting_.assigned[k] = point.parameters[k];
  }
}

void Roots::follow(const Stillness& watch, double clock, bool has_moved) {
  watch_ = &watch;
  has_moved_ = has_moved;
  newton_.set_clock(setting_.clock = clock);
  std::vector<double> sizes = watch.peaks();
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = sizes[i] > 0 ? sizes[i] : first_scale_[i];
  newton_.set_scale(std::move(sizes));
}

// The species that are read, and have not been negative of late.
std::vector<int> Roots::concentrations(std::span<const double> state) const {
  std::vector<int> found;
  for (const auto [is_state, i] : long_run_.model.species) {
    if (is_state && !long_run_.is_passive[i] &&
        (watch_ != nullptr ? watch_->last_stage().low[i] + kTrace * watch_->peaks()[i] : state[i]) >= 0)
      found.push_back(i);
  }
  return found;
}

std::optional<Rest> Roots::beside(std::span<const double> state, double reach) {
  auto root = newton_.find_root({state.begin(), state.end()}, concentrations(state), reach, cancellation_);
  return root ? std::optional(rest_at(std::move(*root))) : std::nullopt;
}

std::optional<Rest> Roots::from(std::span<const double> guess) {
  std::optional<Rest> rest = beside(guess, kInfinity);
  return rest ? std::optional(with_growth(std::move(*rest))) : std::nullopt;
}

bool Roots::is_on_the_edge(const Rest& rest) const {
  const auto& [low, high, mean] = watch_->last_stage();
  for (size_t i = 0; i < low.size() && !rest.unstable.empty(); ++i) {
    const double trace = kTrace * watch_->peaks()[i];
    if (!long_run_.is_passive[i] && low[i] >= 0 && high[i] > trace && rest.state[i] <= kTrace * low[i])
      return true;
  }
  return false;
}

std::optional<Rest> Roots::within(std::span<const double> state, double shortest, double longest) {
  const auto inner = [&](std::optional<Rest> rest) {
    return rest && is_on_the_edge(*rest) ? std::nullopt : rest;
  };
  const auto& [low, high, mean] = watch_->last_stage();
  if (auto rest = inner(from(mean))) return rest;
  std::vector<double> relaxed = mean;
  const bool has_stopped = newton_.relax(relaxed, concentrations(relaxed), shortest, longest, cancellation_);
  if (auto rest = inner(from(relaxed))) return rest;
  if (has_stopped) {
    Rest rest = with_growth(rest_at(std::move(relaxed)));
    rest.is_regular = false;
    return inner(std::move(rest));
  }
  for (const std::span<const double> guess : {std::span(low), std::span(high), state, start_.state()}) {
    if (auto rest = inner(from(guess))) return rest;
  }
  return {};
}

Rest Roots::as_it_is(std::span<const double> state) {
  std::vector<double> limit(state.size());
  std::vector<double> errors(state.size());
  for (int i = 0; i < std::ssize(state); ++i) {
    limit[i] = watch_->vanishes(i) ? 0 : state[i];
    errors[i] = 10 * watch_->swing(i);
  }
  Rest rest = rest_at(std::move(limit), std::move(errors));
  rest.is_regular = false;
  return rest;
}

Rest Roots::rest_at(std::vector<double> state, std::vector<double> errors) {
  errors.resize(state.size());
  for (size_t i = 0; i < state.size(); ++i) errors[i] += 10 * kOnTheRoot * std::abs(state[i]);
  Rest rest = setting_;
  rest.state = std::move(state);
  rest.errors = std::move(errors);
  rest.sizes = newton_.scale();
  Snapshot at = start_;
  rest.place(long_run_.model, at);
  rest.unstable = unstable_states(long_run_.model, std::move(at), rest.errors,
                                  has_moved_ ? kMostDenseIfMoved : kMostDense, cancellation_);
  return rest;
}

Rest Roots::with_growth(Rest rest) {
  if (held().empty()) return rest;
  Snapshot at = start_;
  rest.place(long_run_.model, at);
  const std::vector<double> rates = newton_.rates_at(rest.state);
  const std::vector<double> errors = drift_bounds(long_run_, at, std::vector<double>(rates.size()));
  for (const int i : held()) {
    bool is_clear = std::abs(rates[i]) > errors[i];
    visit_row(long_run_.model.jacobian_pattern, i, [&](int read, double /*slope*/) {
      is_clear = is_clear && (read == i || !std::ranges::binary_search(held(), read));
    });
    rest.unbounded[i] = is_clear ? rates[i] * kInfinity : kNaN;
  }
  return rest;
}

}  // namespace kinsens
