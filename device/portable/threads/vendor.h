/* What CUDA and HIP spell alike. See simt.h for what each operation means. */
#pragma once

HOT int thread_index(void) { return (int)threadIdx.x; }
HOT int block_threads(void) { return (int)blockDim.x; }
HOT uint32_t block_index(void) { return blockIdx.x; }
HOT void block_sync(void) { __syncthreads(); }

HOT uint32_t atomic_add(uint32_t *to, uint32_t x) { return atomicAdd(to, x); }
HOT uint32_t atomic_read(const uint32_t *from) { return *from; } /* old or new, but whole */
HOT uint32_t atomic_or(uint32_t *to, uint32_t x) { return atomicOr(to, x); }
HOT uint32_t atomic_and(uint32_t *to, uint32_t x) { return atomicAnd(to, x); }
HOT uint32_t atomic_min(uint32_t *to, uint32_t x) { return atomicMin(to, x); }
HOT uint32_t atomic_max(uint32_t *to, uint32_t x) { return atomicMax(to, x); }
HOT uint64_t atomic_min_u64(uint64_t *to, uint64_t x) {
  return atomicMin((unsigned long long *)to, (unsigned long long)x);
}
HOT uint64_t atomic_add_u64(uint64_t *to, uint64_t x) {
  return atomicAdd((unsigned long long *)to, (unsigned long long)x);
}

HOT uint32_t *block_workspace(void) {
  __shared__ uint32_t workspace[MAX_WARPS];
  return workspace;
}

HOT uint8_t *block_shared(void) {
  extern __shared__ __attribute__((aligned(SHARED_ALIGNMENT))) uint8_t shared[];
  return shared;
}

/* Arguments are read where they lie, in constant memory, unless some are to be made constants. */
#ifdef ROSSI_SPECIALISE
#define OWN_ARGUMENTS(Arguments, args) \
  Arguments own = args;                \
  ROSSI_PROPERTIES
#else
#define OWN_ARGUMENTS(Arguments, args) const Arguments &own = ARGUMENTS_IN_PLACE(Arguments, args)
#endif

/* The assumption makes block_threads() a constant in all that the kernel inlines. */
#define KERNEL_ENTRY(symbol, function, Arguments, threads, resident)                       \
  static_assert(sizeof(Arguments) <= 4096, "a GPU takes at most 4096 bytes of arguments"); \
  extern "C" __global__ void LAUNCH_BOUNDS(threads, resident)                              \
      symbol(const KERNEL_ARGUMENT Arguments args) {                                       \
    const int size = block_threads(), index = thread_index();                              \
    __builtin_assume(size == (threads));                                                   \
    __builtin_assume(index >= 0);                                                          \
    __builtin_assume(index < (threads));                                                   \
    OWN_ARGUMENTS(Arguments, args);                                                        \
    RUN_BLOCK(function, &own, threads)                                                     \
  }
