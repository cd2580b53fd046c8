#pragma once

#include <span>
#include <vector>

#include "linalg/null_space.hpp"
#include "linalg/panel.hpp"

namespace kinsens {

// The conservation laws in echelon form, each with its pivot on a state that is large enough not to notice
// what is taken off it. Each lane of a batch has its own pivots.
class Totals {
 public:
  explicit Totals(int lanes) : bases_(lanes) {}

  void forget() { age_ = 0; }
  // Now and then chooses the pivots anew for states of these sizes.
  void follow(const SparseMatrix& laws, std::span<const double> sizes);
  // Takes the totals of x + factor y off x.
  void remove(const PanelKernels& kernels, double* x, double factor, const double* y) const {
    kernels.remove_excess(rows_.rows(), view(rows_), pivots_.data(), x, factor, y);
  }

 private:
  void merge();

  std::vector<EchelonBasis> bases_;
  int age_ = 0;
  SparseMatrix rows_;  // of all lanes, as are the pivots
  std::vector<int> pivots_;
};

}  // namespace kinsens
