/* Straight lines near the beam, and how they pass primary vertices. Units are mm and MeV. */
#pragma once

#include "device/model/fitted_tracks.h"
#include "device/model/pv.h"
#include "device/portable/vector.h"

#define MIN_SLOPE 1e-6f /* keeps the pseudorapidity of a line along the beam finite */

typedef struct {
  vfloat x, y, z;
} Vector;

/* A symmetric 3 x 3 matrix. */
typedef struct {
  vfloat xx, yy, zz, xy, xz, yz;
} Symmetric;

/* One projection of a line. */
typedef struct {
  vfloat position, slope, var_position, covariance, var_slope;
} Projection;

typedef struct {
  vfloat z;
  Projection x, y;
} Trajectory;

HOT vfloat dot(Vector a, Vector b) { return vfma(a.x, b.x, vfma(a.y, b.y, a.z * b.z)); }

HOT Vector cross(Vector a, Vector b) {
  const Vector product = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  return product;
}

HOT Vector times(Symmetric m, Vector v) {
  const Vector x = {m.xx, m.xy, m.xz}, y = {m.xy, m.yy, m.yz}, z = {m.xz, m.yz, m.zz};
  const Vector product = {dot(x, v), dot(y, v), dot(z, v)};
  return product;
}

/* Of a positive definite matrix. One that rounding has made singular gives large finite numbers. */
HOT Symmetric inverse(Symmetric m) {
  /* Eliminates x, then y: each pivot is positive, and nothing is cubed. */
  const vfloat per_x = 1 / vmax(m.xx, vsplat(1e-20f)), yx = m.xy * per_x, zx = m.xz * per_x;
  const vfloat per_y = 1 / vmax(m.yy - yx * m.xy, vmax(m.yy * 1e-6f, vsplat(1e-20f)));
  const vfloat yz = m.yz - yx * m.xz, zy = yz * per_y;
  const vfloat per_z = 1 / vmax(m.zz - zx * m.xz - zy * yz, vmax(m.zz * 1e-6f, vsplat(1e-20f)));
  const vfloat corner = zy * yx - zx;
  const Symmetric result = {per_x + yx * yx * per_y + corner * corner * per_z,
                            per_y + zy * zy * per_z,
                            per_z,
                            -yx * per_y - corner * zy * per_z,
                            corner * per_z,
                            -zy * per_z};
  return result;
}

/* `along` and `across` are a direction's components along and across the beam. */
HOT vfloat pseudorapidity(vfloat along, vfloat across) {
  const vfloat ratio = vabs(along) / vmax(across, vmax(vabs(along) * MIN_SLOPE, vsplat(1e-20f)));
  const vfloat eta = vlog(ratio + vsqrt(vfma(ratio, ratio, vsplat(1))));
  return vselect(vlt(along, vsplat(0)), -eta, eta);
}

HOT vfloat position_at(Projection line, vfloat dz) { return vfma(dz, line.slope, line.position); }

HOT vfloat variance_at(Projection line, vfloat dz) {
  const vfloat variance =
      vfma(dz, vfma(dz, line.var_slope, 2 * line.covariance), line.var_position);
  return vmax(variance, vsplat(1e-8f)); /* against rounding */
}

HOT Vector pv_position(PrimaryVertices pvs, vint v, vmask mask) {
  const Vector position = {vgather(pvs.x, v, mask), vgather(pvs.y, v, mask),
                           vgather(pvs.z, v, mask)};
  return position;
}

/* distance2_to_line() times the square of the direction (tx, ty, 1), which spares a division. */
HOT vfloat scaled_distance2(Vector point, Vector on, vfloat tx, vfloat ty) {
  const vfloat dx = vfma(point.z - on.z, tx, on.x - point.x);
  const vfloat dy = vfma(point.z - on.z, ty, on.y - point.y);
  return vnorm2(dx, dy) + vsquare(dx * ty - dy * tx);
}

/* The square of the distance between a point and the line through `on` with these slopes. */
HOT vfloat distance2_to_line(Vector point, Vector on, vfloat tx, vfloat ty) {
  return scaled_distance2(point, on, tx, ty) / (1 + vnorm2(tx, ty));
}

