/* The fit of a decay vertex, in information form: each daughter adds what it knows of the position,
 * and one 3 x 3 system is solved. It is linear about the point where the daughters pass closest. */
#pragma once

#include "device/fit/kinematics.h"
#include "device/model/vertices.h"
#include "device/portable/block.h"

/* A vertex has three unknowns, and each line measures two. */
enum { NOTHING_NDF = -3, LINE_NDF = -1, PAIR_NDF = 1 };

/* A track, a photon or a combination, along the line of its momentum. */
typedef struct {
  Trajectory line;
  vfloat p, sum_pt, charge, mass;
} Daughter;

/* The daughters whose own lines are in the fit, and whose momenta it therefore refits. */
enum { REFIT_FIRST = 1, REFIT_SECOND = 2 };

/* Positions are relative to `origin`, which keeps floats precise. */
typedef struct {
  Vector origin, pull;
  Symmetric weight;
  vfloat chi2_at_origin, ndf;
  int refit; /* REFIT_FIRST, REFIT_SECOND, both or neither */
} VertexFit;

HOT bool is_chosen(Selection selection, int row) {
  return selection.rows == 0 || selection.chosen[row]; /* an unconnected one chooses every row */
}

HOT vmask are_chosen(Selection selection, int row, vmask valid) {
  if (selection.rows == 0) return valid;
  return vine(vload_u8(selection.chosen + row, valid), visplat(0));
}

HOT Daughter track_daughter(FittedTracks tracks, vint t, vmask mask) {
  const Daughter track = {
      {vgather(tracks.z, t, mask),
       {vgather(tracks.x, t, mask), vgather(tracks.tx, t, mask), vgather(tracks.var_x, t, mask),
        vgather(tracks.cov_x_tx, t, mask), vgather(tracks.var_tx, t, mask)},
       {vgather(tracks.y, t, mask), vgather(tracks.ty, t, mask), vgather(tracks.var_y, t, mask),
        vgather(tracks.cov_y_ty, t, mask), vgather(tracks.var_ty, t, mask)}},
      vgather(tracks.p, t, mask),
      vgather(tracks.pt, t, mask),
      vgather(tracks.charge, t, mask),
      vsplat(PION_MASS_MEV)};
  return track;
}

typedef struct {
  vfloat distance, z;
} Approach;

/* Where two lines pass closest, from their offset at `z` and their slopes. Parallel ones do at `z`.
 */
HOT Approach closest_approach(vfloat z, vfloat dx, vfloat dy, vfloat tx1, vfloat ty1, vfloat tx2,
                              vfloat ty2) {
  const float max_reach_mm = 1e4f;
  const vfloat dtx = tx1 - tx2, dty = ty1 - ty2;
  const vfloat opening2 = vnorm2(dtx, dty), skew = tx1 * ty2 - ty1 * tx2;
  const vmask parallel = vlt(opening2, vsplat(square(MIN_SLOPE)));
  const vfloat distance2 = vsquare(dx * dty - dy * dtx) / vfma(skew, skew, opening2);
  const vfloat dz = vclamp(-vfma(dx, dtx, dy * dty) / opening2, -max_reach_mm, max_reach_mm);
  const Approach approach = {vsqrt(vselect(parallel, vnorm2(dx, dy), distance2)),
                             vselect(parallel, z, z + dz)};
  return approach;
}

HOT Approach lines_approach(Trajectory a, Trajectory b) {
  return closest_approach(a.z, a.x.position - position_at(b.x, a.z - b.z),
                          a.y.position - position_at(b.y, a.z - b.z), a.x.slope, a.y.slope,
                          b.x.slope, b.y.slope);
}

HOT VertexFit start_vertex(Trajectory line, vfloat z) {
  const vfloat zero = vsplat(0);
  const VertexFit fit = {{position_at(line.x, z - line.z), position_at(line.y, z - line.z), z},
                         {zero, zero, zero},
                         {zero, zero, zero, zero, zero, zero},
                         zero,
                         vsplat(NOTHING_NDF),
                         0};
  return fit;
}

