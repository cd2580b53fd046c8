#pragma once

#include <array>

#include "analysis/adjoint/backward_pass.hpp"

namespace kinsens {

// The transpose of BDF on the steps of the run. Step n has M sum_j a_j S(n - j) = J S(n) + B.
// With g = 1 / a_0 and r(n) the gradient by S(n), its transpose is
//   (M - g J)' m = r(n),   r(n - j) -= g a_j M' m,   by the parameters: g B' m.
// A reading adds to r and needs no restart, so a sum over many times costs what one time does.
class TransposedSteps final : public BackwardPass {
 public:
  TransposedSteps(const ForwardPass& forward, std::span<const Readout> readouts, const Settings& settings);

 private:
  void undo(const Journal::Step& step) override;
  void undo(const Journal::Load& load) override;
  void undo_restart(double time) override;

  [[nodiscard]] AlignedVector& by_node(int number) { return by_node_[number % by_node_.size()]; }
  void add(double weight, const AlignedVector& panel, AlignedVector& sum) const;
  [[nodiscard]] double largest_term(const AlignedVector& gradient, const Journal::Step& step,
                                    int column) const;
  void require_digits(const AlignedVector& gradient, const Journal::Step& step) const;
  const AlignedVector& weighted_solution();
  [[nodiscard]] std::vector<double> sizes_of_unknowns(double gamma) const;
  [[nodiscard]] double excess(const AlignedVector& residual) const;
  [[nodiscard]] bool factor(double gamma, bool keeps_pattern);
  void correct(const AlignedVector& residual, double gamma, bool is_first);
  [[nodiscard]] bool iterate(const AlignedVector& right, double gamma, bool is_fresh);
  [[nodiscard]] bool solve(const AlignedVector& right, double gamma);

  std::array<AlignedVector, kMaxOrder + 1> by_node_;
  AlignedVector solution_;
  AlignedVector weighted_;
  AlignedVector residual_;
  AlignedVector work_;
  std::vector<double> inverse_sizes_;  // of the rows of S, at the step in hand
  std::vector<double> allowed_;        // of each column
  std::vector<double> magnitudes_;     // of each readout, or of its derivatives where those are larger
  ThresholdLu lu_;
  double threshold_;
  double factored_gamma_ = 0;  // zero if there are no factors
  double pattern_gamma_ = 0;
  int iterations_ = 0;  // of the last solve
  int fresh_iterations_ = 0;
};

}  // namespace kinsens
