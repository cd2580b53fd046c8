#pragma once

#include <complex>
#include <span>
#include <vector>

#include "analysis/experiment.hpp"
#include "analysis/report.hpp"

namespace kinsens {

struct CycleRequest {
  const Outputs* forcing = nullptr;  // the period of rates and triggers that read the time, as a formula
  int reference = -1;                // the state that marks phase 0 of a free cycle; -1 leaves the choice
  int points = 2;                    // evenly spaced phases, from 0 to 1
  int harmonics = 0;
};

// The caller's arrays, in row-major order. An output is the real part of sum_n fourier[n] exp(2 pi i n
// phase).
struct CycleArrays {
  double* values;                             // [phase, output]
  double* resolution;                         // likewise
  double* coefficients;                       // [phase, output, column]
  double* period_sensitivity;                 // [column]
  double* extremes;                           // [minimum or maximum, output]
  double* extreme_sensitivity;                // [minimum or maximum, output, column]
  std::complex<double>* fourier;              // [harmonic, output]
  std::complex<double>* fourier_sensitivity;  // [harmonic, output, column]
  double* peak_phase;                         // [output]
  double* peak_phase_sensitivity;             // [output, column]
  double* phase_response;  // [phase, state], of the independent ones, in their own units; not if forced
  double* parameter_phase_response;  // [phase, column]; likewise
};

struct CycleReport {
  double period = 0;
  std::vector<std::complex<double>> multipliers;
  int reference = -1;
  std::vector<int> independent;  // the states
  std::vector<bool> repeating;   // of each output; the numbers of the others mean nothing
  long steps = 0;
  std::map<int, std::string> ties;       // as in a RunReport
  std::map<int, std::string> unsettled;  // likewise
  std::vector<std::string> cautions;
};

// The stable cycle that the model settles on, and its derivatives at fixed phase.
// The outputs must have no jumps of their own. The experiment's times are not read.
CycleReport limit_cycle(const Experiment& experiment, const CycleRequest& request, const Settings& settings,
                        const CycleArrays& arrays, Cancellation& cancellation);

}  // namespace kinsens
