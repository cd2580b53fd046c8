#include "model/tape.hpp"

#include <numeric>

#include "linalg/lanes.hpp"
#include "model/elementary.hpp"

namespace kinsens {
namespace {

// Where a node stands in the tape: leaves by kind and index, then operations by stage, depth and kind.
struct Placement {
  int stage = std::numeric_limits<int>::max();
  int depth = 0;
  int kind = 0;
  int index = 0;

  auto operator<=>(const Placement&) const = default;
};

constexpr int kLeafStage = -2;
constexpr int kHoistedStage = -1;

std::vector<Placement> place(const Graph& graph, const std::vector<Node>& nodes,
                             const std::vector<std::array<int, 3>>& arguments,
                             std::vector<Placement> placements) {
  for (auto i = std::ssize(nodes) - 1; i >= 0; --i) {
    const Graph::Entry entry = graph[nodes[i]];
    Placement& own = placements[i];
    own.kind = static_cast<int>(entry.op);
    if (!graph.varies(nodes[i])) own.stage = kHoistedStage;
    if (arity(entry.op) == 0) {
      own = {kLeafStage, entry.op == Op::kConstant ? 1 : 0, own.kind, entry.arguments[0]};
    }
    for (int k = 0; k < arity(entry.op); ++k) {
      int& stage = placements[arguments[i][k]].stage;
      stage = std::min(stage, own.stage);
    }
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (int k = 0; k < arity(graph[nodes[i]].op); ++k) {
      const Placement& argument = placements[arguments[i][k]];
      if (argument.stage == placements[i].stage) {
        placements[i].depth = std::max(placements[i].depth, argument.depth + 1);
      }
    }
  }
  return placements;
}

template <int Lanes>
double* load_leaves(const std::vector<int>& indices, const double* values, double* next) {
  for (const size_t index : indices) {
    each_lane<Lanes>([&](int lane) { next[lane] = values[Lanes * index + lane]; });
    next += Lanes;
  }
  return next;
}

constexpr bool is_elementary(Op op) {
  return op == Op::kExp || op == Op::kLog || op == Op::kPower || op == Op::kPowerSlope || op == Op::kPowerLog;
}

// For all lanes of a batch. Where a formula that SIMD can run gives no number, the library's is taken.
void apply_elementary(Op op, const double* a, const double* b, const double* c, double* result,
                      const Tables& tables) {
  const auto gives_numbers = [result](auto formula) __attribute__((always_inline)) {
    each_lane<kBatch>([&](int lane) __attribute__((always_inline)) { result[lane] = formula(lane); });
    return all_finite({result, kBatch});
  };
  const auto by = [&] {
    switch (op) {
      case Op::kExp:
        return gives_numbers([=](int lane) { return elementary::exp(a[lane]); });
      case Op::kLog:
        return gives_numbers([=](int lane) { return elementary::log(a[lane]); });
      case Op::kPowerLog:
        return gives_numbers([=](int lane) { return b[lane] * elementary::log(a[lane]); });
      case Op::kPowerSlope:
        return gives_numbers([=](int lane) { return (c[lane] != 0 ? b[lane] * c[lane] : kNaN) / a[lane]; });
      default:
        if (b[0] == b[1] &&
            gives_numbers([=](int lane) { return elementary::small_power(a[lane], b[lane]); }))
          return true;
        return gives_numbers([=](int lane) { return elementary::power(a[lane], b[lane]); });
    }
  };
  if (by()) return;
  for (int lane = 0; lane < kBatch; ++lane) {
    if (!std::isfinite(result[lane])) result[lane] = apply(op, a[lane], b[lane], c[lane], tables);
  }
}

}  // namespace

Tape::Tape(Graph& graph, const std::vector<std::vector<Node>>& stages)
    : runs_(stages.size() + 1), tables_(graph.tables()) {
  std::vector<Node> roots{Graph::kZero, Graph::kOne, graph.leaf(Op::kTime, 0)};
  for (const auto& stage : stages) roots.insert(roots.end(), stage.begin(), stage.end());
  nodes_ = graph.cone(roots);
  const auto rank = [&](Node node) {
    return static_cast<int>(std::ranges::lower_bound(nodes_, node) - nodes_.begin());
  };

  std::vector<std::array<int, 3>> arguments(nodes_.size());
  for (size_t i = 0; i < nodes_.size(); ++i) {
    const Graph::Entry entry = graph[nodes_[i]];
    for (int k = 0; k < arity(entry.op); ++k) arguments[i][k] = rank(entry.arguments[k]);
  }
  std::vector<Placement> placements(nodes_.size());
  for (int stage = static_cast<int>(stages.size()) - 1; stage >= 0; --stage) {
    for (const Node root : stages[stage]) placements[rank(root)].stage = stage;
  }
  placements = place(graph, nodes_, arguments, std::move(placements));
  std::vector<int> order(nodes_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) -> const Placement& { return placements[i]; });

