#pragma once

#include <array>

#include "model/operations.hpp"

namespace kinsens {

// A quantity near a point where floating point fails it, as the first terms of its expansion in an
// infinitesimal e > 0: exp(scale) (sum of c e^order ln(1/e)^logs + a remainder). Orders need not be whole,
// and the scale keeps what would overflow.
struct Series {
  static constexpr int kTerms = 4;

  // How fast a term vanishes.
  struct Rank {
    double order = 0;
    double logs = 0;
  };
  struct Term {
    Rank rank;
    double coefficient = 0;
  };

  Series() = default;
  // value + slope e^order. An infinite value is beyond every order that a formula gives.
  explicit Series(double value, double slope = 0, double order = 1);

  // As e goes to zero; NaN if the terms do not tell.
  [[nodiscard]] double limit() const;
  // Whether it is zero throughout the neighbourhood. Any product with it is.
  [[nodiscard]] bool is_zero() const { return defined && count == 0 && remainder.order == kInfinity; }

  std::array<Term, kTerms> terms{};  // the largest first
  int count = 0;
  Rank remainder{kInfinity, 0};
  double scale = 0;
  bool defined = true;
};

Series operator*(const Series& a, const Series& b);

// A smooth operation: one that is no step, comparison, lookup or selection.
Series apply(Op op, const Series& a, const Series& b);

}  // namespace kinsens
