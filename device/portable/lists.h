/* Ways for a block's threads to work together with few barriers. A GPU uses atomics. A CPU has one
 * thread, and avoids branches that it could not predict. The CPU's form is the reference. */
#pragma once

#include "device/portable/block.h"

/* A count that any thread may add to alone: usually the length of a list in no particular order.
 * Reading it takes a sync since the last addition, and another before the next. */
typedef struct {
  uint32_t *word; /* a GPU's count, which only ever grows */
  uint32_t own;   /* a CPU's count, or where a GPU's last started again */
} SharedCount;

#define NO_BID UINT32_MAX

/* Room in a GPU's shared memory for a copy of what a search is about to read. */
typedef struct {
  uint32_t offset;
  int capacity; /* in items; 0 on a CPU, whose cache does the same by itself */
} Stage;

#if !defined(__CUDACC__) && !defined(__HIP__) && !defined(ROSSI_SIMT)

/* Returns the count before. */
HOT int count_add(SharedCount *count, int n) { return (int)(count->own += (uint32_t)n) - n; }
HOT int count_read(const SharedCount *count) { return (int)count->own; }
/* All threads call it, with what they have read. It needs no sync. */
HOT void count_restart(SharedCount *count, UNUSED int read) { count->own = 0; }

/* These append to a list with room for a whole vector past its end. */
HOT void append_item(int32_t *list, SharedCount *count, int32_t item, bool keep) {
  list[count_add(count, keep)] = item;
}
/* Each of `n` items of `from`, which has such room too, with `bits` set. */
HOT void append_run(int32_t *list, SharedCount *count, const int32_t *from, int n, int32_t bits) {
  int32_t *to = list + count_add(count, n);
  int k = 0;
  do {
    vint items;
    memcpy(&items, from + k, sizeof items);
    items |= bits;
    memcpy(to + k, &items, sizeof items);
  } while ((k += LANES) < n);
}

/* In FOR_LANES(i, n), for a list that the same threads will read with FOR_ITEMS(j, *count), and no
 * sync. It may be written over the loop's input. A GPU keeps the lanes outside the mask too. */
HOT Append pack_own(vmask keep, UNUSED int i, int *count) { return warp_append(keep, count); }

/* Lowers `*best` to `bid`, which may be NO_BID. */
HOT void place_bid(uint32_t *best, uint32_t bid) { atomic_min(best, bid); }
/* The same with two words, the high one first. Returns whether it is the first real bid. */
HOT bool place_long_bid(uint64_t *best, uint32_t high, uint32_t low) {
  const uint64_t old = atomic_min_u64(best, (uint64_t)high << 32 | low);
  return (old >> 32 == NO_BID) & (high != NO_BID);
}

/* For up to `wanted` items of this size. Take it before any SCRATCH. */
HOT Stage take_stage(UNUSED Block *block, UNUSED int wanted, UNUSED size_t size) {
  const Stage none = {0, 0};
  return none;
}
/* No result may depend on it. */
HOT bool fits_stage(UNUSED Stage stage, UNUSED int n) { return false; }
HOT void *stage_memory(UNUSED Stage stage) { return NULL; }

/* Keeps a struct that is the same for all threads, and no longer changes, out of a GPU's registers.
 * Returns where to read it. `room` is from SHARED. It includes a block_sync(). */
HOT const void *park(UNUSED void *room, const void *value, UNUSED size_t size) { return value; }

/* A stable counting sort by bin, which is key >> shift. Item i belongs at starts[its bin] +
 * ranks[i], and starts[n_bins] is n. Begins and ends with a block_sync(). */
APART void block_rank_in_bins(UNUSED Block *block, const int32_t *keys, int n, int shift,
                              uint32_t *starts, int n_bins, int32_t *ranks) {
  memset(starts, 0, sizeof *starts * ((size_t)n_bins + 1));
  for (int i = 0; i < n; i++) ranks[i] = (int32_t)starts[keys[i] >> shift]++;
  block_scan(starts, starts, n_bins + 1);
}

#else

HOT int count_add(SharedCount *count, int n) {
  return n ? (int)(atomic_add(count->word, (uint32_t)n) - count->own) : 0;
}
HOT int count_read(const SharedCount *count) { return (int)(*count->word - count->own); }
HOT void count_restart(SharedCount *count, int read) { count->own += (uint32_t)read; }

HOT void append_item(int32_t *list, SharedCount *count, int32_t item, bool keep) {
  if (keep) list[count_add(count, 1)] = item;
}
HOT void append_run(int32_t *list, SharedCount *count, const int32_t *from, int n, int32_t bits) {
  int32_t *to = list + count_add(count, n);
  for (int k = 0; k < n; k++) to[k] = from[k] | bits;
}

