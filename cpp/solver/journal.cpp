#include "solver/journal.hpp"

#include <utility>

#include "solver/dynamics.hpp"

namespace kinsens {
namespace {

constexpr size_t kMostBytesOfAJournal = 4'000'000'000;

// Makes `known` equal to `now`, and returns what that has replaced.
SparseVector catch_up(std::vector<double>& known, const std::vector<double>& now) {
  if (known.size() != now.size()) known = now;
  SparseVector replaced;
  for (int k = 0; k < std::ssize(now); ++k) {
    if (!same_branch(known[k], now[k])) replaced.push_back({k, std::exchange(known[k], now[k])});
  }
  return replaced;
}

bool is_moved(const Snapshot& snapshot, Assignment::Target leaf) {
  if (!leaf.is_state) return !snapshot.parameter_tangents[leaf.index].empty();
  return std::any_of(snapshot.row(leaf.index), snapshot.row(leaf.index + 1), [](double x) { return x != 0; });
}

// How long before the end of a step each of its nodes is.
Journal::Weights ages_of(const Journal::Step* step) {
  Journal::Weights ages{};
  for (int j = 0, order = step->order; j < order; ++j, step = step->previous)
    ages[j + 1] = ages[j] + step->length;
  return ages;
}

}  // namespace

Journal::Weights Journal::Step::weights_of_value(double at) const {
  if (number == 1) {  // as the stepper has it, from its start
    const double share = std::clamp((at - previous->time) / length, 0.0, 1.0);
    return {share, 1 - share};
  }
  const Weights ages = ages_of(this);
  const double age = std::clamp(time - at, 0.0, length);
  Weights weights{};
  for (int j = 0; j <= order; ++j) {
    weights[j] = 1;
    for (int k = 0; k <= order; ++k) weights[j] *= k == j ? 1 : (age - ages[k]) / (ages[j] - ages[k]);
  }
  return weights;
}

Journal::Weights Journal::Step::weights_of_slope() const {
  const Weights ages = ages_of(this);
  Weights weights{};
  for (int j = 1; j <= order; ++j) {
    weights[j] = -1 / ages[j];
    for (int k = 1; k <= order; ++k) weights[j] *= k == j ? 1 : ages[k] / (ages[k] - ages[j]);
    weights[0] -= weights[j];
  }
  return weights;
}

Journal::Leaves leaves_of(const Functions& functions, int function, const Evaluator& at,
                          const Snapshot& snapshot) {
  Journal::Leaves leaves;
  for (const auto& slope : functions.slopes(function)) {
    const Assignment::Target leaf{slope.kind == Op::kState, slope.index};
    if (slope.kind != Op::kTime && (std::isfinite(at.slope(slope)) || is_moved(snapshot, leaf)))
      leaves.emplace_back(leaf, at.slope(slope));
  }
  return leaves;
}

void Journal::add(Entry entry) {
  bytes_ += sizeof(Entry);
  if (const auto* step = std::get_if<Step>(&entry)) bytes_ += sizeof(double) * step->end.size();
  if (const auto* restart = std::get_if<Restart>(&entry))
    bytes_ += sizeof(double) * restart->origin.end.size();
  if (const auto* shift = std::get_if<Shift>(&entry)) bytes_ += sizeof(double) * shift->rates.size();
  if (const auto* settling = std::get_if<Settling>(&entry))
    bytes_ += 2 * sizeof(double) * (settling->matrix.value.size() + settling->sizes.size());
  entries.push_back(std::move(entry));
  if (bytes_ <= kMostBytesOfAJournal) return;
  throw Failure("the trajectory that the adjoint keeps has outgrown 4 GB. Loosen " + term("rtol") +
                    ", or use " + term("method='forward'"),
                last_ != nullptr ? last_->time : 0);
}

void Journal::restart(const Snapshot& snapshot) {
  add(Restart{{nullptr, 0, 0, snapshot.time, 0, {snapshot.state().begin(), snapshot.state().end()}},
              catch_up(parameters, snapshot.parameters),
              catch_up(branches, snapshot.branches)});
  last_ = &std::get<Restart>(entries.back()).origin;
  moved.resize(parameters.size());
  for (size_t k = 0; k < snapshot.parameter_tangents.size(); ++k) {
    if (!snapshot.parameter_tangents[k].empty()) moved[k] = true;
  }
}

void Journal::step(Stepper& stepper) {
  const PanelShape shape = stepper.shape();
  solution_.resize(shape.size());
  stepper.interpolate(stepper.time(), solution_.data(), solution_.size());
  std::vector<double> end(2 * static_cast<size_t>(shape.states));
  std::copy_n(solution_.begin(), shape.states, end.begin());
  const double* rows = &solution_[shape.panel_offset()];
  for (int c = 0; c < shape.columns; ++c) {
    const double unit = 1 / stepper.corrector().tolerances().column_floor[c];
    for (size_t i = 0; i < static_cast<size_t>(shape.states); ++i)
      end[shape.states + i] += unit * std::abs(rows[i * shape.width() + c]);
  }
  add(Step{last_, last_->number + 1, stepper.last_order(), stepper.time(), stepper.last_step(),
           std::move(end)});
  last_ = &std::get<Step>(entries.back());
}

Journal::Variable Journal::derive(const Functions& functions, int function, const Evaluator& at,
                                  const Snapshot& snapshot, double factor, Variable timing,
                                  bool plus_timing) {
  Sum sum{variables++, leaves_of(functions, function, at, snapshot), {}};
  for (auto& [leaf, slope] : sum.leaves) slope *= factor;
  double by_time = plus_timing ? 1 : 0;
  for (const auto& slope : functions.slopes(function)) {
    if (slope.kind == Op::kTime) by_time += factor * at.slope(slope);
  }
  if (timing != kZero) sum.variables.push_back({timing, by_time});
  add(std::move(sum));
  return variables - 1;
}

}  // namespace kinsens
