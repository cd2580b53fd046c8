#pragma once

#include <span>
#include <vector>

#include "analysis/adjoint/forward_pass.hpp"

namespace kinsens {

// Weights of the outputs at the times, by their places in [time, output].
using Readout = SparseVector;

// Takes the gradients of some readouts back through a journal, as the columns of a panel. It does the jumps,
// and leaves the stretches between them to a derived class, which keeps the gradients by the stepper's
// columns.
class BackwardPass {
 public:
  BackwardPass(const ForwardPass& forward, std::span<const Readout> readouts, const Settings& settings);
  BackwardPass(const BackwardPass&) = delete;
  BackwardPass& operator=(const BackwardPass&) = delete;
  virtual ~BackwardPass() = default;

  // Ends with the gradients by the state and the parameters at the start.
  void run(Cancellation& cancellation);

  PanelShape shape;
  AlignedVector by_state;  // of the snapshot
  std::vector<double> by_parameter;
  StepCounts counts;

 protected:
  virtual void undo(const Journal::Step& step) = 0;
  // Moves by_state into the stepper's gradients, and for a restart the other way.
  virtual void undo(const Journal::Load& load) = 0;
  virtual void undo_restart(double time) = 0;

  // Makes transposed_ that of J. A slope may be infinite by a state that the `probes` do not move.
  bool linearize(double time, const double* state, const double* probes);
  // sums[parameter, column] += weight panel' N dv/dp, at the point of the last linearize().
  void add_drive(double time, const double* state, const double* panel, double weight, double* sums);
  [[nodiscard]] const Dynamics& dynamics() const { return dynamics_; }
  [[nodiscard]] const std::optional<Failure>& trouble() const { return dynamics_.trouble(); }

  const Model& model_;
  const ForwardPass& forward_;
  const Settings& settings_;
  const PanelKernels& kernels_;
  std::vector<double> scales_;  // of each readout
  SparseMatrix transposed_;
  std::optional<SparseMatrix> transposed_mass_;  // after linearize(), with algebraic equations

 private:
  [[nodiscard]] double* row_of(Assignment::Target leaf);
  [[nodiscard]] double* row_of(Journal::Variable variable);
  void undo(const Journal::Restart& restart);
  void undo(const Journal::Reading& reading);
  void undo(const Journal::Sum& sum);
  void undo(const Journal::Write& write);
  void undo(const Journal::Shift& shift);
  void undo(const Journal::Settling& settling);

  struct Source {
    int place;
    int column;
    double weight;
  };

  std::vector<Source> sources_;  // those that are still to come, in order of their places
  bool has_begun_ = false;
  Snapshot held_;  // the parameters and the branches of the stretch in hand
  bool held_is_new_ = true;
  Dynamics dynamics_;
  std::vector<int> entries_of_j_;  // for those of its transpose
  std::vector<FluxSlope> slopes_;
  std::vector<double> slope_values_;
  AlignedVector by_flux_;
  std::vector<double> by_variable_;
};

}  // namespace kinsens
