#include "solver/convergence.hpp"

#include "solver/integrator.hpp"

namespace kinsens {
namespace {

// A state may be off by this share of its peak so far, or by this multiple of rtol if that is more.
constexpr double kAllowedShare = 1e-4;
constexpr double kAllowedRtols = 1e4;
constexpr double kSuspectShare = 0.3;  // of the allowed error
// The estimate damps a rotation. If its period depends on its amplitude, the error grows as the square of the
// steps, so that a stretch of this many is suspect in any case.
constexpr long kManySteps = 4000;
// A run has diverged once its error is not allowed, and leaves less than three digits.
constexpr double kDiverged = 1e-3;
// At order 5 the second run errs 30^(5/6) = 17 times as much as the first, on average.
constexpr double kLooser = 30;
constexpr double kShareOfDistance = 0.1;
// Runs that are so far apart have nothing more to tell.
constexpr double kApart = 0.5;

}  // namespace

Convergence::Convergence(const Model& model, const Settings& settings, Stepper& stepper,
                         Cancellation& cancellation)
    : model_(model),
      settings_(settings),
      stepper_(stepper),
      cancellation_(cancellation),
      allowed_(std::max(kAllowedShare, kAllowedRtols * settings.rtol)),
      estimate_(stepper.shape(), model.is_autonomous) {}

Convergence::~Convergence() = default;

void Convergence::start(const Snapshot& snapshot, double horizon, bool is_wanted) {
  is_wanted_ = is_wanted && allowed_ < kShareOfDistance * kApart;
  looser_.reset();
  is_suspect_ = false;
  error_ = 0;
  diverged_at_.reset();
  if (!is_wanted_) return;
  estimate_.start();
  horizon_ = horizon;
  start_ = with_columns(model_, snapshot, 0);
}

void Convergence::restart(const Snapshot& snapshot) {
  steps_ = 0;
  if (is_wanted_) estimate_.restart(snapshot.state());
}

void Convergence::after_step() {
  if (!is_wanted_ || is_suspect_) return;
  estimate_.follow(stepper_);
  is_suspect_ = estimate_.largest() > kSuspectShare * allowed_ || ++steps_ > kManySteps;
}

// The floors stay those of the first run, which sees to it that they are low enough.
void Convergence::start_looser(LaneSet live) {
  Tolerances tolerances = stepper_.corrector().tolerances();
  tolerances.relative *= kLooser;
  tolerances.first_floor.clear();
  tolerances.column_floor.clear();
  tolerances.unsized_columns.clear();
  looser_ = std::make_unique<Integrator>(model_, 0, settings_, cancellation_);
  looser_->share_steps_among(live);
  looser_->start(start_, tolerances, horizon_);
}

double Convergence::distance(const Snapshot& snapshot, const Snapshot& looser, LaneSet live) const {
  const Corrector& corrector = stepper_.corrector();
  double largest = 0;
  for (int i = 0; i < model_.state_count(); ++i) {
    if (live.any() && !live[i % kBatch]) continue;
    const double size = std::max(corrector.peaks()[i], std::abs(snapshot.data[i])) +
                        corrector.first_floor(i) / corrector.tolerances().relative;
    largest = std::max(largest, std::abs(snapshot.data[i] - looser.data[i]) / size);
  }
  return largest;
}

void Convergence::measure(Snapshot& snapshot, LaneSet live, StepCounts& work) {
  if (is_wanted_ && is_suspect_) {
    double apart = kInfinity;
    try {
      if (!looser_) start_looser(live);
      looser_->keep_lanes(live);
      apart = distance(snapshot, looser_->advance_to(snapshot.time), live);
      if ((live & ~looser_->sharing().live()).any()) throw Parting();
    } catch (const Failure&) {
      is_wanted_ = false;
    }
    error_ = std::max(error_, kShareOfDistance * apart);
    if (error_ > std::max(allowed_, kDiverged) && !diverged_at_) diverged_at_ = snapshot.time;
    if (apart > kApart) is_wanted_ = false;
    if (!is_wanted_ || snapshot.time == horizon_) work += looser_->take_work();
  }
  snapshot.has_diverged = diverged_at_.has_value();
}

std::string Convergence::caution() const {
  if (!diverged_at_) return "";
  return "the errors of the steps add up, as in a chaotic model, and no " + term("rtol") + " within " +
         term("max_steps") + " holds them until t = " + format_number(*diverged_at_) +
         ". From there on the values only show the kind of motion, and derivatives are NaN.";
}

}  // namespace kinsens
