#include "analysis/response.hpp"

#include <optional>

#include "analysis/parallel.hpp"

namespace kinsens {
namespace {

void require_same_events(const Model& model, const std::vector<int>& one, const std::vector<int>& other) {
  const auto [left, right] = std::ranges::mismatch(one, other);
  if (left == one.end() && right == other.end()) return;
  throw Failure(
      "runs for different columns disagree on whether or when " +
      model.events[left != one.end() ? *left : *right].spec.name +
      " fires, so the solution is not smooth in them here. Tighten rtol, or change the values slightly");
}

}  // namespace

Starter start_from_inputs(const Model& model, std::span<const double> inputs, std::span<const int> directions,
                          double nominal) {
  return [&model, inputs, directions, nominal](int first, int count) {
    Start start{initial_snapshot(model, inputs, directions.subspan(first, count)), {}};
    for (const int input : directions.subspan(first, count)) {
      start.nominal.push_back(nominal > 0 ? nominal : start.snapshot.parameters[input]);
    }
    return start;
  };
}

void RunReport::add_run(const Integrator& integrator, const Scales& scales, const Tolerances& tolerances) {
  counts += integrator.counts();
  caution = integrator.caution();
  smallest_atol = kInfinity;
  largest_atol = 0;
  for (size_t i = 0; i < scales.unit.size(); ++i) {
    smallest_atol = std::min(smallest_atol, tolerances.floor[i] / scales.unit[i]);
    largest_atol = std::max(largest_atol, tolerances.floor[i] / scales.unit[i]);
  }
}

RunReport& RunReport::operator+=(const RunReport& other) {
  counts += other.counts;
  tiles += other.tiles;
  if (caution.empty()) caution = other.caution;
  repeated_tiles += other.repeated_tiles;
  smallest_atol = std::min(smallest_atol, other.smallest_atol);
  largest_atol = std::max(largest_atol, other.largest_atol);
  return *this;
}

Tiling::Tiling(int total) : columns(total) {
  const int fewest = std::max(1, (total + kMaxWidth - 1) / kMaxWidth);
  width = std::max(1, static_cast<int>(padded((total + fewest - 1) / fewest)));
  tiles = std::max(1, (total + width - 1) / width);
}

Responder::Responder(const Model& model, const Outputs& outputs, const Settings& settings,
                     Cancellation& cancellation)
    : model_(model),
      outputs_(outputs),
      settings_(settings),
      cancellation_(cancellation),
      evaluator_(outputs.functions) {}

void Responder::report_at(const Snapshot& snapshot, int first, size_t time_index,
                          const ResponseArrays& arrays) {
  const int count = outputs_.functions.size();
  evaluator_.evaluate(snapshot.point());
  for (int k = 0; k < count && first == 0; ++k) arrays.values[time_index * count + k] = evaluator_.value(k);
  if (columns_ == 0) return;
  evaluator_.differentiate();
  const Tangents tangents = snapshot.tangents();
  for (int k = 0; k < count; ++k) {
    double* row = arrays.coefficients + (time_index * count + k) * arrays.columns + first;
    evaluator_.tangent(k, tangents, row);
    double check = evaluator_.value(k);
#pragma omp simd reduction(+ : check)
    for (int column = 0; column < columns_; ++column) check += row[column];
    if (!std::isfinite(check)) {
      throw Failure("the output '" + outputs_.names[k] + "' is " + format_number(evaluator_.value(k)) +
                        " and has no derivative here. Leave out this output or this time",
                    snapshot.time);
    }
  }
}

void Responder::integrate(Start start, const Scales& scales, int first, std::span<const double> times,
                          const ResponseArrays& arrays, RunReport& report) {
  const Tolerances tolerances = scales.tolerances(settings_);
  const bool guessed = !settings_.atol && std::ranges::count(scales.column, 0.0) > 0;
  column_peaks_.assign(columns_, 0.0);
  size_t done = 0;
  try {
    integrator_->start(std::move(start.snapshot), tolerances, times.back());
    if (start.later_columns) {
      integrator_->advance_to(start.later_columns->time);
      integrator_->replace_columns(*start.later_columns);
    }
    for (; done < times.size(); ++done) {
      const Snapshot& snapshot = integrator_->advance_to(times[done]);
      report_at(snapshot, first, done, arrays);
      for (int i = 0; guessed && i < model_.state_count(); ++i) {
        const double weight = 1 / std::max(scales.state[i], integrator_->peaks()[i]);
        for (int c = 0; c < columns_; ++c)
          column_peaks_[c] = std::max(column_peaks_[c], weight * std::abs(snapshot.row(i)[c]));
      }
      if (done % 16 == 15) cancellation_.check();
    }
  } catch (Failure& failure) {
    failure.times_done = static_cast<int>(done);
    throw;
  }
  report.add_run(*integrator_, scales, tolerances);
}

RunReport Responder::run_tile(Start start, int first, std::span<const double> times,
                              const ResponseArrays& arrays) {
  if (columns_ != start.snapshot.shape.columns) {
    integrator_.reset();
    columns_ = start.snapshot.shape.columns;
    integrator_ = std::make_unique<Integrator>(model_, columns_, settings_, cancellation_);
  }
  RunReport report;
  report.tiles = 1;
  Scales scales(model_, start.snapshot, start.nominal);
  if (!settings_.atol) {
    integrate(start, scales, first, times, arrays, report);
    if (!scales.refine(integrator_->peaks(), column_peaks_)) return report;
    report.repeated_tiles = 1;
  }
  integrate(std::move(start), scales, first, times, arrays, report);
  return report;
}

RunReport respond(Responder& responder, const Model& model, const Starter& starter,
                  std::span<const double> times, const ResponseArrays& arrays) {
  const Tiling tiling(arrays.columns);
  RunReport report;
  std::vector<int> events;
  for (int tile = 0; tile < tiling.tiles; ++tile) {
    report += responder.run_tile(starter(tiling.first(tile), tiling.count(tile)), tiling.first(tile), times,
                                 arrays);
    if (tile == 0) events = responder.event_history();
    require_same_events(model, events, responder.event_history());
  }
  return report;
}

RunReport respond(const Model& model, const Outputs& outputs, const Starter& starter,
                  std::span<const double> times, const Settings& settings, const ResponseArrays& arrays,
                  Cancellation& cancellation) {
  const Tiling tiling(arrays.columns);
  std::vector<std::optional<Responder>> responders(std::min(settings.threads, tiling.tiles));
  std::vector<RunReport> reports(tiling.tiles);
  std::vector<std::vector<int>> events(tiling.tiles);
  const auto run = [&](int tile, int worker, std::span<const double> at) {
    auto& responder = responders[worker];
    if (!responder) responder.emplace(model, outputs, settings, cancellation);
    reports[tile] =
        responder->run_tile(starter(tiling.first(tile), tiling.count(tile)), tiling.first(tile), at, arrays);
    events[tile] = responder->event_history();
  };
  try {
    parallel_for(tiling.tiles, settings.threads, cancellation,
                 [&](int tile, int worker) { run(tile, worker, times); });
  } catch (Failure& failure) {
    // The partial result needs the other tiles too, as far as the failed one came.
    if (tiling.tiles == 1 || failure.times_done == 0) throw;
    try {
      parallel_for(tiling.tiles, settings.threads, cancellation, [&](int tile, int worker) {
        if (reports[tile].tiles == 0) run(tile, worker, times.first(failure.times_done));
      });
    } catch (const Failure&) {
      failure.times_done = 0;
    }
    throw;
  }
  RunReport total;
  for (int tile = 0; tile < tiling.tiles; ++tile) {
    require_same_events(model, events.front(), events[tile]);
    total += reports[tile];
  }
  return total;
}

}  // namespace kinsens
