#include "analysis/fundamental.hpp"

namespace kinsens {
namespace {

// The size of a displacement of each state: its own, but no less than is typical of the model. So a state
// that starts as a mere trace does not loosen the tolerance of its column.
std::vector<double> displacement_sizes(const Model& model, const Snapshot& start) {
  const Scales scales(model, start, {});
  std::vector<double> own(scales.state.size());
  std::ranges::transform(scales.state, scales.unit, own.begin(), std::divides());
  std::ranges::sort(own);
  std::vector<double> sizes = scales.state;
  for (size_t i = 0; i < sizes.size(); ++i)
    sizes[i] = std::max(sizes[i], own[own.size() / 2] * scales.unit[i]);
  return sizes;
}

}  // namespace

Starter start_displaced(const Model& model, std::span<const double> inputs, const SparseMatrix& displacements,
                        double time) {
  return [&model, inputs, &displacements, time](int first, int count, double /*nudge*/) {
    const Snapshot plain = initial_snapshot(model, inputs, {});
    const std::vector<double> sizes = displacement_sizes(model, plain);
    auto born = std::make_shared<Snapshot>(model, count);
    born->time = time;
    Start start{Snapshot(model, count), std::vector<double>(count), born};
    std::ranges::copy(plain.state(), start.snapshot.state().begin());
    start.snapshot.parameters = plain.parameters;
    for (int column = 0; column < count; ++column) {
      for (int k = displacements.start[first + column]; k < displacements.start[first + column + 1]; ++k) {
        const int state = displacements.index[k];
        born->row(state)[column] = displacements.value[k];
        start.nominal[column] = std::max(start.nominal[column], sizes[state]);
      }
    }
    return start;
  };
}

}  // namespace kinsens