  slots_.resize(nodes_.size());
  initial_.resize(nodes_.size());
  for (int slot = 0; slot < std::ssize(order); ++slot) {
    const int i = order[slot];
    const Graph::Entry entry = graph[nodes_[i]];
    slots_[i] = slot;
    ops_.push_back(entry.op);
    if (entry.op == Op::kConstant) initial_[slot] = graph.number(nodes_[i]);
    if (entry.op == Op::kState) states_.push_back(entry.arguments[0]);
    if (entry.op == Op::kParameter) parameters_.push_back(entry.arguments[0]);
    if (entry.op == Op::kBranch) branches_.push_back(entry.arguments[0]);
    if (arity(entry.op) == 0) {
      first_result_ = slot + 1;
      continue;
    }
    const int instruction = slot - first_result_;
    auto& runs = runs_[placements[i].stage - kHoistedStage];
    if (runs.empty() || runs.back().op != entry.op) runs.push_back({entry.op, instruction, instruction});
    ++runs.back().end;
    for (int k = 0; k < 3; ++k) operands_[k].push_back(slots_[arguments[i][k]]);
  }
  one_slot_ = slot(Graph::kOne);
}

int Tape::slot(Node node) const { return slots_[std::ranges::lower_bound(nodes_, node) - nodes_.begin()]; }

Tape::Instruction Tape::instruction(int slot) const {
  const int i = slot - first_result_;
  if (i < 0) return {ops_[slot], {}};
  return {ops_[slot], {operands_[0][i], operands_[1][i], operands_[2][i]}};
}

std::vector<int> Tape::cone(std::span<const int> roots) const {
  std::vector<bool> seen(ops_.size());
  return cone_of(roots, seen, [&](int slot) { return instruction(slot); });
}

Registers Tape::batch_registers() const {
  Registers registers;
  for (const double value : initial_) registers.insert(registers.end(), kBatch, value);
  return registers;
}

void Tape::load_fixed(Registers& registers, const Point& point) const {
  with_lanes(lanes_of(registers), [&](auto lanes) {
    double* next = registers.data() + lanes * (kFirstStateSlot + states_.size());
    next = load_leaves<decltype(lanes)::value>(parameters_, point.parameters.data(), next);
    load_leaves<decltype(lanes)::value>(branches_, point.branches.data(), next);
  });
  execute(registers, runs_.front());
}

void Tape::load_varying(Registers& registers, double time, const double* state) const {
  with_lanes(lanes_of(registers), [&](auto lanes) {
    double* next = std::fill_n(registers.data(), lanes(), time);
    if (!states_.empty() && states_.back() + 1 == std::ssize(states_)) {
      std::copy_n(state, lanes * states_.size(), next);
    } else {
      load_leaves<decltype(lanes)::value>(states_, state, next);
    }
  });
}

void Tape::execute(Registers& registers, const std::vector<Run>& runs) const {
  if (runs.empty()) return;
  with_lanes(lanes_of(registers),
             [&](auto lanes) { execute<decltype(lanes)::value>(registers.data(), runs); });
}

