#include "model/series.hpp"

#include <utility>

namespace kinsens {
namespace {

using Rank = Series::Rank;
using Term = Series::Term;

constexpr double kBeyond = 1e4;  // the order of 1 / infinity, and of exp(-1 / e)
constexpr double kSameOrder = 1e-9;
constexpr double kCancelled = 1e-13;  // a sum below this share of its terms is their rounding error
constexpr double kLargestCoefficient = 1e60;
constexpr double kLargestExponent = 100;

bool dominates(Rank a, Rank b) {
  return std::abs(a.order - b.order) > kSameOrder ? a.order < b.order : a.logs > b.logs + kSameOrder;
}
Rank larger(Rank a, Rank b) { return dominates(a, b) ? a : b; }
Rank operator+(Rank a, Rank b) { return {a.order + b.order, a.logs + b.logs}; }
Rank leading(const Series& a) { return a.count > 0 ? a.terms[0].rank : a.remainder; }

Series undefined() { return Series(kNaN); }

void truncate(Series& a, Rank remainder) {
  a.remainder = larger(remainder, a.remainder);
  while (a.count > 0 && !dominates(a.terms[a.count - 1].rank, a.remainder)) --a.count;
}

// Adds a term, at the series' own scale.
void include(Series& a, Term term) {
  if (term.coefficient == 0 || !dominates(term.rank, a.remainder)) return;
  int place = 0;
  while (place < a.count && dominates(a.terms[place].rank, term.rank)) ++place;
  if (place < a.count && !dominates(term.rank, a.terms[place].rank)) {
    double& sum = a.terms[place].coefficient;
    sum += term.coefficient;
    if (std::abs(sum) > kCancelled * std::abs(term.coefficient)) return;
    for (--a.count; place < a.count; ++place) a.terms[place] = a.terms[place + 1];
    return;
  }
  for (; place < a.count; ++place) std::swap(term, a.terms[place]);
  if (a.count < Series::kTerms) {
    a.terms[a.count++] = term;
  } else {
    a.remainder = term.rank;
  }
}

// Moves a size that the next product could not hold into the scale.
Series balanced(Series a) {
  const double size = a.count > 0 ? std::abs(a.terms[0].coefficient) : 1;
  if (size < kLargestCoefficient && size > 1 / kLargestCoefficient) return a;
  for (int k = 0; k < a.count; ++k) a.terms[k].coefficient /= size;
  a.scale += std::log(size);
  a.defined = a.defined && std::isfinite(a.scale);
  return a;
}

Series monomial(Term term, double scale = 0) {
  Series result;
  include(result, term);
  result.scale = scale;
  return balanced(result);
}

Series operator+(Series a, Series b) {
  if (!a.defined || !b.defined) return undefined();
  if (a.count == 0 || (b.count > 0 && b.scale > a.scale)) std::swap(a, b);
  truncate(a, b.remainder);
  const double factor = a.scale == b.scale ? 1 : std::exp(b.scale - a.scale);
  for (int k = 0; k < b.count; ++k) include(a, {b.terms[k].rank, factor * b.terms[k].coefficient});
  return balanced(a);
}

Series operator-(const Series& a) { return Series(-1) * a; }

// Takes the term of this rank out of `a`, and returns its coefficient.
double extract(Series& a, Rank rank) {
  for (int k = 0; k < a.count; ++k) {
    const Term term = a.terms[k];
    if (dominates(term.rank, rank) || dominates(rank, term.rank)) continue;
    include(a, {term.rank, -term.coefficient});
    return term.coefficient * std::exp(a.scale);
  }
  return 0;
}

// The sum of coefficient(k) small^k, for an infinitesimal `small`.
template <typename Coefficient>
Series taylor(const Series& small, Coefficient coefficient) {
  Series sum(coefficient(0));
  if (small.is_zero()) return sum;
  if (!small.defined || !dominates({}, leading(small))) return undefined();
  Series raised(1);
  for (int k = 1; k <= Series::kTerms; ++k) {
    raised = raised * small;
    sum = sum + Series(coefficient(k)) * raised;
  }
  truncate(sum, leading(raised) + leading(small));
  return sum;
}

// a over its leading term, less one.
Series relative_rest(const Series& a) {
  const auto [rank, coefficient] = a.terms[0];
  const Rank inverse{-rank.order, -rank.logs};
  Series rest;
  rest.remainder = a.remainder + inverse;
  for (int k = 1; k < a.count; ++k)
    include(rest, {a.terms[k].rank + inverse, a.terms[k].coefficient / coefficient});
  return rest;
}

double factorial(int k) { return k <= 1 ? 1 : k * factorial(k - 1); }

Series raise(const Series& a, double n) {
  if (n == 0) return Series(1);
  if (a.is_zero()) return Series(n > 0 ? 0 : kInfinity);
  if (!a.defined || (a.count == 0 && n < 0)) return undefined();
  if (a.count == 0) {
    Series result;
    result.remainder = {n * a.remainder.order, n * a.remainder.logs};
    return result;
  }
  const auto [rank, coefficient] = a.terms[0];
  const double log_size = std::log(std::abs(coefficient));
  const bool fits = std::abs(n * log_size) < kLargestExponent;
  const double factor = std::pow(fits ? coefficient : sign(coefficient), n);
  if (std::isnan(factor)) return undefined();
  double binomial = 1;
  return monomial({{n * rank.order, n * rank.logs}, factor}, n * (a.scale + (fits ? 0 : log_size))) *
         taylor(relative_rest(a), [&](int k) { return k == 0 ? 1 : binomial *= (n - k + 1) / k; });
}

Series operator/(const Series& a, const Series& b) {
  return a.is_zero() && b.is_zero() ? undefined() : a * raise(b, -1);
}

Series logarithm(const Series& a) {
  if (a.is_zero()) return monomial({{0, 1}, -kBeyond});
  if (!a.defined || a.count == 0 || a.terms[0].rank.logs != 0) return undefined();
  const auto [rank, coefficient] = a.terms[0];
  return Series(std::log(coefficient) + a.scale) + monomial({{0, 1}, -rank.order}) +
         taylor(relative_rest(a), [](int k) { return k == 0 ? 0 : (k % 2 == 1 ? 1.0 : -1.0) / k; });
}

Series exponential(Series a) {
  double order = -extract(a, {0, 1});
  const double constant = extract(a, {});
  if (!std::isfinite(constant)) return Series(std::exp(constant));
  // exp(c / e) is beyond every power. All that is kept of it is that a larger c is further beyond.
  while (a.count > 0 && dominates(a.terms[0].rank, {})) {
    const double coefficient = extract(a, a.terms[0].rank);
    if (std::abs(order) < kBeyond) order = -kBeyond * (sign(coefficient) + std::asinh(coefficient));
  }
  if (std::abs(order) >= kBeyond && !dominates({}, a.remainder)) a = Series();
  const bool fits = std::abs(constant) < kLargestExponent;
  return monomial({{order, 0}, fits ? std::exp(constant) : 1}, fits ? 0 : constant) *
         taylor(a, [](int k) { return 1 / factorial(k); });
}

// The sine, or with one quarter turn the cosine.
Series sinusoid(Series a, int quarters) {
  const double angle = extract(a, {});
  const std::array cycle{std::sin(angle), std::cos(angle), -std::sin(angle), -std::cos(angle)};
  return taylor(a, [&](int k) { return cycle[(k + quarters) % 4] / factorial(k); });
}

Series general_power(const Series& base, Series exponent) {
  const double constant = extract(exponent, {});
  // What has no logarithm has a power only for the exponent as it stands.
  const bool is_positive = base.count > 0 && base.terms[0].coefficient > 0;
  if (!exponent.defined || (!is_positive && exponent.limit() != 0)) return undefined();
  const Series plain = raise(base, constant);
  return is_positive && !exponent.is_zero() ? plain * exponential(exponent * logarithm(base)) : plain;
}

// Of the rarer functions only the value is known, and that the odd ones begin like their argument.
Series by_value(Op op, Series a) {
  const double point = a.limit();
  Series result(apply(op, point, 0, 0, {}));
  const bool is_odd = op == Op::kAsin || op == Op::kAtan || op == Op::kAsinh || op == Op::kAtanh;
  if (is_odd && point == 0) {
    truncate(a, leading(a) + leading(a) + leading(a));
    return a;
  }
  extract(a, {});
  const Rank change = leading(a);
  truncate(result, {std::abs(change.order) / 2, 0});  // as at the end of an arcsine
  return result;
}

}  // namespace

Series::Series(double value, double slope, double order) : defined(!std::isnan(value)) {
  if (std::isinf(value)) {
    include(*this, {{-kBeyond, 0}, sign(value)});
  } else if (defined) {
    include(*this, {{}, value});
    include(*this, {{order, 0}, slope});
    *this = balanced(*this);
  }
}

double Series::limit() const {
  if (!defined) return kNaN;
  if (dominates({}, leading(*this))) return 0;
  if (count == 0) return kNaN;
  const auto [rank, coefficient] = terms[0];
  if (dominates(rank, {})) return coefficient * kInfinity;
  return scale == 0 ? coefficient : sign(coefficient) * std::exp(scale + std::log(std::abs(coefficient)));
}

Series operator*(const Series& a, const Series& b) {
  if (!a.defined || !b.defined) return undefined();
  Series product;
  if (a.is_zero() || b.is_zero()) return product;
  product.scale = a.scale + b.scale;
  product.remainder = larger(leading(a) + b.remainder, leading(b) + a.remainder);
  for (int i = 0; i < a.count; ++i) {
    for (int j = 0; j < b.count; ++j)
      include(product, {a.terms[i].rank + b.terms[j].rank, a.terms[i].coefficient * b.terms[j].coefficient});
  }
  return balanced(product);
}

Series apply(Op op, const Series& a, const Series& b) {
  // clang-format off
  switch (op) {
    case Op::kHold: return a;
    case Op::kNegate: return -a;
    case Op::kSqrt: return raise(a, 0.5);
    case Op::kExp: return exponential(a);
    case Op::kLog: return logarithm(a);
    case Op::kSin: return sinusoid(a, 0);
    case Op::kCos: return sinusoid(a, 1);
    case Op::kTan: return sinusoid(a, 0) / sinusoid(a, 1);
    case Op::kSinh: return Series(0.5) * (exponential(a) + -exponential(-a));
    case Op::kCosh: return Series(0.5) * (exponential(a) + exponential(-a));
    case Op::kTanh: return apply(Op::kSinh, a, b) / apply(Op::kCosh, a, b);
    case Op::kAdd: return a + b;
    case Op::kSubtract: return a + -b;
    case Op::kMultiply: return a * b;
    case Op::kDivide: return a / b;
    case Op::kPower: return general_power(a, b);
    case Op::kLogTo: return logarithm(b) / logarithm(a);
    case Op::kPowerLog: return b * logarithm(a);
    case Op::kPowerSlope: return b * general_power(a, b + Series(-1));
    default: return by_value(op, a);
  }
  // clang-format on
}

}  // namespace kinsens
