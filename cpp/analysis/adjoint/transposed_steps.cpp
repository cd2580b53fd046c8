#include "analysis/adjoint/transposed_steps.hpp"

#include <utility>

namespace kinsens {
namespace {

constexpr double kFirstThreshold = 1e-3;
constexpr double kLeastThreshold = 1e-7;
constexpr int kFewestRowsForAThreshold = 48;
constexpr int kMostIterationsOfASolve = 12;
constexpr double kSlowestContraction = 0.5;
constexpr double kMostChangeOfGamma = 0.1;
constexpr double kMostChangeForAPattern = 4;
// A gradient that has faded to this share of the allowed residual is dropped, before it underflows.
constexpr double kFaded = 1e-30;
constexpr double kMostRounding = 1e-4;  // of a readout's magnitude, in one step

}  // namespace

TransposedSteps::TransposedSteps(const ForwardPass& forward, std::span<const Readout> readouts,
                                 const Settings& settings)
    : BackwardPass(forward, readouts, settings),
      solution_(shape.size()),
      residual_(shape.size()),
      work_(shape.size()),
      inverse_sizes_(shape.rows),
      allowed_(scales_),
      magnitudes_(scales_),
      lu_(model_.elimination_order),
      threshold_(settings.exact_lu || model_.algebra || shape.rows < kFewestRowsForAThreshold
                     ? 0
                     : kFirstThreshold) {
  by_node_.fill(solution_);
  for (double& allowed : allowed_) allowed *= forward.rtol;
}

void TransposedSteps::add(double weight, const AlignedVector& panel, AlignedVector& sum) const {
  settings_.kernels->apply({weight, panel.data(), 1, sum.data(), sum.data()}, sum.size());
}

// The largest term of a readout's derivative along the probes.
double TransposedSteps::largest_term(const AlignedVector& gradient, const Journal::Step& step,
                                     int column) const {
  const std::span<const double> probes = std::span(step.end).subspan(shape.rows);
  double largest = 0;
  for (size_t i = 0; i < probes.size(); ++i)
    largest = std::max(largest, std::abs(gradient[i * shape.width() + column]) * probes[i]);
  return largest;
}

// The columns can be huge after an event has moved a fast reaction, and so can the weights of uneven steps.
void TransposedSteps::require_digits(const AlignedVector& gradient, const Journal::Step& step) const {
  for (int c = 0; c < shape.columns; ++c) {
    if (kEpsilon * largest_term(gradient, step, c) > kMostRounding * magnitudes_[c])
      throw Failure("rounding spoils the adjoint here. Use " + term("method='forward'"), step.time);
  }
}

void TransposedSteps::undo(const Journal::Load& load) {
  for (int c = 0; c < shape.columns; ++c)
    magnitudes_[c] = std::max(magnitudes_[c], largest_term(by_state, *load.step, c));
  const Journal::Weights weights = load.step->weights_of_value(load.time);
  for (int j = 0; j <= load.step->order; ++j) add(weights[j], by_state, by_node(load.step->number - j));
  std::ranges::fill(by_state, 0.0);
}

void TransposedSteps::undo_restart(double /*time*/) {
  add(1, by_node(0), by_state);
  std::ranges::fill(by_node(0), 0.0);
}

void TransposedSteps::undo(const Journal::Step& step) {
  const double* state = step.end.data();
  const double* probes = state + shape.rows;
  for (int i = 0; i < shape.rows; ++i)
    inverse_sizes_[i] = 1 / (std::abs(state[i]) + probes[i] + forward_.least_sizes[i]);
  AlignedVector& right = by_node(step.number);
  const double weight = excess(right);
  if (std::isfinite(weight) && kEpsilon * weight * forward_.rtol > kMostRounding) require_digits(right, step);
  if (!(weight < kFaded)) {
    const Journal::Weights slope = step.weights_of_slope();
    const double gamma = 1 / slope[0];
    if (!linearize(step.time, state, probes) || !solve(right, gamma)) {
      throw trouble().value_or(Failure(
          "the adjoint's equations have no solution here. Use " + term("method='forward'"), step.time));
    }
    const AlignedVector& weighted = weighted_solution();
    for (int j = 1; j <= step.order; ++j) add(-gamma * slope[j], weighted, by_node(step.number - j));
    add_drive(step.time, state, solution_.data(), gamma, by_parameter.data());
  }
  std::ranges::fill(right, 0.0);
}

// M' m.
const AlignedVector& TransposedSteps::weighted_solution() {
  if (!transposed_mass_) return solution_;
  weighted_.resize(solution_.size());
  kernels_.multiply(shape.rows, view(*transposed_mass_), solution_.data(), nullptr, weighted_.data());
  return weighted_;
}

// That of an algebraic equation is one over the size of its terms.
std::vector<double> TransposedSteps::sizes_of_unknowns(double gamma) const {
  std::vector<double> sizes = inverse_sizes_;
  for (const int row : model_.algebra->rows) {
    double terms = kInertia / inverse_sizes_[row];
    visit_row(dynamics().jacobian(), row,
              [&](int j, double slope) { terms += gamma * std::abs(slope) / inverse_sizes_[j]; });
    sizes[row] = 1 / std::max(terms, std::numeric_limits<double>::min());
  }
  return sizes;
}

// A residual e changes a readout's derivative by e' S, whose terms have random signs and so add in squares.
// This is that change over rtol times the readout.
double TransposedSteps::excess(const AlignedVector& residual) const {
  return std::sqrt(shape.rows) * kernels_.norm({residual.data()}, {shape.rows, 0, residual.data(),
                                                                   inverse_sizes_.data(), allowed_.data()});
}

bool TransposedSteps::factor(double gamma, bool keeps_pattern) {
  ++counts.factorizations;
  factored_gamma_ = 0;
  const SparseMatrix* mass = transposed_mass_ ? &*transposed_mass_ : nullptr;
  const std::vector<double> with_algebra = mass != nullptr ? sizes_of_unknowns(gamma) : std::vector<double>();
  const std::span<const double> sizes = mass != nullptr ? with_algebra : inverse_sizes_;
  if (!keeps_pattern || !lu_.refactor(transposed_, gamma, sizes, mass)) {
    pattern_gamma_ = 0;
    if (!lu_.factor({transposed_, gamma, 1, mass}, sizes, threshold_)) return false;
    pattern_gamma_ = gamma;
  }
  factored_gamma_ = gamma;
  if (!lu_.exact()) ++counts.threshold_factorizations;
  return true;
}

// Factors for another gamma are right for slow components, and off by the ratio for stiff ones.
void TransposedSteps::correct(const AlignedVector& residual, double gamma, bool is_first) {
  ++counts.panel_iterations;
  const Iteration iteration{lu_.factors(),
                            {},
                            nullptr,
                            residual.data(),
                            residual.data(),
                            1,
                            0,
                            2 / (1 + gamma / factored_gamma_),
                            true,
                            is_first ? solution_.data() : residual_.data(),
                            work_.data()};
  kernels_.iterate(iteration, {shape.rows, 0, residual.data(), inverse_sizes_.data(), allowed_.data()});
  if (!is_first) add(1, residual_, solution_);
}

// Exact factors of this very matrix leave only rounding.
bool TransposedSteps::iterate(const AlignedVector& right, double gamma, bool is_fresh) {
  correct(right, gamma, true);
  double before = kInfinity;
  for (iterations_ = 1; iterations_ < kMostIterationsOfASolve; ++iterations_) {
    kernels_.multiply(shape.rows, view(transposed_), solution_.data(), nullptr, residual_.data());
    const std::array weights{gamma, -1.0, 1.0};
    const std::array<const double*, 3> terms{residual_.data(), weighted_solution().data(), right.data()};
    settings_.kernels->combine(3, weights.data(), terms.data(), residual_.data(), 0, residual_.size());
    const double now = excess(residual_);
    if (now <= 1) return true;
    if (!(now < kSlowestContraction * before)) return is_fresh && lu_.exact() && all_finite(solution_);
    correct(residual_, gamma, false);
    before = now;
  }
  return false;
}

// Tries the factors in hand, then new ones, and then ever more exact ones.
bool TransposedSteps::solve(const AlignedVector& right, double gamma) {
  const bool is_usable = threshold_ > 0 && iterations_ <= fresh_iterations_ + 1 &&
                         std::abs(gamma - factored_gamma_) <= kMostChangeOfGamma * factored_gamma_;
  if (is_usable && iterate(right, gamma, false)) return true;
  bool keeps_pattern =
      pattern_gamma_ > 0 && (threshold_ == 0 || (gamma < kMostChangeForAPattern * pattern_gamma_ &&
                                                 pattern_gamma_ < kMostChangeForAPattern * gamma));
  while (factor(gamma, keeps_pattern)) {
    if (iterate(right, gamma, true)) {
      fresh_iterations_ = iterations_;
      return true;
    }
    if (std::exchange(keeps_pattern, false)) continue;
    if (lu_.exact()) return false;
    threshold_ = threshold_ > kLeastThreshold ? threshold_ / 10 : 0;
  }
  return false;
}

}  // namespace kinsens
