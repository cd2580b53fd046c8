#include "analysis/cycle/transient.hpp"

#include <bit>
#include <numbers>

#include "analysis/cycle/forcing.hpp"
#include "analysis/extremes.hpp"
#include "analysis/stability.hpp"

namespace kinsens {
namespace {

constexpr int kWindows = 60;  // of the transient, each as long as all before it
constexpr int kStillWindows = 12;
constexpr double kInView = 16;  // the integrator's horizon, over the time asked for
// A forced orbit starts at this share of its period, where no switch is likely to be.
constexpr double kOddPhase = std::numbers::inv_pi;
// Of a state's first scale. Far below it the transient is noise, which must not pass for a swing.
constexpr double kResolved = 1e-7;
// Long implicit steps damp a displacement from an unstable state that is smaller than this.
constexpr double kDisplacement = 1e-4;
constexpr double kNoDisplacement = 1e-12;
constexpr size_t kMostDenseAtRest = 1000;

// Watches a trajectory for its returns to the plane across it at one point.
class Section {
 public:
  struct Return {
    Snapshot point;
    double miss;  // relative to the swing
  };

  Section(const Flow& flow, const StepPolynomial::Sample& point)
      : flow_(&flow), point_(point.state), normal_(point.velocity), range_(point_) {
    for (size_t i = 0; i < normal_.size(); ++i)
      normal_[i] = flow.long_run.is_passive[i] ? 0 : normal_[i] / std::pow(flow.scales.state[i], 2);
  }

  void watch(const StepPolynomial& step, double from, double to, const Integrator& integrator) {
    const auto state_at = [&](double time) { return step.sample(time, flow_->model.state_count()).state; };
    const std::vector<double> state = state_at(to);
    range_.include(state);
    if (flow_->long_run.has_events) behind_ = is_behind(state_at(from));  // a jump is no crossing
    if (!std::exchange(behind_, is_behind(state)) || behind_) return;
    if (std::isfinite(integrator.discontinuities().next_due())) return;
    Return crossing{flow_->with_columns(integrator.snapshot(), 0), 0};
    crossing.point.time = bisect(from, to, [&](double middle) { return is_behind(state_at(middle)); });
    std::ranges::copy(state_at(crossing.point.time), crossing.point.data.begin());
    crossing.miss = flow_->size(difference(crossing.point.state(), point_)) / swing();
    const double best = returns_.empty() ? 2 * kNearReturn : returns_.back().miss;
    if (swing() > kSmallestSwing && crossing.miss < best / 2) returns_.push_back(std::move(crossing));
  }

  [[nodiscard]] double swing() const { return flow_->swing(range_); }
  [[nodiscard]] const Range& range() const { return range_; }
  // Each is closer than those before it.
  [[nodiscard]] const std::vector<Return>& returns() const { return returns_; }

 private:
  [[nodiscard]] bool is_behind(std::span<const double> state) const {
    double height = 0;
    for (size_t i = 0; i < state.size(); ++i) height += normal_[i] * (state[i] - point_[i]);
    return height < 0;
  }

  const Flow* flow_;
  std::vector<double> point_;
  std::vector<double> normal_;
  Range range_;
  bool behind_ = false;
  std::vector<Return> returns_;
};

// The trajectory from a start. It supplies the guesses.
class Transient {
 public:
  Transient(Flow& flow, const Snapshot& start, double first_time)
      : flow_(flow),
        integrator_(flow.model, 0, flow.transient_settings(), flow.cancellation),
        fired_by_(flow.model.events.size()) {
    integrator_.start(start, flow.scales.tolerances(flow.transient_settings()), kInView * first_time);
    look_ahead();
  }
  Transient(const Transient&) = delete;
  Transient& operator=(const Transient&) = delete;
  ~Transient() { flow_.steps += integrator_.counts().steps; }

  Integrator& integrator() { return integrator_; }

