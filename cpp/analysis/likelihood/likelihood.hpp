#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analysis/likelihood/terms.hpp"
#include "analysis/report.hpp"

namespace kinsens {

enum class GradientMethod : uint8_t { kCheaper, kForward, kAdjoint };

struct TrialFailure : Failure {
  TrialFailure(const Failure& failure, int index) : Failure(failure), trial(index) {}

  int trial;
};

struct LikelihoodReport {
  using Remark = std::pair<int, std::string>;  // about a trial

  RunReport work;
  int adjoint_trials = 0;
  std::vector<Remark> cautions;
  std::map<int, Remark> lacking;  // the parameters that have lost a derivative
};

// The terms of the negative log-likelihood, and the derivatives that `arrays` has room for. Threads take
// trials, and no number depends on how many there are. It throws a TrialFailure.
LikelihoodReport evaluate_likelihood(const Problem& problem, std::span<const double> parameters,
                                     GradientMethod method, const Settings& settings,
                                     const LikelihoodArrays& arrays, Cancellation& cancellation);

}  // namespace kinsens