HOT void add_line(VertexFit *fit, Trajectory line) {
  const vfloat dz = fit->origin.z - line.z, tx = line.x.slope, ty = line.y.slope;
  const vfloat wx = 1 / variance_at(line.x, dz), wy = 1 / variance_at(line.y, dz);
  const vfloat dx = position_at(line.x, dz) - fit->origin.x;
  const vfloat dy = position_at(line.y, dz) - fit->origin.y;
  fit->weight.xx += wx;
  fit->weight.yy += wy;
  fit->weight.zz += wx * tx * tx + wy * ty * ty;
  fit->weight.xz -= wx * tx;
  fit->weight.yz -= wy * ty;
  fit->pull.x += wx * dx;
  fit->pull.y += wy * dy;
  fit->pull.z -= wx * dx * tx + wy * dy * ty;
  fit->chi2_at_origin += wx * dx * dx + wy * dy * dy;
  fit->ndf += 2;
}

/* The fitted vertex is one more point on a line, which turns it by as much as its errors allow. */
HOT vfloat slope_through(Projection line, vfloat dz, vfloat position) {
  const vfloat covariance = vfma(dz, line.var_slope, line.covariance);
  return vfma(covariance / variance_at(line, dz), position - position_at(line, dz), line.slope);
}

HOT Daughter refitted(Daughter daughter, Vector vertex) {
  const vfloat dz = vertex.z - daughter.line.z;
  daughter.line.x.slope = slope_through(daughter.line.x, dz, vertex.x);
  daughter.line.y.slope = slope_through(daughter.line.y, dz, vertex.y);
  return daughter;
}

/* An earlier vertex knows all that its own daughters did. */
HOT void add_point(VertexFit *fit, Vector position, Symmetric covariance) {
  const Symmetric weight = inverse(covariance);
  const Vector offset = {position.x - fit->origin.x, position.y - fit->origin.y,
                         position.z - fit->origin.z};
  const Vector pull = times(weight, offset);
  fit->weight.xx += weight.xx, fit->weight.yy += weight.yy, fit->weight.zz += weight.zz;
  fit->weight.xy += weight.xy, fit->weight.xz += weight.xz, fit->weight.yz += weight.yz;
  fit->pull.x += pull.x, fit->pull.y += pull.y, fit->pull.z += pull.z;
  fit->chi2_at_origin += dot(offset, pull);
  fit->ndf += 3;
}

HOT Vector momentum(Daughter daughter) {
  const vfloat tx = daughter.line.x.slope, ty = daughter.line.y.slope;
  const vfloat pz = daughter.p / vsqrt(1 + vnorm2(tx, ty));
  const Vector p = {pz * tx, pz * ty, pz};
  return p;
}

/* The mother, as its flight from a primary vertex needs it. */
typedef struct {
  Vector position, momentum;
  Symmetric covariance;
  vfloat p, mass;
  vfloat tx, ty, var_tx, var_ty;
} Mother;

HOT vint pointed_pv(const Mother *mother, PrimaryVertices pvs, vfloat *ip2) {
  vint pv = visplat(NO_PV);
  *ip2 = vsplat(INFINITY);
  for (int v = 0; v < (int)pvs.rows; v++) {
    const Vector point = {vsplat(pvs.x[v]), vsplat(pvs.y[v]), vsplat(pvs.z[v])};
    const vfloat distance2 = scaled_distance2(point, mother->position, mother->tx, mother->ty);
    pv = viselect(vlt(distance2, *ip2), visplat(v), pv);
    *ip2 = vmin(distance2, *ip2);
  }
  *ip2 /= 1 + vnorm2(mother->tx, mother->ty);
  return pv;
}

