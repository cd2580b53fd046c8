#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/likelihood/problem.hpp"

namespace kinsens {

// What a trial has given.
struct Outcome {
  std::vector<int> columns;  // the estimated parameters that it can depend on
  std::vector<double> values;
  std::vector<double> resolution;
  std::vector<double> coefficients;    // [time, output, column], from a forward run
  std::map<int, std::string> lacking;  // the parameters that have lost a derivative, each with the reason
};

// The experiment of a trial at these values of the parameters. With `differentiated` it has directions, whose
// parameters become the outcome's columns. `rest` is the outcome of its equilibration, if it has one.
Experiment set_up(const Problem& problem, const Trial& trial, std::span<const double> parameters,
                  bool differentiated, const Outcome* rest, Outcome& outcome);

}  // namespace kinsens
