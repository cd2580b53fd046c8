#pragma once

// A batch is kBatch samples of one model side by side: number i of lane l is at kBatch i + l. A loop that is
// written for a constant count of lanes serves one sample and a batch alike.

#include <type_traits>

#include "linalg/panel.hpp"

namespace kinsens {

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

}  // namespace kinsens
