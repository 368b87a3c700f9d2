/* A block of threads that works on one event: one thread on a CPU, up to 1024 on a GPU.
 * block/cpu.h is the reference for what each operation means. */
#pragma once

#include "device/portable/launch.h"
#include "device/portable/vector.h"

/* Where the lanes of a mask go in a growing list: see block_append(). */
typedef struct {
  vmask keep;
  int first;
} Append;

#if defined(__CUDACC__) || defined(__HIP__) || defined(ROSSI_SIMT)
#include "device/portable/block/gpu.h"
#else
#include "device/portable/block/cpu.h"
#endif

/* Around the condition of each loop below, for `simt` to count the work of each thread. */
#ifndef LOOP_TEST
#define LOOP_TEST(goes_on) (goes_on)
#endif

/* Items from 0 to n - 1, shared among the threads. */
#define FOR_ITEMS(i, n) for (int i = thread_index(); LOOP_TEST(i < (int)(n)); i += block_threads())

/* Items i to i + LANES - 1 at each step. vfirst(n - i) masks those past the end. */
#define FOR_LANES(i, n) \
  for (int i = thread_index() * LANES; LOOP_TEST(i < (int)(n)); i += block_threads() * LANES)

/* FOR_LANES, with the same number of steps for every thread, so that the body may call block_
 * functions. All of a thread's lanes may then be past the end. */
#define FOR_LANES_TOGETHER(i, n)                                                         \
  for (int i = thread_index() * LANES; LOOP_TEST(i - thread_index() * LANES < (int)(n)); \
       i += block_threads() * LANES)

/* Items shared among the warps. All threads of a warp hold the same item. */
#define FOR_WARPS(i, n)                                                  \
  for (int i = thread_index() / warp_threads(); LOOP_TEST(i < (int)(n)); \
       i += block_threads() / warp_threads())

/* Within FOR_WARPS: the warp's lanes over the item's candidates, from `first` to `end` - 1. The
 * body may call warp_ functions. vfirst(end - c) masks the lanes past the end. */
#define FOR_CANDIDATES(c, first, end)              \
  for (int c = (int)(first) + warp_lane() * LANES; \
       LOOP_TEST(c - warp_lane() * LANES < (int)(end)); c += warp_threads() * LANES)

/* Uninitialised memory that lasts until the block ends: shared memory while it fits, else the pool.
 * All threads call it together. If the pool is full it does not return, and the batch is split. */
#define SCRATCH(block, Type, count) ((Type *)block_scratch(block, sizeof(Type) * (size_t)(count)))

/* Like SCRATCH, but always in a GPU's shared memory, so that the compiler reads it with the quicker
 * instructions for that. It must fit in what KERNEL declares: take it before any SCRATCH, or ask
 * shared_fits(). The pointer keeps its type only in registers, and if no SCRATCH can stand in its
 * place. */
#define SHARED(block, Type, count) \
  ((Type *)block_shared_take(block, sizeof(Type) * (size_t)(count)))

/* Marks the block's event. Any thread may call it. */
DEVICE void flag_event(const Block *block, EventFlag flag) {
  atomic_or(&block->launch->flags[block->event], flag);
}

/* Says that data were left out of the event's bank number `bank` of this kind. Any thread may call
 * it, any number of times. */
DEVICE void degrade_event(const Block *block, RawKind kind, int bank, FaultCause cause) {
  const int bit = min_int(bank, 32 * FAULT_WORDS - 1);
  atomic_or(&block->launch->faults[block->event].banks[kind][cause][bit / 32], 1U << bit % 32);
  flag_event(block, FLAG_BAD_BANK);
}

/* In a flat launch over the events: that of item i, or NO_EVENT if the algorithm skips it. */
#define NO_EVENT UINT32_MAX
DEVICE uint32_t event_of_item(const Block *block, int i) {
  const uint32_t event = block->first_row + (uint32_t)i;
  return !block->launch->selected || block->launch->selected[event] ? event : NO_EVENT;
}

DEVICE const Odin *event_odin(const Block *block) { return &block->launch->odin[block->event]; }

HOT vmask append_lanes(Append at) { return LANES == 1 ? at.keep : vfirst(vcount(at.keep)); }

HOT void vappend(float *list, vfloat x, Append at) {
  vstore(list + at.first, vfrom_bits(vicompress(vbits(x), at.keep)), append_lanes(at));
}
HOT void viappend(int32_t *list, vint x, Append at) {
  vistore(list + at.first, vicompress(x, at.keep), append_lanes(at));
}
HOT void vappend_u16(uint16_t *list, vint x, Append at) {
  vstore_u16(list + at.first, vicompress(x, at.keep), append_lanes(at));
}

/* Quicker appends, to a list with room for a whole vector past its end, which they may overwrite.
 */
HOT void viappend_padded(int32_t *list, vint x, Append at) {
  typedef vint Unaligned __attribute__((aligned(4)));
  if (LANES > 1 || vany(at.keep)) *(Unaligned *)(list + at.first) = vicompress(x, at.keep);
}
HOT void vappend_padded(float *list, vfloat x, Append at) {
  typedef vfloat Unaligned __attribute__((aligned(4)));
  if (LANES > 1 || vany(at.keep))
    *(Unaligned *)(list + at.first) = vfrom_bits(vicompress(vbits(x), at.keep));
}

/* atomic_add() to consecutive words. */
HOT void vatomic_add(uint32_t *to, vint x, vmask mask) {
  if (LANES > 1) /* then the block has one thread */
    vistore((int32_t *)to, viload((int32_t *)to, mask) + x, mask);
  else if (vany(mask))
    atomic_add(to, LANE(x, 0));
}

/* atomic_min() of each lane into to[index]. Indices may repeat. */
HOT void vscatter_min(uint32_t *to, vint index, vint x, vmask mask) {
  const vint indices = vicompress(index, mask), values = vicompress(x, mask);
  for (int lane = 0; lane < vcount(mask); lane++)
    atomic_min(to + LANE(indices, lane), LANE(values, lane));
}

/* A key that sorts as the float does, to put in the high half of a block_sort() key. */
DEVICE uint32_t sortable_bits(float value) {
  const uint32_t bits = float_bits(value);
  return bits >> 31 ? ~bits : bits | 0x80000000;
}
