/* Where a track is expected in the UT, and the fit of the hits that it finds there.
 *
 * A road is a fan of lines. A long track's fan opens from where it scattered before the UT, and a
 * seed's from the middle of the magnet: either way, a track that is off by d in x at the UT's
 * middle is off by `lever` times d in tx. */
#pragma once

#include "device/fit/kinematics.h"
#include "device/model/network.h"
#include "device/ut/path.h"

#define UT_FIELD_MEV_PER_MM 0.042f /* the kick within the UT */

typedef struct {
  UtState state;
  vfloat lever;
  vfloat var_x, var_y, var_tx; /* the last for a given x */
} Road;

/* Of a hit about a smooth track: the strips' resolution, and the scattering between layers. */
HOT vfloat hit_variance(vfloat curvature) { return spread2(curvature, 0.05f, 170); }

/* Two layers' hits in one word: a track has a front word and a back word. */
enum { NO_HITS_WORD = -1 };
typedef struct {
  vint front, back;
} HitWords;

HOT vint hit_in_layer(HitWords words, int layer) {
  return (layer < 2 ? words.front : words.back) >> (layer % 2 * 16) & 0xFFFF;
}

HOT vmask is_hit(vint row, vmask live) { return vand(live, vine(row, visplat(NO_UT_HIT))); }

HOT vmask has_hits(HitWords words, vmask live) {
  return vand(live, vine(words.front, visplat(NO_HITS_WORD)));
}

/* Writes a row of a column of `ut_hits`. */
DEVICE void write_hit_rows(uint16_t (*rows)[UT_LAYERS], int row, int32_t front, int32_t back) {
  const int32_t words[] = {front, back};
  memcpy(rows[row], words, sizeof words);
}

/* A straight line's offsets from the road, as (x, y, tx) at the UT's middle, and how well they fit.
 */
typedef struct {
  Vector offset;
  vfloat n_hits, hits_chi2;
} UtFit;

/* The hits and the road's own expectation, by least squares. */
HOT UtFit fit_hits(const UtHits *hits, const UtGeometry *geometry, Road road, HitWords words,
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
  fit.n_hits = fit.hits_chi2 = zero;
  UNROLL for (int layer = 0; layer < UT_LAYERS; layer++) {
    const vint row = hit_in_layer(words, layer);
    const vmask found = is_hit(row, live);
    const float stereo = -geometry->layer_dx_dy[layer];
    const vfloat z = dz[layer] = vgather(hits->z, row, found) - UT_MIDDLE_Z_MM;
    const vfloat x = s.x + z * (s.tx + z * s.curvature * (UT_FIELD_MEV_PER_MM / 2));
    const vfloat r = residual[layer] = vgather(hits->x, row, found) - x - stereo * (s.y + z * s.ty);
    const vfloat w = weight[layer] = vselect(found, per_hit, zero);
    fit.n_hits += vselect(found, vsplat(1), zero);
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

#define FEATURE_MEMBER(type, name) vfloat name;
typedef struct {
  UT_FEATURES(FEATURE_MEMBER)
} UtFeatures;
#define UT_FEATURE_VALUE(type, name) ut.name,
#define FEATURE_COUNT(type, name) +1 /* NOLINT(bugprone-macro-parentheses): a term of a sum */

HOT UtFeatures describe_hits(Road road, UtFit fit, vint crowd) {
  UtFeatures features;
  features.n_hits = fit.n_hits;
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
