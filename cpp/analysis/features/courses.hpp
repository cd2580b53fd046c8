#pragma once

#include <vector>

#include "analysis/features/features.hpp"
#include "analysis/witness.hpp"

namespace kinsens {

// The signals along a run of the state alone, as a polynomial for each step.
class Courses final : public Witness {
 public:
  struct Piece {
    double from;
    double to;
    StepPolynomial polynomial;  // two more rows follow its coefficients

    [[nodiscard]] double error(int signal) const {
      return polynomial.coefficient(polynomial.order + 1, signal);
    }
    // What the floors of the states allow.
    [[nodiscard]] double floor(int signal) const {
      return polynomial.coefficient(polynomial.order + 2, signal);
    }
  };
  // The start, or a switch or an event, with the signals after it.
  struct Jump {
    double time;
    size_t next_piece;
    std::vector<double> values;
  };

  // `accuracy` is the relative error that a signal is taken to have.
  Courses(const Features& features, const Settings& settings, double accuracy);

  void begin(Integrator& integrator) override;
  void started(const Snapshot& snapshot) override { add_jump(snapshot); }
  void read(const Snapshot& snapshot) override;
  void judge(const Scales& scales, const Integrator& integrator) override;

  std::vector<Piece> pieces;
  std::vector<Jump> jumps;
  double diverged_at = kInfinity;  // the first of the times that the run no longer holds

 private:
  void add_jump(const Snapshot& after);
  void add_piece(double from, double to, Stepper& stepper, const Snapshot& held);
  void map_linearly(StepPolynomial& signals, double to) const;
  void interpolate(StepPolynomial& signals, Point point);

  const Features& features_;
  const Settings& settings_;
  double accuracy_;
  Evaluator evaluator_;
  StepPolynomial step_;
  AlignedVector state_;
  size_t bytes_ = 0;
};

}  // namespace kinsens
