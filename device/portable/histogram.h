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

/* Bin 1 + i * y_bins + j is the i-th in x and the j-th in y. Bin 0 takes what is below either
 * range, and NaN; the last takes what else is outside. */
typedef struct {
  uint32_t *bins;
  float x_low, x_bins_per_unit, y_low, y_bins_per_unit;
  int x_bins, y_bins;
} Histogram2d;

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

HOT void histogram_2d_add(Histogram2d histogram, float x, float y) {
  const float i = (x - histogram.x_low) * histogram.x_bins_per_unit;
  const float j = (y - histogram.y_low) * histogram.y_bins_per_unit;
  int bin = 0;
  if (i >= 0 && j >= 0) {
    const bool inside = i < (float)histogram.x_bins && j < (float)histogram.y_bins;
    bin = 1 + (inside ? (int)i * histogram.y_bins + (int)j : histogram.x_bins * histogram.y_bins);
  }
  atomic_add(histogram.bins + bin, 1);
}

HOT void histogram_2d_add_lanes(Histogram2d histogram, vfloat x, vfloat y, vmask mask) {
  const vfloat xs = vfrom_bits(vicompress(vbits(x), mask));
  const vfloat ys = vfrom_bits(vicompress(vbits(y), mask));
  for (int lane = 0; lane < vcount(mask); lane++)
    histogram_2d_add(histogram, LANE(xs, lane), LANE(ys, lane));
}
