/* Pairs of seeds that come from a decay in the magnet, which LHCb calls vertices of T tracks.
 *
 * 1. The seeds that are on no other track get a momentum from their bend. It is poor, since the
 *    tracker stands in the fringe of the field.
 * 2. Each is followed back through the magnet, and noted at planes half a metre apart.
 * 3. Two that meet in y near a plane are fitted to a vertex there (pair_fit.h). They must meet in x
 *    too, and their parent must come from the origin, which settles both momenta. */
#include "device/fit/kinematics.h"
#include "device/model/downstream.h"
#include "device/scifi/backwards.h"
#include "device/ut/free_seeds.h"

#define ALGORITHM scifi_pairs
#define HELP "Finds pairs of SciFi seeds that meet in the magnet, and point back at the origin."
#define SIGNATURE                                                                           \
  INPUT(SciFiSeeds, seeds, "the seeds")                                                     \
  INPUT(SciFiHits, hits, "the hits of the seeds and of the long tracks")                    \
  INPUT(LongTracks, long_tracks, "tracks whose seeds are left out")                         \
  INPUT(LongTrackUtHits, long_track_hits, "unless they have none of these")                 \
  INPUT(DownstreamTracks, downstream_tracks, "more tracks whose seeds are left out")        \
  CONDITION(MagneticField, field)                                                           \
  OUTPUT(SciFiPairs, pairs, "the pairs, of any charges")                                    \
  ROW_NUMBERS(pairs.first, seeds)                                                           \
  ROW_NUMBERS(pairs.second, seeds)                                                          \
  PROPERTY(float, min_p_mev, 5000, 2000, 1e6f, "MeV", "of a seed, by its bend")             \
  PROPERTY(float, max_ghost_score, 0.2f, 0, 1, "",                                          \
           "a worse downstream track leaves its seed free")                                 \
  PROPERTY(float, min_opening_y, 0.003f, 0, 1, "rad", "without it, tracks cross by chance") \
  PROPERTY(float, min_radius_mm, 100, 0, 1e4f, "mm", "of a vertex; the beam pipe has many") \
  PROPERTY(float, max_chi2, 12, 0, 1000, "", "of the fit")                                  \
  PROPERTY(int, max_seeds, 1000, 0, 5000, "", "an event with more free ones is flagged")
#include "stream/declare.h"

#include "device/scifi/pair_fit.h"

#define LAST_PLANE_Z_MM 8250.0f
enum { PLANES = 12 }; /* so that vertices lie from z = 2500 to 8500 mm */

#define STATION_GAP_MM 680.0f
#define BEND_ERROR_PER_MM 1.5e-7f
#define BEND_SHARE_ERROR 0.1f /* from scattering and the field */
#define MAX_P_MEV 1e5f        /* the bend cannot tell more */
#define WINDOW_SIGMAS 3.0f

HOT float z_of_plane(int plane) { return LAST_PLANE_Z_MM - BACKWARD_STEP_MM * (float)plane; }

/* The bend of a track with q/p = 1 along this seed. The sagitta over the three stations weighs the
 * field at each as 1 : 10 : 1. */
HOT float unit_bend(const MagneticField *field, TrackState state) {
  float bend = 0;
  for (int station = -1; station <= 1; station++) {
    const float dz = STATION_GAP_MM * (float)station;
    const TrackState at = {state.x + state.tx * dz, state.y + state.ty * dz, state.tx, state.ty};
    bend += state_rate(field, at, SCIFI_MIDDLE_Z_MM + dz, 1).tx * (station ? 1.0f : 10.0f) / 24;
  }
  return bend;
}

enum { X, Y, TX, TY, DX, DY, DTX, DTY, TURN, LEG_COLUMNS }; /* as in a Leg */

/* The free seeds. Column c of track t at a plane is at (plane * LEG_COLUMNS + c) * count + t. */
typedef struct {
  SciFiSeeds seeds;
  int32_t *seed;
  float *q_over_p, *scale_weight, *legs;
  int count;
} Tracks;

