/* The distribution of a residual or a pull, in integers only, so that filling and adding commute.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* Magnitudes from 2^-18 to 2^6 are binned by their leading bits as floats: bins are 0.1 to 0.2%
 * wide. */
enum { MANTISSA_BITS = 9, LOWEST_OCTAVE = -18, N_OCTAVES = 24 };

typedef struct {
  uint64_t entries;
  uint64_t sum, sum_of_squares; /* in fixed point; `sum` is two's complement */
  uint64_t magnitudes[N_OCTAVES << MANTISSA_BITS];
} Distribution;

/* A value beyond the binned range, or NaN, counts as the end of the range. */
void distribution_add(Distribution *distribution, double value);

/* entries, mean, rms (about 0), median_abs, and width: the magnitude that 68.27% stay under, which
 * is sigma for a Gaussian and is not moved by tails. */
json_t *distribution_json(const Distribution *distribution);

/* A number, or null if the denominator is 0. */
json_t *json_ratio(double numerator, uint64_t denominator);

/* Sums of real numbers are kept in units of 2^-24. */
#define FIXED_POINT_ONE 16777216.0
uint64_t to_fixed_point(double value);
double from_fixed_point(uint64_t sum);
