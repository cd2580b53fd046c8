#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <tuple>
#include <vector>

#include "analysis/reduction.hpp"
#include "solver/cancellation.hpp"

namespace kinsens {

// A network's stoichiometry N, which may read parameters, and the conservation laws that follow from it.
// The laws are kept for the last N that was asked for. Threads can share it.
class Conservation {
 public:
  using Term =
      std::tuple<int, int, Node>;  // a species, a reaction, and a formula that does not vary in a run

  // N[species, reaction] is `numbers` plus `terms`. It keeps the model by reference.
  Conservation(Graph& graph, const Model& model, SparseMatrix numbers, std::vector<Term> terms);

  [[nodiscard]] SparseMatrix stoichiometry(std::span<const double> inputs) const;
  // Throws Unsupported if one of the directions could change the laws, which a reduction holds fixed.
  std::shared_ptr<const Reduction> reduction(std::span<const double> inputs,
                                             std::span<const Direction> directions,
                                             Cancellation& cancellation) const;
  [[nodiscard]] bool moves_a_term(std::span<const Direction> directions) const;
  // A basis of the solutions of N k = 0, as rows.
  SparseMatrix kernel(std::span<const double> inputs, Cancellation& cancellation) const;

 private:
  [[nodiscard]] std::vector<double> term_values(std::span<const double> inputs) const;

  const Model& model_;
  SparseMatrix numbers_;
  std::vector<Term> terms_;
  Functions formulas_;

  mutable std::mutex mutex_;
  mutable std::vector<double> last_values_;
  mutable std::shared_ptr<const Reduction> last_;
};

}  // namespace kinsens
