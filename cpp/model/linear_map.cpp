#include "model/linear_map.hpp"

#include <bit>
#include <cstring>
#include <map>
#include <numeric>

#include "linalg/lanes.hpp"

namespace kinsens {
namespace {

// The terms of one target, and how many different varying cores they have.
struct Sum {
  int begin;
  int end;
  int length;
  int block = 0;
};

constexpr int kBlockTerms = 2048;
constexpr int kFewestSumsInABlock = 64;  // among which four of like length are to be found
constexpr size_t kWorkOfATerm = 4;       // in the multiply-adds of a panel

// Sorts the terms by target and core, and returns the sums: by block, the longest first, and the constant
// ones last.
std::vector<Sum> collect_sums(std::vector<LinearMap::Term>& terms, int one_slot, int group) {
  std::ranges::stable_sort(terms, {}, [](const LinearMap::Term& term) {
    return static_cast<uint64_t>(term.target) << 32U | static_cast<uint64_t>(term.core);
  });
  std::vector<Sum> sums;
  for (int k = 0; k < std::ssize(terms); ++k) {
    const bool new_target = k == 0 || terms[k].target != terms[k - 1].target;
    if (new_target) sums.push_back({k, k, 0});
    ++sums.back().end;
    if (terms[k].core != one_slot && (new_target || terms[k].core != terms[k - 1].core)) ++sums.back().length;
  }
  int block = 0;
  int block_terms = 0;
  int block_sums = 0;
  for (Sum& sum : sums) {
    sum.block = sum.length > 0 ? block : std::numeric_limits<int>::max();
    block_terms += sum.length;
    block_sums += sum.length > 0 ? 1 : 0;
    if (block_terms < kBlockTerms || block_sums < kFewestSumsInABlock || block_sums % group != 0) continue;
    ++block;
    block_terms = block_sums = 0;
  }
  std::ranges::stable_sort(sums, {}, [](const Sum& sum) { return std::pair(sum.block, -sum.length); });
  return sums;
}

}  // namespace

LinearMap::LinearMap(std::vector<Term> terms, int one_slot) {
  std::vector<Sum> sums = collect_sums(terms, one_slot, kGroup);
  contributions_.reserve(terms.size());
  for (; !sums.empty() && sums.back().length == 0; sums.pop_back()) {
    for (int k = sums.back().begin; k < sums.back().end; ++k) {
      contributions_.push_back({weight_count_, terms[k].fixed, terms[k].number});
    }
    constant_targets_.push_back(terms[sums.back().begin].target);
    ++weight_count_;
  }
  for (size_t first = 0; first < sums.size(); first += kGroup) {
    Group group{sums[first].length, {}};
    const size_t first_core = cores_.size();
    cores_.resize(first_core + static_cast<size_t>(group.length) * kGroup, one_slot);
    for (int lane = 0; lane < kGroup; ++lane) {
      const Sum& sum = sums[std::min(first + lane, sums.size() - 1)];  // the last group repeats its last sum
      group.targets[lane] = terms[sum.begin].target;
      int place = lane - kGroup;
      for (int k = sum.begin; k < sum.end; ++k) {
        const Term& term = terms[k];
        const bool varies = term.core != one_slot;
        if (varies && (k == sum.begin || term.core != terms[k - 1].core)) place += kGroup;
        if (varies) cores_[first_core + place] = term.core;
        contributions_.push_back({weight_count_ + (varies ? kGroup + place : lane), term.fixed, term.number});
      }
    }
    weight_count_ += (group.length + 1) * kGroup;
    groups_.push_back(group);
    if (first + kGroup >= sums.size() || sums[first + kGroup].block != sums[first].block)
      blocks_.push_back({groups_.size(), cores_.size()});
  }
}

LinearMap LinearMap::for_batch() const {
  using Factors = std::vector<std::pair<int, double>>;
  std::vector<Factors> factors(weight_count_);
  for (const auto& [weight, fixed, number] : contributions_) factors[weight].emplace_back(fixed, number);
  LinearMap batch = *this;
  batch.lanes_ = kBatch;
  batch.contributions_.clear();
  std::map<Factors, int> known;
  for (const Factors& own : factors) {
    const auto [entry, is_new] = known.try_emplace(own, static_cast<int>(known.size()));
    batch.places_.push_back(entry->second);
    if (!is_new) continue;
    for (const auto& [fixed, number] : own) batch.contributions_.push_back({entry->second, fixed, number});
  }
  batch.weight_count_ = static_cast<int>(known.size());
  return batch;
}

bool LinearMap::fold(const Registers& registers, AlignedVector& weights, double* out) const {
  weights.assign(static_cast<size_t>(weight_count_) * lanes_, 0.0);
  return with_lanes(lanes_, [&](auto lanes) {
    constexpr int kLanes = decltype(lanes)::value;
    for (const Contribution term : contributions_) {
      double* weight = &weights[size_t{kLanes} * term.weight];
      const double* fixed = &registers[size_t{kLanes} * term.fixed];
      each_lane<kLanes>([&](int lane) { weight[lane] += term.number * fixed[lane]; });
    }
    double check = 0;
    for (size_t k = 0; k < constant_targets_.size(); ++k) {
      const double* weight = &weights[kLanes * (kLanes == 1 ? k : places_[k])];
      for (int lane = 0; lane < kLanes; ++lane)
        check += out[size_t{kLanes} * constant_targets_[k] + lane] = weight[lane];
    }
    return std::isfinite(check);
  });
}

bool LinearMap::apply_to_batch(const double* registers, const double* weights, double* out) const {
  const int* place = places_.data() + constant_targets_.size();
  const int* core = cores_.data();
  double check[kBatch] = {};
  for (const Group& group : groups_) {
    double sums[kGroup][kBatch];
#pragma GCC unroll 4
    for (double (&sum)[kBatch] : sums) {
      const double* constant = weights + ptrdiff_t{kBatch} * *place++;
      each_lane<kBatch>([&](int lane) { sum[lane] = constant[lane]; });
    }
    for (int k = group.length; k > 0; --k) {
#pragma GCC unroll 4
      for (double (&sum)[kBatch] : sums) {
        const double* weight = weights + ptrdiff_t{kBatch} * *place++;
        const double* source = registers + ptrdiff_t{kBatch} * *core++;
        each_lane<kBatch>([&](int lane) { sum[lane] += weight[lane] * source[lane]; });
      }
    }
#pragma GCC unroll 4
    for (int k = 0; k < kGroup; ++k) {
      double* target = out + ptrdiff_t{kBatch} * group.targets[k];
      each_lane<kBatch>([&](int lane) { check[lane] += target[lane] = sums[k][lane]; });
    }
  }
  return all_finite(check);
}

bool LinearMap::apply(const Registers& registers, const AlignedVector& weights, double* out,
                      Crew* crew) const {
  if (lanes_ > 1) return at_full_width([&] { return apply_to_batch(registers.data(), weights.data(), out); });
  const size_t work = kWorkOfATerm * weights.size();
  if (crew == nullptr || !crew->would_share(work))
    return apply_blocks(registers.data(), weights.data(), out, 0, blocks_.size() - 1);
  std::atomic<bool> are_finite = true;
  crew->share(blocks_.size() - 1, work, [&](size_t begin, size_t end) {
    if (!apply_blocks(registers.data(), weights.data(), out, begin, end)) are_finite = false;
  });
  return are_finite;
}

bool LinearMap::apply_blocks(const double* source, const double* weights, double* out, size_t begin,
                             size_t end) const {
  using Pair [[gnu::vector_size(16)]] = double;
  const Block first = blocks_[begin];
  const double* weight = weights + constant_targets_.size() + kGroup * first.group + first.core;
  const int* core = cores_.data() + first.core;
  // Loads bound this loop, so two indices are read as one number.
  const auto gather = [source](const int* indices) {
    static_assert(std::endian::native == std::endian::little);
    uint64_t both = 0;
    std::memcpy(&both, indices, sizeof both);
    return Pair{source[static_cast<uint32_t>(both)], source[both >> 32U]};
  };
  Pair check{};
  for (const Group& group : std::span(groups_).subspan(first.group, blocks_[end].group - first.group)) {
    Pair low{weight[0], weight[1]};
    Pair high{weight[2], weight[3]};
    weight += kGroup;
    for (int k = group.length; k > 0; --k, weight += kGroup, core += kGroup) {
      low += Pair{weight[0], weight[1]} * gather(core);
      high += Pair{weight[2], weight[3]} * gather(core + 2);
    }
    out[group.targets[0]] = low[0];
    out[group.targets[1]] = low[1];
    out[group.targets[2]] = high[0];
    out[group.targets[3]] = high[1];
    check += low + high;
  }
  return std::isfinite(check[0] + check[1]);
}

}  // namespace kinsens
