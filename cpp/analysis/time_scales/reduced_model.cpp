#include "analysis/time_scales/reduced_model.hpp"

#include "analysis/time_scales/manifold.hpp"

namespace kinsens {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kStepsBetweenReviews = 10;
// Switches and events read y, which is therefore pulled to z this much faster than the fast modes decay.
constexpr double kPull = 1e3;
// What was given up stays so for this many of its time scales, and for at least this share of the run.
constexpr double kPauseInTimeScales = 5;
constexpr double kPauseShare = 0.01;
// Over less than this share of a fast time scale, rounding would pass for speed.
constexpr double kShortestInterval = 1e-6;

int fewer(int count) { return count - std::max(1, count / 8); }

// A constraint that suits a point.
struct Plan {
  Constraint constraint;
  VectorXd relaxed;
  double decay = 0;         // the slowest rate that it takes away
  bool fell_short = false;  // more was asked for, but had no stable solution
};

class ReducedModel final : public Surrogate {
 public:
  ReducedModel(const Model& model, const Reduction& reduction, const ReducedModelOptions& options,
               const Scales& scales, double horizon, Cancellation& cancellation)
      : model_(model),
        reduction_(reduction),
        options_(options),
        scales_(scales),
        horizon_(horizon),
        cancellation_(cancellation),
        is_smooth_(model.switches.empty() && model.events.empty()),
        finder_(model, reduction, options.criteria, cancellation),
        manifold_(model),
        candidate_(model),
        link_(MatrixXd::Zero(model.state_count(), reduction.size())),
        peaks_(model.state_count()) {
    const SparseMatrix& link = reduction.link;
    jacobian_.columns = link.rows();
    for (int row = 0; row < link.rows(); ++row) {
      for (int k = link.start[row]; k < link.start[row + 1]; ++k) link_(row, link.index[k]) = link.value[k];
      for (int column = 0; column < link.rows(); ++column) jacobian_.add(column, 0);
      jacobian_.end_row();
    }
  }

  void begin(Snapshot& snapshot) override {
    if (is_smooth_ && splits > 0) std::ranges::copy(state_, snapshot.data.begin());
    visit(snapshot.time, VectorXd::Map(snapshot.data.data(), model_.state_count()));
    const bool was_short = plan_.fell_short;
    do {
      plan_ = plan(snapshot);
    } while (!manifold_.reset(plan_.constraint, snapshot, sizes_) && retreat());
    if (plan_.fell_short && !was_short) note_fallback();
    pull_ = is_smooth_ ? 0 : kPull * plan_.decay;
    origin_ = earlier_state_ = manifold_.point();
    earlier_time_ = time_;
    steps_ = 0;
    ++splits;
  }

  bool expired(const Snapshot& snapshot) override {
    const bool solved = manifold_.project(snapshot.time, snapshot.data.data());
    manifold_.anchor();
    visit(snapshot.time, manifold_.point());
    if (!solved || lags()) return retreat();
    if (++steps_ % kStepsBetweenReviews != 0) return false;
    Snapshot settled = snapshot;
    std::ranges::copy(state_, settled.data.begin());
    return is_outdated_by(plan(settled));
  }

  bool retreat() override {
    if (plan_.constraint.size() == 0) return false;
    note_fallback();
    most_fast_ = fewer(plan_.constraint.size());
    pause_end_ = time_ + std::max(kPauseInTimeScales / plan_.decay, kPauseShare * horizon_);
    return true;
  }

  bool rates(double time, const double* state, double* rates) override {
    return manifold_.rates(time, state, pull_, rates);
  }

  bool linearize(double time, const double* state, const double* /*panel*/) override {
    MatrixXd dense;
    if (!manifold_.linearize(time, state, pull_, dense)) return false;
    MatrixXd::Map(jacobian_.value.data(), dense.rows(), dense.rows()) = dense.transpose();
    return true;
  }

  [[nodiscard]] const SparseMatrix& jacobian() const override { return jacobian_; }
  [[nodiscard]] const double* drive() const override { return nullptr; }
  [[nodiscard]] const std::vector<int>& elimination_order() const override {
    return model_.elimination_order;
  }
  [[nodiscard]] const SparseMatrix& conservation() const override { return model_.conservation; }

  [[nodiscard]] int dimension() const { return reduction_.size() - plan_.constraint.size(); }

  // The state on the manifold that the integrator's own stands for.
  Snapshot settled(Snapshot snapshot) {
    if (dimension() == reduction_.size()) return snapshot;
    if (!manifold_.project(snapshot.time, snapshot.data.data()))
      throw Failure("the algebraic equations have no solution here. Demand a larger gap", snapshot.time);
    std::ranges::copy(manifold_.point(), snapshot.data.begin());
    return snapshot;
  }

  int splits = 0;
  std::vector<double> fallback_times;

 private:
  void visit(double time, const VectorXd& state) {
    time_ = time;
    state_ = state;
    for (int i = 0; i < state.size(); ++i) peaks_[i] = std::max(peaks_[i], std::abs(state[i]));
    sizes_ = state_sizes(std::span(state.data(), state.size()), peaks_, scales_);
  }

  void note_fallback() {
    if (fallback_times.empty() || fallback_times.back() != time_) fallback_times.push_back(time_);
  }

  Plan plan(const Snapshot& snapshot) {
    const int most = time_ <= pause_end_ ? most_fast_ : reduction_.size();
    return options_.fast_species ? plan_species(snapshot, most) : plan_modes(snapshot, most);
  }

