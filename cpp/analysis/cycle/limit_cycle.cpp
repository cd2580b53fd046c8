#include "analysis/cycle/limit_cycle.hpp"

#include <mutex>
#include <numbers>

#include "analysis/cycle/closure.hpp"
#include "analysis/cycle/forcing.hpp"
#include "analysis/cycle/phase_response.hpp"
#include "analysis/cycle/transient.hpp"
#include "analysis/parallel.hpp"
#include "solver/constraints.hpp"

// A column that starts at S(0) on the perturbed orbit drifts by -(dT) f each lap. So
//   Z(t) = S(t) + (t / T) (dT) f(t)
// is periodic: it is the derivative of the state at a fixed phase t / T. A jump that the column moves at the
// rate `timing` slips along the phase, by timing - (t / T) (dT) in time.

namespace kinsens {
namespace {

// Two runs agree on the time of a switch to well within this share of the period.
constexpr double kBeside = 1e-6;
// The slope of a function is the sum of weight f(t + place h), over h.
constexpr std::array<std::pair<double, double>, 4> kStencil{
    {{-2, 1.0 / 12}, {-1, -8.0 / 12}, {1, 8.0 / 12}, {2, -1.0 / 12}}};

// A time at which the columns are read, and what for.
struct Probe {
  enum class Use : uint8_t { kPhase, kNode, kExtreme, kPeakPhase, kLapEnd, kEnd };

  double time;  // from the start of the cycle
  Use use;
  size_t index;  // of the phase, of the output, or into the extremes
  double weight;
};

class Analysis {
 public:
  Analysis(const Flow& flow, const Cycle& cycle, const Experiment& experiment, const CycleRequest& request,
           const CycleArrays& arrays)
      : flow_(flow),
        cycle_(cycle),
        experiment_(experiment),
        outputs_(experiment.outputs),
        request_(request),
        arrays_(arrays),
        orbit_(flow, cycle, outputs_, request.harmonics),
        count_(outputs_.functions.size()),
        columns_(experiment.directions.size()),
        reference_(cycle.forced            ? -1
                   : request.reference < 0 ? orbit_.clearest_state()
                                           : request.reference),
        origin_(cycle.forced ? orbit_.wrapped(-cycle.start.time) : orbit_.rise_through_mean(reference_)) {
    if (const auto [jump, distance] = orbit_.nearest_jump(origin_);
        distance < kOneJump * cycle.period && !cycle.forced)
      origin_jump_ = jump;
  }

  CycleReport run() {
    if (flow_.long_run.timed.size() > 0 || cycle_.has_counters)
      require_lasting(flow_, outputs_, orbit_, cycle_.period);
    clear_sums();
    describe_orbit();
    describe_extremes();
    probes_.push_back({cycle_.period, Probe::Use::kLapEnd, 0, 0});
    std::ranges::stable_sort(probes_, {}, &Probe::time);
    if (cycle_.forced || cycle_.has_counters) probes_.push_back({2 * cycle_.period, Probe::Use::kEnd, 0, 0});
    if (!cycle_.forced) fill_phase_responses(flow_, cycle_, orbit_, experiment_, phase_times_, arrays_);
    const Tiling tiling(static_cast<int>(columns_));
    parallel_for(columns_ > 0 ? tiling.tiles : 0, flow_.settings.threads, flow_.cancellation,
                 [&](int tile, int /*worker*/) { respond(tiling.first(tile), tiling.count(tile)); });
    report_.period = cycle_.period;
    report_.multipliers = cycle_.multipliers;
    report_.reference = reference_;
    report_.repeating = orbit_.repeating();
    for (const auto& coordinate : cycle_.coordinates.list) {
      if (coordinate.leaf.is_state) report_.independent.push_back(coordinate.leaf.index);
    }
    if (const std::string name = violation(); !name.empty())
      report_.cautions.push_back("On the cycle " + name + " is violated.");
    if (!cycle_.absent.empty()) {
      report_.cautions.push_back(
          "The cycle holds only while the species that are absent, such as " +
          flow_.model.state_names[cycle_.absent.back()] +
          ", stay so. To see where the least amount of them leads, give them initial values.");
    }
    return report_;
  }

