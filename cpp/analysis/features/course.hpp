#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "analysis/features/courses.hpp"

namespace kinsens {

// A place on a signal's course, and how it moves along a column.
struct Mark {
  enum class Kind : uint8_t {
    kFixed,
    kCrossing,  // it stays at the signal's height
    kTurn,      // it stays where the signal's rate is zero
    kBefore,    // it moves with a jump, or is the start
    kAfter,
  };

  double time;
  Kind kind;
  int signal;

  auto operator<=>(const Mark&) const = default;
};

struct Summit {
  Mark mark;
  double height;
  double error;      // of the height
  double vagueness;  // of the time; infinite if no place on a plateau stands out
  // Where the signal is as high. A column that moves these differently leaves the summit no derivative.
  std::vector<Mark> rivals;
};

// Where a signal passes a level.
struct Crossing {
  Mark mark;
  bool rises;
  double rate;  // unless it jumps
};

// One signal, times a sign, cut at its turns and jumps into parts that each go one way.
class Course {
 public:
  Course(const Courses& courses, int signal, double sign);

  // From the start to the events at `time`.
  [[nodiscard]] Course until(double time) const;
  [[nodiscard]] Mark start() const { return mark_of(0); }
  [[nodiscard]] double first_value() const { return knots_.front().value; }
  [[nodiscard]] Summit summit() const;
  [[nodiscard]] std::vector<Crossing> crossings(double level) const;

 private:
  struct Knot {
    double time;
    double value;
    double error;
    const Courses::Piece* piece;  // that leads here; none after a jump
    Mark::Kind kind;
  };
  // A stretch at or above some level, with its first and last knot.
  struct Span {
    size_t first;
    size_t last;
    double from;
    double to;

    [[nodiscard]] double length() const { return to - from; }
  };

  Course(int signal, double sign, double wavering) : signal_(signal), sign_(sign), wavering_(wavering) {}
  [[nodiscard]] double error_in(const Courses::Piece& piece) const;
  void add_piece(const Courses::Piece& piece);
  [[nodiscard]] Knot knot_in(const Courses::Piece& piece, double time, Mark::Kind kind) const;
  [[nodiscard]] Mark mark_of(size_t knot) const { return {knots_[knot].time, knots_[knot].kind, signal_}; }
  [[nodiscard]] double rate(const Courses::Piece& piece, double time) const;
  [[nodiscard]] double passage(size_t knot, double level) const;
  [[nodiscard]] Span around(size_t knot, double level) const;
  [[nodiscard]] std::vector<size_t> highest_of_each_span(double level) const;
  [[nodiscard]] Summit summit_at(size_t knot, double error) const;
  [[nodiscard]] Summit plateau(size_t knot, double error, Span near, Span wide) const;
  [[nodiscard]] bool jumps_after(size_t knot, double error) const;
  [[nodiscard]] bool is_corner(size_t knot, double error, double least_rate) const;

  int signal_;
  double sign_;
  double wavering_;
  std::vector<Knot> knots_;
};

}  // namespace kinsens
