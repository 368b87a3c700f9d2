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

/* AVX2 masks only 32-bit loads and stores: the others go a lane at a time. */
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

/* A masked store is slow on AMD's processors, and most masks are full. */
HOT void vistore(int32_t *to, vint x, vmask mask) {
  if (__builtin_expect(every_lane(mask), true))
    _mm256_storeu_si256((__m256i_u *)to, (__m256i)x);
  else
    _mm256_maskstore_epi32(to, (__m256i)mask.lanes, (__m256i)x);
}
HOT void vstore(float *to, vfloat x, vmask mask) { vistore((int32_t *)to, vbits(x), mask); }
HOT void vstore_u16(uint16_t *to, vint x, vmask mask) {
  typedef uint16_t Halves __attribute__((vector_size(2 * LANES), aligned(2), may_alias));
  if (every_lane(mask))
    *(Halves *)to = __builtin_convertvector(x, Halves);
  else
    FOR_SET_LANES(lane, mask) to[lane] = (uint16_t)x[lane];
}
HOT void vstore_u8(uint8_t *to, vint x, vmask mask) {
  if (every_lane(mask)) {
    const __m256i low_bytes = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0C080400));
    _mm_storel_epi64((__m128i_u *)to, _mm_unpacklo_epi32(_mm256_castsi256_si128(low_bytes),
                                                         _mm256_extracti128_si256(low_bytes, 1)));
  } else {
    FOR_SET_LANES(lane, mask) to[lane] = (uint8_t)x[lane];
  }
}

/* For each mask, a nibble for each place: the lane that goes there. The last is repeated. */
#define BITS_BELOW(mask, lane) __builtin_popcount((mask) & ((1 << (lane)) - 1))
#define MOVE(mask, lane) (((mask) >> (lane)&1U) * (lane) << 4 * BITS_BELOW(mask, lane))
#define TAIL(m) ((uint64_t)0x11111111 * (31 - __builtin_clz((m) | 1)) << 4 * __builtin_popcount(m))
#define ORDER(m)                                                                        \
  ((uint32_t)TAIL(m) | MOVE(m, 1) | MOVE(m, 2) | MOVE(m, 3) | MOVE(m, 4) | MOVE(m, 5) | \
   MOVE(m, 6) | MOVE(m, 7))
#define ORDERS_4(m) ORDER(m), ORDER((m) + 1), ORDER((m) + 2), ORDER((m) + 3)
#define ORDERS_16(m) ORDERS_4(m), ORDERS_4((m) + 4), ORDERS_4((m) + 8), ORDERS_4((m) + 12)
#define ORDERS_64(m) ORDERS_16(m), ORDERS_16((m) + 16), ORDERS_16((m) + 32), ORDERS_16((m) + 48)
static const UNUSED uint32_t compress_orders[1 << LANES] = {ORDERS_64(0), ORDERS_64(64),
                                                            ORDERS_64(128), ORDERS_64(192)};
#undef BITS_BELOW
#undef MOVE
#undef TAIL
#undef ORDER
#undef ORDERS_4
#undef ORDERS_16
#undef ORDERS_64

HOT vint vicompress(vint x, vmask mask) {
  const vint order = visplat((int32_t)compress_orders[vmask_bits(mask)]);
  return (vint)_mm256_permutevar8x32_epi32((__m256i)x, (__m256i)(order >> viota(0) * 4));
}

/* AVX2 has no scatter. Lanes outside the mask repeat the last one's store, which costs less than a
 * loop whose end cannot be predicted. */
HOT void viscatter(int32_t *to, vint index, vint x, vmask mask) {
  if (!vmask_bits(mask)) return;
  vint places = vicompress(index, mask), values = vicompress(x, mask);
  __asm__("" : "+m"(places), "+m"(values)); /* loading a lane back is cheaper than extracting it */
  UNROLL for (int lane = 0; lane < LANES; lane++)
      memcpy(to + places[lane], (const int32_t *)&values + lane, sizeof *to);
}
HOT void vscatter(float *to, vint index, vfloat x, vmask mask) {
  viscatter((int32_t *)to, index, vbits(x), mask);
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
