/* The threads of an NVIDIA GPU. See simt.h for what each operation means. */
#pragma once

#include "device/portable/threads/vendor.h"

#define LAUNCH_BOUNDS(threads, resident) \
  __launch_bounds__(threads, ((resident) + (threads)-1) / (threads))

#define WHOLE_WARP 0xFFFFFFFFu

typedef uint32_t Ballot;

HOT int warp_threads(void) { return 32; }
HOT void warp_sync(void) { __syncwarp(); }
HOT uint32_t warp_shuffle(uint32_t x, int lane) { return __shfl_sync(WHOLE_WARP, x, lane); }
HOT Ballot warp_ballot(bool vote) { return __ballot_sync(WHOLE_WARP, vote); }
HOT int count_votes(Ballot ballot) { return __popc(ballot); }

#if __CUDA_ARCH__ >= 800
#define HAS_WARP_REDUCTIONS
HOT int32_t warp_sum(vint x) { return __reduce_add_sync(WHOLE_WARP, x); }
HOT int32_t warp_min_int(vint x) { return __reduce_min_sync(WHOLE_WARP, x); }
#endif

HOT void block_exit_if(bool leave) {
  if (leave) asm volatile("exit;" ::: "memory");
}

/* Lets a kernel take the address of its arguments without copying them to local memory. */
#define KERNEL_ARGUMENT __grid_constant__
#define ARGUMENTS_IN_PLACE(Arguments, args) (args)
