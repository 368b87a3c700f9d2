/* Finds downstream tracks: SciFi seeds that no long track uses, with UT hits that none uses.
 *
 *     K0S          UT             magnet            SciFi
 *            __|_|__|_|____
 *     - - -<---|-|--|-|-----==>>*--..__
 *            --|-|--|-|-----    kink   ``--|-|--|-|--|-|   seed
 *
 * 1. A seed fixes a point in the middle of the magnet. Its road fans out from there, as widely as a
 *    daughter of a K0S can miss the collisions, and as its own bend and slope allow.
 * 2. search.h gives each road its best set of hits. They are fitted, the seed is traced back
 *    to the fitted point, and a small network judges the whole, knowing how busy the event is.
 * 3. Each track claims its hits. One that loses more than one to better tracks is dropped. */
#include "device/model/field.h"
#include "device/ut/free_seeds.h"
#include "device/ut/search.h"
#include "device/ut/seed_road.h"

NETWORK(GhostNetwork, DOWNSTREAM_FEATURES(FEATURE_COUNT), 16);

#define ALGORITHM downstream_tracking
#define HELP "Makes downstream tracks of SciFi seeds and UT hits."
#define SIGNATURE                                                                                \
  INPUT(UtHits, ut_hits, "the UT hits")                                                          \
  INPUT(SciFiHits, scifi_hits, "the hits of the seeds and of the long tracks")                   \
  INPUT(SciFiSeeds, seeds, "the seeds")                                                          \
  OPTIONAL_INPUT(LongTracks, long_tracks, "tracks whose seeds are left out")                     \
  OPTIONAL_INPUT(LongTrackUtHits, long_track_hits, "UT hits to leave out")                       \
  OUTPUT(DownstreamTracks, tracks, "the tracks")                                                 \
  OUTPUT(DownstreamCandidates, candidates, "empty, unless `keep_candidates` is set")             \
  OUTPUT(UtRoads, roads, "where the seeds were looked for")                                      \
  ROW_NUMBERS(roads.track, seeds)                                                                \
  SAME_ROWS(long_track_hits, long_tracks)                                                        \
  ROW_NUMBERS(tracks.seed, seeds)                                                                \
  ROW_NUMBERS(tracks.ut_hits, ut_hits)                                                           \
  CONDITION(UtGeometry, geometry)                                                                \
  CONDITION(MagneticField, field)                                                                \
  CONSTANTS(UtPathModel, path, "ut_path.txt", "how the field bends a track")                     \
  CONSTANTS(GhostNetwork, network, "downstream_network.txt", "tells real tracks from ghosts")    \
  PROPERTY(float, max_ghost_score, 0.83, 0, 1, "", "lower gives fewer ghosts, and fewer tracks") \
  PROPERTY(float, miss_mev_mm, 1.6e5, 1e3, 1e6, "MeV mm",                                        \
           "how far a typical track misses the origin, times its momentum; sets the roads")      \
  PROPERTY(float, min_p_mev, 1500, 1000, 1e5, "MeV", "if the track came from the origin")        \
  PROPERTY(float, max_seed_chi2, 20, 0, 1e3, "", "of its bend and ty, to come through the UT")   \
  UT_SEARCH_PROPERTIES(2.6, 1.2, 16)                                                             \
  PROPERTY(int, max_shared_hits, 1, 0, 4, "", "in the UT, with better tracks")                   \
  PROPERTY(bool, keep_candidates, false, 0, 1, "", "write the network's inputs, for training")
#include "stream/declare.h"

#define LEAST_MISS_MM 3.0f    /* of the origin, by a track of any momentum */
#define LEAST_CURVATURE 1e-7f /* 1/MeV */

/* Step 1: a road for each free seed that may have come through the UT. */
DEVICE void make_roads(const Args *a, Block *block) {
  const SciFiSeeds seeds = OF_EVENT(SciFiSeeds, a->seeds, block->event);
  const UtRoads roads = OF_EVENT(UtRoads, a->roads, block->event);
  int32_t *is_free = SCRATCH(block, int32_t, seeds.rows);
  int32_t *free_seeds = SCRATCH(block, int32_t, seeds.rows + LANES);
  mark_free_seeds(block, &seeds, &a->scifi_hits, &a->long_tracks, &a->long_track_hits, is_free);
  int n_free = 0, n = 0;
  FOR_LANES_TOGETHER(s, seeds.rows) {
    const vint own = viload(is_free + s, vfirst((int)seeds.rows - s));
    viappend_padded(free_seeds, viota(s), block_append(vigt(own, visplat(0)), &n_free));
  }
  block_sync();
  FOR_LANES_TOGETHER(i, n_free) {
    const vmask live = vfirst(n_free - i);
    const vint row = viload(free_seeds + i, live);
    vfloat chi2;
    const Road road =
        seed_road(a->path, LEAST_MISS_MM, a->miss_mev_mm, gather_seed(&seeds, row, live), &chi2);
    const vmask fast = vlt(vabs(road.state.curvature), vsplat(1 / a->min_p_mev));
    const vmask fits = vlt(chi2, vsplat(a->max_seed_chi2));
    append_road(&roads, row, road, block_append(vand(live, vand(fast, fits)), &n));
  }
  if (thread_index() == 0) roads.counts[0] = (uint32_t)n;
}
KERNEL(make_roads, 128, 4)

