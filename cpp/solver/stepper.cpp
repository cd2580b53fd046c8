#include "solver/stepper.hpp"

#include <cvodes/cvodes.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "solver/panel_vector.hpp"

namespace kinsens {

struct FreeContext {
  void operator()(SUNContext context) const { SUNContext_Free(&context); }
};
struct FreeMemory {
  void operator()(void* memory) const { CVodeFree(&memory); }
};
using SundialsContext = std::unique_ptr<std::remove_pointer_t<SUNContext>, FreeContext>;

namespace {

constexpr int kMaxFailuresInAStep = 40;
constexpr int kMaxStepsInPlace = 50;

void require(int status, const char* call) {
  if (status == CV_MEM_FAIL) throw std::bad_alloc();
  if (status < 0) throw std::logic_error(std::string(call) + " returned " + std::to_string(status));
}

// A context that prints nothing and times nothing.
SundialsContext quiet_context() {
  SUNContext context = nullptr;
  require(SUNContext_Create(SUN_COMM_NULL, &context), "SUNContext_Create");
  SUNContext_ClearErrHandlers(context);
  SUNContext_SetProfiler(context, nullptr);
  SUNLogger logger = nullptr;
  SUNContext_GetLogger(context, &logger);
  SUNLogger_SetErrorFilename(logger, "");
  SUNLogger_SetWarningFilename(logger, "");
  return SundialsContext(context);
}

}  // namespace

// CVODES sees one vector and a clock that starts at zero, so that the first steps after a late restart can be
// as short as they need to be. It picks steps and orders; our corrector is its nonlinear solver.
class Stepper::Cvodes {
 public:
  Cvodes(Equations& equations, PanelShape shape, const Kernels& kernels, StepCounts& counts, Crew& crew)
      : shape_(shape),
        kernels_(kernels),
        counts_(counts),
        corrector_(equations, shape, kernels, counts, crew),
        context_(quiet_context()),
        vectors_(context_.get(), shape, kernels, corrector_, crew),
        memory_(CVodeCreate(CV_BDF, context_.get())) {
    solver_.content = this;
    solver_.ops = &solver_operations_;
    solver_.sunctx = context_.get();
    solver_operations_.gettype = [](SUNNonlinearSolver /*solver*/) { return SUNNONLINEARSOLVER_ROOTFIND; };
    solver_operations_.setsysfn = [](SUNNonlinearSolver /*solver*/, SUNNonlinSolSysFn /*residual*/) {
      return 0;
    };
    solver_operations_.solve = solve;
    void* memory = memory_.get();
    require(CVodeInit(memory, derivative, 0, vectors_.borrow(probe_.data(), shape.size())), "CVodeInit");
    require(CVodeSetUserData(memory, this), "CVodeSetUserData");
    require(CVodeWFtolerances(memory, [](N_Vector /*y*/, N_Vector /*weights*/, void* /*self*/) { return 0; }),
            "CVodeWFtolerances");
    require(CVodeSetNonlinearSolver(memory, &solver_), "CVodeSetNonlinearSolver");
    // The tolerance that the solver is given is then the limit of the error test itself.
    CVodeSetNonlinConvCoef(memory, 1.0);
    CVodeSetMaxErrTestFails(memory, kMaxFailuresInAStep);
    CVodeSetMaxConvFails(memory, kMaxFailuresInAStep);
    CVodeSetMaxHnilWarns(memory, -1);
  }

  bool start(double time, const double* solution, double span) {
    origin_ = time_ = time;
    clock_ = 0;
    steps_ = steps_in_place_ = 0;
    corrector_.restart(solution);
    if (!corrector_.derivative(time, solution, slope_.data())) return false;
    first_step_ = first_step(solution, span);
    std::copy_n(solution, shape_.size(), probe_.begin());
    require(CVodeReInit(memory_.get(), 0, vectors_.borrow(probe_.data(), shape_.size())), "CVodeReInit");
    require(CVodeSetInitStep(memory_.get(), first_step_), "CVodeSetInitStep");
    return true;
  }

