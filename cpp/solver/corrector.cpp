#include "solver/corrector.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/lanes.hpp"

namespace kinsens {
namespace {

constexpr double kDropThreshold = 3e-3;
constexpr int kFewestRowsToDrop = 48;  // smaller systems have little fill to save
constexpr int kMaxIterations = 4;
// The share of the error limit that the iteration may leave. With dropped entries its rate is less certain.
constexpr double kIterationShare = 0.1;
constexpr double kThresholdIterationShare = 0.03;
constexpr int kMaxFactorAge = 20;
// Factors for another gamma leave errors in the stiff components, which mislead the choice of step and order.
constexpr double kMaxGammaChange = 0.1;
// The pattern of threshold factors is chosen anew after so many uses, or once gamma has grown so many times.
constexpr int kMaxPatternAge = 8;
constexpr double kMaxPatternGrowth = 4;
constexpr int kStepsBetweenColumnSizes = 8;
constexpr double kUnitFloor = 1;
// Past this the rounding error of a step's rates shows in the conserved totals.
constexpr double kLargestExactPivot = 1e5;
// The predictor magnifies noise some tens of times.
constexpr double kRoundingErrors = 30 * std::numeric_limits<double>::epsilon();
constexpr double kLargestRounding = 1e-8;  // of a state's size

}  // namespace

Corrector::Corrector(Equations& equations, PanelShape shape, const Kernels& kernels, StepCounts& counts,
                     Crew& crew)
    : equations_(equations),
      shape_(shape),
      rows_(shape.rows / shape.lanes),
      kernels_(kernels),
      state_kernels_(shape.lanes > 1 ? kernels.of_batch : kernels.by_width[0]),
      panel_kernels_(shape.lanes > 1 ? kernels.of_batch : kernels.by_width[shape.width() / 4]),
      counts_(counts),
      crew_(crew),
      sizes_(shape.rows),
      lu_(equations.elimination_order(), shape.lanes),
      totals_(shape.lanes),
      iterate_(shape.size()),
      rates_(shape.panel_offset()),
      work_(shape.size()) {}

void Corrector::reset(const Tolerances& tolerances, bool exact_lu) {
  tolerances_ = tolerances;
  tolerances_.column_floor.resize(shape_.width(), 1.0);
  tolerances_.peak_weight.resize(shape_.states, 0.0);
  floors_ = row_floors_ = tolerances.floor;
  peaks_.assign(shape_.states, 0.0);
  threshold_ = exact_lu || equations_.mass() != nullptr || rows_ < kFewestRowsToDrop ? 0 : kDropThreshold;
  totals_.forget();
  rounding_.assign(equations_.algebraic_rows().empty() ? 0 : shape_.states, 0.0);
  row_rounding_ = rounded_floors_ = rounding_;
}

void Corrector::restart(const double* solution) {
  std::copy_n(solution, shape_.states, iterate_.begin());
  follow_state();
  factored_gamma_ = pattern_gamma_ = 0;
  jacobian_is_recent_ = false;
  mass_ = equations_.mass();
  if (mass_ == nullptr) return;
  residual_.resize(shape_.size());
  update_.resize(shape_.size());
}

void Corrector::follow_state() {
  const double* peak_weights = tolerances_.peak_weight.data();
  const double state_weight = tolerances_.state_share * tolerances_.relative;
  const double* state = iterate_.data();
  double* peaks = peaks_.data();
  double* floors = floors_.data();
  double* row_floors = row_floors_.data();
  at_full_width([=, count = shape_.states] {
#pragma omp simd
    for (int i = 0; i < count; ++i) {
      const double size = std::abs(state[i]);
      const double peak = peaks[i];
      const double floor = floors[i];
      const double raised = peak_weights[i] * size > floor ? peak_weights[i] * size : floor;
      peaks[i] = size > peak ? size : peak;
      floors[i] = raised;
      row_floors[i] = raised + state_weight * size;
    }
  });
  if (!rounding_.empty()) add_rounding();
}

// A factor on an equation moves nothing, but its column shows what the iteration has left of the state's
// error.
void Corrector::add_rounding() {
  for (size_t i = 0; i < rounding_.size(); ++i) {
    rounded_floors_[i] = std::max(floors_[i], rounding_[i]);
    row_floors_[i] =
        std::max({row_floors_[i], row_rounding_[i], tolerances_.relative * std::abs(iterate_[i])});
  }
}

// The rounding error of an algebraic equation does not shrink with the step, so no tolerance can be below it.
void Corrector::find_rounding(const ImplicitStep& step) {
  const auto spread = [&](std::vector<double>& rounding, auto size_of) {
    std::ranges::fill(rounding, 0.0);
    for (const int period : {2, 3}) {  // of the signs, which must not cancel by luck
      std::fill_n(update_.begin(), shape_.states, 0.0);
      int count = 0;
      for (const int row : equations_.algebraic_rows()) {
        visit_row(equations_.jacobian(), row,
                  [&](int j, double slope) { update_[row] += std::abs(slope) * size_of(j); });
        update_[row] *= (count++ % period == 0 ? kRoundingErrors : -kRoundingErrors) * step.gamma;
      }
      lu_.solve(update_.data(), update_.data(), work_.data());
      for (int i = 0; i < shape_.states; ++i) rounding[i] = std::fmax(rounding[i], std::abs(update_[i]));
    }
  };
  spread(rounding_, [&](int j) { return std::abs(step.predicted[j]); });
  if (shape_.columns > 0) {
    for (int j = 0; j < shape_.states; ++j) {
      const double* row = step.predicted + shape_.panel_offset() + static_cast<size_t>(j) * shape_.width();
      residual_[j] = std::abs(step.predicted[j]);
      for (int c = 0; c < shape_.columns; ++c)
        residual_[j] = std::max(residual_[j], std::abs(row[c]) / tolerances_.column_floor[c]);
    }
    spread(row_rounding_, [&](int j) { return residual_[j]; });
  }
  // Beyond this the equations are all but singular, and the steps are to fail.
  for (int i = 0; i < shape_.states; ++i) {
    const double most = kLargestRounding * std::max(peaks_[i], tolerances_.typical[i]);
    rounding_[i] = std::min(rounding_[i], most);
    row_rounding_[i] = std::min(row_rounding_[i], most);
  }
  add_rounding();
}

void Corrector::follow_columns(const double* panel) {
  for (int row = 0; row < shape_.states; ++row) {
    const double weight = 1 / std::max(tolerances_.typical[row], peaks_[row]);
    const double* entries = panel + static_cast<size_t>(row) * shape_.width();
    for (const int column : tolerances_.unsized_columns) {
      double& floor = tolerances_.column_floor[column];
      floor = std::max(floor, weight * std::abs(entries[column]));
    }
  }
}

PanelScale Corrector::state_scale(const double* reference) const {
  return {rows_, tolerances_.relative, reference, rounding_.empty() ? floors_.data() : rounded_floors_.data(),
          &kUnitFloor};
}

PanelScale Corrector::panel_scale(const double* reference) const {
  return {rows_, tolerances_.relative, reference + shape_.panel_offset(), row_floors_.data(),
          tolerances_.column_floor.data()};
}

double Corrector::norm(PanelSum vector, const double* reference) const {
  const double state = shape_.states > 0 ? state_kernels_.norm(vector, state_scale(reference)) : 0;
  if (shape_.columns == 0) return state;
  vector.x += shape_.panel_offset();
  if (vector.y != nullptr) vector.y += shape_.panel_offset();
  return std::max(state, panel_kernels_.norm(vector, panel_scale(reference)));
}

int Corrector::worst_row(const double* vector, const double* reference) const {
  std::pair<double, int> worst{0, 0};
  const auto measure = [&](int row, size_t place, double floor) {
    const double error =
        std::abs(vector[place]) / (tolerances_.relative * std::abs(reference[place]) + floor);
    if (error > worst.first) worst = {error, row};
  };
  for (int row = 0; row < shape_.rows; ++row) {
    if (shape_.states > 0) measure(row, row, floors_[row]);
    for (int column = 0; column < shape_.columns; ++column) {
      measure(row, shape_.panel_offset() + static_cast<size_t>(row) * shape_.width() + column,
              row_floors_[row] * tolerances_.column_floor[column]);
    }
  }
  return worst.second;
}

bool Corrector::derivative(double time, const double* solution, double* result) {
  if (shape_.states > 0 && !equations_.rates(time, solution, result)) return false;
  if (shape_.columns > 0) {
    const double* panel = solution + shape_.panel_offset();
    if (!equations_.linearize(time, solution, panel)) return false;
    panel_kernels_.multiply(rows_, view(equations_.jacobian()), panel, equations_.drive(),
                            result + shape_.panel_offset());
  }
  return mass_ == nullptr || equations_.solve_for_rates(time, solution, shape_, result);
}

bool Corrector::factor(const ImplicitStep& step, double threshold) {
  factored_gamma_ = 0;
  if (!jacobian_is_recent_ && !equations_.linearize(step.time, step.predicted, nullptr)) return false;
  const double relative = shape_.states > 0 ? tolerances_.relative : 0;
  at_full_width(
      [=, count = shape_.rows, sizes = sizes_.data(), floors = floors_.data(), state = step.predicted] {
#pragma omp simd
        for (int i = 0; i < count; ++i) sizes[i] = floors[i] + relative * std::abs(state[i]);
      });
  ++counts_.factorizations;
  // Which entries count changes far more slowly than their values do.
  const bool pattern_fits = lu_.exact() ? threshold == 0
                                        : threshold > 0 && ++pattern_age_ <= kMaxPatternAge &&
                                              step.gamma < kMaxPatternGrowth * pattern_gamma_;
  if (pattern_gamma_ == 0 || !pattern_fits || !equations_.has_fixed_pattern() ||
      !lu_.refactor(equations_.jacobian(), step.gamma, sizes_, mass_)) {
    pattern_gamma_ = 0;
    if (!lu_.factor({equations_.jacobian(), step.gamma, 1, mass_}, sizes_, threshold)) return false;
    pattern_gamma_ = step.gamma;
    pattern_age_ = 0;
  }
  factored_gamma_ = step.gamma;
  factor_age_ = 0;
  state_rate_ = panel_rate_ = 1;
  read_pivots();
  if (!rounding_.empty()) find_rounding(step);
  if (!lu_.exact()) ++counts_.threshold_factorizations;
  keeps_totals_ = lu_.exact() && largest_pivot_ < kLargestExactPivot;
  if (!keeps_totals_) totals_.follow(equations_.conservation(), sizes_);
  return true;
}

void Corrector::read_pivots() {
  const FactorView factors = lu_.factors();
  growing_.clear();
  const double* inverses = factors.inverse_diagonal;
  const auto grows = [=](int k) { return inverses[k] < 0 || (1 - kUnresolvedGrowth) * inverses[k] > 1; };
  const auto [least_inverse, growing] = at_full_width([=, count = shape_.rows] {
    double least = 1;
#pragma omp simd reduction(min : least)
    for (int k = 0; k < count; ++k) least = std::abs(inverses[k]) < least ? std::abs(inverses[k]) : least;
    return std::pair(least, sum_of(count, [=](int k) {
                       return (inverses[k] < 0 ? 1.0 : 0.0) + (inverses[k] > 1 ? 1.0 : 0.0);
                     }));
  });
  for (int k = 0; k < shape_.rows && growing > 0 && mass_ == nullptr; ++k) {
    const double inverse = inverses[k];
    if (!grows(k)) continue;
    const auto [row, lane] = std::div(k, shape_.lanes);
    if (factors.row_order[row] == factors.column_order[row])
      growing_.push_back({shape_.lanes * factors.row_order[row] + lane, (1 - 1 / inverse) / factored_gamma_});
  }
  largest_pivot_ = 1 / least_inverse;
}

void Corrector::substitute(const double* right, double* solution) {
  if (mass_ != nullptr) state_kernels_.multiply(rows_, view(*mass_), right, nullptr, residual_.data());
  lu_.solve(mass_ != nullptr ? residual_.data() : right, solution, work_.data());
}

void Corrector::multiply(const double* vector, double* product) const {
  state_kernels_.multiply(rows_, view(equations_.jacobian()), vector, nullptr, product);
}

void Corrector::remove_totals(double* change) const {
  if (!keeps_totals_) totals_.remove(state_kernels_, change, 0, change);
}

// Tries the factors in hand, then new ones, then exact ones.
bool Corrector::solve(const ImplicitStep& step) {
  // A backward solve has no state to iterate on, so a large LU costs many of its steps, and is kept longer.
  const int patience = shape_.states == 0 && !lu_.exact() ? 3 : 1;
  const bool usable = ++factor_age_ < patience * kMaxFactorAge &&
                      std::abs(step.gamma - factored_gamma_) <= patience * kMaxGammaChange * factored_gamma_;
  if (!usable && !factor(step, threshold_)) return false;
  const bool from_this_step = !usable && !jacobian_is_recent_;
  Outcome outcome = attempt(step);
  const bool has_old_pattern = !lu_.exact() && pattern_age_ > 0;
  if (outcome >= Outcome::kDiverged && !lu_.exact()) pattern_gamma_ = 0;
  if (outcome == Outcome::kPanelDiverged && shape_.states > 0) {
    // The panel's equation is linear, and its own J is in hand.
    if (!factor(step, threshold_)) return false;
    outcome = solve_panel(step);
  } else if (outcome >= Outcome::kDiverged && (!from_this_step || has_old_pattern)) {
    jacobian_is_recent_ = false;
    if (!factor(step, threshold_)) return false;
    outcome = attempt(step);
  }
  if (outcome >= Outcome::kDiverged && !lu_.exact()) {
    jacobian_is_recent_ = false;
    if (!factor(step, 0)) return false;
    outcome = attempt(step);
    if (outcome == Outcome::kConverged) threshold_ /= 10;
  }
  if (outcome != Outcome::kConverged) jacobian_is_recent_ = false;
  return outcome == Outcome::kConverged;
}

Corrector::Outcome Corrector::attempt(const ImplicitStep& step) {
  correction_norm_ = 0;
  if (shape_.states > 0) {
    const Outcome outcome = solve_state(step);
    if (outcome != Outcome::kConverged || correction_norm_ > 1.001 * step.error_limit) return outcome;
    follow_state();
  }
  return shape_.columns > 0 ? solve_panel(step) : Outcome::kConverged;
}

Iteration Corrector::iteration(const ImplicitStep& step, size_t offset) {
  // Factors for another gamma are right for slow components, and off by the ratio for stiff ones.
  const double damping = 2 / (1 + step.gamma / factored_gamma_);
  return {lu_.factors(),
          {},
          step.predicted + offset,
          rates_.data(),
          step.slope + offset,
          step.gamma,
          step.slope_weight,
          damping,
          true,
          step.correction + offset,
          work_.data()};
}

// An iteration that contracts at `rate` leaves an error of about rate times its last update.
template <typename Iterate>
Corrector::Outcome Corrector::converge(const ImplicitStep& step, double& rate, Iterate iterate) {
  const double allowed = (lu_.exact() ? kIterationShare : kThresholdIterationShare) * step.error_limit;
  double previous = 0;
  for (int count = 0; count < kMaxIterations; ++count) {
    const IterationNorms norms = iterate(count == 0);
    if (!std::isfinite(norms.update)) return Outcome::kNotFinite;
    if (count > 0) rate = std::max(0.3 * rate, norms.update / previous);
    if (norms.update * std::min(1.0, rate) <= allowed) {
      correction_norm_ = std::max(correction_norm_, norms.correction);
      return Outcome::kConverged;
    }
    if (count > 0 && norms.update > 2 * previous) break;
    previous = norms.update;
  }
  return Outcome::kDiverged;
}

Corrector::Outcome Corrector::solve_state(const ImplicitStep& step) {
  Iteration newton = iteration(step, 0);
  const PanelScale scale = state_scale(step.predicted);
  const VectorOperation add_correction{1, step.predicted, 1, step.correction, iterate_.data()};
  const Outcome outcome = converge(step, state_rate_, [&](bool first) -> IterationNorms {
    if (!first) kernels_.apply(add_correction, shape_.panel_offset());
    ++counts_.rate_evaluations;
    if (!equations_.rates(step.time, first ? step.predicted : iterate_.data(), rates_.data()))
      return {NAN, NAN};
    newton.first = first;
    if (mass_ != nullptr) return iterate_with_mass(newton, state_kernels_, scale, shape_.panel_offset());
    return state_kernels_.iterate(newton, scale);
  });
  if (outcome != Outcome::kConverged) return outcome;
  restore_totals(newton, state_kernels_);
  kernels_.apply(add_correction, shape_.panel_offset());
  return outcome;
}

// The kernel's own residual is that for M = I, so it is left only the solve.
IterationNorms Corrector::iterate_with_mass(Iteration newton, const PanelKernels& kernels,
                                            const PanelScale& scale, size_t size) {
  double* residual = residual_.data();
  double* update = update_.data();
  double* correction = std::exchange(newton.correction, update);
  const double* so_far = std::exchange(newton.first, true) ? nullptr : correction;
  kernels_.apply({-newton.slope_weight / newton.gamma, newton.slope, -1 / newton.gamma, so_far, update},
                 size);
  kernels.multiply(rows_, view(*mass_), update, newton.drive, residual);
  newton.drive = residual;
  newton.slope_weight = 0;
  IterationNorms norms = kernels.iterate(newton, scale);
  kernels_.apply({1, update, 1, so_far, correction}, size);
  if (so_far != nullptr) norms.correction = kernels.norm({correction}, scale);
  return norms;
}

// The rows of J S + B are independent, and have the same sums within the substitution as before it.
IterationNorms Corrector::iterate_panel(Iteration newton, const PanelScale& scale) {
  if (mass_ != nullptr) return iterate_with_mass(newton, panel_kernels_, scale, shape_.panel_size());
  const size_t width = shape_.width();
  const size_t work = width * newton.jacobian.start[rows_];
  if (crew_.would_share(work)) {
    panel_rates_.resize(shape_.panel_size());
    crew_.share(rows_, work, [&](size_t begin, size_t end) {
      const SparseView rows{newton.jacobian.start + begin, newton.jacobian.index, newton.jacobian.value};
      panel_kernels_.multiply(static_cast<int>(end - begin), rows, newton.y, newton.drive + begin * width,
                              &panel_rates_[begin * width]);
    });
    newton.jacobian = {};
    newton.drive = panel_rates_.data();
  }
  return panel_kernels_.iterate(newton, scale);
}

Corrector::Outcome Corrector::solve_panel(const ImplicitStep& step) {
  const size_t offset = shape_.panel_offset();
  jacobian_is_recent_ = equations_.linearize(step.time, iterate_.data(), step.predicted + offset);
  if (!jacobian_is_recent_) return Outcome::kNotFinite;
  Iteration newton = iteration(step, offset);
  newton.jacobian = view(equations_.jacobian());
  newton.drive = equations_.drive();
  const PanelScale scale = panel_scale(step.predicted);
  const Outcome outcome = converge(step, panel_rate_, [&](bool first) {
    if (!first) {
      kernels_.apply({1, step.predicted + offset, 1, newton.correction, &iterate_[offset]},
                     shape_.panel_size());
      newton.y = &iterate_[offset];
    }
    ++counts_.panel_iterations;
    newton.first = first;
    return iterate_panel(newton, scale);
  });
  if (outcome != Outcome::kConverged)
    return outcome == Outcome::kDiverged ? Outcome::kPanelDiverged : outcome;
  restore_totals(newton, panel_kernels_);
  const bool accepted = correction_norm_ <= step.error_limit;
  if (accepted && !tolerances_.unsized_columns.empty() && counts_.steps % kStepsBetweenColumnSizes == 0)
    follow_columns(step.predicted + offset);
  return outcome;
}

// For a conservation law y, the exact correction has y (correction + slope_weight slope) = 0. What an inexact
// solve or rounding leaves of that is taken off at the law's pivot, a state that is large enough not to
// notice.
void Corrector::restore_totals(const Iteration& newton, const PanelKernels& kernels) {
  if (!keeps_totals_) totals_.remove(kernels, newton.correction, newton.slope_weight, newton.slope);
}

}  // namespace kinsens
