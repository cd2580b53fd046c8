#include "solver/totals.hpp"

#include <algorithm>
#include <numeric>

namespace kinsens {
namespace {

constexpr int kMaxLawsAge = 8;   // in factorizations
constexpr double kOutgrown = 3;  // a law needs a new pivot once another of its states is this much larger

bool pivots_are_outgrown(const EchelonBasis& laws, std::span<const double> sizes) {
  for (int law = 0; law < laws.rows.rows(); ++law) {
    for (int k = laws.rows.start[law]; k < laws.rows.start[law + 1]; ++k) {
      if (sizes[laws.rows.index[k]] > kOutgrown * sizes[laws.pivots[law]]) return true;
    }
  }
  return false;
}

EchelonBasis with_large_pivots(const SparseMatrix& laws, std::span<const double> sizes) {
  std::vector<int> largest_first(sizes.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::ranges::stable_sort(largest_first, std::greater(), [&](int i) { return sizes[i]; });
  return echelon_basis(laws, largest_first);
}

}  // namespace

void Totals::follow(const SparseMatrix& laws, std::span<const double> sizes) {
  const bool is_first = age_ == 0;
  if (age_++ % kMaxLawsAge != 0) return;
  const size_t lanes = bases_.size();
  std::vector<double> own(sizes.size() / lanes);
  bool has_changed = false;
  for (size_t lane = 0; lane < lanes; ++lane) {
    for (size_t i = 0; i < own.size(); ++i) own[i] = sizes[lanes * i + lane];
    if (!is_first && !pivots_are_outgrown(bases_[lane], own)) continue;
    const bool is_like_last = lane > 0 && !pivots_are_outgrown(bases_[lane - 1], own);
    bases_[lane] = is_like_last ? bases_[lane - 1] : with_large_pivots(laws, own);
    has_changed = true;
  }
  if (has_changed) merge();
}

void Totals::merge() {
  const int lanes = rows_.lanes = static_cast<int>(bases_.size());
  rows_.clear();
  pivots_.clear();
  std::vector<int> places(bases_.front().rows.columns, -1);
  for (int law = 0; law < bases_.front().rows.rows(); ++law) {
    for (int lane = 0; lane < lanes; ++lane) {
      pivots_.push_back(bases_[lane].pivots[law]);
      visit_row(bases_[lane].rows, law, [&](int state, double weight) {
        if (places[state] < rows_.start.back()) {
          places[state] = rows_.entries();
          rows_.index.push_back(state);
          rows_.value.resize(rows_.value.size() + lanes);
        }
        rows_.value[lanes * places[state] + lane] = weight;
      });
    }
    rows_.end_row();
  }
}

}  // namespace kinsens
