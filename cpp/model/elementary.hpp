#pragma once

// exp, ln and powers with no branch, so that SIMD can run across the lanes of a batch. Each is within a few
// units of the last digit, times |n ln x| for a power, and gives NaN wherever the library has to be asked.

#include <bit>
#include <cstdint>
#include <numbers>

#include "model/operations.hpp"

namespace kinsens::elementary {

// ln 2 in two parts, of which the first has an exact product with any exponent.
constexpr double kLn2High = 0x1.62e42feep-1;
constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
// Adding this rounds a small number to a whole one, which then stands in the last bits.
constexpr double kRounder = 0x1.8p52;
constexpr unsigned kFractionBits = 52;

// x = k ln 2 + r with |r| <= ln 2 / 2, and Taylor's series for exp(r).
[[gnu::always_inline]] inline double exp(double x) {
  const double rounded = x * std::numbers::log2e + kRounder;
  const double k = rounded - kRounder;
  const double r = (x - k * kLn2High) - k * kLn2Low;
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double low = (1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120));
  const double middle = (1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880));
  const double high = (1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600 + r * (1. / 6227020800));
  const double series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
  const auto two_to_k = std::bit_cast<double>((std::bit_cast<uint64_t>(rounded) + 1023) << kFractionBits);
  return std::abs(x) < 700 ? series * two_to_k : kNaN;
}

// x = 2^k m with m within a factor of sqrt 2 of 1, and ln m = 2 atanh(s) for s = (m - 1) / (m + 1).
[[gnu::always_inline]] inline double log(double x) {
  constexpr auto kOne = std::bit_cast<uint64_t>(1.0);
  const auto bits = std::bit_cast<uint64_t>(x);
  const uint64_t exponent =
      (bits + (kOne - std::bit_cast<uint64_t>(std::numbers::sqrt2 / 2))) >> kFractionBits;
  const double k = std::bit_cast<double>(std::bit_cast<uint64_t>(kRounder) + exponent) - (kRounder + 1023);
  const auto m = std::bit_cast<double>(bits + kOne - (exponent << kFractionBits));
  const double s = (m - 1) / (m + 1);
  const double z = s * s;
  const double z2 = z * z;
  const double z4 = z2 * z2;
  const double low = (2. / 3 + z * (2. / 5)) + z2 * (2. / 7 + z * (2. / 9));
  const double middle = (2. / 11 + z * (2. / 13)) + z2 * (2. / 15 + z * (2. / 17));
  const double series = 2 * s + s * z * (low + z4 * (middle + z4 * (2. / 19 + z * (2. / 21))));
  const double value = k * kLn2High + (series + k * kLn2Low);
  const double if_normal = x >= std::numeric_limits<double>::min() ? value : kNaN;
  return x < kInfinity ? if_normal : kNaN;
}

// The whole powers that kinsens::power() multiplies out.
[[gnu::always_inline]] inline double small_power(double x, double n) {
  const double square = x * x;
  const double higher = n == 3 ? square * x : n == 4 ? square * square : kNaN;
  return n == 1 ? x : n == 2 ? square : higher;
}

[[gnu::always_inline]] inline double power(double x, double n) {
  const double value = exp(n * log(x));
  const double of_zero = n > 0 ? 0 : kNaN;
  return x == 0 ? of_zero : value;
}

}  // namespace kinsens::elementary
