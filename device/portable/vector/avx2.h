/* Vectors of 8 lanes. See one_lane.h for what each operation means. */
#pragma once

#include <immintrin.h>

#define LANES 8
#include "device/portable/vector/gnu.h"

typedef struct {
  vint lanes; /* -1 or 0 */
} vmask;

HOT vint viota(int32_t first) { return (vint){0, 1, 2, 3, 4, 5, 6, 7} + first; }

HOT vfloat vfma(vfloat a, vfloat b, vfloat c) { return _mm256_fmadd_ps(a, b, c); }
HOT vfloat vsqrt(vfloat x) { return _mm256_sqrt_ps(x); }
HOT vfloat vmin(vfloat a, vfloat b) { return _mm256_min_ps(a, b); }
HOT vfloat vmax(vfloat a, vfloat b) { return _mm256_max_ps(a, b); }
HOT vint vimin(vint a, vint b) { return (vint)_mm256_min_epi32((__m256i)a, (__m256i)b); }
HOT vint vimax(vint a, vint b) { return (vint)_mm256_max_epi32((__m256i)a, (__m256i)b); }

HOT vmask vlt(vfloat a, vfloat b) { return (vmask){a < b}; }
HOT vmask vle(vfloat a, vfloat b) { return (vmask){a <= b}; }
HOT vmask veq(vfloat a, vfloat b) { return (vmask){a == b}; }
HOT vmask vilt(vint a, vint b) { return (vmask){a < b}; }
HOT vmask vieq(vint a, vint b) { return (vmask){a == b}; }
HOT vmask vall(void) { return (vmask){visplat(-1)}; }
HOT vmask vand(vmask a, vmask b) { return (vmask){a.lanes & b.lanes}; }
HOT vmask vor(vmask a, vmask b) { return (vmask){a.lanes | b.lanes}; }
HOT vmask vnot(vmask a) { return (vmask){~a.lanes}; }
HOT uint32_t vmask_bits(vmask mask) { return (uint32_t)_mm256_movemask_ps((__m256)mask.lanes); }
HOT int vcount(vmask mask) { return __builtin_popcount(vmask_bits(mask)); }
HOT vfloat vselect(vmask mask, vfloat a, vfloat b) {
  return _mm256_blendv_ps(b, a, (__m256)mask.lanes);
}

/* AVX2 has no scatter, and masks only 32-bit loads and stores: those go a lane at a time. */
#define FOR_SET_LANES(lane, mask)                                                          \
  for (uint32_t left = vmask_bits(mask), lane; left && (lane = __builtin_ctz(left), true); \
       left &= left - 1)

HOT bool every_lane(vmask mask) { return vmask_bits(mask) == 0xFF; }

HOT vfloat vload(const float *from, vmask mask) {
  return _mm256_maskload_ps(from, (__m256i)mask.lanes);
}
HOT vint viload(const int32_t *from, vmask mask) {
  return (vint)_mm256_maskload_epi32(from, (__m256i)mask.lanes);
}
HOT vint vload_u16(const uint16_t *from, vmask mask) {
  uint16_t some[LANES] = {0};
  if (!every_lane(mask)) {
    FOR_SET_LANES(lane, mask) some[lane] = from[lane];
    from = some;
  }
  return (vint)_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i_u *)from));
}
HOT vint vload_u8(const uint8_t *from, vmask mask) {
  uint8_t some[LANES] = {0};
  if (!every_lane(mask)) {
    FOR_SET_LANES(lane, mask) some[lane] = from[lane];
    from = some;
  }
  return (vint)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i_u *)from));
}
HOT vint vload_raw(const uint8_t *from, vmask mask) {
  return (vint)_mm256_maskload_epi32((const int *)from, (__m256i)mask.lanes);
}
HOT vint vlookup_raw(const uint8_t *from, int n_words, vint index) {
  const vint low = vload_raw(from, vilt(viota(0), visplat(n_words)));
  const vint high = vload_raw(from + 4 * LANES, vilt(viota(LANES), visplat(n_words)));
  return (vint)vselect(vilt(index, visplat(LANES)),
                       _mm256_permutevar8x32_ps((__m256)low, (__m256i)index),
                       _mm256_permutevar8x32_ps((__m256)high, (__m256i)index));
}
HOT vfloat vgather(const float *from, vint index, vmask mask) {
  return _mm256_mask_i32gather_ps(vsplat(0), from, (__m256i)index, (__m256)mask.lanes, 4);
}
HOT vint vigather(const int32_t *from, vint index, vmask mask) {
  const __m256i zero = _mm256_setzero_si256();
  return (vint)_mm256_mask_i32gather_epi32(zero, from, (__m256i)index, (__m256i)mask.lanes, 4);
}

