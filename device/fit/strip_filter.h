/* A Kalman filter for layers of strips or fibres, each of which measures x - dx_dy y.
 *
 * Its state is the track's offset from a reference path that already has the field's bending in it.
 * Offsets are small, so between layers they move in straight lines. */
#pragma once

#include "device/portable/vector.h"

enum { OFF_X, OFF_TX, OFF_Y, OFF_TY, OFFSETS };

/* `cov` has the lower triangle. */
typedef struct {
  vfloat off[OFFSETS], cov[OFFSETS][OFFSETS];
  vfloat chi2, hits, outliers;
  vmask after_outlier; /* the last hit was one */
} StripFilter;

/* The covariance of a position and its slope. */
typedef struct {
  vfloat position, mixed, slope;
} Spread;

HOT Spread moved_spread(Spread s, vfloat dz) {
  const vfloat mixed = vfma(dz, s.slope, s.mixed);
  const Spread moved = {vfma(dz, s.mixed + mixed, s.position), mixed, s.slope};
  return moved;
}

/* After a random kick of this variance, which was `distance` ago. */
HOT Spread kicked(Spread s, vfloat variance, float distance) {
  const Spread wider = {vfma(variance, vsplat(square(distance)), s.position),
                        vfma(variance, vsplat(distance), s.mixed), s.slope + variance};
  return wider;
}

/* `axis` is OFF_X or OFF_Y. */
HOT Spread spread_of(const StripFilter *f, int axis) {
  const Spread s = {f->cov[axis][axis], f->cov[axis + 1][axis], f->cov[axis + 1][axis + 1]};
  return s;
}

HOT void set_spread(StripFilter *f, int axis, Spread s) {
  f->cov[axis][axis] = s.position;
  f->cov[axis + 1][axis] = s.mixed;
  f->cov[axis + 1][axis + 1] = s.slope;
}

/* On the reference path. */
HOT StripFilter start_strip_filter(Spread x, Spread y) {
  StripFilter f;
  UNROLL for (int i = 0; i < OFFSETS; i++) {
    f.off[i] = vsplat(0);
    UNROLL for (int j = 0; j < OFFSETS; j++) f.cov[i][j] = vsplat(0);
  }
  set_spread(&f, OFF_X, x);
  set_spread(&f, OFF_Y, y);
  f.chi2 = f.hits = f.outliers = vsplat(0);
  f.after_outlier = vnot(vall());
  return f;
}

HOT void move_filter(StripFilter *f, vfloat dz) {
  f->off[OFF_X] = vfma(dz, f->off[OFF_TX], f->off[OFF_X]);
  f->off[OFF_Y] = vfma(dz, f->off[OFF_TY], f->off[OFF_Y]);
  set_spread(f, OFF_X, moved_spread(spread_of(f, OFF_X), dz));
  set_spread(f, OFF_Y, moved_spread(spread_of(f, OFF_Y), dz));
  vfloat *y = f->cov[OFF_Y], *ty = f->cov[OFF_TY];
  y[OFF_TX] = vfma(dz, ty[OFF_TX], y[OFF_TX]);
  y[OFF_X] = vfma(dz, y[OFF_TX] + ty[OFF_X], y[OFF_X]);
  ty[OFF_X] = vfma(dz, ty[OFF_TX], ty[OFF_X]);
}

/* A hit is an outlier if it would add more than `max_chi2`, and then adds just that. It may as well
 * be the first hit after a hard scatter, so the slopes are opened for the next one, which is taken
 * in any case. */
typedef struct {
  vfloat hit_variance, kick_variance; /* the latter of the slopes, in one layer */
  float max_chi2;
} StripErrors;

#define HARD_KICK_FACTOR 10.0f /* on the variance */

/* Adds the hit, whose `residual` is from the reference path, and then the layer's scattering. */
HOT void cross_layer(StripFilter *f, vfloat residual, vfloat dx_dy, vmask has_hit,
                     const StripErrors *errors) {
  vfloat with_hit[OFFSETS];
  UNROLL for (int i = 0; i < OFFSETS; i++) {
    const vfloat with_y = i < OFF_Y ? f->cov[OFF_Y][i] : f->cov[i][OFF_Y];
    with_hit[i] = vfma(-dx_dy, with_y, f->cov[i][OFF_X]);
  }
  const vfloat miss = residual - vfma(-dx_dy, f->off[OFF_Y], f->off[OFF_X]);
  const vfloat variance = vfma(-dx_dy, with_hit[OFF_Y], with_hit[OFF_X] + errors->hit_variance);
  const vfloat full_weight = 1 / variance, most = vsplat(errors->max_chi2);
  const vfloat chi2 = miss * miss * full_weight;
  const vmask is_far = vgt(miss * miss, most * variance); /* need not wait for the division */
  const vmask outlier = vand(vand(has_hit, vnot(f->after_outlier)), is_far);
  const vfloat weight = vselect(vand(has_hit, vnot(outlier)), full_weight, vsplat(0));
  UNROLL for (int i = 0; i < OFFSETS; i++) {
    const vfloat gain = with_hit[i] * weight;
    f->off[i] = vfma(gain, miss, f->off[i]);
    UNROLL for (int j = 0; j <= i; j++) f->cov[i][j] = vfma(-gain, with_hit[j], f->cov[i][j]);
  }
  f->chi2 += vselect(outlier, most, vselect(has_hit, chi2, vsplat(0)));
  f->hits += vselect(has_hit, vsplat(1), vsplat(0));
  f->outliers += vselect(outlier, vsplat(1), vsplat(0));
  f->after_outlier = vor(outlier, vand(f->after_outlier, vnot(has_hit)));
  const vfloat kick = errors->kick_variance * vselect(outlier, vsplat(HARD_KICK_FACTOR), vsplat(1));
  f->cov[OFF_TX][OFF_TX] += kick;
  f->cov[OFF_TY][OFF_TY] += kick;
}