  bool step(double limit) {
    const double stop = limit - origin_;
    if (stop <= clock_) {  // the limit is within rounding of where we are
      time_ = limit;
      return true;
    }
    CVodeSetStopTime(memory_.get(), stop);
    const double before = clock_;
    attempts_ = 0;
    const int status = CVode(memory_.get(), stop, vectors_.borrow(nullptr, 0), &clock_, CV_ONE_STEP);
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    if (vectors_.misused())
      throw std::logic_error("this version of CVODES uses its vectors in an unknown way");
    steps_in_place_ = clock_ - before <= 1e-15 * clock_ ? steps_in_place_ + 1 : 0;
    if (status < 0 || steps_in_place_ > kMaxStepsInPlace) return false;
    ++steps_;
    ++counts_.steps;
    counts_.rejected_steps += std::max(attempts_ - 1, 0);
    time_ = status == CV_TSTOP_RETURN ? limit : std::min(origin_ + clock_, limit);
    return true;
  }

  [[nodiscard]] double next_step() const {
    double step = first_step_;
    if (clock_ > 0) CVodeGetCurrentStep(memory_.get(), &step);
    return step;
  }

  void interpolate(double clock, double* result, size_t size) {
    double end = 0;
    CVodeGetCurrentTime(memory_.get(), &end);
    clock = std::clamp(clock, end - last_step(), end);
    require(CVodeGetDky(memory_.get(), clock, is_first_step() ? 1 : 0, vectors_.borrow(result, size)),
            "CVodeGetDky");
    if (!is_first_step()) return;
    for (size_t k = 0; k < size; ++k) result[k] = probe_[k] + clock * result[k];
  }

  // Its line is taken from its start. It can be so long that its end has no digits left for what happens
  // early.
  [[nodiscard]] bool is_first_step() const { return steps_ == 1; }

  [[nodiscard]] double last_step() const {
    double step = 0;
    CVodeGetLastStep(memory_.get(), &step);
    return step;
  }

  [[nodiscard]] int last_order() const {
    int order = 0;
    CVodeGetLastOrder(memory_.get(), &order);
    return order;
  }

  void polynomial(StepPolynomial& result, size_t size) {
    result.end = time_;
    result.stride = size;
    if (clock_ == 0) {
      result.order = 1;
      result.length = 1;
      result.coefficients.assign(probe_.data(), probe_.data() + size);
      result.coefficients.insert(result.coefficients.end(), slope_.data(), slope_.data() + size);
      return;
    }
    result.order = last_order();
    result.length = last_step();
    result.coefficients.resize((result.order + 1) * size);
    // Taylor's coefficients at the end of the step are the history itself.
    vectors_.read_history(result.order, result.coefficients.data(), size);
    if (!is_first_step()) return;
    result.end = origin_;
    std::copy_n(probe_.data(), size, result.coefficients.data());
  }

 private:
  friend class Stepper;

  // The step at which Euler's method has about a quarter of the error allowed, from a difference of slopes.
  double first_step(const double* solution, double span) {
    double step = 1e-3 * span;
    AlignedVector change(shape_.size());
    for (int attempt = 0; attempt < 12; ++attempt) {
      kernels_.apply({1, solution, step, slope_.data(), probe_.data()}, shape_.size());
      double allowed = 1e-3 * step;
      if (corrector_.derivative(origin_ + step, probe_.data(), change.data())) {
        kernels_.apply({1, change.data(), -1, slope_.data(), change.data()}, shape_.size());
        const double estimate = std::sqrt(0.5 * step / corrector_.norm({change.data()}, solution));
        if (estimate >= 0.5 * step) return std::min(step, estimate);
        if (estimate > 0) allowed = std::max(estimate, 1e-6 * step);
      }
      step = allowed;
    }
    return step;
  }

  // No exception may unwind through C.
  template <typename Work>
  int guarded(Work work) {
    try {
      return work();
    } catch (...) {
      error_ = std::current_exception();
      return -1;
    }
  }

