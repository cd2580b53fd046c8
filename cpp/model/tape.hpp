#pragma once

#include <span>
#include <vector>

#include "linalg/panel.hpp"
#include "model/graph.hpp"
#include "model/interval.hpp"

namespace kinsens {

// The values of the leaves.
struct Point {
  double time = 0;
  std::span<const double> state;
  std::span<const double> parameters;
  std::span<const double> branches;
  // How far below zero each state can be by integration error alone. May be empty.
  std::span<const double> noise;
};

using Registers = AlignedVector;

// A value in some registers, as a fixed and a varying factor.
struct Product {
  int fixed;
  int core;

  auto operator<=>(const Product&) const = default;
};

// Nodes of a graph as a flat program on registers, which the caller owns. Operations are sorted by depth and
// then by kind, so that a run of them is one plain loop.
class Tape {
 public:
  struct Instruction {
    Op op;
    std::array<int, 3> arguments;  // slots
  };

  Tape() = default;
  // Stage k computes what stages[k] needs beyond the stages before it. What does not vary is hoisted.
  Tape(Graph& graph, const std::vector<std::vector<Node>>& stages);

  [[nodiscard]] int slot(Node node) const;
  [[nodiscard]] Registers registers() const { return initial_; }
  // With these, the leaves that are loaded are those of a batch too, and every lane is run.
  [[nodiscard]] Registers batch_registers() const;
  [[nodiscard]] const std::vector<int>& states_read() const { return states_; }
  [[nodiscard]] const std::vector<int>& parameters_read() const { return parameters_; }
  [[nodiscard]] bool reads_branch(int branch) const { return std::ranges::binary_search(branches_, branch); }
  [[nodiscard]] const Tables& tables() const { return *tables_; }

  // The time is in the first register, and states_read() follow.
  static constexpr int kTimeSlot = 0;
  static constexpr int kFirstStateSlot = 1;
  // This register holds 1.
  [[nodiscard]] int one_slot() const { return one_slot_; }

  // The results from this register on change with the time or the state.
  [[nodiscard]] int first_varying_slot() const {
    return first_result_ + (runs_.front().empty() ? 0 : runs_.front().back().end);
  }

  // Loads the parameters and branches, and computes what depends on them alone.
  void load_fixed(Registers& registers, const Point& point) const;
  void load_varying(Registers& registers, double time, const double* state) const;
  void run(Registers& registers, int stage) const;
  void run(std::vector<Interval>& registers, int stage) const;
  // The same for one result.
  void enclose(std::vector<Interval>& registers, int slot) const;

  [[nodiscard]] Instruction instruction(int slot) const;
  // The roots and all that they read, in increasing order.
  [[nodiscard]] std::vector<int> cone(std::span<const int> roots) const;
  // Which registers the `roots` depend on: through the branches that the fixed conditions in `registers`
  // select, and past no fixed factor that is zero both there and in `moved`.
  [[nodiscard]] std::vector<bool> in_use(const Registers& registers, const Registers& moved,
                                         std::span<const int> roots) const;

  // Sets the states that are negative within their noise to zero. Returns whether there were any.
  bool clamp_noise(Registers& registers, std::span<const double> noise) const;

 private:
  struct Run {
    Op op;
    int begin;
    int end;
  };

  [[nodiscard]] int lanes_of(const Registers& registers) const {
    return registers.size() == ops_.size() ? 1 : kBatch;
  }
  void execute(Registers& registers, const std::vector<Run>& runs) const;
  template <int Lanes>
  void execute(double* registers, const std::vector<Run>& runs) const;

  std::vector<Node> nodes_;  // increasing
  std::vector<int> slots_;   // of nodes_
  std::vector<Op> ops_;      // of the slots
  std::vector<int> states_;
  std::vector<int> parameters_;
  std::vector<int> branches_;
  int one_slot_ = 0;
  int first_result_ = 0;  // instruction i writes register first_result_ + i
  std::array<std::vector<int>, 3> operands_;
  std::vector<std::vector<Run>> runs_;  // the hoisted ones, then each stage's
  Registers initial_;
  std::shared_ptr<const Tables> tables_;
};

}  // namespace kinsens
