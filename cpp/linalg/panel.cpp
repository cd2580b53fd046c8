#include "linalg/panel.hpp"

#include <cstdlib>
#include <string_view>

namespace kinsens {

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> supported;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) {
    supported.push_back(&kAvx512Kernels);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) supported.push_back(&kAvx2Kernels);
#endif
  supported.push_back(&kBaselineKernels);
  return supported;
}

const Kernels* choose_kernels() {
  const std::vector<const Kernels*> supported = supported_kernels();
  const char* wanted = std::getenv("KINSENS_SIMD");  // NOLINT(concurrency-mt-unsafe): nothing here sets it
  for (const Kernels* kernels : supported) {
    if (wanted != nullptr && std::string_view(wanted) == kernels->name) return kernels;
  }
  return supported.front();
}

}  // namespace kinsens
