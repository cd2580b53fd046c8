#include "linalg/kernels_body.hpp"

constinit const kinsens::Kernels kinsens::kBaselineKernels = make_kernels("baseline");
