/* A block of GPU threads. See cpu.h for what each operation means.
 *
 * All of it is written once, over the shuffle, ballot, barrier and atomics of threads/, so that
 * `simt` tests the code that a GPU runs. A warp's result comes from shuffles, and a block's from
 * one word for each warp in shared memory. */
#pragma once

#include "base/poison.h"

#include <assert.h>

#if defined(__HIP__)
#include "device/portable/threads/hip.h"
#elif defined(__CUDACC__)
#include "device/portable/threads/cuda.h"
#else
#include "device/portable/threads/simt.h"
#endif

typedef struct {
  const Launch *launch;
  uint32_t event;
  int half;
  uint32_t first_row, rows;
  uint32_t shared_used;
} Block;

HOT int warp_lane(void) { return thread_index() & (warp_threads() - 1); }
HOT int warp_index(void) { return thread_index() / warp_threads(); }
HOT int block_warps(void) { return block_threads() / warp_threads(); }

/* Warps */

HOT bool warp_any(vmask mask) { return warp_ballot(mask) != 0; }
HOT int warp_count(vmask mask) { return count_votes(warp_ballot(mask)); }

#ifndef HAS_WARP_REDUCTIONS
HOT int32_t warp_sum(vint x) {
  uint32_t sum = (uint32_t)x;
  for (int step = 1; step < warp_threads(); step *= 2) sum += warp_shuffle(sum, warp_lane() ^ step);
  return (int32_t)sum;
}

HOT int32_t warp_min_int(vint x) {
  for (int step = 1; step < warp_threads(); step *= 2)
    x = min_int(x, (int32_t)warp_shuffle((uint32_t)x, warp_lane() ^ step));
  return x;
}
#endif

HOT int warp_first_item(int c, vmask mask) { return warp_min_int(mask ? c : INT32_MAX); }

/* Turns a float's bits into an integer of the same order, and back. */
HOT int32_t flip_negative(int32_t bits) { return bits < 0 ? bits ^ INT32_MAX : bits; }

HOT float warp_min(vfloat x) {
  return vfrom_bits(flip_negative(warp_min_int(flip_negative(vbits(x)))));
}

HOT int32_t warp_arg_min(vfloat x, vint index) {
  return warp_min_int(x == warp_min(x) ? index : INT32_MAX);
}

/* The sum over this lane and those below it. */
HOT uint32_t warp_running_sum(uint32_t x) {
  for (int step = 1; step < warp_threads(); step *= 2) {
    const uint32_t below = warp_shuffle(x, max_int(warp_lane() - step, 0));
    if (warp_lane() >= step) x += below;
  }
  return x;
}

HOT vuint warp_sum_before(vuint x, uint32_t *total) {
  const uint32_t through = warp_running_sum(x), before = *total + through - x;
  *total += warp_shuffle(through, warp_threads() - 1);
  warp_sync();
  return before;
}

HOT Append warp_append(vmask keep, int *count) {
  const Ballot kept = warp_ballot(keep);
  const Append at = {keep, *count + count_votes(kept & (((Ballot)1 << warp_lane()) - 1))};
  *count += count_votes(kept);
  return at;
}

/* Blocks */

/* Shows each warp's value to the whole block, which must sync once more when it has read them. */
HOT const uint32_t *publish(uint32_t of_warp) {
  if (warp_lane() == 0) block_workspace()[warp_index()] = of_warp;
  block_sync();
  return block_workspace();
}

typedef struct {
  uint32_t before, all; /* over the warps before this thread's, and over all of them */
} WarpSums;

HOT WarpSums sum_warps(uint32_t of_warp) {
  const uint32_t *values = publish(of_warp);
  WarpSums sums = {0, 0};
  for (int warp = 0; warp < block_warps(); warp++) {
    if (warp == warp_index()) sums.before = sums.all;
    sums.all += values[warp];
  }
  block_sync();
  return sums;
}

HOT bool block_any(vmask mask) { return sum_warps(warp_any(mask)).all != 0; }
HOT int32_t block_sum(vint x) { return (int32_t)sum_warps((uint32_t)warp_sum(x)).all; }

HOT int32_t block_min_int(vint x) {
  const uint32_t *values = publish((uint32_t)warp_min_int(x));
  for (int warp = 0; warp < block_warps(); warp++) x = min_int(x, (int32_t)values[warp]);
  block_sync();
  return x;
}

