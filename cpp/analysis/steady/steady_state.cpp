#include "analysis/steady/steady_state.hpp"

#include "analysis/steady/contraction.hpp"
#include "analysis/steady/roots.hpp"
#include "solver/constraints.hpp"

namespace kinsens {
namespace {

// Stages double the time, from the shortest time scale on. So many may follow the last event or input.
constexpr int kStages = 64;
constexpr double kCalming =
    0.85;  // a stage with less than this share of the last one's motion does not count
constexpr double kStagesInView = 64;  // the integrator's horizon, over the end of the stage
// Distances are relative to a state plus this share of its peak.
constexpr double kScaleShare = 1e-3;
constexpr double kArrived = 1e-6;
// After a stage with less motion than this, Newton's method is worth a try. The second is for the first
// stage.
constexpr double kSlowMotion = 3e-3;
constexpr double kSlowStart = 1e-5;
// A long implicit step damps a mode that should grow. So a displacement from an unstable root is enlarged.
constexpr double kPush = 1e-4;
constexpr int kMostPushes = 2;
// An oscillation that repeats its swings goes on for good: in a stage of so many steps if something explains
// it,
constexpr long kStepsOfAnOscillation = 2'000;
constexpr long kStepsOfAnyOscillation = 40'000;  // and of so many in any case
constexpr double kExploded = 1e100;              // of a state's first size
// In a larger network, a trace of the species that reactions link it to needs no digits of its own.
constexpr int kManyStates = 100;

class Search {
 public:
  Search(const LongRun& long_run, std::span<const double> inputs, const Snapshot& start, Sought sought,
         const Settings& settings, Cancellation& cancellation)
      : long_run_(long_run),
        model_(long_run.model),
        start_(start),
        sought_(sought),
        settings_(settings),
        cancellation_(cancellation),
        scales_(model_, start, {}),
        roots_(long_run, *long_run.reduction(inputs, cancellation), start, scales_.state, cancellation),
        shortest_(model_.state_count() > 0 ? shortest_time_scale(model_, start, scales_.state) : 1),
        integrator_(model_, 0, settings, cancellation),
        stillness_(long_run),
        now_(start) {
    integrator_.record_with([this](double from, double to, Stepper& stepper) {
      if (model_.state_count() > 0 && to == stepper.time())
        stillness_.note(stepper.corrector().state(), to - from);
    });
  }

  SteadyState run() {
    if (long_run_.timed.size() == 0 && !long_run_.has_events && start_.periods.empty()) try_newton();
    if (!found_) follow();
    if (!found_ && sought_ != Sought::kEnd && !is_driven()) found_ = root_elsewhere();
    if (!found_ || (sought_ == Sought::kEnd && !result_.is_reached)) refuse();
    result_.rest = std::move(*found_);
    result_.by_newton = result_.rest.is_regular && !(sought_ == Sought::kFirstRoot && result_.is_followed);
    result_.factorizations = roots_.factorizations();
    judge(result_.rest);
    return std::move(result_);
  }

 private:
  // If that is asked for, or is sure to find the end.
  void try_newton() {
    const bool is_sure = sought_ != Sought::kFirstRoot;
    if (is_sure && !is_contracting(model_, start_.point())) return;
    found_ = roots_.from(start_.state());
    if (!found_ && is_sure) found_ = roots_.from(scales_.state);  // a slope may vanish at zero
    const auto is_unknown = [](const auto& passive) { return std::isnan(passive.second); };
    if (!found_ || std::ranges::any_of(found_->unbounded, is_unknown) ||
        (is_sure && std::ranges::any_of(found_->state, [](double amount) { return amount < 0; })))
      return found_.reset();
    found_->arrival = is_sure ? shortest_ : 0;
    result_.is_followed = result_.is_reached = is_sure;
  }

  void follow() {
    result_.is_followed = true;
    stillness_.start(start_);
    try {
      resolved(scales_, [&] { attempt(); });
    } catch (const Failure& failure) {
      failure_ = failure;
      found_.reset();
      result_.is_reached = false;
      if (failure.has_stalled() && !keeps_firing()) look_for_rest(false);
    }
    result_.counts += integrator_.take_work();
  }

