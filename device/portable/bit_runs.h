/* Strings of bits in 32-bit words, from the lowest bit up, read and written at any position. A run
 * is RUN_WORDS words of one, and item i of a loop is word i % RUN_WORDS of run i / RUN_WORDS. */
#pragma once

#include "device/portable/block.h"

enum { RUN_WORDS = 8 };

#if LANES == 16

HOT vint join_halves(__m256i low, __m256i high) {
  return (vint)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

HOT vint vload_of_runs(const int32_t *values, int i) {
  const int32_t *own = values + (uint32_t)i / RUN_WORDS;
  return (vint)_mm512_mask_set1_epi32(_mm512_set1_epi32(own[0]), 0xFF00, own[1]);
}

HOT vuint vload_runs(const uint32_t *bits, const int32_t *starts, int i) {
  const uint32_t *own = (const uint32_t *)starts + (uint32_t)i / RUN_WORDS;
  const uint32_t *one = bits + own[0] / 32, *other = bits + own[1] / 32;
  const vint low = join_halves(_mm256_loadu_si256((const __m256i_u *)one),
                               _mm256_loadu_si256((const __m256i_u *)other));
  const vint high = join_halves(_mm256_loadu_si256((const __m256i_u *)(one + 1)),
                                _mm256_loadu_si256((const __m256i_u *)(other + 1)));
  const vint shift = vload_of_runs(starts, i) & 31;
  return (vuint)(_mm512_srlv_epi32((__m512i)low, (__m512i)shift) |
                 _mm512_sllv_epi32((__m512i)high, (__m512i)(32 - shift)));
}

#else

/* For each item from `i` on, its run's entry of `values`. It may read the entry after the last. */
HOT vint vload_of_runs(const int32_t *values, int i) {
  const int32_t *own = values + (uint32_t)i / RUN_WORDS;
#if LANES == 8 /* straight from memory, even if the compiler has it in a scalar register */
  vint all;
  __asm__("vpbroadcastd %1, %0" : "=x"(all) : "m"(*own));
  return all;
#else
  return visplat(*own);
#endif
}

/* For each item from `i` on, its word of the run that begins at bit starts[run]. It reads the word
 * after the run too. */
HOT vuint vload_runs(const uint32_t *bits, const int32_t *starts, int i) {
  typedef vuint Unaligned __attribute__((aligned(4), may_alias));
  const uint32_t *words = bits + (uint32_t)starts[(uint32_t)i / RUN_WORDS] / 32 +
                          (LANES < RUN_WORDS ? i % RUN_WORDS : 0);
  const vuint shift = (vuint)vload_of_runs(starts, i) & 31;
  const vuint low = *(const Unaligned *)words >> shift, high = *(const Unaligned *)(words + 1);
#if LANES == 8 /* where a shift by 32 gives 0 */
  return low | (vuint)_mm256_sllv_epi32((__m256i)high, (__m256i)(32 - shift));
#else
  return low | high << 1 << (31 - shift);
#endif
}

#endif

/* For each item from `i` on, the place in its run of its word's first bit. */
HOT vint vfirst_bit_of_word(int i) {
  return (viota(LANES < RUN_WORDS ? i : 0) & (RUN_WORDS - 1)) * 32;
}

/* Words with their lowest `count` bits set, which may be any number. */
HOT vuint vlow_bits(vint count) {
  const vint some = vimax(count, visplat(0)), ones = visplat(-1);
#if LANES == 16
  return ~(vuint)_mm512_sllv_epi32((__m512i)ones, (__m512i)some);
#elif LANES == 8
  return ~(vuint)_mm256_sllv_epi32((__m256i)ones, (__m256i)some);
#else
  return (vuint)viselect(vilt(some, visplat(32)), ~(vint)((vuint)ones << (vuint)(some & 31)), ones);
#endif
}

/* Quicker stores, where the lanes outside the mask may be overwritten. */
HOT void vistore_padded(int32_t *to, vint x, vmask mask) {
  vistore(to, x, LANES > 1 ? vall() : mask);
}
HOT void vstore_padded(float *to, vfloat x, vmask mask) {
  vstore(to, x, LANES > 1 ? vall() : mask);
}

/* atomic_or() of each lane into to[index]. Indices may repeat, and must be valid even where x is 0.
 */
HOT void vscatter_or(uint32_t *to, vuint index, vuint x) {
#if LANES > 1 /* a branch would be hard to predict, and loading a lane back is cheaper than \
                 extracting it */
  __asm__("" : "+m"(index), "+m"(x));
  UNROLL for (int lane = 0; lane < LANES; lane++) to[((const uint32_t *)&index)[lane]] |=
      ((const uint32_t *)&x)[lane];
#else
  if (x) atomic_or(to + index, x);
#endif
}

/* Sets the bits of `pattern`, moved up to bit `first`. Any thread may call it at any time. */
HOT void vset_bits(uint32_t *bits, vint first, vuint pattern) {
  const vuint word = (vuint)first >> 5, shift = (vuint)first & 31;
  vscatter_or(bits, word, pattern << shift);
  vscatter_or(bits + 1, word, pattern >> 1 >> (31 - shift));
}

/* The same for a pattern of 0 or 1. A CPU works by bytes, of which neighbouring lanes share fewer
 * than of words, and so seldom waits for the store before. */
HOT void vset_bit(uint32_t *bits, vint place, vuint bit) {
#if LANES > 1
  vuint byte = (vuint)place >> 3, x = bit << ((vuint)place & 7);
  __asm__("" : "+m"(byte), "+m"(x));
  UNROLL for (int lane = 0; lane < LANES;
              lane++)((uint8_t *)bits)[((const uint32_t *)&byte)[lane]] |=
      ((const uint8_t *)&x)[sizeof(uint32_t) * lane];
#else
  vscatter_or(bits, (vuint)place >> 5, bit << (place & 31));
#endif
}

/* The number of the lowest bit that is set. Where none is, it is negative. */
HOT vint vlowest_bit(vuint bits) {
  return (vbits(vto_float((vint)(bits & (0 - bits)))) >> 23 & 0xFF) - 127;
}
