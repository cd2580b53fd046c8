#include "analysis/cycle/orbit.hpp"

namespace kinsens {
namespace {

constexpr int kCellsInAWave = 16;

// A jump takes the place of a smooth extreme that it equals within this share of its value.
constexpr double kSameExtreme = 1e-9;

}  // namespace

Orbit::Orbit(const Flow& flow, const Cycle& cycle, const Outputs& outputs, int harmonics)
    : flow_(flow),
      cycle_(cycle),
      outputs_(outputs),
      trace_(flow.trace(cycle.start, cycle.start.time + 2 * cycle.period)) {
  find_repeating_outputs();
  find_jumps();
  const double offset = std::sqrt(0.15);
  double from = 0;
  for (const auto& piece : trace_.path.pieces()) {
    const double to = std::min(piece.to - cycle.start.time - cycle.period, cycle.period);
    if (to <= from) continue;
    const int cells =
        static_cast<int>(std::ceil((to - from) / cycle.period * kCellsInAWave * (harmonics + 4)));
    const double width = (to - from) / cells;
    for (int cell = 0; cell < cells; ++cell) {
      for (const auto& [place, weight] :
           {Node{0.5 - offset, 5.0 / 18}, {0.5, 8.0 / 18}, {0.5 + offset, 5.0 / 18}})
        nodes_.push_back({from + (cell + place) * width, weight * width / cycle.period});
    }
    from = to;
  }
}

void Orbit::find_repeating_outputs() {
  gains_ = difference(trace_.end.parameters, trace_.at(in_second_lap(0)).parameters);
  for (const auto& coordinate : cycle_.coordinates.list) {
    if (!coordinate.leaf.is_state) gains_[coordinate.leaf.index] = coordinate.is_stamp ? cycle_.period : 0;
  }
  std::ranges::replace_if(gains_, [](double gain) { return std::isnan(gain); }, 0.0);
  const Functions& functions = outputs_.functions;
  Endings endings(functions, cycle_.start.point(), cycle_.period);
  for (int k = 0; k < functions.size(); ++k) {
    const std::vector<int> states = functions.states_read(k);
    const auto counts = [&](const Functions::Slope& slope) {
      return slope.kind == Op::kParameter && gains_[slope.index] != 0;
    };
    is_repeating_.push_back(std::ranges::find_first_of(states, cycle_.coordinates.left_out) == states.end() &&
                            std::ranges::none_of(functions.slopes(k), counts) &&
                            (cycle_.forced || endings.of_value(k).from == 0));
  }
}

void Orbit::find_jumps() {
  const int states = flow_.model.state_count();
  const auto& pieces = trace_.path.pieces();
  for (const auto& [before, after] : trace_.jumps) {
    if (after.time <= in_second_lap(0)) continue;
    const size_t next = std::min<size_t>(trace_.path.piece_at(after.time) + 1, pieces.size() - 1);
    jumps_.push_back({after.time - in_second_lap(0),
                      {read(before.time, trace_.path.at(before.time), before.parameters),
                       read(after.time,
                            {{after.state().begin(), after.state().end()},
                             pieces[next].polynomial.sample(after.time, states).velocity},
                            after.parameters)}});
  }
}

std::pair<int, double> Orbit::nearest_jump(double time) const {
  std::pair<int, double> nearest{-1, kInfinity};
  const auto next = std::ranges::lower_bound(jumps_, wrapped(time), {}, &Jump::time) - jumps_.begin();
  for (const auto place : {next - 1 + std::ssize(jumps_), next}) {
    if (jumps_.empty()) break;
    const int index = static_cast<int>(place % std::ssize(jumps_));
    const double distance = std::abs(std::remainder(time - jumps_[index].time, cycle_.period));
    if (distance < nearest.second) nearest = {index, distance};
  }
  return nearest;
}

StepPolynomial::Sample Orbit::at(double time) const { return trace_.path.at(in_second_lap(time)); }

Snapshot Orbit::point(double time, double laps) const {
  Snapshot point = trace_.at(in_second_lap(time));
  point.time = cycle_.start.time + wrapped(time) + laps * cycle_.period;
  for (size_t k = 0; k < gains_.size(); ++k) point.parameters[k] += (laps - 1) * gains_[k];
  for (const int i : cycle_.coordinates.left_out)
    point.data[i] += (laps - 1) * (trace_.end.data[i] - cycle_.start.data[i]) / 2;
  return point;
}

Reading Orbit::outputs_at(double time) const {
  const DenseTrajectory& path = trace_.path;
  return read(in_second_lap(time), at(time),
              path.segments()[path.pieces()[piece_at(time)].segment].parameters);
}

Reading Orbit::read(double time, const StepPolynomial::Sample& sample,
                    std::span<const double> parameters) const {
  flow_.cancellation.check();
  Evaluator evaluator(outputs_.functions);
  evaluator.evaluate({time, sample.state, parameters, {}, flow_.scales.state});
  evaluator.differentiate();
  Reading reading;
  for (int k = 0; k < outputs_.functions.size(); ++k) {
    reading.values.push_back(is_repeating_[k] ? evaluator.value(k) : 0);
    reading.rates.push_back(is_repeating_[k] ? evaluator.rate(k, sample.velocity.data()) : 0);
    if (!std::isfinite(reading.values[k] + reading.rates[k])) {
      throw Failure("The output '" + outputs_.names[k] +
                    "' is not finite or has no derivative on the cycle. Leave it out");
    }
  }
  return reading;
}

std::vector<double> Orbit::resolution_at(double time) const {
  Snapshot first = point(time);
  const std::vector<double> floors = flow_.scales.tolerances(flow_.settings).floor;
  std::vector<double> errors = difference(first.state(), trace_.path.at(first.time).state);
  for (size_t i = 0; i < floors.size(); ++i) errors[i] = std::abs(errors[i]) + floors[i];
  return resolutions(outputs_, std::move(first), std::move(errors), flow_.settings.rtol);
}

double Orbit::node_time(std::ptrdiff_t index) const {
  const std::ptrdiff_t count = std::ssize(nodes_);
  const std::ptrdiff_t within = (index % count + count) % count;
  const std::ptrdiff_t laps = (index - within) / count;
  return nodes_[within].time + static_cast<double>(laps) * cycle_.period;
}

std::vector<Orbit::Peak> Orbit::extremes(double sign) const {
  std::vector<double> times;
  for (std::ptrdiff_t node = -1; node <= std::ssize(nodes_); ++node) times.push_back(node_time(node));
  std::vector<Peak> peaks;
  for (const auto& [time, value] :
       kinsens::extremes(times, [&](double time) { return outputs_at(time); }, sign)) {
    const size_t k = peaks.size();
    Peak& peak = peaks.emplace_back(Peak{wrapped(time), value});
    // Of the two ends of a plateau, that at which it begins is taken.
    for (const int side : {1, 0}) {
      for (int j = 0; j < std::ssize(jumps_); ++j) {
        const double own = jumps_[j].outputs[side].values[k];
        const double gain = sign * (own - peak.value);
        const double margin = kSameExtreme * std::abs(peak.value);
        const bool arrives = sign * (own - jumps_[j].outputs[0].values[k]) > margin ||
                             sign * jumps_[j].outputs[0].rates[k] > 0;
        if (gain > margin || (gain >= -margin && peak.jump < 0 && arrives))
          peak = {jumps_[j].time, own, j, side};
      }
    }
  }
  return peaks;
}

int Orbit::clearest_state() const {
  const Range range = trace_.range();
  std::vector<double> swings = difference(range.high, range.low);
  for (const int i : cycle_.coordinates.left_out) swings[i] = 0;
  int state = 0;
  while (swings[state] < 0.1 * flow_.size(swings) * flow_.scales.state[state]) ++state;
  return state;
}

double Orbit::rise_through_mean(int state) const {
  const auto value = [&](double time) { return at(time).state[state]; };
  std::vector<double> values;
  double mean = 0;
  for (const auto& [time, weight] : nodes_) mean += weight * values.emplace_back(value(time));
  const auto [low, high] = std::ranges::minmax_element(values);
  if (std::min(*high - mean, mean - *low) < 1e3 * flow_.settings.rtol * flow_.scales.state[state] ||
      std::ranges::count(cycle_.coordinates.left_out, state) > 0) {
    throw Failure(
        flow_.model.state_names[state] +
        " hardly oscillates or does not repeat, so it cannot mark the phase. Name another reference");
  }
  std::ptrdiff_t node = high - values.begin();
  while (value(node_time(node)) > mean) --node;
  return bisect(node_time(node), node_time(node + 1), [&](double time) { return value(time) < mean; });
}

}  // namespace kinsens