 private:
  // Some columns on their lap.
  struct Tile {
    int first;
    ClosedColumns closed;
    Evaluator evaluator;
    Dynamics dynamics;
    std::vector<double> gaps;   // the reference's mean Z less its Z at phase 0
    std::vector<double> slips;  // of a jump that marks phase 0
    int last_jump = -1;
  };

  void clear_sums() const {
    const size_t waves = (request_.harmonics + 1) * count_;
    std::fill_n(arrays_.coefficients, request_.points * count_ * columns_, 0.0);
    std::fill_n(arrays_.extreme_sensitivity, 2 * count_ * columns_, 0.0);
    std::fill_n(arrays_.peak_phase_sensitivity, count_ * columns_, 0.0);
    std::fill_n(arrays_.fourier, waves, 0.0);
    std::fill_n(arrays_.fourier_sensitivity, waves * columns_, 0.0);
  }

  [[nodiscard]] std::string violation() const {
    if (flow_.model.constraints.size() == 0) return "";
    for (const auto& [time, weight] : orbit_.nodes()) {
      std::string name = violated_constraint(flow_.model, orbit_.point(time).point());
      if (!name.empty()) return name;
    }
    return "";
  }

  // A phase that falls on a jump is read just after it.
  [[nodiscard]] double time_of_phase(int phase) const {
    const int steps = request_.points - 1;
    const double time = origin_ + cycle_.period * static_cast<double>(phase % steps) / steps;
    const auto [jump, distance] = orbit_.nearest_jump(time);
    const double beside = kBeside * cycle_.period;
    if (distance < beside) return orbit_.wrapped(orbit_.jumps()[jump].time + beside);
    return orbit_.wrapped(outputs_.kinks.empty() ? time : time + beside);
  }

  // What a node adds to a Fourier coefficient, for each unit of the output.
  [[nodiscard]] std::complex<double> wave(int harmonic, double time, double weight) const {
    const double angle = -2 * std::numbers::pi * harmonic * (time - origin_) / cycle_.period;
    return std::polar(harmonic == 0 ? weight : 2 * weight, angle);
  }

  // The t / T of the formula above. The phase of a forcing counts from the model's own t = 0.
  [[nodiscard]] double laps_at(double time) const {
    return (cycle_.forced ? time : time - cycle_.start.time) / cycle_.period;
  }

  void describe_orbit() {
    for (int phase = 0; phase < request_.points; ++phase) {
      const double time = phase_times_.emplace_back(time_of_phase(phase));
      std::ranges::copy(orbit_.outputs_at(time).values, arrays_.values + phase * count_);
      std::ranges::copy(orbit_.resolution_at(time), arrays_.resolution + phase * count_);
      probes_.push_back({time, Probe::Use::kPhase, static_cast<size_t>(phase), 1});
    }
    for (const auto& [time, weight] : orbit_.nodes()) {
      const std::vector<double> values = orbit_.outputs_at(time).values;
      for (int harmonic = 0; harmonic <= request_.harmonics; ++harmonic) {
        const std::complex<double> factor = wave(harmonic, time, weight);
        for (size_t k = 0; k < count_; ++k) arrays_.fourier[harmonic * count_ + k] += factor * values[k];
      }
      probes_.push_back({time, Probe::Use::kNode, 0, weight});
    }
  }

  // A smooth extreme moves as the output does at that time. Its own time moves by -(dZ/dt) / (d2y/dt2).
  void describe_extremes() {
    for (const double sign : {-1.0, 1.0})
      std::ranges::copy(orbit_.extremes(sign), std::back_inserter(peaks_));
    for (size_t index = 0; index < peaks_.size(); ++index) {
      const auto [time, value, jump, side] = peaks_[index];
      arrays_.extremes[index] = value;
      if (jump < 0) probes_.push_back({time, Probe::Use::kExtreme, index, 1});
      if (index < count_) continue;
      const size_t k = index - count_;
      const double phase = orbit_.wrapped(time - origin_) / cycle_.period;
      arrays_.peak_phase[k] = phase < 1 - kOneJump ? phase : 0;
      if (jump >= 0) continue;
      const double spacing = std::min(orbit_.step_at(time) / 2, orbit_.nearest_jump(time).second / 2.5);
      double curvature = 0;  // times the spacing
      for (const auto& [place, weight] : kStencil)
        curvature += weight * orbit_.outputs_at(time + place * spacing).rates[k];
      for (const auto& [place, weight] : kStencil)
        probes_.push_back({orbit_.wrapped(time + place * spacing), Probe::Use::kPeakPhase, k,
                           -weight / curvature / cycle_.period});
    }
  }

