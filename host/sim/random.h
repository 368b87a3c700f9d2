/* Random numbers that are the same on every machine. Each event has its own generator, so that the
 * output does not depend on which thread made it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RANDOM_STOCK = 32 };

typedef struct {
  uint64_t state[4]; /* xoshiro256++, by Blackman and Vigna */
  double spare_gaussian;
  bool has_spare;
  /* These are made many at a time, which the compiler turns into vector code. */
  int exponentials_left, azimuths_left;
  float exponential[RANDOM_STOCK], cosine[RANDOM_STOCK], sine[RANDOM_STOCK];
} Random;

Random random_seeded(uint64_t seed, uint64_t event);

static inline __attribute__((unused)) uint64_t random_bits(Random *random) {
  uint64_t *s = random->state;
  const uint64_t sum = s[0] + s[3], result = (sum << 23 | sum >> 41) + s[0], shifted = s[1] << 17;
  s[2] ^= s[0];
  s[3] ^= s[1];
  s[1] ^= s[2];
  s[0] ^= s[3];
  s[2] ^= shifted;
  s[3] = s[3] << 45 | s[3] >> 19;
  return result;
}

/* Between 0 and 1, and never either. */
static inline __attribute__((unused)) double random_uniform(Random *random) {
  return ((double)(int64_t)(random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

static inline __attribute__((unused)) bool random_chance(Random *random, double probability) {
  return random_uniform(random) < probability;
}

double random_between(Random *random, double low, double high);

/* From 0 to count - 1. */
uint32_t random_below(Random *random, uint32_t count);

/* An index, with a probability in proportion to its weight. */
size_t random_choice(Random *random, const double *weights, size_t count);

/* The same from the running sums of the weights, which is quicker. */
size_t random_choice_by_sums(Random *random, const double *sums, size_t count);

/* Mean 0 and width 1. */
double random_gaussian(Random *random);

/* Mean 1, in steps of 1e-7 or so. */
double random_exponential(Random *random);

/* Mean and variance both equal to `shape`. */
double random_gamma(Random *random, double shape);

uint32_t random_poisson(Random *random, double mean);

/* The cosine and sine of a uniform angle. */
void random_azimuth(Random *random, double *cosine, double *sine);
