/* Gives long tracks their UT hits, and judges and measures them anew.
 *
 * A track's road follows from its VELO state and its momentum. A ghost has the wrong momentum, so
 * the fringe field does not take it to any hits. A small network adds what the hits say to the
 * track's ghost score. The hits and the seed give a second value of the momentum, which corrects
 * the first a little.
 *
 * In an event where most good tracks find no hits, the UT is absent or at fault. The tracks then
 * keep their scores. */
#include "device/model/long_tracks.h"
#include "device/model/field.h"
#include "device/model/velo.h"
#include "device/ut/search.h"

NETWORK(GhostNetwork, LONG_FEATURES(FEATURE_COUNT), 8);

/* 1/p moves by `share` of the way to its value from the UT on. The share is negative: the matching
 * has already corrected for the seed's slope, and the difference shows where it did so wrongly. */
typedef struct {
  float share, energy_loss_mev;
} MomentumBlend;

#define ALGORITHM ut_long_tracks
#define HELP "Adds UT hits to long tracks, to reject ghosts and to refine the momentum."
#define SIGNATURE                                                                                 \
  INPUT(UtHits, hits, "the hits")                                                                 \
  INPUT(VeloStates, velo_states, "the VELO tracks")                                               \
  INPUT(LongTracks, found, "the tracks, made without the UT")                                     \
  OUTPUT(LongTracks, tracks, "those that are kept")                                               \
  OUTPUT(LongTrackUtHits, track_hits, "a row for each that is kept")                              \
  OUTPUT(LongCandidates, candidates, "the network's inputs, a row for each of `found`")           \
  ROW_NUMBERS(tracks.velo_track, velo_states)                                                     \
  ROW_NUMBERS(tracks.hits, found.hits)                                                            \
  SAME_ROWS(track_hits, tracks)                                                                   \
  ROW_NUMBERS(track_hits.ut_hits, hits)                                                           \
  CONDITION(UtGeometry, geometry)                                                                 \
  CONDITION(MagneticField, field)                                                                 \
  SMALL_CONSTANTS(UtPathModel, path, "ut_path.txt", "how the field bends a track")                \
  SMALL_CONSTANTS(GhostNetwork, network, "ut_long_network.txt", "tells real tracks from ghosts")  \
  SMALL_CONSTANTS(MomentumBlend, blend, "ut_long_momentum.txt",                                   \
                  "how the hits change the momentum")                                             \
  PROPERTY(float, max_ghost_score, 0.75f, 0, 1, "", "lower gives fewer ghosts, and fewer tracks") \
  PROPERTY(float, max_score_without_ut, 0.7, 0, 1, "",                                            \
           "the same, in an event that ignores the UT")                                           \
  PROPERTY(float, min_confirmed, 0.65, 0, 1, "",                                                  \
           "the UT is ignored in an event where a smaller share of the good tracks finds hits")
#include "stream/declare.h"

#define VELO_TANGENT_Z_MM 450.0f /* a VELO track's end state is its tangent about here */
#define SCATTERING_Z_MM 1100.0f  /* where, on average, it scatters on the way to the UT */
#define X_SIGMAS 3.3f
#define Y_SIGMAS 3.0f
#define GOOD_GHOST_SCORE 0.2f
#define UT_INNER_RADIUS_MM 40.0f /* of where a track should find hits: the hole has 33 */
#define LEAST_SCORE 1e-5f
#define MAX_MOMENTUM_CHANGE 0.03f /* a larger one comes from wrong hits, or from a kink */

