#include "model/interval.hpp"

#include <numbers>

namespace kinsens {
namespace {

using std::numbers::pi;

Interval everything() { return {-kInfinity, kInfinity}; }

Interval between(double a, double b) {
  return std::isnan(a) || std::isnan(b) ? everything() : Interval(std::min(a, b), std::max(a, b));
}

Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
Interval negate(Interval a) { return {-a.high, -a.low}; }
Interval magnitude(Interval a) {
  return a.holds(0) ? Interval(0, std::max(-a.low, a.high)) : between(std::abs(a.low), std::abs(a.high));
}
Interval clip(Interval a, double low, double high) {
  return {std::clamp(a.low, low, high), std::clamp(a.high, low, high)};
}

Interval reciprocal(Interval a) {
  if (a.low == 0 && a.high > 0) return {1 / a.high, kInfinity};
  return a.holds(0) ? everything() : between(1 / a.low, 1 / a.high);
}

// Whether the interval holds offset + k period for a whole k.
bool meets(Interval a, double offset, double period) {
  return std::ceil((a.low - offset) / period) <= std::floor((a.high - offset) / period);
}

// A sinusoid whose maximum is at `peak` and whose values at the interval's ends span `ends`.
Interval sinusoid(Interval a, Interval ends, double peak) {
  return {meets(a, peak + pi, 2 * pi) ? -1 : ends.low, meets(a, peak, 2 * pi) ? 1 : ends.high};
}

Interval raise(Interval x, Interval n) {
  if (n.width() == 0 && n.low == std::floor(n.low)) {
    const double order = std::abs(n.low);
    const Interval base = std::fmod(order, 2) == 0 ? magnitude(x) : x;
    const Interval result = between(power(base.low, order), power(base.high, order));
    return n.low < 0 ? reciprocal(result) : result;
  }
  x = clip(x, 0, kInfinity);
  return hull(between(power(x.low, n.low), power(x.high, n.low)),
              between(power(x.low, n.high), power(x.high, n.high)));
}

Interval logarithm(Interval base, Interval x) {
  if (base.holds(1)) return everything();
  return hull(between(log_to(base.low, x.low), log_to(base.low, x.high)),
              between(log_to(base.high, x.low), log_to(base.high, x.high)));
}

Interval truth(bool always, bool sometimes) { return {always ? 1.0 : 0.0, sometimes ? 1.0 : 0.0}; }

}  // namespace

Interval operator+(Interval a, Interval b) { return between(a.low + b.low, a.high + b.high); }

Interval operator*(Interval a, Interval b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  return hull(between(times(a.low, b.low), times(a.low, b.high)),
              between(times(a.high, b.low), times(a.high, b.high)));
}

Interval square(Interval a) { return magnitude(a) * magnitude(a); }

Interval apply(Op op, Interval a, Interval b, Interval c, const Tables& tables) {
  const auto monotone = [&](Interval x) {
    return between(apply(op, x.low, b.low, c.low, tables), apply(op, x.high, b.high, c.high, tables));
  };
  if (a.width() == 0 && b.width() == 0 && c.width() == 0) return monotone(a);
  // clang-format off
  switch (op) {
    case Op::kHold: return a;
    case Op::kNegate: return negate(a);
    case Op::kSqrt: case Op::kLog: return monotone(clip(a, 0, kInfinity));
    case Op::kAsin: case Op::kAcos: case Op::kAtanh: return monotone(clip(a, -1, 1));
    case Op::kAcosh: return monotone(clip(a, 1, kInfinity));
    case Op::kExp: case Op::kAtan: case Op::kSinh: case Op::kTanh: case Op::kAsinh:
    case Op::kSign: case Op::kFloor: case Op::kSearch: return monotone(a);
    case Op::kCosh: return monotone(magnitude(a));
    case Op::kSin: return sinusoid(a, monotone(a), pi / 2);
    case Op::kCos: return sinusoid(a, monotone(a), 0);
    case Op::kTan: return meets(a, pi / 2, pi) ? everything() : monotone(a);
    case Op::kGamma: return a.low >= 1.5 ? monotone(a) : everything();
    case Op::kDigamma: return a.low > 0 ? monotone(a) : everything();
    case Op::kAdd: return a + b;
    case Op::kSubtract: return a + negate(b);
    case Op::kMultiply: return a * b;
    case Op::kLogTo: return logarithm(a, clip(b, 0, kInfinity));
    case Op::kDivide: return b.holds(0) ? a * reciprocal(b)
                                        : hull(between(a.low / b.low, a.low / b.high), between(a.high / b.low, a.high / b.high));
    case Op::kPower: return raise(a, b);
    case Op::kLess: return truth(a.high < b.low, a.low < b.high);
    case Op::kLessEqual: return truth(a.high <= b.low, a.low <= b.high);
    case Op::kEqual: return truth(false, a.low <= b.high && b.low <= a.high);
    case Op::kPowerLog: return b * between(std::log(a.low), std::log(a.high));
    case Op::kPowerSlope: return b * raise(a, b + Interval(-1));
    case Op::kGate: return apply(Op::kSelect, a, b, Interval(0), tables);
    case Op::kSelect: return !a.holds(0) ? b : a.width() == 0 ? c : hull(b, c);
    default: return everything();
  }
  // clang-format on
}

}  // namespace kinsens
