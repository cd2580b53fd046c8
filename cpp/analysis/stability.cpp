#include "analysis/stability.hpp"

#include "linalg/schur.hpp"
#include "linalg/threshold_lu.hpp"
#include "solver/dynamics.hpp"

namespace kinsens {
namespace {

// A real part counts from these shares of the fastest rate of its block, and of its own eigenvalue.
constexpr double kSlowestGrowth = 1e-12;
constexpr double kOffTheAxis = 1e-9;

// Each block has no negative entry off its diagonal, or it is not judged. Then s I - J has a positive inverse
// unless a mode grows faster than s.
bool grows_if_cooperative(const SparseMatrix& block, double fastest) {
  for (int row = 0; row < block.rows(); ++row) {
    for (int k = block.start[row]; k < block.start[row + 1]; ++k) {
      if (block.index[k] != row && block.value[k] < 0) return false;
    }
  }
  std::vector<double> solution(block.rows(), 1.0);
  std::vector<double> work(block.rows());
  ThresholdLu lu(fill_reducing_order(block));
  if (!lu.factor({.jacobian = block, .gamma = 1, .alpha = kSlowestGrowth * fastest}, solution, 0))
    return false;
  lu.solve(solution.data(), solution.data(), work.data());
  return std::ranges::min(solution) < 0;
}

bool grows(const SparseMatrix& block, size_t most_dense) {
  // Gershgorin's discs of the columns decide for most blocks of first-order reactions.
  std::vector<double> reach(block.rows());
  double fastest = 0;
  for (int row = 0; row < block.rows(); ++row) {
    visit_row(block, row, [&](int column, double entry) {
      reach[column] += column == row ? entry : std::abs(entry);
      if (column == row) fastest = std::max(fastest, std::abs(entry));
    });
  }
  if (std::ranges::max(reach) <= kSlowestGrowth * fastest) return false;
  if (reach.size() > most_dense) return grows_if_cooperative(block, fastest);
  Eigen::MatrixXd dense = Eigen::MatrixXd::Zero(block.rows(), block.rows());
  for (int row = 0; row < block.rows(); ++row)
    visit_row(block, row, [&](int column, double entry) { dense(row, column) = entry; });
  const auto values = eigenvalues(std::move(dense)).value_or(std::vector<std::complex<double>>());
  return std::ranges::any_of(values, [&](std::complex<double> value) {
    return value.real() > std::max(kSlowestGrowth * fastest, kOffTheAxis * std::abs(value));
  });
}

std::vector<int> growing_states(const Model& model, Snapshot& at, size_t most_dense,
                                Cancellation& cancellation) {
  at.branches = branches_at(model, at.point());
  Dynamics dynamics(model);
  dynamics.set_parameters(at);
  if (!dynamics.linearize(at.time, at.data.data(), nullptr)) return {};
  const SparseMatrix jacobian = dynamics.pool_jacobian();
  std::vector<int> found;
  std::vector<int> place(model.state_count(), -1);
  SparseMatrix block;
  for (const std::vector<int>& states : irreducible_blocks(jacobian)) {
    if (states.size() > 1) cancellation.check();
    block.clear();
    block.columns = 0;
    for (const int i : states) place[i] = block.columns++;
    for (const int i : states) {
      visit_row(jacobian, i, [&](int column, double entry) {
        if (place[column] >= 0) block.add(place[column], entry);
      });
      block.end_row();
    }
    for (const int i : states) place[i] = -1;
    if (grows(block, most_dense)) std::ranges::copy(states, std::back_inserter(found));
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

std::vector<int> unstable_states(const Model& model, Snapshot at, std::span<const double> errors,
                                 size_t most_dense, Cancellation& cancellation) {
  std::vector<int> found = growing_states(model, at, most_dense, cancellation);
  const std::vector<double> state(at.state().begin(), at.state().end());
  for (const double sign : {1.0, -1.0}) {
    if (found.empty()) break;
    for (size_t i = 0; i < state.size(); ++i) at.data[i] = state[i] == 0 ? 0 : state[i] + sign * errors[i];
    const std::vector<int> also = growing_states(model, at, most_dense, cancellation);
    std::erase_if(found, [&](int i) { return !std::ranges::binary_search(also, i); });
  }
  return found;
}

}  // namespace kinsens
