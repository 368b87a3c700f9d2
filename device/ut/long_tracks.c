/* Gives long tracks their UT hits, and judges and measures them anew.
 *
 *       VELO            RICH 1              UT
 *                                 ___.---|-|--|-|
 *     ---------------------*-==<<--------|-|--|-|--> to the magnet
 *                      scattering `--.___|_|__|_|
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
#include "device/scifi/track_seed.h"
#include "device/ut/search.h"

NETWORK(GhostNetwork, LONG_FEATURES(FEATURE_COUNT), 16);

/* 1/p moves by `share` of the way to its value from the UT on. The share is negative: the matching
 * has already corrected for the seed's slope, and the difference shows where it did so wrongly. */
typedef struct {
  float share, energy_loss_mev;
} MomentumBlend;

#define ALGORITHM ut_long_tracks
#define HELP "Adds UT hits to long tracks, to reject ghosts and to refine the momentum."
#define SIGNATURE                                                                                \
  INPUT(UtHits, hits, "the hits")                                                                \
  INPUT(VeloStates, velo_states, "the VELO tracks")                                              \
  INPUT(LongTracks, found, "the tracks, made without the UT")                                    \
  OUTPUT(LongTracks, tracks, "those that are kept")                                              \
  OUTPUT(LongTrackUtHits, track_hits, "a row for each that is kept")                             \
  OUTPUT(LongCandidates, candidates, "the network's inputs, a row for each of `found`")          \
  OUTPUT(UtRoads, roads, "where each of `found` was looked for")                                 \
  ROW_NUMBERS(roads.track, found)                                                                \
  ROW_NUMBERS(tracks.velo_track, velo_states)                                                    \
  ROW_NUMBERS(tracks.hits, found.hits)                                                           \
  SAME_ROWS(track_hits, tracks)                                                                  \
  ROW_NUMBERS(track_hits.ut_hits, hits)                                                          \
  CONDITION(UtGeometry, geometry)                                                                \
  CONDITION(MagneticField, field)                                                                \
  SMALL_CONSTANTS(UtPathModel, path, "ut_path.txt", "how the field bends a track")               \
  CONSTANTS(GhostNetwork, network, "ut_long_network.txt", "tells real tracks from ghosts")       \
  SMALL_CONSTANTS(MomentumBlend, blend, "ut_long_momentum.txt",                                  \
                  "how the hits change the momentum")                                            \
  PROPERTY(float, max_ghost_score, 0.6f, 0, 1, "", "lower gives fewer ghosts, and fewer tracks") \
  PROPERTY(float, max_score_without_ut, 0.7, 0, 1, "",                                           \
           "the same, in an event that ignores the UT")                                          \
  PROPERTY(int, balance_from, 700, 1, 100000, "VELO tracks",                                     \
           "in a busier event, those limits shift so that both charges are found equally often") \
  PROPERTY(float, min_confirmed, 0.65, 0, 1, "",                                                 \
           "the UT is ignored in an event where a smaller share of the good tracks finds hits")  \
  PROPERTY(float, good_ghost_score, 0.2, 0, 1, "", "for that, a good track has a lower one")     \
  PROPERTY(float, max_momentum_change, 0.03, 0, 1, "",                                           \
           "a larger one is from wrong hits or a kink, and is clipped")                          \
  UT_SEARCH_PROPERTIES(3.3, 3, 8)
#include "stream/declare.h"

#define VELO_TANGENT_Z_MM 450.0f /* a VELO track's end state is its tangent about here */
#define SCATTERING_Z_MM 1100.0f  /* where, on average, it scatters on the way to the UT */
#define UT_INNER_RADIUS_MM 40.0f /* of where a track should find hits: the hole has 33 */
#define LEAST_SCORE 1e-5f
#define MAX_BALANCE 3.0f /* beyond it, a looser limit adds little but ghosts */

