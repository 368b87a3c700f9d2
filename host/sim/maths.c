#include "host/sim/maths.h"

#include "base/buffer.h"

#include <string.h>

/* ln 2 and pi/2 in two parts. The first has few bits, so that its multiples are exact. */
static const double LN2_HIGH = 6.93147180369123816490e-01, LN2_LOW = 1.90821492927058770002e-10;
static const double HALF_PI_HIGH = 1.57079632673412561417, HALF_PI_LOW = 6.07710050650619224932e-11;

static uint64_t bits_of(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static double from_bits(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* c[0] + c[1] x + ... for an even count, as two chains in x^2 that the processor can overlap. */
static inline double polynomial(double x, const double *c, int count) {
  const double x2 = x * x;
  double even = c[count - 2], odd = c[count - 1];
#pragma GCC unroll 8
  for (int i = count - 4; i >= 0; i -= 2) {
    even = even * x2 + c[i];
    odd = odd * x2 + c[i + 1];
  }
  return even + x * odd;
}

/* The sum of x^k / (2k + 1): artanh(s) / s for x = s^2, and atan(s) / s for x = -s^2. */
static inline double odd_reciprocal_series(double x) {
  static const double terms[] = {1,        1.0 / 3,  1.0 / 5,  1.0 / 7,  1.0 / 9,
                                 1.0 / 11, 1.0 / 13, 1.0 / 15, 1.0 / 17, 1.0 / 19};
  return polynomial(x, terms, COUNT_OF(terms));
}

double sim_log(double x) {
  /* x = 2^exponent m with m in [sqrt(1/2), sqrt(2)), and log m = 2 artanh((m - 1) / (m + 1)). */
  const uint64_t sqrt_half = 0x3FE6A09E667F3BCD, one = 0x3FF0000000000000;
  const uint64_t shifted = bits_of(sim_max(x, 1e-300)) + (one - sqrt_half);
  const double exponent = (double)((int)(shifted >> 52) - 1023);
  const double m = from_bits((shifted & 0xFFFFFFFFFFFFF) + sqrt_half);
  const double s = (m - 1) / (m + 1);
  return exponent * LN2_HIGH + (2 * s * odd_reciprocal_series(s * s) + exponent * LN2_LOW);
}

double sim_exp(double x) {
  static const double terms[] = {
      1,         1,          1.0 / 2,     1.0 / 6,      1.0 / 24,      1.0 / 120,
      1.0 / 720, 1.0 / 5040, 1.0 / 40320, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800};
  const double clamped = sim_clamp(x, -700, 700);
  const int biased = (int)(clamped * (1 / (LN2_HIGH + LN2_LOW)) + 1023.5);
  const double n = biased - 1023;
  const double r = clamped - n * LN2_HIGH - n * LN2_LOW;
  return polynomial(r, terms, COUNT_OF(terms)) * from_bits((uint64_t)biased << 52);
}

double sim_pow(double base, double exponent) { return sim_exp(exponent * sim_log(base)); }

void sim_sincos(double angle, double *sine, double *cosine) {
  static const double sine_terms[] = {1,
                                      -1.0 / 6,
                                      1.0 / 120,
                                      -1.0 / 5040,
                                      1.0 / 362880,
                                      -1.0 / 39916800,
                                      1.0 / 6227020800.0,
                                      -1.0 / 1307674368000.0};
  static const double cosine_terms[] = {
      1,           -1.0 / 2,       1.0 / 24,        -1.0 / 720,
      1.0 / 40320, -1.0 / 3628800, 1.0 / 479001600, -1.0 / 87178291200.0};
  const int quarters = (int)(angle * (2 / M_PI) + (angle < 0 ? -0.5 : 0.5));
  const double r = angle - quarters * HALF_PI_HIGH - quarters * HALF_PI_LOW;
  const double s = r * polynomial(r * r, sine_terms, COUNT_OF(sine_terms));
  const double c = polynomial(r * r, cosine_terms, COUNT_OF(cosine_terms));
  const double turned[] = {s, c, -s, -c};
  *sine = turned[(unsigned)quarters & 3];
  *cosine = turned[((unsigned)quarters + 1) & 3];
}

double sim_atan2(double y, double x) {
  const double small = sim_min(fabs(x), fabs(y));
  const double large = sim_max(sim_max(fabs(x), fabs(y)), 1e-300);
  /* Halving the angle twice brings its tangent below 0.2. */
  double t = small / large;
  for (int i = 0; i < 2; i++) t /= 1 + sqrt(1 + t * t);
  const double octant = 4 * t * odd_reciprocal_series(-t * t);
  const double quadrant = fabs(y) > fabs(x) ? M_PI / 2 - octant : octant;
  const double half = x < 0 ? M_PI - quadrant : quadrant;
  return y < 0 ? -half : half;
}

double sim_asinh(double x) {
  const double magnitude = sim_log(fabs(x) + sqrt(1 + x * x));
  return x < 0 ? -magnitude : magnitude;
}