template <int Lanes>
void Tape::execute(double* registers, const std::vector<Run>& runs) const {
  const int* a = operands_[0].data();
  const int* b = operands_[1].data();
  const int* c = operands_[2].data();
  const Tables& tables = *tables_;
  const auto at = [=](ptrdiff_t slot) { return registers + Lanes * slot; };
  for (const Run run : runs) {
    // With a constant `op`, the loop holds that operation alone.
    const auto loop = [&](Op op) __attribute__((always_inline)) {
      double* result = at(first_result_ + run.begin);
      for (int i = run.begin; i < run.end; ++i, result += Lanes) {
        const double* x = at(a[i]);
        const double* y = at(b[i]);
        const double* z = at(c[i]);
        each_lane<Lanes>([&](int lane) __attribute__((always_inline)) {
          result[lane] = apply(op, x[lane], y[lane], z[lane], tables);
        });
      }
    };
    if (Lanes > 1 && is_elementary(run.op)) {
      for (int i = run.begin; i < run.end; ++i)
        apply_elementary(run.op, at(a[i]), at(b[i]), at(c[i]), at(first_result_ + i), tables);
      continue;
    }
    // clang-format off
    switch (run.op) {
      case Op::kMultiply: loop(Op::kMultiply); break;
      case Op::kAdd: loop(Op::kAdd); break;
      case Op::kSubtract: loop(Op::kSubtract); break;
      case Op::kDivide: loop(Op::kDivide); break;
      case Op::kNegate: loop(Op::kNegate); break;
      case Op::kPower: loop(Op::kPower); break;
      case Op::kPowerSlope: loop(Op::kPowerSlope); break;
      case Op::kGate: loop(Op::kGate); break;
      case Op::kSelect: loop(Op::kSelect); break;
      case Op::kSqrt: loop(Op::kSqrt); break;
      default: loop(run.op);
    }
    // clang-format on
  }
}

void Tape::run(Registers& registers, int stage) const { execute(registers, runs_[stage + 1]); }

void Tape::enclose(std::vector<Interval>& registers, int slot) const {
  const Op op = ops_[slot];
  const int a = operands_[0][slot - first_result_];
  const int b = operands_[1][slot - first_result_];
  const int c = operands_[2][slot - first_result_];
  registers[slot] = op == Op::kMultiply && a == b
                        ? square(registers[a])
                        : apply(op, registers[a], registers[b], registers[c], *tables_);
}

void Tape::run(std::vector<Interval>& registers, int stage) const {
  for (const Run run : runs_[stage + 1]) {
    for (int i = run.begin; i < run.end; ++i) enclose(registers, first_result_ + i);
  }
}

std::vector<bool> Tape::in_use(const Registers& registers, const Registers& moved,
                               std::span<const int> roots) const {
  std::vector<bool> used(registers.size());
  for (const int root : roots) used[root] = true;
  const auto is_fixed = [&](int slot) { return slot > std::ssize(states_) && slot < first_varying_slot(); };
  const auto stays_zero = [&](int slot) {
    return is_fixed(slot) && registers[slot] == 0 && moved[slot] == 0;
  };
  for (int slot = static_cast<int>(ops_.size()) - 1; slot >= first_result_; --slot) {
    const auto [op, operands] = instruction(slot);
    const auto [a, b, c] = operands;
    if (!used[slot] || (op == Op::kMultiply && (stays_zero(a) || stays_zero(b)))) continue;
    if (op == Op::kSelect && is_fixed(a)) {
      used[registers[a] != 0 ? b : c] = true;
    } else {
      for (int k = 0; k < arity(op); ++k) used[operands[k]] = true;
    }
  }
  return used;
}

bool Tape::clamp_noise(Registers& registers, std::span<const double> noise) const {
  bool any = false;
  for (size_t k = 0; k < states_.size() && !noise.empty(); ++k) {
    double& state = registers[kFirstStateSlot + k];
    if (state < 0 && -state <= noise[states_[k]]) {
      state = 0;
      any = true;
    }
  }
  return any;
}

}  // namespace kinsens