/* The errors of a road, for spread2(): from the VELO's resolution, and from scattering. */
#define POSITION_FLOOR_MM 0.2f
#define POSITION_SCATTER_MEV_MM 7000.0f
#define SLOPE_FLOOR 1e-4f
#define SLOPE_SCATTER_MEV 2.8f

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
  const vfloat scatter = spread2(s.curvature, POSITION_FLOOR_MM, POSITION_SCATTER_MEV_MM);
  const Road road = {s, vsplat(1 / (UT_MIDDLE_Z_MM - SCATTERING_Z_MM)), scatter, scatter,
                     spread2(s.curvature, SLOPE_FLOOR, SLOPE_SCATTER_MEV)};
  return road;
}

DEVICE void find_hits(const Args *a, Block *block) {
  const UtHits hits = OF_EVENT(UtHits, a->hits, block->event);
  const VeloStates states = OF_EVENT(VeloStates, a->velo_states, block->event);
  const LongTracks found = OF_EVENT(LongTracks, a->found, block->event);
  const UtRoads roads = OF_EVENT(UtRoads, a->roads, block->event);
  FOR_LANES(t, found.rows) {
    const Append at = {vfirst((int)found.rows - t), t};
    append_road(&roads, viota(t), road_of(a, &states, &found, t, at.keep), at);
  }
  const SearchCuts cuts = UT_SEARCH_CUTS(a);
  search_roads(block, &hits, a->geometry, NULL, cuts, &roads);
}
KERNEL(find_hits, UT_SEARCH_THREADS, UT_SEARCH_KIB)

DEVICE bool is_ut_working(const Args *a, const UtHits *hits, const LongTracks *found,
                          const UtRoads *roads) {
  vint good = visplat(0), confirmed = visplat(0);
  FOR_LANES(t, found->rows) {
    const vmask live = vfirst((int)found->rows - t);
    const vfloat radius2 = vnorm2(vload(roads->x + t, live), vload(roads->y + t, live));
    const vmask counts =
        vand(vand(live, vgt(radius2, vsplat(square(UT_INNER_RADIUS_MM)))),
             vlt(vload(found->ghost_score + t, live), vsplat(a->good_ghost_score)));
    good += viselect(counts, visplat(1), visplat(0));
    confirmed += viselect(has_hits(load_hit_words(roads, t, live), counts), visplat(1), visplat(0));
  }
  const int n_good = block_sum(good), n_confirmed = block_sum(confirmed);
  return hits->rows > 0 && (float)n_confirmed >= a->min_confirmed * (float)n_good;
}

typedef struct {
  vfloat ghost_score, q_over_p;
} Verdict;

HOT Verdict judge(const Args *a, uint32_t event, const UtRoads *roads, int t, vmask live) {
  const LongTracks found = OF_EVENT(LongTracks, a->found, event);
  const VeloStates states = OF_EVENT(VeloStates, a->velo_states, event);
  const LongCandidates candidates = OF_EVENT(LongCandidates, a->candidates, event);
  const Road road = load_road(roads, t, live);
  const HitWords words = load_hit_words(roads, t, live);
  const vmask with_hits = has_hits(words, live);
  const UtFit fit = load_fit(roads, t, live);
  const Segment seed = seed_of_track(&found, t, live);
  const UtState traced = trace_to_ut(READ_AFRESH(a, path), seed, road.state.x + fit.offset.x,
                                     road.state.y + fit.offset.y)
                             .state;
  const UtFeatures ut = describe_hits(road, fit, words, viload(roads->crowd + t, live));
  const vfloat score = vclamp(vload(found.ghost_score + t, live), LEAST_SCORE, 1 - LEAST_SCORE);
  const vfloat kink = road.state.tx + fit.offset.z - traced.tx;
  const vfloat magnet_misfit = misfit(kink, traced_tx_variance(road.state.curvature));
  const vint velo = viload(found.velo_track + t, live);
  const vfloat inputs[] = {UT_FEATURES(UT_FEATURE_VALUE) rough_log2((1 - score) / score),
                           magnet_misfit,
                           signed_as(fit.offset.x * road.state.curvature, ut.x_misfit),
                           signed_as(kink * road.state.curvature, magnet_misfit),
                           vto_float(vload_u8(found.n_hits + t, live)),
                           rough_log2(vnorm2(seed.x, seed.y)),
                           rough_log2(vgather(states.error_scale, velo, live)),
                           rough_log2(vgather(states.var_position, velo, live)),
                           rough_log2(vsplat((float)states.rows))};
  int input = 0;
#define STORE_FEATURE(type, name) vstore(candidates.name + t, inputs[input++], live);
  LONG_FEATURES(STORE_FEATURE)

  const vfloat own = vload(found.q_over_p + t, live);
  vstore(candidates.q_over_p + t, own, live);
  const vfloat second = traced.curvature * -a->field->polarity /
                        (1 + vabs(traced.curvature) * a->blend->energy_loss_mev);
  const vfloat change = vclamp(second / own - 1, -a->max_momentum_change, a->max_momentum_change);
  const Verdict verdict = {1 - NETWORK_SCORE(GhostNetwork, a->network, inputs),
                           vselect(with_hits, own * (1 + change * a->blend->share), own)};
  return verdict;
}

