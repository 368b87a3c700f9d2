/* Where the magnet takes a VELO track, with no integration of the field, and how far scattering
 * takes it from there.
 *
 * A track's `deflection` is how far from its straight line it crosses SCIFI_MIDDLE_Z_MM, in x. That
 * and its slopes in the VELO fix its segment, the same for both polarities, and its q/p. Each of
 * these is a polynomial, fitted to the field model by `rossi train`. */
#pragma once

#include "device/model/long_tracks.h"
#include "device/model/velo.h"
#include "device/portable/block.h"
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
} VeloLine;

/* One quantity's coefficients for the powers of the deflection. */
typedef struct {
  vfloat order[PATH_ORDERS];
} Series;

/* The field is symmetric in x and in y, so each coefficient is either odd or even in each slope. */
HOT Series series_of(const PathModel *model, int quantity, VeloLine line) {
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
  VeloLine line;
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

HOT Paths path_of(const PathModel *model, VeloLine line) {
  Paths path;
  path.line = line;
  UNROLL for (int q = 0; q < PATH_Q_OVER_P; q++) path.series[q] = series_of(model, q, line);
  return path;
}

/* The VELO tracks that point at the SciFi tracker and are on no long track yet. */
typedef struct {
  int32_t *track;
  float *x, *y, *tx, *ty;
  int count;
} VeloLines;

/* For each VELO track, whether it goes backwards or is on a long track. It ends with a
 * block_sync(). */
DEVICE const int32_t *mark_unusable(Block *block, const VeloStates *states,
                                    const LongTracks *found) {
  const int n = (int)states->rows;
  int32_t *marks = SCRATCH(block, int32_t, n + LANES);
  FOR_LANES(i, n) vistore(marks + i, vload_u8(states->backward + i, vfirst(n - i)), vall());
  block_sync();
  FOR_ITEMS(t, found->rows) marks[found->velo_track[t]] = 1;
  block_sync();
  return marks;
}

/* The lines of the tracks from `i` on. `usable` is false past the last. */
HOT VeloLine line_of_tracks(const VeloStates *states, const int32_t *unusable, int i,
                            vmask *usable) {
  const vmask live = vfirst((int)states->rows - i);
  const vfloat dz = vsplat(SCIFI_MIDDLE_Z_MM - VELO_END_Z_MM);
  const vfloat tx = vload(states->end_tx + i, live), ty = vload(states->end_ty + i, live);
  const vmask inside = vand(vlt(vabs(tx), vsplat(PATH_MAX_TX)), vlt(vabs(ty), vsplat(PATH_MAX_TY)));
  *usable = vand(vand(live, inside), vieq(viload(unusable + i, live), visplat(0)));
  const VeloLine line = {vfma(tx, dz, vload(states->end_x + i, live)),
                         vfma(ty, dz, vload(states->end_y + i, live)), tx, ty};
  return line;
}

DEVICE VeloLines new_lines(Block *block, int capacity) {
  const ptrdiff_t room = capacity + LANES;
  float *words = SCRATCH(block, float, 5 * room);
  const VeloLines lines = {(int32_t *)words, words + room,     words + 2 * room,
                           words + 3 * room, words + 4 * room, 0};
  return lines;
}

/* All threads call it together. */
HOT void append_lines(VeloLines *lines, int first_track, VeloLine line, vmask wanted) {
  const Append at = block_append(wanted, &lines->count);
  viappend_padded(lines->track, viota(first_track), at);
  vappend_padded(lines->x, line.x, at);
  vappend_padded(lines->y, line.y, at);
  vappend_padded(lines->tx, line.tx, at);
  vappend_padded(lines->ty, line.ty, at);
}

DEVICE VeloLines select_lines(Block *block, const VeloStates *states, const LongTracks *found) {
  VeloLines lines = new_lines(block, (int)states->rows);
  const int32_t *unusable = mark_unusable(block, states, found);
  FOR_LANES_TOGETHER(i, states->rows) {
    vmask usable;
    const VeloLine line = line_of_tracks(states, unusable, i, &usable);
    append_lines(&lines, i, line, usable);
  }
  block_sync();
  return lines;
}

HOT VeloLine gather_line(const VeloLines *lines, vint index, vmask live) {
  const VeloLine line = {vgather(lines->x, index, live), vgather(lines->y, index, live),
                         vgather(lines->tx, index, live), vgather(lines->ty, index, live)};
  return line;
}

/* The errors of a segment about its path, as widths that hold two thirds of the tracks. */
#define TX_ERROR 3e-4f
#define TX_ERROR_PER_MM 2.7e-6f

/* The variance of what has an error of `floor` at infinite momentum, and from scattering an error
 * that grows with the deflection. */
HOT vfloat variance_at(vfloat deflection, float floor, float per_mm) {
  return vfma(deflection * deflection, vsplat(square(per_mm)), vsplat(square(floor)));
}
HOT vfloat tx_variance(vfloat deflection) {
  return variance_at(deflection, TX_ERROR, TX_ERROR_PER_MM);
}
HOT vfloat y_variance(vfloat deflection) { return variance_at(deflection, 1.8f, 0.013f); }
HOT vfloat ty_variance(vfloat deflection) { return variance_at(deflection, 1e-3f, 1e-6f); }
HOT vfloat bend_variance(vfloat deflection) { return variance_at(deflection, 1.6e-7f, 4.8e-10f); }

/* A track that scatters before the magnet is off in y by this much more than in ty. */
#define SCATTERING_ARM_MM 6000.0f