  void begin(const Snapshot& from) {
    integrator_.start(from, scales_.tolerances(settings_), kStagesInView * std::max(shortest_, from.time));
    stillness_.start(integrator_.snapshot());
    events_ = -1;
  }

  void attempt() {
    found_.reset();
    result_.is_reached = is_circling_ = is_singular_ = has_jumped_ = has_moved_ = false;
    pushes_ = 0;
    wait_until_ = 0;
    roots_.start_from(now_ = start_, false);
    begin(start_);
    double last_motion = kSlowStart;
    for (int left = kStages; left > 0 && !result_.is_reached && !is_circling_; --left) {
      const long steps = integrator_.counts().steps;
      const bool is_stirred = pass_stage();
      const double motion = stillness_.motion();
      const bool is_slow = motion < kSlowMotion && (motion < last_motion || motion < kTrace);
      if (motion < kCalming * last_motion) ++left;
      last_motion = motion;
      is_singular_ = is_singular_ && motion < kArrived;
      has_moved_ = has_moved_ || motion > kSlowMotion;
      if (const long taken = integrator_.counts().steps - steps; taken >= kStepsOfAnOscillation)
        watch_oscillation(taken);
      if (is_stirred || now_.time < wait_until_) {
        stillness_.disturb();
        left = kStages;
      } else if (motion < kSlowMotion && !is_circling_) {
        look_for_rest(is_slow);
      }
    }
    if (!result_.is_reached) return;
    const std::vector<double>& peaks = stillness_.peaks();
    scales_.require_sizes(model_.state_count() > kManyStates ? linked_peaks(model_, peaks) : peaks,
                          integrator_.counts().steps);
  }

  // Returns whether an event or a period has come in it, or is due.
  bool pass_stage() {
    const double end = std::max(shortest_, 2 * now_.time);
    integrator_.extend(kStagesInView * end);
    const Snapshot& at = integrator_.advance_to(end);
    stillness_.end_stage(at, integrator_.floors());
    const long events = std::ssize(integrator_.event_history());
    has_fired_ = events > std::max(std::exchange(events_, events), 0L);
    const bool is_changed = has_fired_ || at.periods.size() != now_.periods.size();
    has_new_parameters_ = is_changed && !std::ranges::equal(at.parameters, now_.parameters, same_branch);
    now_ = at;
    now_.branches.clear();  // those of a window
    if (is_changed) {
      has_jumped_ = true;
      wait_until_ = 0;
      roots_.start_from(now_, true);
    }
    return is_changed || std::isfinite(integrator_.discontinuities().next_due());
  }

  [[nodiscard]] Outlook outlook() const {
    if (long_run_.timed.size() == 0) return {};
    Snapshot at = now_;
    for (int i = 0; i < model_.state_count(); ++i) {
      if (std::abs(at.data[i]) < integrator_.floors()[i]) at.data[i] = 0;
    }
    return long_run_.outlook(at.point(), shortest_, cancellation_);
  }

  void look_for_rest(bool is_slow) {
    const Outlook ahead = outlook();
    if (ahead.endless >= 0 || ahead.last_change > now_.time) {
      wait_until_ = ahead.last_change;
      return stillness_.disturb();
    }
    const bool is_still = stillness_.is_still(now_, integrator_.floors(), failure_.has_value());
    if (!is_still && !(is_slow && roots_.held().empty() && !is_singular_)) return;
    roots_.follow(stillness_, ahead.clock, has_moved_);
    std::optional<Rest> rest = roots_.beside(now_.state(), kArrived);
    if (rest && distance(now_.state(), rest->state) >= kArrived) rest.reset();
    // A large network's factors are dear, and one that is calm gets no nearer to a root.
    is_singular_ = !rest && stillness_.motion() < kArrived;
    if (!is_still && (!rest || turns_a_trigger(*rest))) return;
    if (!rest) rest = roots_.as_it_is(now_.state());
    if (is_still) {
      for (const int i : roots_.held()) {
        if (stillness_.growth(i) != 0) rest->unbounded[i] = stillness_.growth(i) * kInfinity;
        if (stillness_.vanishes(i)) rest->state[i] = 0;
      }
    }
    if (!rest->unstable.empty() && will_leave(*rest)) return;
    rest->arrival = pushes_ > 0 ? 0 : is_still ? stillness_.calm_since() : now_.time;
    found_ = std::move(rest);
    result_.is_reached = true;
  }

