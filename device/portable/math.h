/* Elementary functions with the same bits on every target, which no vendor's library promises.
 * They have no branches, so that a loop over lanes becomes vector code. Errors are below 3e-7,
 * relative for exp and absolute (or relative, if that is looser) for the others. */
#pragma once

#include "device/portable/compiler.h"

#define PI 3.14159265f
#define LN_2 0.693147181f

DEVICE float square(float x) { return x * x; }

/* The natural logarithm. Arguments below 1e-37 count as 1e-37. */
HOT float portable_log(float x) {
  /* x = 2^exponent m with m in [sqrt(1/2), sqrt(2)), and log m = 2 artanh((m - 1) / (m + 1)). */
  const uint32_t sqrt_half = 0x3F3504F3;
  const uint32_t shifted = float_bits(max_float(x, 1e-37f)) + (0x3F800000 - sqrt_half);
  const float exponent = (float)((int32_t)(shifted >> 23) - 127);
  const float m = float_from_bits((shifted & 0x7FFFFF) + sqrt_half);
  const float s = (m - 1) / (m + 1), s2 = s * s;
  const float series = fmaf(s2, fmaf(s2, fmaf(s2, 2.0f / 7, 2.0f / 5), 2.0f / 3), 2);
  return fmaf(exponent, LN_2, s * series);
}

/* The exponential. Arguments are clamped to [-87, 88]. */
HOT float portable_exp(float x) {
  const float clamped = clamp_float(x, -87, 88);
  const int32_t biased = (int32_t)fmaf(clamped, 1 / LN_2, 127.5f);
  const float n = (float)(biased - 127);
  const float r = fmaf(n, 2.12194440e-4f, fmaf(n, -0.693359375f, clamped)); /* ln 2 in two parts */
  const float tail = fmaf(r, fmaf(r, fmaf(r, 1.0f / 720, 1.0f / 120), 1.0f / 24), 1.0f / 6);
  return fmaf(r, fmaf(r, fmaf(r, tail, 0.5f), 1), 1) * float_from_bits((uint32_t)biased << 23);
}

/* The angle of (x, y), from -pi to pi; 0 at the origin. */
HOT float portable_atan2(float y, float x) {
  const float small = min_float(fabsf(x), fabsf(y));
  const float large = max_float(max_float(fabsf(x), fabsf(y)), 1e-37f);
  const bool past_eighth = small > 0.414213562f * large; /* then turn back by pi/4 */
  const float t = (past_eighth ? small - large : small) / (past_eighth ? small + large : large);
  const float t2 = t * t;
  const float tail = fmaf(t2, fmaf(t2, 8.05374450e-2f, -0.138776856f), 0.199777106f);
  const float octant = fmaf(fmaf(t2, tail, -0.333329492f) * t2, t, t) + (past_eighth ? PI / 4 : 0);
  const float quadrant = fabsf(y) > fabsf(x) ? PI / 2 - octant : octant;
  const float half = x < 0 ? PI - quadrant : quadrant;
  return y < 0 ? -half : half;
}