/* `c` is the covariance of the flight. The errors of the direction grow along it. */
HOT vfloat flight_ip_chi2(const Mother *mother, Vector flight, Symmetric c) {
  const vfloat tx = mother->tx, ty = mother->ty, dz2 = vsquare(flight.z);
  const vfloat dx = flight.x - tx * flight.z, dy = flight.y - ty * flight.z;
  const vfloat xx = c.xx + tx * (tx * c.zz - 2 * c.xz) + dz2 * mother->var_tx;
  const vfloat yy = c.yy + ty * (ty * c.zz - 2 * c.yz) + dz2 * mother->var_ty;
  const vfloat xy = c.xy + tx * (ty * c.zz - c.yz) - ty * c.xz;
  const vfloat determinant = vmax(xx * yy - xy * xy, vsplat(1e-20f));
  return vclamp((dx * dx * yy - 2 * dx * dy * xy + dy * dy * xx) / determinant, 0, 1e30f);
}

HOT void store_flight(Vertices out, int v, const Mother *mother, PrimaryVertices pvs, vmask valid) {
  vfloat ip2;
  const vint pv = pointed_pv(mother, pvs, &ip2);
  const vmask has_pv = vand(valid, vine(pv, visplat(NO_PV)));
  const Vector origin = pv_position(pvs, pv, has_pv), end = mother->position;
  const Vector flight = {end.x - origin.x, end.y - origin.y, end.z - origin.z};
  const Symmetric own = mother->covariance;
  const Symmetric covariance = {
      own.xx + vgather(pvs.var_x, pv, has_pv),  own.yy + vgather(pvs.var_y, pv, has_pv),
      own.zz + vgather(pvs.var_z, pv, has_pv),  own.xy + vgather(pvs.cov_xy, pv, has_pv),
      own.xz + vgather(pvs.cov_xz, pv, has_pv), own.yz + vgather(pvs.cov_yz, pv, has_pv)};
  const vfloat fd = vmax(vsqrt(dot(flight, flight)), vsplat(1e-9f));
  const vfloat rho = vsqrt(vnorm2(flight.x, flight.y));
  const Vector moment = cross(mother->momentum, flight);
  const vfloat p_across = vsqrt(dot(moment, moment)) / fd;

  const vfloat none = vsplat(WITHOUT_PV);
  const vfloat fd_chi2 = vmax(dot(flight, times(inverse(covariance), flight)), vsplat(0));
  const vfloat dira = dot(mother->momentum, flight) / (mother->p * fd);
  const vfloat corrected_mass = vsqrt(vnorm2(mother->mass, p_across)) + p_across;
  vistore(out.pv + v, pv, valid);
  vstore(out.pv_z + v, vselect(has_pv, origin.z, none), valid);
  vstore(out.ip + v, vselect(has_pv, vsqrt(ip2), none), valid);
  vstore(out.ip_chi2 + v, vselect(has_pv, flight_ip_chi2(mother, flight, covariance), none), valid);
  vstore(out.fd + v, vselect(has_pv, fd, none), valid);
  vstore(out.fd_chi2 + v, vselect(has_pv, fd_chi2, none), valid);
  vstore(out.flight_rho + v, vselect(has_pv, rho, none), valid);
  vstore(out.flight_eta + v, vselect(has_pv, pseudorapidity(flight.z, rho), none), valid);
  vstore(out.dira + v, vselect(has_pv, dira, none), valid);
  vstore(out.corrected_mass + v, vselect(has_pv, corrected_mass, none), valid);
}

/* What an invariant mass needs of a daughter. */
typedef struct {
  Vector direction;
  vfloat p, mass, rest2; /* the last is (mass / p)^2 */
} Motion;

HOT Motion motion_of(Daughter daughter) {
  const Vector p = momentum(daughter);
  const vfloat per_p = 1 / daughter.p;
  const Motion motion = {{p.x * per_p, p.y * per_p, p.z * per_p},
                         daughter.p,
                         daughter.mass,
                         vsquare(daughter.mass / daughter.p)};
  return motion;
}

/* 1 - cos of the opening angle, from the chord between the two directions. */
HOT vfloat opening_versine(Motion a, Motion b) {
  const Vector chord = {a.direction.x - b.direction.x, a.direction.y - b.direction.y,
                        a.direction.z - b.direction.z};
  return 0.5f * dot(chord, chord);
}

