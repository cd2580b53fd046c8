#pragma once

// A problem of estimation, as it is lowered once: its models, the runs that it takes, and its measurements.

#include <optional>
#include <vector>

#include "analysis/experiment.hpp"

namespace kinsens {

// A model, with the places of the problem's parameters among its inputs.
struct Subject {
  // An input that takes a value from an equilibration, and one that is then 1. A trigger has one for both.
  struct Carried {
    int slot;
    int gate;
  };

  const Model& model;
  const LongRun* long_run;  // if a trial ends at rest
  std::vector<double> inputs;
  std::vector<int> slots;        // of each parameter
  std::vector<int> felt;         // the inputs that reach the states
  std::vector<Carried> carried;  // for each output of an equilibration, of which the states come first
};

// Measurements that share their formulas.
struct Series {
  // The functions. They read the problem's parameters, and as states the readings and then the numbers.
  enum Quantity : uint8_t { kSimulated, kNoise, kResidual, kTerm, kQuantities };

  const Functions& formulas;
  std::vector<int> readings;    // among the trial's outputs
  std::vector<int> rows;        // among all measurements
  std::vector<int> times;       // of each row, among the trial's
  std::vector<double> numbers;  // [row, number]: the measured value, and those of placeholders
};

// One run. Its times are all finite, or it has only the infinite one.
struct Trial {
  int subject;
  const Outputs& outputs;
  std::vector<double> times;
  Assignment settings;  // of inputs, from the parameters' inputs
  std::vector<Period> periods;
  std::vector<int> read;             // the inputs that reach its outputs and its periods
  std::optional<int> equilibration;  // the trial at whose end it starts
  std::vector<Series> series;        // none for an equilibration
};

struct Problem {
  int estimated = 0;  // these parameters come first
  std::vector<Subject> subjects;
  std::vector<Trial> trials;
};

}  // namespace kinsens
