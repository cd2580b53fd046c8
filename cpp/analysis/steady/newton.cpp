#include "analysis/steady/newton.hpp"

#include <numbers>
#include <numeric>

#include "solver/rounding.hpp"

namespace kinsens {
namespace {

// States that start at zero can leave rows of A and of F empty. This much on the diagonal, which no other
// entry notices, gives those states a step of zero, so that the others can move.
constexpr double kShift = 0x1p-200;
constexpr int kMaxIterations = 50;
constexpr int kMaxLocalIterations = 8;
constexpr int kMaxHalvings = 10;
constexpr int kMaxPolishes = 8;
constexpr int kRefinements = 2;
// Changes are relative to a state, or to this share of its scale if that is more.
constexpr double kFloor = 1e-9;
constexpr double kConverged = 1e-10;
// Steps below this that no longer shrink are the rounding error of fast reactions that cancel.
constexpr double kRoundingLevel = 1e-6;
// A step leaves at least this share of a concentration. The next one restores the totals.
constexpr double kShareLeft = 1e-3;
constexpr double kPivotShare = 0.1;

std::vector<double> stepped(std::span<const double> state, std::span<const double> step, double damping,
                            std::span<const int> concentrations) {
  std::vector<double> next(state.size());
  for (size_t i = 0; i < next.size(); ++i) next[i] = state[i] - damping * step[i];
  for (const int i : concentrations) next[i] = std::max(next[i], kShareLeft * state[i]);
  return next;
}

}  // namespace

SteadyNewton::SteadyNewton(const LongRun& long_run, const Reduction& reduction, const Snapshot& start,
                           std::vector<double> scale)
    : model_(long_run.model),
      scale_(std::move(scale)),
      dynamics_(model_),
      is_passive_(long_run.is_passive),
      laws_{reduction.laws, {}},
      held_(long_run.untied_states(reduction)),
      sizes_(scale_) {
  start_from(start);
  if (held_.empty()) return;
  std::vector<bool> is_held(sizes_.size());
  for (const int i : held_) is_held[i] = true;
  laws_.rows = reduction.laws_without(is_held).rows;
}

void SteadyNewton::start_from(const Snapshot& start) {
  point_ = start;
  origin_.assign(start.state().begin(), start.state().end());
}

// They stay while none is far below another state of its law. The row of an algebraic equation is never given
// up: it is those of the pools that depend on each other.
void SteadyNewton::choose_pivots() {
  const auto is_pool = [&](int state) { return !model_.algebra || model_.algebra->equation_in[state] < 0; };
  bool is_fit = std::ssize(laws_.pivots) == laws_.rows.rows();
  for (int law = 0; is_fit && law < laws_.rows.rows(); ++law) {
    const int pivot = laws_.pivots[law];
    visit_row(laws_.rows, law, [&](int state, double /*weight*/) {
      is_fit =
          is_fit && (is_passive_[pivot] || !is_pool(state) || sizes_[pivot] >= kPivotShare * sizes_[state]);
    });
  }
  if (is_fit) return;
  std::vector<int> by_size(sizes_.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::ranges::stable_sort(by_size, std::greater(), [&](int state) {
    return std::tuple(bool{is_passive_[state]}, is_pool(state), sizes_[state]);
  });
  laws_ = echelon_basis(laws_.rows, by_size);
  lu_.reset();
}

void SteadyNewton::move_to(std::span<const double> state) {
  std::ranges::copy(state, point_.data.begin());
  point_.branches = branches_at(model_, point_.point());
  dynamics_.set_parameters(point_);
}

void SteadyNewton::assemble(double shift) {
  constexpr int kOfRates = -1;
  constexpr int kHeld = -2;
  choose_pivots();
  std::vector<int> law_of(sizes_.size(), kOfRates);
  for (int law = 0; law < laws_.rows.rows(); ++law) law_of[laws_.pivots[law]] = law;
  for (const int state : held_) law_of[state] = kHeld;
  rounding_ = jacobian_rounding(model_, dynamics_);
  matrix_.clear();
  matrix_.columns = model_.state_count();
  const auto add = [&](int column, double entry) { matrix_.add(column, entry); };
  const SparseMatrix* mass = dynamics_.mass();
  const SparseMatrix pencil =
      mass != nullptr ? matrix_sum(dynamics_.jacobian(), -shift, *mass) : SparseMatrix();
  for (int state = 0; state < model_.state_count(); ++state) {
    if (law_of[state] == kOfRates && mass != nullptr) {
      visit_row(pencil, state, add);
    } else if (law_of[state] == kOfRates) {
      visit_row(dynamics_.jacobian(), state,
                [&](int column, double slope) { add(column, column == state ? slope - shift : slope); });
      if (shift != 0 && dynamics_.jacobian().find(state, state) < 0) add(state, -shift);
    } else {
      law_of[state] == kHeld ? add(state, 1) : visit_row(laws_.rows, law_of[state], add);
      std::fill(rounding_.value.begin() + rounding_.start[state],
                rounding_.value.begin() + rounding_.start[state + 1], 0.0);
    }
    matrix_.end_row();
  }
}

bool SteadyNewton::factor(std::span<const double> state, double shift) {
  ++factorizations_;
  move_to(state);
  if (!dynamics_.linearize(point_.time, state.data(), nullptr)) return false;
  for (size_t i = 0; i < state.size(); ++i) sizes_[i] = std::abs(state[i]) + kFloor * scale_[i];
  assemble(shift);
  if (!lu_) lu_.emplace(laws_.rows.rows() > 0 ? fill_reducing_order(matrix_) : model_.elimination_order);
  return lu_->factor({.jacobian = matrix_, .gamma = -1, .alpha = kShift}, sizes_, 0);
}

// The factors accept small pivots to stay sparse, and J loses slow reactions beside fast ones. Refinement
// wins back the digits that both cost.
std::vector<double> SteadyNewton::refined(std::span<const double> right, bool is_transposed) const {
  const auto substitute = is_transposed ? &ThresholdLu::solve_transposed : &ThresholdLu::solve;
  std::vector<double> solution(right.size());
  std::vector<double> step(right.begin(), right.end());
  std::vector<double> work(right.size());
  std::vector<long double> residual;
  for (int round = 0;; ++round) {
    (lu_.value().*substitute)(step.data(), step.data(), work.data());
    std::ranges::transform(solution, step, solution.begin(), std::plus());
    if (round == kRefinements) return solution;
    residual.assign(right.begin(), right.end());
    for (const SparseMatrix* part : {&matrix_, &rounding_}) {
      for (int row = 0; row < part->rows(); ++row) {
        long double sum = 0;
        for (int k = part->start[row]; k < part->start[row + 1]; ++k) {
          const long double entry = part->value[k];
          if (is_transposed) {
            residual[part->index[k]] -= entry * solution[row];
          } else {
            sum += entry * solution[part->index[k]];
          }
        }
        residual[row] -= sum;
      }
    }
    std::ranges::transform(residual, step.begin(),
                           [](long double rest) { return static_cast<double>(rest); });
  }
}

std::vector<double> SteadyNewton::solve(std::span<const double> right) const { return refined(right, false); }

std::vector<double> SteadyNewton::solve_transposed(std::span<const double> right) const {
  return refined(right, true);
}

void SteadyNewton::put_totals(std::span<const double> change, std::span<double> rows) const {
  for (int law = 0; law < laws_.rows.rows(); ++law)
    rows[laws_.pivots[law]] = row_product(laws_.rows, law, change);
  for (const int state : held_) rows[state] = 0;
}

std::vector<double> SteadyNewton::take_totals(std::span<double> rows) const {
  std::vector<double> by_change(rows.size());
  for (int law = 0; law < laws_.rows.rows(); ++law) {
    const double by_total = std::exchange(rows[laws_.pivots[law]], 0.0);
    visit_row(laws_.rows, law, [&](int state, double weight) { by_change[state] += weight * by_total; });
  }
  for (const int state : held_) rows[state] = 0;
  return by_change;
}

std::vector<double> SteadyNewton::rates_at(std::span<const double> state) {
  std::vector<double> rates(state.size());
  move_to(state);
  if (!dynamics_.rates(point_.time, state.data(), rates.data())) std::ranges::fill(rates, kNaN);
  return rates;
}

double SteadyNewton::relative_size(std::span<const double> change, std::span<const double> state,
                                   double floor) const {
  double largest = 0;
  for (size_t i = 0; i < state.size(); ++i) {
    if (!is_passive_[i])
      largest = std::max(largest, std::abs(change[i]) / (std::abs(state[i]) + floor * scale_[i]));
  }
  return largest;
}

std::optional<std::vector<double>> SteadyNewton::correction(std::span<const double> state) {
  std::vector<double> residual = rates_at(state);
  for (const int i : held_) residual[i] = 0;
  // Each total is summed on its own: a small state would be lost in its difference from a large start.
  for (int law = 0; law < laws_.rows.rows(); ++law)
    residual[laws_.pivots[law]] = row_product(laws_.rows, law, state) - row_product(laws_.rows, law, origin_);
  std::vector<double> step = solve(residual);
  if (!std::ranges::all_of(step, [](double entry) { return std::isfinite(entry); })) return {};
  return step;
}

// Deuflhard's test: the next correction, with the same factors, must be smaller than this one.
bool SteadyNewton::damped_step(std::vector<double>& state, std::span<const double> step,
                               std::span<const int> concentrations) {
  for (int halvings = 0; halvings <= kMaxHalvings; ++halvings) {
    std::vector<double> trial = stepped(state, step, std::ldexp(1.0, -halvings), concentrations);
    const auto next = correction(trial);
    if (!next) continue;
    double gain = 0;
    for (size_t i = 0; i < state.size(); ++i) {
      const double size = std::abs(state[i]) + std::abs(trial[i]) + 1e-3 * scale_[i];
      gain += std::pow(step[i] / size, 2) - std::pow((*next)[i] / size, 2);
    }
    if (gain > 0) {
      state = std::move(trial);
      return true;
    }
  }
  return false;
}

std::optional<std::vector<double>> SteadyNewton::find_root(std::vector<double> state,
                                                           std::span<const int> concentrations, double reach,
                                                           Cancellation& cancellation) {
  if (state.empty()) return state;
  for (const int i : concentrations) state[i] = std::max(state[i], 0.0);
  double last_size = kInfinity;
  const int iterations = std::isinf(reach) ? kMaxIterations : kMaxLocalIterations;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    cancellation.check();
    const auto step = factor(state) ? correction(state) : std::nullopt;
    if (!step || (iteration == 0 && relative_size(*step, state, 1e-3) > reach)) break;
    const double size = relative_size(*step, state, kFloor);
    if (size < kConverged || (size < kRoundingLevel && size > 0.9 * last_size)) {
      polish(state, concentrations);
      return is_regular(state) ? std::optional(state) : std::nullopt;
    }
    last_size = size;
    // So close to a root the test of a damped step would compare rounding errors.
    if (relative_size(*step, state, 1e-3) < kRoundingLevel) {
      state = stepped(state, *step, 1, concentrations);
    } else if (!damped_step(state, *step, concentrations)) {
      break;
    }
  }
  return {};
}

bool SteadyNewton::relax(std::vector<double>& state, std::span<const int> concentrations, double shortest,
                         double longest, Cancellation& cancellation) {
  constexpr double kLengthening = 1.07;
  constexpr double kLargestMove = 0.3;
  constexpr int kMostSteps = 1000;
  double length = shortest;
  for (int taken = 0; taken < kMostSteps; ++taken, length = std::min(kLengthening * length, 100 * longest)) {
    cancellation.check();
    const auto step = factor(state, 1 / length) ? correction(state) : std::nullopt;
    if (!step) return false;
    state =
        stepped(state, *step, std::min(1.0, kLargestMove / relative_size(*step, state, 0.1)), concentrations);
    if (length >= longest && relative_size(*step, state, 1e-3) < kConverged) return true;
  }
  return false;
}

bool SteadyNewton::approach_root(std::vector<double>& state) {
  for (int iteration = 0; iteration < 2; ++iteration) {
    const auto step = factor(state) ? correction(state) : std::nullopt;
    if (!step) return false;
    state = stepped(state, *step, 1, {});
  }
  return factor(state);
}

// From starts that differ in their last digits, Newton's method ends as far apart as rounding lets it.
std::vector<double> SteadyNewton::errors(std::span<const double> root) {
  std::vector<double> largest(root.size());
  std::vector<double> pushed(root.size());
  for (const double seed : {0.0, std::numbers::phi, std::numbers::sqrt2, std::numbers::pi}) {
    for (size_t i = 0; i < root.size(); ++i)
      pushed[i] = root[i] * (1 + 1e-13 * std::fmod(seed * static_cast<double>((i + 3) * (i + 5)), 1.0));
    const auto step = correction(pushed);
    for (size_t i = 0; step && i < root.size(); ++i)
      largest[i] = std::max(largest[i], std::abs(pushed[i] - root[i] - (*step)[i]));
  }
  return largest;
}

// Gives the states far below their scale their own digits. Those that keep shrinking are heading for zero.
void SteadyNewton::polish(std::vector<double>& state, std::span<const int> concentrations) {
  std::vector<int> vanishing;
  for (int round = 0; round < kMaxPolishes; ++round) {
    const auto step = round == 0 || factor(state) ? correction(state) : std::nullopt;
    if (!step) break;
    vanishing.clear();
    for (int i = 0; i < model_.state_count(); ++i) {
      const double size = std::abs(state[i]);
      if (size < kFloor * scale_[i] && std::abs((*step)[i]) > kRoundingLevel * size) vanishing.push_back(i);
    }
    state = stepped(state, *step, 1, concentrations);
    if (vanishing.empty()) return;
  }
  snap_to_zero(state, std::move(vanishing));
}

// Sets the largest set of `vanishing` states to zero whose rates are then exactly zero.
void SteadyNewton::snap_to_zero(std::vector<double>& state, std::vector<int> vanishing) {
  while (!vanishing.empty()) {
    std::vector<double> trial = state;
    for (const int i : vanishing) trial[i] = 0;
    const std::vector<double> rates = rates_at(trial);
    if (std::erase_if(vanishing, [&](int i) { return rates[i] != 0; }) == 0) {
      state = std::move(trial);
      return;
    }
  }
}

// At a regular root one step of Newton undoes a small push. It does not if A is singular, exactly or within
// rounding, at a double root, or on a kink. Pushes of several sizes are tried, since a state that is zero has
// no size of its own.
bool SteadyNewton::is_regular(std::span<const double> root) {
  if (!factor(root)) return false;
  const auto undoes = [&](double share, double floor, double seed) {
    std::vector<double> push(root.size());
    std::vector<double> pushed(root.size());
    for (size_t i = 0; i < root.size(); ++i) {
      const double pattern = std::fmod(seed * static_cast<double>((i + 3) * (i + 5)), 1.0) - 0.5;
      const double size = share * (std::abs(root[i]) + floor * scale_[i]) * (0.5 + std::abs(pattern));
      push[i] = pattern < 0 && size < root[i] ? -size : size;
      pushed[i] = root[i] + push[i];
    }
    const auto step = correction(pushed);
    if (!step) return false;
    std::ranges::transform(push, *step, push.begin(), std::minus());
    return relative_size(push, root, floor) < 0.01 * share;
  };
  for (const double floor : {1e-15, 1e-9, 1e-3}) {
    for (const double share : {1e-5, 1e-7}) {
      if (undoes(share, floor, std::numbers::phi) && undoes(share, floor, std::numbers::sqrt2)) return true;
    }
  }
  return false;
}

}  // namespace kinsens