HOT void vstore(float *to, vfloat x, vmask mask) {
  _mm256_maskstore_ps(to, (__m256i)mask.lanes, x);
}
HOT void vistore(int32_t *to, vint x, vmask mask) {
  _mm256_maskstore_epi32(to, (__m256i)mask.lanes, (__m256i)x);
}
HOT void vstore_u16(uint16_t *to, vint x, vmask mask) {
  typedef uint16_t Halves __attribute__((vector_size(2 * LANES), aligned(2), may_alias));
  if (every_lane(mask))
    *(Halves *)to = __builtin_convertvector(x, Halves);
  else
    FOR_SET_LANES(lane, mask) to[lane] = (uint16_t)x[lane];
}
HOT void vstore_u8(uint8_t *to, vint x, vmask mask) {
  FOR_SET_LANES(lane, mask) to[lane] = (uint8_t)x[lane];
}
HOT void vscatter(float *to, vint index, vfloat x, vmask mask) {
  FOR_SET_LANES(lane, mask) to[index[lane]] = x[lane];
}
HOT void viscatter(int32_t *to, vint index, vint x, vmask mask) {
  FOR_SET_LANES(lane, mask) to[index[lane]] = x[lane];
}

HOT vint vicompress(vint x, vmask mask) {
  /* Widen each mask bit to a nibble, and extract those nibbles of 7 6 5 4 3 2 1 0. */
  const uint32_t order = _pext_u32(0x76543210, _pdep_u32(vmask_bits(mask), 0x11111111) * 15);
  const vuint index = (vuint)visplat((int32_t)order) >> (vuint)(viota(0) * 4);
  return (vint)_mm256_permutevar8x32_epi32((__m256i)x, (__m256i)index);
}

/* Folds the halves, then the pairs, then the neighbours of a vector onto each other. */
#define FOLD_LANES(x, combine)                                                    \
  x = combine(x, (__typeof__(x))_mm256_permute2f128_ps((__m256)x, (__m256)x, 1)); \
  x = combine(x, (__typeof__(x))_mm256_permute_ps((__m256)x, 0x4E));              \
  x = combine(x, (__typeof__(x))_mm256_permute_ps((__m256)x, 0xB1))

HOT vint viadd(vint a, vint b) { return a + b; }

HOT float lanes_min(vfloat x) {
  FOLD_LANES(x, vmin);
  return x[0];
}
HOT int32_t lanes_min_int(vint x) {
  FOLD_LANES(x, vimin);
  return x[0];
}
HOT int32_t lanes_sum(vint x) {
  FOLD_LANES(x, viadd);
  return x[0];
}

HOT vint lanes_running_sum(vint x) {
  __m256i sum = _mm256_add_epi32((__m256i)x, _mm256_slli_si256((__m256i)x, 4));
  sum = _mm256_add_epi32(sum, _mm256_slli_si256(sum, 8));
  const __m256i of_halves = _mm256_shuffle_epi32(sum, 0xFF);
  return (vint)_mm256_add_epi32(sum, _mm256_permute2x128_si256(of_halves, of_halves, 0x08));
}
