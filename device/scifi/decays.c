/* Pairs of seeds as lines see them: a vertex, and two tracks that start there. A seed's momentum
 * depends on the decay that it is fitted to, so each vertex has tracks of its own. */
#include "device/fit/vertex.h"
#include "device/scifi/backwards.h"

#define ALGORITHM scifi_decays
#define HELP "Follows pairs of SciFi seeds back to their vertex, for their mass and momentum."
#define SIGNATURE                                                     \
  INPUT(SciFiPairs, pairs, "the pairs")                               \
  INPUT(SciFiSeeds, seeds, "those that they are made of")             \
  INPUT(PrimaryVertices, pvs, "the vertices that flights start from") \
  CONDITION(MagneticField, field)                                     \
  OUTPUT(Vertices, vertices, "a row for each pair")                   \
  OUTPUT(SciFiLegs, legs, "two rows for each pair")                   \
  OUTPUT(FittedTracks, tracks, "a row for each leg, at its vertex")   \
  ROW_NUMBERS(legs.seed, seeds)                                       \
  ROW_NUMBERS(tracks.pv, pvs)                                         \
  ROW_NUMBERS(vertices.first, tracks)                                 \
  ROW_NUMBERS(vertices.second, tracks)                                \
  ROW_NUMBERS(vertices.pv, pvs)
#include "stream/declare.h"

#define MOMENTUM_ERROR 0.1f /* as a share, after the fit */
enum { SEED_PARAMETERS = 5 };

DEVICE void count_legs(const Args *a, Block *block) {
  if (thread_index() == 0)
    *COUNTS(a->legs, block->event) = 2 * OF_EVENT(SciFiPairs, a->pairs, block->event).rows;
}
KERNEL(count_legs, 32, 0)

/* Fills a leg's state and what its seed says. For now `p` has its q/p. */
HOT void follow_leg(const Args *a, uint32_t event, int leg) {
  const SciFiPairs pairs = OF_EVENT(SciFiPairs, a->pairs, event);
  const SciFiSeeds seeds = OF_EVENT(SciFiSeeds, a->seeds, event);
  const FittedTracks tracks = OF_EVENT(FittedTracks, a->tracks, event);
  const int pair = leg / 2, seed = leg % 2 ? pairs.second[pair] : pairs.first[pair];
  const float q_over_p = leg % 2 ? pairs.second_q_over_p[pair] : pairs.first_q_over_p[pair];
  const float z = pairs.z[pair];
  const int steps = 1 + (int)clamp_float((SCIFI_MIDDLE_Z_MM - z) / BACKWARD_STEP_MM, 0, 20);
  const TrackState state =
      propagate(a->field, seed_state(&seeds, seed), q_over_p, SCIFI_MIDDLE_Z_MM, z, steps);
  OF_EVENT(SciFiLegs, a->legs, event).seed[leg] = seed;
  tracks.x[leg] = state.x, tracks.y[leg] = state.y, tracks.z[leg] = z;
  tracks.tx[leg] = state.tx, tracks.ty[leg] = state.ty;
  tracks.p[leg] = q_over_p;
  tracks.var_q_over_p[leg] = square(MOMENTUM_ERROR * q_over_p);
  tracks.chi2[leg] = seeds.chi2[seed];
  tracks.ndf[leg] = (float)(seeds.n_hits[seed] - SEED_PARAMETERS);
  tracks.ghost_score[leg] = 0;
}

HOT void complete_legs(FittedTracks tracks, int t, PrimaryVertices pvs) {
  const vmask valid = vfirst((int)tracks.rows - t);
  const vfloat q_over_p = vload(tracks.p + t, valid), z = vload(tracks.z + t, valid);
  const Trajectory line = {
      z,
      {vload(tracks.x + t, valid), vload(tracks.tx + t, valid), x_variance(q_over_p, z), vsplat(0),
       slope_variance(SEED_TX_ERROR, q_over_p)},
      {vload(tracks.y + t, valid), vload(tracks.ty + t, valid), y_variance(q_over_p, z), vsplat(0),
       slope_variance(SEED_TY_ERROR, q_over_p)}};
  store_track(tracks, t, line, q_over_p, pvs, valid);
}

/* The vertex stays where the pair's fit put it, since straight lines would not find it again. */
HOT void make_vertices(const Args *a, uint32_t event, int v, vmask valid) {
  const SciFiPairs pairs = OF_EVENT(SciFiPairs, a->pairs, event);
  const FittedTracks tracks = OF_EVENT(FittedTracks, a->tracks, event);
  const Vertices out = OF_EVENT(Vertices, a->vertices, event);
  const vint row = 2 * viota(v);
  const Daughter first = track_daughter(tracks, row, valid),
                 second = track_daughter(tracks, row + 1, valid);
  const Projection x1 = first.line.x, x2 = second.line.x, y1 = first.line.y, y2 = second.line.y;
  const vfloat zero = vsplat(0);
  const VertexFit fit = {
      {0.5f * (x1.position + x2.position), 0.5f * (y1.position + y2.position), first.line.z},
      {zero, zero, zero},
      {4 / (x1.var_position + x2.var_position), 4 / (y1.var_position + y2.var_position),
       1 / vload(pairs.var_z + v, valid), zero, zero, zero},
      vload(pairs.chi2 + v, valid),
      vsplat(SCIFI_PAIR_NDF),
      0};
  vistore(out.first + v, row, valid);
  vistore(out.second + v, row + 1, valid);
  vstore(out.doca + v, vsqrt(vnorm2(x1.position - x2.position, y1.position - y2.position)), valid);
  store_vertex(out, v, &fit, first, second, OF_EVENT(PrimaryVertices, a->pvs, event), valid);
}

DEVICE void make_decays(const Args *a, Block *block) {
  const FittedTracks tracks = OF_EVENT(FittedTracks, a->tracks, block->event);
  const int n_pairs = (int)tracks.rows / 2;
  FOR_ITEMS(leg, tracks.rows) follow_leg(a, block->event, leg);
  block_sync();
  FOR_LANES(t, tracks.rows)
    complete_legs(tracks, t, OF_EVENT(PrimaryVertices, a->pvs, block->event));
  block_sync();
  FOR_LANES(v, n_pairs) make_vertices(a, block->event, v, vfirst(n_pairs - v));
}
KERNEL(make_decays, 32, 0)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->legs);
  LAUNCH(step, count_legs, a);
  allocate_rows(step, &a->legs);
  share_rows(step, &a->tracks, &a->legs);
  share_rows(step, &a->vertices, &a->pairs);
  LAUNCH(step, make_decays, a);
}
