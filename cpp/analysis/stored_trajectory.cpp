#include "analysis/stored_trajectory.hpp"

namespace kinsens {
namespace {

constexpr size_t kMaxNumbers = 500'000'000;

}  // namespace

StoredTrajectory::StoredTrajectory(const Model& model, const Snapshot& start, std::span<const double> times,
                                   const std::vector<bool>& moved, Readings& readings,
                                   const ResponseArrays& arrays, const Settings& settings,
                                   Cancellation& cancellation)
    : kernels_(*settings.kernels) {
  Scales scales(model, start, {});
  Integrator integrator(model, 0, settings, cancellation);
  integrator.measure_convergence();
  integrator.serve_derivatives_by(moved);
  integrator.record_with([&](double from, double to, Stepper& stepper, const Snapshot& held) {
    record(from, to, stepper, held);
    pieces.back().has_dormant_input = integrator.has_dormant_input();
  });
  resolved(scales, [&] {
    pieces.clear();
    modes.clear();
    snapshots.clear();
    numbers_ = 0;
    readings.start(times.size(), arrays.values, arrays.resolution);
    const Tolerances tolerances = scales.tolerances(settings);
    floors = tolerances.floor;
    rtol = tolerances.relative;
    integrator.start(start, tolerances, times.back());
    for (const double time : times) readings.read(snapshots.emplace_back(integrator.advance_to(time)));
    readings.require_digits(scales, integrator);
  });
  report = RunReport(integrator, scales, settings);
  for (size_t i = 0; i < scales.state.size(); ++i)
    sizes.push_back(std::max(scales.state[i], integrator.peaks()[i]));
}

void StoredTrajectory::record(double from, double to, Stepper& stepper, const Snapshot& held) {
  if (modes.empty() || !std::ranges::equal(modes.back(), held.modes, same_mode)) modes.push_back(held.modes);
  pieces.push_back({from, to, static_cast<int>(modes.size()) - 1, {}});
  stepper.polynomial(pieces.back().polynomial, held.shape.panel_offset());
  numbers_ += pieces.back().polynomial.coefficients.size();
  if (numbers_ > kMaxNumbers) {
    throw Failure(
        "the trajectory that the adjoint keeps has outgrown 4 GB. Loosen rtol, or use method='forward'", to);
  }
}

int StoredTrajectory::piece_at(double time) const {
  const auto found = std::ranges::lower_bound(pieces, time, {}, &Piece::to);
  return static_cast<int>(std::min(found - pieces.begin(), std::ssize(pieces) - 1));
}

void StoredTrajectory::read(int piece, double time, double* state) const {
  const StepPolynomial& polynomial = pieces[piece].polynomial;
  std::array<double, kMaxOrder + 1> powers{};
  std::array<const double*, kMaxOrder + 1> coefficients{};
  for (int k = 0; k <= polynomial.order; ++k) {
    powers[k] = k == 0 ? 1 : powers[k - 1] * (time - polynomial.end) / polynomial.length;
    coefficients[k] = polynomial.coefficients.data() + k * polynomial.stride;
  }
  kernels_.combine(polynomial.order + 1, powers.data(), coefficients.data(), state, polynomial.stride);
}

}  // namespace kinsens