  template <typename Number, typename Weight>
  void add(Number* rows, size_t index, const Tile& tile, std::span<const double> row, Weight weight) const {
    for (size_t c = 0; c < row.size(); ++c) rows[index * columns_ + tile.first + c] += weight * row[c];
  }

  // The derivative of an output that changes at `rate`, at a time that each column moves by `timing`.
  [[nodiscard]] std::vector<double> along(const Tile& tile, size_t k, const Snapshot& snapshot, double rate,
                                          std::span<const double> timing) const {
    std::array<double, kMaxWidth> tangent{};
    tile.evaluator.tangent(static_cast<int>(k), snapshot.tangents(), tangent.data());
    std::vector<double> row(timing.size());
    for (size_t c = 0; c < row.size(); ++c) {
      row[c] = tangent[c] + rate * timing[c];
      if (!std::isfinite(row[c]))
        throw Failure("The output '" + outputs_.names[k] + "' has no derivative on the cycle. Leave it out");
    }
    return row;
  }

  // Adds Z at one probe to what that is for.
  void collect(const Probe& probe, const Snapshot& snapshot, Tile& tile) const {
    tile.evaluator.evaluate(snapshot.point());
    tile.evaluator.differentiate();
    const std::vector<double> velocity = orbit_.at(probe.time).velocity;
    std::vector<double> stretch = tile.closed.period_changes;
    for (double& change : stretch) change *= laps_at(snapshot.time);
    std::vector<std::complex<double>> waves;
    for (int harmonic = 0; probe.use == Probe::Use::kNode && harmonic <= request_.harmonics; ++harmonic)
      waves.push_back(wave(harmonic, probe.time, probe.weight));
    const bool is_for_one = probe.use == Probe::Use::kExtreme || probe.use == Probe::Use::kPeakPhase;
    for (size_t k = 0; k < count_; ++k) {
      if (!orbit_.repeating()[k] || (is_for_one && probe.index % count_ != k)) continue;
      const std::vector<double> row =
          along(tile, k, snapshot, tile.evaluator.rate(static_cast<int>(k), velocity.data()), stretch);
      if (probe.use == Probe::Use::kPhase)
        add(arrays_.coefficients, probe.index * count_ + k, tile, row, 1.0);
      if (probe.use == Probe::Use::kExtreme) add(arrays_.extreme_sensitivity, probe.index, tile, row, 1.0);
      if (probe.use == Probe::Use::kPeakPhase)
        add(arrays_.peak_phase_sensitivity, k, tile, row, probe.weight);
      for (size_t n = 0; n < waves.size(); ++n)
        add(arrays_.fourier_sensitivity, n * count_ + k, tile, row, waves[n]);
    }
    const bool is_origin = probe.use == Probe::Use::kPhase && probe.index == 0;
    if (cycle_.forced || (!is_origin && probe.use != Probe::Use::kNode)) return;
    for (size_t c = 0; c < stretch.size(); ++c)
      tile.gaps[c] +=
          (is_origin ? -1 : probe.weight) * (snapshot.row(reference_)[c] + stretch[c] * velocity[reference_]);
  }

