/* The threads of an AMD GPU, whose wavefronts have 32 or 64 lanes. See simt.h for what each
 * operation means. */
#pragma once

#include "device/portable/threads/vendor.h"

#define LAUNCH_BOUNDS(threads, resident) __launch_bounds__(threads, 1)

typedef uint64_t Ballot;

/* A block of 32 threads fills only half of a wide wavefront. */
HOT int warp_threads(void) { return min_int(warpSize, block_threads()); }

/* The lanes move in step, so only the order of memory accesses needs keeping. */
HOT void warp_sync(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

HOT uint32_t warp_shuffle(uint32_t x, int lane) { return (uint32_t)__shfl((int)x, lane); }
HOT Ballot warp_ballot(bool vote) { return __ballot(vote); }
HOT int count_votes(Ballot ballot) { return (int)__popcll(ballot); }

/* The instruction ends a whole wavefront, so the branch to it must be a scalar one. */
HOT void block_exit_if(bool leave) {
  if (__builtin_amdgcn_readfirstlane(leave)) __builtin_amdgcn_endpgm();
}

/* Through the parameter's own address, hipcc may copy all arguments to each thread's stack. */
#define KERNEL_ARGUMENT
#define ARGUMENTS_IN_PLACE(Arguments, args) \
  (*(const Arguments *)__builtin_amdgcn_kernarg_segment_ptr())
