/* Finds the beam from one event's tracks, starting where the conditions put it.
 *
 * Seen along the beam, a track is a line that passes the stated beam at a signed distance d, along
 * its normal n. If it comes from a beam that is moved by b, then d = n . b. That is fitted by least
 * squares with Tukey's weights, so that tracks from decays and from material do not count. At first
 * every track's error is blurred by as much as the beam may have moved, and each pass sharpens it.
 */
#pragma once

#include "device/portable/block.h"

enum { BEAM_PASSES = 5 };   /* the last has no blur */
#define BLUR_RATIO 0.42f    /* from one pass to the next */
#define BEAM_MAX_CHI2 9.0f  /* at which a track's weight has fallen to 0 */
#define BEAM_PRIOR 0.02f    /* tracks; holds the beam in a direction that none of them measures */
#define BEAM_SUM_UNIT 32768 /* sums are in fixed point, and no term is above 1 */

/* Tracks as they are seen along the beam. */
typedef struct {
  float *nx, *ny, *distance, *variance;
  int count;
  uint32_t *totals; /* room for the sums of each pass */
} Chords;

/* ON_BEAM counts the tracks that agree with the beam, each by how well it does. */
enum { NXX, NXY, NYY, PULL_X, PULL_Y, ON_BEAM, BEAM_SUMS };

typedef struct {
  float dx, dy; /* from the stated beam */
  float n_tracks;
} BeamFit;

HOT Chords new_chords(Block *block, int count) {
  const int n_totals = (BEAM_PASSES + 1) * BEAM_SUMS;
  const Chords chords = {SCRATCH(block, float, count),
                         SCRATCH(block, float, count),
                         SCRATCH(block, float, count),
                         SCRATCH(block, float, count),
                         count,
                         SCRATCH(block, uint32_t, n_totals)};
  FOR_ITEMS(i, n_totals) chords.totals[i] = 0;
  block_sync();
  return chords;
}

/* Call it in FOR_LANES. (x, y) is any point of the track, from the stated beam, and `variance` is
 * that of its position where it passes the beam. */
HOT void store_chord(const Chords *chords, int t, vfloat x, vfloat y, vfloat tx, vfloat ty,
                     vfloat variance) {
  const vmask valid = vfirst(chords->count - t);
  const vfloat per_slope = 1 / vsqrt(vmax(vnorm2(tx, ty), vsplat(1e-12f)));
  const vfloat nx = -ty * per_slope, ny = tx * per_slope;
  vstore(chords->nx + t, nx, valid);
  vstore(chords->ny + t, ny, valid);
  vstore(chords->distance + t, vfma(nx, x, ny * y), valid);
  vstore(chords->variance + t, vmax(variance, vsplat(0)), valid);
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
HOT BeamFit refit_beam(const Chords *chords, BeamFit beam, float spread, int pass) {
  uint32_t *totals = chords->totals + pass * BEAM_SUMS;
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

/* `width` is the spread of the collisions about the beam. */
HOT BeamFit count_on_stated_beam(const Chords *chords, float width) {
  BeamFit stated = {0, 0, 0};
  stated.n_tracks = refit_beam(chords, stated, width, 0).n_tracks;
  return stated;
}

/* It reaches about twice as far as the first blur. */
HOT BeamFit search_for_beam(const Chords *chords, float width, float blur) {
  BeamFit beam = {0, 0, 0};
  for (int pass = 1; pass <= BEAM_PASSES; pass++) {
    beam = refit_beam(chords, beam, sqrtf(square(width) + square(blur)), pass);
    blur *= pass + 1 < BEAM_PASSES ? BLUR_RATIO : 0;
  }
  return beam;
}