  const Snapshot& advance_to(double time) {
    integrator_.extend(kInView * time);
    const Snapshot& now = integrator_.advance_to(time);
    bool is_new = false;
    for (const int event : std::span(integrator_.event_history()).subspan(events_)) {
      is_new = is_new || fired_by_[event] == 0;
      fired_by_[event] = time;
    }
    events_ = integrator_.event_history().size();
    if (!is_new) return now;
    look_ahead();
    outlook_.last_change = std::max(outlook_.last_change, time);
    return now;
  }

  // With the last change of the inputs that end, or the last first firing of an event.
  [[nodiscard]] const Outlook& outlook() const { return outlook_; }
  [[nodiscard]] bool is_waiting() const { return std::isfinite(integrator_.discontinuities().next_due()); }

  // Takes the scales from a recent range. A state that dies out keeps a share of its earlier size.
  void rescale(const Range& recent) {
    for (int i = 0; i < flow_.model.state_count(); ++i)
      flow_.scales.state[i] = recent.size(i) + 1e-3 * integrator_.peaks()[i] + kResolved * first_scales_[i];
  }

  [[nodiscard]] Cycle finish(Cycle cycle) const {
    for (int event = 0; event < std::ssize(fired_by_); ++event) {
      if (!std::ranges::binary_search(cycle.fired, event))
        cycle.memory = std::max(cycle.memory, std::min(fired_by_[event], cycle.start.time));
    }
    return cycle;
  }

 private:
  // No state is taken to be zero, which would hide the inputs that it multiplies.
  void look_ahead() {
    Point point = integrator_.snapshot().point();
    std::vector<double> state(point.state.begin(), point.state.end());
    for (size_t i = 0; i < state.size(); ++i) state[i] = state[i] != 0 ? state[i] : flow_.scales.state[i];
    point.state = state;
    outlook_ = flow_.long_run.outlook(point, flow_.shortest, flow_.cancellation);
  }

