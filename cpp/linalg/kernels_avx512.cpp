#ifdef __x86_64__
#define KINSENS_LANES 8
#include "linalg/kernels_body.hpp"

constinit const kinsens::Kernels kinsens::kAvx512Kernels = make_kernels("avx512");
#endif
