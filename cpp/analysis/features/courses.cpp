#include "analysis/features/courses.hpp"

#include <array>
#include <numbers>

#include "analysis/outputs.hpp"

namespace kinsens {
namespace {

constexpr size_t kMostBytesOfCourses = 4'000'000'000;

}  // namespace

Courses::Courses(const Features& features, const Settings& settings, double accuracy)
    : features_(features), settings_(settings), accuracy_(accuracy), evaluator_(features.signals) {}

void Courses::begin(Integrator& integrator) {
  pieces.clear();
  jumps.clear();
  diverged_at = kInfinity;
  bytes_ = 0;
  integrator.record_with([this, &integrator](double from, double to, Stepper& stepper) {
    add_piece(from, to, stepper, integrator.snapshot());
  });
  integrator.watch_jumps(
      {{}, [this](const Snapshot& after, std::span<const double> /*timing*/) { add_jump(after); }});
}

void Courses::read(const Snapshot& snapshot) {
  if (snapshot.has_diverged) diverged_at = std::min(diverged_at, snapshot.time);
}

// The integral of a small signal needs a floor to match, if it is to hold the steps.
void Courses::judge(const Scales& scales, const Integrator& integrator) {
  if (features_.are_affine || settings_.atol) return;
  std::vector<double> peaks = integrator.peaks();
  std::fill(peaks.begin(), peaks.end() - features_.signals.size(), 0.0);
  scales.require_sizes(peaks, integrator.counts().steps);
}

void Courses::add_jump(const Snapshot& after) {
  if (jumps.empty() || jumps.back().next_piece < pieces.size()) jumps.emplace_back(after.time, pieces.size());
  evaluator_.evaluate(after.point());
  std::vector<double>& values = jumps.back().values;
  values.resize(features_.signals.size());
  for (int k = 0; k < std::ssize(values); ++k) values[k] = evaluator_.value(k);
}

void Courses::add_piece(double from, double to, Stepper& stepper, const Snapshot& held) {
  if (is_one_instant(jumps.back().time, to)) return;
  stepper.polynomial(step_, held.shape.panel_offset());
  state_.resize(step_.stride);
  step_.evaluate(to, *settings_.kernels, state_.data());
  const Point end{to, std::span(state_).first(held.shape.states), held.parameters, held.branches, held.noise};
  evaluator_.move_to(end);
  evaluator_.differentiate();

  const Functions& functions = features_.signals;
  const size_t count = functions.size();
  StepPolynomial signals = features_.are_affine
                               ? StepPolynomial{step_.end, step_.length, step_.order, count, {}}
                               : StepPolynomial{to, to - from, kMaxOrder, count, {}};
  signals.coefficients.resize((signals.order + 3) * count);
  const std::vector<double>& floors = stepper.corrector().floors();
  double* errors = &signals.coefficients[(signals.order + 1) * count];
  for (int k = 0; k < functions.size(); ++k) {
    errors[k] = finite_size(kSafety * error_of(functions, k, evaluator_, held)) +
                accuracy_ * std::max(finite_size(evaluator_.term_size(k)), std::abs(evaluator_.value(k)));
    for (const auto& slope : functions.slopes(k)) {
      if (slope.kind != Op::kState) continue;
      errors[k] += finite_size(evaluator_.slope(slope)) * held.trace(slope.index);
      errors[count + k] += finite_size(evaluator_.slope(slope)) * floors[slope.index];
    }
  }
  features_.are_affine ? map_linearly(signals, to) : interpolate(signals, end);
  bytes_ += sizeof(Piece) + sizeof(double) * signals.coefficients.size();
  pieces.push_back({from, to, std::move(signals)});
  if (bytes_ > kMostBytesOfCourses)
    throw Failure("the courses of the outputs have outgrown 4 GB. Name fewer " + term("outputs"), to);
}

void Courses::map_linearly(StepPolynomial& signals, double to) const {
  for (int k = 0; k < features_.signals.size(); ++k) {
    for (int power = 1; power <= signals.order; ++power)
      signals.coefficients[power * signals.stride + k] =
          evaluator_.rate(k, &step_.coefficients[power * step_.stride]);
    signals.coefficients[k] = evaluator_.value(k) - signals.at(to, k);
  }
}

// Newton's form through Chebyshev's points, which is then multiplied out.
void Courses::interpolate(StepPolynomial& signals, Point point) {
  const auto row = [&](int power) { return &signals.coefficients[power * signals.stride]; };
  const int count = features_.signals.size();
  std::array<double, kMaxOrder + 1> places{};
  for (int j = 0; j <= kMaxOrder; ++j) {
    places[j] = (std::cos(std::numbers::pi * j / kMaxOrder) - 1) / 2;
    point.time = signals.end + places[j] * signals.length;
    step_.evaluate(point.time, *settings_.kernels, state_.data());
    evaluator_.move_to(point);
    for (int k = 0; k < count; ++k) {
      row(j)[k] = evaluator_.value(k);
      if (!std::isfinite(row(j)[k]))
        throw Failure("the output '" + features_.names[k] + "' is not finite, so it has no features",
                      point.time);
    }
  }
  for (int level = 1; level <= kMaxOrder; ++level) {
    for (int j = kMaxOrder; j >= level; --j) {
      for (int k = 0; k < count; ++k)
        row(j)[k] = (row(j)[k] - row(j - 1)[k]) / (places[j] - places[j - level]);
    }
  }
  for (int level = kMaxOrder - 1; level > 0; --level) {
    for (int j = level; j < kMaxOrder; ++j) {
      for (int k = 0; k < count; ++k) row(j)[k] -= places[level] * row(j + 1)[k];
    }
  }
  // The last term of Chebyshev's series stands for the error of the fit.
  for (int k = 0; k < count; ++k)
    row(kMaxOrder + 1)[k] += std::ldexp(std::abs(row(kMaxOrder)[k]), 1 - 2 * kMaxOrder);
}

}  // namespace kinsens
