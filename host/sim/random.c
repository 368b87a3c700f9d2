#include "host/sim/random.h"

#include "device/portable/compiler.h"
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

size_t random_choice_by_sums(Random *random, const double *sums, size_t count) {
  const double drawn = sums[count - 1] * random_uniform(random);
  size_t index = 0;
  for (; count > 1; count -= count / 2)
    index += (sums[index + count / 2 - 1] <= drawn) * (count / 2);
  return index;
}

/* Odd numbers below 2^31. */
static void draw_words(Random *random, int32_t words[RANDOM_STOCK]) {
  for (int i = 0; i < RANDOM_STOCK; i += 2) {
    const uint64_t bits = random_bits(random);
    words[i] = (int32_t)((uint32_t)bits >> 1 | 1);
    words[i + 1] = (int32_t)(bits >> 33 | 1);
  }
}

/* -log(word / 2^31), by the method of sim_log(). */
static __attribute__((noinline)) void stock_exponentials(Random *random) {
  int32_t words[RANDOM_STOCK];
  draw_words(random, words);
  for (int i = 0; i < RANDOM_STOCK; i++) {
    const uint32_t sqrt_half = 0x3F3504F3, one = 0x3F800000;
    const uint32_t shifted = float_bits((float)words[i]) + (one - sqrt_half);
    const float halvings = (float)(127 + 31 - (int32_t)(shifted >> 23));
    const float m = float_from_bits((shifted & 0x7FFFFF) + sqrt_half);
    const float s = (m - 1) / (m + 1), s2 = s * s;
    const float log_m = s * (2 + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7))));
    random->exponential[i] = halvings * (float)M_LN2 - log_m;
  }
  random->exponentials_left = RANDOM_STOCK;
}

/* Series for half the angle, which is then doubled. */
static __attribute__((noinline)) void stock_azimuths(Random *random) {
  int32_t words[RANDOM_STOCK];
  draw_words(random, words);
  for (int i = 0; i < RANDOM_STOCK; i++) {
    const float half = ((float)words[i] * 0x1p-31f - 0.5f) * (float)M_PI, h2 = half * half;
    const float h4 = h2 * h2;
    const float s = half * (1 - h2 * (1.0f / 6) +
                            h4 * (1.0f / 120 - h2 * (1.0f / 5040) + h4 * (1.0f / 362880)));
    const float c =
        1 - h2 * 0.5f +
        h4 * (1.0f / 24 - h2 * (1.0f / 720) + h4 * (1.0f / 40320 - h2 * (1.0f / 3628800)));
    random->cosine[i] = c * c - s * s;
    random->sine[i] = 2 * s * c;
  }
  random->azimuths_left = RANDOM_STOCK;
}

double random_exponential(Random *random) {
  if (random->exponentials_left == 0) stock_exponentials(random);
  return random->exponential[--random->exponentials_left];
}

/* One step of Newton's method gives the pair a length of 1 to 1e-10, which decays need. */
void random_azimuth(Random *random, double *cosine, double *sine) {
  if (random->azimuths_left == 0) stock_azimuths(random);
  const int i = --random->azimuths_left;
  const double c = random->cosine[i], s = random->sine[i], scale = 1.5 - 0.5 * (c * c + s * s);
  *cosine = c * scale;
  *sine = s * scale;
}

/* Box and Muller's method, which gives two at a time. */
double random_gaussian(Random *random) {
  random->has_spare = !random->has_spare;
  if (!random->has_spare) return random->spare_gaussian;
  double cosine, sine;
  random_azimuth(random, &cosine, &sine);
  const double radius = sqrt(2 * random_exponential(random));
  random->spare_gaussian = radius * sine;
  return radius * cosine;
}

/* Marsaglia and Tsang's method, whose first test mostly spares the logarithm. */
double random_gamma(Random *random, double shape) {
  const double boost = shape < 1 ? sim_exp(-random_exponential(random) / shape) : 1;
  const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3, c = 1 / sqrt(9 * d);
  for (;;) {
    const double x = random_gaussian(random), root = 1 + c * x, v = root * root * root;
    const double drawn = random_exponential(random);
    if (v > 0 && (drawn * (1 - 0.0331 * x * x * x * x) > 0.0331 * x * x * x * x ||
                  -drawn < x * x / 2 + d * (1 - v + sim_log(v))))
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
