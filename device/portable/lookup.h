/* Table look-ups that beat a plain gather on a CPU, because of what the caller knows of them. */
#pragma once

#include "device/portable/vector.h"

#if LANES == 16

HOT vint vpermute_table(const int32_t *table, int size, vint index) {
  if (size == 16) return (vint)_mm512_permutexvar_epi32((__m512i)index, _mm512_loadu_si512(table));
  return (vint)permute_64(table, UINT64_MAX, (__m512i)index);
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

HOT __m256 permute_16(const int32_t *table, vint index) {
  const float *entries = (const float *)table;
  return _mm256_blendv_ps(_mm256_permutevar8x32_ps(_mm256_loadu_ps(entries), (__m256i)index),
                          _mm256_permutevar8x32_ps(_mm256_loadu_ps(entries + 8), (__m256i)index),
                          (__m256)((vuint)index << 28));
}

HOT vint vpermute_table(const int32_t *table, int size, vint index) {
  if (size == 16) return (vint)permute_16(table, index);
  const __m256 bit_4 = (__m256)((vuint)index << 27), bit_5 = (__m256)((vuint)index << 26);
  return (vint)_mm256_blendv_ps(
      _mm256_blendv_ps(permute_16(table, index), permute_16(table + 16, index), bit_4),
      _mm256_blendv_ps(permute_16(table + 32, index), permute_16(table + 48, index), bit_4), bit_5);
}

HOT __m256 load_runs(const float *from, const int32_t *index) {
  return _mm256_loadu2_m128(from + index[4], from + index[0]);
}
#define SHUFFLE_PAIRS _mm256_shuffle_ps

#else

/* table[index modulo size], for a size of 16 or 64 that is known when compiling. */
HOT vint vpermute_table(const int32_t *table, int size, vint index) {
  vint result;
  EACH_LANE(result, table[LANE(index, lane) & (size - 1)]);
  return result;
}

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
