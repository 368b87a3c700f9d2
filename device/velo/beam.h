/* Part of fit.c: finds the beam from one event's tracks, starting where the conditions put it.
 *
 * Seen along the beam, a track is a line that passes the stated beam at a signed distance d, along
 * its normal n. If it comes from a beam that is moved by b, then d = n . b. That is fitted by least
 * squares with Tukey's weights, so that tracks from decays and from material do not count. At first
 * every track's error is blurred by as much as the beam may have moved, and each pass sharpens it.
 */
#pragma once

#include "device/velo/filter.h"

enum { BEAM_PASSES = 5 };   /* the last has no blur */
#define BLUR_RATIO 0.42f    /* from one pass to the next */
#define BEAM_MAX_CHI2 9.0f  /* at which a track's weight has fallen to 0 */
#define BEAM_PRIOR 0.02f    /* tracks; holds the beam in a direction that none of them measures */
#define BEAM_SUM_UNIT 32768 /* sums are in fixed point, and no term is above 1 */
#define MIN_SHOWN_TRACKS 5  /* on the beam, for an event to enter the histograms */

typedef struct {
  float *nx, *ny, *distance, *variance;
  int count;
} Chords;

/* ON_BEAM counts the tracks that agree with the beam, each by how well it does. */
enum { NXX, NXY, NYY, PULL_X, PULL_Y, ON_BEAM, BEAM_SUMS };

typedef struct {
  float dx, dy; /* from the stated beam */
  float n_tracks;
} BeamFit;

HOT Chords list_chords(const Args *a, Block *block, VeloStates states) {
  const int count = (int)states.rows;
  const Chords chords = {SCRATCH(block, float, count), SCRATCH(block, float, count),
                         SCRATCH(block, float, count), SCRATCH(block, float, count), count};
  FOR_LANES(t, count) {
    const vmask valid = vfirst(count - t);
    const vfloat z = vload(states.z + t, valid);
    const vfloat x = vload(states.x + t, valid) - beam_x_at(a->beamline, z);
    const vfloat y = vload(states.y + t, valid) - beam_y_at(a->beamline, z);
    const vfloat tx = vload(states.tx + t, valid), ty = vload(states.ty + t, valid);
    const vfloat per_slope = 1 / vsqrt(vmax(vnorm2(tx, ty), vsplat(1e-12f)));
    const vfloat nx = -ty * per_slope, ny = tx * per_slope;
    const vfloat variance =
        vload(states.var_position + t, valid) * vload(states.error_scale + t, valid);
    vstore(chords.nx + t, nx, valid);
    vstore(chords.ny + t, ny, valid);
    vstore(chords.distance + t, vfma(nx, x, ny * y), valid);
    vstore(chords.variance + t, vmax(variance, vsplat(0)), valid);
  }
  return chords;
}

/* Adds the sums of one pass to `totals`, which start at 0. `spread` is that of a perfect track, and
 * the unit of the pulls. */
HOT void sum_chords(const Chords *chords, BeamFit beam, float spread, uint32_t *totals) {
  vint sums[BEAM_SUMS];
  UNROLL for (int s = 0; s < BEAM_SUMS; s++) sums[s] = visplat(0);
  FOR_LANES(t, chords->count) {
    const vmask valid = vfirst(chords->count - t);
    const vfloat nx = vload(chords->nx + t, valid), ny = vload(chords->ny + t, valid);
    const vfloat miss =
        vload(chords->distance + t, valid) - vfma(nx, vsplat(beam.dx), ny * beam.dy);
    const vfloat weight = 1 / (vload(chords->variance + t, valid) + square(spread));
    const vfloat room = 1 - miss * miss * weight * (1 / BEAM_MAX_CHI2);
    const vfloat fit = vselect(valid, vmax(room, vsplat(0)), vsplat(0));
    const vfloat tukey = fit * fit * BEAM_SUM_UNIT, w = tukey * weight * square(spread);
    const vfloat pull = tukey * weight * spread * miss;
    sums[NXX] += vto_int(w * nx * nx);
    sums[NXY] += vto_int(w * nx * ny);
    sums[NYY] += vto_int(w * ny * ny);
    sums[PULL_X] += vto_int(pull * nx);
    sums[PULL_Y] += vto_int(pull * ny);
    sums[ON_BEAM] += vto_int(tukey * fit);
  }
  UNROLL for (int s = 0; s < BEAM_SUMS; s++) {
    const int32_t sum = warp_sum(sums[s]);
    if (warp_lane() == 0) atomic_add(totals + s, (uint32_t)sum);
  }
  block_sync();
}

/* One step from `beam`. The count of tracks is that before the step. */
HOT BeamFit refit_beam(const Args *a, const Chords *chords, BeamFit beam, float blur,
                       uint32_t *totals) {
  const float spread = sqrtf(square(a->beam_width_mm) + square(blur));
  sum_chords(chords, beam, spread, totals);
  float sums[BEAM_SUMS];
  UNROLL for (int s = 0; s < BEAM_SUMS; s++) sums[s] =
      (float)(int32_t)totals[s] * (1.0f / BEAM_SUM_UNIT);
  const float prior = BEAM_PRIOR + 1e-3f * (sums[NXX] + sums[NYY]); /* against rounding too */
  const float xx = sums[NXX] + prior, xy = sums[NXY], yy = sums[NYY] + prior;
  const float scale = spread / (xx * yy - xy * xy);
  const BeamFit better = {beam.dx + (yy * sums[PULL_X] - xy * sums[PULL_Y]) * scale,
                          beam.dy + (xx * sums[PULL_Y] - xy * sums[PULL_X]) * scale, sums[ON_BEAM]};
  return better;
}

/* The stated beam stands unless the event's tracks clearly prefer another. */
HOT BeamFit find_beam(const Args *a, Block *block, VeloStates states) {
  const int n_totals = (BEAM_PASSES + 1) * BEAM_SUMS;
  uint32_t *totals = SCRATCH(block, uint32_t, n_totals);
  FOR_ITEMS(i, n_totals) totals[i] = 0;
  const Chords chords = list_chords(a, block, states);
  block_sync();

  BeamFit stated = {0, 0, 0}, found = stated;
  stated.n_tracks = refit_beam(a, &chords, stated, 0, totals).n_tracks;
  float blur = a->beam_search_mm;
  for (int pass = 1; pass <= BEAM_PASSES; pass++, blur *= BLUR_RATIO)
    found = refit_beam(a, &chords, found, pass < BEAM_PASSES ? blur : 0, totals + pass * BEAM_SUMS);

  const bool is_better = found.n_tracks > stated.n_tracks + a->min_beam_gain &&
                         square(found.dx) + square(found.dy) > square(a->min_beam_offset_mm);
  if (found.n_tracks >= MIN_SHOWN_TRACKS) {
    histogram_add_once(a->beam_dx, found.dx);
    histogram_add_once(a->beam_dy, found.dy);
  }
  return is_better ? found : stated;
}
