/* Vectors of LANES floats or integers: 16 on AVX-512, 8 on AVX2, 4 on NEON, else a plain scalar.
 *
 * Arithmetic reads the same at every width, and mixes with scalars: `x + tx * dz`. A comparison
 * does not, so it is a function that gives an opaque vmask. vector/one_lane.h is the reference for
 * what each operation means. */
#pragma once

#include "device/portable/math.h"

#if defined(ROSSI_AVX512)
#include "device/portable/vector/avx512.h"
#elif defined(ROSSI_AVX2)
#include "device/portable/vector/avx2.h"
#elif defined(ROSSI_NEON)
#include "device/portable/vector/neon.h"
#else
#include "device/portable/vector/one_lane.h"
#endif

enum { MAX_LANES = 16 }; /* for a layout that must be the same at every width */

HOT vmask vgt(vfloat a, vfloat b) { return vlt(b, a); }
HOT vmask vge(vfloat a, vfloat b) { return vle(b, a); }
HOT vmask vigt(vint a, vint b) { return vilt(b, a); }
HOT vmask vile(vint a, vint b) { return vnot(vilt(b, a)); }
HOT vmask vige(vint a, vint b) { return vnot(vilt(a, b)); }
HOT vmask vine(vint a, vint b) { return vnot(vieq(a, b)); }

/* The first `count` lanes. In FOR_LANES(i, n), vfirst(n - i) are those that hold an item. */
HOT vmask vfirst(int count) { return vilt(viota(0), visplat(count)); }

/* vfirst() for rows that are padded to whole vectors, where a CPU is quicker without a mask. */
HOT vmask vfirst_padded(int count) { return LANES > 1 ? vall() : vfirst(count); }

HOT bool vany(vmask mask) { return vmask_bits(mask) != 0; }

HOT vfloat vabs(vfloat x) { return vfrom_bits(vbits(x) & 0x7FFFFFFF); }
HOT vfloat vsquare(vfloat x) { return x * x; }
HOT vfloat vnorm2(vfloat x, vfloat y) { return vfma(x, x, y * y); }
HOT vint viselect(vmask mask, vint a, vint b) {
  return vbits(vselect(mask, vfrom_bits(a), vfrom_bits(b)));
}

#ifndef ROSSI_AVX512 /* which has quicker ways to do these */
/* The bits of `a` where `mask` has ones, and of `b` elsewhere. `a` has no other bits. */
HOT vint vmerge_bits(int32_t mask, vint a, vint b) { return a | (b & ~mask); }

/* The least of four squares. Either all or none of them may be NaN. */
HOT vfloat vleast_square(vfloat a, vfloat b, vfloat c, vfloat d) {
  return vmin(vmin(a * a, b * b), vmin(c * c, d * d));
}

/* A gather from a table that is usually short. It may read any of the `count` entries. */
HOT vint vilookup(const int32_t *table, UNUSED int count, vint index, vmask mask) {
  return vigather(table, index, mask);
}
HOT vfloat vlookup(const float *table, UNUSED int count, vint index, vmask mask) {
  return vgather(table, index, mask);
}
#endif

/* NaN gives `low`. */
HOT vfloat vclamp(vfloat x, float low, float high) {
  return vmin(vmax(x, vsplat(low)), vsplat(high));
}

/* A scalar function, applied to each lane. The compiler turns the loop into vector code. */
#define EACH_LANE(result, expression) \
  for (int lane = 0; lane < LANES; lane++) LANE(result, lane) = (expression)

HOT vfloat vlog(vfloat x) {
  EACH_LANE(x, portable_log(LANE(x, lane)));
  return x;
}

HOT vfloat vexp(vfloat x) {
  EACH_LANE(x, portable_exp(LANE(x, lane)));
  return x;
}

HOT vfloat vatan2(vfloat y, vfloat x) {
  EACH_LANE(y, portable_atan2(LANE(y, lane), LANE(x, lane)));
  return y;
}

/* The index of the first of `count` sorted values that is not below `value`. */
HOT int lower_bound(const float *sorted, int count, float value) {
  int first = 0;
  for (; count > 1; count -= count / 2)
    first += sorted[first + count / 2 - 1] < value ? count / 2 : 0;
  return first + (count == 1 && sorted[first] < value);
}

/* lower_bound() for a value in each lane. */
HOT vint vlower_bound(const float *sorted, int count, vfloat value) {
  vint first = visplat(0);
  for (; count > 0; count = count > 1 ? count - count / 2 : 0) {
    const int half = max_int(count / 2, 1);
    const vmask below = vlt(vgather(sorted + half - 1, first, vall()), value);
    first = viselect(below, first + half, first);
  }
  return first;
}
