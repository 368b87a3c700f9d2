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

/* Repeats a statement for each lane of a mask, from the lowest. */
#define FOR_EACH_LANE_OF(lane, mask)                                                   \
  for (UNUSED uint32_t lanes_left = vmask_bits(mask), lane = 0;                        \
       lanes_left && (lane = LANES == 1 ? 0 : (uint32_t)lowest_bit(lanes_left), true); \
       lanes_left &= lanes_left - 1)

#if LANES >= 8
#if LANES == 16
#define BYTEWISE(operation, a, b) ((vint)_mm512_##operation((__m512i)(a), (__m512i)(b)))
#define NIBBLE_TABLE(...) _mm512_broadcast_i32x4(_mm_setr_epi8(__VA_ARGS__))
#else
#define BYTEWISE(operation, a, b) ((vint)_mm256_##operation((__m256i)(a), (__m256i)(b)))
#define NIBBLE_TABLE(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)
#endif

/* Looks up each nibble's count, and adds up the bytes. */
HOT vint vcount_bits(vint words) {
  const vint counts = (vint)NIBBLE_TABLE(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4);
  const vint bytes = BYTEWISE(shuffle_epi8, counts, words & 0x0F0F0F0F) +
                     BYTEWISE(shuffle_epi8, counts, words >> 4 & 0x0F0F0F0F);
  return BYTEWISE(madd_epi16, BYTEWISE(maddubs_epi16, bytes, visplat(0x01010101)),
                  visplat(0x00010001));
}

#else

HOT vint vcount_bits(vint words) {
  if (LANES == 1) return visplat(count_bits(LANE(words, 0)));
  const vuint pairs = (vuint)words - ((vuint)words >> 1 & 0x55555555);
  const vuint nibbles = (pairs & 0x33333333) + (pairs >> 2 & 0x33333333);
  return (vint)(((nibbles + (nibbles >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24);
}

#endif
