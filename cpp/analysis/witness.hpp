#pragma once

#include "analysis/scales.hpp"

namespace kinsens {

// Takes more from a run than its readings. The run may be repeated, and then begins anew.
class Witness {
 public:
  Witness() = default;
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  virtual ~Witness() = default;

  // Before the start: sets the integrator's hooks.
  virtual void begin(Integrator& integrator) = 0;
  // After the events of the start.
  virtual void started(const Snapshot& /*snapshot*/) {}
  // At each of the times.
  virtual void read(const Snapshot& /*snapshot*/) {}
  // At the end. It may throw a Refinement.
  virtual void judge(const Scales& /*scales*/, const Integrator& /*integrator*/) {}
};

}  // namespace kinsens
