/* A pen sets bits in a string (bit_runs.h), which any thread may do at any time.
 *
 * A CPU would wait whenever it changed a word that it had just stored. So its pen queues the
 * patterns, and then sets them in an order that keeps neighbours apart. */
#pragma once

#include "device/portable/lists.h"

enum { MAX_PATTERN_BITS = 25, PEN_QUEUE = LANES > 1 ? 1024 : 0, PEN_STRANDS = 8 };
typedef struct {
  uint32_t *bits;   /* with a word to spare after the last bit */
  bool single_bits; /* every pattern is 1 */
  int count;
  int32_t bytes[PEN_QUEUE + LANES], patterns[PEN_QUEUE + LANES];
} Pen;

HOT void lower_pen(Pen *pen, uint32_t *bits, bool single_bits) {
  pen->bits = bits;
  pen->single_bits = single_bits;
  pen->count = 0;
}

HOT void set_queued(const Pen *pen, uint8_t *bytes, bool single_bits, int i) {
  typedef uint32_t Unaligned __attribute__((aligned(1), may_alias));
  if (single_bits)
    bytes[pen->bytes[i]] |= (uint8_t)pen->patterns[i];
  else
    *(Unaligned *)(bytes + pen->bytes[i]) |= (uint32_t)pen->patterns[i];
}

HOT void set_all_queued(const Pen *pen, bool single_bits) {
  uint8_t *bytes = (uint8_t *)pen->bits;
  const int count = pen->count, length = count / PEN_STRANDS;
  for (int i = 0; i < length; i++) {
    UNROLL for (int strand = 0; strand < PEN_STRANDS; strand++)
        set_queued(pen, bytes, single_bits, strand * length + i);
  }
  for (int i = length * PEN_STRANDS; i < count; i++) set_queued(pen, bytes, single_bits, i);
}

/* After it, all that the thread has drawn is in the string. */
DEVICE void lift_pen(Pen *pen) {
  if (LANES == 1) return;
  if (pen->single_bits)
    set_all_queued(pen, true);
  else
    set_all_queued(pen, false);
  pen->count = 0;
}

/* Sets the bits of `pattern`, moved up to bit `first`. */
HOT void draw_bits(Pen *pen, vint first, vint pattern, vmask mask) {
#if LANES > 1
  const Append at = warp_append(mask, &pen->count);
  viappend_padded(pen->bytes, first >> 3, at);
  viappend_padded(pen->patterns, (vint)((vuint)pattern << (vuint)(first & 7)), at);
  if (pen->count > PEN_QUEUE) lift_pen(pen);
#else
  const uint64_t moved = (uint64_t)(vany(mask) ? pattern : 0) << (first & 31);
  if ((uint32_t)moved) atomic_or(pen->bits + (first >> 5), (uint32_t)moved);
  if (moved >> 32) atomic_or(pen->bits + (first >> 5) + 1, (uint32_t)(moved >> 32));
#endif
}
