#pragma once

#include <vector>

#include "linalg/kernels.hpp"
#include "linalg/panel.hpp"
#include "model/interval.hpp"

namespace kinsens {

// The state over one step, as sum_k coefficients[k] ((t - end) / length)^k.
struct StepPolynomial {
  struct Sample {
    std::vector<double> state;
    // The polynomial's derivative. The rates would multiply a fast state's error by its eigenvalue.
    std::vector<double> velocity;
  };
  struct Bounds {
    Interval value;
    Interval rate;
  };

  [[nodiscard]] double coefficient(int k, int state) const { return coefficients[k * stride + state]; }
  [[nodiscard]] double at(double time, int state) const;
  // All `stride` numbers.
  void evaluate(double time, const Kernels& kernels, double* values) const;
  [[nodiscard]] Sample sample(double time, int states) const;
  // Bounds on the value alone, from the end of the step onwards.
  [[nodiscard]] Interval range(double from, double to, int state) const;
  [[nodiscard]] Bounds between(double from, double to, int state) const;

  double end = 0;
  double length = 1;
  int order = 0;
  size_t stride = 0;  // between two coefficients of one state
  AlignedVector coefficients;
};

}  // namespace kinsens
