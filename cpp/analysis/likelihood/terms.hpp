#pragma once

#include <span>
#include <vector>

#include "analysis/likelihood/setup.hpp"

namespace kinsens {

// The caller's arrays, in row-major order.
struct LikelihoodArrays {
  size_t rows;
  double* quantities;  // [Series::Quantity, row]
  double* resolution;  // [row], of the simulated value
  double* errors;      // [row], rough bounds on those of the terms
  double* gradient;    // [estimated], zero at first; may be null
  double* jacobians;   // [simulated or noise, row, estimated]; may be null
};

// The derivatives of the sum of a trial's terms. A term that is not finite is left out.
struct Slopes {
  std::vector<double> by_reading;    // [time, output]
  std::vector<double> by_parameter;  // [estimated], at fixed readings
  bool wants_digits = false;         // of a small reading, as a logarithm does
};

// Compares a trial's readings with its measurements, and fills their rows. Jacobians need its coefficients.
Slopes compare(const Problem& problem, const Trial& trial, std::span<const double> parameters,
               const Outcome& outcome, const LikelihoodArrays& arrays);

}  // namespace kinsens
