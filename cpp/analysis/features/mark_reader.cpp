#include "analysis/features/mark_reader.hpp"

#include "analysis/outputs.hpp"

namespace kinsens {
namespace {

constexpr double kShareOfAStep = 1e-2;  // of a central difference
// Above so many of its time scales in a step, a state's rate has fewer digits than its polynomial's slope.
constexpr double kStiffStep = 3;
constexpr int kLeastOrderForCurvature = 3;
constexpr double kSameJumpShare = 1e-3;  // of its time
constexpr double kSameChangeShare = 1e-4;

}  // namespace

MarkReader::MarkReader(const Model& model, const Features& features, const Located& located, int columns)
    : model_(model),
      features_(features),
      located_(located),
      columns_(columns),
      evaluator_(features.signals),
      dynamics_(model),
      rates_(model.state_count()) {
  for (const Numbered numbered : located.marks) {
    const Mark& mark = numbered.first;
    if (mark.kind != Mark::Kind::kBefore && mark.kind != Mark::Kind::kAfter) {
      within_steps_.push_back(numbered);
      continue;
    }
    if (instants_.empty() || instants_.back().time != mark.time) instants_.push_back({mark.time, {}});
    instants_.back().marks.push_back(numbered);
    if (mark.kind == Mark::Kind::kBefore) instants_.back().needs_before = true;
  }
}

void MarkReader::begin(Integrator& integrator) {
  done_ = 0;
  for (Instant& instant : instants_) instant.matched = kNaN;
  heights_.assign(located_.marks.size() * columns_, kNaN);
  motions_ = heights_;
  slowness_.assign(located_.marks.size(), 0.0);
  integrator.record_with([this, &integrator](double /*from*/, double to, Stepper& stepper) {
    read_step(to, stepper, integrator.snapshot());
  });
  const auto keep = [this](const Snapshot& before) {
    if (std::ranges::any_of(instants_about(before.time), &Instant::needs_before)) before_ = before;
  };
  integrator.watch_jumps(
      {keep, [this](const Snapshot& after, std::span<const double> timing) { read_jump(after, timing); }});
}

void MarkReader::started(const Snapshot& snapshot) {
  column_noise_ = snapshot.column_noise;
  data_ = snapshot.data;
  read_jump(snapshot, std::vector<double>(columns_));
}

// The one or two that a jump at this time could be.
std::span<MarkReader::Instant> MarkReader::instants_about(double time) {
  auto last = std::ranges::lower_bound(instants_, time, {}, &Instant::time);
  auto first = last;
  const auto could_be = [&](const Instant& instant) {
    return (instant.time == 0) == (time == 0) &&
           std::abs(time - instant.time) <= kSameJumpShare * instant.time + kEpsilon * located_.end;
  };
  if (first != instants_.begin() && could_be(first[-1])) --first;
  if (last != instants_.end() && could_be(*last)) ++last;
  return {first, last};
}

void MarkReader::read_jump(const Snapshot& after, std::span<const double> timing) {
  for (Instant& instant : instants_about(after.time)) {
    if (!is_one_instant(instant.matched, after.time)) {
      if (std::abs(after.time - instant.time) >= std::abs(instant.matched - instant.time)) continue;
      instant.matched = after.time;
      if (instant.needs_before) read_side(instant, Mark::Kind::kBefore, before_, timing);
    }
    read_side(instant, Mark::Kind::kAfter, after, timing);
  }
}

// The jump takes the mark along, which adds the signal's rate times the timing.
void MarkReader::read_side(const Instant& instant, Mark::Kind side, const Snapshot& at,
                           std::span<const double> timing) {
  evaluator_.evaluate(at.point());
  evaluator_.differentiate();
  if (std::ranges::count(timing, 0.0) < columns_) {
    dynamics_.set_parameters(at);
    if (!dynamics_.velocity(at.time, at.data.data(), rates_.data())) std::ranges::fill(rates_, kNaN);
  }
  for (const auto& [mark, number] : instant.marks) {
    if (mark.kind != side) continue;
    evaluator_.tangent(mark.signal, at.tangents(), height(number));
    std::ranges::copy(timing, motion(number));
    for (int c = 0; c < columns_; ++c) {
      if (timing[c] != 0) height(number)[c] += evaluator_.rate(mark.signal, rates_.data()) * timing[c];
    }
  }
}

void MarkReader::read_step(double to, Stepper& stepper, const Snapshot& held) {
  const auto is_due = [&] { return done_ < within_steps_.size() && within_steps_[done_].first.time <= to; };
  if (!is_due()) return;
  held_ = &held;
  stepper.polynomial(step_, held.shape.size());
  evaluator_.evaluate(held.point());
  for (; is_due(); ++done_) {
    const auto& [mark, number] = within_steps_[done_];
    tangent_at(mark.time, mark.signal, height(number));
    std::fill_n(motion(number), columns_, 0.0);
    if (mark.kind == Mark::Kind::kFixed) continue;
    // The rate is this run's own, which need not be quite in phase with that of the marks.
    const double rate =
        evaluator_.rate(mark.signal, step_.sample(mark.time, held_->shape.states).velocity.data());
    if (mark.kind == Mark::Kind::kCrossing) slowness_[number] = 1 / rate;
    if (mark.kind == Mark::Kind::kTurn) read_turn(within_steps_[done_]);
    for (int c = 0; c < columns_; ++c) {
      if (mark.kind == Mark::Kind::kCrossing) motion(number)[c] = -height(number)[c] / rate;
      if (std::isfinite(motion(number)[c])) height(number)[c] += rate * motion(number)[c];
    }
  }
}

// It leaves the state of that time in data_, and only those rows of the panel that the signal reads.
void MarkReader::tangent_at(double time, int signal, double* row) {
  const PanelShape shape = held_->shape;
  for (int i = 0; i < shape.states; ++i) data_[i] = step_.at(time, i);
  for (const auto& slope : features_.signals.slopes(signal)) {
    const int first = static_cast<int>(shape.panel_offset()) + slope.index * shape.width();
    for (int k = first; k < first + columns_ && slope.kind == Op::kState; ++k) data_[k] = step_.at(time, k);
  }
  evaluator_.move_to({time, std::span(data_).first(shape.states), {}, {}, held_->noise});
  evaluator_.differentiate();
  evaluator_.tangent(signal,
                     {columns_, shape.width(), &data_[shape.panel_offset()], held_->parameter_tangents}, row);
}

bool MarkReader::is_stiff(double time, int signal) {
  if (!dynamics_.linearize(time, data_.data(), nullptr)) return true;
  double size = 0;
  double turnover = 0;
  for (const auto& slope : features_.signals.slopes(signal)) {
    if (slope.kind != Op::kState) continue;
    const double term = std::abs(evaluator_.slope(slope) * data_[slope.index]);
    const bool is_algebraic = model_.algebra && model_.algebra->equation_in[slope.index] >= 0;
    const int diagonal = is_algebraic ? -1 : dynamics_.jacobian().find(slope.index, slope.index);
    size += term;
    if (diagonal >= 0) turnover += term * std::abs(dynamics_.jacobian().value[diagonal]);
  }
  return turnover * step_.length > kStiffStep * size;
}

// The rate stays zero at a turn, which therefore moves by -(d/dt of the change in y) / (d2y/dt2).
void MarkReader::read_turn(const Numbered& turn) {
  const auto& [mark, number] = turn;
  dynamics_.set_parameters(*held_);
  const bool stiff = is_stiff(mark.time, mark.signal);
  const double reach = std::max(kShareOfAStep * step_.length, 1e6 * kEpsilon * mark.time);
  std::vector<double> row(columns_);
  double change_of_rate = stiff && step_.order < kLeastOrderForCurvature ? kNaN : 0;
  for (const double side : {-1.0, 1.0}) {
    const double time = mark.time + side * reach;
    tangent_at(time, mark.signal, row.data());
    if (stiff || !dynamics_.velocity(time, data_.data(), rates_.data()))
      rates_ = step_.sample(time, held_->shape.states).velocity;
    change_of_rate += side * evaluator_.rate(mark.signal, rates_.data());
    for (int c = 0; c < columns_; ++c) motion(number)[c] -= side * row[c];
  }
  for (double& entry : std::span(motion(number), columns_)) entry = entry == 0 ? 0 : entry / change_of_rate;
}

// A crossing moves by dL / (dy/dt) more than its mark, if its level L moves.
double MarkReader::derivative(const Located::Feature& feature, int column) const {
  const auto place = [&](size_t mark) { return mark * columns_ + column; };
  double level = 0;
  for (const int mark : feature.level)
    level += heights_[place(mark)] / static_cast<double>(feature.level.size());
  double sum = 0;
  for (const auto [mark, of_height, of_time] : feature.terms) {
    if (of_height != 0) sum += of_height * heights_[place(mark)];
    if (of_time != 0) sum += of_time * (motions_[place(mark)] + level * slowness_[mark]);
  }
  return sum;
}

bool MarkReader::agree(const Located::Tied& tied, int column) const {
  const auto change_at = [&](size_t mark) { return heights_[mark * columns_ + column]; };
  const double own = change_at(tied.marks.back());
  const double noise = kSameChangeShare * std::abs(own) + kThreeDigits * tied.error * column_noise_[column];
  return std::ranges::all_of(tied.marks, [&](int mark) { return std::abs(change_at(mark) - own) <= noise; });
}

void MarkReader::write(const ResponseArrays& arrays, int first, RunReport& report) const {
  for (const Located::Feature& feature : located_.list) {
    for (int c = 0; c < columns_; ++c) {
      const double sum = derivative(feature, c);
      const bool is_defined = std::isfinite(feature.resolution);
      const bool has_sides = !std::isfinite(sum) || !agree(located_.ties[feature.tied], c);
      arrays.coefficients[feature.place * arrays.columns + first + c] = is_defined && !has_sides ? sum : kNaN;
      if (is_defined && has_sides) {
        report.ties.try_emplace(first + c,
                                "the output '" + features_.names[feature.signal] +
                                    "' is at an extreme, or at half its peak, for a while or by a tie");
      }
    }
  }
}

}  // namespace kinsens
