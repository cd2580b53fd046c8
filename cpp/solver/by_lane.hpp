#pragma once

#include <deque>

#include "solver/dynamics.hpp"

namespace kinsens {

// The equations of a batch where they are not finite as they stand. Each lane then gets the care that a
// single sample does. If one fails even so, `trouble` names it.
class ByLane {
 public:
  explicit ByLane(const Model& single);

  // The parameters have changed.
  void forget() { is_current_ = false; }
  void hold(const Snapshot& batch);

  bool rates(double time, const double* state, double* rates, std::optional<Failure>& trouble);
  bool linearize(double time, const double* state, const double* panel, SparseMatrix& jacobian,
                 std::span<double> drive, std::optional<Failure>& trouble);

 private:
  bool fail(int lane, double time, std::optional<Failure>& trouble) const;

  const Model& single_;
  std::vector<Snapshot> snapshots_;
  std::deque<Dynamics> dynamics_;
  std::vector<double> rates_;
  bool is_current_ = false;
};

}  // namespace kinsens
