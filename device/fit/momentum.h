/* The part of a long track's fit that lies behind the VELO, and gives its momentum.
 *
 *     VELO      RICH 1     UT            magnet             SciFi
 *     ||||||------*------|-|-|-|------->   *   <-------||||--||||--||||
 *
 * Two Kalman filters run towards the magnet: one from the end of the VELO through the UT, and one
 * backwards through the SciFi tracker. So each ends with the hits that matter most, and knows best
 * which of those are outliers. The two lines must meet in the magnet, which corrects both slopes,
 * and the angle between them gives q/p. The reference paths are those of device/ut/path.h. */
#pragma once

#include "device/fit/strip_filter.h"
#include "device/model/long_tracks.h"
#include "device/model/track_strips.h"
#include "device/scifi/track_seed.h"
#include "device/ut/path.h"
#include "device/velo/filter.h"

/* Scattering angles times p, in MeV, from LHCb's material budget by Highland's formula. They are
 * a tenth to a third wider, for its tails, so that pulls on simulated events have a width near 1.
 */
#define RICH_KICK_MEV 4.0f /* with the VELO's exit window: 9% of a radiation length */
#define UT_KICK_MEV 1.6f   /* a layer */
#define SCIFI_KICK_MEV 1.7f
#define AIR_KICK_MEV 1.3f         /* in each third of the magnet */
#define RICH_PIPE_KICK_MEV 4.0f   /* the beam pipe, which in RICH 1 is a cone of about this slope */
#define MAGNET_PIPE_KICK_MEV 1.7f /* and its flanges, for the same tracks */
#define PIPE_SLOPE 0.028f
#define RICH_Z_MM 1500.0f
#define RICH_DEPTH_MM 520.0f /* r.m.s. */
#define AIR_THIRD_MM 1600.0f
#define UT_FRONT_Z_MM 2320.0f
#define UT_BACK_Z_MM 2660.0f
#define FRINGE_KICK_MEV_PER_MM 0.042f /* within the UT */

#define UT_HIT_ERROR_MM 0.05f
#define SCIFI_HIT_ERROR_MM 0.1f
#define SCIFI_SLANT_ERROR_MM 0.2f /* times tx: an inclined track makes a wider cluster */
#define NO_FIBRE 1e9f

/* What is the same for all of an event's tracks. */
typedef struct {
  const UtPathModel *path;
  const SciFiGeometry *scifi;
  TrackStrips strips;  /* it has no rows if the UT is not used */
  const float *fibres; /* each track's x in the first layer or NO_FIBRE, then in the next */
  int room;            /* for each layer, in `fibres` */
  float max_hit_chi2, max_ut_chi2;
} OuterHits;

/* It ends with a block_sync(). */
DEVICE const float *fibres_by_layer(Block *block, const LongTracks *tracks, const SciFiHits *hits,
                                    int room) {
  float *fibres = SCRATCH(block, float, SCIFI_LAYERS *room);
  FOR_LANES(i, SCIFI_LAYERS * room) vstore(fibres + i, vsplat(NO_FIBRE), vall());
  block_sync();
  FOR_ITEMS(t, tracks->rows) {
    const int n_hits = tracks->n_hits[t];
    UNROLL for (int k = 0; k < MAX_SCIFI_TRACK_HITS; k++) {
      const int h = tracks->hits[t][k < n_hits ? k : 0];
      const int layer = (hits->lhcbid[h] - SCIFI_LHCBID_TAG - SCIFI_FIRST_CHANNEL) >> 16;
      fibres[layer * room + t] = hits->x[h];
    }
  }
  block_sync();
  return fibres;
}

/* One side's line at KINK_Z_MM, as offsets from a reference, and its hits' verdict. */
typedef struct {
  vfloat x, tx, y, ty;
  Spread in_x, in_y;
  vfloat chi2, hits, outliers;
} Arm;

