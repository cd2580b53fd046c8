#include "analysis/readings.hpp"

namespace kinsens {
namespace {

// A run with more outputs than this is not repeated for a few of them: neither for a trace, which stays below
// a share of some species that reactions link it to, nor for one reading in so many that is far below its
// peak.
constexpr int kManyOutputs = 100;
constexpr double kTraceShare = 1e-12;
constexpr double kNearPeakShare = 1e-3;
constexpr double kMostDecadesAtOnce = 30;
// Compiling the windows of a table costs as much as evaluating all of it so many times.
constexpr size_t kTimesWorthWindows = 256;
constexpr double kStartError = 1e-14;  // relative

}  // namespace

Readings::Readings(const Model& model, const Outputs& outputs, const Settings& settings)
    : model_(model),
      outputs_(outputs),
      settings_(settings),
      count_(outputs.functions.size()),
      evaluator_(outputs.functions) {}

void Readings::start(size_t times, double* values, double* resolution) {
  done_ = 0;
  own_values_.resize(values == nullptr ? times * count_ : 0);
  values_ = values == nullptr ? own_values_.data() : values;
  resolution_ = resolution;
  blur_.resize(settings_.atol ? count_ : times * count_);
  peaks_.assign(count_, 0.0);
  has_windows_ = outputs_.formulas && times >= kTimesWorthWindows;
}

void Readings::follow_windows(const Snapshot& snapshot) {
  if (done_ == 0) {
    if (window_) evaluator_ = Evaluator(outputs_.functions);
    window_.reset();
    if (has_windows_) windows_.start(*outputs_.formulas, jumping_leaves(model_, snapshot), snapshot.point());
  }
  OutputFormulas* formulas = has_windows_ ? windows_.follow(snapshot.point()) : nullptr;
  if (formulas == nullptr) return;
  window_.emplace(formulas->excerpt.graph, formulas->nodes, outputs_.names, outputs_.judged);
  evaluator_ = Evaluator(window_->functions);
}

void Readings::read(const Snapshot& snapshot) {
  if (outputs_.formulas) follow_windows(snapshot);
  const size_t offset = done_++ * count_;
  if (settings_.atol && resolution_ == nullptr && snapshot.shape.columns == 0) {
    evaluator_.evaluate(snapshot.point());
    for (int k = 0; k < count_; ++k) values_[offset + k] = evaluator_.value(k);
    return;
  }
  const auto blur = std::span(blur_).subspan(settings_.atol ? 0 : offset, count_);
  std::ranges::fill(blur, 0.0);
  if (!outputs().kinks.empty()) add_jumps(snapshot, blur);
  evaluator_.evaluate(snapshot.point());
  evaluator_.differentiate();
  for (int k = 0; k < count_; ++k) {
    const double value = values_[offset + k] = evaluator_.value(k);
    Resolution resolution =
        resolution_of(outputs(), k, evaluator_, snapshot, snapshot.time > 0 ? settings_.rtol : kStartError);
    blur[k] = resolution.of_small_states += blur[k];
    if (resolution_ != nullptr)
      resolution_[offset + k] = snapshot.has_diverged ? kInfinity : resolution.total();
    peaks_[k] = std::max(peaks_[k], finite_size(value));
  }
}

void Readings::replace(size_t place, double value, double resolution) {
  values_[place] = value;
  if (resolution_ != nullptr) resolution_[place] = resolution;
}

// Slopes do not show a condition that the errors of the small states could turn.
void Readings::add_jumps(const Snapshot& snapshot, std::span<double> blur) {
  const std::vector<int>& read = outputs().kinks.arguments.tape().states_read();
  if (std::ranges::all_of(read, [&](int i) { return snapshot.errors[i] == 0; })) return;
  std::vector<double> state(snapshot.state().begin(), snapshot.state().end());
  Point point = snapshot.point();
  point.state = state;
  for (const int side : {0, 1}) {
    for (size_t k = 0; k < read.size(); ++k) {
      const int i = read[k];
      const double push = kSafety * snapshot.errors[i] * (1 + 1 / static_cast<double>(k + 1));
      state[i] = snapshot.data[i] + ((side + k) % 2 == 0 ? push : -push);
      if (snapshot.data[i] >= 0) state[i] = std::max(state[i], 0.0);
    }
    evaluator_.evaluate(point);
    for (int k = 0; k < count_; ++k)
      blur[k] = side == 0 ? evaluator_.value(k) : kThreeDigits * std::abs(evaluator_.value(k) - blur[k]);
  }
}

// A value that is lost altogether counts if it could be that large.
bool Readings::is_short(size_t place) const {
  const double size = std::abs(values_[place]);
  if (!std::isfinite(size + blur_[place])) return blur_[place] != 0;
  return blur_[place] > size && std::max(size, blur_[place] / (kSafety * kThreeDigits)) >
                                    settings_.resolved_share * peaks_[place % count_];
}

// An output may peak between the times that are read. Its value at the peaks of the states stands for that.
void Readings::raise_peaks(const Integrator& integrator) {
  Point point = integrator.snapshot().point();
  point.state = integrator.peaks();
  evaluator_.evaluate(point);
  for (int k = 0; k < count_; ++k) peaks_[k] = std::max(peaks_[k], finite_size(evaluator_.value(k)));
}

// For each output, the decades by which it is short at worst.
std::vector<double> Readings::shortfalls() const {
  std::vector<double> decades(count_);
  const int in_lane = count_ / model_.lanes();
  std::vector<size_t> short_readings(model_.lanes());
  std::vector<bool> is_short_near_peak(count_);
  for (size_t time = 0; time < done_; ++time) {
    for (int k = 0; k < outputs_.judged; ++k) {
      const size_t place = time * count_ + k;
      const double size = std::abs(values_[place]);
      if (blur_[place] < size || !is_short(place)) continue;
      ++short_readings[k / in_lane];
      if (!(blur_[place] < kNearPeakShare * peaks_[k])) is_short_near_peak[k] = true;
      const double ratio = blur_[place] / std::max(size, settings_.resolved_share * peaks_[k]);
      decades[k] =
          std::max(decades[k], std::isfinite(ratio) ? std::min(std::log10(ratio) + 2, kMostDecadesAtOnce)
                                                    : kMostDecadesAtOnce);
    }
  }
  for (int k = 0; k < count_ && in_lane > kManyOutputs; ++k) {
    if (!is_short_near_peak[k] && short_readings[k / in_lane] <= done_ * in_lane / kManyOutputs)
      decades[k] = 0;
  }
  return decades;
}

void Readings::require_digits(const Scales& scales, const Integrator& integrator) {
  if (settings_.atol || scales.is_final) return;
  scales.require_convergence(integrator, settings_);
  raise_peaks(integrator);
  std::vector<double> decades = shortfalls();
  for (int k = 0; k < count_ && integrator.sharing().is_watching(); ++k) {
    if (!integrator.sharing().live()[k / (count_ / kBatch)]) decades[k] = 0;
  }
  if (std::ranges::count(decades, 0.0) == count_) return;
  const std::vector<double>& peaks = integrator.peaks();
  const std::vector<double> linked = linked_peaks(model_, peaks);
  std::vector<double> wanted(model_.state_count());
  std::vector<bool> is_lost(count_);
  for (int k = 0; k < count_; ++k) {
    if (decades[k] == 0) continue;
    bool can_improve = false;
    for (const int i : outputs_.functions.states_read(k)) {
      if (peaks[i] == 0 || (count_ / model_.lanes() > kManyOutputs && peaks[i] < kTraceShare * linked[i]))
        continue;
      is_lost[k] = is_lost[k] || integrator.floors()[i] <= kLowestFloor;
      if (integrator.floors()[i] <= kLowestFloor) continue;
      can_improve = true;
      const double overrated = scales.decades[i] == 0 ? std::log10(scales.state[i] / peaks[i]) : 0;
      wanted[i] = std::max({wanted[i], decades[k], std::min(overrated, kMostDecadesAtOnce)});
    }
    is_lost[k] = is_lost[k] && !can_improve;
  }
  Refinement refinement(integrator.counts().steps);
  for (int i = 0; i < model_.state_count(); ++i) {
    if (wanted[i] > 0) refinement.decades.emplace_back(i, wanted[i]);
  }
  if (!refinement.decades.empty()) throw std::move(refinement);
  for (size_t place = 0; place < done_ * count_; ++place) {
    if (is_lost[place % count_] && is_short(place) && blur_[place] > std::sqrt(kLowestFloor))
      values_[place] = kNaN;
  }
}

}  // namespace kinsens
