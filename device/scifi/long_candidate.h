/* What forward tracking and matching share: the VELO tracks to extend, the judgement of a VELO
 * track paired with a segment, and the writing of long tracks. */
#pragma once

#include "device/model/long_tracks.h"
#include "device/scifi/candidates.h"
#include "device/scifi/path.h"

HOT void take_hits(int32_t *taken, const uint16_t *rows, int n) {
  for (int k = 0; k < n; k++) atomic_or((uint32_t *)&taken[rows[k]], 1);
}

DEVICE void mark_taken_hits(int32_t *taken, int n_hits, const LongTracks *found) {
  FOR_LANES(i, n_hits) vistore(taken + i, visplat(0), vfirst(n_hits - i));
  block_sync();
  FOR_ITEMS(t, found->rows) take_hits(taken, found->hits[t], found->n_hits[t]);
  block_sync();
}

/* The VELO tracks that point at the SciFi tracker and are on no long track yet. */
typedef struct {
  int32_t *track;
  float *x, *y, *tx, *ty;
  int count;
} Lines;

DEVICE Lines select_lines(Block *block, const VeloStates *states, const LongTracks *found) {
  const int n = (int)states->rows;
  Lines lines = {SCRATCH(block, int32_t, n), SCRATCH(block, float, n), SCRATCH(block, float, n),
                 SCRATCH(block, float, n),   SCRATCH(block, float, n), 0};
  int32_t *taken = SCRATCH(block, int32_t, n);
  FOR_LANES(i, n) vistore(taken + i, vload_u8(states->backward + i, vfirst(n - i)), vfirst(n - i));
  block_sync();
  FOR_ITEMS(t, found->rows) taken[found->velo_track[t]] = 1;
  block_sync();
  FOR_LANES_TOGETHER(i, n) {
    const vmask live = vfirst(n - i);
    const vfloat tx = vload(states->end_tx + i, live), ty = vload(states->end_ty + i, live);
    const vmask inside =
        vand(vlt(vabs(tx), vsplat(PATH_MAX_TX)), vlt(vabs(ty), vsplat(PATH_MAX_TY)));
    const vmask is_free = vand(live, vieq(viload(taken + i, live), visplat(0)));
    const Append at = block_append(vand(inside, is_free), &lines.count);
    const vfloat dz = vsplat(SCIFI_MIDDLE_Z_MM - VELO_END_Z_MM);
    viappend(lines.track, viota(i), at);
    vappend(lines.x, vfma(tx, dz, vload(states->end_x + i, live)), at);
    vappend(lines.y, vfma(ty, dz, vload(states->end_y + i, live)), at);
    vappend(lines.tx, tx, at);
    vappend(lines.ty, ty, at);
  }
  block_sync();
  return lines;
}

HOT Line load_line(const Lines *lines, int i, vmask live) {
  const Line line = {vload(lines->x + i, live), vload(lines->y + i, live),
                     vload(lines->tx + i, live), vload(lines->ty + i, live)};
  return line;
}

HOT Line gather_line(const Lines *lines, vint index, vmask live) {
  const Line line = {vgather(lines->x, index, live), vgather(lines->y, index, live),
                     vgather(lines->tx, index, live), vgather(lines->ty, index, live)};
  return line;
}

/* The variance of what has an error of `floor` at infinite momentum, and from scattering an error
 * that grows with the deflection. */
HOT vfloat variance_at(vfloat deflection, float floor, float per_mm) {
  return vfma(deflection * deflection, vsplat(square(per_mm)), vsplat(square(floor)));
}
HOT vfloat tx_variance(vfloat deflection) { return variance_at(deflection, 3e-4f, 2.7e-6f); }
HOT vfloat y_variance(vfloat deflection) { return variance_at(deflection, 1.8f, 0.013f); }
HOT vfloat ty_variance(vfloat deflection) { return variance_at(deflection, 1e-3f, 1e-6f); }
HOT vfloat bend_variance(vfloat deflection) { return variance_at(deflection, 1.6e-7f, 4.8e-10f); }

/* A track that scatters before the magnet is off in y by this much more than in ty. */
#define SCATTERING_ARM_MM 6000.0f

