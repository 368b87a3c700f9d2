/* The fit of the hits that a track has found in its road, and what a ghost network is told of it.
 */
#pragma once

#include "device/fit/kinematics.h"
#include "device/model/network.h"
#include "device/ut/windows.h"

/* A straight line's offsets from the road, as (x, y, tx) at the UT's middle, and how well they fit.
 */
typedef struct {
  Vector offset;
  vfloat hits_chi2;
} UtFit;

/* The hits and the road's own expectation, by least squares. */
HOT UtFit fit_hits(const HitIndex *hits, const UtGeometry *geometry, Road road, HitWords words,
                   vmask live) {
  const UtState s = road.state;
  const vfloat zero = vsplat(0), per_hit = 1 / hit_variance(s.curvature), per_tx = 1 / road.var_tx;
  Symmetric m = {1 / road.var_x + vsquare(road.lever) * per_tx,
                 1 / road.var_y,
                 per_tx,
                 zero,
                 -road.lever * per_tx,
                 zero};
  Vector pull = {zero, zero, zero};
  vfloat dz[UT_LAYERS], residual[UT_LAYERS], weight[UT_LAYERS];
  UtFit fit;
  fit.hits_chi2 = zero;
  UNROLL for (int layer = 0; layer < UT_LAYERS; layer++) {
    const vint row = hit_in_layer(words, layer);
    const vmask found = is_hit(row, live);
    const float stereo = -geometry->layer_dx_dy[layer];
    const vfloat z = dz[layer] =
        vgather(hits->dz, row, found) + (geometry->layer_z[layer] - UT_MIDDLE_Z_MM);
    const vfloat x = s.x + z * (s.tx + z * s.curvature * (UT_FIELD_MEV_PER_MM / 2));
    const vfloat r = residual[layer] = vgather(hits->x, row, found) - x - stereo * (s.y + z * s.ty);
    const vfloat w = weight[layer] = vselect(found, per_hit, zero);
    m.xx += w;
    m.yy += w * square(stereo);
    m.zz += w * z * z;
    m.xy += w * stereo;
    m.xz += w * z;
    m.yz += w * z * stereo;
    pull.x += w * r;
    pull.y += w * r * stereo;
    pull.z += w * r * z;
  }
  fit.offset = times(inverse(m), pull);
  UNROLL for (int layer = 0; layer < UT_LAYERS; layer++) {
    const Vector d = fit.offset;
    const vfloat fitted = d.x - geometry->layer_dx_dy[layer] * d.y + dz[layer] * d.z;
    fit.hits_chi2 += weight[layer] * vsquare(residual[layer] - fitted);
  }
  return fit;
}

HOT void store_fit(const UtRoads *roads, int r, UtFit fit, vmask live) {
  vstore(roads->fit_x + r, fit.offset.x, live);
  vstore(roads->fit_y + r, fit.offset.y, live);
  vstore(roads->fit_tx + r, fit.offset.z, live);
  vstore(roads->hits_chi2 + r, fit.hits_chi2, live);
}

HOT UtFit load_fit(const UtRoads *roads, int r, vmask live) {
  const UtFit fit = {{vload(roads->fit_x + r, live), vload(roads->fit_y + r, live),
                      vload(roads->fit_tx + r, live)},
                     vload(roads->hits_chi2 + r, live)};
  return fit;
}

#define FEATURE_MEMBER(type, name) vfloat name;
typedef struct {
  UT_FEATURES(FEATURE_MEMBER)
} UtFeatures;
#define UT_FEATURE_VALUE(type, name) ut.name,
#define FEATURE_COUNT(type, name) +1 /* NOLINT(bugprone-macro-parentheses): a term of a sum */

HOT UtFeatures describe_hits(Road road, UtFit fit, HitWords words, vint crowd) {
  UtFeatures features;
  features.n_hits = vsplat(0);
  UNROLL for (int layer = 0; layer < UT_LAYERS; layer++) {
    features.n_hits += vselect(is_hit(hit_in_layer(words, layer), vall()), vsplat(1), vsplat(0));
  }
  features.hits_misfit = rough_log2(1 + fit.hits_chi2);
  features.x_misfit = misfit(fit.offset.x, road.var_x);
  features.tx_misfit = misfit(fit.offset.z - road.lever * fit.offset.x, road.var_tx);
  features.y_misfit = misfit(fit.offset.y, road.var_y);
  features.log_p = -rough_log2(vabs(road.state.curvature));
  features.log_radius2 =
      rough_log2(vnorm2(road.state.x + fit.offset.x, road.state.y + fit.offset.y));
  features.log_crowd = rough_log2(vto_float(crowd + 1));
  return features;
}
