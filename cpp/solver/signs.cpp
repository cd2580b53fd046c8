#include "solver/signs.hpp"

namespace kinsens {

double last_above(const StepPolynomial& step, int state, double level, double from, double to) {
  if (step.at(from, state) < level) return from;
  for (int halving = 0; halving < 64; ++halving) {
    const double middle = from + (to - from) / 2;
    (step.at(middle, state) < level ? to : from) = middle;
  }
  return from;
}

Signs::Signs(const Model& model, Dynamics& dynamics)
    : dynamics_(dynamics), is_signed_(model.state_count()), probe_(is_signed_.size()), rates_(probe_) {}

void Signs::reset(std::span<const double> state) {
  is_signed_.assign(state.size(), false);
  has_swung_ = is_signed_;
  signed_states_.clear();
  for (int i = 0; i < std::ssize(state); ++i) {
    if (state[i] < 0) set_signed(i);
  }
}

void Signs::set_signed(int state) {
  if (!is_signed_[state]) signed_states_.push_back(state);
  is_signed_[state] = true;
}

std::vector<int> Signs::below_zero(std::span<const double> state, std::span<const double> errors,
                                   double multiple) const {
  const double* values = state.data();
  const int count = static_cast<int>(is_signed_.size());
  const double* margins = errors.data();
  const double negatives = at_full_width(
      [=] { return sum_of(count, [=](int i) { return values[i] < -multiple * margins[i] ? 1.0 : 0.0; }); });
  std::vector<int> found;
  for (int i = 0; i < count && negatives > 0; ++i) {
    if (state[i] < -multiple * errors[i] && !is_signed_[i]) found.push_back(i);
  }
  return found;
}

// One that is driven keeps its value in the next round, since it may drive others.
std::vector<int> Signs::not_driven(double time, std::span<const double> state, std::vector<int> negative) {
  for (size_t i = 0; i < state.size(); ++i) probe_[i] = is_signed_[i] ? state[i] : std::max(state[i], 0.0);
  for (const int i : negative) probe_[i] = 0;
  const auto is_driven = [&](int i) {
    if (rates_[i] < 0) probe_[i] = state[i];
    return rates_[i] < 0;
  };
  do {
    if (negative.empty() || !dynamics_.tendencies(time, probe_.data(), rates_.data())) return {};
  } while (std::erase_if(negative, is_driven) > 0);
  return negative;
}

std::vector<Signs::Overshoot> Signs::overshoots(const StepPolynomial& step, double from, double to,
                                                const std::vector<int>& negative) {
  std::vector<double> state(is_signed_.size());
  const auto read = [&](double time) {
    for (int i = 0; i < std::ssize(state); ++i) state[i] = step.at(time, i);
  };
  read(to);
  const std::vector<int> held_at_end = not_driven(to, state, negative);
  std::vector<Overshoot> found;
  found.reserve(held_at_end.size());
  for (const int i : negative) {
    if (!std::ranges::binary_search(held_at_end, i)) set_signed(i);
  }
  // A dip may be over by the end of the step, so the rate counts where it began too.
  for (const int i : held_at_end) found.push_back({i, last_above(step, i, 0, from, to)});
  std::ranges::sort(found, {}, &Overshoot::time);
  for (auto first = found.begin(); first != found.end();) {
    const double time = first->time;
    std::vector<int> together;
    for (; first != found.end() && first->time == time; ++first) together.push_back(first->state);
    read(time);
    const std::vector<int> held = not_driven(time, state, together);
    for (const int i : together) {
      if (std::ranges::find(held, i) == held.end()) set_signed(i);
    }
  }
  std::erase_if(found, [&](Overshoot overshoot) { return is_signed(overshoot.state); });
  return found;
}

}  // namespace kinsens
