#include "solver/sharing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/lanes.hpp"

namespace kinsens {
namespace {

constexpr int kStepsBetweenLooks = 8;
constexpr double kStepCost = 2.5;
constexpr double kStepCostWithColumns = 4;
constexpr double kStepsOfARestart = 25;
// Parting wastes the work so far, so the loss may come to a share of that, and this many steps.
constexpr double kLossShare = 0.25;
constexpr double kLossSteps = 150;
constexpr double kShareOfBlame = 0.3;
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

void Sharing::start(int live, int columns) {
  *this = {};
  live_ = live;
  step_cost_ = columns > 0 ? kStepCostWithColumns : kStepCost;
}

void Sharing::after_step(const Stepper& stepper, const StepCounts& counts, int failed) {
  if (counts.steps % kStepsBetweenLooks != 0) return;
  const std::array<double, kBatch> squares = squared_errors(stepper);
  const auto* const worst = std::max_element(squares.begin(), squares.begin() + live_);
  // Where attempts fail, the errors are not what limits the steps.
  const long rejected = counts.rejected_steps - std::exchange(rejected_, counts.rejected_steps);
  const double aim = kAimedError * stepper.last_attempt().error_limit;
  const double limiting = rejected > 1 ? std::max(*worst, aim * aim) : *worst;
  double own_steps = 0;
  for (int lane = 0; lane < live_; ++lane)
    own_steps += squares[lane] < limiting ? std::pow(squares[lane] / limiting, kStepPower / 2) : 1;
  blame_[failed >= 0 ? failed : worst - squares.begin()] += kStepsBetweenLooks;
  add_loss(kStepsBetweenLooks * (step_cost_ - own_steps));
  if (loss_ == 0) spent_ = step_cost_ * static_cast<double>(counts.steps);
}

void Sharing::restart_for(Lanes lanes) {
  int idle = 0;
  for (int lane = 0; lane < live_; ++lane) {
    idle += lanes[lane] ? 0 : 1;
    blame_[lane] += lanes[lane] ? kStepsOfARestart : 0;
  }
  if (idle < live_) add_loss(kStepsOfARestart * idle);
}

void Sharing::add_loss(double steps) {
  loss_ = std::max(loss_ + steps, 0.0);
  if (loss_ == 0) blame_.fill(0);
  if (loss_ < kLossShare * spent_ + step_cost_ * kLossSteps) return;
  const double total = std::accumulate(blame_.begin(), blame_.end(), 0.0);
  Lanes leaving;
  for (int lane = 0; lane < kBatch; ++lane) leaving[lane] = blame_[lane] > kShareOfBlame * total;
  throw leaving.any() ? Parting(leaving) : Parting();
}

}  // namespace kinsens
