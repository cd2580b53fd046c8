#pragma once

#include <vector>

#include "solver/integrator.hpp"

namespace kinsens {

// A run kept as the polynomial of each step, so that it can be read at any time and in any order.
class DenseTrajectory {
 public:
  // A stretch on which the equations are smooth. Each but the first begins with a jump: of a switch, by
  // events, or at the start of a period. The pieces on its two sides have the solution before and after.
  struct Segment {
    int first_piece;
    std::vector<double> branches;
    std::vector<double> parameters;
  };
  struct Piece {
    double from;
    double to;
    int segment;
    StepPolynomial polynomial;
  };

  // With columns the polynomials hold a snapshot's whole data, and otherwise its state.
  explicit DenseTrajectory(bool with_columns = false) : with_columns_(with_columns) {}

  // Takes what the integrator hands to its recorder.
  void append(double from, double to, Stepper& stepper, const Integrator& integrator);

  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  // The piece that ends at `time` or holds it.
  [[nodiscard]] int piece_at(double time) const;
  // At a jump, from before it.
  [[nodiscard]] StepPolynomial::Sample at(double time) const {
    return pieces_[piece_at(time)].polynomial.sample(time, states_);
  }
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  bool with_columns_;
  int states_ = 0;
  std::vector<Piece> pieces_;
  std::vector<Segment> segments_;
  size_t events_ = 0;  // so far
  size_t periods_left_ = 0;
  size_t bytes_ = 0;
};

}  // namespace kinsens
