// The part of Consistency that tells whether the fast reactions would stay at an equilibrium.
//
// The determinant of A is zero where the inertia a is a growth rate of theirs. So its sign at a differs from
// that at a = infinity if an odd number of their modes grow faster than a.

#include "solver/consistency.hpp"

namespace kinsens {
namespace {

constexpr double kDepthsAboveZero = 100;  // from where a state that was below zero settles anew

}  // namespace

void Consistency::find_stable_sign() {
  if (factor(kHeldInertia)) is_stable_if_negative_ = lu_.has_negative_determinant();
}

bool Consistency::has_unstable_sign() const {
  return lu_.has_negative_determinant() != is_stable_if_negative_;
}

// The slope of a rule can change the stable sign too.
bool Consistency::is_unstable(const Point& point) {
  if (!has_reactions_ || !linearize(point) || !factor(0) || !has_unstable_sign()) return false;
  find_stable_sign();
  return factor(0) && has_unstable_sign();
}

void Consistency::require_stable(const Point& point) {
  if (!is_unstable(point)) return;
  throw Failure("the equilibrium of " + names_of_equations() +
                    " is unstable here, so the network would leave it at once. Check the signs of the fast "
                    "laws, or give the reactions that amplify a species finite rates",
                point.time);
}

// How fast a reaction's law grows as that reaction runs.
double Consistency::own_growth(int equation) const {
  double growth = 0;
  visit_row(directions_, equation, [&](int state, double weight) {
    growth += weight * slopes_.at(algebra_.equations[equation].state, state);
  });
  return growth;
}

std::vector<int> Consistency::repelling_reactions(const Point& point, int state) {
  if (algebra_.moved_by[state] < 0) return {};
  const bool repels = is_unstable(point);
  std::vector<int> found;
  for (int k = 0; k < algebra_.size(); ++k) {
    const bool moves_it = algebra_.equations[k].is_reaction && directions_.find(k, state) >= 0;
    if (moves_it && (repels || own_growth(k) > 0)) found.push_back(k);
  }
  return found;
}

// Each reaction in turn gives the state back, until the network does not return from there.
bool Consistency::leave_unstable_root(Snapshot& snapshot, int state, std::span<const double> floors) {
  const std::vector<double> start(snapshot.state().begin(), snapshot.state().end());
  if (start[state] >= 0) return false;
  const std::vector<int> reactions = repelling_reactions(snapshot.point(), state);
  for (const int k : reactions) {
    std::ranges::copy(start, snapshot.data.begin());
    const double extent = -kDepthsAboveZero * start[state] / directions_.at(k, state);
    visit_row(directions_, k, [&](int i, double weight) { snapshot.data[i] += weight * extent; });
    settle_state(snapshot, floors, [] { return false; });
    if (snapshot.data[state] > start[state] / 2) break;
  }
  return !reactions.empty();
}

}  // namespace kinsens
