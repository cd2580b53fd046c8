#pragma once

#include <array>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/operations.hpp"

namespace kinsens {

// A numerical method could not reach its answer. The message names the cause and the way out.
struct Failure : std::runtime_error {
  explicit Failure(const std::string& message, double reached = kNaN)
      : std::runtime_error(message), time(reached) {}

  double time;           // NaN where it has no meaning
  int times_done = 0;    // how many output times have their results
  bool stalled = false;  // the steps collapsed or ran out, which other tolerances may cure
  // If a rate is not a number: which, and where, so that the caller can find the formula at fault.
  int flux = -1;
  std::vector<double> state;
  std::vector<double> parameters;
};

inline std::string format_number(double number) {
  std::array<char, 32> text{};
  static_cast<void>(std::snprintf(text.data(), text.size(), "%.6g", number));
  return text.data();
}

}  // namespace kinsens
