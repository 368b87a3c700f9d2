#include "host/sim/kernels.h"

const SimKernels *sim_kernels_best(void) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2"))
    return &sim_kernels_avx2;
#elif defined(__aarch64__)
  return &sim_kernels_neon;
#endif
  return &sim_kernels_scalar;
}
