#pragma once

// A batch is kBatch samples of one model side by side: number i of lane l is at kBatch i + l. A loop that is
// written for a constant count of lanes serves one sample and a batch alike.

#include <bitset>
#include <type_traits>

#include "linalg/panel.hpp"

namespace kinsens {

using LaneSet = std::bitset<kBatch>;

#ifdef __x86_64__
// All that `work` calls is inlined here, so no instruction of these sets reaches code that others share.
template <typename Work>
[[gnu::target("avx512f,avx512vl,avx512dq,fma"), gnu::flatten]] auto with_avx512(Work work) {
  return work();
}

template <typename Work>
[[gnu::target("avx2,fma"), gnu::flatten]] auto with_avx2(Work work) {
  return work();
}
#endif

// Calls `work`, with its "omp simd" loops compiled for the widest vectors that may be used.
template <typename Work>
auto at_full_width(Work work) {
#ifdef __x86_64__
  const Kernels* widest = &widest_kernels();
  if (widest == &kAvx512Kernels) return with_avx512(work);
  if (widest == &kAvx2Kernels) return with_avx2(work);
#endif
  return work();
}

// Calls work(lanes) with the count as a constant.
template <typename Work>
auto with_lanes(int lanes, Work work) {
  if (lanes == 1) return work(std::integral_constant<int, 1>());
  return at_full_width([work] { return work(std::integral_constant<int, kBatch>()); });
}

template <typename Batch, typename Single>
void take_lane(const Batch& batch, int lane,
               Single&& single) {  // NOLINT(*-missing-std-forward): it may be a span
  for (size_t i = 0; i < single.size(); ++i) single[i] = batch[kBatch * i + lane];
}

template <typename Single, typename Batch>
void put_lane(const Single& single, int lane, Batch& batch) {
  for (size_t i = 0; i < single.size(); ++i) batch[kBatch * i + lane] = single[i];
}

template <int Lanes, typename Visit>
[[gnu::always_inline]] inline void each_lane(Visit visit) {
  if constexpr (Lanes == 1) {
    visit(0);
  } else {
#pragma omp simd simdlen(Lanes)
    for (int lane = 0; lane < Lanes; ++lane) visit(lane);
  }
}

// The sum of term(lane). GCC would end a reduction with a loop over the lanes.
template <int Lanes, typename Term>
[[gnu::always_inline]] inline double sum_of_lanes(Term term) {
  if constexpr (Lanes == 1) {
    return term(0);
  } else {
    using Pair [[gnu::vector_size(16)]] = double;
    double terms[Lanes];
    each_lane<Lanes>([&](int lane) { terms[lane] = term(lane); });
    Pair pairs[Lanes / 2];
    __builtin_memcpy(pairs, terms, sizeof pairs);
    const Pair sum = (pairs[0] + pairs[1]) + (pairs[2] + pairs[3]);
    return sum[0] + sum[1];
  }
}

// The sum of term(i) for i below `count`, which SIMD takes a batch at a time.
template <typename Term>
[[gnu::always_inline]] inline double sum_of(int count, Term term) {
  double sums[kBatch] = {};
  int first = 0;
  for (; first + kBatch <= count; first += kBatch)
    each_lane<kBatch>([&](int k) { sums[k] += term(first + k); });
  double sum = sum_of_lanes<kBatch>([&](int k) { return sums[k]; });
  for (; first < count; ++first) sum += term(first);
  return sum;
}

inline bool all_finite(std::span<const double> numbers) {
  const double* data = numbers.data();
  return sum_of(static_cast<int>(numbers.size()), [data](int k) { return 0 * data[k]; }) == 0;
}

}  // namespace kinsens
