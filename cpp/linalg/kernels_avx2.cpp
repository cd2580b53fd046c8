#ifdef __x86_64__
#define KINSENS_LANES 4
#include "linalg/kernels_body.hpp"

constinit const kinsens::Kernels kinsens::kAvx2Kernels = make_kernels("avx2");
#endif
