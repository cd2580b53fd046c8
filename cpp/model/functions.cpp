#include "model/functions.hpp"

#include "model/calculus.hpp"

namespace kinsens {

Functions::Functions(Graph& graph, const std::vector<Node>& nodes) {
  std::vector<Node> derivatives;
  for (const Node node : nodes) {
    for (const auto [leaf, derivative] : gradient(graph, node)) {
      slopes_.push_back({graph[leaf].op, graph[leaf].arguments[0], 0});
      derivatives.push_back(derivative);
    }
    if (slopes_.size() > Graph::kMaxNodes) throw TooLarge("its formulas have too many derivatives");
    first_slope_.push_back(static_cast<int>(slopes_.size()));
  }
  tape_ = Tape(graph, {nodes, derivatives});
  for (const Node node : nodes) value_slots_.push_back(tape_.slot(node));
  for (size_t k = 0; k < slopes_.size(); ++k)
    slope_slots_.push_back(slopes_[k].slot = tape_.slot(derivatives[k]));
  std::ranges::sort(slope_slots_);
  slope_slots_.erase(std::ranges::unique(slope_slots_).begin(), slope_slots_.end());
}

void Evaluator::evaluate(const Point& point) {
  functions_->tape_.load_fixed(registers_, point);
  move_to(point);
}

void Evaluator::move_to(const Point& point) {
  const Tape& tape = functions_->tape_;
  tape.load_varying(registers_, point.time, point.state.data());
  tape.run(registers_, Functions::kValueStage);
  const auto undefined = [&](int slot) { return std::isnan(registers_[slot]); };
  if (std::ranges::any_of(functions_->value_slots_, undefined) && tape.clamp_noise(registers_, point.noise)) {
    tape.run(registers_, Functions::kValueStage);
  }
}

void Evaluator::differentiate() {
  functions_->tape_.run(registers_, Functions::kSlopeStage);
  functions_->tape_.take_limits(registers_, Functions::kSlopeStage, functions_->slope_slots_);
}

void Evaluator::tangent(int function, const Tangents& leaves, double* row) const {
  std::fill_n(row, leaves.columns, 0.0);
  for (const auto& [kind, index, slot] : functions_->slopes(function)) {
    const double slope = registers_[slot];
    if (kind == Op::kParameter) {
      for (const auto& [column, value] : leaves.parameters[index]) row[column] += slope * value;
    } else if (kind == Op::kState && leaves.state != nullptr) {
      const double* state = leaves.state + static_cast<size_t>(index) * leaves.width;
      if (std::isfinite(slope)) {
#pragma omp simd
        for (int column = 0; column < leaves.columns; ++column) row[column] += slope * state[column];
      } else {
        for (int column = 0; column < leaves.columns; ++column) row[column] += state[column] == 0 ? 0 : kNaN;
      }
    }
  }
}

double Evaluator::rate(int function, const double* rates) const {
  double sum = 0;
  for (const auto& [kind, index, slot] : functions_->slopes(function)) {
    if (kind == Op::kTime) sum += registers_[slot];
    if (kind == Op::kState && rates[index] != 0) sum += registers_[slot] * rates[index];
  }
  return sum;
}

}  // namespace kinsens
