#include "analysis/steady/contraction.hpp"

#include <optional>

namespace kinsens {
namespace {

constexpr int kMostVisits = 300;  // in one rate law

// A formula of positive states as a positive part less another. Each is absent, or has bounds on its
// elasticity by one state. Those of a product add, and that of a sum lies between those of its terms.
struct Parts {
  using Part = std::optional<Interval>;

  static Part sum(Part a, Part b) {
    return a && b ? Interval(std::min(a->low, b->low), std::max(a->high, b->high)) : a ? a : b;
  }
  static Part product(Part a, Part b) { return a && b ? Part(*a + *b) : std::nullopt; }

  Parts operator-() const { return {loss, gain}; }
  Parts operator+(const Parts& b) const { return {sum(gain, b.gain), sum(loss, b.loss)}; }
  Parts operator*(const Parts& b) const {
    return {sum(product(gain, b.gain), product(loss, b.loss)),
            sum(product(gain, b.loss), product(loss, b.gain))};
  }
  [[nodiscard]] bool never_falls() const { return (!gain || gain->low >= 0) && (!loss || loss->high <= 0); }

  Part gain;
  Part loss;
};

class Elasticities {
 public:
  Elasticities(const Tape& tape, const Point& point) : tape_(tape), registers_(tape.registers()) {
    tape.load_fixed(registers_, point);
  }

  bool never_falls(Product flux, double factor, int state) {
    state_ = state;
    visits_ = 0;
    const Parts parts = of_number(factor) * of(flux.fixed) * of(flux.core);
    return visits_ < kMostVisits && parts.never_falls();
  }

 private:
  Parts unknown() {
    visits_ = kMostVisits;
    return {};
  }

  Parts of_number(double number) {
    if (!std::isfinite(number)) return unknown();
    return {number > 0 ? Parts::Part(0.0) : std::nullopt, number < 0 ? Parts::Part(0.0) : std::nullopt};
  }

  Parts power(const Parts& base, double exponent) {
    if (!base.gain || base.loss || !std::isfinite(exponent)) return unknown();
    return {*base.gain * Interval(exponent), {}};
  }

  [[nodiscard]] bool is_fixed(int slot) const {
    return slot < tape_.first_varying_slot() &&
           slot >= Tape::kFirstStateSlot + std::ssize(tape_.states_read());
  }

  Parts of(int slot) {  // NOLINT(misc-no-recursion): the visits bound it
    if (++visits_ >= kMostVisits) return {};
    const auto [op, arguments] = tape_.instruction(slot);
    if (is_fixed(slot)) return of_number(registers_[slot]);
    const auto [a, b, c] = arguments;
    // clang-format off
    switch (op) {
      case Op::kState: return {Interval(tape_.states_read()[slot - Tape::kFirstStateSlot] == state_ ? 1 : 0), {}};
      case Op::kHold: return of(a);
      case Op::kNegate: return -of(a);
      case Op::kAdd: return of(a) + of(b);
      case Op::kSubtract: return of(a) + -of(b);
      case Op::kMultiply: return of(a) * of(b);
      case Op::kDivide: return of(a) * power(of(b), -1);
      case Op::kPower: return is_fixed(b) ? power(of(a), registers_[b]) : unknown();
      default: return unknown();
    }
    // clang-format on
  }

  const Tape& tape_;
  Registers registers_;
  int state_ = 0;
  int visits_ = 0;
};

}  // namespace

bool is_contracting(const Model& model, const Point& point) {
  if (!model.switches.empty() || !model.has_only_relays ||
      std::ranges::any_of(point.state, [](double amount) { return amount < 0; }))
    return false;
  Elasticities elasticities(model.tape, point);
  return std::ranges::all_of(model.state_slopes, [&](const FluxSlope& slope) {
    const int own = model.flux_effects.find(slope.flux, slope.leaf);
    return own < 0 ||
           elasticities.never_falls(model.fluxes[slope.flux], -model.flux_effects.value[own], slope.leaf);
  });
}

}  // namespace kinsens