  static int derivative(double clock, N_Vector y, N_Vector result, void* data) {
    auto& self = *static_cast<Cvodes*>(data);
    self.vectors_.flush();
    if (clock == 0) {
      std::ranges::copy(self.slope_, PanelVectors::data(result));
      return 0;
    }
    return self.guarded([&] {
      return self.corrector_.derivative(self.origin_ + clock, PanelVectors::data(y),
                                        PanelVectors::data(result))
                 ? 0
                 : 1;
    });
  }

  static int solve(SUNNonlinearSolver solver, N_Vector predicted, N_Vector correction, N_Vector /*weights*/,
                   double tolerance, sunbooleantype /*setup*/, void* memory) {
    auto& self = *static_cast<Cvodes*>(solver->content);
    ImplicitStep& step = self.attempt_;
    N_Vector unused = nullptr;
    N_Vector slope = nullptr;
    void* data = nullptr;
    CVodeGetNonlinearSystemData(memory, &step.time, &unused, &unused, &unused, &step.gamma,
                                &step.slope_weight, &slope, &data);
    self.vectors_.begin_solve(predicted, correction);
    step.time += self.origin_;
    step.predicted = PanelVectors::data(predicted);
    step.slope = PanelVectors::data(slope);
    step.correction = PanelVectors::data(correction);
    step.error_limit = tolerance;
    ++self.attempts_;
    return self.guarded([&] { return self.corrector_.solve(step) ? SUN_SUCCESS : SUN_NLS_CONV_RECVR; });
  }

  PanelShape shape_;
  const Kernels& kernels_;
  StepCounts& counts_;
  Corrector corrector_;
  AlignedVector slope_ = AlignedVector(shape_.size());  // at the start
  AlignedVector probe_ = AlignedVector(shape_.size());
  SundialsContext context_;
  PanelVectors vectors_;
  _generic_SUNNonlinearSolver_Ops solver_operations_{};
  _generic_SUNNonlinearSolver solver_{};
  std::unique_ptr<void, FreeMemory> memory_;

  double origin_ = 0;
  double clock_ = 0;
  double time_ = 0;
  double first_step_ = 0;
  long steps_ = 0;  // since the start
  int steps_in_place_ = 0;
  int attempts_ = 0;
  ImplicitStep attempt_{};
  std::exception_ptr error_;
};

Stepper::Stepper(Equations& equations, PanelShape shape, const Kernels& kernels, StepCounts& counts,
                 Crew& crew)
    : cvodes_(std::make_unique<Cvodes>(equations, shape, kernels, counts, crew)) {}

Stepper::~Stepper() = default;

Corrector& Stepper::corrector() { return cvodes_->corrector_; }
const Corrector& Stepper::corrector() const { return cvodes_->corrector_; }
PanelShape Stepper::shape() const { return cvodes_->shape_; }
double Stepper::last_step() const { return cvodes_->last_step(); }
int Stepper::last_order() const { return cvodes_->last_order(); }
const ImplicitStep& Stepper::last_attempt() const { return cvodes_->attempt_; }
bool Stepper::start(double time, const double* solution, double span) {
  return cvodes_->start(time, solution, span);
}
bool Stepper::step(double limit) { return cvodes_->step(limit); }
double Stepper::time() const { return cvodes_->time_; }
double Stepper::next_step() const { return cvodes_->next_step(); }
void Stepper::polynomial(StepPolynomial& result, size_t size) { cvodes_->polynomial(result, size); }

void Stepper::interpolate(double time, double* solution, size_t size) {
  cvodes_->interpolate(time - cvodes_->origin_, solution, size);
}

int Stepper::worst_row() const {
  const ImplicitStep& attempt = cvodes_->attempt_;
  return attempt.predicted == nullptr ? 0
                                      : cvodes_->corrector_.worst_row(attempt.correction, attempt.predicted);
}

}  // namespace kinsens
