#include "analysis/scales.hpp"

#include <numeric>
#include <utility>

namespace kinsens {
namespace {

// By default a state keeps its relative accuracy down to this share of its largest value so far,
constexpr double kPeakShare = 1e-6;
// and p dx/dp down to this share of x.
constexpr double kStateShare = 1e-2;
// No tolerance asks for p dx/dp to less than this share of x, which is the rounding error of its terms.
constexpr double kRoundingShare = 1e-14;
// A guess is far too large if the peak stays below this share of it.
constexpr double kUnresolvedState = 1e-9;
// A tighter run aims at this share of the allowed global error, within this share of max_steps. At order 5,
// rtol goes as error^(6/5) and as steps^-6.
constexpr double kAimedShare = 0.1;
constexpr double kShareOfMaxSteps = 0.8;
constexpr double kErrorPower = 1.2;
constexpr double kStepsPower = 6;
constexpr int kMostRepeats = 24;
// A run for more digits has stalled after this multiple of the steps of the one before, plus these.
constexpr long kPatience = 10;
constexpr long kSpareSteps = 20'000;

// The first guess of a rule's variable says nothing of its size.
std::vector<double> consistent_state(const Model& model, const Snapshot& start) {
  Snapshot at = with_columns(model, start, 0);
  const auto follow = [&] {
    const std::vector<double> before = std::exchange(at.branches, branches_at(model, at.point()));
    return !std::ranges::equal(before, at.branches, same_branch);
  };
  std::vector<double> floors(model.state_count());
  for (size_t i = 0; i < floors.size(); ++i)
    floors[i] = kRoundingShare * (at.data[i] != 0 ? std::abs(at.data[i]) : 1);
  try {
    follow();
    Consistency(model).settle_state(at, floors, follow);
  } catch (const Failure&) {
    return {start.state().begin(), start.state().end()};  // the run says why
  }
  // What is below its floor is on its way to zero.
  for (size_t i = 0; i < floors.size(); ++i)
    at.data[i] = std::abs(at.data[i]) > floors[i] ? at.data[i] : start.data[i];
  return {at.state().begin(), at.state().end()};
}

}  // namespace

Scales::Scales(const Model& model, const Snapshot& start, std::span<const double> nominal) {
  const std::vector<double> settled = model.algebra ? consistent_state(model, start) : std::vector<double>();
  Evaluator units(model.state_units);
  units.evaluate(start.point());
  std::vector<double> known;
  for (int i = 0; i < model.state_count(); ++i) {
    const double size = finite_size(units.value(i));
    unit.push_back(size > 0 ? size : 1);
    state.push_back(finite_size(model.algebra ? settled[i] : start.data[i]));
    if (state[i] > 0) known.push_back(state[i] / unit[i]);
  }

  if (!known.empty()) {
    const auto median = known.begin() + (std::ssize(known) - 1) / 2;
    std::ranges::nth_element(known, median);
    typical = *median;
  }
  for (int i = 0; i < model.state_count(); ++i) state[i] = state[i] > 0 ? state[i] : typical * unit[i];
  decades.resize(state.size());
  for (const double value : nominal) column.push_back(finite_size(value));
}

Tolerances Scales::tolerances(const Settings& settings) const {
  Tolerances result;
  result.relative = tightening * settings.rtol;
  result.max_steps = max_steps;
  for (size_t i = 0; i < state.size(); ++i) {
    const double weight = kPeakShare * result.relative;
    const double lowered = decades[i] > 0 ? weight * std::pow(10.0, -decades[i]) : weight;
    result.floor.push_back(
        std::max(settings.atol ? *settings.atol * unit[i] : lowered * state[i], kLowestFloor));
    result.typical.push_back(typical * unit[i]);
    if (settings.atol) continue;
    result.peak_weight.push_back(lowered);
    result.first_floor.push_back(weight * state[i]);
  }
  for (int c = 0; c < std::ssize(column); ++c) {
    result.column_floor.push_back(column[c] > 0 ? std::clamp(1 / column[c], 1e-100, 1e100) : 1);
    if (column[c] == 0 && !settings.atol) result.unsized_columns.push_back(c);
  }
  result.state_share = std::max(settings.atol ? 0 : kStateShare, kRoundingShare / result.relative);
  return result;
}

Scales Scales::for_column(int index) const {
  Scales own = *this;
  own.column = {column[index]};
  own.max_steps = std::numeric_limits<long>::max();
  return own;
}

void Scales::require_sizes(std::span<const double> peaks, long steps) const {
  Refinement refinement(steps);
  for (int i = 0; i < std::ssize(state) && !is_final && repeats == 0; ++i) {
    if (peaks[i] > 0 && peaks[i] < kUnresolvedState * state[i])
      refinement.state_sizes.emplace_back(i, std::max(peaks[i], 1e-30 * state[i]));
  }
  if (!refinement.state_sizes.empty()) throw std::move(refinement);
}

void Scales::require_convergence(const Integrator& integrator, const Settings& settings) const {
  if (is_final || integrator.excess() <= 1) return;
  const double steps_left = kShareOfMaxSteps * static_cast<double>(integrator.step_limit()) /
                            static_cast<double>(integrator.counts().steps);
  const double lowest =
      std::max(kLowestRtol / (tightening * settings.rtol), std::pow(steps_left, -kStepsPower));
  if (2 * lowest > 1) return;
  Refinement refinement(integrator.counts().steps);
  refinement.tightening = std::max(std::pow(kAimedShare / integrator.excess(), kErrorPower), lowest);
  throw std::move(refinement);
}

double shortest_time_scale(const Model& model, Snapshot at, std::span<const double> scale) {
  at.branches = branches_at(model, at.point());
  Dynamics dynamics(model);
  dynamics.set_parameters(at);
  std::vector<double> rates(model.state_count());
  if (!dynamics.rates(at.time, at.data.data(), rates.data()) ||
      !dynamics.linearize(at.time, at.data.data(), nullptr))
    return 1;
  const SparseMatrix& jacobian = dynamics.jacobian();
  const double largest = std::ranges::max(scale);
  double fastest = 0;
  const auto is_in_pool = [&](int i, int state) {
    return state == i || (model.algebra && model.algebra->mass.find(i, state) >= 0);
  };
  for (int i = 0; i < model.state_count(); ++i) {
    if (model.algebra && model.algebra->equation_in[i] >= 0) continue;
    fastest = std::max(fastest, std::abs(rates[i]) / largest);
    for (int k = jacobian.start[i]; k < jacobian.start[i + 1]; ++k) {
      if (is_in_pool(i, jacobian.index[k])) fastest = std::max(fastest, std::abs(jacobian.value[k]));
    }
  }
  return fastest > 1e-100 ? 1 / fastest : 1;
}

std::vector<double> linked_peaks(const Model& model, std::vector<double> peaks) {
  const int lanes = model.lanes();
  const SparseMatrix& effects = model.single().flux_effects;
  std::vector<int> parent(peaks.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](int state) {
    while (parent[state] != state) state = parent[state] = parent[parent[state]];
    return state;
  };
  for (int flux = 0; flux < effects.rows(); ++flux) {
    for (int k = effects.start[flux] + 1; k < effects.start[flux + 1]; ++k) {
      for (int lane = 0; lane < lanes; ++lane) {
        const int a = root(lanes * effects.index[k - 1] + lane);
        const int b = root(lanes * effects.index[k] + lane);
        parent[a] = parent[b] = peaks[a] > peaks[b] ? a : b;
      }
    }
  }
  for (int i = 0; i < std::ssize(peaks); ++i) peaks[i] = peaks[root(i)];
  return peaks;
}

void resolved(Scales& scales, const std::function<void()>& attempt) {
  std::optional<Scales> complete;  // those of the last run that came to its end
  for (int repeats = scales.repeats;; scales.repeats = ++repeats) {
    try {
      return attempt();
    } catch (const Refinement& refinement) {
      if (repeats >= kMostRepeats) {
        throw Failure("the errors of small states are still amplified after " + std::to_string(repeats) +
                      " runs with ever lower tolerances. Give a small " + term("atol") + ", such as 1e-100");
      }
      if (refinement.completed_steps >= 0) {
        complete = scales;
        scales.max_steps = kPatience * refinement.completed_steps + kSpareSteps;
        scales.is_final = repeats >= kMostRepeats / 2;
      }
      // What did not do the first time is doubled.
      for (const auto& [i, more] : refinement.decades) scales.decades[i] += std::max(more, scales.decades[i]);
      for (const auto& [i, size] : refinement.state_sizes) scales.state[i] = size;
      for (const auto& [c, size] : refinement.column_sizes) scales.column[c] = size;
      scales.tightening *= refinement.tightening;
    } catch (const Failure&) {
      if (!complete) throw;
      // The digits that were asked for lie below the rounding error.
      scales = *std::exchange(complete, std::nullopt);
      scales.is_final = true;
    }
  }
}

}  // namespace kinsens
