#include "analysis/cycle/flow.hpp"

#include "analysis/parallel.hpp"

namespace kinsens {

std::vector<double> difference(std::span<const double> minuend, std::span<const double> subtrahend) {
  std::vector<double> result(minuend.size());
  std::ranges::transform(minuend, subtrahend, result.begin(), std::minus());
  return result;
}

void Range::include(std::span<const double> values) {
  for (size_t i = 0; i < low.size(); ++i) {
    low[i] = std::min(low[i], values[i]);
    high[i] = std::max(high[i], values[i]);
  }
}

Snapshot Trace::at(double time) const {
  Snapshot point = end;
  point.time = time;
  point.parameters = path.segments()[path.pieces()[path.piece_at(time)].segment].parameters;
  std::ranges::copy(path.at(time).state, point.data.begin());
  return point;
}

Range Trace::range() const {
  Range range(path.at(path.pieces().front().from).state);
  for (const auto& piece : path.pieces()) range.include(path.at(piece.to).state);
  for (const Jump& jump : jumps) range.include(jump.after.state());
  return range;
}

Flow::Flow(const LongRun& of, const Reduction& reduced, std::span<const double> inputs, const Settings& with,
           Cancellation& stop)
    : long_run(of),
      model(of.model),
      reduction(reduced),
      settings(with),
      cancellation(stop),
      initial(initial_snapshot(model, inputs)),
      scales(model, initial, {}),
      shortest(shortest_time_scale(model, initial, scales.state)) {}

Settings Flow::transient_settings() const {
  constexpr double kTransientRtol = 1e-8;
  Settings loosened = settings;
  loosened.rtol = std::max(settings.rtol, kTransientRtol);
  return loosened;
}

Snapshot Flow::with_columns(const Snapshot& point, int columns) const {
  return kinsens::with_columns(model, point, columns);
}

void Flow::run(Snapshot from, std::span<const double> nominal, std::span<const double> times,
               const Visitor& visit, const std::function<void(Integrator&)>& prepare) const {
  Scales sized = scales;
  sized.column.assign(nominal.begin(), nominal.end());
  Integrator integrator(model, from.shape.columns, settings, cancellation);
  from.branches.clear();
  integrator.start(std::move(from), sized.tolerances(settings), times.back());
  if (prepare) prepare(integrator);
  for (size_t k = 0; k < times.size(); ++k) {
    if (k % 16 == 15) cancellation.check();
    visit(k, integrator.advance_to(times[k]));
  }
  steps += integrator.counts().steps;
}

Trace Flow::trace(const Snapshot& from, double end) const {
  Trace trace;
  const Integrator* running = nullptr;
  Snapshot before;
  const auto record = [&](Integrator& integrator) {
    running = &integrator;
    integrator.record_with([&](double begin, double to, Stepper& stepper) {
      trace.path.append(begin, to, stepper, *running);
      trace.is_waiting.push_back(std::isfinite(running->discontinuities().next_due()));
    });
    const auto after_jump = [&](const Snapshot& after, std::span<const double> /*timing*/) {
      if (trace.jumps.empty() || after.time - trace.jumps.back().after.time > kOneJump * (end - from.time))
        trace.jumps.push_back({before, {}});
      trace.jumps.back().after = with_columns(after, 0);
    };
    integrator.watch_jumps({[&](const Snapshot& at) { before = with_columns(at, 0); }, after_jump});
  };
  const auto finish = [&](size_t /*index*/, const Snapshot& last) {
    trace.end = with_columns(last, 0);
    trace.fired = running->event_history();
  };
  run(with_columns(from, 0), {}, std::array{end}, finish, record);
  std::ranges::sort(trace.fired);
  trace.fired.erase(std::unique(trace.fired.begin(), trace.fired.end()), trace.fired.end());
  return trace;
}

Eigen::MatrixXd Flow::transition(const Coordinates& coordinates, const Snapshot& from, double begin,
                                 double end) const {
  return carried(Eigen::MatrixXd::Identity(coordinates.size(), coordinates.size()), coordinates, from, begin,
                 end);
}

Eigen::MatrixXd Flow::carried(const Eigen::MatrixXd& changes, const Coordinates& coordinates,
                              const Snapshot& from, double begin, double end) const {
  const int count = static_cast<int>(changes.cols());
  Eigen::MatrixXd matrix(changes.rows(), count);
  const Tiling tiling(count);
  parallel_for(count > 0 ? tiling.tiles : 0, settings.threads, cancellation, [&](int tile, int /*worker*/) {
    const int first = tiling.first(tile);
    const int columns = tiling.count(tile);
    Snapshot units = with_columns(from, columns);
    for (int c = 0; c < columns; ++c) coordinates.move_column(changes.col(first + c), units, c);
    const auto displace = [&](Integrator& integrator) {
      if (begin == from.time) return;
      integrator.advance_to(begin);
      integrator.replace_columns(units, 0);
    };
    const auto read = [&](size_t /*index*/, const Snapshot& last) {
      for (int c = 0; c < columns; ++c) matrix.col(first + c) = coordinates.column(last, c);
    };
    run(begin == from.time ? units : with_columns(from, columns), std::vector(columns, 1.0), std::array{end},
        read, displace);
  });
  return matrix;
}

double Flow::size(std::span<const double> full) const {
  double largest = 0;
  for (size_t i = 0; i < full.size(); ++i) {
    if (!long_run.is_passive[i]) largest = std::max(largest, std::abs(full[i]) / scales.state[i]);
  }
  return largest;
}

double Flow::swing(const Range& range) const { return size(difference(range.high, range.low)); }

}  // namespace kinsens
