#include "solver/small_errors.hpp"

#include <utility>

namespace kinsens {
namespace {

// An error is gross above this share of its state plus this multiple of the floor.
constexpr double kGrossShare = 1e-3;
constexpr double kGrossFloors = 1e7;
// An error that changes like its state, within this share of the change, is taken to do so exactly.
constexpr double kAlike = 0.3;
constexpr double kSourceShare = 1e-3;  // of the largest term in a row of J u
constexpr double kNearFloor = 1e4;
// An error never underflows: the state may come back.
constexpr double kLeastError = 1e-280;

bool is_zero(const double* row, int count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int c = 0; c < count; ++c) sum += std::abs(row[c]);
  return sum == 0;
}

}  // namespace

SmallErrors::SmallErrors(PanelShape shape, std::span<const int> relay_of)
    : shape_(shape),
      relay_of_(relay_of),
      errors_(shape.panel_offset()),
      trend_(errors_),
      last_trend_(errors_),
      right_(errors_),
      carried_(errors_),
      sizes_(shape.states),
      last_sizes_(shape.states),
      persistence_(shape.states),
      local_(shape.states) {}

void SmallErrors::reset() {
  suspects_.clear();
  accused_.assign(shape_.states, false);
  is_gross_ = false;
  have_digits_ = true;
}

void SmallErrors::restart(std::span<const double> errors) {
  std::copy_n(errors.begin(), shape_.states, errors_.begin());
  is_written_ = true;
  std::ranges::fill(trend_, 0.0);
  std::ranges::fill(last_trend_, 0.0);
  std::ranges::fill(carried_, 0.0);
  std::ranges::fill(persistence_, 0.0);
  any_ = std::ranges::any_of(errors_, [](double error) { return error != 0; });
}

void SmallErrors::raise(int state, double error) {
  errors_[state] = std::max(std::abs(errors_[state]), error);
  any_ = true;
}

// A state that is exactly zero has no error, but its columns can pass through a trough. They stand in for it.
bool SmallErrors::measure(const Stepper& stepper) {
  const ImplicitStep& step = stepper.last_attempt();
  const double* state = stepper.corrector().state().data();
  const double share = 1 / step.error_limit;
  double* sizes = sizes_.data();
  double* local = local_.data();
  const double* floors = stepper.corrector().floors().data();
  const double relative = stepper.corrector().tolerances().relative;
  auto [zeros, total] = at_full_width([=, count = shape_.states, correction = step.correction] {
    double at_zero = 0;
    double sum = 0;
#pragma omp simd reduction(+ : at_zero, sum)
    for (int i = 0; i < count; ++i) {
      sizes[i] = std::abs(state[i]);
      local[i] = (floors[i] > relative * sizes[i] ? share : 0) * std::abs(correction[i]);
      sum += local[i];
      at_zero += sizes[i] == 0 ? 1 : 0;
    }
    return std::pair(at_zero, sum);
  });
  if (zeros == 0 || shape_.columns == 0) return total > 0;
  const std::vector<double>& column_floors = stepper.corrector().tolerances().column_floor;
  for (int i = 0; i < shape_.states; ++i) {
    if (state[i] != 0) continue;
    const size_t row = shape_.panel_offset() + static_cast<size_t>(i) * shape_.width();
    if (is_zero(step.predicted + row, shape_.columns)) continue;
    for (int c = 0; c < shape_.columns; ++c) {
      if (std::abs(step.predicted[row + c]) <= sizes[i] * column_floors[c]) continue;
      sizes[i] = std::abs(step.predicted[row + c]) / column_floors[c];
      local[i] = share * std::abs(step.correction[row + c]) / column_floors[c];
    }
    total += local[i];
  }
  return total > 0;
}

// The factors serve for many steps, in which J can turn from decay to growth. The share of a relative error
// that outlasts a step changes far less: it is one, unless something else makes the state. So that share is
// measured while the factors are new, and gives a second estimate.
void SmallErrors::find_persistence(const Signs& signs) {
  at_full_width([count = shape_.states, sizes = sizes_.data(), last_sizes = last_sizes_.data(),
                 carried = carried_.data(), errors = errors_.data(), persistence = persistence_.data()] {
#pragma omp simd
    for (int i = 0; i < count; ++i) {
      const double of_state = sizes[i] / last_sizes[i];
      const double of_error = carried[i] / errors[i];
      const double ratio = of_error / of_state;
      const double share = std::abs(of_state - of_error) < kAlike * std::abs(1 - of_error) ? 1 : ratio;
      persistence[i] = share > 1 ? 1 : share > 0 ? share : 0;
    }
  });
  // What swings through zero has no relative error to speak of.
  for (const int i : signs.signed_states()) persistence_[i] = signs.has_swung(i) ? 0 : persistence_[i];
}