  // A step in an output that slips adds to its integrals, and an extreme at a jump moves with that.
  void pass_jump(const std::array<const Snapshot*, 2>& sides, std::span<const double> timing,
                 Tile& tile) const {
    const double time = sides[0]->time - cycle_.start.time;
    if (time > cycle_.period) return;
    std::vector<double> slips(timing.begin(), timing.end());
    for (size_t c = 0; c < slips.size(); ++c)
      slips[c] -= laps_at(sides[0]->time) * tile.closed.period_changes[c];
    const auto [jump, distance] = orbit_.nearest_jump(time);
    const bool is_known = distance < kBeside * cycle_.period;
    const bool is_new = is_known && std::exchange(tile.last_jump, jump) != jump;
    if (is_known && jump == origin_jump_) tile.slips = slips;
    for (const int side : {0, 1}) {
      tile.evaluator.evaluate(sides[side]->point());
      tile.evaluator.differentiate();
      // The jump of S was made with these rates, and not with the slopes of the steps.
      std::vector<double> rates(flow_.model.state_count());
      tile.dynamics.set_parameters(*sides[side]);
      tile.dynamics.velocity(sides[side]->time, sides[side]->data.data(), rates.data());
      const double weight = (side == 0 ? 1 : -1) / cycle_.period;
      for (size_t c = 0; c < slips.size() && !cycle_.forced; ++c)
        tile.gaps[c] += weight * sides[side]->data[reference_] * slips[c];
      for (size_t k = 0; k < count_; ++k) {
        if (!orbit_.repeating()[k]) continue;
        for (int n = 0; n <= request_.harmonics; ++n) {
          add(arrays_.fourier_sensitivity, n * count_ + k, tile, slips,
              wave(n, time, 1) * weight * tile.evaluator.value(static_cast<int>(k)));
        }
        for (const size_t index : {k, count_ + k}) {
          if (!is_known || peaks_[index].jump != jump || peaks_[index].side != side || (side == 0 && !is_new))
            continue;
          std::ranges::copy(
              along(tile, k, *sides[side], tile.evaluator.rate(static_cast<int>(k), rates.data()), timing),
              arrays_.extreme_sensitivity + index * columns_ + tile.first);
          for (size_t c = 0; c < slips.size() && index >= count_; ++c)
            arrays_.peak_phase_sensitivity[k * columns_ + tile.first + c] = slips[c] / cycle_.period;
        }
      }
    }
  }

  // Delays each perturbed orbit so that at its phase 0, too, the reference rises through its mean.
  void align(const Tile& tile) const {
    std::vector<double> shifts = origin_jump_ >= 0 ? tile.slips : tile.gaps;
    for (double& shift : shifts)
      shift /= origin_jump_ >= 0 ? 1 : orbit_.at(phase_times_[0]).velocity[reference_];
    for (int phase = 0; phase < request_.points; ++phase) {
      const std::vector<double> rates = orbit_.outputs_at(phase_times_[phase]).rates;
      for (size_t k = 0; k < count_; ++k)
        add(arrays_.coefficients, phase * count_ + k, tile, shifts, rates[k]);
    }
    for (int harmonic = 1; harmonic <= request_.harmonics; ++harmonic) {
      const std::complex<double> turning(0, 2 * std::numbers::pi * harmonic / cycle_.period);
      for (size_t k = harmonic * count_; k < (harmonic + 1) * count_; ++k)
        add(arrays_.fourier_sensitivity, k, tile, shifts, turning * arrays_.fourier[k]);
    }
    for (size_t k = 0; k < count_; ++k)
      add(arrays_.peak_phase_sensitivity, k, tile, shifts, -1 / cycle_.period);
  }

  void require_closed(const Tile& tile, const Snapshot& end) {
    for (int c = 0; c < end.shape.columns; ++c) {
      if (tile.closed.drifts[c] || tile.closed.seeds[c] ||
          tile.closed.closes_again(flow_, cycle_, orbit_, end, c))
        continue;
      if (!cycle_.forced) {
        const std::scoped_lock lock(mutex_);
        report_.unsettled[tile.first + c] = "It makes the network feel a quantity that keeps growing.";
        continue;
      }
      throw Failure(flow_.model.parameter_names[experiment_.directions[tile.first + c].inputs.front().index] +
                    " changes the period of the forcing. Give the period as a formula of it, such as "
                    "'2 * pi / w', or leave it out of " +
                    term("wrt"));
    }
  }

  // A switch that stays on its threshold is judged at an arbitrary phase.
  void note_lacking(const Tile& tile, const Snapshot& end) {
    Snapshot at = tile.closed.start.snapshot;
    const Snapshot point = orbit_.point(std::numbers::inv_sqrtpi * cycle_.period);
    at.time = point.time;
    at.parameters = point.parameters;
    std::ranges::copy(point.state(), at.data.begin());
    at.ties = flow_.long_run.has_events ? end.ties : at.ties;
    for (const Kinks* kinks : {&flow_.model.rate_kinks, &outputs_.kinks}) find_ties(*kinks, at, at.ties);
    const std::scoped_lock lock(mutex_);
    for (const Tie& tie : at.ties)
      report_.ties.try_emplace(tile.first + tie.column, tie.owner + " is exactly at a switch");
    for (int c = 0; c < at.shape.columns; ++c) {
      if (tile.closed.seeds[c]) report_.unsettled[tile.first + c] = kSeedsTheAbsent;
      if (tile.closed.drifts[c])
        report_.unsettled[tile.first + c] = "It makes a total drift that is otherwise kept.";
    }
  }

