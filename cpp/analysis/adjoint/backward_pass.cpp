#include "analysis/adjoint/backward_pass.hpp"

#include <numeric>
#include <utility>

namespace kinsens {
namespace {

SparseMatrix numbered_transpose(SparseMatrix pattern) {
  std::iota(pattern.value.begin(), pattern.value.end(), 0.0);
  return transpose(pattern);
}

// What no readout depends on may have an infinite slope.
void add_row(const double* row, double weight, double* sum, int columns) {
  for (int c = 0; c < columns; ++c) sum[c] += row[c] == 0 ? 0 : weight * row[c];
}

}  // namespace

BackwardPass::BackwardPass(const ForwardPass& forward, std::span<const Readout> readouts,
                           const Settings& settings)
    : shape{0, forward.model.state_count(), static_cast<int>(readouts.size())},
      by_state(shape.size()),
      by_parameter(static_cast<size_t>(forward.model.parameter_count()) * shape.width()),
      model_(forward.model),
      forward_(forward),
      settings_(settings),
      kernels_(settings.kernels->by_width[shape.width() / 4]),
      scales_(shape.width()),
      transposed_(numbered_transpose(model_.jacobian_pattern)),
      held_(model_, 1),
      dynamics_(model_),
      entries_of_j_(transposed_.value.begin(), transposed_.value.end()),
      by_flux_(model_.fluxes.size() * shape.width()),
      by_variable_(static_cast<size_t>(forward.journal.variables + 1) * shape.width()) {
  for (int c = 0; c < shape.columns; ++c) {
    for (const auto& [place, weight] : readouts[c]) {
      sources_.push_back({place, c, weight});
      scales_[c] += std::abs(weight) * forward.gradients[place].scale;
    }
  }
  std::ranges::stable_sort(sources_, {}, &Source::place);
  std::ranges::replace(scales_, 0.0, 1.0);
  const Journal& journal = forward.journal;
  std::ranges::copy_if(model_.parameter_slopes, std::back_inserter(slopes_), [&](const FluxSlope& slope) {
    return !journal.moved.empty() && journal.moved[slope.leaf];
  });
  slope_values_.resize(slopes_.size());
}

void BackwardPass::run(Cancellation& cancellation) {
  held_.parameters = forward_.journal.parameters;
  held_.parameters.resize(model_.parameter_count());
  held_.branches = forward_.journal.branches;
  held_.branches.resize(model_.switches.size());
  held_.noise = forward_.noise;
  held_.column_noise = {1.0};
  dynamics_.set_directions(held_);
  const auto& entries = forward_.journal.entries;
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    cancellation.check();
    if (has_begun_ || std::holds_alternative<Journal::Reading>(*entry) ||
        std::holds_alternative<Journal::Restart>(*entry))
      std::visit([&](const auto& own) { this->undo(own); }, *entry);
  }
}

double* BackwardPass::row_of(Assignment::Target leaf) {
  return (leaf.is_state ? by_state.data() : by_parameter.data()) +
         static_cast<size_t>(leaf.index) * shape.width();
}

// That of Journal::kZero takes what is lost.
double* BackwardPass::row_of(Journal::Variable variable) {
  return &by_variable_[static_cast<size_t>(variable + 1) * shape.width()];
}

void BackwardPass::undo(const Journal::Restart& restart) {
  if (has_begun_) undo_restart(restart.origin.time);
  for (const auto& [k, value] : restart.parameters) held_.parameters[k] = value;
  for (const auto& [k, value] : restart.branches) held_.branches[k] = value;
  held_is_new_ = true;
}

void BackwardPass::undo(const Journal::Reading& reading) {
  for (; !sources_.empty() && std::cmp_greater_equal(sources_.back().place, reading.first);
       sources_.pop_back()) {
    const auto [place, column, weight] = sources_.back();
    for (const auto& [leaf, slope] : forward_.gradients[place].leaves) row_of(leaf)[column] += weight * slope;
    has_begun_ = true;
  }
}

