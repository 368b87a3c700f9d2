/* What all decoders do about a readout source in trouble: judge it noisy, or choose between its
 * banks. Neither looks at any other event. */
#pragma once

#include "device/portable/prefetch.h"

/* In place of a count, for a bank whose header makes no sense. */
enum { IMPOSSIBLE = -1 };

/* Asks a CPU for about the first `usual_size` bytes of each of an event's banks. They come from
 * main memory, and the banks are too short for the CPU to see them coming. */
HOT void prefetch_banks(RawBanks raw, uint32_t event, int usual_size) {
  if (block_threads() > 1) return;
  for (uint32_t b = raw.first[event]; b < raw.first[event + 1]; b++) {
    const RawBank bank = raw.banks[b];
    UNROLL for (int at = 0; at <= usual_size; at += CACHE_LINE)
        prefetch(raw.bytes + bank.offset + min_int(at, bank.size));
  }
}

/* The busiest source of a sound detector has up to this many times the median's data, at any
 * pile-up. It is measured on simulated events. */
enum { BUSIEST_OVER_MEDIAN = 8, MAX_MEDIAN = 4095 };

DEVICE int count_above(const uint32_t *counts, int n, int threshold) {
  vint above = visplat(0);
  FOR_LANES(i, n) {
    const vint count = viload((const int32_t *)counts + i, vfirst(n - i));
    above += viselect(vigt(count, visplat(threshold)), visplat(1), visplat(0));
  }
  return block_sum(above);
}

DEVICE int largest_count(const uint32_t *counts, int n) {
  vint largest = visplat(0);
  FOR_LANES(i, n) largest = vimax(largest, viload((const int32_t *)counts + i, vfirst(n - i)));
  return -block_min_int(-largest);
}

DEVICE bool median_reaches(const uint32_t *counts, int n, int value) {
  return 2 * count_above(counts, n, value - 1) >= n;
}

/* The most words that a source may have before it is noisy. `counts` has those of each of the
 * event's `n` sources. The limit grows with their median, so a busy event keeps all its sources and
 * a few noisy ones cannot hide each other. If none is noisy, it may be any number that none
 * exceeds. It begins and ends with a block_sync(). */
DEVICE int noise_limit(const uint32_t *counts, int n, int least) {
  block_sync();
  const int largest = largest_count(counts, n);
  if (largest <= least) return least;
  const int enough = (largest - least - 1) / BUSIEST_OVER_MEDIAN + 1;
  if (enough <= MAX_MEDIAN && median_reaches(counts, n, enough)) return largest;
  int median = 0;
  for (int bit = (MAX_MEDIAN + 1) / 2; bit > 0; bit /= 2)
    if (median_reaches(counts, n, median + bit)) median += bit;
  return least + BUSIEST_OVER_MEDIAN * median;
}

/* The banks with data that name one source, in a detector whose error banks may hold hits. */
typedef struct {
  uint32_t plain, in_error;
} Claims;

HOT void add_claim(Claims *claims, bool in_error) {
  atomic_add(in_error ? &claims->in_error : &claims->plain, 1);
}

/* An error bank gives way to a plain one. Of two alike there is no telling which is right. */
HOT bool claim_holds(Claims claims, bool in_error) {
  return in_error ? claims.plain == 0 && claims.in_error == 1 : claims.plain == 1;
}
