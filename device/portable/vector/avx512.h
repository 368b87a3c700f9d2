/* Vectors of 16 lanes. See one_lane.h for what each operation means. */
#pragma once

#include <immintrin.h>

#define LANES 16
#include "device/portable/vector/gnu.h"

typedef __mmask16 vmask;

HOT vint viota(int32_t first) {
  return (vint){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + first;
}

HOT vfloat vfma(vfloat a, vfloat b, vfloat c) { return _mm512_fmadd_ps(a, b, c); }
HOT vfloat vsqrt(vfloat x) { return _mm512_sqrt_ps(x); }
HOT vfloat vmin(vfloat a, vfloat b) { return _mm512_min_ps(a, b); }
HOT vfloat vmax(vfloat a, vfloat b) { return _mm512_max_ps(a, b); }
HOT vint vimin(vint a, vint b) { return (vint)_mm512_min_epi32((__m512i)a, (__m512i)b); }
HOT vint vimax(vint a, vint b) { return (vint)_mm512_max_epi32((__m512i)a, (__m512i)b); }

HOT vmask vlt(vfloat a, vfloat b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
HOT vmask vle(vfloat a, vfloat b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
HOT vmask veq(vfloat a, vfloat b) { return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ); }
HOT vmask vilt(vint a, vint b) { return _mm512_cmplt_epi32_mask((__m512i)a, (__m512i)b); }
HOT vmask vieq(vint a, vint b) { return _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b); }
HOT vmask vall(void) { return 0xFFFF; }
HOT vmask vand(vmask a, vmask b) { return a & b; }
HOT vmask vor(vmask a, vmask b) { return a | b; }
HOT vmask vnot(vmask a) { return (vmask)~a; }
HOT uint32_t vmask_bits(vmask mask) { return mask; }
HOT int vcount(vmask mask) { return __builtin_popcount(mask); }
HOT vfloat vselect(vmask mask, vfloat a, vfloat b) { return _mm512_mask_blend_ps(mask, b, a); }

HOT vfloat vload(const float *from, vmask mask) { return _mm512_maskz_loadu_ps(mask, from); }
HOT vint viload(const int32_t *from, vmask mask) {
  return (vint)_mm512_maskz_loadu_epi32(mask, from);
}
HOT vint vload_u16(const uint16_t *from, vmask mask) {
  return (vint)_mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(mask, from));
}
HOT vint vload_u8(const uint8_t *from, vmask mask) {
  return (vint)_mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(mask, from));
}
HOT vint vload_raw(const uint8_t *from, vmask mask) {
  return (vint)_mm512_maskz_loadu_epi32(mask, from);
}
HOT vint vlookup_raw(const uint8_t *from, int n_words, vint index) {
  const vint words = vload_raw(from, (vmask)((1U << n_words) - 1));
  return (vint)_mm512_permutexvar_epi32((__m512i)index, (__m512i)words);
}
HOT vfloat vgather(const float *from, vint index, vmask mask) {
  return _mm512_mask_i32gather_ps(vsplat(0), mask, (__m512i)index, from, 4);
}
HOT vint vigather(const int32_t *from, vint index, vmask mask) {
  return (vint)_mm512_mask_i32gather_epi32((__m512i)visplat(0), mask, (__m512i)index, from, 4);
}

/* Entry `index` modulo 64 of a table's first 64, of which those in `present` exist. */
HOT __m512i permute_64(const int32_t *table, uint64_t present, __m512i index) {
  __m512i part[4];
  UNROLL for (int p = 0; p < 4; p++) {
    part[p] = _mm512_maskz_loadu_epi32((vmask)(present >> LANES * p), table + LANES * p);
  }
  return _mm512_mask_blend_epi32(_mm512_test_epi32_mask(index, _mm512_set1_epi32(32)),
                                 _mm512_permutex2var_epi32(part[0], index, part[1]),
                                 _mm512_permutex2var_epi32(part[2], index, part[3]));
}
HOT vint vilookup(const int32_t *table, int count, vint index, vmask mask) {
  if (count > 128) return vigather(table, index, mask);
  __m512i found = permute_64(table, _bzhi_u64(UINT64_MAX, count), (__m512i)index);
  if (count > 64) {
    const __m512i later = permute_64(table + 64, _bzhi_u64(UINT64_MAX, count - 64), (__m512i)index);
    found = _mm512_mask_blend_epi32(vilt(index, visplat(64)), later, found);
  }
  return (vint)_mm512_maskz_mov_epi32(mask, found);
}
HOT vfloat vlookup(const float *table, int count, vint index, vmask mask) {
  return vfrom_bits(vilookup((const int32_t *)table, count, index, mask));
}

HOT vint vmerge_bits(int32_t mask, vint a, vint b) {
  return (vint)_mm512_ternarylogic_epi32((__m512i)b, _mm512_set1_epi32(mask), (__m512i)a, 0xBA);
}

HOT vfloat vleast_square(vfloat a, vfloat b, vfloat c, vfloat d) {
  enum { NEARER_ZERO = 2 };
  const vfloat least = _mm512_range_ps(_mm512_range_ps(a, b, NEARER_ZERO),
                                       _mm512_range_ps(c, d, NEARER_ZERO), NEARER_ZERO);
  return least * least;
}

HOT void vstore(float *to, vfloat x, vmask mask) { _mm512_mask_storeu_ps(to, mask, x); }
HOT void vistore(int32_t *to, vint x, vmask mask) {
  _mm512_mask_storeu_epi32(to, mask, (__m512i)x);
}
HOT void vstore_u16(uint16_t *to, vint x, vmask mask) {
  _mm256_mask_storeu_epi16(to, mask, _mm512_cvtepi32_epi16((__m512i)x));
}
HOT void vstore_u8(uint8_t *to, vint x, vmask mask) {
  _mm_mask_storeu_epi8(to, mask, _mm512_cvtepi32_epi8((__m512i)x));
}
HOT void vscatter(float *to, vint index, vfloat x, vmask mask) {
  _mm512_mask_i32scatter_ps(to, mask, (__m512i)index, x, 4);
}
HOT void viscatter(int32_t *to, vint index, vint x, vmask mask) {
  _mm512_mask_i32scatter_epi32(to, mask, (__m512i)index, (__m512i)x, 4);
}

HOT vint vicompress(vint x, vmask mask) {
  return (vint)_mm512_mask_compress_epi32((__m512i)x, mask, (__m512i)x);
}

HOT float lanes_min(vfloat x) { return _mm512_reduce_min_ps(x); }
HOT int32_t lanes_min_int(vint x) { return _mm512_reduce_min_epi32((__m512i)x); }
HOT int32_t lanes_sum(vint x) { return _mm512_reduce_add_epi32((__m512i)x); }

HOT vint lanes_running_sum(vint x) {
  const __m512i zero = _mm512_setzero_si512();
  x = (vint)((vuint)x + (vuint)_mm512_alignr_epi32((__m512i)x, zero, 15));
  x = (vint)((vuint)x + (vuint)_mm512_alignr_epi32((__m512i)x, zero, 14));
  x = (vint)((vuint)x + (vuint)_mm512_alignr_epi32((__m512i)x, zero, 12));
  return (vint)((vuint)x + (vuint)_mm512_alignr_epi32((__m512i)x, zero, 8));
}