/* The filter is `distance` before the kink, or behind it if that is negative. `air` is the
 * variance of a slope from a third of the magnet. */
HOT Arm arm_of(const StripFilter *f, float distance, vfloat air) {
  const vfloat dz = vsplat(distance);
  const float back = copysignf(AIR_THIRD_MM, distance);
  const Arm arm = {vfma(dz, f->off[OFF_TX], f->off[OFF_X]),
                   f->off[OFF_TX],
                   vfma(dz, f->off[OFF_TY], f->off[OFF_Y]),
                   f->off[OFF_TY],
                   kicked(moved_spread(spread_of(f, OFF_X), dz), air, back),
                   kicked(moved_spread(spread_of(f, OFF_Y), dz), air, back),
                   f->chi2,
                   f->hits,
                   f->outliers};
  return arm;
}

/* Where the fringe field takes the VELO's last state. */
HOT UtState reach_ut(const UtPathModel *path, State end, vfloat curvature) {
  const vfloat distance = UT_MIDDLE_Z_MM - end.z;
  UtState s = {vfma(end.tx, distance, end.x), vfma(end.ty, distance, end.y), end.tx, end.ty,
               curvature};
  const Bending bending = bending_over(fringe_towards(path, s.x, s.y), distance);
  s.x += curvature * (bending.kick * distance - bending.shift);
  s.tx += curvature * bending.kick;
  return s;
}

/* The square of a kick, and of the beam pipe's if a track with these slopes crosses it. */
HOT vfloat with_pipe(vfloat tx, vfloat ty, float kick_mev, float pipe_mev) {
  const vmask near = vlt(vnorm2(tx, ty), vsplat(square(PIPE_SLOPE)));
  return vselect(near, vsplat(square(kick_mev) + square(pipe_mev)), vsplat(square(kick_mev)));
}

/* At UT_FRONT_Z_MM. */
HOT StripFilter cross_rich(State end, vfloat scattering) {
  const Spread own = {end.var_position, end.covariance,
                      vfma(scattering, vsplat(square(MODULE_KICK)), end.var_slope)};
  const vfloat rich = scattering * with_pipe(end.tx, end.ty, RICH_KICK_MEV, RICH_PIPE_KICK_MEV);
  Spread s = kicked(moved_spread(own, UT_FRONT_Z_MM - end.z), rich, UT_FRONT_Z_MM - RICH_Z_MM);
  s.position = vfma(rich, vsplat(square(RICH_DEPTH_MM)), s.position);
  return start_strip_filter(s, s);
}

/* To UT_BACK_Z_MM. */
HOT void cross_ut(const OuterHits *hits, StripFilter *f, UtState s, vfloat scattering, int t,
                  vmask valid) {
  const StripErrors errors = {vsplat(square(UT_HIT_ERROR_MM)), scattering * square(UT_KICK_MEV),
                              hits->max_hit_chi2};
  const vmask used = hits->strips.rows ? valid : vnot(vall());
  const int row = hits->strips.rows ? t : 0;
  vfloat z = vsplat(UT_FRONT_Z_MM);
  UNROLL for (int layer = 0; layer < UT_LAYERS; layer++) {
    const StripColumns strips = strips_in(&hits->strips, layer);
    const vfloat hit_z = vload(strips.z + row, used), dx_dy = vload(strips.dx_dy + row, used);
    const vmask has_hit = vgt(hit_z, vsplat(0));
    const vfloat next_z = vselect(has_hit, hit_z, z), dz = next_z - UT_MIDDLE_Z_MM;
    const vfloat x = s.x + dz * (s.tx + dz * s.curvature * (FRINGE_KICK_MEV_PER_MM / 2));
    const vfloat residual = vload(strips.x + row, used) - vfma(-dx_dy, vfma(dz, s.ty, s.y), x);
    move_filter(f, next_z - z);
    cross_layer(f, residual, dx_dy, has_hit, &errors);
    z = next_z;
  }
  move_filter(f, UT_BACK_Z_MM - z);
}