/* Until it is compacted, the table has room for more. */
HOT UtRoads made_roads(const Args *a, uint32_t event) {
  UtRoads roads = OF_EVENT(UtRoads, a->roads, event);
  roads.rows = roads.counts[0];
  return roads;
}

/* Step 2. */
DEVICE void find_hits(const Args *a, Block *block) {
  const UtHits hits = OF_EVENT(UtHits, a->ut_hits, block->event);
  const LongTrackUtHits taken = OF_EVENT(LongTrackUtHits, a->long_track_hits, block->event);
  const UtRoads roads = made_roads(a, block->event);
  const SearchCuts cuts = UT_SEARCH_CUTS(a);
  search_roads(block, &hits, a->geometry, &taken, cuts, &roads);
}
KERNEL(find_hits, UT_SEARCH_THREADS, UT_SEARCH_KIB)

/* A track for each road, of which some are good enough. */
typedef struct {
  UtState state;
  HitWords words;
  vfloat chi2, ghost_score;
} Candidate;

typedef struct {
  const Args *args;
  UtHits hits;
  SciFiSeeds seeds;
  UtRoads roads;
  int32_t *front, *back; /* for each track, its HitWords */
  uint32_t number;
} Event;

HOT Candidate judge(const Event *event, int r, vmask live, int *n_kept) {
  const Args *a = event->args;
  Candidate c;
  c.words = load_hit_words(&event->roads, r, live);
  live = has_hits(c.words, live);
  const vint row = viload(event->roads.track + r, live);
  const Segment seed = gather_seed(&event->seeds, row, live);
  Road road = load_road(&event->roads, r, live);
  const UtFit fit = load_fit(&event->roads, r, live);
  const Trace trace =
      trace_to_ut(a->path, seed, road.state.x + fit.offset.x, road.state.y + fit.offset.y);
  c.state = trace.state;
  c.state.tx = road.state.tx + fit.offset.z;
  road.state.curvature = trace.state.curvature;
  c.chi2 = fit.hits_chi2 + vsquare(c.state.tx - trace.state.tx) / road.var_tx;

  const UtFeatures ut = describe_hits(road, fit, c.words, viload(event->roads.crowd + r, live));
  const UtState s = c.state;
  const vfloat p2 = 1 / vmax(vsquare(s.curvature), vsplat(square(LEAST_CURVATURE)));
  const vfloat excess_bend = seed.bend - trace.bend;
  const vfloat bend_misfit = misfit(excess_bend, seed_bend_variance(s.curvature));
  const vfloat x_miss = s.x - s.tx * UT_MIDDLE_Z_MM, y_miss = s.y - s.ty * UT_MIDDLE_Z_MM;
  const vfloat outward = x_miss * s.x + y_miss * s.y;
  vint seed_hits;
  EACH_LANE(seed_hits, event->seeds.n_hits[LANE(row, lane)]);
  const vfloat inputs[] = {
      UT_FEATURES(UT_FEATURE_VALUE) bend_misfit,
      misfit(seed.ty - trace.seed_ty, seed_ty_variance(s.curvature)),
      rough_log2(1 + vlookup(event->seeds.chi2, (int)event->seeds.rows, row, live)),
      vto_float(seed_hits),
      rough_log2(1 + p2 * vnorm2(x_miss, y_miss)),
      rough_log2(1 + p2 * vnorm2(s.tx, s.ty)),
      rough_log2(vnorm2(seed.x, seed.y)),
      rough_log2(vsplat((float)event->hits.rows)),
      signed_as(fit.offset.x * s.curvature, ut.x_misfit),
      signed_as((s.tx - trace.state.tx) * s.curvature, ut.tx_misfit),
      signed_as(excess_bend * s.curvature, bend_misfit),
      rough_log2(road.var_x * road.var_y),
      signed_as(-outward, misfit(outward, 1 + vnorm2(s.x, s.y)))};
  c.ghost_score = vselect(live, 1 - NETWORK_SCORE(GhostNetwork, a->network, inputs), vsplat(2));
  if (a->keep_candidates) {
    const Append at = block_append(live, n_kept);
    forget_loads(); /* so that these many columns take no registers elsewhere */
    const DownstreamCandidates kept = OF_EVENT(DownstreamCandidates, a->candidates, event->number);
    int input = 0;
#define APPEND_FEATURE(type, name) vappend(kept.name, inputs[input++], at);
    DOWNSTREAM_FEATURES(APPEND_FEATURE)
  }
  return c;
}

