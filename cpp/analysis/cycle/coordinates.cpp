#include "analysis/cycle/coordinates.hpp"

namespace kinsens {

Coordinates::Coordinates(const LongRun& long_run, const Reduction& reduction, std::span<const int> fired) {
  const Model& model = long_run.model;
  Jumping assigned{std::vector<bool>(model.state_count()), std::vector<bool>(model.parameter_count())};
  std::vector<bool> is_stamp(model.parameter_count());
  for (const int index : fired) {
    const Event& event = model.events[index];
    for (const Assignment& step : event.steps) {
      for (const auto [is_state, i] : step.targets)
        (is_state ? assigned.states : assigned.parameters)[i] = true;
    }
    for (int k = 0; k < event.values.values.size(); ++k) {
      const auto [is_state, i] = event.steps.front().targets[k];
      if (!is_state &&
          std::ranges::count(event.values.values.slopes(k), Op::kTime, &Functions::Slope::kind) > 0)
        is_stamp[i] = true;
    }
  }
  std::vector<bool> is_free = assigned.states;  // of any law
  for (const int i : long_run.untied_states(reduction)) {
    is_free[i] = true;
    if (!assigned.states[i]) left_out.push_back(i);
  }
  laws_ = reduction.laws_without(is_free);
  std::vector<bool> is_listed(model.state_count(), true);
  for (const int i : laws_.pivots) is_listed[i] = false;
  for (const int i : left_out) is_listed[i] = false;
  for (int i = 0; i < model.state_count(); ++i) {
    if (is_listed[i]) list.push_back({.leaf = {true, i}, .may_count = is_free[i] && long_run.is_passive[i]});
  }
  for (int i = 0; i < model.parameter_count(); ++i) {
    if (assigned.parameters[i]) list.push_back({{false, i}, 1, is_stamp[i], !is_stamp[i]});
  }
}

void Coordinates::leave_out(int index) {
  if (list[index].leaf.is_state) left_out.push_back(list[index].leaf.index);
  list.erase(list.begin() + index);
}

Eigen::VectorXd Coordinates::difference(const Snapshot& to, const Snapshot& from) const {
  return Eigen::VectorXd::NullaryExpr(size(), [&](Eigen::Index k) {
    const auto [is_state, i] = list[k].leaf;
    const double change = is_state ? to.data[i] - from.data[i] : to.parameters[i] - from.parameters[i];
    return (list[k].is_stamp ? change - (to.time - from.time) : change) / list[k].scale;
  });
}

Eigen::VectorXd Coordinates::velocity(std::span<const double> rates) const {
  return Eigen::VectorXd::NullaryExpr(size(), [&](Eigen::Index k) {
    const double of_parameter = list[k].is_stamp ? -1 : 0;
    return (list[k].leaf.is_state ? rates[list[k].leaf.index] : of_parameter) / list[k].scale;
  });
}

Eigen::VectorXd Coordinates::column(const Snapshot& snapshot, int column) const {
  return Eigen::VectorXd::NullaryExpr(size(), [&](Eigen::Index k) {
    const auto [is_state, i] = list[k].leaf;
    if (is_state) return snapshot.row(i)[column] / list[k].scale;
    const SparseVector& tangent = snapshot.parameter_tangents[i];
    const auto entry = std::ranges::find(tangent, column, &SparseEntry::index);
    return entry == tangent.end() ? 0 : entry->value / list[k].scale;
  });
}

std::vector<double> Coordinates::of_states(const Eigen::VectorXd& change) const {
  std::vector<double> full(laws_.rows.columns);
  for (int k = 0; k < size() && list[k].leaf.is_state; ++k)
    full[list[k].leaf.index] = change[k] * list[k].scale;
  for (int law = 0; law < laws_.rows.rows(); ++law)
    full[laws_.pivots[law]] = -row_product(laws_.rows, law, full);
  return full;
}

void Coordinates::move(const Eigen::VectorXd& change, Snapshot& snapshot) const {
  std::ranges::transform(snapshot.state(), of_states(change), snapshot.data.begin(), std::plus());
  for (int k = 0; k < size(); ++k) {
    if (!list[k].leaf.is_state) snapshot.parameters[list[k].leaf.index] += change[k] * list[k].scale;
  }
}

void Coordinates::move_column(const Eigen::VectorXd& change, Snapshot& snapshot, int column) const {
  const std::vector<double> full = of_states(change);
  for (int i = 0; i < std::ssize(full); ++i) snapshot.row(i)[column] += full[i];
  for (int k = 0; k < size(); ++k) {
    if (list[k].leaf.is_state || change[k] == 0) continue;
    SparseVector& tangent = snapshot.parameter_tangents[list[k].leaf.index];
    auto entry = std::ranges::lower_bound(tangent, column, {}, &SparseEntry::index);
    if (entry == tangent.end() || entry->index != column) entry = tangent.insert(entry, {column, 0});
    entry->value += change[k] * list[k].scale;
  }
}

}  // namespace kinsens