/* The seed says roughly where the filter starts, with errors so wide that it adds little else. */
HOT Arm cross_scifi(const OuterHits *hits, Segment reference, vfloat scattering, vfloat air,
                    int t) {
  const vfloat zero = vsplat(0),
               slope = vfma(scattering, vsplat(square(20)), vsplat(square(2e-3f)));
  const Spread in_x = {vfma(scattering, vsplat(square(1e4f)), vsplat(square(1))), zero, slope};
  const Spread in_y = {vfma(scattering, vsplat(square(3e4f)), vsplat(square(10))), zero,
                       slope + square(1e-2f)};
  const StripErrors errors = {
      vnorm2(vsplat(SCIFI_HIT_ERROR_MM), reference.tx * SCIFI_SLANT_ERROR_MM),
      scattering * square(SCIFI_KICK_MEV), hits->max_hit_chi2};
  const Segment leaning = lean(reference, hits->scifi->layer_dz_dy[SCIFI_LAYERS / 2]);
  StripFilter f = start_strip_filter(in_x, in_y);
  float z = hits->scifi->layer_z[SCIFI_LAYERS - 1];
  for (int l = SCIFI_LAYERS - 1; l >= 0; l--) {
    const Layer layer = layer_of(hits->scifi, l);
    const vfloat fibre = vload(hits->fibres + (ptrdiff_t)l * hits->room + t, vall());
    const vmask has_hit = vlt(fibre, vsplat(NO_FIBRE));
    const vfloat residual = vselect(has_hit, fibre - segment_fibre(leaning, layer), zero);
    move_filter(&f, vsplat(hits->scifi->layer_z[l] - z));
    cross_layer(&f, residual, vsplat(layer.dx_dy), has_hit, &errors);
    z = hits->scifi->layer_z[l];
  }
  return arm_of(&f, KINK_Z_MM - z, air);
}

/* The field changes the sine of a track's angle in x by about 1.2 GeV times its curvature. These
 * are the changes of curvature for a change of tx before and behind it. */
typedef struct {
  vfloat before, behind;
} Leverage;

HOT Leverage leverage_of(UtState s, Segment seed) {
  const float least_kick_mev = 800, most_kick_mev = 2500;
  const vfloat upright = vfma(s.ty, s.ty, vsplat(1));
  const vfloat before = 1 / vsqrt(vfma(s.tx, s.tx, upright));
  const vfloat behind = 1 / vsqrt(vfma(seed.tx, seed.tx, upright));
  const vfloat turn = vmax(vabs(seed.tx * behind - s.tx * before), vsplat(1e-9f));
  const vfloat per_kick =
      upright * vclamp(vabs(s.curvature) / turn, 1 / most_kick_mev, 1 / least_kick_mev);
  const Leverage leverage = {-per_kick * before * vsquare(before),
                             per_kick * behind * vsquare(behind)};
  return leverage;
}

/* `curvature` is that in the magnet. `chi2` has a term for each of the `hits`, outliers included,
 * less the one that the curvature takes up. */
typedef struct {
  vfloat curvature, variance, chi2, hits, outliers;
} Momentum;

/* Both arms are offsets from one path, of this curvature. */
HOT Momentum join_arms(Arm a, Arm b, vfloat curvature, Leverage lever, vfloat air) {
  const vfloat gap = b.x - a.x, weight = 1 / (a.in_x.position + b.in_x.position);
  const vfloat with_gap = lever.behind * b.in_x.mixed - lever.before * a.in_x.mixed;
  const vfloat change = lever.before * a.tx + lever.behind * b.tx - with_gap * weight * gap;
  const vfloat variance = vsquare(lever.before) * (a.in_x.slope + air) +
                          vsquare(lever.behind) * b.in_x.slope - vsquare(with_gap) * weight;

  const Spread y = {a.in_y.position + b.in_y.position, a.in_y.mixed + b.in_y.mixed,
                    a.in_y.slope + b.in_y.slope + air};
  const vfloat dy = b.y - a.y, per_y = 1 / y.position, lean_y = y.mixed * per_y;
  const vfloat var_ty = vmax(y.slope - lean_y * y.mixed, air);
  const vfloat chi2_y = dy * dy * per_y + vsquare(b.ty - a.ty - lean_y * dy) / var_ty;
  const Momentum momentum = {curvature + change, vmax(variance, vsplat(0)),
                             a.chi2 + b.chi2 + gap * gap * weight + chi2_y, a.hits + b.hits,
                             a.outliers + b.outliers};
  return momentum;
}

