#include "host/sim/random.h"

#include "host/sim/maths.h"

/* One step of SplitMix64. */
static uint64_t split_mix(uint64_t *state) {
  uint64_t z = *state += 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return z ^ z >> 31;
}

Random random_seeded(uint64_t seed, uint64_t event) {
  uint64_t state = split_mix(&seed) ^ event;
  state = split_mix(&state);
  Random random = {0};
  for (int i = 0; i < 4; i++) random.state[i] = split_mix(&state);
  return random;
}

double random_between(Random *random, double low, double high) {
  return low + (high - low) * random_uniform(random);
}

uint32_t random_below(Random *random, uint32_t count) {
  return (uint32_t)((random_bits(random) >> 32) * count >> 32);
}

size_t random_choice(Random *random, const double *weights, size_t count) {
  double total = 0;
  for (size_t i = 0; i < count; i++) total += weights[i];
  double left = total * random_uniform(random);
  size_t index = 0;
  while (index + 1 < count && (left -= weights[index]) >= 0) index++;
  return index;
}

/* A point in the unit disc. Returns its squared radius. */
static double point_in_disc(Random *random, double *x, double *y) {
  double r2;
  do {
    *x = 2 * random_uniform(random) - 1;
    *y = 2 * random_uniform(random) - 1;
    r2 = *x * *x + *y * *y;
  } while (r2 >= 1);
  return r2;
}

/* Marsaglia's polar method, which gives two at a time. */
double random_gaussian(Random *random) {
  random->has_spare = !random->has_spare;
  if (!random->has_spare) return random->spare_gaussian;
  double x, y;
  const double r2 = point_in_disc(random, &x, &y);
  const double scale = sqrt(-2 * sim_log(r2) / r2);
  random->spare_gaussian = y * scale;
  return x * scale;
}

double random_exponential(Random *random) { return -sim_log(random_uniform(random)); }

/* Marsaglia and Tsang's method. */
double random_gamma(Random *random, double shape) {
  const double boost = shape < 1 ? sim_pow(random_uniform(random), 1 / shape) : 1;
  const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3, c = 1 / sqrt(9 * d);
  for (;;) {
    const double x = random_gaussian(random), root = 1 + c * x, v = root * root * root;
    if (v > 0 && -random_exponential(random) < x * x / 2 + d * (1 - v + sim_log(v)))
      return boost * d * v;
  }
}

uint32_t random_poisson(Random *random, double mean) {
  /* Count the arrivals in a time `mean`. The time of the n-th is a gamma variable, so a long wait
   * can be taken in leaps; one that overshoots leaves n - 1 uniform arrivals to be sorted out. */
  uint32_t count = 0;
  while (mean > 30) {
    const uint32_t leap = (uint32_t)(mean * 0.75);
    const double time = random_gamma(random, leap);
    if (time > mean) {
      for (uint32_t i = 1; i < leap; i++) count += random_chance(random, mean / time);
      return count;
    }
    count += leap;
    mean -= time;
  }
  double term = sim_exp(-mean), left = random_uniform(random) - term;
  for (uint32_t k = 1; left > 0 && term > 0; k++, count++) {
    term *= mean / k;
    left -= term;
  }
  return count;
}

void random_azimuth(Random *random, double *cosine, double *sine) {
  double x, y;
  const double r2 = point_in_disc(random, &x, &y);
  *cosine = (x * x - y * y) / r2;
  *sine = 2 * x * y / r2;
}
