/* The simulator's elementary functions. They use only IEEE arithmetic, so that a seed gives the
 * same bytes on every machine, which libm does not promise. Errors are below 1e-13. sqrt, floor and
 * fabs are exact, and may be taken from libm. */
#pragma once

#include <math.h>

static inline __attribute__((unused)) double sim_square(double x) { return x * x; }
static inline __attribute__((unused)) double sim_min(double a, double b) { return a < b ? a : b; }
static inline __attribute__((unused)) double sim_max(double a, double b) { return a > b ? a : b; }
static inline __attribute__((unused)) double sim_clamp(double x, double low, double high) {
  return sim_min(sim_max(x, low), high); /* NaN gives `low` */
}

/* Arguments below 1e-300 count as 1e-300. */
double sim_log(double x);

/* Arguments are clamped to [-700, 700]. */
double sim_exp(double x);

/* For a positive base. */
double sim_pow(double base, double exponent);

/* For |angle| up to a few hundred radians. */
void sim_sincos(double angle, double *sine, double *cosine);

/* The angle of (x, y), from -pi to pi; 0 at the origin. */
double sim_atan2(double y, double x);

double sim_asinh(double x);
