/* Table look-ups that beat a plain gather on a CPU, because of what the caller knows of them. */
#pragma once

#include "device/portable/vector.h"

#if LANES == 16

/* The runs of four that start at four lanes of `index`, a quarter of the vector apart. */
HOT __m512 load_runs(const float *from, const int32_t *index) {
  __m512 runs = _mm512_castps128_ps512(_mm_loadu_ps(from + index[0]));
  runs = _mm512_insertf32x4(runs, _mm_loadu_ps(from + index[4]), 1);
  runs = _mm512_insertf32x4(runs, _mm_loadu_ps(from + index[8]), 2);
  return _mm512_insertf32x4(runs, _mm_loadu_ps(from + index[12]), 3);
}
#define SHUFFLE_PAIRS _mm512_shuffle_ps

#elif LANES == 8

HOT __m256 load_runs(const float *from, const int32_t *index) {
  return _mm256_loadu2_m128(from + index[4], from + index[0]);
}
#define SHUFFLE_PAIRS _mm256_shuffle_ps

#endif

/* to[k] = from[index + k] for k from 0 to 3, in every lane. */
HOT void vgather4(const float *from, vint index, vfloat to[4]) {
#ifdef SHUFFLE_PAIRS
  __asm__("" : "+m"(index)); /* loading each index back is cheaper than extracting it */
  const int32_t *lanes = (const int32_t *)&index;
  const vfloat a = load_runs(from, lanes), b = load_runs(from, lanes + 1);
  const vfloat c = load_runs(from, lanes + 2), d = load_runs(from, lanes + 3);
  const vfloat ab_low = SHUFFLE_PAIRS(a, b, 0x44), ab_high = SHUFFLE_PAIRS(a, b, 0xEE);
  const vfloat cd_low = SHUFFLE_PAIRS(c, d, 0x44), cd_high = SHUFFLE_PAIRS(c, d, 0xEE);
  to[0] = SHUFFLE_PAIRS(ab_low, cd_low, 0x88);
  to[1] = SHUFFLE_PAIRS(ab_low, cd_low, 0xDD);
  to[2] = SHUFFLE_PAIRS(ab_high, cd_high, 0x88);
  to[3] = SHUFFLE_PAIRS(ab_high, cd_high, 0xDD);
#else
  UNROLL for (int k = 0; k < 4; k++) to[k] = vgather(from + k, index, vall());
#endif
}

/* 16-bit words of a raw bank, at any alignment. Lanes from `count` on touch no memory, and load 0.
 */
HOT vint vload_raw_u16(const uint8_t *from, int count) {
#if LANES == 16
  return (vint)_mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(vfirst(count), from));
#elif LANES == 8 /* AVX2 masks only 32-bit loads, so an odd last word is read on its own */
  if (count >= LANES) return (vint)_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i_u *)from));
  const __m128i whole = _mm256_castsi256_si128((__m256i)vfirst(count / 2).lanes);
  const vint pairs = (vint)_mm256_cvtepu16_epi32(_mm_maskload_epi32((const int *)from, whole));
  const int32_t last = count > 0 ? (int32_t)load_u16(from + 2 * (size_t)(count - 1)) : 0;
  return viselect(vieq(viota(1), visplat(count)), visplat(last), pairs);
#else
  vint words;
  EACH_LANE(words, lane < count ? (int32_t)load_u16(from + 2 * (size_t)lane) : 0);
  return words;
#endif
}

/* The lanes in reverse order. */
HOT vint vireverse(vint x) {
#if LANES == 16
  return (vint)_mm512_permutexvar_epi32((__m512i)(LANES - 1 - viota(0)), (__m512i)x);
#elif LANES == 8
  return (vint)_mm256_permutevar8x32_epi32((__m256i)x, (__m256i)(LANES - 1 - viota(0)));
#else
  vint reversed;
  EACH_LANE(reversed, LANE(x, LANES - 1 - lane));
  return reversed;
#endif
}

/* Quicker loads, from an array with room for a whole vector past its end. Lanes outside the mask
 * are unspecified. */
HOT vint viload_padded(const int32_t *from, vmask mask) {
  typedef vint Unaligned __attribute__((aligned(4), may_alias));
  if (LANES > 1) return *(const Unaligned *)from;
  return viload(from, mask);
}
HOT vfloat vload_padded(const float *from, vmask mask) {
  typedef vfloat Unaligned __attribute__((aligned(4), may_alias));
  if (LANES > 1) return *(const Unaligned *)from;
  return vload(from, mask);
}
