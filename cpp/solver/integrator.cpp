#include "solver/integrator.hpp"

#include <utility>

namespace kinsens {

Integrator::Integrator(const Model& model, int columns, const Settings& settings, Cancellation& cancellation,
                       Surrogate* surrogate)
    : model_(model),
      settings_(settings),
      cancellation_(cancellation),
      dynamics_(model),
      surrogate_(surrogate),
      stepper_(surrogate != nullptr ? static_cast<Equations&>(*surrogate) : dynamics_,
               {model.state_count(), model.state_count(), columns}, *settings.kernels, counts_),
      locator_(model),
      guard_(model),
      discontinuities_(model, snapshot_, dynamics_, locator_) {}

void Integrator::start(Snapshot snapshot, const Tolerances& tolerances, double horizon) {
  snapshot_ = std::move(snapshot);
  horizon_ = horizon;
  relative_ = tolerances.relative;
  counts_ = {};
  instants_ = 0;
  reached_ = recorded_ = snapshot_.time;
  must_restart_ = true;
  crossing_.reset();
  stepper_.corrector().reset(tolerances, settings_.exact_lu);
  update_noise();
  discontinuities_.start(horizon, snapshot_.time == 0);
  counts_.events = std::ssize(event_history());
  begin_stretch();
}

void Integrator::begin_stretch() {
  must_restart_ = true;
  if (surrogate_ != nullptr) surrogate_->begin(snapshot_);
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
    if (instant <= std::min(time, reached_)) {
      pass_instant(instant, crossing_ == instant);
    } else if (time <= reached_) {
      load(time);
      if (must_restart_ && time > 0) require_finite();  // what an event has just set is about to be reported
      if (time == horizon_) record_until(time);
      return snapshot_;
    } else {
      step();
    }
  }
}

void Integrator::replace_columns(const Snapshot& source) {
  record_until(snapshot_.time);
  std::copy_n(source.row(0), snapshot_.shape.panel_size(), snapshot_.row(0));
  snapshot_.parameter_tangents = source.parameter_tangents;
  discontinuities_.forget_columns();
  reached_ = snapshot_.time;
  crossing_.reset();
  must_restart_ = true;
}

void Integrator::load(double time) {
  if (!must_restart_ && model_.state_count() > 0)
    stepper_.interpolate(time, snapshot_.data.data(), snapshot_.data.size());
  snapshot_.time = time;
}

void Integrator::record_until(double time) {
  if (recorder_ && time > recorded_) recorder_(recorded_, time, stepper_, snapshot_);
  recorded_ = time;
}

void Integrator::pass_instant(double time, bool crossed) {
  cancellation_.check();
  record_until(time);
  load(time);
  if (crossed) locator_.read_state(time, snapshot_.state());
  std::vector<double> accuracy = stepper_.corrector().floors();
  for (int i = 0; i < model_.state_count(); ++i) accuracy[i] += relative_ * std::abs(snapshot_.data[i]);
  const bool changed = discontinuities_.handle(crossed, accuracy);
  counts_.events = std::ssize(event_history());
  if (++instants_ > settings_.max_steps) {
    throw Failure(
        "it has passed " + std::to_string(settings_.max_steps) + " switches and events. Raise max_steps",
        time);
  }
  crossing_.reset();
  if (changed || must_restart_) {
    begin_stretch();
    reached_ = time;
    return;
  }
  locator_.hold(snapshot_);
  guard_.hold(snapshot_, horizon_);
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
  dynamics_.direct(snapshot_);
  locator_.hold(snapshot_);
  guard_.hold(snapshot_, horizon_);
  if (!stepper_.start(reached_, snapshot_.data.data(), horizon_ - reached_)) fail("the rates overflow", "");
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
  if (must_restart_) restart();
  if (model_.state_count() == 0) {
    pass_time();
    return;
  }
  if (counts_.steps >= settings_.max_steps) {
    fail("it took " + std::to_string(counts_.steps) + " steps", "Raise max_steps, or loosen rtol or atol");
  }
  if (!stepper_.step(std::min(horizon_, guard_.limit(reached_, stepper_.next_step())))) {
    if (surrogate_ != nullptr && surrogate_->retreat()) {
      begin_stretch();
      return;
    }
    fail("the steps have become too small",
         "The solution may have a pole here: check the rates that change it. Otherwise loosen rtol or atol");
  }
  const double from = std::exchange(reached_, stepper_.time());
  if (model_.switches.empty()) return;
  stepper_.polynomial(locator_.polynomial(), locator_.needs_state() ? snapshot_.shape.panel_offset() : 0);
  scan(from);
}

// With no states there is nothing to integrate, but switches and events still have their times.
void Integrator::pass_time() {
  cancellation_.check();
  const double from = reached_;
  reached_ = std::min(horizon_, model_.switches.empty() ? kInfinity : guard_.limit(from, horizon_ - from));
  locator_.polynomial() = {.end = reached_, .length = reached_ - from, .coefficients = {}};
  scan(from);
}

void Integrator::scan(double from) {
  if (!model_.switches.empty())
    crossing_ = locator_.first_crossing(from, reached_, stepper_.corrector().floors());
}

void Integrator::fail(const std::string& what, const std::string& advice) {
  // Slopes and columns overflow some decades before the state does.
  constexpr double kOverflowing = 1e290;
  const auto& peaks = stepper_.corrector().peaks();
  if (const auto peak = std::ranges::max_element(peaks); peak != peaks.end() && *peak > kOverflowing) {
    throw Failure(model_.state_names[peak - peaks.begin()] +
                      " grows until it overflows. Check the rates that change it",
                  reached_);
  }
  if (const auto& trouble = dynamics_.trouble()) throw Failure(*trouble);
  Failure failure(what + "; the largest error is in " + model_.state_names[stepper_.worst_row()] +
                      (advice.empty() ? "" : ". " + advice),
                  reached_);
  failure.stalled = true;
  throw Failure(failure);
}

}  // namespace kinsens
