#include "analysis/conservation.hpp"

#include <map>

#include "linalg/dependent_rows.hpp"

namespace kinsens {

Conservation::Conservation(Graph& graph, const Model& model, SparseMatrix numbers, std::vector<Term> terms)
    : model_(model), numbers_(std::move(numbers)), terms_(std::move(terms)) {
  std::vector<Node> nodes(terms_.size());
  std::ranges::transform(terms_, nodes.begin(), [](const Term& term) { return std::get<2>(term); });
  formulas_ = Functions(graph, nodes);
}

std::vector<double> Conservation::term_values(std::span<const double> inputs) const {
  return terms_.empty() ? std::vector<double>()
                        : evaluate(formulas_, initial_snapshot(model_, inputs)).values;
}

SparseMatrix Conservation::stoichiometry(std::span<const double> inputs) const {
  if (terms_.empty()) return numbers_;
  const std::vector<double> values = term_values(inputs);
  std::vector<std::map<int, double>> rows(numbers_.rows());
  for (size_t k = 0; k < terms_.size(); ++k)
    rows[std::get<0>(terms_[k])][std::get<1>(terms_[k])] += values[k];
  SparseMatrix sum;
  sum.columns = numbers_.columns;
  for (int row = 0; row < numbers_.rows(); ++row) {
    for (int k = numbers_.start[row]; k < numbers_.start[row + 1]; ++k)
      rows[row][numbers_.index[k]] += numbers_.value[k];
    for (const auto& [column, value] : rows[row]) {
      if (!std::isfinite(value))
        throw InvalidModel("A stoichiometry is not a finite number. Give each reactant and product one");
      if (value != 0) sum.add(column, value);
    }
    sum.end_row();
  }
  return sum;
}

bool Conservation::moves_a_term(std::span<const Direction> directions) const {
  if (terms_.empty()) return false;
  const std::vector<bool> moved = moved_parameters(model_, directions);
  for (int k = 0; k < formulas_.size(); ++k) {
    for (const auto& slope : formulas_.slopes(k)) {
      if (slope.kind == Op::kParameter && moved[slope.index]) return true;
    }
  }
  return false;
}

std::shared_ptr<const Reduction> Conservation::reduction(std::span<const double> inputs,
                                                         std::span<const Direction> directions,
                                                         Cancellation& cancellation) const {
  std::vector<double> values = term_values(inputs);
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Reduction> found = values == last_values_ ? last_ : nullptr;
  lock.unlock();  // a poll may wait for the interpreter, whose holder may be waiting here
  if (!found) {
    found = std::make_shared<const Reduction>(stoichiometry(inputs), model_.state_count(),
                                              [&] { cancellation.check(); });
    const std::scoped_lock again(mutex_);
    last_values_ = std::move(values);
    last_ = found;
  }
  if (found->laws.rows() == 0 || !moves_a_term(directions)) return found;
  const auto culprit =
      std::ranges::find_if(directions, [&](const Direction& one) { return moves_a_term({&one, 1}); });
  throw Unsupported(model_.parameter_names[culprit->inputs.front().index] +
                    " is part of a stoichiometry, so it can change the conservation laws. Leave it out of " +
                    term("wrt") + ", or use " + term("kinsens.response") + " at a late time");
}

// Any basis will do, so it needs no echelon form, and it is enough to check its size against the rank.
SparseMatrix Conservation::kernel(std::span<const double> inputs, Cancellation& cancellation) const {
  const SparseMatrix transposed = transpose(stoichiometry(inputs));
  const int rank = numbers_.rows() - reduction(inputs, {}, cancellation)->laws.rows();
  auto basis = left_null_space(transposed, [&](double /*work*/) {
    cancellation.check();
    return false;
  });
  if (basis && basis->rows() + rank == transposed.rows()) return std::move(*basis);
  return exact_row_dependencies(transposed, [&] { cancellation.check(); }).rows;
}

}  // namespace kinsens