  [[nodiscard]] bool turns_a_trigger(const Rest& rest) const {
    if (!long_run_.has_events) return false;
    Snapshot here = now_;
    here.branches = branches_at(model_, here.point());
    Snapshot there = now_;
    rest.place(model_, there);
    return evaluate(model_.triggers, here).values != evaluate(model_.triggers, there).values;
  }

  // A mode among traces shows by itself in time. One about a root has to be helped out.
  bool will_leave(const Rest& rest) {
    const auto is_trace = [&](int i) { return std::abs(rest.state[i]) <= kTrace * stillness_.peaks()[i]; };
    const auto is_absent = [&](int i) { return now_.data[i] == 0; };
    if (std::ranges::all_of(rest.unstable, is_trace)) return !std::ranges::all_of(rest.unstable, is_absent);
    if (!rest.is_regular || pushes_ == kMostPushes || failure_) return false;
    const bool is_lost = distance(now_.state(), rest.state) < 100 * kOnTheRoot && !has_jumped_;
    const std::span<const double> from = (is_lost ? start_ : std::as_const(now_)).state();
    const double gap = distance(from, rest.state);
    if (gap < kOnTheRoot) return false;
    Snapshot pushed = now_;
    for (int i = 0; i < model_.state_count(); ++i) {
      if (!long_run_.is_passive[i]) pushed.data[i] = rest.state[i] + kPush / gap * (from[i] - rest.state[i]);
    }
    ++pushes_;
    begin(pushed);
    return true;
  }

  void watch_oscillation(long steps) {
    if (!stillness_.repeats() || has_new_parameters_) return;
    const Outlook ahead = outlook();
    if (ahead.last_change > now_.time) return;
    if (ahead.endless < 0 && !has_fired_) {
      if (!stillness_.turns(stillness_.most_restless())) return;  // rounding holds the steps up
      found_ = root_within();
    }
    is_circling_ = ahead.endless >= 0 || has_fired_ || (found_ && !found_->unstable.empty()) ||
                   steps >= kStepsOfAnyOscillation;
    if (!is_circling_) found_.reset();
  }

  // Whether events or inputs keep the trajectory going.
  [[nodiscard]] bool is_driven() const {
    const Outlook ahead = outlook();
    return keeps_firing() || ahead.endless >= 0 || ahead.last_change > now_.time;
  }

  [[nodiscard]] bool keeps_firing() const {
    return has_fired_ || std::ssize(integrator_.event_history()) > std::max(events_, 0L);
  }

  std::optional<Rest> root_within() {
    roots_.follow(stillness_, outlook().clock, has_moved_);
    return roots_.within(now_.state(), shortest_, now_.time);
  }

  // An unstable root that the network does not go around counts only if no other state can be its end.
  std::optional<Rest> root_elsewhere() {
    if (auto rest = oscillates() ? root_within() : std::nullopt) return rest;
    roots_.follow(stillness_, outlook().clock, has_moved_);
    for (const std::span<const double> guess : {std::as_const(now_).state(), start_.state()}) {
      auto rest = roots_.from(guess);
      if (rest && (rest->unstable.empty() || has_exploded())) return rest;
    }
    return {};
  }

  [[nodiscard]] bool has_exploded() const {
    for (int i = 0; i < model_.state_count() && !is_circling_; ++i) {
      const bool is_huge =
          integrator_.peaks()[i] > kExploded * (scales_.state[i] + scales_.typical * scales_.unit[i]);
      if (is_huge && !long_run_.is_passive[i]) return !failure_ || failure_->cause != Cause::kStepLimit;
    }
    return false;
  }

  [[nodiscard]] bool oscillates() const {
    const bool has_run_out = failure_ && failure_->cause == Cause::kStepLimit;
    return is_circling_ || (has_run_out && stillness_.turns(stillness_.most_restless()));
  }

  // No guess at a size comes into it, so it does not depend on units.
  [[nodiscard]] double distance(std::span<const double> from, std::span<const double> to) const {
    double largest = 0;
    for (size_t i = 0; i < to.size(); ++i) {
      const double size = std::abs(to[i]) + kScaleShare * stillness_.peaks()[i] + 1e-30 * scales_.state[i];
      if (!long_run_.is_passive[i]) largest = std::max(largest, std::abs(from[i] - to[i]) / size);
    }
    return largest;
  }

