#include "solver/by_lane.hpp"

namespace kinsens {

ByLane::ByLane(const Model& single) : single_(single), snapshots_(kBatch), rates_(single.state_count()) {
  for (int lane = 0; lane < kBatch; ++lane) dynamics_.emplace_back(single);
}

void ByLane::hold(const Snapshot& batch) {
  for (int lane = 0; lane < kBatch; ++lane) {
    Snapshot& own = snapshots_[lane];
    if (!is_current_) {
      own = Snapshot(single_, batch.shape.columns);
      take_lane(batch.parameters, lane, own.parameters);
      take_lane(batch.parameter_tangents, lane, own.parameter_tangents);
      take_lane(batch.branches, lane, own.branches);
      own.column_noise = batch.column_noise;
      dynamics_[lane].set_directions(own);
    }
    own.noise.resize(batch.noise.size() / kBatch);
    take_lane(batch.noise, lane, own.noise);
  }
  is_current_ = true;
}

bool ByLane::fail(int lane, double time, std::optional<Failure>& trouble) const {
  trouble = dynamics_[lane].trouble();
  if (!trouble) trouble.emplace("the rates overflow", time);
  trouble->lane = lane;
  return false;
}

bool ByLane::rates(double time, const double* state, double* rates, std::optional<Failure>& trouble) {
  for (int lane = 0; lane < kBatch; ++lane) {
    const std::span<double> own = snapshots_[lane].state();
    take_lane(state, lane, own);
    if (!dynamics_[lane].rates(time, own.data(), rates_.data())) return fail(lane, time, trouble);
    put_lane(rates_, lane, rates);
  }
  return true;
}

bool ByLane::linearize(double time, const double* state, const double* panel, SparseMatrix& jacobian,
                       std::span<double> drive, std::optional<Failure>& trouble) {
  for (int lane = 0; lane < kBatch; ++lane) {
    Snapshot& own = snapshots_[lane];
    Dynamics& dynamics = dynamics_[lane];
    const size_t width = panel != nullptr ? own.shape.width() : 0;
    const auto row = [&](size_t i) { return (kBatch * i + lane) * width; };
    take_lane(state, lane, own.state());
    for (int i = 0; i < own.shape.rows && width > 0; ++i) std::copy_n(panel + row(i), width, own.row(i));
    if (!dynamics.linearize(time, own.data.data(), panel != nullptr ? own.row(0) : nullptr))
      return fail(lane, time, trouble);
    put_lane(dynamics.jacobian().value, lane, jacobian.value);
    for (int i = 0; i < own.shape.rows && width > 0; ++i)
      std::copy_n(dynamics.drive() + i * width, width, &drive[row(i)]);
  }
  return true;
}

}  // namespace kinsens
