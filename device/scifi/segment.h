/* A track's course through the SciFi tracker, and its fit to the hits along it.
 *
 *     x(dz) = x + tx dz + bend dz^2 (1 + FIELD_FALL dz)        y(dz) = y + ty dz
 *
 * dz is measured from SCIFI_MIDDLE_Z_MM. The layers lean back by 3.6 mrad; the finders lean their
 * frame with them, so that a layer has one dz. */
#pragma once

#include "device/model/scifi_geometry.h"
#include "device/scifi/hit_map.h"

#define HIT_ERROR_MM 0.1f
#define HIT_SCATTERING_PER_BEND 7e3f /* mm^2: the error grows as 1 / p, and so does the bend */
#define MID_LINE_MM 25.0f            /* within this of y = 0, a hit may be in either half */

typedef struct {
  vfloat x, tx, bend, y, ty;
} Segment;

/* What a segment's parameters are multiplied by, to give the x of its hit in a layer. */
typedef struct {
  float dz, bend, dx_dy;
} Layer;

HOT bool is_stereo(int layer) { return layer % 4 == 1 || layer % 4 == 2; }

HOT Layer layer_of(const SciFiGeometry *geometry, int layer) {
  Layer result;
  result.dz = geometry->layer_z[layer] - SCIFI_MIDDLE_Z_MM;
  result.bend = square(result.dz) * fmaf(SCIFI_FIELD_FALL_PER_MM, result.dz, 1);
  result.dx_dy = geometry->layer_dx_dy[layer];
  return result;
}

HOT vfloat segment_x(Segment s, Layer layer) {
  return vfma(s.bend, vsplat(layer.bend), vfma(s.tx, vsplat(layer.dz), s.x));
}
HOT vfloat segment_y(Segment s, Layer layer) { return vfma(s.ty, vsplat(layer.dz), s.y); }

/* The x at y = 0 of the fibre that the segment crosses, which is what a hit holds. */
HOT vfloat segment_fibre(Segment s, Layer layer) {
  return vfma(segment_y(s, layer), vsplat(-layer.dx_dy), segment_x(s, layer));
}

/* The same segment in a frame where z is less by dz_dy y. */
HOT Segment lean(Segment s, float dz_dy) {
  const vfloat dz = s.y * dz_dy, stretch = vfma(s.ty, vsplat(dz_dy), vsplat(1));
  s.x = vfma(s.tx, dz, s.x);
  s.tx = vfma(s.bend * 2, dz, s.tx * stretch);
  s.y *= stretch;
  s.ty *= stretch;
  return s;
}

HOT float layer_lean(const SciFiGeometry *geometry) {
  return geometry->layer_dz_dy[SCIFI_LAYERS / 2];
}

/* One over the variance of a hit about a segment. */
HOT vfloat hit_weight(vfloat bend) {
  const vfloat scattering = bend * HIT_SCATTERING_PER_BEND;
  return 1 / vfma(scattering, scattering, vsplat(square(HIT_ERROR_MM)));
}

enum { SEGMENT_PARAMETERS = 5, X_PARAMETERS = 3, NO_HIT = -1 };

typedef struct {
  Segment segment;
  vfloat chi2;
  vint n_hits, n_stereo_hits;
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

/* The hit nearest to `offset` from the prediction, and its residual from the prediction. */
HOT vint nearest_hit(const NearHits *near, vfloat offset, vfloat *residual) {
  vint hit = near->hit[0];
  *residual = near->residual[0];
  UNROLL for (int k = 1; k < NEAR_HITS; k++) {
    const vmask nearer = vlt(vabs(near->residual[k] - offset), vabs(*residual - offset));
    *residual = vselect(nearer, near->residual[k], *residual);
    hit = viselect(nearer, near->hit[k], hit);
  }
  return hit;
}

/* Takes each layer's hit nearest to the road plus `fit->segment`, if it is within `tolerance`, and
 * fits them by least squares. `fit->segment` is relative to the road, and chi2 is in mm^2. */
DEVICE void refit(const SciFiGeometry *geometry, const NearHits *near, vfloat tolerance, Fit *fit) {
  /* A weak pull towards the road keeps the matrix positive however few the hits. */
  const float prior[SEGMENT_PARAMETERS] = {1e-4f, 1e2f, 1e8f, 1e-6f, 1};
  vfloat matrix[SEGMENT_PARAMETERS][SEGMENT_PARAMETERS], rhs[SEGMENT_PARAMETERS];
  UNROLL for (int i = 0; i < SEGMENT_PARAMETERS; i++) {
    UNROLL for (int j = 0; j <= i; j++) matrix[i][j] = vsplat(i == j ? prior[i] : 0);
    rhs[i] = vsplat(0);
  }
  vfloat chi2 = vsplat(0);
  vint n_hits[2] = {visplat(0), visplat(0)}; /* in x layers and in stereo layers */
  UNROLL for (int l = 0; l < SCIFI_LAYERS; l++) {
    const Layer layer = layer_of(geometry, l);
    const float gradient[] = {1, layer.dz, layer.bend, -layer.dx_dy, -layer.dx_dy * layer.dz};
    const vfloat offset = segment_fibre(fit->segment, layer);
    vfloat residual;
    const vint hit = nearest_hit(&near[l], offset, &residual);
    const vmask found = vlt(vabs(residual - offset), tolerance);
    const vfloat weight = vselect(found, vsplat(1), vsplat(0));
    fit->hit[l] = viselect(found, hit, visplat(NO_HIT));
    n_hits[is_stereo(l)] += viselect(found, visplat(1), visplat(0));
    residual *= weight;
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
  fit->n_hits = n_hits[0] + n_hits[1];
  fit->n_stereo_hits = n_hits[1];
}

/* Collects the hits along a road that is good to a few tenths of a millimetre, and fits them. */
DEVICE Fit fit_road(const HitMap *map, const SciFiGeometry *geometry, Segment road, vmask live) {
  const float first_pull = 11, last_pull = 3.5f; /* the widest taken, about the road and the fit */
  const vfloat weight = hit_weight(road.bend), error = 1 / vsqrt(weight);
  NearHits near[SCIFI_LAYERS];
  for (int l = 0; l < SCIFI_LAYERS; l++) {
    const Layer layer = layer_of(geometry, l);
    const vfloat y = segment_y(road, layer);
    const vmask both = vand(live, vlt(vabs(y), vsplat(is_stereo(l) ? MID_LINE_MM : 5)));
    near[l] = near_hits_at(map, l, segment_fibre(road, layer), y, error * first_pull, both);
  }
  Fit fit;
  fit.segment.x = fit.segment.tx = fit.segment.bend = fit.segment.y = fit.segment.ty = vsplat(0);
  refit(geometry, near, error * first_pull, &fit);
  refit(geometry, near, error * last_pull, &fit);
  fit.segment.x += road.x;
  fit.segment.tx += road.tx;
  fit.segment.bend += road.bend;
  fit.segment.y += road.y;
  fit.segment.ty += road.ty;
  fit.chi2 *= weight;
  return fit;
}