  void respond(int first, int count) {
    Tile tile{first,
              ClosedColumns(flow_, cycle_, orbit_, experiment_, request_.forcing, first, count),
              Evaluator(outputs_.functions),
              Dynamics(flow_.model),
              std::vector<double>(count),
              std::vector<double>(count)};
    std::ranges::copy(tile.closed.period_changes, arrays_.period_sensitivity + first);
    std::vector<double> times(probes_.size());
    std::ranges::transform(probes_, times.begin(),
                           [&](const Probe& probe) { return cycle_.start.time + probe.time; });
    const auto visit = [&](size_t index, const Snapshot& snapshot) {
      const Probe& probe = probes_[index];
      if (probe.use == Probe::Use::kEnd) return require_closed(tile, snapshot);
      if (probe.use == Probe::Use::kLapEnd) return note_lacking(tile, snapshot);
      collect(probe, snapshot, tile);
    };
    Snapshot before;
    const Integrator::JumpWatcher watcher{[&](const Snapshot& at) { before = at; },
                                          [&](const Snapshot& after, std::span<const double> timing) {
                                            pass_jump({&before, &after}, timing, tile);
                                          }};
    flow_.run(tile.closed.start.snapshot, tile.closed.start.nominal, times, visit,
              [&](Integrator& integrator) { integrator.watch_jumps(watcher); });
    if (!cycle_.forced) align(tile);
  }

  const Flow& flow_;
  const Cycle& cycle_;
  const Experiment& experiment_;
  const Outputs& outputs_;
  const CycleRequest& request_;
  const CycleArrays& arrays_;
  Orbit orbit_;
  size_t count_;  // of outputs
  size_t columns_;
  int reference_;
  double origin_;  // the time of phase 0
  int origin_jump_ = -1;
  std::vector<double> phase_times_;
  std::vector<Orbit::Peak> peaks_;  // the minima, and then the maxima
  std::vector<Probe> probes_;
  std::mutex mutex_;
  CycleReport report_;
};

// Lets a free cycle start after the inputs that only the columns feel, and returns the columns that never
// can.
std::vector<int> wait_for_columns(const Flow& flow, const Experiment& experiment, Cycle& cycle) {
  Point point = cycle.start.point();
  point.state = flow.scales.state;
  const ColumnOutlook outlook =
      flow.long_run.outlook(point, flow.shortest, experiment.directions, flow.cancellation);
  if (cycle.fired.empty()) cycle.start.time = std::max(cycle.start.time, outlook.ending.from);
  return outlook.endless_columns;
}

}  // namespace

CycleReport limit_cycle(const Experiment& experiment, const CycleRequest& request, const Settings& settings,
                        const CycleArrays& arrays, Cancellation& cancellation) {
  const LongRun& long_run = *experiment.long_run;
  const auto reduction =
      long_run.conservation != nullptr
          ? long_run.conservation->reduction(experiment.inputs, experiment.directions, cancellation)
          : long_run.reduction(experiment.inputs, cancellation);
  Flow flow(long_run, *reduction, experiment.inputs, settings, cancellation);
  std::optional<double> period;
  if (request.forcing != nullptr) period = evaluate(request.forcing->functions, flow.initial).values.front();
  const std::vector<double> first_sizes = flow.scales.state;
  CycleReport report;
  resolved(flow.scales, [&] {
    flow.scales.state = first_sizes;
    flow.settings = settings;
    Cycle cycle = find_cycle(flow, experiment.outputs, period);
    const std::vector<int> endless = period ? std::vector<int>() : wait_for_columns(flow, experiment, cycle);
    report = Analysis(flow, cycle, experiment, request, arrays).run();
    for (const int column : endless) report.unsettled[column] = kEndlessInput;
  });
  report.steps = flow.steps;
  return report;
}

}  // namespace kinsens
