#include "solver/input_guard.hpp"

namespace kinsens {
namespace {

constexpr double kShareOfRange = 0.25;

}  // namespace

void InputGuard::enclose(double from, double to) {
  bounds_[Tape::kTimeSlot] = {from, to};
  inputs_.tape().run(bounds_, Functions::kValueStage);
}

void InputGuard::hold(const Snapshot& snapshot, double horizon) {
  safe_until_ = kInfinity;
  if (inputs_.size() == 0) return;
  Evaluator evaluator(inputs_);
  evaluator.evaluate(snapshot.point());
  bounds_ = std::vector<Interval>(evaluator.registers().begin(), evaluator.registers().end());
  enclose(snapshot.time, horizon);
  allowed_.clear();
  for (int k = 0; k < inputs_.size(); ++k) {
    const Interval range = bounds_[inputs_.slot(k)];
    allowed_.push_back(kShareOfRange * range.width() + 1e-12 * std::abs(range.high));
  }
  safe_until_ = snapshot.time;
}

bool InputGuard::resolves(double from, double to) {
  enclose(from, to);
  for (int k = 0; k < inputs_.size(); ++k) {
    if (bounds_[inputs_.slot(k)].width() > allowed_[k]) return false;
  }
  return true;
}

double InputGuard::limit(double time, double step) {
  if (time + step <= safe_until_) return kInfinity;
  for (double length = 8 * step; time + length / 16 > time; length /= 2) {
    if (resolves(time, time + length)) {
      safe_until_ = time + length;
      return length >= step ? kInfinity : safe_until_;
    }
  }
  return kInfinity;  // a jump, which no step resolves
}

}  // namespace kinsens
