/* Table look-ups that beat a plain gather on a CPU, because of what the caller knows of them. */
#pragma once

#include "device/portable/vector.h"

/* vigather_near() may read this many entries past the highest index. */
enum { NEAR_GATHER_PADDING = 64 };

#if LANES == 16

HOT vint vigather_near(const int32_t *from, vint index) {
  const vint reversed = (vint)_mm512_permutexvar_epi32((__m512i)(15 - viota(0)), (__m512i)index);
  const int32_t first = vimin(index, reversed)[0];
  const __m512i place = (__m512i)(index - first);
  if (__builtin_expect(_mm512_test_epi32_mask(place, _mm512_set1_epi32(~63)), 0))
    return vigather(from, index, vall());
  from += first;
  const __m512i low =
      _mm512_permutex2var_epi32(_mm512_loadu_si512(from), place, _mm512_loadu_si512(from + 16));
  const __m512i high = _mm512_permutex2var_epi32(_mm512_loadu_si512(from + 32), place,
                                                 _mm512_loadu_si512(from + 48));
  return (vint)_mm512_mask_blend_epi32(_mm512_test_epi32_mask(place, _mm512_set1_epi32(32)), low,
                                       high);
}

/* The runs of four that start at four lanes of `index`, a quarter of the vector apart. */
HOT __m512 load_runs(const float *from, const int32_t *index) {
  __m512 runs = _mm512_castps128_ps512(_mm_loadu_ps(from + index[0]));
  runs = _mm512_insertf32x4(runs, _mm_loadu_ps(from + index[4]), 1);
  runs = _mm512_insertf32x4(runs, _mm_loadu_ps(from + index[8]), 2);
  return _mm512_insertf32x4(runs, _mm_loadu_ps(from + index[12]), 3);
}
#define SHUFFLE_PAIRS _mm512_shuffle_ps

#elif LANES == 8

HOT vint vigather_near(const int32_t *from, vint index) { return vigather(from, index, vall()); }

HOT __m256 load_runs(const float *from, const int32_t *index) {
  return _mm256_loadu2_m128(from + index[4], from + index[0]);
}
#define SHUFFLE_PAIRS _mm256_shuffle_ps

#else

/* from[index], fastest where the indices rise or fall slowly from lane to lane. */
HOT vint vigather_near(const int32_t *from, vint index) { return vigather(from, index, vall()); }

#endif

/* to[k] = from[index + k] for k from 0 to 3, in every lane. */
HOT void vgather4(const float *from, vint index, vfloat to[4]) {
#ifdef SHUFFLE_PAIRS
  int32_t lanes[LANES];
  memcpy(lanes, &index, sizeof lanes);
  __asm__("" : "+m"(lanes)); /* loading each index back is cheaper than extracting it */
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
