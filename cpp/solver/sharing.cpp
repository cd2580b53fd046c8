#include "solver/sharing.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

namespace kinsens {
namespace {

constexpr int kStepsBetweenLooks = 8;
// A step of a batch, in steps of one sample: with no column, and with one.
constexpr std::array kStepCost{2.5, 3.7};
constexpr double kStepsOfARestart = 25;
// To leave wastes the work so far, so the loss may come to a share of that, and this many steps of the batch.
constexpr double kLossShare = 0.3;
constexpr double kLossSteps = 30;
constexpr double kShareOfBlame = 0.6;
constexpr int kMostDepartures = 2;  // where more samples leave, the rest are likely to follow
// CVODES aims at a sixth of the allowed error, and a step goes as about the fifth root of its error.
constexpr double kAimedError = 1.0 / 6;
constexpr double kStepPower = 0.2;

// The mean square of each lane's weighted correction.
std::array<double, kBatch> squared_errors(const Stepper& stepper) {
  return at_full_width([&] {
    const Corrector& corrector = stepper.corrector();
    const double* correction = stepper.last_attempt().correction;
    const double* state = corrector.state().data();
    const double* floors = corrector.floors().data();
    const double relative = corrector.tolerances().relative;
    const int count = stepper.shape().states;
    std::array<double, kBatch> sums{};
    for (int i = 0; i < count; i += kBatch) {
      each_lane<kBatch>([&](int lane) {
        const double error = correction[i + lane] / (floors[i + lane] + relative * std::abs(state[i + lane]));
        sums[lane] += error * error;
      });
    }
    for (double& sum : sums) sum *= kBatch / static_cast<double>(count);
    return sums;
  });
}

}  // namespace

void Sharing::start(LaneSet live, int columns) {
  *this = {};
  live_ = live;
  twin_ = live.any() ? std::countr_zero(live.to_ulong()) : 0;
  has_departure_ = live.any() && !live.all();
  step_cost_ = kStepCost[std::min(columns, 1)];
}

void Sharing::after_step(const Stepper& stepper, const StepCounts& counts, int failed, LaneSet negative) {
  if (counts.steps % kStepsBetweenLooks != 0) return;
  const std::array<double, kBatch> squares = squared_errors(stepper);
  const auto* const worst = std::ranges::max_element(squares);
  // Where attempts fail, the errors are not what limits the steps.
  const long rejected = counts.rejected_steps - std::exchange(rejected_, counts.rejected_steps);
  const double aim = kAimedError * stepper.last_attempt().error_limit;
  const double limiting = rejected > 1 ? std::max(*worst, aim * aim) : *worst;
  double gain = 0;
  for (int lane = 0; lane < kBatch; ++lane) {
    if (!live_[lane]) continue;
    const double share = squares[lane] < limiting ? std::pow(squares[lane] / limiting, kStepPower / 2) : 1;
    own_steps_[lane] += kStepsBetweenLooks * share;
    gain += kStepsBetweenLooks * share;
  }
  blame_[sample_in(failed >= 0 ? failed : static_cast<int>(worst - squares.begin()))] += kStepsBetweenLooks;
  // Where only some samples have gone below zero, those are the next to run into a pole.
  add_loss(kStepsBetweenLooks * step_cost_ - gain, (live_ & ~negative).any() ? negative : LaneSet());
}

void Sharing::restart_for(LaneSet lanes) {
  for (int lane = 0; lane < kBatch; ++lane) blame_[sample_in(lane)] += lanes[lane] ? kStepsOfARestart : 0;
  if (lanes.any()) add_loss(kStepsOfARestart * static_cast<double>((live_ & ~lanes).count()), {});
}

void Sharing::add_loss(double steps, LaneSet suspects) {
  loss_ = std::max(loss_ + steps, 0.0);
  if (loss_ == 0) return blame_.fill(0);
  const auto total = [](const auto& terms) { return std::accumulate(terms.begin(), terms.end(), 0.0); };
  const auto is_worth = [&](double waste) { return loss_ > kLossShare * waste + kLossSteps * step_cost_; };
  const auto lane = static_cast<int>(std::ranges::max_element(blame_) - blame_.begin());
  if (blame_[lane] > kShareOfBlame * total(blame_) && (suspects[lane] || is_worth(own_steps_[lane]))) {
    expel(lane);
  } else if (is_worth(total(own_steps_))) {
    throw Parting();
  }
}

void Sharing::expel(int lane) {
  own_steps_[sample_in(lane)] = 0;
  live_.reset(sample_in(lane));
  if (++departures_ > kMostDepartures || static_cast<double>(live_.count()) < step_cost_) throw Parting();
  twin_ = std::countr_zero(live_.to_ulong());
  has_departure_ = true;
  loss_ = 0;
  blame_.fill(0);
}

}  // namespace kinsens
