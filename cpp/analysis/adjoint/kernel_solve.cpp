#include "analysis/adjoint/kernel_solve.hpp"

#include <numbers>
#include <utility>

namespace kinsens {
namespace {

// m[i] keeps its relative accuracy down to this share of (the output) / (the size of state i).
constexpr double kFloorShare = 1e-2;
// Where m is at rest, its own error test cannot see a brief change of J ahead. The forward steps did.
constexpr int kMostStepsInAStep = 9;

// This step, or the earlier one that holds the time.
const Journal::Step* step_at(const Journal::Step* step, double time) {
  while (step->number > 1 && time <= step->previous->time) step = step->previous;
  return step;
}

bool rates_read_assigned_parameters(const Model& model) {
  const Jumping assigned = jumping_leaves(model, {});
  return std::ranges::any_of(model.parameter_slopes,
                             [&](const FluxSlope& slope) { return assigned.parameters[slope.leaf]; });
}

}  // namespace

KernelSolve::KernelSolve(const ForwardPass& forward, std::span<const Readout> readouts,
                         std::span<const double> times, Visitor visit, const Settings& settings,
                         Cancellation& cancellation)
    : BackwardPass(forward, readouts, settings),
      times_(times),
      visit_(std::move(visit)),
      cancellation_(cancellation),
      rates_read_assigned_(rates_read_assigned_parameters(forward.model)),
      panel_(shape.size()),
      no_drive_(shape.size()),
      state_(shape.rows),
      sums_(by_parameter.size()),
      stepper_(*this, shape, *settings.kernels, counts, crew_) {
  Tolerances tolerances{forward.rtol, {}, scales_};
  for (const double size : forward.sizes) tolerances.floor.push_back(kFloorShare * forward.rtol / size);
  stepper_.corrector().reset(tolerances, settings.exact_lu);
}

void KernelSolve::undo(const Journal::Load& load) {
  if (std::ranges::all_of(by_state, [](double entry) { return entry == 0; })) return;
  go_back_to(load.time);
  for (size_t k = 0; k < panel_.size(); ++k) panel_[k] += std::exchange(by_state[k], 0);
  // The gradient by the states is M' m, in which each pool has a state of its own.
  for (const size_t row : dynamics().algebraic_rows())
    std::fill_n(&panel_[row * shape.width()], shape.width(), 0.0);
  time_ = load.time;
  step_ = load.step;
}

void KernelSolve::undo_restart(double time) {
  go_back_to(time);
  if (model_.algebra && step_ != nullptr) {
    const AlignedVector by_pool = panel_;
    if (!linearize(-time, nullptr, nullptr)) fail();
    kernels_.multiply(shape.rows, view(*transposed_mass_), by_pool.data(), nullptr, panel_.data());
  }
  for (size_t k = 0; k < panel_.size(); ++k) by_state[k] += std::exchange(panel_[k], 0);
  step_ = nullptr;
}

bool KernelSolve::linearize(double reversed_time, const double* /*state*/, const double* /*panel*/) {
  const Journal::Step* const step = step_at(step_, -reversed_time);
  const Journal::Weights weights = step->weights_of_value(-reversed_time);
  std::ranges::fill(state_, 0.0);
  const Journal::Step* node = step;
  for (int j = 0; j <= step->order; ++j, node = node->previous) {
    for (int i = 0; i < shape.rows; ++i) state_[i] += weights[j] * node->end[i];
  }
  if (!BackwardPass::linearize(-reversed_time, state_.data(),
                               step->end.data() + (step->number > 0 ? shape.rows : 0)))
    return false;
  if (Consistency* consistency = dynamics().consistency()) {
    const Point point = dynamics().point_at(-reversed_time, state_.data());
    of_pools_ = transpose(consistency->pool_jacobian(point, dynamics().jacobian()));
    consistency->require_none_idle();
  }
  return true;
}

void KernelSolve::fail() const {
  throw trouble().value_or(Failure(
      "the backward solve cannot go on; its largest error is in " + model_.state_names[stepper_.worst_row()] +
          ". Raise " + term("max_steps") + ", or loosen " + term("rtol"),
      time_, counts.steps >= step_limit(model_, settings_) ? Cause::kStepLimit : Cause::kStepSize));
}

void KernelSolve::go_back_to(double end) {
  if (step_ == nullptr || step_->number == 0 || time_ <= end) return;
  if (!stepper_.start(-time_, panel_.data(), time_ - end)) fail();
  while (time_ > end) {
    cancellation_.check();
    step_ = step_at(step_, time_);
    const Journal::Step* farthest = step_;
    for (int k = 0; k < kMostStepsInAStep && farthest->previous != nullptr; ++k)
      farthest = farthest->previous;
    if (counts.steps >= step_limit(model_, settings_) || !stepper_.step(-std::max(end, farthest->time)))
      fail();
    const double later = std::exchange(time_, -stepper_.time());
    if (rates_read_assigned_) integrate(later, time_);
    sample(later, time_);
  }
  stepper_.interpolate(-time_, panel_.data(), panel_.size());
}

// At a time within the step in hand.
void KernelSolve::add_drive_at(double time, double weight, std::vector<double>& sums) {
  stepper_.interpolate(-time, panel_.data(), panel_.size());
  if (!linearize(-time, nullptr, nullptr)) fail();
  if (model_.algebra)
    dynamics().consistency()->complete_gradient(dynamics().jacobian(), shape, panel_.data());
  add_drive(time, state_.data(), panel_.data(), weight, sums.data());
}

// Gauss's rule with two points, on each part that lies within a step of the run too.
void KernelSolve::integrate(double later, double earlier) {
  while (later > earlier) {
    const double from = std::max(earlier, step_at(step_, later)->previous->time);
    const double half = (later - from) / 2;
    for (const double side : {-1.0, 1.0})
      add_drive_at(from + half * (1 + side * std::numbers::inv_sqrt3), half, by_parameter);
    later = from;
  }
}

void KernelSolve::sample(double later, double earlier) {
  for (; !times_.empty() && times_.back() >= earlier; times_ = times_.first(times_.size() - 1)) {
    const double time = times_.back();
    if (time > later) continue;
    std::ranges::fill(sums_, 0.0);
    add_drive_at(time, 1, sums_);
    visit_(times_.size() - 1, sums_);
  }
}

}  // namespace kinsens
