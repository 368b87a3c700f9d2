#include "host/checker/distribution.h"

#include "device/portable/compiler.h"

#define ONE_SIGMA_SHARE 0.6827
enum {
  FLOAT_MANTISSA_BITS = 23,
  FLOAT_BIAS = 127,
  DROPPED_BITS = FLOAT_MANTISSA_BITS - MANTISSA_BITS
};
enum {
  FIRST_BIN = (FLOAT_BIAS + LOWEST_OCTAVE) << MANTISSA_BITS,
  N_BINS = N_OCTAVES << MANTISSA_BITS
};

uint64_t to_fixed_point(double value) { return (uint64_t)llrint(value * FIXED_POINT_ONE); }

double from_fixed_point(uint64_t sum) { return (double)(int64_t)sum / FIXED_POINT_ONE; }

json_t *json_ratio(double numerator, uint64_t denominator) {
  return denominator ? json_real(numerator / (double)denominator) : json_null();
}

static double lower_edge(int bin) { return float_from_bits((FIRST_BIN + bin) << DROPPED_BITS); }

void distribution_add(Distribution *distribution, double value) {
  const double largest = lower_edge(N_BINS - 1);
  if (!(fabs(value) < largest)) value = value < 0 ? -largest : largest;
  const int bin = (int)(float_bits((float)fabs(value)) >> DROPPED_BITS) - FIRST_BIN;
  distribution->magnitudes[max_int(bin, 0)]++;
  distribution->entries++;
  distribution->sum += to_fixed_point(value);
  distribution->sum_of_squares += to_fixed_point(value * value);
}

/* The magnitude with `rank` smaller ones, taking the entries of a bin as evenly spread. */
static double magnitude_at(const Distribution *distribution, double rank) {
  int bin = 0;
  while (rank >= (double)distribution->magnitudes[bin])
    rank -= (double)distribution->magnitudes[bin++];
  const double place = (rank + 0.5) / (double)distribution->magnitudes[bin];
  return lower_edge(bin) + place * (lower_edge(bin + 1) - lower_edge(bin));
}

static json_t *quantile(const Distribution *distribution, double share) {
  if (!distribution->entries) return json_null();
  const double rank = share * (double)(distribution->entries - 1);
  const double low = magnitude_at(distribution, floor(rank)),
               high = magnitude_at(distribution, ceil(rank));
  return json_real(low + (rank - floor(rank)) * (high - low));
}

json_t *distribution_json(const Distribution *distribution) {
  const uint64_t entries = distribution->entries;
  const double squares = from_fixed_point(distribution->sum_of_squares);
  json_t *figures = json_object();
  json_object_set_new(figures, "entries", json_integer((json_int_t)entries));
  json_object_set_new(figures, "mean", json_ratio(from_fixed_point(distribution->sum), entries));
  json_object_set_new(figures, "rms",
                      entries ? json_real(sqrt(squares / (double)entries)) : json_null());
  json_object_set_new(figures, "median_abs", quantile(distribution, 0.5));
  json_object_set_new(figures, "width", quantile(distribution, ONE_SIGMA_SHARE));
  return figures;
}
