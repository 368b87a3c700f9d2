/* One pass of a stable radix sort over the whole device, from `entries` to `new_entries`. Each
 * block counts the digits of a chunk; the counts are summed over the chunks; each block moves its
 * chunk. */
#pragma once

#include "device/portable/lists.h"
#include "work.h"

enum { CHUNK = 1024, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

HOT int count_chunks(const Work *w) { return (count_points(w) + CHUNK - 1) / CHUNK; }

HOT int chunk_size(const Work *w, int chunk) {
  return min_int(CHUNK, count_points(w) - chunk * CHUNK);
}

HOT uint64_t make_entry(uint32_t key, uint32_t row) { return (uint64_t)key << 32 | row; }
HOT uint32_t key_of(uint64_t entry) { return (uint32_t)(entry >> 32); }
HOT int digit_of(uint64_t entry, int shift) { return (int)(key_of(entry) >> shift & (DIGITS - 1)); }

DEVICE void count_digits(const Work *w, Block *block) {
  if (!w->wanted[w->round]) return;
  int32_t *digits = SHARED(block, int32_t, CHUNK);
  uint32_t *starts = SHARED(block, uint32_t, DIGITS + 1);
  FOR_PARTS(chunk, block, count_chunks(w)) {
    const int first = chunk * CHUNK, size = chunk_size(w, chunk), shift = w->shift;
    FOR_ITEMS(i, size) digits[i] = digit_of(w->entries[first + i], shift);
    block_rank_in_bins(block, digits, size, 0, starts, DIGITS, w->ranks + first);
    FOR_ITEMS(d, DIGITS) w->counts[d * w->chunk_stride + chunk] = starts[d + 1] - starts[d];
  }
}
CLUE_KERNEL(count_digits, 10)

DEVICE void sum_counts(const Work *w, Block *block) {
  if (!w->wanted[w->round]) return;
  FOR_PARTS(digit, block, DIGITS) {
    uint32_t *counts = w->counts + digit * w->chunk_stride;
    const uint32_t total = block_scan(counts, counts, count_chunks(w));
    if (thread_index() == 0) w->totals[digit] = total;
  }
}
CLUE_KERNEL(sum_counts, 0)

DEVICE void move_entries(const Work *w, Block *block) {
  if (!w->wanted[w->round]) return;
  uint32_t *starts = SHARED(block, uint32_t, DIGITS);
  FOR_PARTS(chunk, block, count_chunks(w)) {
    const int first = chunk * CHUNK, size = chunk_size(w, chunk), shift = w->shift;
    block_scan(w->totals, starts, DIGITS);
    FOR_ITEMS(d, DIGITS) starts[d] += w->counts[d * w->chunk_stride + chunk];
    block_sync();
    FOR_ITEMS(i, size) {
      const uint64_t entry = w->entries[first + i];
      w->new_entries[starts[digit_of(entry, shift)] + (uint32_t)w->ranks[first + i]] = entry;
    }
  }
}
CLUE_KERNEL(move_entries, 2)
