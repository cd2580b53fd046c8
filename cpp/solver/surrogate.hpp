#pragma once

#include "solver/equations.hpp"
#include "solver/snapshot.hpp"

namespace kinsens {

// Equations over a model's states that the integrator follows in place of the model's own, such as a reduced
// model. They hold for a stretch of time, and are then made anew. They carry no columns.
class Surrogate : public Equations {
 public:
  // A stretch begins at the snapshot, which outlives it. This may move the state.
  virtual void begin(Snapshot& snapshot) = 0;
  // Sees the end of each step. Returns whether the stretch ends there.
  virtual bool expired(const Snapshot& snapshot) = 0;
  // No step was possible. Returns whether a new stretch, from the end of the last step, may do better.
  virtual bool retreat() = 0;
};

}  // namespace kinsens