// Ahead of a front that runs down a chain, a state and its error rise alike, but both are only passed on. The
// second estimate would magnify that error anew at every link. A block of conversions makes nothing itself,
// unless J shows that a species speeds its own making or slows its own loss.
void SmallErrors::spare_relays(const SparseMatrix& jacobian) {
  const int lanes = shape_.lanes;
  const auto relay = [&](int i) {
    return relay_of_[i / lanes] < 0 ? -1 : relay_of_[i / lanes] * lanes + i % lanes;
  };
  const auto rises = [&](int i) {
    return persistence_[i] > 0 && sizes_[i] > last_sizes_[i] && relay(i) >= 0;
  };
  int first = 0;
  while (first < shape_.states && !rises(first)) ++first;
  if (first == shape_.states) return;
  is_active_.assign(shape_.states, false);
  for (int i = 0; i < shape_.states; ++i) {
    const int own = relay(i);
    if (own < 0) continue;
    visit_row(jacobian, i, [&](int j, double slope) {
      if ((j == i ? slope > 0 : slope < 0) && relay(j) == own) is_active_[own] = true;
    });
  }
  for (int i = first; i < shape_.states; ++i) {
    if (rises(i) && !is_active_[relay(i)]) persistence_[i] = 0;
  }
}

// The factors are those of I - gamma J, where gamma is less than the step h. The last trend covers the rest:
//   u' - u = gamma J u' + (h - gamma) trend.
// That is of first order, and would feed a rotation. A state that swings adds the change in its trend, with
// the weight h - 3 gamma / 2 that makes it of second order. Near its floor the steps are too long for that,
// and it keeps to the weight h / 3 of BDF2, which is A-stable.
// Inexact factors lack the weak links, by which errors pass among the smallest states. They are solved for
// u' - u, with all of J on the right.
void SmallErrors::carry(Corrector& corrector, const Signs& signs, double step) {
  const double gamma = corrector.factored_gamma();
  const double* own = errors_.data();
  const double* trend = trend_.data();
  double* right = right_.data();
  double* carried = carried_.data();
  const bool is_exact = corrector.factors_are_exact();
  at_full_width([=, count = shape_.states] {
#pragma omp simd
    for (int i = 0; i < count; ++i) right[i] = (step - gamma) * trend[i];
  });
  for (const int i : signs.signed_states()) {
    const double change = trend[i] - std::exchange(last_trend_[i], trend[i]);
    if (!signs.has_swung(i)) continue;
    const bool is_near_floor = sizes_[i] + last_sizes_[i] < kNearFloor * corrector.floors()[i];
    right[i] = is_near_floor ? std::min(step - gamma, step / 3) * trend[i]
                             : right[i] + std::max(step - 1.5 * gamma, 0.0) * change;
  }
  if (is_exact) {
    at_full_width([=, count = shape_.states] {
#pragma omp simd
      for (int i = 0; i < count; ++i) right[i] += own[i];
    });
  } else {
    corrector.multiply(own, carried);
    at_full_width([=, count = shape_.states] {
#pragma omp simd
      for (int i = 0; i < count; ++i) right[i] += gamma * carried[i];
    });
  }
  corrector.substitute(right, carried);
  if (is_exact) return;
  at_full_width([=, count = shape_.states] {
#pragma omp simd
    for (int i = 0; i < count; ++i) carried[i] += own[i];
  });
}

