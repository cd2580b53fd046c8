#pragma once

#include <array>
#include <vector>

#include "linalg/crew.hpp"
#include "model/tape.hpp"

namespace kinsens {

// Sums of the form out[target] = sum of number * registers[fixed] * registers[core], where the first two
// factors change only at events. N v, the Jacobian and the drive are each one such map.
class LinearMap {
 public:
  struct Term {
    int target;
    int core;
    int fixed;
    double number;
  };

  LinearMap() = default;
  // Terms whose core is `one_slot` are constant, and cost nothing in apply().
  LinearMap(std::vector<Term> terms, int one_slot);

  // The same map on the registers of a batch. Equal weights are kept once, so that they stay in the cache.
  [[nodiscard]] LinearMap for_batch() const;

  // Multiplies the fixed factors out into `weights`, and writes the targets that are constant.
  // Returns whether those are finite.
  bool fold(const Registers& registers, AlignedVector& weights, double* out) const;
  // Writes the targets that vary. Returns whether they are all finite. The crew may be null.
  bool apply(const Registers& registers, const AlignedVector& weights, double* out, Crew* crew) const;

 private:
  // Targets go in groups of equal length, whose sums run side by side with no branch between them.
  static constexpr int kGroup = 4;

  struct Group {
    int length;
    std::array<int, kGroup> targets;
  };
  // The groups of neighbouring targets start here, so that two threads seldom write to one cache line.
  struct Block {
    size_t group;
    size_t core;
  };
  struct Contribution {
    int weight;
    int fixed;
    double number;
  };

  bool apply_blocks(const double* source, const double* weights, double* out, size_t begin, size_t end) const;
  bool apply_to_batch(const double* registers, const double* weights, double* out) const;

  std::vector<Block> blocks_{{0, 0}};  // and then their end
  std::vector<Group> groups_;
  std::vector<int> cores_;             // for each group, `length` times kGroup
  std::vector<int> constant_targets_;  // their weights come first; then each group's constants and weights
  std::vector<Contribution> contributions_;
  int weight_count_ = 0;
  int lanes_ = 1;
  std::vector<int> places_;  // of a batch: where each weight is kept
};

}  // namespace kinsens
