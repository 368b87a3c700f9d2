/* Strings of bits in 32-bit words, from the lowest bit up, read at any position.
 *
 * A run is `size` words of one, which is 8 or 16. Item i of a loop is word i % size of run
 * i / size. */
#pragma once

#include "device/portable/block.h"

#if LANES >= 8 /* straight from memory, even if the compiler has it in a scalar register */
HOT vint vload_splat(const int32_t *from) {
  vint all;
  __asm__("vpbroadcastd %1, %0" : "=v"(all) : "m"(*from));
  return all;
}
#else
HOT vint vload_splat(const int32_t *from) { return visplat(*from); }
#endif

/* For each item from `i` on, its run's entry of `values`. It may read the entry after the last. */
HOT vint vload_of_runs(const int32_t *values, int i, int size) {
  const int32_t *own = values + (uint32_t)i / (uint32_t)size;
  if (LANES <= size) return vload_splat(own);
  return viselect(vfirst(size), vload_splat(own), vload_splat(own + 1));
}

/* For each item from `i` on, a word of its run, were that to begin at the word of bit starts[run].
 */
HOT vuint vload_whole_words(const uint32_t *bits, const int32_t *starts, int i, int size) {
  typedef vuint Unaligned __attribute__((aligned(4), may_alias));
  const uint32_t *own = (const uint32_t *)starts + (uint32_t)i / (uint32_t)size;
#if LANES == 16
  if (size < LANES)
    return (vuint)_mm512_inserti64x4(
        _mm512_castsi256_si512(_mm256_loadu_si256((const __m256i_u *)(bits + own[0] / 32))),
        _mm256_loadu_si256((const __m256i_u *)(bits + own[1] / 32)), 1);
#endif
  return *(const Unaligned *)(bits + *own / 32 + (LANES < size ? i & (size - 1) : 0));
}

/* A shift by 1 to 32, where x86 gives 0 by itself for the last. */
HOT vuint vshift_up(vuint x, vuint count) {
#if LANES == 16
  return (vuint)_mm512_sllv_epi32((__m512i)x, (__m512i)count);
#elif LANES == 8
  return (vuint)_mm256_sllv_epi32((__m256i)x, (__m256i)count);
#else
  return x << 1 << (count - 1);
#endif
}

/* For each item from `i` on, its word of the run that begins at bit starts[run]. It reads the word
 * after the run too. */
HOT vuint vload_runs(const uint32_t *bits, const int32_t *starts, int i, int size) {
  const vuint shift = (vuint)vload_of_runs(starts, i, size) & 31;
  return vload_whole_words(bits, starts, i, size) >> shift |
         vshift_up(vload_whole_words(bits + 1, starts, i, size), 32 - shift);
}

/* For each item from `i` on, the place in its run of its word's first bit. */
HOT vint vfirst_bit_of_word(int i, int size) {
  return (viota(LANES < size ? i : 0) & (size - 1)) * 32;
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

/* The number of the lowest bit that is set. Where none is, it is negative. */
HOT vint vlowest_bit(vuint bits) {
  return (vbits(vto_float((vint)(bits & (0 - bits)))) >> 23 & 0xFF) - 127;
}
