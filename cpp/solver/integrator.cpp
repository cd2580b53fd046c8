#include "solver/integrator.hpp"

#include <utility>

#include "solver/constraints.hpp"

namespace kinsens {
namespace {

// With a fixed atol no errors are followed, and each counts as this share of it.
constexpr double kErrorShareOfAtol = 0.1;
constexpr int kSwitchesForMoreSteps = 1000;

std::string either_tolerance() { return term("rtol") + " or " + term("atol"); }

}  // namespace

long step_limit(const Model& model, const Settings& settings) {
  const long multiple = 1 + model.single().thresholds / kSwitchesForMoreSteps;
  return std::min(settings.max_steps, std::numeric_limits<long>::max() / multiple) * multiple;
}

Integrator::Integrator(const Model& model, int columns, const Settings& settings, Cancellation& cancellation,
                       Surrogate* surrogate)
    : model_(model),
      settings_(settings),
      cancellation_(cancellation),
      crew_(settings.threads_in_a_step),
      dynamics_(model),
      surrogate_(surrogate),
      stepper_(surrogate != nullptr ? static_cast<Equations&>(*surrogate) : dynamics_,
               {model.state_count(), model.state_count(), columns, model.lanes()}, *settings.kernels, counts_,
               crew_),
      locator_(model),
      guard_(model),
      discontinuities_(model, snapshot_, dynamics_, locator_, stepper_.corrector()),
      signs_(model, dynamics_),
      consequences_(model, snapshot_, stepper_, dynamics_, signs_),
      convergence_(model, settings_, stepper_, cancellation),
      rounding_(model, dynamics_, stepper_) {
  dynamics_.share_among(crew_);
}

void Integrator::start(Snapshot snapshot, const Tolerances& tolerances, double horizon) {
  snapshot_ = std::move(snapshot);
  horizon_ = horizon;
  relative_ = tolerances.relative;
  max_steps_ = std::min(step_limit(), tolerances.max_steps);
  by_consequence_ = !tolerances.first_floor.empty();
  earlier_counts_ += std::exchange(counts_, {});
  instants_ = 0;
  reached_ = recorded_ = settled_at_ = stable_at_ = snapshot_.time;
  must_restart_ = true;
  crossing_.reset();
  stepper_.corrector().reset(tolerances, settings_.exact_lu);
  update_noise();
  snapshot_.column_noise = tolerances.column_floor;
  snapshot_.errors.assign(model_.state_count() + model_.parameter_count(), 0.0);
  exhaustion_.reset();
  exhaustions_.assign(model_.state_count(), 0);
  violation_.clear();
  consequences_.start(horizon);
  convergence_.start(snapshot_, horizon, by_consequence_ && measures_convergence_);
  sharing_.start(sharing_.live(), snapshot_.shape.columns);
  if (sharing_.take_departure()) fill_vacant_lanes(snapshot_, sharing_.live(), sharing_.twin());
  rounding_.start(journal_ != nullptr);
  if (model_.formulas) enter(model_);
  discontinuities_.start(horizon, snapshot_.time == 0);
  start_windows();
  signs_.reset(snapshot_.state());
  progress_.start(horizon, step_limit(), relative_);
  progress_.restart(reached_, counts_);
  counts_.events = std::ssize(event_history());
  begin_stretch();
}

void Integrator::extend(double horizon) {
  if (horizon <= horizon_) return;
  horizon_ = horizon;
  consequences_.extend(horizon);
  discontinuities_.extend(horizon);
  progress_.start(horizon, step_limit(), relative_);
  if (!must_restart_) guard_.set_parameters(snapshot_, horizon);
}

void Integrator::write_to(Journal& journal) {
  journal_ = &journal;
  discontinuities_.write_to(journal_);
  if (model_.algebra) dynamics_.consistency()->write_to(journal_);
}

void Integrator::enter(const Regime& regime) {
  dynamics_.enter(regime);
  locator_.enter(regime);
  guard_.enter(regime);
  discontinuities_.enter(regime);
}

void Integrator::start_windows() {
  if (!model_.formulas) return;
  windows_.start(*model_.formulas, jumping_leaves(model_, snapshot_), snapshot_.point());
  follow_windows();
}

// Returns whether the run has entered another window.
bool Integrator::follow_windows() {
  RegimeFormulas* formulas = windows_.follow(snapshot_.point());
  if (formulas == nullptr) return false;
  window_.emplace(formulas->excerpt.graph, formulas->spec, transpose(model_.flux_effects), &model_);
  enter(*window_);
  return true;
}

LaneSet Integrator::signed_lanes() const {
  LaneSet lanes;
  for (const int state : signs_.signed_states()) lanes.set(state % model_.lanes());
  return lanes;
}

void Integrator::keep_lanes(LaneSet lanes) {
  if ((sharing_.live() & ~lanes).any()) sharing_.start(sharing_.live() & lanes, 0);
}

// A sample has left, and the whole of the last step stands.
void Integrator::fill_lanes() {
  if (snapshot_.time < reached_) load(reached_);
  fill_vacant_lanes(snapshot_, sharing_.live(), sharing_.twin());
  for (int i = 0; i < model_.state_count(); ++i) {
    if (snapshot_.data[i] < 0 && !sharing_.live()[i % kBatch]) signs_.set_signed(i);
  }
  progress_.restart(reached_, counts_);
  begin_stretch();
}

StepCounts Integrator::take_work() {
  earlier_counts_ += std::exchange(counts_, {});
  return std::exchange(earlier_counts_, {});
}

std::vector<std::string> Integrator::cautions() const {
  std::vector<std::string> all{discontinuities_.caution(), violation_, convergence_.caution()};
  std::erase(all, "");
  for (std::string& caution : all) caution.insert(0, "In this run ");
  return all;
}

void Integrator::begin_stretch() {
  must_restart_ = true;
  if (surrogate_ != nullptr) surrogate_->begin(snapshot_);
}

// After the steps have failed. Returns whether there is something else to try, such as a surrogate's other
// equations.
bool Integrator::retreat() {
  if (!(surrogate_ != nullptr ? surrogate_->retreat() : settle_anew())) return false;
  progress_.restart(reached_, counts_);
  begin_stretch();
  return true;
}

void Integrator::update_noise() {
  const Corrector& corrector = stepper_.corrector();
  snapshot_.noise.resize(model_.state_count());
  for (int i = 0; i < model_.state_count(); ++i) {
    snapshot_.noise[i] = 1e3 * corrector.floors()[i] + relative_ * corrector.peaks()[i];
  }
}

const Snapshot& Integrator::advance_to(double time) {
  if (time < snapshot_.time || time > horizon_) throw std::logic_error("a time outside the rest of the run");
  while (true) {
    double due = discontinuities_.next_due();
    if (std::abs(due - time) <= kSameInstant * time) due = time;
    const double instant = std::min(due, crossing_.value_or(kInfinity));
    if (exhaustion_ && exhaustion_->time < std::min(time, instant)) {
      pass_exhaustion();
    } else if (instant <= std::min(time, reached_)) {
      pass_instant(instant, crossing_ == instant);
    } else if (time <= reached_) {
      prepare_output(time);
      if (time == horizon_) record_until(time);
      return snapshot_;
    } else {
      step();
    }
  }
}

void Integrator::prepare_output(double time) {
  load(time);
  if (must_restart_ && time > 0) require_finite();  // what an event has just set is about to be reported
  if (by_consequence_) consequences_.before_output(time);
  if (surrogate_ != nullptr) return;
  // This changes no column. Read backwards, it turns a gradient by the states into one by the pools.
  if (journal_ != nullptr && model_.algebra) dynamics_.consistency()->settle_columns(snapshot_);
  hide_noise_below_zero();
  convergence_.measure(snapshot_, sharing_.live(), earlier_counts_);
  watch_constraints(snapshot_.point());
}

void Integrator::watch_constraints(Point point) {
  if (model_.constraints.size() == 0 || !violation_.empty()) return;
  const std::string name = violated_constraint(model_, point);
  if (name.empty()) return;
  violation_ = name + " is violated at t = " + format_number(point.time) +
               ". By its own terms the model is not valid from there on.";
}

void Integrator::replace_columns(const Snapshot& source, double nudge) {
  record_until(snapshot_.time);
  std::copy_n(source.row(0), snapshot_.shape.panel_size(), snapshot_.row(0));
  snapshot_.parameter_tangents = source.parameter_tangents;
  discontinuities_.forget_columns();
  if (nudge != 0) {
    convergence_.give_up();
    for (int i = 0; i < model_.state_count(); ++i) snapshot_.data[i] += nudge * snapshot_.row(i)[0];
    snapshot_.branches = branches_at(model_, snapshot_.point());
    start_windows();
  }
  make_consistent();
  reached_ = snapshot_.time;
  crossing_.reset();
  exhaustion_.reset();
  must_restart_ = true;
}

void Integrator::load(double time) {
  snapshot_.time = time;
  if (must_restart_ || model_.state_count() == 0) return;
  stepper_.interpolate(time, snapshot_.data.data(), snapshot_.data.size());
  if (journal_ != nullptr) journal_->load(time);
}

void Integrator::record_until(double time) {
  if (recorder_ && time > recorded_) recorder_(recorded_, time, stepper_);
  recorded_ = time;
}

void Integrator::count_instant(double time) {
  cancellation_.check();
  if (++instants_ > max_steps_) {
    throw Failure(
        "it has passed " + std::to_string(max_steps_) + " switches and events. Raise " + term("max_steps"),
        time, Cause::kStepLimit);
  }
}

void Integrator::pass_instant(double time, bool crossed) {
  count_instant(time);
  record_until(time);
  load(time);
  if (crossed) locator_.read_state(time, snapshot_.state());
  // Noise keeps its size, since a condition may ask whether anything is left.
  bool changed = mend_signs(1) && crossed && locator_.needs_state();
  std::vector<double> accuracy = stepper_.corrector().floors();
  for (int i = 0; i < model_.state_count(); ++i) accuracy[i] += relative_ * std::abs(snapshot_.data[i]);
  const std::vector<double> before(snapshot_.state().begin(), snapshot_.state().end());
  const std::span<const Period> periods = snapshot_.periods;
  const bool needs_rates = snapshot_.shape.columns > 0 && model_.state_count() > 0 && !must_restart_;
  SlowMotion motion = needs_rates ? slow_motion(dynamics_, stepper_, snapshot_) : SlowMotion();
  if (jump_watcher_.before) jump_watcher_.before(snapshot_);
  changed = discontinuities_.handle(crossed, accuracy, std::move(motion)) || changed;
  if (changed && jump_watcher_.after) jump_watcher_.after(snapshot_, discontinuities_.last_timing());
  if (changed && sharing_.is_watching()) sharing_.restart_for(discontinuities_.lanes_changed());
  if (by_consequence_) {
    consequences_.after_changes(std::span(event_history()).subspan(counts_.events),
                                periods.first(periods.size() - snapshot_.periods.size()));
  }
  counts_.events = std::ssize(event_history());
  crossing_.reset();
  exhaustion_.reset();
  if (follow_windows() || changed || must_restart_) {
    for (int i = 0; i < model_.state_count(); ++i) {
      if (snapshot_.data[i] < 0 && snapshot_.data[i] != before[i]) signs_.set_signed(i);
    }
    progress_.restart(time, counts_);
    mend_signs(0);  // a switch may have stopped a state at zero
    begin_stretch();
    reached_ = time;
    return;
  }
  locator_.set_parameters(snapshot_);
  guard_.set_parameters(snapshot_, horizon_);
  dynamics_.set_parameters(snapshot_);
  scan(time);
}

void Integrator::require_finite() const {
  for (int i = 0; i < model_.state_count(); ++i) {
    const bool finite =
        std::all_of(snapshot_.row(i), snapshot_.row(i + 1), [](double x) { return std::isfinite(x); });
    if (!std::isfinite(snapshot_.data[i])) {
      throw Failure(model_.state_names[i] + " is set to " + format_number(snapshot_.data[i]) +
                        ". Check the formula that assigns it",
                    reached_);
    }
    if (!finite)
      throw Failure("the formula that sets " + model_.state_names[i] + " has no derivative here", reached_);
  }
}

void Integrator::restart() {
  require_finite();
  make_consistent();
  dynamics_.set_directions(snapshot_);
  locator_.set_parameters(snapshot_);
  guard_.set_parameters(snapshot_, horizon_);
  if (by_consequence_) {
    consequences_.restart();
    convergence_.restart(snapshot_);
  } else {
    std::ranges::transform(floors(), snapshot_.errors.begin(),
                           [](double floor) { return kErrorShareOfAtol * floor; });
  }
  may_rest_on_kink_ = snapshot_.shape.columns > 0;
  if (!stepper_.start(reached_, snapshot_.data.data(), horizon_ - reached_))
    return fail(Cause::kStepSize, "the rates overflow", "");
  if (journal_ != nullptr) journal_->restart(snapshot_);
  counts_.restarts += counts_.steps > 0 ? 1 : 0;
  must_restart_ = false;
}

void Integrator::step() {
  if (counts_.steps % 4 == 0) cancellation_.check();
  if (counts_.steps % 16 == 0) update_noise();
  record_until(reached_);
  if (surrogate_ != nullptr && !must_restart_) {
    load(reached_);
    if (surrogate_->expired(snapshot_)) begin_stretch();
  }
  if (sharing_.take_departure()) fill_lanes();
  if (must_restart_) {
    restart();
    if (must_restart_) return;  // without one of the lanes
    if (guard_.needs_state()) stepper_.polynomial(locator_.polynomial(), snapshot_.shape.panel_offset());
  } else {
    examine_step_end();
  }
  if (model_.state_count() == 0) {
    pass_time();
    return;
  }
  if (counts_.steps >= max_steps_) {
    if (sharing_.is_watching()) throw Parting();
    fail(Cause::kStepLimit, "it took " + std::to_string(counts_.steps) + " steps",
         "Raise " + term("max_steps") + ", or loosen " + either_tolerance());
  }
  const Progress::Verdict verdict = progress_.judge(reached_, counts_);
  if (verdict == Progress::Verdict::kCrawling) {
    if (retreat()) return;
    return fail(Cause::kStepLimit,
                "the steps keep failing, and are far too short to reach the end within " + term("max_steps"),
                "A rate that changes it may be undefined or ill-conditioned here. Otherwise loosen " +
                    either_tolerance());
  }
  const long steps_before = counts_.steps;
  if ((verdict == Progress::Verdict::kStalled && !has_spent_state()) ||
      !stepper_.step(
          std::min(horizon_, guard_.limit(reached_, stepper_.next_step(), locator_.polynomial())))) {
    if (retreat() || find_last_traces()) return;
    return fail(Cause::kStepSize, "the steps have become too small",
                "The solution may have a pole here: check the rates that change it. Otherwise loosen " +
                    either_tolerance());
  }
  began_ = std::exchange(reached_, stepper_.time());
  if (counts_.steps > steps_before) {
    if (sharing_.is_watching())
      sharing_.after_step(stepper_, counts_, dynamics_.trouble() ? dynamics_.trouble()->lane : -1,
                          signed_lanes());
    signs_.follow(stepper_.corrector().state());
    if (by_consequence_) consequences_.after_step(reached_);
    if (model_.algebra) allow_for_inertia();
    convergence_.after_step();
    if (snapshot_.shape.columns > 0) rounding_.after_step(reached_);
    if (journal_ != nullptr) journal_->step(stepper_);
  }
  const bool needs_state = locator_.needs_state() || guard_.needs_state();
  if (needs_state || !model_.switches.empty())
    stepper_.polynomial(locator_.polynomial(), needs_state ? snapshot_.shape.panel_offset() : 0);
  scan(began_);
}

// The whole of the last step stands. A kink that is on its threshold at the end of every step since a restart
// is resting there.
void Integrator::examine_step_end() {
  if (model_.state_count() == 0) return;
  if (model_.constraints.size() > 0 && surrogate_ == nullptr)
    watch_constraints({reached_, stepper_.corrector().state(), snapshot_.parameters, {}, snapshot_.noise});
  if (!may_rest_on_kink_ || (regime().rate_kinks.empty() && regime().trigger_kinks.empty())) return;
  if (reached_ - began_ < 1e3 * kSameInstant * reached_) return;
  load(reached_);
  may_rest_on_kink_ = find_ties(regime().rate_kinks, snapshot_, snapshot_.ties);
  may_rest_on_kink_ = find_ties(regime().trigger_kinks, snapshot_, snapshot_.ties) || may_rest_on_kink_;
}

// With no states there is nothing to integrate, but switches and events still have their times.
void Integrator::pass_time() {
  cancellation_.check();
  const double from = reached_;
  reached_ = model_.switches.empty()
                 ? horizon_
                 : std::min(horizon_, guard_.limit(from, horizon_ - from, locator_.polynomial()));
  locator_.polynomial() = {.end = reached_, .length = reached_ - from, .coefficients = {}};
  scan(from);
}

void Integrator::scan(double from) {
  if (!model_.switches.empty())
    crossing_ = locator_.first_crossing(from, reached_, stepper_.corrector().floors(), relative_);
  if (model_.state_count() > 0 && surrogate_ == nullptr) find_exhaustion(from, crossing_.value_or(reached_));
  if (model_.algebra && !crossing_ && !exhaustion_) watch_stability();
}

void Integrator::fail(Cause cause, const std::string& what, const std::string& advice) {
  // Slopes and columns overflow some decades before the state does.
  constexpr double kOverflowing = 1e290;
  const auto& peaks = stepper_.corrector().peaks();
  if (sharing_.is_watching())
    return sharing_.expel(dynamics_.trouble() ? dynamics_.trouble()->lane : stepper_.worst_row() % kBatch);
  if (const auto peak = std::ranges::max_element(peaks); peak != peaks.end() && *peak > kOverflowing) {
    throw Failure(model_.state_names[peak - peaks.begin()] +
                      " grows until it overflows. Check the rates that change it",
                  reached_);
  }
  if (const auto& trouble = dynamics_.trouble()) throw Failure(*trouble);
  const int worst = stepper_.worst_row();
  const std::string suspicion = model_.algebra ? dynamics_.consistency()->suspicion(worst) : "";
  throw Failure(what + "; the largest error is in " + model_.state_names[worst] +
                    (advice.empty() ? "" : ". " + suspicion + advice),
                reached_, cause);
}

}  // namespace kinsens