  Flow& flow_;
  std::vector<double> first_scales_ = flow_.scales.state;
  Integrator integrator_;
  std::vector<double> fired_by_;  // for each event, a time after its last firing; zero if there was none
  size_t events_ = 0;
  Outlook outlook_;
};

// If the start is beside an unstable state of `rest`, or on it: one that is far enough from it to leave.
std::optional<Snapshot> pushed_start(const Flow& flow, const Snapshot& rest) {
  const std::vector<double> gap = difference(flow.initial.state(), rest.state());
  const double size = flow.size(gap);
  if (size > kDisplacement) return {};
  const std::vector<int> unstable =
      unstable_states(flow.model, rest, std::vector<double>(gap.size()), kMostDenseAtRest, flow.cancellation);
  if (std::ranges::all_of(unstable, [&](int i) { return rest.data[i] == 0; })) return {};
  Coordinates coordinates(flow.long_run, flow.reduction, {});
  for (auto& coordinate : coordinates.list) coordinate.scale = flow.scales.state[coordinate.leaf.index];
  Eigen::VectorXd direction = coordinates.difference(flow.initial, rest) / size;
  for (int k = 0; k < coordinates.size() && size < kNoDisplacement; ++k) {
    const bool takes_part = std::ranges::binary_search(unstable, coordinates.list[k].leaf.index);
    direction[k] = takes_part ? std::fmod(std::numbers::phi * (k + 1) * (k + 1), 1.0) : 0;
  }
  Snapshot pushed = flow.initial;
  coordinates.move(kDisplacement * direction, pushed);
  return pushed;
}

Cycle find_free_cycle(Flow& flow, const Snapshot& start) {
  const std::vector<double> first_sizes = flow.scales.state;
  Transient transient(flow, start, flow.shortest);
  Shooter shooter(flow);
  std::optional<Section> section;
  double opened = 0;
  double window_end = flow.shortest;
  Snapshot last = start;
  std::vector<double> still;  // the motion in each of the last windows, since it became small
  // A window's section is opened at the end of a step, which is where the recorder sees the trajectory.
  StepPolynomial step;
  transient.integrator().record_with([&](double from, double to, Stepper& stepper) {
    stepper.polynomial(step, padded(flow.model.state_count()));
    if (section) return section->watch(step, from, to, transient.integrator());
    if (transient.is_waiting()) return;
    opened = flow.long_run.has_events ? (from + to) / 2 : to;
    section.emplace(flow, step.sample(opened, flow.model.state_count()));
  });
  try {
    for (int left = kWindows; left > 0 && !shooter.is_exhausted(); --left, window_end *= 2) {
      if (section && window_end > 1.9 * opened) section.reset();
      const Snapshot& now = transient.advance_to(window_end);
      const double motion =
          std::max(flow.size(difference(now.state(), last.state())), section ? section->swing() : 0);
      last = flow.with_columns(now, 0);
      const bool is_early = window_end < 2 * transient.outlook().last_change;
      if (is_early) left = kWindows;
      if (!is_early && transient.outlook().endless >= 0) refuse_free_cycle(flow, transient.outlook().endless);
      still.push_back(motion);
      if (!(motion < kSmallestSwing) || is_early || transient.is_waiting()) still.clear();
      // A slow process would move the state further in each window than in the last.
      if (std::ssize(still) >= kStillWindows && motion <= still.front() / 100) break;
      if (!section || window_end < 1.4 * opened) continue;
      transient.rescale(section->range());
      shooter.relent();
      for (const auto& [point, miss] : section->returns()) {
        if (is_early) break;
        if (auto cycle = shooter.consider({point, point.time - opened}, miss))
          return transient.finish(*cycle);
      }
    }
  } catch (const Failure& failure) {
    if (!failure.has_stalled()) throw;
    if (transient.outlook().endless >= 0) refuse_free_cycle(flow, transient.outlook().endless);
  }
  if (still.empty()) throw shooter.diagnosis("");
  flow.scales.state = first_sizes;
  if (&start == &flow.initial) {
    if (const auto pushed = pushed_start(flow, last)) return find_free_cycle(flow, *pushed);
  }
  throw Failure("The network comes to rest from these initial values, and has no cycle in reach. Use " +
                term("kinsens.steady_state") + ", or change the parameters or the initial values");
}

Cycle find_forced_cycle(Flow& flow, const Outputs& outputs, double period) {
  const double first_time = start_of_repeats(flow, outputs, period);
  Transient transient(flow, flow.initial, period);
  Shooter shooter(flow);
  Cycle guess{flow.initial, period, true};
  double phase = kOddPhase;
  try {
    for (long lap = 0; lap < flow.settings.max_steps && !shooter.is_exhausted(); ++lap) {
      const Snapshot before = std::exchange(
          guess.start,
          flow.with_columns(transient.advance_to((static_cast<double>(lap) + phase) * period), 0));
      if (transient.is_waiting()) phase = std::fmod(phase + std::numbers::phi, 1.0);
      if (before.time <= std::max(first_time, transient.outlook().last_change) || transient.is_waiting())
        continue;
      transient.rescale(Range(transient.integrator().peaks()));
      if (std::has_single_bit(static_cast<unsigned long>(lap))) shooter.relent();
      if (auto cycle = shooter.consider(guess, flow.size(difference(guess.start.state(), before.state())))) {
        if (cycle->fired.empty()) require_forcing(flow, cycle->start);
        return transient.finish(*cycle);
      }
    }
  } catch (const Failure& failure) {
    if (!failure.has_stalled()) throw;
  }
  require_forcing(flow, guess.start);
  throw shooter.diagnosis(". If it repeats after several periods of the forcing, give that time");
}

}  // namespace

Cycle find_cycle(Flow& flow, const Outputs& outputs, std::optional<double> forcing) {
  return forcing ? find_forced_cycle(flow, outputs, *forcing) : find_free_cycle(flow, flow.initial);
}

}  // namespace kinsens
