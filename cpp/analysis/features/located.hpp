#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/features/course.hpp"

namespace kinsens {

// The features of one run, each with its derivative as a sum over marks.
struct Located {
  // Weights of how a column changes the signal at a mark, and how it moves the mark.
  struct Term {
    int mark;
    double of_height;
    double of_time;
  };
  // The derivative exists only if a column changes the signal alike at all these marks.
  struct Tied {
    std::vector<int> marks;
    double error;  // of the signal there
  };
  struct Feature {
    size_t place;  // [time, output]
    int signal;
    double value;
    double resolution;
    std::vector<Term> terms;
    int tied;
  };

  // `outputs` is the length of a row of the places.
  Located(const Features& features, const Courses& courses, std::span<const double> times, size_t outputs,
          Cancellation& cancellation);

  std::vector<Feature> list;
  std::vector<Tied> ties;
  std::map<Mark, int> marks;  // with their numbers
  std::string caution;
  double end;

 private:
  int number(const Mark& mark);
  Feature of_summit(Features::Kind kind, const Summit& summit);
  Feature width(const Course& course, const Summit& peak, double until);
};

}  // namespace kinsens