HOT Append pack_own(UNUSED vmask keep, int i, int *count) {
  const Append in_place = {true, i};
  *count = i + 1;
  return in_place;
}

HOT void place_bid(uint32_t *best, uint32_t bid) {
  if (bid != NO_BID) atomic_min(best, bid);
}
HOT bool place_long_bid(uint64_t *best, uint32_t high, uint32_t low) {
  return high != NO_BID && atomic_min_u64(best, (uint64_t)high << 32 | low) >> 32 == NO_BID;
}

HOT Stage take_stage(Block *block, int wanted, size_t size) {
  const int left = (int)(block->launch->shared_size - block->shared_used);
  const int fit = max_int(left - (int)POISON_GAP - SHARED_ALIGNMENT, 0) / (int)size;
  const int capacity = min_int(wanted, fit);
  const Stage stage = {block->shared_used, capacity};
  block_shared_take(block, size * (size_t)capacity);
  return stage;
}
HOT bool fits_stage(Stage stage, int n) { return n <= stage.capacity; }
HOT void *stage_memory(Stage stage) { return block_shared() + stage.offset; }

HOT const void *park(void *room, const void *value, size_t size) {
  if (thread_index() == 0) memcpy(__builtin_assume_aligned(room, SHARED_ALIGNMENT), value, size);
  block_sync();
  return room;
}

/* Atomics put the items in their bins, and each then counts those there that precede it. */
DEVICE void block_rank_in_bins(Block *block, const int32_t *keys, int n, int shift,
                               uint32_t *starts, int n_bins, int32_t *ranks) {
  int32_t *members = SCRATCH(block, int32_t, n);
  FOR_ITEMS(bin, n_bins + 1) starts[bin] = 0;
  block_sync();
  FOR_ITEMS(i, n) ranks[i] = (int32_t)atomic_add(starts + (keys[i] >> shift), 1);
  block_scan(starts, starts, n_bins + 1);
  FOR_ITEMS(i, n) members[starts[keys[i] >> shift] + (uint32_t)ranks[i]] = i;
  block_sync();
  FOR_ITEMS(i, n) {
    const uint32_t *bin = starts + (keys[i] >> shift);
    int rank = 0;
    for (uint32_t m = bin[0]; m < bin[1]; m++) rank += members[m] < i;
    ranks[i] = rank;
  }
  block_sync();
}

#endif

/* A thread may collect this many items in a list of its own, before it works on them. A CPU then
 * has full vectors and no branch to predict. A GPU's thread has registers for one. */
enum { OWN_ITEMS = LANES > 1 ? 256 : 1, OWN_ROOM = LANES > 1 ? OWN_ITEMS + LANES : 1 };

/* block_append() for such a list, which must have fewer than OWN_ITEMS. */
HOT Append own_append(vmask keep, int *count) {
  const Append at = {keep, LANES > 1 ? *count : 0};
  *count += vcount(keep);
  return at;
}

/* Words `first` to `first + count - 1` of an array, of which a block may have a copy. */
typedef struct {
  Stage stage;
  int first, count;
} Staged;

HOT Staged not_staged(void) {
  const Staged none = {{0, 0}, 0, 1};
  return none;
}

/* No result may depend on it. */
HOT bool is_staged(Staged words) { return fits_stage(words.stage, words.count); }

/* Copies them if they fit. Call it before any SCRATCH, and sync before reading. */
HOT Staged stage_words(Block *block, const void *array, int first, int count) {
  const size_t size = sizeof(int32_t) * (size_t)count;
  if (!shared_fits(block, size)) return not_staged();
  const Staged words = {take_stage(block, count, sizeof(int32_t)), first, count};
  if (is_staged(words)) block_copy(stage_memory(words.stage), (const int32_t *)array + first, size);
  return words;
}

/* Starts from a word that is 0, and that a sync has shown to all threads. */
HOT SharedCount new_count(uint32_t *word) {
  const SharedCount count = {word, 0};
  return count;
}

/* block_append() for any thread alone, in FOR_LANES. */
HOT Append count_append(vmask keep, SharedCount *count) {
  const Append at = {keep, count_add(count, vcount(keep))};
  return at;
}

/* For each lane, the length of the list before its turn. */
HOT vint places_of(Append at) {
  const vint kept = viselect(at.keep, visplat(1), visplat(0));
  return lanes_running_sum(kept) - kept + at.first;
}
