/* Counters and histograms that kernels fill. They hold whole numbers, so they too are the same on
 * every back end. Any thread may fill them at any time. */
#pragma once

#include "device/portable/block.h"

typedef uint32_t *Counter;

/* Bin 0 takes what is below the range, and NaN; bin n_bins + 1 takes what is above. */
typedef struct {
  uint32_t *bins;
  float low, bins_per_unit;
  int n_bins;
} Histogram;

HOT void counter_add(Counter counter, uint32_t amount) { atomic_add(counter, amount); }

HOT void histogram_add(Histogram histogram, float x) {
  const float place = (x - histogram.low) * histogram.bins_per_unit + 1;
  atomic_add(histogram.bins + (int)clamp_float(place, 0, (float)(histogram.n_bins + 1)), 1);
}

/* For a histogram with a bin for each whole number from 0, which `number` must be one of. */
HOT void histogram_add_count(Histogram histogram, int number, uint32_t count) {
  atomic_add(histogram.bins + 1 + number, count);
}

HOT void histogram_add_lanes(Histogram histogram, vfloat x, vmask mask) {
  const vfloat values = vfrom_bits(vicompress(vbits(x), mask));
  for (int lane = 0; lane < vcount(mask); lane++) histogram_add(histogram, LANE(values, lane));
}

/* One entry for the block. All threads call it. */
HOT void histogram_add_once(Histogram histogram, float x) {
  if (thread_index() == 0) histogram_add(histogram, x);
}
