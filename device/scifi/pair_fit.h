/* Part of pairs.c: the fit of two seeds to a decay near one plane of the magnet.
 *
 * A track is its seed's straight line, plus a deflection in proportion to its q/p. The unknowns are
 * the scales of the two q/p, and the step from the plane to the vertex. Six things should be 0:
 * each scale less 1, the tracks' distance in x and in y, and in x and in y the angle between their
 * total momentum and the line from the origin. */
#pragma once

#define POINTING_ERROR 1e-3f /* rad */
#define MIN_SCALE 0.2f
enum { FIT_ROUNDS = 3 };

/* A track at a plane. The deflections are for a scale of 1, and `turn` is that of tx over 1 mm. */
typedef struct {
  vfloat x, y, tx, ty;
  vfloat dx, dy, dtx, dty, turn;
  vfloat q_over_p, scale_weight;
} Leg;

typedef struct {
  vfloat x, y, tx, ty;
  vfloat x_per_scale, tx_per_scale, turn;
} Place;

HOT Place place_of(const Leg *leg, vfloat scale, vfloat dz) {
  const vfloat dtx = leg->dtx + leg->turn * dz, dx = leg->dx + 0.5f * (leg->dtx + dtx) * dz;
  const vfloat ty = leg->ty + scale * leg->dty;
  const Place place = {leg->x + leg->tx * dz + scale * dx,
                       leg->y + scale * leg->dy + ty * dz,
                       leg->tx + scale * dtx,
                       ty,
                       dx,
                       dtx,
                       scale * leg->turn};
  return place;
}

/* The normal equations. A Vector's x and y are the two scales, and its z is the step. */
typedef struct {
  Symmetric weight;
  Vector pull;
  vfloat chi2;
} Equations;

HOT void add_residual(Equations *e, vfloat residual, vfloat weight, vfloat per_first,
                      vfloat per_second, vfloat per_z) {
  const Vector w = {weight * per_first, weight * per_second, weight * per_z};
  e->weight.xx += w.x * per_first, e->weight.yy += w.y * per_second, e->weight.zz += w.z * per_z;
  e->weight.xy += w.x * per_second, e->weight.xz += w.x * per_z, e->weight.yz += w.y * per_z;
  e->pull.x -= w.x * residual, e->pull.y -= w.y * residual, e->pull.z -= w.z * residual;
  e->chi2 += weight * vsquare(residual);
}

HOT Equations equations_at(const Leg *first, const Leg *second, float plane_z, Vector at) {
  const vfloat zero = vsplat(0), one = vsplat(1), z = plane_z + at.z;
  const Place a = place_of(first, at.x, at.z), b = place_of(second, at.y, at.z);
  const vfloat per_pa = vabs(first->q_over_p) * at.x, per_pb = vabs(second->q_over_p) * at.y;
  Equations e = {{zero, zero, zero, zero, zero, zero}, {zero, zero, zero}, zero};
  add_residual(&e, at.x - 1, first->scale_weight, one, zero, zero);
  add_residual(&e, at.y - 1, second->scale_weight, zero, one, zero);
  const vfloat opening_x = a.tx - b.tx, opening_y = a.ty - b.ty;
  add_residual(&e, a.x - b.x, 1 / (x_variance(per_pa, z) + x_variance(per_pb, z)), a.x_per_scale,
               -b.x_per_scale, opening_x);
  add_residual(&e, a.y - b.y, 1 / (y_variance(per_pa, z) + y_variance(per_pb, z)), first->dy,
               -second->dy, opening_y);

  const vfloat share = per_pb / (per_pa + per_pb), rest = 1 - share; /* of the momentum */
  const vfloat share_per_a = -share * rest / at.x, share_per_b = share * rest / at.y;
  const vfloat per_z = 1 / z, weight = vsplat(1 / square(POINTING_ERROR));
  const vfloat miss_x = share * (a.tx - a.x * per_z) + rest * (b.tx - b.x * per_z);
  const vfloat miss_y = share * (a.ty - a.y * per_z) + rest * (b.ty - b.y * per_z);
  add_residual(&e, miss_x, weight,
               share * (a.tx_per_scale - a.x_per_scale * per_z) + share_per_a * opening_x,
               rest * (b.tx_per_scale - b.x_per_scale * per_z) + share_per_b * opening_x,
               share * a.turn + rest * b.turn);
  add_residual(&e, miss_y, weight, share_per_a * opening_y, share_per_b * opening_y, zero);
  return e;
}

typedef struct {
  vfloat first_q_over_p, second_q_over_p, z, var_z, chi2;
  vfloat radius2; /* of the vertex, from the z axis */
} PairFit;

/* Gauss-Newton steps, which stay within reach of the plane. The chi2 is that at the last point. */
HOT PairFit fit_pair(const Leg *first, const Leg *second, float plane_z) {
  const float reach = 0.5f * BACKWARD_STEP_MM;
  Vector at = {vsplat(1), vsplat(1), vsplat(0)};
  for (int round = 0;; round++) {
    const Equations e = equations_at(first, second, plane_z, at);
    const Symmetric covariance = inverse(e.weight);
    if (round == FIT_ROUNDS) {
      const Place vertex = place_of(first, at.x, at.z);
      const PairFit fit = {first->q_over_p * at.x,
                           second->q_over_p * at.y,
                           plane_z + at.z,
                           vclamp(covariance.zz, 1, 1e8f),
                           e.chi2,
                           vnorm2(vertex.x, vertex.y)};
      return fit;
    }
    /* Where the step in z is cut short, the scales go only as far as suits that z. */
    const Vector step = times(covariance, e.pull);
    const vfloat dz = vclamp(at.z + step.z, -reach, reach),
                 lost = (at.z + step.z - dz) / covariance.zz;
    at.x = vclamp(at.x + step.x - lost * covariance.xz, MIN_SCALE, 1 / MIN_SCALE);
    at.y = vclamp(at.y + step.y - lost * covariance.yz, MIN_SCALE, 1 / MIN_SCALE);
    at.z = dz;
  }
}
