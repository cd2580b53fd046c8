#include "model/algebra.hpp"

namespace kinsens {
namespace {

// Appends the nodes of its entries, in their order, to `values`.
SparseMatrix pattern_of(std::vector<AlgebraSpec::Entry> entries, int rows, int columns,
                        std::vector<Node>& values) {
  std::ranges::sort(entries);
  SparseMatrix pattern;
  pattern.columns = columns;
  for (const auto& [row, column, value] : entries) {
    while (pattern.rows() < row) pattern.end_row();
    pattern.add(column, 1);
    values.push_back(value);
  }
  while (pattern.rows() < rows) pattern.end_row();
  return pattern;
}

}  // namespace

Algebra::Algebra(Graph& graph, const AlgebraSpec& spec, const std::vector<Node>& fluxes)
    : equations(spec.equations), equation_in(spec.effects.rows(), -1), moved_by(equation_in) {
  const int states = spec.effects.rows();
  std::vector<Node> nodes;
  for (int k = 0; k < size(); ++k) {
    equation_in[equations[k].state] = k;
    rows.push_back(equations[k].state);
    nodes.push_back(fluxes[equations[k].flux]);
  }
  residuals = Functions(graph, nodes);
  for (const auto& [equation, state, value] : spec.directions) moved_by[state] = equation;
  std::vector<AlgebraSpec::Entry> entries = spec.mass;
  for (int i = 0; i < states; ++i) {
    if (equation_in[i] < 0) entries.emplace_back(i, i, Graph::kOne);
  }
  nodes.clear();
  mass = pattern_of(std::move(entries), states, states, nodes);
  directions = pattern_of(spec.directions, size(), states, nodes);
  coefficients = Functions(graph, nodes);
}

}  // namespace kinsens
