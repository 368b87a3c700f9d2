/* Counting and finding set bits. */
#pragma once

#include "device/portable/vector.h"

#if defined(__CUDACC__)
HOT int count_bits(uint32_t word) { return __popc(word); }
HOT int lowest_bit(uint64_t word) { return __ffsll((long long)word) - 1; }
#else
HOT int count_bits(uint32_t word) { return __builtin_popcount(word); }
/* The word may not be 0. */
HOT int lowest_bit(uint64_t word) { return __builtin_ctzll(word); }
#endif

HOT vint vcount_bits(vint words) {
  if (LANES == 1) return visplat(count_bits(LANE(words, 0)));
  const vuint pairs = (vuint)words - ((vuint)words >> 1 & 0x55555555);
  const vuint nibbles = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333);
  return (vint)(((nibbles + (nibbles >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24);
}