  [[nodiscard]] Constraint over_all_states(const MatrixXd& directions, const MatrixXd& coordinates) const {
    Constraint constraint{link_ * directions, MatrixXd::Zero(coordinates.rows(), model_.state_count())};
    constraint.coordinates(Eigen::indexing::all, reduction_.independent) = coordinates;
    return constraint;
  }

  [[nodiscard]] Constraint on_species(std::span<const int> species) const {
    MatrixXd directions = MatrixXd::Zero(reduction_.size(), std::ssize(species));
    for (int k = 0; k < std::ssize(species); ++k) directions(species[k], k) = 1;
    return over_all_states(directions, directions.transpose());
  }

  Plan plan_modes(const Snapshot& snapshot, int most) {
    try {
      const Modes modes = finder_.find(snapshot, sizes_, most);
      const double decay = modes.split.fast() > 0 ? -modes.schur.eigenvalues[modes.split.slow()].real() : 0;
      return {over_all_states(modes.fast_directions(), modes.fast_coordinates()), modes.split.relaxed, decay};
    } catch (const Failure&) {
      return {on_species({}), state_, 0, true};
    }
  }

  Plan plan_species(const Snapshot& snapshot, int most) {
    const std::span<const int> species = *options_.fast_species;
    bool fell_short = false;
    for (int count = std::min(most, static_cast<int>(species.size())); count > 0; count = fewer(count)) {
      const bool solved = candidate_.reset(on_species(species.first(count)), snapshot, sizes_);
      const double decay = solved ? candidate_.decay(time_, cancellation_) : 0;
      if (decay <= 0) {
        fell_short = true;
      } else if (candidate_.relative(candidate_.point() - state_) <= options_.criteria.max_distance) {
        return {candidate_.constraint(), candidate_.point(), decay, fell_short};
      }
    }
    return {on_species({}), state_, 0, fell_short};
  }

  // A reduced solution is always on its manifold, so its distance cannot show that the full one has left it.
  // The speed of the manifold can.
  bool lags() {
    if ((time_ - earlier_time_) * plan_.decay <= kShortestInterval) return false;
    const VectorXd velocity = (state_ - earlier_state_) / (time_ - earlier_time_);
    earlier_state_ = state_;
    earlier_time_ = time_;
    return manifold_.relative(manifold_.lag(velocity)) > options_.criteria.max_distance;
  }

  // An old split misplaces the manifold, and its fast directions push the slow modes of the new one.
  [[nodiscard]] bool is_outdated_by(const Plan& next) const {
    if (next.constraint.size() != plan_.constraint.size()) return true;
    const auto fast_part = [](const Constraint& constraint, const VectorXd& change) -> VectorXd {
      return constraint.directions * (constraint.coordinates * change);
    };
    const VectorXd push = fast_part(plan_.constraint, state_ - origin_);
    return manifold_.relative(next.relaxed - state_) > options_.drift ||
           manifold_.relative(push - fast_part(next.constraint, push)) > options_.drift;
  }

  const Model& model_;
  const Reduction& reduction_;
  const ReducedModelOptions& options_;
  const Scales& scales_;
  double horizon_;
  Cancellation& cancellation_;
  bool is_smooth_;
  ModeFinder finder_;
  Manifold manifold_;
  Manifold candidate_;
  MatrixXd link_;
  SparseMatrix jacobian_;

  // At the end of the last step.
  double time_ = 0;
  VectorXd state_;
  VectorXd sizes_;
  std::vector<double> peaks_;

  // Of the present stretch.
  Plan plan_;
  double pull_ = 0;
  int steps_ = 0;
  VectorXd origin_;
  VectorXd earlier_state_;
  double earlier_time_ = 0;

  int most_fast_ = 0;  // until the pause ends
  double pause_end_ = -kInfinity;
};

void write_outputs(const Outputs& outputs, const Snapshot& snapshot, size_t index, double* values) {
  const std::vector<double> row = evaluate(outputs.functions, snapshot).values;
  std::ranges::copy(row, values + index * row.size());
}

}  // namespace

ReducedReport simulate_reduced(const Experiment& experiment, const Reduction& reduction,
                               const ReducedModelOptions& options, const Settings& settings,
                               const ReducedArrays& arrays, Cancellation& cancellation) {
  const Model& model = experiment.model;
  const Outputs& outputs = experiment.outputs;
  const std::vector<double>& times = experiment.times;
  const SampledRun full(experiment, settings, cancellation);
  if (full.failure) throw Failure(*full.failure);
  ReducedModel reduced(model, reduction, options, full.scales, times.back(), cancellation);
  Integrator integrator(model, 0, settings, cancellation, &reduced);
  try {
    Tolerances tolerances = full.scales.tolerances(settings);
    tolerances.first_floor.clear();  // those that did for the full model
    tolerances.max_steps = settings.max_steps;
    integrator.start(full.start, tolerances, times.back());
    for (size_t index = 0; index < times.size(); ++index) {
      cancellation.check();
      write_outputs(outputs, full.snapshots[index], index, arrays.full_values);
      write_outputs(outputs, reduced.settled(integrator.advance_to(times[index])), index, arrays.values);
      arrays.dimensions[index] = reduced.dimension();
    }
  } catch (const Failure& failure) {
    throw Failure(std::string("the full model runs, but in the reduced one ") + failure.what(), failure.time,
                  failure.cause);
  }
  RunReport report(integrator, full.scales, settings);
  if (report.cautions.empty()) report.cautions = full.report.cautions;
  return {report, full.report, reduced.splits, reduced.fallback_times};
}

}  // namespace kinsens
