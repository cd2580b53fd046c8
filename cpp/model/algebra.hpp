#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "model/functions.hpp"

namespace kinsens {

// A fast reaction runs at its rate law over this. No rounding shows that, unless the law is zero whatever the
// state is: the reaction then does nothing, where a zero would leave its species undetermined.
constexpr double kInertia = 0x1p-200;

// Algebraic equations of index 1 make a model M dx/dt = N v, with an M that is fixed between events.
//
// Equation k asks that the flux g_k be zero, and is met by moving the state along the direction D_k: a fast
// reaction's stoichiometry, or the variable of a rule. It takes the row of one of those states. For a rule
// that row of M is empty, and for a reaction it is kInertia W_k, where W D = I. The other rows are those of
// I - D W, the *pools* that no direction changes.
struct AlgebraSpec {
  struct Equation {
    std::string name;
    int state;
    int flux;
    bool is_reaction;
  };
  using Entry = std::tuple<int, int, Node>;  // a row, a column and the value

  std::vector<Equation> equations;
  std::vector<Entry> mass;        // of W, and of the pools off their diagonal
  std::vector<Entry> directions;  // with a row for each equation
  SparseMatrix effects;           // states by all that moves them, for the conservation laws
};

// An AlgebraSpec made ready to run.
struct Algebra {
  // The `fluxes` read their switches from a point's branches.
  Algebra(Graph& graph, const AlgebraSpec& spec, const std::vector<Node>& fluxes);

  [[nodiscard]] int size() const { return static_cast<int>(equations.size()); }

  std::vector<AlgebraSpec::Equation> equations;
  std::vector<int> rows;         // of the equations
  std::vector<int> equation_in;  // each state's row; -1 in that of a pool
  std::vector<int> moved_by;     // for each state an equation whose direction has it, or -1
  Functions residuals;
  SparseMatrix mass;        // without its values
  SparseMatrix directions;  // likewise
  Functions coefficients;   // the values of the one, and then of the other
};

}  // namespace kinsens
