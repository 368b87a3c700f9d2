/* Finds which of up to 64 intervals of one coordinate may hold a value, without trying them all. */
#pragma once

#include "device/portable/compiler.h"
#include "host/sim/maths.h"

enum { RULER_BINS = 128 };

/* Zero-initialise it. Values beyond its range count as in the first or last bin. */
typedef struct {
  double bins_per_mm;
  uint64_t bins[RULER_BINS]; /* bit i: interval i reaches into this bin */
} Ruler;

static inline UNUSED void ruler_set_range(Ruler *ruler, double half_range) {
  ruler->bins_per_mm = RULER_BINS / (2 * half_range);
}

static inline UNUSED int ruler_bin(const Ruler *ruler, double value) {
  return (int)sim_clamp(value * ruler->bins_per_mm + 0.5 * RULER_BINS, 0, RULER_BINS - 1);
}

/* Interval `number` includes everything between `a` and `b`, in either order. */
static inline UNUSED void ruler_mark(Ruler *ruler, unsigned number, double a, double b) {
  for (int bin = ruler_bin(ruler, sim_min(a, b)); bin <= ruler_bin(ruler, sim_max(a, b)); bin++)
    ruler->bins[bin] |= (uint64_t)1 << number;
}

/* A bit for each interval that may come within `margin` of the value. */
static inline UNUSED uint64_t ruler_near(const Ruler *ruler, double value, double margin) {
  uint64_t near = 0;
  const int last = ruler_bin(ruler, value + margin);
  for (int bin = ruler_bin(ruler, value - margin); bin <= last; bin++) near |= ruler->bins[bin];
  return near;
}

/* Removes the lowest bit of a set that is not empty, and returns its number. */
static inline UNUSED unsigned take_lowest(uint64_t *set) {
  const unsigned number = (unsigned)__builtin_ctzll(*set);
  *set &= *set - 1;
  return number;
}