/* E1 E2 - p1 p2 is taken in a form that does not cancel at high momentum. */
HOT vfloat combined_mass(Motion a, Motion b) {
  const vfloat rests = vfma(a.rest2, b.rest2, a.rest2 + b.rest2);
  const vfloat excess = a.p * b.p * rests / (1 + vsqrt(1 + rests));
  return vsqrt(vnorm2(a.mass, b.mass) + 2 * vfma(a.p * b.p, opening_versine(a, b), excess));
}

/* The mass is that of the daughters as they were given, on which the search has cut. The refit
 * turns two lines at right angles to their plane, which changes it only in second order. */
HOT void store_momentum(Vertices out, int v, Mother *mother, Daughter a, Daughter b, int refit,
                        vmask valid) {
  const Vector pa = momentum(refit & REFIT_FIRST ? refitted(a, mother->position) : a);
  const Vector pb = momentum(refit & REFIT_SECOND ? refitted(b, mother->position) : b);
  const Vector sum = {pa.x + pb.x, pa.y + pb.y, pa.z + pb.z};
  const vfloat pt = vsqrt(vnorm2(sum.x, sum.y));
  const vfloat a_share2 = vsquare(pa.z / sum.z), b_share2 = vsquare(pb.z / sum.z);
  mother->momentum = sum;
  mother->p = vsqrt(dot(sum, sum));
  mother->mass = combined_mass(motion_of(a), motion_of(b));
  mother->tx = sum.x / sum.z, mother->ty = sum.y / sum.z;
  mother->var_tx = a_share2 * a.line.x.var_slope + b_share2 * b.line.x.var_slope;
  mother->var_ty = a_share2 * a.line.y.var_slope + b_share2 * b.line.y.var_slope;
  vstore(out.versine + v, opening_versine(motion_of(a), motion_of(b)), valid);
  vstore(out.charge + v, a.charge + b.charge, valid);
  vstore(out.p + v, mother->p, valid);
  vstore(out.pt + v, pt, valid);
  vstore(out.sum_pt + v, a.sum_pt + b.sum_pt, valid);
  vstore(out.tx + v, mother->tx, valid);
  vstore(out.ty + v, mother->ty, valid);
  vstore(out.var_tx + v, mother->var_tx, valid);
  vstore(out.var_ty + v, mother->var_ty, valid);
  vstore(out.phi + v, vatan2(sum.y, sum.x), valid);
  vstore(out.eta + v, pseudorapidity(sum.z, pt), valid);
  vstore(out.mass + v, mother->mass, valid);
}

/* Solves the fit, and fills rows v of the vertices but for `first`, `second` and `doca`. */
HOT void store_vertex(Vertices out, int v, const VertexFit *fit, Daughter a, Daughter b,
                      PrimaryVertices pvs, vmask valid) {
  Mother mother;
  mother.covariance = inverse(fit->weight);
  const Vector shift = times(mother.covariance, fit->pull);
  mother.position.x = fit->origin.x + shift.x;
  mother.position.y = fit->origin.y + shift.y;
  mother.position.z = fit->origin.z + shift.z;
  vstore(out.x + v, mother.position.x, valid);
  vstore(out.y + v, mother.position.y, valid);
  vstore(out.z + v, mother.position.z, valid);
  vstore(out.var_x + v, mother.covariance.xx, valid);
  vstore(out.var_y + v, mother.covariance.yy, valid);
  vstore(out.var_z + v, mother.covariance.zz, valid);
  vstore(out.cov_xy + v, mother.covariance.xy, valid);
  vstore(out.cov_xz + v, mother.covariance.xz, valid);
  vstore(out.cov_yz + v, mother.covariance.yz, valid);
  vstore(out.chi2 + v, vmax(fit->chi2_at_origin - dot(shift, fit->pull), vsplat(0)), valid);
  vstore(out.ndf + v, fit->ndf, valid);
  store_momentum(out, v, &mother, a, b, fit->refit, valid);
  store_flight(out, v, &mother, pvs, valid);
}
