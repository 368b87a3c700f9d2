/* A block of one thread, whose parallelism is in its vector lanes.
 *
 * On every target, all threads of a block call a block_ function together, and all get its result;
 * likewise all threads of a warp for a warp_ function. */
#pragma once

#include "base/poison.h"

#include <setjmp.h>

typedef struct {
  const Launch *launch;
  uint32_t event;           /* the block's event, in a launch over events */
  int half;                 /* 0 or 1, in a launch with two blocks for each event */
  uint32_t first_row, rows; /* the block's items, in a flat launch */
  size_t scratch_used;
  jmp_buf *out_of_memory;
} Block;

HOT int thread_index(void) { return 0; }
HOT int block_threads(void) { return 1; }
HOT int warp_lane(void) { return 0; }
HOT int warp_threads(void) { return 1; }

/* After it, each thread sees what the others wrote before it. */
HOT void block_sync(void) {}
HOT void warp_sync(void) {}

/* These return the old value. Never take an order from it. */
HOT uint32_t atomic_add(uint32_t *to, uint32_t x) { return (*to += x) - x; }
HOT uint32_t atomic_or(uint32_t *to, uint32_t x) {
  const uint32_t old = *to;
  *to = old | x;
  return old;
}
HOT uint32_t atomic_and(uint32_t *to, uint32_t x) {
  const uint32_t old = *to;
  *to = old & x;
  return old;
}
HOT uint32_t atomic_min(uint32_t *to, uint32_t x) {
  const uint32_t old = *to;
  *to = x < old ? x : old;
  return old;
}
HOT uint64_t atomic_min_u64(uint64_t *to, uint64_t x) {
  const uint64_t old = *to;
  *to = x < old ? x : old;
  return old;
}
HOT uint32_t atomic_max(uint32_t *to, uint32_t x) {
  const uint32_t old = *to;
  *to = x > old ? x : old;
  return old;
}

/* Scratch memory grows down from the pool's end, so that every kernel reuses the same cache lines.
 */
DEVICE void *block_scratch(Block *block, size_t size) {
  const size_t padded = (size + POISON_GAP + SCRATCH_ALIGNMENT - 1) & -(size_t)SCRATCH_ALIGNMENT;
  block->scratch_used += padded;
  if (block->scratch_used > block->launch->spill_size) longjmp(*block->out_of_memory, 1);
  uint8_t *memory = block->launch->spill + block->launch->spill_size - block->scratch_used;
  atomic_max(&block->launch->state->need_kib, pool_need_kib(block->launch, block->scratch_used));
  unpoison(memory, size);
  return memory;
}

HOT void *block_shared_take(Block *block, size_t size) { return block_scratch(block, size); }

/* Whether SHARED can still give this many bytes, in one piece. No result may depend on it. */
HOT bool shared_fits(UNUSED const Block *block, UNUSED size_t size) { return true; }

/* scratch_release(block, mark) frees what was taken since `mark = scratch_mark(block)`, and
 * includes a block_sync(). A GPU takes back shared memory only, so do not rely on it in a loop. */
DEVICE size_t scratch_mark(const Block *block) { return block->scratch_used; }
DEVICE void scratch_release(Block *block, size_t mark) {
  const uint8_t *end = block->launch->spill + block->launch->spill_size;
  poison(end - block->scratch_used, block->scratch_used - mark);
  block->scratch_used = mark;
}

/* Over all lanes of all threads of the warp. No value may be NaN or -0. */
HOT bool warp_any(vmask mask) { return vany(mask); }
HOT int warp_count(vmask mask) { return vcount(mask); }
HOT int32_t warp_sum(vint x) { return lanes_sum(x); }
HOT int32_t warp_min_int(vint x) { return lanes_min_int(x); }
HOT float warp_min(vfloat x) { return lanes_min(x); }

/* In FOR_CANDIDATES(c, ...): the first candidate of `mask`, which some lane of the warp must hold.
 */
HOT int warp_first_item(int c, vmask mask) { return c + __builtin_ctz(vmask_bits(mask)); }

/* Over all lanes of all threads of the block. Each includes a block_sync(). */
HOT bool block_any(vmask mask) { return vany(mask); }
HOT int32_t block_sum(vint x) { return lanes_sum(x); }
HOT int32_t block_min_int(vint x) { return lanes_min_int(x); }
HOT float block_min(vfloat x) { return lanes_min(x); }

/* The index that goes with the least value; of equal values, the least index. */
HOT int32_t warp_arg_min(vfloat x, vint index) {
  return warp_min_int(viselect(veq(x, vsplat(warp_min(x))), index, visplat(INT32_MAX)));
}
HOT int32_t block_arg_min(vfloat x, vint index) { return warp_arg_min(x, index); }