/* How well a segment continues a VELO track. */
typedef struct {
  vfloat deflection, tx_residual;
  vfloat tx_chi2, y_chi2, ty_chi2, bend_chi2;
} Match;

HOT Match match_of(const PathModel *model, Line line, Segment found) {
  Match match;
  match.deflection = found.x - line.x;
  const Paths path = path_of(model, line);
  const Segment expected = path_segment(&path, match.deflection);
  const vfloat y_residual = found.y - expected.y;
  const vfloat ty_residual =
      vfma(y_residual, vsplat(-1 / SCATTERING_ARM_MM), found.ty - expected.ty);
  match.tx_residual = found.tx - expected.tx;
  match.tx_chi2 = vsquare(match.tx_residual) / tx_variance(match.deflection);
  match.y_chi2 = vsquare(y_residual) / y_variance(match.deflection);
  match.ty_chi2 = vsquare(ty_residual) / ty_variance(match.deflection);
  match.bend_chi2 = vsquare(found.bend - expected.bend) / bend_variance(match.deflection);
  return match;
}

/* Scattering before the magnet changes the deflection more than the slope, so the residual in slope
 * says how much of the deflection is not the magnet's. */
#define DEFLECTION_PER_RESIDUAL_MM 5300.0f
#define ENERGY_LOSS_MEV 15.0f  /* from the collision to the middle of the magnet */
#define MIN_DEFLECTION_MM 0.5f /* about 8 TeV, which keeps the momentum finite */

HOT vfloat q_over_p_of(const PathModel *model, Line line, const Match *match, float polarity) {
  const vfloat own =
      vfma(match->tx_residual, vsplat(DEFLECTION_PER_RESIDUAL_MM), match->deflection);
  const vfloat size = vmax(vabs(own), vsplat(MIN_DEFLECTION_MM));
  const vfloat deflection = vselect(vlt(own, vsplat(0)), -size, size);
  const vfloat q_over_p = series_at(series_of(model, PATH_Q_OVER_P, line), deflection) * -polarity;
  return q_over_p / vfma(vabs(q_over_p), vsplat(ENERGY_LOSS_MEV), vsplat(1));
}

/* Copies the tracks that an earlier algorithm found to the start of `tracks`. */
DEVICE void copy_long_tracks(const LongTracks *found, const LongTracks *tracks) {
#define COPY_COLUMN(type, name, ...) \
  block_copy(tracks->name, found->name, found->rows * sizeof *found->name);
  if (found->rows > 0) {
    LONG_TRACKS(COPY_COLUMN, COPY_COLUMN)
  }
#undef COPY_COLUMN
}

/* Writes all columns but the hits. */
HOT void append_long_track(const LongTracks *tracks, vint velo_track, vfloat q_over_p,
                           vfloat ghost_score, Segment s, Append at) {
  const float dz = SCIFI_END_Z_MM - SCIFI_MIDDLE_Z_MM;
  const Layer end = {dz, dz * dz * (1 + SCIFI_FIELD_FALL_PER_MM * dz), 0};
  viappend(tracks->velo_track, velo_track, at);
  vappend(tracks->q_over_p, q_over_p, at);
  vappend(tracks->ghost_score, ghost_score, at);
  vappend(tracks->end_x, segment_x(s, end), at);
  vappend(tracks->end_y, segment_y(s, end), at);
  vappend(tracks->end_tx, vfma(s.bend, vsplat(dz * (2 + 3 * SCIFI_FIELD_FALL_PER_MM * dz)), s.tx),
          at);
  vappend(tracks->end_ty, s.ty, at);
}

HOT vfloat ghost_score_of(const Match *m, vfloat chi2, vint n_hits) {
  const vfloat cost = 7 * (vlog(1 + (m->tx_chi2 + m->y_chi2) * 0.2f)) +
                      4 * vlog(1 + (m->ty_chi2 + m->bend_chi2) * 0.1f) +
                      1 * vlog(tx_variance(m->deflection) * 1e7f) + vto_float(12 - n_hits) * 0.5f +
                      chi2 * 0.05f;
  return cost * 0.01f;
}
