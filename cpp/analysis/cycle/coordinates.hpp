#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "analysis/long_run.hpp"

namespace kinsens {

// What has to return to its value after a lap, each divided by its scale: the independent states, and the
// parameters that the lap's events assign. A passive state is among them only if an event assigns it.
class Coordinates {
 public:
  struct Coordinate {
    Assignment::Target leaf;
    double scale = 1;
    bool is_stamp = false;   // a parameter that takes the time of an event; its lead over the time returns
    bool may_count = false;  // a parameter or a passive state, which events may only add to
  };

  Coordinates() = default;
  // The totals that the events which have `fired` change are not kept.
  Coordinates(const LongRun& long_run, const Reduction& reduction, std::span<const int> fired);

  [[nodiscard]] int size() const { return static_cast<int>(list.size()); }
  [[nodiscard]] bool is_in_a_law(int index) const {
    return std::ranges::count(laws_.rows.index, list[index].leaf.index) > 0;
  }
  // Takes a counter out.
  void leave_out(int index);

  // These turn changes of a snapshot into changes of the coordinates.
  [[nodiscard]] Eigen::VectorXd difference(const Snapshot& to, const Snapshot& from) const;
  [[nodiscard]] Eigen::VectorXd velocity(std::span<const double> rates) const;
  [[nodiscard]] Eigen::VectorXd column(const Snapshot& snapshot, int column) const;
  // And these add such changes to a snapshot, with the dependent states.
  void move(const Eigen::VectorXd& change, Snapshot& snapshot) const;
  void move_column(const Eigen::VectorXd& change, Snapshot& snapshot, int column) const;

  std::vector<Coordinate> list;  // the states come first
  std::vector<int> left_out;     // the states that need not return

 private:
  [[nodiscard]] std::vector<double> of_states(const Eigen::VectorXd& change) const;

  EchelonBasis laws_;  // those that are kept, with the dependent states as pivots
};

}  // namespace kinsens