/* The same arm, as offsets from another path through the UT's middle. */
HOT Arm rebased(Arm arm, UtState from, UtState to) {
  const vfloat dz = vsplat(KINK_Z_MM - UT_MIDDLE_Z_MM);
  arm.x += vfma(dz, from.tx - to.tx, from.x - to.x);
  arm.y += vfma(dz, from.ty - to.ty, from.y - to.y);
  arm.tx += from.tx - to.tx;
  arm.ty += from.ty - to.ty;
  return arm;
}

/* For the tracks from row `t` on. `end` is the state at the last VELO hit, `curvature` a first
 * value, and `scattering` the variance of a slope for a kick of 1 MeV.
 *
 * The UT's hits may all be another particle's, and agree with each other. So the arms are also
 * joined without them, and that stands if the hits add more than `max_ut_chi2`. */
HOT Momentum fit_momentum(const OuterHits *hits, const LongTracks *tracks, int t, vmask valid,
                          State end, vfloat curvature, vfloat scattering) {
  const UtState road = reach_ut(hits->path, end, curvature);
  const vfloat air = scattering * with_pipe(end.tx, end.ty, AIR_KICK_MEV, MAGNET_PIPE_KICK_MEV);
  StripFilter filter = cross_rich(end, scattering);
  Arm bare = arm_of(&filter, KINK_Z_MM - UT_FRONT_Z_MM, air);
  const vfloat whole_ut = scattering * (UT_LAYERS * square(UT_KICK_MEV));
  bare.in_x = bare.in_y = kicked(bare.in_x, whole_ut, KINK_Z_MM - UT_MIDDLE_Z_MM);
  cross_ut(hits, &filter, road, scattering, t, valid);
  const Arm upstream = arm_of(&filter, KINK_Z_MM - UT_BACK_Z_MM, air);

  const vfloat back = vsplat(UT_MIDDLE_Z_MM - UT_BACK_Z_MM);
  Segment seed = seed_of_track(tracks, t, valid);
  const Trace trace =
      trace_to_ut(hits->path, seed, road.x + vfma(back, filter.off[OFF_TX], filter.off[OFF_X]),
                  road.y + vfma(back, filter.off[OFF_TY], filter.off[OFF_Y]));
  seed.bend = trace.bend;
  seed.ty = trace.seed_ty;
  const Arm downstream = cross_scifi(hits, seed, scattering, air, t);

  const UtState s = trace.state;
  const Leverage lever = leverage_of(s, seed);
  const Momentum with = join_arms(rebased(upstream, road, s), downstream, s.curvature, lever, air);
  if (!vany(vgt(with.chi2, downstream.chi2 + hits->max_ut_chi2))) return with;
  const Momentum without = join_arms(rebased(bare, road, s), downstream, s.curvature, lever, air);
  const vmask foreign = vgt(with.chi2, vmax(without.chi2, downstream.chi2) + hits->max_ut_chi2);
  const Momentum momentum = {vselect(foreign, without.curvature, with.curvature),
                             vselect(foreign, without.variance, with.variance),
                             vselect(foreign, without.chi2 + hits->max_ut_chi2, with.chi2),
                             with.hits,
                             vselect(foreign, without.outliers + upstream.hits, with.outliers)};
  return momentum;
}
