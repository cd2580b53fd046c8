#include "analysis/adjoint/backward_solve.hpp"

#include <numbers>
#include <numeric>
#include <utility>

namespace kinsens {
namespace {

// m[i] keeps its relative accuracy down to this share of (the output) / (the size of state i).
constexpr double kFloorShare = 1e-2;
// Where m is at rest, its own error test cannot see a brief change of J ahead. The forward steps did.
constexpr int kMostPiecesInAStep = 8;
constexpr int kGradedLevels = 40;
constexpr double kGrading = 0.75;

SparseMatrix numbered_transpose(SparseMatrix pattern) {
  std::iota(pattern.value.begin(), pattern.value.end(), 0.0);
  return transpose(pattern);
}

}  // namespace

BackwardSolve::BackwardSolve(const Model& model, const ForwardPass& forward, int columns,
                             const Settings& settings)
    : model_(model),
      forward_(forward),
      trajectory_(forward.trajectory),
      settings_(settings),
      shape_{0, model.state_count(), columns},
      held_(model, 1),
      dynamics_(model),
      transposed_(numbered_transpose(model.jacobian_pattern)),
      sources_(transposed_.value.begin(), transposed_.value.end()),
      no_drive_(shape_.size()),
      panel_(shape_.size()),
      by_flux_(model.fluxes.size() * shape_.width()),
      stepper_(*this, shape_, *settings.kernels, counts_, crew_) {
  held_.parameters = forward.snapshots.back().parameters;
  held_.noise = forward.snapshots.back().noise;
  std::fill_n(held_.row(0), model.state_count(), 1.0);
  dynamics_.set_directions(held_);
  std::ranges::copy_if(model.parameter_slopes, std::back_inserter(slopes_),
                       [&](const FluxSlope& slope) { return forward.moved[slope.leaf]; });
}

void BackwardSolve::enter_segment(int piece) {
  const auto& segment = trajectory_.segments()[trajectory_.pieces()[piece].segment];
  first_piece_ = segment.first_piece;
  last_piece_ = piece;
  held_.branches = segment.branches;
  dynamics_.set_parameters(held_);
}

void BackwardSolve::read_state(double time) {
  const int piece = std::clamp(trajectory_.piece_at(time), first_piece_, last_piece_);
  trajectory_.pieces()[piece].polynomial.evaluate(time, *settings_.kernels, held_.data.data());
}

bool BackwardSolve::linearize(double reversed_time, const double* /*state*/, const double* /*panel*/) {
  read_state(-reversed_time);
  if (!dynamics_.linearize(-reversed_time, held_.data.data(), held_.row(0))) return false;
  const std::vector<double>& entries = dynamics_.jacobian().value;
  for (size_t k = 0; k < sources_.size(); ++k) transposed_.value[k] = entries[sources_[k]];
  return true;
}

void BackwardSolve::fail(double time) const {
  throw dynamics_.trouble().value_or(Failure(
      "the backward solve cannot go on; its largest error is in " + model_.state_names[stepper_.worst_row()] +
          ". Raise " + term("max_steps") + ", or use " + term("method='forward'"),
      time, counts_.steps >= settings_.max_steps ? Cause::kStepLimit : Cause::kStepSize));
}

void BackwardSolve::run(double end, AlignedVector& panel, std::span<const double> scales,
                        const Visitor& visit, Cancellation& cancellation) {
  Tolerances tolerances{forward_.rtol, {}, {scales.begin(), scales.end()}};
  for (const double size : forward_.sizes) tolerances.floor.push_back(kFloorShare * forward_.rtol / size);
  stepper_.corrector().reset(tolerances, settings_.exact_lu);
  for (double time = end; time > 0;) {
    enter_segment(trajectory_.piece_at(time));
    const double begin = trajectory_.pieces()[first_piece_].from;
    if (!stepper_.start(-time, panel.data(), time - begin)) fail(time);
    while (time > begin) {
      cancellation.check();
      const int farthest = std::max(first_piece_, trajectory_.piece_at(time) - kMostPiecesInAStep);
      if (counts_.steps >= settings_.max_steps || !stepper_.step(-trajectory_.pieces()[farthest].from))
        fail(time);
      visit(time, -stepper_.time());
      time = -stepper_.time();
    }
    stepper_.interpolate(-time, panel.data(), panel.size());
  }
}

void BackwardSolve::add_integrand(double time, double weight, double* sums) {
  const size_t width = shape_.width();
  stepper_.interpolate(-time, panel_.data(), panel_.size());
  settings_.kernels->by_width[width / 4].multiply(model_.flux_effects.rows(), view(model_.flux_effects),
                                                  panel_.data(), nullptr, by_flux_.data());
  read_state(time);
  dynamics_.evaluate_parameter_slopes(time, held_.data.data(), slopes_);
  if (width == 1) {  // the usual case, in which entering the loop over columns would cost more than its body
    for (const auto& [flux, parameter, slope] : slopes_)
      sums[parameter] += weight * dynamics_.value(slope) * by_flux_[flux];
    return;
  }
  for (const auto& [flux, parameter, slope] : slopes_) {
    const double factor = weight * dynamics_.value(slope);
    double* sum = sums + parameter * width;
    const double* term = &by_flux_[flux * width];
#pragma omp simd
    for (size_t column = 0; column < width; ++column) sum[column] += factor * term[column];
  }
}

void BackwardSolve::add_gauss(double from, double to, double* sums) {
  const double half = (to - from) / 2;
  for (const double side : {-1.0, 1.0})
    add_integrand(from + half * (1 + side * std::numbers::inv_sqrt3), half, sums);
}

// Gauss's rule with two points, on stretches no longer than the step in hand, or than two forward steps.
// Steps do not resolve a dormant input, but only end on its flanks, so there the stretches shrink towards
// both ends.
void BackwardSolve::add_integral(double later, double earlier, double* sums) {
  while (later > earlier) {
    const int piece = trajectory_.piece_at(later);
    const bool is_graded = trajectory_.pieces()[piece].has_dormant_input;
    const bool joins = !is_graded && piece > 0 && !trajectory_.pieces()[piece - 1].has_dormant_input;
    const double from = std::max(earlier, trajectory_.pieces()[joins ? piece - 1 : piece].from);
    if (!is_graded) add_gauss(from, later, sums);
    double reach = (later - from) / 2;
    for (int level = is_graded ? kGradedLevels : 0; level > 0; --level) {
      const double outer = std::exchange(reach, level > 1 ? kGrading * reach : 0);
      add_gauss(from + reach, from + outer, sums);
      add_gauss(later - outer, later - reach, sums);
    }
    later = from;
  }
}

}  // namespace kinsens
