#include "analysis/reduction.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "linalg/dependent_rows.hpp"

namespace kinsens {

Reduction::Reduction(const SparseMatrix& stoichiometry, int states, const std::function<void()>& poll) {
  const auto [basis, dependent] = exact_row_dependencies(stoichiometry, poll);
  std::vector<int> law_of(states, -1);
  for (int law = 0; law < basis.rows(); ++law) law_of[dependent[law]] = law;
  std::vector<int> place(states);
  laws.columns = states;
  for (int state = 0; state < states; ++state) {
    if (const int law = law_of[state]; law < 0) {
      place[state] = size();
      independent.push_back(state);
      link.add(place[state], 1);
    } else {
      for (int k = basis.start[law]; k < basis.start[law + 1]; ++k) {
        laws.add(basis.index[k], basis.value[k]);
        if (basis.index[k] != state) link.add(place[basis.index[k]], -basis.value[k]);
      }
      laws.end_row();
    }
    link.end_row();
  }
  link.columns = size();
}

// With those states as the first pivots, the other laws have none of them.
EchelonBasis Reduction::laws_without(const std::vector<bool>& is_left_out) const {
  std::vector<int> preference(laws.columns);
  std::iota(preference.rbegin(), preference.rend(), 0);
  std::ranges::stable_partition(preference, [&](int i) { return is_left_out[i]; });
  const EchelonBasis all = echelon_basis(laws, preference);
  EchelonBasis kept;
  kept.rows.columns = laws.columns;
  for (int law = 0; law < all.rows.rows(); ++law) {
    if (is_left_out[all.pivots[law]]) continue;
    visit_row(all.rows, law, [&](int state, double weight) { kept.rows.add(state, weight); });
    kept.rows.end_row();
    kept.pivots.push_back(all.pivots[law]);
  }
  return kept;
}

void Reduction::add_linked(std::span<const double> reduced, double factor, double* full) const {
  for (int state = 0; state < link.rows(); ++state) {
    double sum = 0;
    for (int k = link.start[state]; k < link.start[state + 1]; ++k)
      sum += link.value[k] * reduced[link.index[k]];
    full[state] += factor * sum;
  }
}

SparseMatrix Reduction::independent_rows(const SparseMatrix& full) const {
  SparseMatrix rows;
  rows.columns = full.columns;
  for (const int row : independent) {
    visit_row(full, row, [&](int column, double entry) { rows.add(column, entry); });
    rows.end_row();
  }
  return rows;
}

SparseMatrix Reduction::sparse_jacobian(const SparseMatrix& full) const {
  return matrix_product(independent_rows(full), link);
}

std::vector<double> Reduction::jacobian(const SparseMatrix& full) const {
  const SparseMatrix sparse = sparse_jacobian(full);
  const size_t count = independent.size();
  std::vector<double> dense(count * count);
  for (size_t row = 0; row < count; ++row) {
    for (int k = sparse.start[row]; k < sparse.start[row + 1]; ++k)
      dense[row * count + sparse.index[k]] = sparse.value[k];
  }
  return dense;
}

// The pools change along M L, so its dependent rows are their conservation laws.
Reduction pool_reduction(const Model& model, const Reduction& reduction, const Point& point) {
  Consistency consistency(model);
  consistency.set_parameters(point);
  return {consistency.on_pools(reduction.link), model.state_count(), [] {}};
}

}  // namespace kinsens