HOT Road road_of(const Args *a, const VeloStates *states, const LongTracks *found, int t,
                 vmask live) {
  const vint velo = viload(found->velo_track + t, live);
  const vfloat reach = vsplat(UT_MIDDLE_Z_MM - VELO_END_Z_MM);
  const vfloat distance = vsplat(UT_MIDDLE_Z_MM - VELO_TANGENT_Z_MM);
  UtState s;
  s.curvature = vload(found->q_over_p + t, live) * -a->field->polarity;
  s.tx = vgather(states->end_tx, velo, live);
  s.ty = vgather(states->end_ty, velo, live);
  s.x = vfma(s.tx, reach, vgather(states->end_x, velo, live));
  s.y = vfma(s.ty, reach, vgather(states->end_y, velo, live));
  const Bending bending = bending_over(fringe_towards(a->path, s.x, s.y), distance);
  s.x += s.curvature * (bending.kick * distance - bending.shift);
  s.tx += s.curvature * bending.kick;
  const vfloat scatter = spread2(s.curvature, 0.2f, 7000);
  const Road road = {s, vsplat(1 / (UT_MIDDLE_Z_MM - SCATTERING_Z_MM)), scatter, scatter,
                     spread2(s.curvature, 1e-4f, 2.8f)};
  return road;
}

DEVICE bool is_ut_working(const Args *a, const UtHits *hits, const LongTracks *found,
                          const Search *searches) {
  vint good = visplat(0), confirmed = visplat(0);
  FOR_LANES(t, found->rows) {
    const vmask live = vfirst((int)found->rows - t);
    const Search *search = &searches[t / LANES];
    const vfloat radius2 = vnorm2(search->road.state.x, search->road.state.y);
    const vmask counts = vand(vand(live, vgt(radius2, vsplat(square(UT_INNER_RADIUS_MM)))),
                              vlt(vload(found->ghost_score + t, live), vsplat(GOOD_GHOST_SCORE)));
    good += viselect(counts, visplat(1), visplat(0));
    confirmed += viselect(has_hits(search->best, counts), visplat(1), visplat(0));
  }
  const int n_good = block_sum(good), n_confirmed = block_sum(confirmed);
  return hits->rows > 0 && (float)n_confirmed >= a->min_confirmed * (float)n_good;
}

HOT Segment seed_of(const LongTracks *found, int t, vmask live) {
  const float dz = SCIFI_END_Z_MM - SCIFI_MIDDLE_Z_MM, fall = SCIFI_FIELD_FALL_PER_MM * dz;
  Segment s;
  s.bend = vload(found->bend + t, live);
  s.tx = vload(found->end_tx + t, live) - s.bend * (dz * (2 + 3 * fall));
  s.ty = vload(found->end_ty + t, live);
  s.x = vload(found->end_x + t, live) - s.tx * dz - s.bend * (dz * dz * (1 + fall));
  s.y = vload(found->end_y + t, live) - s.ty * dz;
  return s;
}

typedef struct {
  vfloat ghost_score, q_over_p;
} Verdict;

HOT Verdict judge(const Args *a, uint32_t event, const Search *search, int t, vmask live) {
  const UtHits hits = OF_EVENT(UtHits, a->hits, event);
  const LongTracks found = OF_EVENT(LongTracks, a->found, event);
  const LongCandidates candidates = OF_EVENT(LongCandidates, a->candidates, event);
  const Road road = search->road;
  const HitWords words = search->best;
  const vmask with_hits = has_hits(words, live);
  const UtFit fit = fit_hits(&hits, a->geometry, road, words, live);
  const UtState traced = trace_to_ut(a->path, seed_of(&found, t, live), road.state.x + fit.offset.x,
                                     road.state.y + fit.offset.y)
                             .state;
  const UtFeatures ut = describe_hits(road, fit, search->crowd);
  const vfloat score = vclamp(vload(found.ghost_score + t, live), LEAST_SCORE, 1 - LEAST_SCORE);
  const vfloat inputs[] = {
      UT_FEATURES(UT_FEATURE_VALUE) rough_log2((1 - score) / score),
      misfit(road.state.tx + fit.offset.z - traced.tx, traced_tx_variance(road.state.curvature))};
  int input = 0;
#define STORE_FEATURE(type, name) vstore(candidates.name + t, inputs[input++], live);
  LONG_FEATURES(STORE_FEATURE)

  const vfloat own = vload(found.q_over_p + t, live);
  vstore(candidates.q_over_p + t, own, live);
  const vfloat second = traced.curvature * -a->field->polarity /
                        (1 + vabs(traced.curvature) * a->blend->energy_loss_mev);
  const vfloat change = vclamp(second / own - 1, -MAX_MOMENTUM_CHANGE, MAX_MOMENTUM_CHANGE);
  const Verdict verdict = {1 - NETWORK_SCORE(GhostNetwork, a->network, inputs),
                           vselect(with_hits, own * (1 + change * a->blend->share), own)};
  return verdict;
}

