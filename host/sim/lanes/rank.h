/* Puts channels in order without sorting: each sets a bit, and its rank is the number of bits
 * before that. It is among the kernels for the sake of the instruction that counts bits. */
#pragma once

#include "host/sim/lanes/lanes.h"

enum { WORD_BITS = 64, MAX_BITMAP = 1 << 20 };

/* `keys` may be `ranks`. */
static uint32_t rank_keys(const uint32_t *keys, size_t count, uint32_t highest, uint32_t *ranks,
                          Buffer *scratch) {
  const size_t n_words = highest / WORD_BITS + 1;
  uint64_t *words = buffer_resize(scratch, n_words * (sizeof(uint64_t) + sizeof(uint32_t)));
  uint32_t *before = (uint32_t *)(words + n_words), total = 0;
  memset(words, 0, n_words * sizeof *words);
  for (size_t i = 0; i < count; i++)
    words[keys[i] / WORD_BITS] |= (uint64_t)1 << keys[i] % WORD_BITS;
  for (size_t word = 0; word < n_words; word++) {
    before[word] = total;
    total += (uint32_t)__builtin_popcountll(words[word]);
  }
  for (size_t i = 0; i < count; i++) {
    const uint64_t lower = ((uint64_t)1 << keys[i] % WORD_BITS) - 1;
    ranks[i] = before[keys[i] / WORD_BITS] +
               (uint32_t)__builtin_popcountll(words[keys[i] / WORD_BITS] & lower);
  }
  return total;
}

/* If the bitmap would be too large, its words that are in use are ranked first. */
static uint32_t rank_channels(const uint32_t *channels, size_t count, uint32_t *ranks,
                              Buffer *scratch) {
  if (count == 0) return 0;
  vint most = visplat(0);
  size_t whole = 0;
  for (; whole + LANES <= count; whole += LANES) most = vimax(most, load_int(channels + whole));
  most = vimax(most, viload((const int32_t *)channels + whole, vfirst((int)(count - whole))));
  const uint32_t highest = (uint32_t)-lanes_min_int(-most);
  if (highest < MAX_BITMAP) return rank_keys(channels, count, highest, ranks, scratch);
  for (size_t i = 0; i < count; i++) ranks[i] = channels[i] / WORD_BITS;
  const uint32_t n_words = rank_keys(ranks, count, highest / WORD_BITS, ranks, scratch);
  for (size_t i = 0; i < count; i++) ranks[i] = ranks[i] * WORD_BITS + channels[i] % WORD_BITS;
  return rank_keys(ranks, count, n_words * WORD_BITS - 1, ranks, scratch);
}
