#pragma once

#include <span>
#include <vector>

#include "analysis/readings.hpp"
#include "analysis/response.hpp"

namespace kinsens {

// A trajectory with no events, kept as the polynomial of each step, so that it can be read in any order.
class StoredTrajectory {
 public:
  struct Piece {
    double from;
    double to;
    int segment;  // the modes are the same throughout a segment
    StepPolynomial polynomial;
    bool has_dormant_input = false;  // see Integrator
  };

  // Integrates from `start`, which has no columns, to the last of `times`, and writes the values there to
  // `arrays`. Derivatives will be taken by the parameters in `moved`.
  StoredTrajectory(const Model& model, const Snapshot& start, std::span<const double> times,
                   const std::vector<bool>& moved, Readings& readings, const ResponseArrays& arrays,
                   const Settings& settings, Cancellation& cancellation);

  // The piece that ends at `time` or holds it.
  [[nodiscard]] int piece_at(double time) const;
  // Writes the state, padded, by the polynomial of the given piece.
  void read(int piece, double time, double* state) const;

  std::vector<Piece> pieces;
  std::vector<std::vector<double>> modes;  // of each segment
  std::vector<Snapshot> snapshots;         // at `times`
  std::vector<double> sizes;   // the largest magnitude of each state, or its guess if that is more
  std::vector<double> floors;  // each state's absolute tolerance
  double rtol = 0;             // lower than the user's if the model magnifies errors
  RunReport report;

 private:
  void record(double from, double to, Stepper& stepper, const Snapshot& held);

  const Kernels& kernels_;
  size_t numbers_ = 0;
};

}  // namespace kinsens
