#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "model/errors.hpp"
#include "model/operations.hpp"

namespace kinsens {

inline std::string format_number(double number) {
  std::array<char, 32> text{};
  static_cast<void>(std::snprintf(text.data(), text.size(), "%.6g", number));
  return text.data();
}

// What callers decide by. Messages are for people alone.
enum class Cause : uint8_t {
  kOther,
  kStepLimit,      // max_steps ran out
  kStepSize,       // the steps collapsed
  kNotFinite,      // a rate or its slope
  kEquilibration,  // there is no steady state to start from
  kEndless,        // a forcing rules a steady state out
};

// A numerical method could not reach its answer. The message names the cause and the way out.
struct Failure : std::runtime_error {
  explicit Failure(const std::string& message, double reached = kNaN, Cause why = Cause::kOther)
      : std::runtime_error(message), time(reached), cause(why) {}

  // Whether other tolerances might get further.
  [[nodiscard]] bool has_stalled() const { return cause == Cause::kStepLimit || cause == Cause::kStepSize; }
  [[nodiscard]] std::string sentence() const {
    const bool is_timed = !std::isnan(time) && cause != Cause::kEquilibration;
    return (is_timed ? "Stopped at t = " + format_number(time) + ": " : "") + what() + ".";
  }

  double time;  // NaN where it has no meaning
  Cause cause;
  int lane = -1;       // of a batch, if one is at fault
  int times_done = 0;  // how many output times have their results

  // If a rate is not a number: which, and where, so that the caller can find the formula at fault.
  int flux = -1;
  std::vector<double> state;
  std::vector<double> parameters;
};

}  // namespace kinsens
