/* Finds which of up to 64 intervals of one coordinate may hold a value, without trying them all. */
#pragma once

#include "device/portable/compiler.h"
#include "host/sim/maths.h"

enum { RULER_BINS = 256 };

/* Zero-initialise it. Values beyond its range count as in the first or last bin. */
typedef struct {
  float bins_per_mm;
  struct {
    uint64_t begun,
        not_ended; /* bit i: interval i begins in this bin or before; ends here or after */
  } bins[RULER_BINS];
} Ruler;

static inline UNUSED void ruler_set_range(Ruler *ruler, double half_range) {
  ruler->bins_per_mm = (float)(RULER_BINS / (2 * half_range));
}

static inline UNUSED int ruler_bin(const Ruler *ruler, float value) {
  return (int)clamp_float(value * ruler->bins_per_mm + 0.5f * RULER_BINS, 0, RULER_BINS - 1);
}

/* Interval `number` includes everything between `a` and `b`, in either order. */
static inline UNUSED void ruler_mark(Ruler *ruler, unsigned number, float a, float b) {
  for (int bin = ruler_bin(ruler, min_float(a, b)); bin < RULER_BINS; bin++)
    ruler->bins[bin].begun |= (uint64_t)1 << number;
  for (int bin = ruler_bin(ruler, max_float(a, b)); bin >= 0; bin--)
    ruler->bins[bin].not_ended |= (uint64_t)1 << number;
}

/* A bit for each interval that may come within `margin` of the value. */
static inline UNUSED uint64_t ruler_near(const Ruler *ruler, float value, float margin) {
  return ruler->bins[ruler_bin(ruler, value + margin)].begun &
         ruler->bins[ruler_bin(ruler, value - margin)].not_ended;
}

/* Removes the lowest bit of a set that is not empty, and returns its number. */
static inline UNUSED unsigned take_lowest(uint64_t *set) {
  const unsigned number = (unsigned)__builtin_ctzll(*set);
  *set &= *set - 1;
  return number;
}
