/* GPU threads emulated on a CPU, by stream/backend/simt/. This is the reference for the few
 * operations that block/gpu.h needs of a target. */
#pragma once

#include "device/portable/launch.h"

/* What a thread knows of its place. */
typedef struct {
  int index, block_threads, warp_threads;
  uint32_t block;
  uint32_t *workspace;
  uint8_t *shared;
  volatile bool idle;      /* whether its lane holds no item, in a loop that all threads go round */
  uint64_t steps, at_work; /* basic blocks since it last met the others, and those not idle */
} SimtPlace;

/* The counterpart of a GPU's special registers. */
extern _Thread_local SimtPlace *simt_place __attribute__((tls_model("initial-exec")));

/* For the count of work. Every loop asks vfirst() whether the thread has an item. */
HOT bool note_item(bool has_item) {
  simt_place->idle = !has_item;
  return has_item;
}
#define vfirst(count) note_item(vfirst(count))
#define LOOP_TEST(goes_on) (note_item(true), (goes_on))

/* Bit k is the vote of lane k. */
typedef uint64_t Ballot;

/* After it, each thread sees what the others wrote before it. */
void block_sync(void);
void warp_sync(void);

/* All lanes of the warp call these together. As on a GPU, they do not order memory accesses. */
uint32_t warp_shuffle(uint32_t x, int lane); /* gives the `x` of that lane */
Ballot warp_ballot(bool vote);

/* Ends the block. All its threads must agree on `leave`. */
void block_exit_if(bool leave);

HOT int thread_index(void) { return simt_place->index; }
HOT int block_threads(void) { return simt_place->block_threads; }
HOT int warp_threads(void) { return simt_place->warp_threads; }
HOT uint32_t block_index(void) { return simt_place->block; }
HOT int count_votes(Ballot ballot) { return __builtin_popcountll(ballot); }

/* Shared memory: MAX_WARPS words for the block_ functions, and Launch.shared_size bytes. */
HOT uint32_t *block_workspace(void) { return simt_place->workspace; }
HOT uint8_t *block_shared(void) { return simt_place->shared; }

HOT uint32_t atomic_read(const uint32_t *from) { return __atomic_load_n(from, __ATOMIC_RELAXED); }
HOT uint32_t atomic_add(uint32_t *to, uint32_t x) {
  return __atomic_fetch_add(to, x, __ATOMIC_RELAXED);
}
HOT uint64_t atomic_add_u64(uint64_t *to, uint64_t x) {
  return __atomic_fetch_add(to, x, __ATOMIC_RELAXED);
}
HOT uint64_t atomic_min_u64(uint64_t *to, uint64_t x) {
  uint64_t old = __atomic_load_n(to, __ATOMIC_RELAXED);
  while (x < old &&
         !__atomic_compare_exchange_n(to, &old, x, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    continue;
  return old;
}
HOT uint32_t atomic_or(uint32_t *to, uint32_t x) {
  return __atomic_fetch_or(to, x, __ATOMIC_RELAXED);
}
HOT uint32_t atomic_and(uint32_t *to, uint32_t x) {
  return __atomic_fetch_and(to, x, __ATOMIC_RELAXED);
}
HOT bool replace_word(uint32_t *to, uint32_t *old, uint32_t x) {
  return __atomic_compare_exchange_n(to, old, x, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}
HOT uint32_t atomic_min(uint32_t *to, uint32_t x) {
  uint32_t old = __atomic_load_n(to, __ATOMIC_RELAXED);
  while (!replace_word(to, &old, x < old ? x : old)) continue;
  return old;
}
HOT uint32_t atomic_max(uint32_t *to, uint32_t x) {
  uint32_t old = __atomic_load_n(to, __ATOMIC_RELAXED);
  while (!replace_word(to, &old, x > old ? x : old)) continue;
  return old;
}

/* Defines `void symbol(const void *args)`, which each thread calls for each block. */
#define KERNEL_ENTRY(symbol, function, Arguments, threads) \
  void symbol(const void *args) { RUN_BLOCK(function, (const Arguments *)args, threads) }