void SmallErrors::follow(Stepper& stepper, const SparseMatrix& jacobian, const Signs& signs,
                         std::span<double> errors) {
  Corrector& corrector = stepper.corrector();
  const double step = stepper.last_step();
  const double relative = corrector.tolerances().relative;
  const double* floors = corrector.floors().data();
  std::swap(sizes_, last_sizes_);
  if (!measure(stepper) && !any_) {
    if (std::exchange(is_written_, false)) std::ranges::fill(errors, 0.0);
    return;
  }
  is_written_ = true;
  const double* sizes = sizes_.data();
  const double* last_sizes = last_sizes_.data();
  const double* local = local_.data();
  double* own = errors_.data();
  double* trend = trend_.data();
  const double* carried = carried_.data();
  double* larger = errors.data();
  if (any_) {
    carry(corrector, signs, step);
    if (corrector.factors_are_new()) {
      find_persistence(signs);
      spare_relays(jacobian);
    }
  }
  const double* persistence = persistence_.data();
  const double per_time = 1 / step;
  const auto [total, excess] = at_full_width([=, count = shape_.states] {
    double sum = 0;
    double amplified = 0;
#pragma omp simd reduction(+ : sum, amplified)
    for (int i = 0; i < count; ++i) {
      const double before = own[i];
      const double growth = sizes[i] / (last_sizes[i] + kLeastError);
      // What has no digits left cannot show that it grows by itself.
      const double by_state =
          before * persistence[i] * (std::abs(before) > last_sizes[i] && growth > 1 ? 1 : growth);
      const double after = std::abs(by_state) > std::abs(carried[i]) ? by_state : carried[i];
      const double tolerance = floors[i] + relative * sizes[i];
      const bool is_small = floors[i] > relative * sizes[i];
      const double added =
          (is_small ? 1 : 0) * (local[i] + (std::abs(before) + sizes[i] > 0 ? kLeastError : 0));
      const double kept = std::abs(after) > (is_small ? -1 : tolerance) ? 1 : 0;
      const double size = kept * (std::abs(after) + added);
      own[i] = std::copysign(size, after);
      trend[i] = kept * per_time * (after - before);
      larger[i] = size > std::abs(before) ? size : std::abs(before);
      sum += size;
      amplified += size > amplified_error(floors[i], relative * sizes[i]) ? 1 : 0;
    }
    return std::pair(sum, amplified);
  });
  any_ = any_ || total > 0;
  if (!std::isfinite(total)) {
    std::ranges::fill(errors, 0.0);  // the state overflows too, which is reported
    restart(errors);
  } else if (excess > 0) {
    accuse(corrector, jacobian);
  } else if (total == 0 && any_) {
    restart(std::vector(shape_.states, 0.0));
  }
  if (excess == 0 && !suspects_.empty()) reset();
}

void SmallErrors::accuse(const Corrector& corrector, const SparseMatrix& jacobian) {
  std::vector<int> amplified;
  double worst = 0;
  for (int i = 0; i < shape_.states; ++i) {
    const double floor = corrector.floors()[i];
    const double error = std::abs(errors_[i]);
    const double ratio = error / amplified_error(floor, corrector.tolerances().relative * sizes_[i]);
    if (ratio <= 1) continue;
    if (ratio > worst) std::tie(worst, worst_) = std::pair(ratio, i);
    is_gross_ = is_gross_ || error > kGrossShare * sizes_[i] + kGrossFloors * floor;
    if (!accused_[i]) amplified.push_back(i);
    accused_[i] = true;
  }
  if (amplified.empty()) return;
  // A state that only receives the error needs no lower floor.
  std::vector<int> culprits = sources(std::move(amplified), jacobian);
  const auto is_large = [&](int i) {
    return corrector.floors()[i] <= corrector.tolerances().relative * sizes_[i];
  };
  if (!std::ranges::all_of(culprits, is_large)) std::erase_if(culprits, is_large);
  for (const int i : culprits) {
    if (std::ranges::find(suspects_, i) == suspects_.end()) suspects_.push_back(i);
    have_digits_ = have_digits_ && std::abs(errors_[i]) < kGrossShare * sizes_[i];
  }
}

std::vector<int> SmallErrors::sources(std::vector<int> states, const SparseMatrix& jacobian) const {
  std::vector<bool> seen(shape_.states);
  for (const int i : states) seen[i] = true;
  for (size_t next = 0; next < states.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
    double largest = 0;
    visit_row(jacobian, states[next],
              [&](int j, double slope) { largest = std::max(largest, std::abs(slope * errors_[j])); });
    visit_row(jacobian, states[next], [&](int j, double slope) {
      if (seen[j] || !(std::abs(slope * errors_[j]) > kSourceShare * largest)) return;
      seen[j] = true;
      states.push_back(j);
    });
  }
  return states;
}

}  // namespace kinsens
