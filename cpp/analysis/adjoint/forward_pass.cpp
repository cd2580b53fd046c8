#include "analysis/adjoint/forward_pass.hpp"

#include <random>

namespace kinsens {
namespace {

// Directions of no known size cannot be weighed against each other, so they share a probe only if they are
// many. A pulse that one of them turns on leaves no trace in the others.
constexpr size_t kUnsizedProbes = 3;
constexpr size_t kUnsizedProbesBesidePulses = 31;
constexpr size_t kPartsOfATiedProbe = 8;

// Deals the terms out to at most so many more probes.
void deal(const SparseVector& terms, size_t most, std::vector<SparseVector>& probes) {
  const size_t first = probes.size();
  probes.resize(first + std::min(most, terms.size()));
  for (size_t k = 0; k < terms.size(); ++k) probes[first + k % most].push_back(terms[k]);
}

std::vector<SparseVector> probes_for(const Experiment& experiment) {
  std::mt19937 random;  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed): results are to repeat
  SparseVector sized;
  SparseVector unsized;
  const std::vector<double> nominal = nominal_sizes(experiment);
  for (int c = 0; c < experiment.columns(); ++c) {
    const double draw = std::ldexp(static_cast<double>(random()), -32) - 0.5;
    const double weight = draw + std::copysign(0.5, draw);
    const double size = finite_size(nominal[c]);
    (size > 0 ? sized : unsized).push_back({c, size > 0 ? weight * size : weight});
  }
  std::vector<SparseVector> probes;
  deal(sized, 1, probes);
  deal(unsized, experiment.model.inputs.list.empty() ? kUnsizedProbes : kUnsizedProbesBesidePulses, probes);
  if (probes.empty()) probes.emplace_back();
  return probes;
}

}  // namespace

ForwardPass::ForwardPass(const Starter& starter, std::span<const double> times, const ResponseArrays& arrays,
                         const Settings& settings, Cancellation& cancellation)
    : model(starter.experiment().model),
      starter_(starter),
      times_(times),
      settings_(settings),
      cancellation_(cancellation),
      probes_(probes_for(starter.experiment())),
      outputs_(starter.experiment().outputs.functions) {
  Responder responder(model, starter.experiment().outputs, settings, cancellation);
  report = responder.run_once(starter.combined(probes_), times,
                              {0, arrays.values, arrays.resolution, nullptr}, this);
  ties = responder.ties();
}

void ForwardPass::begin(Integrator& integrator) {
  journal = {};
  gradients.clear();
  integrator.write_to(journal);
}

void ForwardPass::read(const Snapshot& snapshot) {
  const Outputs& outputs = starter_.experiment().outputs;
  journal.add(Journal::Reading{gradients.size()});
  outputs_.evaluate(snapshot.point());
  outputs_.differentiate();
  for (int k = 0; k < outputs.functions.size(); ++k) {
    Gradient& gradient = gradients.emplace_back();
    gradient.is_defined = !snapshot.has_diverged && std::isfinite(outputs_.value(k));
    if (!gradient.is_defined) continue;
    gradient.leaves = leaves_of(outputs.functions, k, outputs_, snapshot);
    for (const auto& [leaf, slope] : gradient.leaves) {
      if (!std::isfinite(slope)) {
        throw Failure("the output '" + outputs.names[k] + "' has an infinite slope here. Use " +
                          term("method='forward'"),
                      snapshot.time);
      }
      if (leaf.is_state) {
        gradient.scale += std::abs(slope) * (std::abs(snapshot.data[leaf.index]) +
                                             kSafety * kThreeDigits * snapshot.error(leaf));
      }
    }
  }
}

void ForwardPass::judge(const Scales& scales, const Integrator& integrator) {
  const Tolerances tolerances = scales.tolerances(settings_);
  rtol = tolerances.relative;
  noise = integrator.snapshot().noise;
  sizes = least_sizes = tolerances.floor;
  for (size_t i = 0; i < sizes.size(); ++i) {
    sizes[i] = std::max(scales.state[i], integrator.peaks()[i]);
    least_sizes[i] /= rtol;
  }
  for (Gradient& gradient : gradients) {
    const bool has_size = gradient.scale > 0;
    for (const auto& [leaf, slope] : gradient.leaves)
      gradient.scale += leaf.is_state && !has_size ? std::abs(slope) * least_sizes[leaf.index] : 0;
  }
}

// A probe that has a tie is split up and run again, until it is one direction.
std::vector<int> ForwardPass::tied_directions() {
  std::vector<int> tied;
  std::vector<SparseVector> suspects;
  suspects.reserve(ties.size());
  for (const Tie& tie : ties) suspects.push_back(probes_[tie.column]);
  Responder responder(model, starter_.experiment().outputs, settings_, cancellation_);
  while (!suspects.empty()) {
    const SparseVector suspect = std::move(suspects.back());
    suspects.pop_back();
    if (suspect.size() == 1) {
      tied.push_back(suspect.front().index);
      continue;
    }
    std::vector<SparseVector> parts;
    deal(suspect, kPartsOfATiedProbe, parts);
    report.counts += responder.run_once(starter_.combined(parts), times_, {}, nullptr).counts;
    for (const Tie& tie : responder.ties()) suspects.push_back(std::move(parts[tie.column]));
  }
  return tied;
}

}  // namespace kinsens