HOT float block_min(vfloat x) {
  return vfrom_bits(flip_negative(block_min_int(flip_negative(vbits(x)))));
}

HOT int32_t block_arg_min(vfloat x, vint index) {
  return block_min_int(x == block_min(x) ? index : INT32_MAX);
}

HOT Append block_append(vmask keep, int *count) {
  int in_warp = 0;
  Append at = warp_append(keep, &in_warp);
  const WarpSums sums = sum_warps((uint32_t)in_warp);
  at.first += *count + (int)sums.before;
  *count += (int)sums.all;
  return at;
}

HOT vuint block_sum_before(vuint x, uint32_t *total) {
  uint32_t of_warp = 0;
  const uint32_t in_warp = warp_sum_before(x, &of_warp);
  const WarpSums sums = sum_warps(of_warp);
  const uint32_t before = *total + sums.before + in_warp;
  *total += sums.all;
  return before;
}

/* Each warp sums a stretch of its own, learns what lies before it, and then scans the stretch. So
 * accesses are coalesced, and there are four barriers whatever the length. */
DEVICE uint32_t block_scan(const uint32_t *counts, uint32_t *offsets, int n) {
  const int stretch = (n + block_threads() - 1) / block_threads() * warp_threads();
  const int first = warp_index() * stretch, end = min_int(first + stretch, n);
  block_sync();
  uint32_t sum = 0;
  for (int i = first + warp_lane(); i < end; i += warp_threads()) sum += counts[i];
  const WarpSums sums = sum_warps((uint32_t)warp_sum((int32_t)sum));
  uint32_t before = sums.before;
  for (int i = first + warp_lane(); i - warp_lane() < end; i += warp_threads()) {
    const uint32_t count = i < end ? counts[i] : 0;
    const uint32_t through = before + warp_running_sum(count);
    if (i < end) offsets[i] = through - count;
    before = warp_shuffle(through, warp_threads() - 1);
  }
  block_sync();
  return sums.all;
}

/* Copies in the widest words at which both sides can be aligned, and the ends in bytes. */
DEVICE void block_copy(void *to, const void *from, size_t size) {
  typedef struct __attribute__((aligned(16), may_alias)) {
    uint32_t words[4];
  } Quad;
  typedef uint32_t __attribute__((may_alias)) Word;
  uint8_t *target = (uint8_t *)to;
  const uint8_t *source = (const uint8_t *)from;
  const size_t mismatch = (uintptr_t)to ^ (uintptr_t)from;
  const size_t width = mismatch % sizeof(Quad) == 0 ? sizeof(Quad) : sizeof(Word);
  const size_t to_boundary = (0 - (uintptr_t)to) & (width - 1);
  const size_t head = mismatch % sizeof(Word) || to_boundary > size ? size : to_boundary;
  const size_t tail = head + ((size - head) & ~(width - 1));
  const size_t thread = (size_t)thread_index(), threads = (size_t)block_threads();
  for (size_t i = thread; i < head; i += threads) target[i] = source[i];
  for (size_t i = head + thread * width; i < tail; i += threads * width) {
    if (width == sizeof(Quad))
      *(Quad *)(target + i) = *(const Quad *)(source + i);
    else
      *(Word *)(target + i) = *(const Word *)(source + i);
  }
  for (size_t i = tail + thread; i < size; i += threads) target[i] = source[i];
}

/* Puts in order each key whose index lacks the bit `stride`, and the key at `index ^ partner`. */
HOT void order_pairs(uint64_t *keys, int n, int stride, int partner) {
  for (int pair = thread_index();; pair += block_threads()) {
    const int low = 2 * pair - (pair & (stride - 1)), high = low ^ partner;
    if (low >= n) break;
    if (high >= n) continue;
    const uint64_t a = keys[low], b = keys[high];
    if (a <= b) continue;
    keys[low] = b;
    keys[high] = a;
  }
}

/* A bitonic network in which every comparator points the same way, so that the keys missing from a
 * power of two count as infinite and are skipped. While the stride is at most a warp's width, each
 * warp keeps to its own keys and need not wait for the others. */
