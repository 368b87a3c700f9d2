/* Collects the hits along a road, and fits a segment to them by least squares. */
#pragma once

#include "device/scifi/hit_map.h"
#include "device/scifi/segment.h"

#define ROAD_PULL 11.0f    /* the farthest hit that is tried, in errors from the road */
#define FIT_PULL 3.5f      /* the farthest that is kept, in errors from the first fit */
#define X_MID_LINE_MM 5.0f /* MID_LINE_MM for the x layers, whose halves meet in a line */

enum { SEGMENT_PARAMETERS = 5, X_PARAMETERS = 3, GROUP_LAYERS = 6 };

typedef struct {
  Segment segment;
  vfloat chi2;
  vint n_hits;
  vint hit[SCIFI_LAYERS]; /* rows of SciFiHits, or NO_HIT */
} Fit;

/* Solves matrix x = rhs in place, for a positive matrix of which the lower triangle is given. */
HOT void solve(vfloat matrix[SEGMENT_PARAMETERS][SEGMENT_PARAMETERS], vfloat *rhs) {
  vfloat inverse[SEGMENT_PARAMETERS];
  UNROLL for (int pivot = 0; pivot < SEGMENT_PARAMETERS; pivot++) {
    inverse[pivot] = 1 / matrix[pivot][pivot];
    UNROLL for (int i = pivot + 1; i < SEGMENT_PARAMETERS; i++) {
      const vfloat factor = -matrix[i][pivot] * inverse[pivot];
      UNROLL for (int j = pivot + 1; j <= i; j++) {
        matrix[i][j] = vfma(factor, matrix[j][pivot], matrix[i][j]);
      }
      rhs[i] = vfma(factor, rhs[pivot], rhs[i]);
    }
  }
  UNROLL for (int i = SEGMENT_PARAMETERS - 1; i >= 0; i--) {
    UNROLL for (int j = i + 1; j < SEGMENT_PARAMETERS; j++) {
      rhs[i] = vfma(-matrix[j][i], rhs[j], rhs[i]);
    }
    rhs[i] *= inverse[i];
  }
}

/* Fits the hits that are within `tolerance` of the road plus `fit->segment`. The residuals and
 * `fit->segment` are relative to the road, and chi2 is in mm^2. Returns a bit for each hit used. */
HOT vint refit(const Layer *layers, const vfloat *residuals, vfloat tolerance, Fit *fit) {
  /* A weak pull towards the road keeps the matrix positive however few the hits. */
  const float prior[SEGMENT_PARAMETERS] = {1e-4f, 1e2f, 1e8f, 1e-6f, 1};
  vfloat matrix[SEGMENT_PARAMETERS][SEGMENT_PARAMETERS], rhs[SEGMENT_PARAMETERS];
  UNROLL for (int i = 0; i < SEGMENT_PARAMETERS; i++) {
    UNROLL for (int j = 0; j <= i; j++) matrix[i][j] = vsplat(i == j ? prior[i] : 0);
    rhs[i] = vsplat(0);
  }
  vfloat chi2 = vsplat(0);
  vint used = visplat(0);
  UNROLL for (int l = 0; l < SCIFI_LAYERS; l++) {
    const Layer layer = layers[l];
    const float gradient[] = {1, layer.dz, layer.bend, -layer.dx_dy, -layer.dx_dy * layer.dz};
    const vmask found = vlt(vabs(residuals[l] - segment_fibre(fit->segment, layer)), tolerance);
    const vfloat weight = vselect(found, vsplat(1), vsplat(0)), residual = residuals[l] * weight;
    used = viselect(found, used | 1 << l, used);
    chi2 = vfma(residual, residual, chi2);
    const int n_parameters = is_stereo(l) ? SEGMENT_PARAMETERS : X_PARAMETERS;
    UNROLL for (int i = 0; i < n_parameters; i++) {
      const vfloat row = weight * gradient[i];
      UNROLL for (int j = 0; j <= i; j++) matrix[i][j] =
          vfma(row, vsplat(gradient[j]), matrix[i][j]);
      rhs[i] = vfma(row, residual, rhs[i]);
    }
  }
  vfloat step[SEGMENT_PARAMETERS] = {rhs[0], rhs[1], rhs[2], rhs[3], rhs[4]};
  solve(matrix, step);
  UNROLL for (int i = 0; i < SEGMENT_PARAMETERS; i++) chi2 = vfma(-step[i], rhs[i], chi2);
  const Segment correction = {step[0], step[1], step[2], step[3], step[4]};
  fit->segment = correction;
  fit->chi2 = vmax(chi2, vsplat(0));
  return used;
}

/* Collects the hits along a road that is good to a few tenths of a millimetre, and fits them. */
DEVICE Fit fit_road(const HitMap *map, const Layer *layers, Segment road, vmask live) {
  const vfloat weight = hit_weight(road.bend), error = 1 / vsqrt(weight);
  Fit fit;
  vfloat residuals[SCIFI_LAYERS];
  UNROLL for (int group = 0; group < SCIFI_LAYERS / GROUP_LAYERS; group++) {
    /* A group has only x layers or only stereo ones, which more often need both halves. */
    const int order[SCIFI_LAYERS] = {0, 3, 4, 7, 8, 11, 1, 2, 5, 6, 9, 10};
    NearHits near[GROUP_LAYERS];
    UNROLL for (int i = 0; i < GROUP_LAYERS; i++) {
      const int l = order[group * GROUP_LAYERS + i];
      const vfloat y = segment_y(road, layers[l]);
      const vmask both = vlt(vabs(y), vsplat(is_stereo(l) ? MID_LINE_MM : X_MID_LINE_MM));
      aim_in_layer(&near[i], l, segment_fibre(road, layers[l]), y, error * ROAD_PULL,
                   vand(live, both));
    }
    find_near_hits(map, near, GROUP_LAYERS);
    UNROLL for (int i = 0; i < GROUP_LAYERS; i++) {
      const int l = order[group * GROUP_LAYERS + i];
      fit.hit[l] = nearest_hit(&near[i], &residuals[l]);
    }
  }
  fit.segment.x = fit.segment.tx = fit.segment.bend = fit.segment.y = fit.segment.ty = vsplat(0);
  vint used = visplat(0);
  for (int round = 0; round < 2; round++) {
    forget_loads();
    used = refit(layers, residuals, error * (round == 0 ? ROAD_PULL : FIT_PULL), &fit);
  }
  fit.n_hits = vcount_bits(used);
  UNROLL for (int l = 0; l < SCIFI_LAYERS; l++) {
    fit.hit[l] = viselect(vieq(used & 1 << l, visplat(0)), visplat(NO_HIT), fit.hit[l]);
  }
  fit.segment.x += road.x;
  fit.segment.tx += road.tx;
  fit.segment.bend += road.bend;
  fit.segment.y += road.y;
  fit.segment.ty += road.ty;
  fit.chi2 *= weight;
  return fit;
}