/* The squared significance of the line's distance from primary vertex v, with the errors of both.
 */
HOT vfloat ip_chi2(Trajectory line, PrimaryVertices pvs, int v) {
  const vfloat dz = pvs.z[v] - line.z, tx = line.x.slope, ty = line.y.slope;
  const vfloat dx = position_at(line.x, dz) - pvs.x[v], dy = position_at(line.y, dz) - pvs.y[v];
  const vfloat xx =
      variance_at(line.x, dz) + pvs.var_x[v] + tx * (tx * pvs.var_z[v] - 2 * pvs.cov_xz[v]);
  const vfloat yy =
      variance_at(line.y, dz) + pvs.var_y[v] + ty * (ty * pvs.var_z[v] - 2 * pvs.cov_yz[v]);
  const vfloat xy = pvs.cov_xy[v] + tx * (ty * pvs.var_z[v] - pvs.cov_yz[v]) - ty * pvs.cov_xz[v];
  return (dx * dx * yy - 2 * dx * dy * xy + dy * dy * xx) / vmax(xx * yy - xy * xy, vsplat(1e-20f));
}

/* Fills rows t of a table of fitted tracks, but for the columns that describe the fit itself. */
HOT void store_track(FittedTracks tracks, int t, Trajectory line, vfloat q_over_p,
                     PrimaryVertices pvs, vmask valid) {
  vstore(tracks.x + t, line.x.position, valid);
  vstore(tracks.y + t, line.y.position, valid);
  vstore(tracks.z + t, line.z, valid);
  vstore(tracks.tx + t, line.x.slope, valid);
  vstore(tracks.ty + t, line.y.slope, valid);
  vstore(tracks.var_x + t, line.x.var_position, valid);
  vstore(tracks.cov_x_tx + t, line.x.covariance, valid);
  vstore(tracks.var_tx + t, line.x.var_slope, valid);
  vstore(tracks.var_y + t, line.y.var_position, valid);
  vstore(tracks.cov_y_ty + t, line.y.covariance, valid);
  vstore(tracks.var_ty + t, line.y.var_slope, valid);

  const float max_p_mev = 1e7f; /* above the beam's, for a track that does not bend at all */
  const vfloat p = 1 / vmax(vabs(q_over_p), vsplat(1 / max_p_mev));
  const vfloat slope2 = vnorm2(line.x.slope, line.y.slope);
  vstore(tracks.charge + t, vselect(vlt(q_over_p, vsplat(0)), vsplat(-1), vsplat(1)), valid);
  vstore(tracks.p + t, p, valid);
  vstore(tracks.pt + t, p * vsqrt(slope2 / (1 + slope2)), valid);
  vstore(tracks.eta + t, pseudorapidity(vsplat(1), vsqrt(slope2)), valid);
  vstore(tracks.phi + t, vatan2(line.y.slope, line.x.slope), valid);

  vint pv = visplat(NO_PV);
  vfloat least = vsplat(INFINITY);
  for (int v = 0; v < (int)pvs.rows; v++) {
    const vfloat chi2 = ip_chi2(line, pvs, v);
    pv = viselect(vlt(chi2, least), visplat(v), pv);
    least = vmin(chi2, least);
  }
  const vmask has_pv = vand(valid, vine(pv, visplat(NO_PV)));
  const Vector origin = pv_position(pvs, pv, has_pv),
               on = {line.x.position, line.y.position, line.z};
  const vfloat ip = vsqrt(distance2_to_line(origin, on, line.x.slope, line.y.slope));
  vistore(tracks.pv + t, pv, valid);
  vstore(tracks.pv_z + t, vselect(has_pv, origin.z, vsplat(WITHOUT_PV)), valid);
  vstore(tracks.ip + t, vselect(has_pv, ip, vsplat(WITHOUT_PV)), valid);
  vstore(tracks.ip_chi2 + t, vselect(has_pv, least, vsplat(WITHOUT_PV)), valid);
}
