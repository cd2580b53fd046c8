#pragma once

#include <vector>

#include "model/tape.hpp"

namespace kinsens {

// The parts of some formulas that can make a brief pulse: curved functions of time alone, and sharp ones of a
// state. They are the first stage of the tape.
struct Inputs {
  struct Input {
    int slot;
    int reader;  // it is in use if this slot is
    bool reads_state;
    int exponent;  // if it is sharp only while an exponent is large, the slot of that; or else -1
  };

  Inputs() = default;
  Inputs(Graph& graph, std::vector<Node> roots);

  Tape tape;
  std::vector<Input> list;
  std::vector<int> formulas;  // the slots of those that hold an input
};

}  // namespace kinsens