/* The magnet sweeps the electrons that are knocked out of matter to the negative particles' side,
 * which so has a tenth more hits. In a busy event that costs them more tracks. To even it out, the
 * limit on a ghost's odds rises for them, and falls for positive ones by the same factor. */
HOT vfloat balanced_limit(const Args *a, float limit, int n_velo_tracks, vfloat q_over_p) {
  const float factor = clamp_float((float)n_velo_tracks / (float)a->balance_from, 1, MAX_BALANCE);
  const vfloat raised =
      limit * vselect(vlt(q_over_p, vsplat(0)), vsplat(factor), vsplat(1 / factor));
  return raised / (raised + (1 - limit));
}

DEVICE void judge_tracks(const Args *a, Block *block) {
  const UtHits hits = OF_EVENT(UtHits, a->hits, block->event);
  const UtRoads roads = OF_EVENT(UtRoads, a->roads, block->event);
  const LongTracks found = OF_EVENT(LongTracks, a->found, block->event);
  const LongTracks tracks = OF_EVENT(LongTracks, a->tracks, block->event);
  const LongTrackUtHits track_hits = OF_EVENT(LongTrackUtHits, a->track_hits, block->event);
  const int n = (int)found.rows,
            n_velo_tracks = (int)OF_EVENT(VeloStates, a->velo_states, block->event).rows;
  int32_t *kept = SCRATCH(block, int32_t, n);
  float *scores = SCRATCH(block, float, n), *q_over_ps = SCRATCH(block, float, n);
  const bool working = is_ut_working(a, &hits, &found, &roads);

  int count = 0;
  FOR_LANES_TOGETHER(t, n) {
    const vmask live = vfirst(n - t);
    Verdict verdict = judge(a, block->event, &roads, t, live);
    if (!working) {
      verdict.ghost_score = vload(found.ghost_score + t, live);
      verdict.q_over_p = vload(found.q_over_p + t, live);
    }
    const vfloat limit = balanced_limit(a, working ? a->max_ghost_score : a->max_score_without_ut,
                                        n_velo_tracks, verdict.q_over_p);
    const vmask keep =
        vand(live, working ? vle(verdict.ghost_score, limit) : vlt(verdict.ghost_score, limit));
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
    write_hit_rows(track_hits.ut_hits, t, working ? roads.front_hits[from] : NO_HITS_WORD,
                   working ? roads.back_hits[from] : NO_HITS_WORD);
  }
  if (thread_index() == 0) tracks.counts[0] = track_hits.counts[0] = (uint32_t)count;
}
KERNEL(judge_tracks, 128, 4)

HOST void run(Step *step, Args *a) {
  const Capacity one_each = {1, 1, 0};
  reserve_rows(step, &a->tracks, &a->found, one_each);
  reserve_rows(step, &a->track_hits, &a->found, one_each);
  share_rows(step, &a->candidates, &a->found);
  share_rows(step, &a->roads, &a->found);
  LAUNCH(step, find_hits, a);
  LAUNCH(step, judge_tracks, a);
  compact_rows(step, &a->tracks);
  compact_rows(step, &a->track_hits);
}
