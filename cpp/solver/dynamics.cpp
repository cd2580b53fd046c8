#include "solver/dynamics.hpp"

namespace kinsens {
namespace {

constexpr double kNearShare = 1e-6;

bool all_finite(std::span<const double> numbers) {
  double zeros = 0;
  const double* data = numbers.data();
#pragma omp simd reduction(+ : zeros) simdlen(8)
  for (size_t k = 0; k < numbers.size(); ++k) zeros += 0 * data[k];
  return zeros == 0;
}

bool row_is_zero(const double* panel, int row, int width) {
  return panel == nullptr ||
         std::all_of(panel + static_cast<size_t>(row) * width, panel + static_cast<size_t>(row + 1) * width,
                     [](double entry) { return entry == 0; });
}

}  // namespace

double mode_at(const Model& model, int index, double argument) {
  const Switch& which = model.switches[index];
  return apply(which.op, argument, which.table, 0, model.switch_arguments.tape().tables());
}

std::vector<double> modes_at(const Model& model, Point point) {
  std::vector<double> modes(model.switches.size());
  if (modes.empty()) return modes;
  point.modes = modes;
  Evaluator arguments(model.switch_arguments);
  // Each pass settles one more level of nested switches.
  for (bool changed = true; changed;) {
    changed = false;
    arguments.evaluate(point);
    for (int k = 0; k < std::ssize(modes); ++k) {
      const double mode = mode_at(model, k, arguments.value(k));
      changed = changed || !same_mode(mode, modes[k]);
      modes[k] = mode;
    }
  }
  return modes;
}

Dynamics::Dynamics(const Model& model)
    : model_(model),
      registers_(model.tape.registers()),
      rates_(model.state_count()),
      jacobian_(model.jacobian_pattern) {}

void Dynamics::hold(const Snapshot& snapshot) {
  snapshot_ = &snapshot;
  modes_are_borrowed_ = false;
  fold(snapshot.point());
}

void Dynamics::fold(const Point& point) {
  model_.tape.load_fixed(registers_, point);
  fixed_rates_are_finite_ = model_.rate_map.fold(registers_, rate_weights_, rates_.data());
  slopes_are_folded_ = false;
}

void Dynamics::direct(const Snapshot& snapshot) {
  std::vector<LinearMap::Term> terms;
  const SparseMatrix& effects = model_.flux_effects;
  const int width = snapshot.shape.width();
  for (const auto& [flux, parameter, slope] :
       std::span(model_.parameter_slopes.data(), width > 0 ? model_.parameter_slopes.size() : 0)) {
    for (const auto& [column, tangent] : snapshot.parameter_tangents[parameter]) {
      for (int k = effects.start[flux]; k < effects.start[flux + 1]; ++k) {
        terms.push_back(
            {effects.index[k] * width + column, slope.core, slope.fixed, effects.value[k] * tangent});
      }
    }
  }
  trouble_.reset();
  drive_map_ = LinearMap(std::move(terms), model_.tape.one_slot());
  drive_.assign(snapshot.shape.panel_size(), 0.0);
  hold(snapshot);
}

// A formula can be undefined just where the integrator has to look: at a state that is negative by a rounding
// error, or past the switch that guards it. It is then evaluated at zero, or on the other side of the switch.
template <typename Evaluate>
bool Dynamics::evaluate_with_care(double time, const double* state, Evaluate evaluate) {
  if (modes_are_borrowed_) hold(*snapshot_);
  // A wall that the steps shrink against stays on record, although the last try before it may succeed.
  if (trouble_ && !(time < trouble_->time && trouble_->time - time <= kNearShare * time)) trouble_.reset();
  model_.tape.load_varying(registers_, time, state);
  if (evaluate()) return true;
  if (model_.tape.clamp_noise(registers_, snapshot_->noise) && evaluate()) return true;
  Point point = snapshot_->point();
  point.time = time;
  point.state = {state, point.state.size()};
  const std::vector<double> modes = modes_at(model_, point);
  if (std::ranges::equal(modes, point.modes, same_mode)) return false;
  point.modes = modes;
  modes_are_borrowed_ = true;
  fold(point);
  return evaluate();
}

bool Dynamics::evaluate_rates(double* rates) {
  model_.tape.run(registers_, Model::kRateStage);
  std::ranges::copy(rates_, rates);
  return model_.rate_map.apply(registers_, rate_weights_, rates) && fixed_rates_are_finite_;
}

bool Dynamics::rates(double time, const double* state, double* rates) {
  if (evaluate_with_care(time, state, [&] { return evaluate_rates(rates); })) return true;
  blame(time, state, nullptr);
  return false;
}

bool Dynamics::evaluate_slopes(bool with_drive) {
  if (!slopes_are_folded_) {
    fixed_slopes_are_finite_ =
        model_.jacobian_map.fold(registers_, jacobian_weights_, jacobian_.value.data());
    fixed_slopes_are_finite_ &= drive_map_.fold(registers_, drive_weights_, drive_.data());
    slopes_are_folded_ = true;
  }
  bool finite = model_.jacobian_map.apply(registers_, jacobian_weights_, jacobian_.value.data());
  if (with_drive) finite &= drive_map_.apply(registers_, drive_weights_, drive_.data());
  return finite && fixed_slopes_are_finite_;
}

bool Dynamics::linearize(double time, const double* state, const double* panel) {
  const int last_stage = panel != nullptr ? Model::kParameterSlopeStage : Model::kStateSlopeStage;
  const auto evaluate = [&] {
    for (int stage = 0; stage <= last_stage; ++stage) model_.tape.run(registers_, stage);
    return evaluate_slopes(panel != nullptr);
  };
  // Without a panel every slope could be mended, but analyses that read J itself need those that have a
  // limit.
  if (evaluate_with_care(time, state, evaluate) || (panel != nullptr && mend_slopes(panel))) return true;
  std::vector<int> slots;
  slots.reserve(model_.state_slopes.size() + model_.parameter_slopes.size());
  for (const auto& slope : model_.state_slopes) slots.push_back(slope.value.core);
  for (const auto& slope : model_.parameter_slopes) slots.push_back(slope.value.core);
  model_.tape.take_limits(registers_, last_stage, slots);
  if (evaluate_slopes(panel != nullptr) || mend_slopes(panel)) return true;
  blame(time, state, panel);
  return false;
}

void Dynamics::evaluate_parameter_slopes(double time, const double* state,
                                         std::span<const FluxSlope> slopes) {
  const auto evaluate = [&] {
    for (int stage = 0; stage <= Model::kParameterSlopeStage; ++stage) model_.tape.run(registers_, stage);
    return all_finite(std::span(registers_).subspan(model_.tape.first_varying_slot())) ||
           std::ranges::all_of(slopes,
                               [&](const FluxSlope& slope) { return std::isfinite(value(slope.value)); });
  };
  if (evaluate_with_care(time, state, evaluate)) return;
  std::vector<int> slots;
  slots.reserve(slopes.size());
  for (const auto& slope : slopes) slots.push_back(slope.value.core);
  model_.tape.take_limits(registers_, Model::kParameterSlopeStage, slots);
}

// An infinite slope by a state, such as that of sqrt(x) at zero, does not count while no column moves the
// state.
bool Dynamics::mend_slopes(const double* panel) {
  if (panel != nullptr && !all_finite(drive_)) return false;
  slopes_are_folded_ = fixed_slopes_are_finite_;
  for (int k = 0; k < jacobian_.entries(); ++k) {
    if (std::isfinite(jacobian_.value[k])) continue;
    if (!row_is_zero(panel, jacobian_.index[k], snapshot_->shape.width())) return false;
    jacobian_.value[k] = 0;
  }
  return true;
}

void Dynamics::blame(double time, const double* state, const double* panel) {
  const auto accuse = [&](int flux, const std::string& message) {
    trouble_.emplace(message, time);
    trouble_->flux = flux;
    trouble_->state.assign(state, state + model_.state_count());
    trouble_->parameters = snapshot_->parameters;
  };
  const auto counts = [&](int flux, Product product) {
    return !std::isfinite(value(product)) &&
           model_.flux_effects.start[flux] < model_.flux_effects.start[flux + 1];
  };
  for (int flux = 0; flux < std::ssize(model_.fluxes); ++flux) {
    if (counts(flux, model_.fluxes[flux])) {
      accuse(flux, model_.flux_names[flux] +
                       (std::isnan(value(model_.fluxes[flux])) ? " is not a number" : " is infinite"));
      return;
    }
  }
  if (panel == nullptr) return;
  for (const auto& [flux, index, slope] : model_.state_slopes) {
    if (counts(flux, slope) && !row_is_zero(panel, index, snapshot_->shape.width())) {
      accuse(flux, model_.flux_names[flux] + " has no derivative by " + model_.state_names[index] +
                       " at the value " + format_number(state[index]));
      return;
    }
  }
  for (const auto& [flux, index, slope] : model_.parameter_slopes) {
    if (counts(flux, slope) && !snapshot_->parameter_tangents[index].empty()) {
      accuse(flux,
             model_.flux_names[flux] + " has no derivative by " + model_.parameter_names[index] + " here");
      return;
    }
  }
}

}  // namespace kinsens
