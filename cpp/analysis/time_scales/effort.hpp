#pragma once

#include "model/model.hpp"

namespace kinsens {

// What the parts of a reduced model cost, in units of about a microsecond. They are counted, and never timed,
// so that no result depends on the machine.
class Effort {
 public:
  Effort(const Model& model, int rank)
      : states_(model.state_count()),
        rank_(rank),
        entries_(model.jacobian_pattern.entries() + model.flux_effects.entries()) {}

  [[nodiscard]] double of_full_run(long steps) const { return 100 + static_cast<double>(steps) * of_step(0); }
  // With its share of the factorizations. With algebraic equations, those are dense.
  [[nodiscard]] double of_step(int fast) const {
    const double dense = 2 + states_ * states_ * (0.005 + 0.0001 * states_);
    return 0.7 + 0.015 * states_ + 0.001 * entries_ + (fast > 0 ? dense : 0);
  }
  [[nodiscard]] double of_split() const { return 8 + rank_ * rank_ * (0.3 + 0.006 * rank_); }
  // Of Manifold::factor().
  [[nodiscard]] double of_factors(int fast) const {
    return 1 + 0.0003 * fast * (entries_ + fast * (states_ + fast));
  }

 private:
  double states_;
  double rank_;
  double entries_;
};

}  // namespace kinsens