DEVICE void add_hits(const Args *a, Block *block) {
  const UtHits hits = OF_EVENT(UtHits, a->hits, block->event);
  const VeloStates states = OF_EVENT(VeloStates, a->velo_states, block->event);
  const LongTracks found = OF_EVENT(LongTracks, a->found, block->event);
  const LongTracks tracks = OF_EVENT(LongTracks, a->tracks, block->event);
  const LongTrackUtHits track_hits = OF_EVENT(LongTrackUtHits, a->track_hits, block->event);
  const int n = (int)found.rows;
  Search *searches = searches_allocate(block, n);
  int32_t *kept = SCRATCH(block, int32_t, n);
  float *scores = SCRATCH(block, float, n), *q_over_ps = SCRATCH(block, float, n);
  FOR_LANES(t, n) {
    const Road road = road_of(a, &states, &found, t, vfirst(n - t));
    start_search(&searches[t / LANES], &hits, a->geometry, road, X_SIGMAS, Y_SIGMAS);
  }
  const Aim best_of_all = {INT32_MAX, false};
  search_roads(block, hits, a->geometry, searches, n, best_of_all);
  const bool working = is_ut_working(a, &hits, &found, searches);

  int count = 0;
  FOR_LANES_TOGETHER(t, n) {
    const vmask live = vfirst(n - t);
    Verdict verdict = judge(a, block->event, &searches[vany(live) ? t / LANES : 0], t, live);
    if (!working) {
      verdict.ghost_score = vload(found.ghost_score + t, live);
      verdict.q_over_p = vload(found.q_over_p + t, live);
    }
    const vmask keep =
        vand(live, working ? vle(verdict.ghost_score, vsplat(a->max_ghost_score))
                           : vlt(verdict.ghost_score, vsplat(a->max_score_without_ut)));
    viappend(kept, viota(t), block_append(keep, &count));
    vstore(scores + t, verdict.ghost_score, live);
    vstore(q_over_ps + t, verdict.q_over_p, live);
  }
  block_sync();
  FOR_ITEMS(t, count) {
#define COPY_CELL(type, name, ...) memcpy(&tracks.name[t], &found.name[from], sizeof *tracks.name);
    const int from = kept[t];
    LONG_TRACKS(COPY_CELL, COPY_CELL)
    tracks.ghost_score[t] = scores[from];
    tracks.q_over_p[t] = q_over_ps[from];
    const HitWords *words = &searches[from / LANES].best;
    write_hit_rows(track_hits.ut_hits, t, working ? LANE(words->front, from % LANES) : NO_HITS_WORD,
                   working ? LANE(words->back, from % LANES) : NO_HITS_WORD);
  }
  if (thread_index() == 0) tracks.counts[0] = track_hits.counts[0] = (uint32_t)count;
}
KERNEL(add_hits, 128, 24)

HOST void run(Step *step, Args *a) {
  const Capacity one_each = {1, 1, 0};
  reserve_rows(step, &a->tracks, &a->found, one_each);
  reserve_rows(step, &a->track_hits, &a->found, one_each);
  share_rows(step, &a->candidates, &a->found);
  LAUNCH(step, add_hits, a);
  compact_rows(step, &a->tracks);
  compact_rows(step, &a->track_hits);
}
