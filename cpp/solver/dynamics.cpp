#include "solver/dynamics.hpp"

#include <utility>

#include "model/limits.hpp"
#include "solver/by_lane.hpp"

namespace kinsens {
namespace {

constexpr double kNearShare = 1e-6;
constexpr double kColumnNoiseShare = 1e-3;
constexpr double kLiftShare = 1e-60;  // of a state's noise

}  // namespace

double branch_at(const Regime& regime, int index, double argument) {
  const Switch& which = regime.switches[index];
  return apply(which.op, argument, which.table, 0, regime.switch_arguments.tape().tables());
}

std::vector<double> branches_at(const Regime& regime, Point point) {
  std::vector<double> branches(point.branches.begin(), point.branches.end());
  if (regime.switches.empty()) return branches;
  branches.resize(std::max(branches.size(), regime.switches.size()));
  point.branches = branches;
  Evaluator arguments(regime.switch_arguments);
  // Each pass settles one more level of nested switches.
  for (bool changed = true; changed;) {
    changed = false;
    arguments.evaluate(point);
    for (int k = 0; k < std::ssize(regime.switches); ++k) {
      const double branch = branch_at(regime, k, arguments.value(k));
      changed = !same_branch(branch, std::exchange(branches[regime.switches[k].branch], branch)) || changed;
    }
  }
  return branches;
}

Dynamics::Dynamics(const Model& model, const Regime& regime) : model_(model), rates_(model.state_count()) {
  enter(regime);
  if (model.algebra) consistency_ = std::make_unique<Consistency>(model);
}

void Dynamics::enter(const Regime& regime) {
  regime_ = &regime;
  drive_map_ = {};
  limits_.clear();
  const auto& of_lanes = model_.of_lanes;
  evaluated_ = of_lanes ? of_lanes->single : &regime;
  rate_map_ = of_lanes ? &of_lanes->rate_map : &regime.rate_map;
  jacobian_map_ = of_lanes ? &of_lanes->jacobian_map : &regime.jacobian_map;
  registers_ = of_lanes ? evaluated_->tape.batch_registers() : regime.tape.registers();
  jacobian_ = evaluated_->jacobian_pattern;
  jacobian_.lanes = model_.lanes();
  jacobian_.value.resize(jacobian_.index.size() * jacobian_.lanes);
}

Dynamics::~Dynamics() = default;

void Dynamics::set_parameters(const Snapshot& snapshot) {
  snapshot_ = &snapshot;
  branches_are_borrowed_ = false;
  if (by_lane_) by_lane_->forget();
  if (consistency_) consistency_->set_parameters(snapshot.point());
  fold(snapshot.point());
}

void Dynamics::fold(const Point& point) {
  evaluated_->tape.load_fixed(registers_, point);
  fixed_rates_are_finite_ = rate_map_->fold(registers_, rate_weights_, rates_.data());
  slopes_are_folded_ = false;
}

void Dynamics::set_directions(const Snapshot& snapshot) {
  std::vector<LinearMap::Term> terms;
  const SparseMatrix& effects = model_.single().flux_effects;
  const int width = snapshot.shape.width();
  // The lanes of a batch have their own tangents, so here they are taken one by one.
  const int lanes = model_.lanes();
  const int one = evaluated_->tape.one_slot();
  const auto slopes =
      std::span(evaluated_->parameter_slopes.data(), width > 0 ? evaluated_->parameter_slopes.size() : 0);
  for (int lane = 0; lane < lanes; ++lane) {
    const auto slot = [&](int single) { return lanes * single + (single == one ? 0 : lane); };
    for (const auto& [flux, parameter, slope] : slopes) {
      for (const auto& [column, tangent] : snapshot.parameter_tangents[lanes * parameter + lane]) {
        for (int k = effects.start[flux]; k < effects.start[flux + 1]; ++k) {
          terms.push_back({(lanes * effects.index[k] + lane) * width + column, slot(slope.core),
                           slot(slope.fixed), effects.value[k] * tangent});
        }
      }
    }
  }
  trouble_.reset();
  drive_map_ = LinearMap(std::move(terms), lanes * one);
  drive_.assign(snapshot.shape.panel_size(), 0.0);
  set_parameters(snapshot);
}

// A formula can be undefined just where the integrator has to look: at a state that is negative by a rounding
// error, at an indeterminate form, or past the switch that guards it. It is then evaluated at zero, as a
// limit, or on the other side of the switch.
template <typename Evaluate, typename ByLimits>
bool Dynamics::evaluate_with_care(double time, const double* state, Evaluate evaluate, ByLimits by_limits) {
  limits_.clear();
  if (branches_are_borrowed_) set_parameters(*snapshot_);
  // A wall that the steps shrink against stays on record, although the last try before it may succeed.
  if (trouble_ && !(time < trouble_->time && trouble_->time - time <= kNearShare * time)) trouble_.reset();
  evaluated_->tape.load_varying(registers_, time, state);
  if (evaluate()) return true;
  if (model_.of_lanes) return false;
  if (evaluated_->tape.clamp_noise(registers_, snapshot_->noise) && evaluate()) return true;
  if (by_limits()) return true;
  Point point = point_at(time, state);
  const std::vector<double> branches = branches_at(*regime_, point);
  if (std::ranges::equal(branches, point.branches, same_branch)) return false;
  point.branches = branches;
  branches_are_borrowed_ = true;
  fold(point);
  limits_.clear();
  return evaluate() || by_limits();
}

ByLane& Dynamics::by_lane() {
  if (!by_lane_) by_lane_ = std::make_unique<ByLane>(model_.single());
  by_lane_->hold(*snapshot_);
  return *by_lane_;
}

void Dynamics::take_limits(std::vector<Product> products) {
  limits_.clear();
  std::erase_if(products, [&](Product product) { return std::isfinite(value(product)); });
  std::ranges::sort(products);
  const std::vector<double> found = limits(evaluated_->tape, registers_, products);
  for (size_t k = 0; k < found.size(); ++k) {
    if (!std::isnan(found[k])) limits_.emplace_back(products[k], found[k]);
  }
}

double Dynamics::limit(Product product, double otherwise) const {
  const auto found = std::ranges::lower_bound(limits_, product, {}, &std::pair<Product, double>::first);
  return found != limits_.end() && found->first == product ? found->second : otherwise;
}

// The linear maps multiply the fixed factors out first, so with limits the sums are formed term by term.
bool Dynamics::rates_by_limits(double* rates) {
  take_limits(evaluated_->fluxes);
  const SparseMatrix& effects = model_.flux_effects;
  std::fill_n(rates, model_.state_count(), 0.0);
  for (int flux = 0; flux < effects.rows(); ++flux) {
    for (int k = effects.start[flux]; k < effects.start[flux + 1]; ++k)
      rates[effects.index[k]] += effects.value[k] * value(evaluated_->fluxes[flux]);
  }
  return all_finite({rates, rates_.size()});
}

bool Dynamics::slopes_by_limits(bool with_drive) {
  const auto by_parameters =
      std::span(evaluated_->parameter_slopes).first(with_drive ? evaluated_->parameter_slopes.size() : 0);
  std::vector<Product> products = evaluated_->fluxes;
  for (const auto& slope : evaluated_->state_slopes) products.push_back(slope.value);
  for (const auto& slope : by_parameters) products.push_back(slope.value);
  take_limits(std::move(products));
  slopes_are_folded_ = false;
  const SparseMatrix& effects = model_.flux_effects;
  std::ranges::fill(jacobian_.value, 0.0);
  for (const auto& [flux, state, slope] : evaluated_->state_slopes) {
    for (int k = effects.start[flux]; k < effects.start[flux + 1]; ++k)
      jacobian_.value[jacobian_.find(effects.index[k], state)] += effects.value[k] * value(slope);
  }
  if (!with_drive) return all_finite(jacobian_.value);
  const int width = snapshot_->shape.width();
  std::ranges::fill(drive_, 0.0);
  for (const auto& [flux, parameter, slope] : by_parameters) {
    for (const auto& [column, tangent] : snapshot_->parameter_tangents[parameter]) {
      for (int k = effects.start[flux]; k < effects.start[flux + 1]; ++k)
        drive_[effects.index[k] * width + column] += effects.value[k] * tangent * value(slope);
    }
  }
  return all_finite(jacobian_.value) && all_finite(drive_);
}

// A state that has run out at a rate such as x^(2/3) has the slope minus infinity by itself: what a column
// adds to it is used up at once. Slopes taken just above zero do the same. Returns whether there are any.
bool Dynamics::lift_exhausted_states() {
  const std::vector<int>& read = evaluated_->tape.states_read();
  bool any = false;
  for (size_t k = 0; k < read.size() && !snapshot_->noise.empty(); ++k) {
    const int diagonal = jacobian_.find(read[k], read[k]);
    double& state = registers_[Tape::kFirstStateSlot + k];
    if (state != 0 || diagonal < 0 || jacobian_.value[diagonal] != -kInfinity) continue;
    state = kLiftShare * snapshot_->noise[read[k]];
    any = true;
  }
  return any;
}

bool Dynamics::evaluate_rates(double* rates) {
  evaluated_->tape.run(registers_, Regime::kRateStage);
  std::ranges::copy(rates_, rates);
  return rate_map_->apply(registers_, rate_weights_, rates, crew_) && fixed_rates_are_finite_;
}

bool Dynamics::rates(double time, const double* state, double* rates) {
  if (evaluate_with_care(
          time, state, [&] { return evaluate_rates(rates); }, [&] { return rates_by_limits(rates); }))
    return true;
  if (model_.of_lanes) return by_lane().rates(time, state, rates, trouble_);
  blame(time, state, nullptr);
  return false;
}

Point Dynamics::point_at(double time, const double* state) const {
  Point point = snapshot_->point();
  point.time = time;
  point.state = {state, point.state.size()};
  return point;
}

bool Dynamics::solve_for_rates(double time, const double* state, PanelShape shape, double* rates) {
  return !consistency_ || consistency_->solve_for_rates(point_at(time, state), shape, rates);
}

bool Dynamics::velocity(double time, const double* state, double* rates) {
  return this->rates(time, state, rates) && solve_for_rates(time, state, {}, rates);
}

bool Dynamics::tendencies(double time, const double* state, double* rates) {
  if (!this->rates(time, state, rates)) return false;
  if (consistency_) consistency_->to_tendencies(point_at(time, state), {rates, rates_.size()});
  return true;
}

SparseMatrix Dynamics::pool_jacobian() const {
  return consistency_ ? consistency_->pool_jacobian(snapshot_->point(), jacobian_) : jacobian_;
}

bool Dynamics::evaluate_slopes(bool with_drive) {
  if (!slopes_are_folded_) {
    fixed_slopes_are_finite_ = jacobian_map_->fold(registers_, jacobian_weights_, jacobian_.value.data());
    fixed_slopes_are_finite_ &= drive_map_.fold(registers_, drive_weights_, drive_.data());
    slopes_are_folded_ = true;
  }
  bool finite = jacobian_map_->apply(registers_, jacobian_weights_, jacobian_.value.data(), crew_);
  if (with_drive) finite &= drive_map_.apply(registers_, drive_weights_, drive_.data(), crew_);
  return finite && fixed_slopes_are_finite_;
}

bool Dynamics::linearize(double time, const double* state, const double* panel) {
  const int last_stage = panel != nullptr ? Regime::kParameterSlopeStage : Regime::kStateSlopeStage;
  const auto evaluate = [&] {
    for (int stage = 0; stage <= last_stage; ++stage) evaluated_->tape.run(registers_, stage);
    return evaluate_slopes(panel != nullptr);
  };
  const auto by_limits = [&] {
    if (slopes_by_limits(panel != nullptr) || mend_slopes(panel)) return true;
    return lift_exhausted_states() && (evaluate() || slopes_by_limits(true) || mend_slopes(panel));
  };
  if (evaluate_with_care(time, state, evaluate, by_limits)) return true;
  if (model_.of_lanes) {
    slopes_are_folded_ = false;
    return by_lane().linearize(time, state, panel, jacobian_, drive_, trouble_);
  }
  blame(time, state, panel);
  return false;
}

void Dynamics::evaluate_parameter_slopes(double time, const double* state,
                                         std::span<const FluxSlope> slopes) {
  const auto are_finite = [&] {
    return std::ranges::all_of(slopes,
                               [&](const FluxSlope& slope) { return std::isfinite(value(slope.value)); });
  };
  const auto evaluate = [&] {
    for (int stage = 0; stage <= Regime::kParameterSlopeStage; ++stage)
      evaluated_->tape.run(registers_, stage);
    return all_finite(registers_) || are_finite();
  };
  const auto by_limits = [&] {
    std::vector<Product> products;
    for (const auto& slope : slopes) products.push_back(slope.value);
    take_limits(std::move(products));
    return are_finite();
  };
  evaluate_with_care(time, state, evaluate, by_limits);
}

// Whether a column moves the state by more than the noise of the run.
bool Dynamics::moves(const double* panel, int state) const {
  const Snapshot& held = *snapshot_;
  for (int c = 0; c < held.shape.columns && panel != nullptr; ++c) {
    const double noise =
        held.column_noise.empty() ? 0 : kColumnNoiseShare * held.noise[state] * held.column_noise[c];
    if (std::abs(panel[static_cast<size_t>(state) * held.shape.width() + c]) > noise) return true;
  }
  return false;
}

// An infinite slope by a state, such as that of sqrt(x) at zero, does not count while no column moves the
// state.
bool Dynamics::mend_slopes(const double* panel) {
  if (panel != nullptr && !all_finite(drive_)) return false;
  for (int k = 0; k < jacobian_.entries(); ++k) {
    if (!std::isfinite(jacobian_.value[k]) && moves(panel, jacobian_.index[k])) return false;
  }
  std::ranges::replace_if(jacobian_.value, [](double entry) { return !std::isfinite(entry); }, 0.0);
  return true;
}

void Dynamics::blame(double time, const double* state, const double* panel) {
  const auto accuse = [&](int flux, const std::string& message) {
    trouble_.emplace(message, time, Cause::kNotFinite);
    trouble_->flux = flux;
    trouble_->state.assign(state, state + model_.state_count());
    trouble_->parameters = snapshot_->parameters;
  };
  const auto counts = [&](int flux, Product product) {
    return !std::isfinite(value(product)) &&
           model_.flux_effects.start[flux] < model_.flux_effects.start[flux + 1];
  };
  for (int flux = 0; flux < std::ssize(evaluated_->fluxes); ++flux) {
    if (counts(flux, evaluated_->fluxes[flux])) {
      accuse(flux, model_.flux_names[flux] +
                       (std::isnan(value(evaluated_->fluxes[flux])) ? " is not a number" : " is infinite"));
      return;
    }
  }
  if (panel == nullptr) return;
  for (const auto& [flux, index, slope] : evaluated_->state_slopes) {
    if (counts(flux, slope) && moves(panel, index)) {
      accuse(flux, model_.flux_names[flux] + " has no derivative by " + model_.state_names[index] +
                       " at the value " + format_number(state[index]));
      return;
    }
  }
  for (const auto& [flux, index, slope] : evaluated_->parameter_slopes) {
    if (counts(flux, slope) && !snapshot_->parameter_tangents[index].empty()) {
      accuse(flux,
             model_.flux_names[flux] + " has no derivative by " + model_.parameter_names[index] + " here");
      return;
    }
  }
}

}  // namespace kinsens