/* Gives the lanes of `keep` the next places of a list, in item order, for vappend(). `count` is the
 * list's length, of which each thread holds its own equal copy. Use block_append() in
 * FOR_LANES_TOGETHER and warp_append() in FOR_CANDIDATES; sync before reading the list. */
HOT Append warp_append(vmask keep, int *count) {
  const Append at = {keep, *count};
  *count += vcount(keep);
  return at;
}
HOT Append block_append(vmask keep, int *count) { return warp_append(keep, count); }

/* `*total` plus the x of all items before each lane's. Adds all x to `*total`, of which each thread
 * holds its own equal copy. Use them where the appends are used; each includes a sync. */
HOT vuint warp_sum_before(vuint x, uint32_t *total) {
  const vuint through = (vuint)lanes_running_sum((vint)x), before = through - x + *total;
  *total += LANE(through, LANES - 1);
  return before;
}
HOT vuint block_sum_before(vuint x, uint32_t *total) { return warp_sum_before(x, total); }

/* offsets[i] = counts[0] + ... + counts[i - 1], for i below n; they may be the same array. Returns
 * the total. Begins and ends with a block_sync(). */
DEVICE uint32_t block_scan(const uint32_t *counts, uint32_t *offsets, int n) {
  uint32_t total = 0;
  for (int i = 0; i < n; i += LANES) {
    const vuint count = (vuint)viload((const int32_t *)counts + i, vfirst(n - i));
    vistore((int32_t *)offsets + i, (vint)block_sum_before(count, &total), vfirst(n - i));
  }
  return total;
}

/* A block's copy of bytes that do not overlap. It includes no sync. */
DEVICE void block_copy(void *to, const void *from, size_t size) { memcpy(to, from, size); }

DEVICE void insertion_sort(uint64_t *keys, int n) {
  for (int i = 1; i < n; i++) {
    const uint64_t key = keys[i];
    int place = i;
    for (; place > 0 && keys[place - 1] > key; place--) keys[place] = keys[place - 1];
    keys[place] = key;
  }
}

/* Sorts in rising order. Put an item's index in the low bits of its key, to make the order total.
 * Begins and ends with a block_sync(). */
DEVICE void block_sort(Block *block, uint64_t *keys, int n) {
  enum { FEW_KEYS = 32 };
  if (n <= FEW_KEYS) {
    insertion_sort(keys, n);
    return;
  }
  const size_t mark = scratch_mark(block);
  uint64_t *from = keys, *to = (uint64_t *)block_scratch(block, sizeof *keys * (size_t)n);
  uint64_t varying = 0;
  for (int i = 1; i < n; i++) varying |= keys[i] ^ keys[0];
  for (int shift = 0; shift < 64; shift += 8) { /* a radix sort, over the bytes that vary */
    if (!(varying >> shift & 0xFF)) continue;
    uint32_t place[256] = {0};
    for (int i = 0; i < n; i++) place[from[i] >> shift & 0xFF]++;
    block_scan(place, place, 256);
    for (int i = 0; i < n; i++) to[place[from[i] >> shift & 0xFF]++] = from[i];
    uint64_t *sorted = to;
    to = from;
    from = sorted;
  }
  if (from != keys) memcpy(keys, from, sizeof *keys * (size_t)n);
  scratch_release(block, mark);
}

/* Defines `void symbol(const void *args)`, which runs `function` for each block of a launch. */
#define KERNEL_ENTRY(symbol, function, Arguments, threads)                                      \
  static __attribute__((noinline)) void symbol##_blocks(const Arguments *args, jmp_buf *jump) { \
    Arguments own = *args; /* a copy, which the kernel's stores cannot alias */                 \
    ROSSI_PROPERTIES;                                                                           \
    const Launch *launch = &args->launch;                                                       \
    const uint32_t end = launch->n_items ? 1 : launch->n_events;                                \
    for (uint32_t event = launch->first_event; event < end; event++) {                          \
      if (!launch->n_items && launch->selected && !launch->selected[event]) continue;           \
      for (int half = 0; half <= (int)launch->half_bits; half++) {                              \
        Block block = {launch, event, half, 0, launch->n_items, 0, jump};                       \
        function(&own, &block);                                                                 \
        scratch_release(&block, 0);                                                             \
      }                                                                                         \
    }                                                                                           \
  }                                                                                             \
  void symbol(const void *args) {                                                               \
    const Launch *launch = (const Launch *)args;                                                \
    jmp_buf jump;                                                                               \
    if (launch->state->failed_serial) return;                                                   \
    if (setjmp(jump))                                                                           \
      launch->state->failed_serial = launch->serial;                                            \
    else                                                                                        \
      symbol##_blocks((const Arguments *)args, &jump);                                          \
  }
