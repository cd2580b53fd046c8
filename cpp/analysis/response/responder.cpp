#include "analysis/response/responder.hpp"

#include <optional>
#include <utility>

namespace kinsens {
namespace {

// A column has been judged far too large if it stays below this share of the states.
constexpr double kUnresolvedColumn = 1e-3;
// A run of the state alone, which finds the floors that are needed, costs a small share of so much work.
constexpr int kColumnsWorthAScout = 24;
constexpr int kTilesWorthAScout = 3;
constexpr int kStatesWorthAScout = 100;
// A repeat is for the sake of a few lanes, as a rule.
constexpr int kMostRepeatsOfABatch = 2;
constexpr size_t kWorkOfACoefficient = 16;  // in multiply-adds: its memory is new

void coarsen(std::span<double> resolution, std::span<const double> other) {
  for (size_t k = 0; k < other.size(); ++k) resolution[k] = std::max(resolution[k], other[k]);
}

}  // namespace

Responder::Responder(const Model& model, const Outputs& outputs, const Settings& settings,
                     Cancellation& cancellation)
    : model_(model),
      outputs_(outputs),
      settings_(settings),
      cancellation_(cancellation),
      readings_(model, outputs, settings_) {}

void Responder::report_at(const Snapshot& snapshot, size_t time_index, const Scales& scales,
                          const Tile& tile) {
  readings_.read(snapshot);
  if (tile.witness != nullptr) tile.witness->read(snapshot);
  if (columns_ == 0) return;
  const int count = tile.arrays.coefficients != nullptr ? outputs_.functions.size() : 0;
  const Tangents tangents = snapshot.tangents();
  const auto fill = [&](size_t begin, size_t end) {
    for (size_t k = begin; k < end; ++k) {
      double* row = tile.arrays.coefficients + (time_index * count + k) * tile.arrays.columns + tile.first;
      readings_.evaluator().tangent(static_cast<int>(k), tangents, row);
      if (snapshot.has_diverged) std::fill_n(row, columns_, kNaN);
    }
  };
  integrator_->crew().share(count, kWorkOfACoefficient * count * columns_, fill);
  // An output at an event's time is that just after it, wherever a column moves the event.
  is_on_event_[time_index] = is_one_instant(integrator_->discontinuities().last_event_time(), snapshot.time);
  if (!is_on_event_[time_index]) find_ties(integrator_->regime().rate_kinks, snapshot, ties_);
  find_ties(readings_.outputs().kinks, snapshot, ties_);
  if (time_index + 1 == tile.times.size()) {
    std::vector<Tie> at_outputs = std::exchange(ties_, snapshot.ties);
    for (Tie& tie : at_outputs) add_tie(ties_, std::move(tie));
  }
  if (settings_.atol || std::ranges::count(scales.column, 0.0) == 0) return;
  for (int i = 0; i < model_.state_count(); ++i) {
    const double weight = 1 / std::max(scales.state[i], integrator_->peaks()[i]);
    for (int c = 0; c < columns_; ++c)
      column_peaks_[c] = std::max(column_peaks_[c], weight * std::abs(snapshot.row(i)[c]));
  }
}

// The size 1 of a parameter that is zero is a guess.
void Responder::require_column_sizes(const Scales& scales) const {
  Refinement refinement(integrator_->counts().steps);
  for (int c = 0; c < columns_ && !scales.is_final; ++c) {
    if (scales.column[c] == 0 && column_peaks_[c] > 0 && column_peaks_[c] < kUnresolvedColumn)
      refinement.column_sizes.emplace_back(c, 1 / column_peaks_[c]);
  }
  if (!refinement.column_sizes.empty()) throw std::move(refinement);
}

void Responder::integrate(const Start& start, double nudge, const Scales& scales, const Tile& tile) {
  const bool is_first = tile.first == 0;
  const bool has_own = !is_first && tile.arrays.resolution != nullptr;
  own_resolution_.resize(has_own ? tile.times.size() * outputs_.names.size() : 0);
  double* later = has_own ? own_resolution_.data() : nullptr;
  readings_.start(tile.times.size(), is_first ? tile.arrays.values : nullptr,
                  is_first ? tile.arrays.resolution : later);
  column_peaks_.assign(columns_, 0.0);
  is_on_event_.assign(tile.times.size(), false);
  ties_.clear();
  size_t done = 0;
  try {
    if (tile.witness != nullptr) tile.witness->begin(*integrator_);
    integrator_->start(start.snapshot, scales.tolerances(settings_), tile.times.back());
    if (tile.witness != nullptr) tile.witness->started(integrator_->snapshot());
    if (start.later_columns) {
      integrator_->advance_to(start.later_columns->time);
      integrator_->replace_columns(*start.later_columns, nudge);
    }
    for (; done < tile.times.size(); ++done) {
      report_at(integrator_->advance_to(tile.times[done]), done, scales, tile);
      if (done % 16 == 15) cancellation_.check();
    }
  } catch (Failure& failure) {
    failure.times_done = outputs_.features ? 0 : static_cast<int>(done);
    throw;
  }
}

void Responder::prepare(int columns) {
  if (columns_ == columns) return;
  integrator_.reset();
  integrator_ = std::make_unique<Integrator>(model_, columns, settings_, cancellation_);
  integrator_->measure_convergence();
  columns_ = columns;
}

void Responder::attempt(const Start& start, double nudge, const Scales& scales, const Tile& tile) {
  prepare(start.snapshot.shape.columns);
  integrate(start, nudge, scales, tile);
  require_column_sizes(scales);
  if (tile.witness != nullptr) tile.witness->judge(scales, *integrator_);
  readings_.require_digits(scales, *integrator_);
}

// Once a run has to be repeated, the state alone finds what else it needs, at a fraction of the cost.
RunReport Responder::resolve(const Start& start, double nudge, Scales& scales, const Tile& tile,
                             const Refinement& known) {
  if (integrator_) integrator_->take_work();  // that of a run that failed
  std::optional<Responder> scout;
  resolved(scales, [&] {
    const int foreseen = known.lowers_tolerances() ? 1 : 0;
    if (scales.repeats < foreseen) throw Refinement(known);
    if (scales.repeats > foreseen && !scales.is_final && tile.start_of != nullptr &&
        start.snapshot.shape.columns >= kColumnsWorthAScout) {
      if (!scout) scout.emplace(model_, outputs_, settings_, cancellation_);
      scout->attempt((*tile.start_of)(0, 0, 0), 0, scales, {tile.start_of, 0, tile.times, {}});
    }
    attempt(start, nudge, scales, tile);
  });
  RunReport report(*integrator_, scales, settings_);
  if (scout) report.counts += scout->integrator_->take_work();
  return report;
}

RunReport Responder::run_once(const Start& start, std::span<const double> times, const ResponseArrays& arrays,
                              Witness* witness) {
  Scales scales(model_, start.snapshot, start.nominal);
  return resolve(start, 0, scales, {nullptr, 0, times, arrays, witness}, Refinement());
}

std::vector<double> Responder::break_tie(const Tie& tie, const Start& start, const Scales& scales,
                                         const Tile& tile, RunReport& report) {
  const size_t count = outputs_.functions.size();
  const double nominal = std::abs(start.nominal[tie.column]);
  const double size = scales.column[tie.column];
  const Nudge nudge(tie, nominal, size > 0 ? 1 / size : column_peaks_[tie.column], tile.times.back());
  const double timing = std::max(tie.timing, integrator_->discontinuities().event_timings()[tie.column]);
  std::vector<double> times(tile.times.begin(), tile.times.end());
  for (size_t k = 0; k < times.size(); ++k)
    times[k] = std::max(times[k] + (is_on_event_[k] ? 2 * nudge.size * timing : 0), k > 0 ? times[k - 1] : 0);

  Responder single(model_, outputs_, settings_, cancellation_);
  const auto side = [&](double shift) -> std::optional<Side> {
    Side found{std::vector<double>(times.size() * count), std::vector<double>(times.size() * count)};
    const Start moved = (*tile.start_of)(tile.first + tie.column, 1, shift);
    if (shift < 0 && nominal == 0 && passes_zero(model_, start.snapshot, moved.snapshot)) return {};
    Scales own = scales.for_column(tie.column);
    const ResponseArrays arrays{1, found.values.data(), nullptr, found.coefficients.data()};
    report.counts += single.run(moved, shift, own, {tile.start_of, 0, times, arrays}, Refinement()).counts;
    if (nominal == 0 &&
        !nudge.is_small(single.integrator_->discontinuities().steepest(), integrator_->peaks()))
      std::ranges::fill(found.coefficients, kNaN);
    return found;
  };
  std::vector<double> undefined(times.size() * count, kNaN);
  std::optional<Side> above;
  std::optional<Side> below;
  try {
    above = side(nudge.size);
    // A time cannot move before the start.
    if (nominal > 0 || tie.time > 0 || tie.timing == 0) below = side(-nudge.size);
  } catch (const Failure&) {
    if (!above || nominal > 0) return undefined;  // or else there is no model below zero, as for a delay
  }
  return common_derivative(readings_.values(), *above, below, nudge, count);
}

RunReport Responder::run_tile(const StartOf& start_of, int first, int count, std::span<const double> times,
                              const ResponseArrays& arrays, const Refinement& known) {
  const Start start = start_of(first, count, 0);
  const Tile tile{&start_of, first, times, arrays};
  Scales scales(model_, start.snapshot, start.nominal);
  RunReport report = run(start, 0, scales, tile, known);
  for (const Tie& tie : ties_) {
    const std::vector<double> column = break_tie(tie, start, scales, tile, report);
    for (size_t k = 0; k < column.size(); ++k) {
      double& coefficient = arrays.coefficients[k * arrays.columns + first + tie.column];
      if (std::isnan(column[k]) && std::isfinite(coefficient))
        report.ties.try_emplace(first + tie.column, describe(tie));
      coefficient = column[k];
    }
  }
  clear_undefined(arrays, first, count);
  coarsest_.resize(std::max(coarsest_.size(), own_resolution_.size()));
  coarsen(coarsest_, own_resolution_);
  return report;
}

void Responder::merge_resolution(const ResponseArrays& arrays) {
  coarsen({arrays.resolution, coarsest_.size()}, coarsest_);
  coarsest_.clear();
}

void Responder::clear_undefined(const ResponseArrays& arrays, int first, int count) const {
  const std::span<const double> values = readings_.values();
  for (size_t k = 0; k < values.size() && count > 0; ++k) {
    if (!std::isfinite(values[k])) std::fill_n(arrays.coefficients + k * arrays.columns + first, count, kNaN);
  }
}

RunReport Responder::run_batch(const Start& start, LaneSet& live, Scales& scales,
                               std::span<const double> times, const ResponseArrays& arrays) {
  prepare(start.snapshot.shape.columns);
  integrator_->take_work();
  integrator_->share_steps_among(live);
  resolved(scales, [&] {
    if (scales.repeats > kMostRepeatsOfABatch) throw Parting();
    try {
      attempt(start, 0, scales, {nullptr, 0, times, arrays});
    } catch (const Failure&) {
      throw Parting();
    }
  });
  RunReport report(*integrator_, scales, settings_);
  if (!ties_.empty() || !report.cautions.empty()) throw Parting();
  clear_undefined(arrays, 0, arrays.columns);
  live = integrator_->sharing().live();
  return report;
}

Refinement Responder::foresee(const StartOf& start_of, const Tiling& tiling, std::span<const double> times) {
  Refinement needed;
  if (settings_.atol || outputs_.features || tiling.tiles < kTilesWorthAScout ||
      model_.state_count() < kStatesWorthAScout)
    return needed;
  const Start start = start_of(0, 0, 0);
  Scales scales(model_, start.snapshot, {});
  try {
    needed.completed_steps = run(start, 0, scales, {&start_of, 0, times, {}}, Refinement()).counts.steps;
  } catch (const Failure&) {
    return Refinement();  // the tiles fail too, and give the result so far
  }
  for (int i = 0; i < model_.state_count(); ++i) {
    if (scales.decades[i] > 0) needed.decades.emplace_back(i, scales.decades[i]);
  }
  needed.tightening = scales.tightening;
  return needed;
}

}  // namespace kinsens
