#pragma once

#include <vector>

#include "analysis/features/located.hpp"
#include "analysis/report.hpp"

namespace kinsens {

// Reads, from a run with columns, how those change the signals at the marks and how they move the marks.
class MarkReader final : public Witness {
 public:
  MarkReader(const Model& model, const Features& features, const Located& located, int columns);

  void begin(Integrator& integrator) override;
  void started(const Snapshot& snapshot) override;

  // Writes the derivatives of the features, from column `first` on, and reports the columns that lack any.
  void write(const ResponseArrays& arrays, int first, RunReport& report) const;

 private:
  using Numbered = std::pair<Mark, int>;
  // The marks on one jump. The jumps of this run are at slightly other times, so the nearest counts.
  struct Instant {
    double time;
    std::vector<Numbered> marks;
    bool needs_before = false;
    double matched = kNaN;
  };

  [[nodiscard]] double* height(int mark) { return &heights_[static_cast<size_t>(mark) * columns_]; }
  [[nodiscard]] double* motion(int mark) { return &motions_[static_cast<size_t>(mark) * columns_]; }
  void read_step(double to, Stepper& stepper, const Snapshot& held);
  [[nodiscard]] std::span<Instant> instants_about(double time);
  void read_jump(const Snapshot& after, std::span<const double> timing);
  void read_side(const Instant& instant, Mark::Kind side, const Snapshot& at, std::span<const double> timing);
  void tangent_at(double time, int signal, double* row);
  [[nodiscard]] bool is_stiff(double time, int signal);
  void read_turn(const Numbered& turn);
  [[nodiscard]] double derivative(const Located::Feature& feature, int column) const;
  [[nodiscard]] bool agree(const Located::Tied& tied, int column) const;

  const Model& model_;
  const Features& features_;
  const Located& located_;
  int columns_;
  Evaluator evaluator_;
  Dynamics dynamics_;
  std::vector<Numbered> within_steps_;  // in order of time
  size_t done_ = 0;
  std::vector<Instant> instants_;
  std::vector<double> heights_;  // [mark, column]
  std::vector<double> motions_;
  std::vector<double> slowness_;  // of a crossing: 1 / (dy/dt)
  std::vector<double> column_noise_;
  Snapshot before_;                 // the last jump
  const Snapshot* held_ = nullptr;  // has the parameters of the step in hand
  AlignedVector data_;              // like its own, at a time within that step
  StepPolynomial step_;
  std::vector<double> rates_;
};

}  // namespace kinsens
