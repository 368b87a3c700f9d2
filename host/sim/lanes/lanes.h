/* What the simulator's kernels add to the trigger's vectors.
 *
 * No result may depend on the number of lanes. So a lane draws its random numbers from a key of its
 * own, lists are written in the order of the items, and floats are never summed across lanes. */
#pragma once

#include "device/portable/vector.h"
#include "host/sim/kernels.h"

_Static_assert(LANES <= WIDEST_VECTOR, "columns are too short for these vectors");

/* Lanes beyond `count` work on stale items, and must be kept out of lists. */
#define FOR_VECTORS(i, count) for (int i = 0, i##_end = (count); i < i##_end; i += LANES)

HOT vint load_int(const void *from) {
  vint x;
  memcpy(&x, from, sizeof x);
  return x;
}
HOT vfloat load(const float *from) { return vfrom_bits(load_int(from)); }
HOT void store_int(void *to, vint x) { memcpy(to, &x, sizeof x); }
HOT void store(float *to, vfloat x) { store_int(to, vbits(x)); }

HOT vfloat or_zero(vmask mask, vfloat x) { return vselect(mask, x, vsplat(0)); }
HOT vfloat either(vmask mask, float a, float b) { return vselect(mask, vsplat(a), vsplat(b)); }
HOT vint flag_of(vmask mask) { return viselect(mask, visplat(1), visplat(0)); }
HOT vmask has_value(vint x, int32_t value) { return vieq(x, visplat(value)); }
HOT vmask above(vfloat x, float limit) { return vgt(x, vsplat(limit)); }
HOT vmask below(vfloat x, float limit) { return vlt(x, vsplat(limit)); }
HOT vmask all_of(vmask a, vmask b, vmask c) { return vand(vand(a, b), c); }
HOT vmask mask_select(vmask mask, vmask a, vmask b) {
  return vor(vand(mask, a), vand(vnot(mask), b));
}
HOT vmask in_range(vfloat x, vfloat low, vfloat end) { return vand(vge(x, low), vlt(x, end)); }
HOT vfloat at_least(vfloat x, float low) { return vmax(x, vsplat(low)); }
HOT vfloat at_most(vfloat x, float high) { return vmin(x, vsplat(high)); }
HOT vfloat norm2(vfloat x, vfloat y) { return x * x + y * y; }

/* x, with its sign flipped where `sign` is negative. */
HOT vfloat signed_by(vfloat x, vfloat sign) {
  return vfrom_bits(vbits(x) ^ (vbits(sign) & INT32_MIN));
}

/* portable_log() without fused operations, which old processors lack. For a positive x. */
HOT vfloat log_of(vfloat x) {
  const int32_t sqrt_half = 0x3F3504F3, one = 0x3F800000;
  const vint shifted = (vint)((vuint)vbits(x) + (one - sqrt_half));
  const vfloat m = vfrom_bits((shifted & 0x7FFFFF) + sqrt_half), s = (m - 1) / (m + 1), s2 = s * s;
  return vto_float((shifted >> 23) - 127) * LN_2 +
         s * (2 + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7))));
}

/* Appends the numbers of the mask's lanes, of which the first is `first`. */
HOT void list_lanes(int32_t *list, int *count, int first, vmask mask) {
  store_int(list + *count, vicompress(viota(first), mask));
  *count += vcount(mask);
}

typedef struct {
  vfloat a, b, c, d;
} Four;

/* Each lane reads four floats in a row, `index[lane]` strides from `first`. That is several times
 * quicker than four gathers. */
HOT Four load_four(const void *first, size_t stride, const int32_t *index) {
  const float *rows[LANES];
  UNROLL for (int lane = 0; lane < LANES; lane++) rows[lane] =
      (const float *)((const char *)first + (uint32_t)index[lane] * stride);
#ifdef ROSSI_AVX2
  __m256 r[4];
  UNROLL for (int i = 0; i < 4; i++) r[i] = _mm256_loadu2_m128(rows[i + 4], rows[i]);
  const __m256 ab01 = _mm256_unpacklo_ps(r[0], r[1]), cd01 = _mm256_unpackhi_ps(r[0], r[1]);
  const __m256 ab23 = _mm256_unpacklo_ps(r[2], r[3]), cd23 = _mm256_unpackhi_ps(r[2], r[3]);
  return (Four){_mm256_shuffle_ps(ab01, ab23, 0x44), _mm256_shuffle_ps(ab01, ab23, 0xEE),
                _mm256_shuffle_ps(cd01, cd23, 0x44), _mm256_shuffle_ps(cd01, cd23, 0xEE)};
#else
  Four four = {0};
  UNROLL for (int lane = 0; lane < LANES; lane++) {
    LANE(four.a, lane) = rows[lane][0];
    LANE(four.b, lane) = rows[lane][1];
    LANE(four.c, lane) = rows[lane][2];
    LANE(four.d, lane) = rows[lane][3];
  }
  return four;
#endif
}

/* A member of an array's structs, and the three that follow it. */
#define LOAD_FOUR(array, member, index) load_four(&(array)[0].member, sizeof(array)[0], index)

/* The random bits with this number, of those that a key stands for: a hash of two multiplications,
 * with the constants that Wellons's search found. */
HOT vint draw(vint key, vint number) {
  vuint x = (vuint)key + (vuint)number * 0x9E3779B9U;
  x = (x ^ x >> 16) * 0x7FEB352DU;
  x = (x ^ x >> 15) * 0x846CA68BU;
  return (vint)(x ^ x >> 16);
}

/* Between 0 and 1, and never either. */
HOT vfloat draw_uniform(vint key, int number) {
  return (vto_float((vint)((vuint)draw(key, visplat(number)) >> 9)) + 0.5f) * 0x1p-23f;
}

/* Mean 0 and width 1, and bell-shaped out to its ends at 3.5: the sum of four uniform bytes. It
 * serves for noise and for the core of multiple scattering. */
HOT vfloat draw_bell(vint key, vint number) {
  const vuint bits = (vuint)draw(key, number);
  const vuint pairs = (bits & 0x00FF00FF) + (bits >> 8 & 0x00FF00FF);
  const float sqrt_3 = 1.7320508f;
  return vto_float((vint)((pairs + (pairs >> 16)) & 0xFFFF) - 2 * UINT8_MAX) * (sqrt_3 / 256);
}

/* The cosine and sine of a uniform angle, to 0.2%: series for half the angle, which is doubled. */
HOT void draw_azimuth(vint key, int number, vfloat *cosine, vfloat *sine) {
  const vfloat half = (draw_uniform(key, number) - 0.5f) * PI, h2 = half * half;
  const vfloat s = half * (1 - h2 * (1.0f / 6 - h2 * (1.0f / 120 - h2 * (1.0f / 5040))));
  const vfloat c = 1 - h2 * (0.5f - h2 * (1.0f / 24 - h2 * (1.0f / 720)));
  *cosine = c * c - s * s;
  *sine = 2 * s * c;
}