/* Step 1. Gives each seed a q/p, which is 0 unless it is free and fast enough. */
DEVICE const float *measure_momenta(const Args *a, Block *block, const SciFiSeeds *seeds) {
  const DownstreamTracks downstream =
      OF_EVENT(DownstreamTracks, a->downstream_tracks, block->event);
  int32_t *is_free = SCRATCH(block, int32_t, seeds->rows);
  float *q_over_p = SCRATCH(block, float, seeds->rows);
  mark_free_seeds(block, seeds, &a->hits, &a->long_tracks, &a->long_track_hits, is_free);
  FOR_ITEMS(t, downstream.rows)
    if (downstream.ghost_score[t] < a->max_ghost_score)
      atomic_and((uint32_t *)is_free + downstream.seed[t], 0);
  block_sync();
  FOR_ITEMS(s, seeds->rows) {
    const float unit = is_free[s] ? unit_bend(a->field, seed_state(seeds, s)) : 0;
    const bool is_fast = fabsf(seeds->bend[s]) * a->min_p_mev < fabsf(unit);
    const float measured = is_fast ? seeds->bend[s] / unit : 0;
    q_over_p[s] = is_fast ? copysignf(max_float(fabsf(measured), 1 / MAX_P_MEV), measured) : 0;
  }
  block_sync();
  return q_over_p;
}

/* Step 2. */
HOT void follow_back(const Args *a, const Tracks *tracks, int t) {
  const TrackState start = seed_state(&tracks->seeds, tracks->seed[t]);
  const float q_over_p = tracks->q_over_p[t], bend = unit_bend(a->field, start) * q_over_p;
  tracks->scale_weight[t] = 1 / (square(BEND_ERROR_PER_MM / bend) + square(BEND_SHARE_ERROR));
  TrackState state = start;
  for (int plane = 0; plane < PLANES; plane++) {
    const float z = z_of_plane(plane), dz = z - SCIFI_MIDDLE_Z_MM;
    state = propagate(a->field, state, q_over_p, plane ? z + BACKWARD_STEP_MM : SCIFI_MIDDLE_Z_MM,
                      z, 1);
    const int n = tracks->count;
    float *own = tracks->legs + plane * LEG_COLUMNS * n + t;
    own[X * n] = start.x + start.tx * dz;
    own[Y * n] = start.y + start.ty * dz;
    own[TX * n] = start.tx;
    own[TY * n] = start.ty;
    own[DX * n] = state.x - own[X * n];
    own[DY * n] = state.y - own[Y * n];
    own[DTX * n] = state.tx - start.tx;
    own[DTY * n] = state.ty - start.ty;
    own[TURN * n] = state_rate(a->field, state, z, q_over_p).tx;
  }
}

HOT Tracks free_tracks(const Args *a, Block *block) {
  const SciFiSeeds seeds = OF_EVENT(SciFiSeeds, a->seeds, block->event);
  const float *q_over_p = measure_momenta(a, block, &seeds);
  Tracks tracks = {
      seeds, SCRATCH(block, int32_t, seeds.rows), SCRATCH(block, float, seeds.rows), NULL, NULL, 0};
  FOR_LANES_TOGETHER(s, seeds.rows) {
    const vfloat own = vload(q_over_p + s, vfirst((int)seeds.rows - s));
    const Append at = block_append(vgt(vabs(own), vsplat(0)), &tracks.count);
    viappend(tracks.seed, viota(s), at);
    vappend(tracks.q_over_p, own, at);
  }
  block_sync();
  if (tracks.count > a->max_seeds) {
    flag_event(block, FLAG_OVERSIZED);
    tracks.count = 0;
  }
  tracks.scale_weight = SCRATCH(block, float, tracks.count);
  tracks.legs = SCRATCH(block, float, PLANES *LEG_COLUMNS *tracks.count);
  FOR_ITEMS(t, tracks.count) follow_back(a, &tracks, t);
  block_sync();
  return tracks;
}

/* That of track t in all lanes, or else those of the `live` lanes from t on. */
HOT vfloat cells_of(const float *column, int t, bool in_all, vmask live) {
  return in_all ? vsplat(column[t]) : vload(column + t, live);
}

HOT Leg leg_at(const Tracks *tracks, int plane, int t, bool in_all, vmask live) {
  vfloat c[LEG_COLUMNS];
  UNROLL for (int column = 0; column < LEG_COLUMNS; column++) {
    c[column] =
        cells_of(tracks->legs + (plane * LEG_COLUMNS + column) * tracks->count, t, in_all, live);
  }
  const Leg leg = {c[X],
                   c[Y],
                   c[TX],
                   c[TY],
                   c[DX],
                   c[DY],
                   c[DTX],
                   c[DTY],
                   c[TURN],
                   cells_of(tracks->q_over_p, t, in_all, live),
                   cells_of(tracks->scale_weight, t, in_all, live)};
  return leg;
}

