/* Where the magnet takes a VELO track, with no integration of the field.
 *
 * A track's `deflection` is how far from its straight line it crosses SCIFI_MIDDLE_Z_MM, in x. That
 * and its slopes in the VELO fix its segment, the same for both polarities, and its q/p. Each of
 * these is a polynomial, fitted to the field model by scripts/fit/scifi_path.py. */
#pragma once

#include "device/model/velo.h"
#include "device/portable/lookup.h"
#include "device/scifi/segment.h"

enum { PATH_TX, PATH_BEND, PATH_Y, PATH_TY, PATH_Q_OVER_P, PATH_QUANTITIES };
enum { PATH_ORDERS = 5, SLOPE_DEGREE = 3, SLOPE_TERMS = 10 };

/* The polynomials take their arguments in these units, and were fitted up to these limits. */
#define PATH_SLOPE_UNIT 0.25f
#define PATH_DEFLECTION_UNIT_MM 2000.0f
#define PATH_MAX_TX 0.38f
#define PATH_MAX_TY 0.30f
#define PATH_MAX_DEFLECTION_MM 3600.0f

#define MAGNET_Z_MM 5300.0f /* about where the lines before and after the magnet meet */

/* For each quantity and each power of the deflection from 1 up, a cubic in tx^2 and ty^2. */
typedef struct {
  float terms[PATH_QUANTITIES][PATH_ORDERS][SLOPE_TERMS];
} PathModel;

/* VELO tracks' straight lines, at SCIFI_MIDDLE_Z_MM. */
typedef struct {
  vfloat x, y, tx, ty;
} Line;

/* One quantity's coefficients for the powers of the deflection. */
typedef struct {
  vfloat order[PATH_ORDERS];
} Series;

/* The field is symmetric in x and in y, so each coefficient is either odd or even in each slope. */
HOT Series series_of(const PathModel *model, int quantity, Line line) {
  const vfloat tx = line.tx * (1 / PATH_SLOPE_UNIT), ty = line.ty * (1 / PATH_SLOPE_UNIT);
  const bool vertical = quantity == PATH_Y || quantity == PATH_TY;
  Series series;
  UNROLL for (int k = 0; k < PATH_ORDERS; k++) {
    forget_loads();
    const float *term = model->terms[quantity][k] + SLOPE_TERMS;
    vfloat sum = vsplat(0);
    UNROLL for (int i = SLOPE_DEGREE; i >= 0; i--) {
      vfloat in_ty = vsplat(*--term);
      UNROLL for (int j = SLOPE_DEGREE - i; j > 0; j--) in_ty =
          vfma(in_ty, ty * ty, vsplat(*--term));
      sum = vfma(sum, tx * tx, in_ty);
    }
    if ((k + vertical) % 2) sum *= tx;
    series.order[k] = vertical ? sum * ty : sum;
  }
  return series;
}

HOT vfloat series_at(Series series, vfloat deflection) {
  const vfloat u = vclamp(deflection, -PATH_MAX_DEFLECTION_MM, PATH_MAX_DEFLECTION_MM) *
                   (1 / PATH_DEFLECTION_UNIT_MM);
  vfloat sum = series.order[PATH_ORDERS - 1];
  UNROLL for (int k = PATH_ORDERS - 2; k >= 0; k--) sum = vfma(sum, u, series.order[k]);
  return sum * u;
}

/* The segments that VELO tracks can have. */
typedef struct {
  Line line;
  Series series[PATH_Q_OVER_P];
} Paths;

HOT Segment path_segment(const Paths *path, vfloat deflection) {
  Segment s;
  s.x = path->line.x + deflection;
  s.tx = path->line.tx + series_at(path->series[PATH_TX], deflection);
  s.bend = series_at(path->series[PATH_BEND], deflection);
  s.y = path->line.y + series_at(path->series[PATH_Y], deflection);
  s.ty = path->line.ty + series_at(path->series[PATH_TY], deflection);
  return s;
}

HOT Paths path_of(const PathModel *model, Line line) {
  Paths path;
  path.line = line;
  UNROLL for (int q = 0; q < PATH_Q_OVER_P; q++) path.series[q] = series_of(model, q, line);
  return path;
}