/* Writes each road's candidate if it is good enough, and returns their number. */
DEVICE int write_candidates(const Event *event, int n, const DownstreamTracks *tracks) {
  const Args *a = event->args;
  int count = 0, n_kept = 0;
  FOR_LANES_TOGETHER(r, n) {
    const vmask live = vfirst(n - r);
    const Candidate best = judge(event, r, live, &n_kept);
    const Append at = block_append(vle(best.ghost_score, vsplat(a->max_ghost_score)), &count);
    viappend(tracks->seed, viload(event->roads.track + r, live), at);
    vappend(tracks->x, best.state.x, at);
    vappend(tracks->y, best.state.y, at);
    vappend(tracks->tx, best.state.tx, at);
    vappend(tracks->ty, best.state.ty, at);
    vappend(tracks->q_over_p, q_over_p_in_ut(best.state.curvature, a->field->polarity), at);
    vappend(tracks->chi2, best.chi2, at);
    vappend(tracks->ghost_score, best.ghost_score, at);
    viappend(event->front, best.words.front, at);
    viappend(event->back, best.words.back, at);
  }
  if (thread_index() == 0) *COUNTS(a->candidates, event->number) = (uint32_t)n_kept;
  block_sync();
  return count;
}

HOT HitWords track_hits(const Event *event, int t, vmask live) {
  const HitWords words = {viload(event->front + t, live), viload(event->back + t, live)};
  return words;
}

/* Drops the tracks that lose too many hits to better ones, and returns the number left. */
DEVICE int remove_clones(Block *block, const Event *event, const DownstreamTracks *tracks, int n) {
  uint32_t *owner = SCRATCH(block, uint32_t, event->hits.rows);
  FOR_ITEMS(h, event->hits.rows) owner[h] = UINT32_MAX;
  block_sync();
  FOR_LANES(t, n) {
    const vmask live = vfirst(n - t);
    const vint key = (vbits(vload(tracks->ghost_score + t, live)) & ~0xFFFF) | viota(t);
    for (int layer = 0; layer < UT_LAYERS; layer++) {
      const vint row = hit_in_layer(track_hits(event, t, live), layer);
      vscatter_min(owner, row, key, is_hit(row, live));
    }
  }
  block_sync();
  int count = 0;
  FOR_LANES_TOGETHER(t, n) {
    const vmask live = vfirst(n - t);
    const HitWords words = track_hits(event, t, live);
    vint lost = visplat(0);
    for (int layer = 0; layer < UT_LAYERS; layer++) {
      const vmask found = is_hit(hit_in_layer(words, layer), live);
      const vint winner = vigather((int32_t *)owner, hit_in_layer(words, layer), found) & 0xFFFF;
      lost += viselect(vand(found, vine(winner, viota(t))), visplat(1), visplat(0));
    }
    float *const columns[] = {
        (float *)tracks->seed, tracks->x,    tracks->y,          tracks->tx, tracks->ty,
        tracks->q_over_p,      tracks->chi2, tracks->ghost_score};
    enum { N_COLUMNS = sizeof columns / sizeof *columns };
    vfloat cells[N_COLUMNS]; /* all are read before any is moved */
    UNROLL for (int k = 0; k < N_COLUMNS; k++) cells[k] = vload(columns[k] + t, live);
    const Append at =
        block_append(vand(live, vile(lost, visplat(event->args->max_shared_hits))), &count);
    UNROLL for (int k = 0; k < N_COLUMNS; k++) vappend(columns[k], cells[k], at);
    viappend(event->front, words.front, at);
    viappend(event->back, words.back, at);
  }
  block_sync();
  return count;
}

DEVICE void judge_tracks(const Args *a, Block *block) {
  Event event;
  event.args = a;
  event.number = block->event;
  event.hits = OF_EVENT(UtHits, a->ut_hits, block->event);
  event.seeds = OF_EVENT(SciFiSeeds, a->seeds, block->event);
  event.roads = made_roads(a, block->event);
  const int n = (int)event.roads.rows;
  event.front = SCRATCH(block, int32_t, n);
  event.back = SCRATCH(block, int32_t, n);
  const DownstreamTracks tracks = OF_EVENT(DownstreamTracks, a->tracks, block->event);
  const int count = remove_clones(block, &event, &tracks, write_candidates(&event, n, &tracks));
  FOR_ITEMS(t, count) write_hit_rows(tracks.ut_hits, t, event.front[t], event.back[t]);
  if (thread_index() == 0) tracks.counts[0] = (uint32_t)count;
}
KERNEL(judge_tracks, 128, 12)

HOST void run(Step *step, Args *a) {
  const Capacity one_each = {1, 1, 0};
  const Capacity if_kept = {a->keep_candidates, 1, 0};
  reserve_rows(step, &a->tracks, &a->seeds, one_each);
  reserve_rows(step, &a->candidates, &a->seeds, if_kept);
  reserve_rows(step, &a->roads, &a->seeds, one_each);
  LAUNCH(step, make_roads, a);
  LAUNCH(step, find_hits, a);
  LAUNCH(step, judge_tracks, a);
  compact_rows(step, &a->roads);
  compact_rows(step, &a->tracks);
  if (a->keep_candidates) compact_rows(step, &a->candidates);
}
