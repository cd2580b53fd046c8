#include "analysis/steady/stillness.hpp"

#include "solver/dynamics.hpp"

namespace kinsens {
namespace {

// Changes are relative to a state plus this share of its peak.
constexpr double kShareOfPeak = 1e-3;
constexpr double kCalm = 1e-7;
constexpr int kCalmStages = 8;
constexpr int kFewestCalmStages = 4;  // if rounding lets the run go no further
// A slow process changes a state twice as much in each stage as in the last, and a logarithm as much.
// Rounding errors keep to no course for so long.
constexpr double kNotShrinking = 0.98;
constexpr int kStagesOfACourse = 5;
// What rounding can do, relative to the state and to the terms of its rate. The rate of a passive state also
// has the errors of the states that it reads.
constexpr double kRoundingOfState = 1e-13;
constexpr double kRoundingOfRate = 1e-14;
constexpr double kErrorOfPassiveRate = 1e-11;
constexpr double kShareOfFloor = 1e-6;
constexpr double kSameSwing = 0.01;
constexpr double kLeastOscillation = 1e-4;

}  // namespace

std::vector<double> drift_bounds(const LongRun& long_run, const Snapshot& at,
                                 std::span<const double> floors) {
  const Model& model = long_run.model;
  Snapshot point = at;
  point.branches.clear();
  point.branches = branches_at(model, point.point());
  Dynamics dynamics(model);
  dynamics.set_parameters(point);
  std::vector<double> bounds(model.state_count());
  if (!dynamics.linearize(at.time, at.data.data(), nullptr)) return bounds;
  for (int flux = 0; flux < std::ssize(model.fluxes); ++flux) {
    visit_row(model.flux_effects, flux, [&](int i, double coefficient) {
      bounds[i] += std::abs(coefficient * dynamics.value(model.fluxes[flux]));
    });
  }
  for (int i = 0; i < model.state_count(); ++i) {
    double of_floors = 0;
    visit_row(dynamics.jacobian(), i, [&](int j, double slope) {
      bounds[i] += std::abs(slope * at.data[j]);
      of_floors += std::abs(slope) * floors[j];
    });
    bounds[i] =
        long_run.is_passive[i] ? kErrorOfPassiveRate * bounds[i] + of_floors : kRoundingOfRate * bounds[i];
    if (model.algebra && model.algebra->equation_in[i] >= 0) bounds[i] = 0;  // its row is no rate
  }
  return bounds;
}

void Stillness::start(const Snapshot& at) {
  state_.assign(at.state().begin(), at.state().end());
  change_.assign(state_.size(), 0.0);
  present_ = last_ = before_ = {state_, state_, change_};
  peaks_.resize(state_.size());
  std::ranges::transform(state_, peaks_.begin(), [](double x) { return std::abs(x); });
  course_.assign(state_.size(), 0);
  growth_ = course_;
  began_ = at.time;
  noted_ = 0;
  disturb();
}

void Stillness::note(std::span<const double> state, double length) {
  noted_ += length;
  for (size_t i = 0; i < state.size(); ++i) {
    present_.low[i] = std::min(present_.low[i], state[i]);
    present_.high[i] = std::max(present_.high[i], state[i]);
    present_.mean[i] += length * state[i];
  }
}

void Stillness::end_stage(const Snapshot& at, std::span<const double> floors) {
  note(at.state(), 0);
  std::swap(before_, last_);
  std::swap(last_, present_);
  motion_ = 0;
  bool are_calm = true;
  for (int i = 0; i < std::ssize(state_); ++i) {
    const double change = at.data[i] - std::exchange(state_[i], at.data[i]);
    course_[i] = change_[i] != 0 && change / change_[i] >= kNotShrinking ? course_[i] + 1 : 0;
    change_[i] = change;
    last_.mean[i] = noted_ > 0 ? last_.mean[i] / noted_ : state_[i];
    peaks_[i] = std::max({peaks_[i], -last_.low[i], last_.high[i]});
    present_.low[i] = present_.high[i] = state_[i];
    present_.mean[i] = 0;
    if (long_run_.is_passive[i]) continue;
    motion_ = std::max(motion_, swing(i) / (size(i) + floors[i]));
    are_calm = are_calm && is_calm(i, floors[i]);
  }
  noted_ = 0;
  length_ = at.time - std::exchange(began_, at.time);
  if (!are_calm) return disturb();
  if (calm_stages_++ > 0) return;
  calm_since_ = at.time;
  first_calm_state_ = state_;
}

void Stillness::disturb() { calm_stages_ = 0; }

double Stillness::size(int state) const { return std::abs(state_[state]) + kShareOfPeak * peaks_[state]; }

bool Stillness::is_calm(int state, double floor) const { return swing(state) <= kCalm * size(state) + floor; }

bool Stillness::keeps_its_course(int state) const { return course_[state] >= kStagesOfACourse; }

bool Stillness::turns(int state) const {
  return swing(state) > (1 + kSameSwing) * std::abs(change_[state]) + kLeastOscillation * size(state);
}

bool Stillness::repeats() const {
  for (int i = 0; i < std::ssize(state_); ++i) {
    const double shift = std::abs(last_.low[i] - before_.low[i]) + std::abs(last_.high[i] - before_.high[i]);
    if (!long_run_.is_passive[i] && shift > kSameSwing * swing(i) + kCalm * size(i)) return false;
  }
  return true;
}

bool Stillness::is_still(const Snapshot& at, std::span<const double> floors, bool has_stalled) {
  if (calm_stages_ < (has_stalled ? kFewestCalmStages : kCalmStages)) return false;
  std::vector<double> drifts;
  for (int i = 0; i < std::ssize(state_); ++i) {
    growth_[i] = 0;
    if (!keeps_its_course(i)) {
      if (!is_calm(i, floors[i])) return false;
      continue;
    }
    if (drifts.empty()) drifts = drift_bounds(long_run_, at, floors);
    const double error = kRoundingOfState * size(i) + kShareOfFloor * floors[i] + length_ * drifts[i];
    if (std::abs(change_[i]) <= error && is_calm(i, floors[i])) continue;
    if (!long_run_.is_passive[i]) return false;
    growth_[i] = change_[i] > 0 ? 1 : -1;
  }
  return true;
}

int Stillness::most_restless() const {
  const auto rank = [&](int i) {
    const double share = swing(i) / (size(i) + std::numeric_limits<double>::min());
    const bool grows = keeps_its_course(i) && share > kSameSwing;
    return std::tuple(!long_run_.is_passive[i] && share > kCalm, grows, turns(i), share);
  };
  int worst = 0;
  for (int i = 1; i < std::ssize(state_); ++i) worst = rank(i) > rank(worst) ? i : worst;
  return worst;
}

// It has shrunk by a good part of itself, in a time in which it has been all but zero.
bool Stillness::vanishes(int state) const {
  const double left = std::abs(state_[state]);
  return left <= kCalm * peaks_[state] && left <= 4 * std::abs(state_[state] - first_calm_state_[state]);
}

}  // namespace kinsens