DEVICE void block_sort(UNUSED Block *block, uint64_t *keys, int n) {
  block_sync();
  for (int run = 1; run < n; run *= 2) {
    for (int stride = run; stride > 0; stride /= 2) {
      order_pairs(keys, n, stride, stride == run ? 2 * run - 1 : stride);
      const int next_stride = stride > 1 ? stride / 2 : 2 * run;
      if (max_int(stride, next_stride) > warp_threads())
        block_sync();
      else
        warp_sync();
    }
  }
  block_sync();
}

/* Scratch memory */

HOT size_t padded_size(size_t size, size_t alignment) {
  return (size + POISON_GAP + alignment - 1) & ~(alignment - 1);
}

/* All blocks of a launch take from the pool's free space, and give nothing back until it ends. */
DEVICE uint8_t *take_spill(const Launch *launch, size_t size) {
  const uint32_t no_room = UINT32_MAX;
  if (thread_index() == 0) {
    const uint64_t start = atomic_add_u64(&launch->state->spill_used[launch->serial & 1], size);
    atomic_max(&launch->state->need_kib, pool_need_kib(launch, start + size));
    const uint64_t line = start / SCRATCH_ALIGNMENT;
    block_workspace()[0] =
        start + size <= launch->spill_size && line < no_room ? (uint32_t)line : no_room;
  }
  block_sync();
  const uint32_t line = block_workspace()[0];
  if (line == no_room && thread_index() == 0)
    atomic_max(&launch->state->failed_serial, launch->serial);
  block_sync();
  block_exit_if(line == no_room);
  return launch->spill + (size_t)line * SCRATCH_ALIGNMENT;
}

HOT bool shared_fits(const Block *block, size_t size) {
  return padded_size(size, SHARED_ALIGNMENT) <= block->launch->shared_size - block->shared_used;
}

HOT void *block_shared_take(Block *block, size_t size) {
#ifdef ROSSI_SIMT
  if (!shared_fits(block, size)) __builtin_trap();
#endif
  uint8_t *memory = block_shared() + block->shared_used;
  block->shared_used += (uint32_t)padded_size(size, SHARED_ALIGNMENT);
  unpoison(memory, size);
  return memory;
}

DEVICE void *block_scratch(Block *block, size_t size) {
  if (shared_fits(block, size)) return block_shared_take(block, size);
  uint8_t *memory = take_spill(block->launch, padded_size(size, SCRATCH_ALIGNMENT));
  unpoison(memory, size);
  return memory;
}

DEVICE size_t scratch_mark(const Block *block) { return block->shared_used; }

DEVICE void scratch_release(Block *block, size_t mark) {
  block_sync();
  if (POISON_GAP) {
    poison(block_shared() + mark, block->shared_used - mark);
    block_sync();
  }
  block->shared_used = (uint32_t)mark;
}

/* Entry */

/* Finds the block's work, and returns whether it has any. A failure of this very launch is not
 * looked at: it could come between the reads of two threads, and split the block. */
DEVICE bool enter_block(Block *block, const Launch *launch) {
  const uint32_t rows_per_block = launch->threads;
  const uint32_t index = block_index(), first_row = index * rows_per_block;
  const uint32_t n_items = launch->rows ? *launch->rows * launch->items_per_row : launch->n_items;
  const uint32_t rows_left = n_items - first_row;
  const bool flat = launch->n_items != 0;
  block->launch = launch;
  block->event = flat ? 0 : launch->first_event + (index >> launch->half_bits);
  block->half = (int)(index & launch->half_bits);
  block->first_row = flat ? first_row : 0;
  block->rows = !flat ? 0 : rows_left < rows_per_block ? rows_left : rows_per_block;
  block->shared_used = 0;
  if (index == 0 && thread_index() == 0) launch->state->spill_used[~launch->serial & 1] = 0;
  const uint32_t failed = atomic_read(&launch->state->failed_serial);
  if (failed && failed < launch->serial) return false;
  return flat ? first_row < n_items : !launch->selected || launch->selected[block->event];
}

/* The body of each target's KERNEL_ENTRY. launch_blocks() gives the grid that goes with it. */
#define RUN_BLOCK(function, args, threads)                                     \
  static_assert((threads) == 32 || ((threads) % 64 == 0 && (threads) <= 1024), \
                "a block is 32 threads, or a multiple of 64 up to 1024");      \
  Block block;                                                                 \
  if (enter_block(&block, &(args)->launch)) function(args, &block);