void BackwardPass::undo(const Journal::Sum& sum) {
  const double* row = row_of(sum.result);
  for (const auto& [leaf, slope] : sum.leaves) add_row(row, slope, row_of(leaf), shape.columns);
  for (const auto& [variable, slope] : sum.variables) add_row(row, slope, row_of(variable), shape.columns);
}

void BackwardPass::undo(const Journal::Write& write) {
  add_row(row_of(write.target), 1, row_of(write.value), shape.columns);
  std::fill_n(row_of(write.target), shape.columns, 0.0);
}

void BackwardPass::undo(const Journal::Shift& shift) {
  std::vector<double> product(shape.columns);
  for (int i = 0; i < shape.rows; ++i)
    add_row(row_of({true, i}), shift.rates[i], product.data(), shape.columns);
  add_row(product.data(), 1, row_of(shift.to), shape.columns);
  add_row(product.data(), -1, row_of(shift.from), shape.columns);
}

// The forward run has factored this very matrix. Its small pivots call for a refinement.
void BackwardPass::undo(const Journal::Settling& settling) {
  ThresholdLu lu(model_.elimination_order);
  lu.factor({.jacobian = settling.matrix, .gamma = -1, .alpha = 0}, settling.sizes, 0);
  const SparseMatrix transposed = transpose(settling.matrix);
  std::vector<double> solution(shape.rows);
  std::vector<double> rest(shape.rows);
  std::vector<double> work(shape.rows);
  for (int c = 0; c < shape.columns; ++c) {
    std::ranges::fill(solution, 0.0);
    for (int round = 0; round < 2; ++round) {
      for (int i = 0; i < shape.rows; ++i)
        rest[i] = row_of({true, i})[c] - row_product(transposed, i, solution);
      lu.solve_transposed(rest.data(), rest.data(), work.data());
      std::ranges::transform(solution, rest, solution.begin(), std::plus());
    }
    for (size_t k = 0; k < settling.residuals.size(); ++k)
      row_of(settling.residuals[k])[c] += solution[model_.algebra->rows[k]];
  }
}

bool BackwardPass::linearize(double time, const double* state, const double* probes) {
  if (std::exchange(held_is_new_, false)) {
    dynamics_.set_parameters(held_);
    if (model_.algebra) transposed_mass_ = transpose(*dynamics_.mass());
  }
  if (!dynamics_.linearize(time, state, probes)) return false;
  const std::vector<double>& entries = dynamics_.jacobian().value;
  for (size_t k = 0; k < entries_of_j_.size(); ++k) transposed_.value[k] = entries[entries_of_j_[k]];
  return true;
}

void BackwardPass::add_drive(double time, const double* state, const double* panel, double weight,
                             double* sums) {
  const auto read_slopes = [&] {
    for (size_t k = 0; k < slopes_.size(); ++k) slope_values_[k] = weight * dynamics_.value(slopes_[k].value);
    return all_finite(slope_values_);
  };
  if (!read_slopes()) {
    dynamics_.evaluate_parameter_slopes(time, state, slopes_);
    read_slopes();
  }
  kernels_.multiply(model_.flux_effects.rows(), view(model_.flux_effects), panel, nullptr, by_flux_.data());
  const double* factors = slope_values_.data();
  const double* by_flux = by_flux_.data();
  const std::span<const FluxSlope> slopes = slopes_;
  const size_t width = shape.width();
  if (width == 1) {  // the usual case, in which entering the loop over columns would cost more than its body
    for (size_t k = 0; k < slopes.size(); ++k) sums[slopes[k].leaf] += factors[k] * by_flux[slopes[k].flux];
    return;
  }
  at_full_width([=] {
    for (size_t k = 0; k < slopes.size(); ++k) {
      double* sum = sums + slopes[k].leaf * width;
      const double* term = by_flux + slopes[k].flux * width;
      const double factor = factors[k];
#pragma omp simd
      for (size_t column = 0; column < width; ++column) sum[column] += factor * term[column];
    }
  });
}

}  // namespace kinsens