  void judge(const Rest& rest) {
    if (!rest.unbounded.empty() && rest.unbounded.size() == rest.state.size()) {
      throw Failure("No steady state was found: " + model_.state_names.front() +
                    " keeps changing, and no rate reads it. Check the rates that change it");
    }
    if (sought_ == Sought::kEnd && !rest.unstable.empty()) {
      const auto present = std::ranges::find_if(rest.unstable, [&](int i) { return rest.state[i] != 0; });
      if (present != rest.unstable.end()) {
        throw Failure("The network stays on an unstable state, which the least change of " +
                      model_.state_names[*present] +
                      " would leave. Change that initial value, or look at the state with " +
                      term("kinsens.steady_state"));
      }
    }
    Snapshot at = start_;
    rest.place(model_, at);
    if (const std::string name = violated_constraint(model_, at.point()); !name.empty())
      result_.cautions.push_back("At the steady state " + name + " is violated.");
    for (int i = 0; i < long_run_.reacting_states; ++i) {
      if (long_run_.is_passive[i] || start_.data[i] < 0 || rest.state[i] >= -kArrived * rest.sizes[i])
        continue;
      result_.cautions.push_back(
          "The species " + model_.state_names[i] +
          " is negative at the steady state. Unless it is a signed quantity, check the "
          "rates that use it up.");
      break;
    }
  }

  [[noreturn]] void refuse() const {
    const std::string none = "No steady state was found: ";
    const std::string cycle = term("kinsens.limit_cycle");
    if (failure_ && failure_->cause != Cause::kStepLimit) {
      if (failure_->flux >= 0) throw Failure(*failure_);
      const std::string when = std::isnan(failure_->time)
                                   ? ""
                                   : "the run stopped at t = " + format_number(failure_->time) + ", as ";
      throw Failure(none + when + failure_->what(), kNaN, failure_->cause);
    }
    if (const int endless = outlook().endless; endless >= 0) {
      throw Failure("There is no steady state, as " + long_run_.timed_formulas[endless].name +
                        " never stops changing with the time. If it repeats, give its period to " + cycle,
                    kNaN, Cause::kEndless);
    }
    const Cause cause = failure_ ? Cause::kStepLimit : Cause::kOther;
    const std::string more = failure_ ? ". If it only needs longer, raise " + term("max_steps") : "";
    if (keeps_firing()) {
      throw Failure(none + model_.events[integrator_.event_history().back()].spec.name +
                        " keeps firing. If it repeats, use " + cycle + more,
                    kNaN, cause);
    }
    if (model_.state_count() == 0) throw Failure(none + "the inputs keep changing" + more, kNaN, cause);
    const int state = stillness_.most_restless();
    const std::string value = format_number(now_.data[state] / scales_.unit[state]);
    throw Failure(none + model_.state_names[state] +
                      (!oscillates() ? " is " + value + " at t = " + format_number(now_.time) +
                                           " and keeps changing. Check the rates that change it"
                                     : " keeps oscillating. For its cycle, use " + cycle) +
                      more,
                  kNaN, cause);
  }

  const LongRun& long_run_;
  const Model& model_;
  const Snapshot& start_;
  Sought sought_;
  const Settings& settings_;
  Cancellation& cancellation_;
  Scales scales_;
  Roots roots_;
  double shortest_;  // time scale
  Integrator integrator_;
  Stillness stillness_;

  // At the end of the last stage.
  Snapshot now_;
  long events_ = 0;
  bool has_fired_ = false;  // in it
  bool has_new_parameters_ = false;

  bool has_jumped_ = false;
  bool has_moved_ = false;
  bool is_circling_ = false;
  int pushes_ = 0;
  double wait_until_ = 0;
  bool is_singular_ = false;  // as far as Newton's method can tell
  std::optional<Failure> failure_;
  std::optional<Rest> found_;
  SteadyState result_;
};

}  // namespace

SteadyState find_steady_state(const LongRun& long_run, std::span<const double> inputs, const Snapshot& start,
                              Sought sought, const Settings& settings, Cancellation& cancellation) {
  return Search(long_run, inputs, start, sought, settings, cancellation).run();
}

}  // namespace kinsens
