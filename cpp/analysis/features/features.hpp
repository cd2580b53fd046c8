#pragma once

// A feature is an output that is read off the whole course of a formula, its signal, up to each time.
// A run of the state alone locates it. Its derivative is then a sum over a few marks on that course.
//
// The model has the integral of each signal as a state. So the steps resolve the signal, its kinks and jumps
// are switches, and its area is an output like any other.

#include <cstdint>
#include <string>
#include <vector>

#include "model/model.hpp"

namespace kinsens {

// A peak's time comes from the first derivative of the steps' polynomials, and its motion from the second.
// These have fewer digits than the values, so the runs are tighter than rtol by this factor.
constexpr double kTighteningForFeatures = 1e-2;

struct Features {
  enum class Kind : uint8_t { kPeak, kTimeOfPeak, kTrough, kTimeOfTrough, kWidth };
  struct Request {
    int output;
    int signal;
    Kind kind;
  };

  // The last fluxes of the model are the signals, one for each of the `labels`.
  Features(Graph& graph, const ModelSpec& model, std::vector<std::string> labels,
           std::vector<Request> wanted);

  std::vector<std::string> names;
  std::vector<Request> requests;  // in order of their signals
  Functions signals;              // on the model's branches
  bool are_affine = true;         // in the states
};

}  // namespace kinsens
