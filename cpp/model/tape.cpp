#include "model/tape.hpp"

#include <numeric>
#include <utility>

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

struct SlotLimit {
  int slot;
  double last_probe;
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
    if (entry.op == Op::kConstant) initial_[slot] = graph.number(nodes_[i]);
    if (entry.op == Op::kState) states_.push_back(entry.arguments[0]);
    if (entry.op == Op::kParameter) parameters_.push_back(entry.arguments[0]);
    if (entry.op == Op::kMode) modes_.push_back(entry.arguments[0]);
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

void Tape::load_fixed(Registers& registers, const Point& point) const {
  double* next = registers.data() + kFirstStateSlot + states_.size();
  for (const int parameter : parameters_) *next++ = point.parameters[parameter];
  for (const int mode : modes_) *next++ = point.modes[mode];
  execute(registers.data(), runs_.front());
}

void Tape::load_varying(Registers& registers, double time, const double* state) const {
  registers[kTimeSlot] = time;
  double* next = registers.data() + kFirstStateSlot;
  if (!states_.empty() && states_.back() + 1 == std::ssize(states_)) {
    std::copy_n(state, states_.size(), next);
  } else {
    for (const int index : states_) *next++ = state[index];
  }
}

void Tape::execute(double* registers, const std::vector<Run>& runs) const {
  const int* a = operands_[0].data();
  const int* b = operands_[1].data();
  const int* c = operands_[2].data();
  double* result = registers + first_result_;
  for (const Run run : runs) {
    const auto loop = [&](auto operation) {
      for (int i = run.begin; i < run.end; ++i) result[i] = operation(registers[a[i]], registers[b[i]], i);
    };
    if (run.op == Op::kMultiply) {
      loop([](double x, double y, int /*i*/) { return x * y; });
    } else if (run.op == Op::kAdd) {
      loop([](double x, double y, int /*i*/) { return x + y; });
    } else if (run.op == Op::kSubtract) {
      loop([](double x, double y, int /*i*/) { return x - y; });
    } else if (run.op == Op::kDivide) {
      loop([](double x, double y, int /*i*/) { return x / y; });
    } else {
      loop([&](double x, double y, int i) { return apply(run.op, x, y, registers[c[i]], *tables_); });
    }
  }
}

void Tape::run(Registers& registers, int stage) const { execute(registers.data(), runs_[stage + 1]); }

void Tape::run(std::vector<Interval>& registers, int stage) const {
  const auto& [a, b, c] = operands_;
  for (const Run run : runs_[stage + 1]) {
    for (int i = run.begin; i < run.end; ++i) {
      registers[first_result_ + i] =
          run.op == Op::kMultiply && a[i] == b[i]
              ? square(registers[a[i]])
              : apply(run.op, registers[a[i]], registers[b[i]], registers[c[i]], *tables_);
    }
  }
}

std::vector<bool> Tape::in_use(const Registers& registers, std::span<const int> roots) const {
  std::vector<bool> used(registers.size());
  for (const int root : roots) used[root] = true;
  const auto& [a, b, c] = operands_;
  for (auto stage = runs_.rbegin(); stage != runs_.rend(); ++stage) {
    for (auto run = stage->rbegin(); run != stage->rend(); ++run) {
      for (int i = run->end - 1; i >= run->begin; --i) {
        if (!used[first_result_ + i]) continue;
        const bool selects = run->op == Op::kSelect;
        used[a[i]] = true;
        if (!selects || registers[a[i]] != 0) used[b[i]] = true;
        if (!selects || registers[a[i]] == 0) used[c[i]] = true;
      }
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

// Evaluates ever further from zero until two values are finite. They have a limit if they agree, or if the
// nearer is much the smaller. Each probe comes from another direction, so x / (x + y) has none.
void Tape::take_limits(Registers& registers, int stage, std::span<const int> slots) const {
  std::vector<SlotLimit> open;
  for (const int slot : slots) {
    if (!std::isfinite(registers[slot])) open.push_back({slot, kNaN});
  }
  Registers probe;
  double twist = 0;
  for (const double distance : {1e-90, 1e-65, 1e-45, 1e-30, 1e-20, 1e-12, 1e-6}) {
    if (open.empty()) return;
    probe = registers;
    twist += 0.618;
    for (size_t k = 0; k <= states_.size(); ++k) {
      if (std::abs(probe[k]) < 1e-100)
        probe[k] = distance * (1 + std::fmod(twist * static_cast<double>(k), 1.0));
    }
    for (int k = 0; k <= stage; ++k) run(probe, k);
    std::erase_if(open, [&](SlotLimit& limit) {
      const double farther = probe[limit.slot];
      const double nearer = std::exchange(limit.last_probe, farther);
      if (!std::isfinite(nearer) || !std::isfinite(farther)) return false;
      if (std::abs(nearer - farther) <= 1e-5 * std::abs(nearer)) registers[limit.slot] = nearer;
      if (std::abs(nearer) <= 1e-2 * std::abs(farther)) registers[limit.slot] = 0;
      return true;
    });
  }
}

}  // namespace kinsens
