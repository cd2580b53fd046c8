#include "solver/dense_trajectory.hpp"

namespace kinsens {

void DenseTrajectory::append(double from, double to, Stepper& stepper, const Integrator& integrator) {
  const Snapshot& held = integrator.snapshot();
  const size_t events = integrator.event_history().size();
  if (segments_.empty() || events != events_ || held.periods.size() != periods_left_ ||
      !std::ranges::equal(segments_.back().branches, held.branches, same_branch)) {
    segments_.push_back({static_cast<int>(pieces_.size()), held.branches, held.parameters});
    events_ = events;
    periods_left_ = held.periods.size();
    bytes_ += sizeof(double) * (held.branches.size() + held.parameters.size());
  }
  states_ = held.shape.states;
  pieces_.push_back({from, to, static_cast<int>(segments_.size()) - 1, {}});
  stepper.polynomial(pieces_.back().polynomial,
                     with_columns_ ? held.shape.size() : held.shape.panel_offset());
  bytes_ += sizeof(double) * pieces_.back().polynomial.coefficients.size();
}

int DenseTrajectory::piece_at(double time) const {
  const auto found = std::ranges::lower_bound(pieces_, time, {}, &Piece::to);
  return static_cast<int>(std::min(found - pieces_.begin(), std::ssize(pieces_) - 1));
}

}  // namespace kinsens
