/* Asks a CPU for whole stretches of memory before they are read. On a GPU these do nothing. */
#pragma once

#include "device/portable/block.h"

enum { CACHE_LINE = 64 };

/* For a table that each event reads all over, and that leaves a CPU's caches before the next
 * launch. The first block asks for all of it, which is cheaper than a miss for each line. */
HOT void prefetch_table(const Block *block, const void *table, size_t size) {
  if (block_threads() > 1 || block->event > 0) return;
  for (size_t at = 0; at < size; at += CACHE_LINE) prefetch((const uint8_t *)table + at);
}