/* Whether two tracks may meet near the plane, within the errors of their momenta. */
HOT vmask may_meet(const Args *a, const Leg *one, const Leg *other, float z) {
  const float reach = 0.5f * BACKWARD_STEP_MM;
  const vfloat opening_y = vabs(one->ty + one->dty - other->ty - other->dty);
  const vfloat opening_x = vabs(one->tx + one->dtx - other->tx - other->dtx);
  const vfloat gap_y = vabs(one->y + one->dy - other->y - other->dy) - reach * opening_y;
  const vfloat gap_x = vabs(one->x + one->dx - other->x - other->dx) - reach * opening_x;
  const vfloat var_y =
      y_variance(one->q_over_p, vsplat(z)) + y_variance(other->q_over_p, vsplat(z));
  const vfloat var_x =
      vsquare(one->dx) / one->scale_weight + vsquare(other->dx) / other->scale_weight + var_y;
  const vmask near_y = vlt(gap_y * vabs(gap_y), var_y * square(WINDOW_SIGMAS));
  const vmask near_x = vlt(gap_x * vabs(gap_x), var_x * square(WINDOW_SIGMAS));
  return vand(vand(near_x, near_y), vgt(opening_y, vsplat(a->min_opening_y)));
}

/* Step 3. The best fit over the planes; its chi2 is infinite if there is none. */
HOT PairFit best_fit(const Args *a, const Tracks *tracks, int one, int others) {
  const vmask live = vfirst(one - others);
  PairFit best = {vsplat(0), vsplat(0), vsplat(0), vsplat(0), vsplat(INFINITY), vsplat(0)};
  for (int plane = 0; plane < PLANES; plane++) {
    const Leg first = leg_at(tracks, plane, one, true, live);
    const Leg second = leg_at(tracks, plane, others, false, live);
    const vmask near = vand(live, may_meet(a, &first, &second, z_of_plane(plane)));
    if (!vany(near)) continue;
    const PairFit fit = fit_pair(&first, &second, z_of_plane(plane));
    const vmask better = vand(near, vlt(fit.chi2, best.chi2));
    best.first_q_over_p = vselect(better, fit.first_q_over_p, best.first_q_over_p);
    best.second_q_over_p = vselect(better, fit.second_q_over_p, best.second_q_over_p);
    best.z = vselect(better, fit.z, best.z);
    best.var_z = vselect(better, fit.var_z, best.var_z);
    best.chi2 = vselect(better, fit.chi2, best.chi2);
    best.radius2 = vselect(better, fit.radius2, best.radius2);
  }
  return best;
}

HOT void append_pairs(SciFiPairs out, vint one, vint other, const PairFit *fit, Append at) {
  const vmask swap = vlt(vabs(fit->second_q_over_p), vabs(fit->first_q_over_p));
  viappend(out.first, viselect(swap, other, one), at);
  viappend(out.second, viselect(swap, one, other), at);
  vappend(out.first_q_over_p, vselect(swap, fit->second_q_over_p, fit->first_q_over_p), at);
  vappend(out.second_q_over_p, vselect(swap, fit->first_q_over_p, fit->second_q_over_p), at);
  vappend(out.z, fit->z, at);
  vappend(out.var_z, fit->var_z, at);
  vappend(out.chi2, fit->chi2, at);
}

DEVICE void find_pairs(const Args *a, Block *block) {
  const SciFiPairs out = OF_EVENT(SciFiPairs, a->pairs, block->event);
  const Tracks tracks = free_tracks(a, block);
  int count = 0;
  for (int one = 1; one < tracks.count; one++) {
    FOR_LANES_TOGETHER(t, one) {
      const PairFit fit = best_fit(a, &tracks, one, t);
      const vmask is_outside = vgt(fit.radius2, vsplat(square(a->min_radius_mm)));
      const Append at = block_append(vand(is_outside, vlt(fit.chi2, vsplat(a->max_chi2))), &count);
      if (count > (int)out.rows) {
        flag_event(block, FLAG_OVERSIZED);
        return;
      }
      append_pairs(out, visplat(tracks.seed[one]), viload(tracks.seed + t, at.keep), &fit, at);
    }
  }
  if (thread_index() == 0) out.counts[0] = (uint32_t)count;
}
KERNEL(find_pairs, 32, 16)

HOST void run(Step *step, Args *a) {
  const Capacity two_for_each_seed = {2, 1, 32};
  reserve_rows(step, &a->pairs, &a->seeds, two_for_each_seed);
  LAUNCH(step, find_pairs, a);
  compact_rows(step, &a->pairs);
}
