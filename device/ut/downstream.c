/* Finds downstream tracks: SciFi seeds that no long track uses, with UT hits that none uses.
 *
 * 1. A seed fixes a point in the middle of the magnet. Its road fans out from there, as widely as a
 *    daughter of a K0S can miss the collisions, and as its own bend and slope allow.
 * 2. search.h gives each road its best set of hits. They are fitted, the seed is traced back
 *    to the fitted point, and a small network judges the whole.
 * 3. Each track claims its hits. One that loses more than one to better tracks is dropped. */
#include "device/model/field.h"
#include "device/model/long_tracks.h"
#include "device/ut/search.h"
#include "device/ut/seed_road.h"

NETWORK(GhostNetwork, DOWNSTREAM_FEATURES(FEATURE_COUNT), 12);

#define ALGORITHM downstream_tracking
#define HELP "Makes downstream tracks of SciFi seeds and UT hits."
#define SIGNATURE                                                                               \
  INPUT(UtHits, ut_hits, "the UT hits")                                                         \
  INPUT(SciFiHits, scifi_hits, "the hits of the seeds and of the long tracks")                  \
  INPUT(SciFiSeeds, seeds, "the seeds")                                                         \
  OPTIONAL_INPUT(LongTracks, long_tracks, "tracks whose seeds are left out")                    \
  OPTIONAL_INPUT(LongTrackUtHits, long_track_hits, "UT hits to leave out")                      \
  OUTPUT(DownstreamTracks, tracks, "the tracks")                                                \
  OUTPUT(DownstreamCandidates, candidates, "empty, unless `keep_candidates` is set")            \
  SAME_ROWS(long_track_hits, long_tracks)                                                       \
  ROW_NUMBERS(tracks.seed, seeds)                                                               \
  ROW_NUMBERS(tracks.ut_hits, ut_hits)                                                          \
  CONDITION(UtGeometry, geometry)                                                               \
  CONDITION(MagneticField, field)                                                               \
  CONSTANTS(UtPathModel, path, "ut_path.txt", "how the field bends a track")                    \
  CONSTANTS(GhostNetwork, network, "downstream_network.txt", "tells real tracks from ghosts")   \
  PROPERTY(float, max_ghost_score, 0.8, 0, 1, "", "lower gives fewer ghosts, and fewer tracks") \
  PROPERTY(float, miss_mev_mm, 1.6e5, 1e3, 1e6, "MeV mm",                                       \
           "how far a typical track misses the origin, times its momentum; sets the roads")     \
  PROPERTY(float, min_p_mev, 1500, 1000, 1e5, "MeV", "if the track came from the origin")       \
  PROPERTY(float, max_seed_chi2, 20, 0, 1e3, "", "of its bend and ty, to come through the UT")  \
  PROPERTY(float, x_sigmas, 2.6, 0, 10, "", "the half width of a road")                         \
  PROPERTY(float, y_sigmas, 2.6, 0, 10, "", "its half height")                                  \
  PROPERTY(int, max_shared_hits, 1, 0, 4, "", "in the UT, with better tracks")                  \
  PROPERTY(bool, keep_candidates, false, 0, 1, "", "write the network's inputs, for training")
#include "stream/declare.h"

#define ENERGY_LOSS_MEV 4.0f  /* from the UT to the middle of the magnet */
#define LEAST_CURVATURE 1e-7f /* 1/MeV */

enum { MAX_LEADERS = 20 };
enum { FEWEST_SEED_HITS = 9, PROBE_STRIDE = 3 };

/* Gives each seed the number of its hits, or 0 if it is on a long track. Every third of its first
 * hits tells that, since tracks that are no clones share hardly any. A long track that found no UT
 * hits does not count: it is often a downstream particle's seed, matched to a VELO track by chance.
 */
DEVICE void mark_free_seeds(const Args *a, Block *block, const SciFiSeeds *seeds, int32_t *n_hits) {
  const LongTracks found = OF_EVENT(LongTracks, a->long_tracks, block->event);
  const LongTrackUtHits in_ut = OF_EVENT(LongTrackUtHits, a->long_track_hits, block->event);
  const int n_words = (int)OF_EVENT(SciFiHits, a->scifi_hits, block->event).rows / 32 + 1;
  uint32_t *taken = SCRATCH(block, uint32_t, n_words);
  FOR_ITEMS(w, n_words) taken[w] = 0;
  block_sync();
  FOR_ITEMS(t, found.rows) {
    if (t < (int)in_ut.rows && in_ut.ut_hits[t][1] == NO_UT_HIT && in_ut.ut_hits[t][2] == NO_UT_HIT)
      continue;
    UNROLL for (int k = 0; k < FEWEST_SEED_HITS; k++) {
      atomic_or(&taken[found.hits[t][k] / 32], 1U << found.hits[t][k] % 32);
    }
  }
  block_sync();
  FOR_ITEMS(s, seeds->rows) {
    uint32_t shared = 0;
    UNROLL for (int k = 1; k < FEWEST_SEED_HITS; k += PROBE_STRIDE) {
      shared += taken[seeds->hits[s][k] / 32] >> seeds->hits[s][k] % 32 & 1;
    }
    n_hits[s] = seeds->n_hits[s] * (shared < 2);
  }
  block_sync();
}

/* The event's hits, with those of long tracks given a length that no road can meet. */
DEVICE UtHits free_hits(const Args *a, Block *block) {
  const LongTrackUtHits taken = OF_EVENT(LongTrackUtHits, a->long_track_hits, block->event);
  UtHits hits = OF_EVENT(UtHits, a->ut_hits, block->event);
  float *half_length = SCRATCH(block, float, hits.rows + 1);
  block_copy(half_length, hits.half_length, hits.rows * sizeof(float));
  block_sync();
  FOR_ITEMS(t, taken.rows) {
    UNROLL for (int layer = 0; layer < UT_LAYERS; layer++) {
      const int row = min_int(taken.ut_hits[t][layer], (int)hits.rows);
      atomic_max((uint32_t *)&half_length[row], float_bits(-INFINITY));
    }
  }
  hits.half_length = half_length;
  return hits;
}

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
  int32_t *seed_hits; /* for each seed */
  int32_t *seed_rows; /* for each road */
  Search *searches;
  int32_t *front, *back; /* for each track, its HitWords */
  uint32_t number;
} Event;

/* Starts a search for each free seed that may have come through the UT, and returns their number.
 */
DEVICE int start_searches(Block *block, Event *event) {
  const Args *a = event->args;
  const int n_seeds = (int)event->seeds.rows;
  int n_free = 0, n = 0;
  FOR_LANES_TOGETHER(s, n_seeds) {
    const vint n_hits = viload(event->seed_hits + s, vfirst(n_seeds - s));
    viappend(event->seed_rows, viota(s), block_append(vigt(n_hits, visplat(0)), &n_free));
  }
  enum { ROAD_CELLS = sizeof(Road) / sizeof(vfloat) };
  typedef union {
    Road road;
    vfloat cell[ROAD_CELLS];
  } Cells;
  float *cells = SCRATCH(block, float, ROAD_CELLS *n_free);
  block_sync();
  FOR_LANES_TOGETHER(i, n_free) {
    const vmask live = vfirst(n_free - i);
    const vint row = viload(event->seed_rows + i, live);
    vfloat chi2;
    const Cells own = {
        seed_road(a->path, a->miss_mev_mm, gather_seed(&event->seeds, row, live), &chi2)};
    const vmask fast = vlt(vabs(own.road.state.curvature), vsplat(1 / a->min_p_mev));
    const Append at = block_append(vand(vand(live, fast), vlt(chi2, vsplat(a->max_seed_chi2))), &n);
    viappend(event->seed_rows, row, at);
    UNROLL for (int k = 0; k < ROAD_CELLS; k++) vappend(cells + k * n_free, own.cell[k], at);
  }
  event->searches = searches_allocate(block, n);
  block_sync();
  FOR_LANES(r, n) {
    Cells own;
    UNROLL for (int k = 0; k < ROAD_CELLS; k++) own.cell[k] =
        vload(cells + k * n_free + r, vfirst(n - r));
    start_search(&event->searches[r / LANES], &event->hits, a->geometry, own.road, a->x_sigmas,
                 a->y_sigmas);
  }
  return n;
}

HOT Candidate judge(const Event *event, int r, vmask live, int *n_kept) {
  const Args *a = event->args;
  const Search *search = &event->searches[vany(live) ? r / LANES : 0];
  Candidate c;
  c.words = search->best;
  live = has_hits(c.words, live);
  const vint row = viload(event->seed_rows + r, live);
  const Segment seed = gather_seed(&event->seeds, row, live);
  Road road = search->road;
  UtFit fit = fit_hits(&event->hits, a->geometry, road, c.words, live);
  const Trace trace =
      trace_to_ut(a->path, seed, road.state.x + fit.offset.x, road.state.y + fit.offset.y);
  c.state = trace.state;
  c.state.tx = road.state.tx + fit.offset.z;
  road.state.curvature = trace.state.curvature;
  c.chi2 = fit.hits_chi2 + vsquare(c.state.tx - trace.state.tx) / road.var_tx;

  const UtFeatures ut = describe_hits(road, fit, search->crowd);
  const UtState s = c.state;
  const vfloat p2 = 1 / vmax(vsquare(s.curvature), vsplat(square(LEAST_CURVATURE)));
  const vfloat inputs[] = {
      UT_FEATURES(UT_FEATURE_VALUE) misfit(seed.bend - trace.bend, seed_bend_variance(s.curvature)),
      misfit(seed.ty - trace.seed_ty, seed_ty_variance(s.curvature)),
      rough_log2(1 + vlookup(event->seeds.chi2, (int)event->seeds.rows, row, live)),
      vto_float(vilookup(event->seed_hits, (int)event->seeds.rows, row, live)),
      rough_log2(1 + p2 * vnorm2(s.x - s.tx * UT_MIDDLE_Z_MM, s.y - s.ty * UT_MIDDLE_Z_MM)),
      rough_log2(1 + p2 * vnorm2(s.tx, s.ty))};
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
    const vfloat q_over_p = best.state.curvature * -a->field->polarity;
    viappend(tracks->seed, viload(event->seed_rows + r, live), at);
    vappend(tracks->x, best.state.x, at);
    vappend(tracks->y, best.state.y, at);
    vappend(tracks->tx, best.state.tx, at);
    vappend(tracks->ty, best.state.ty, at);
    vappend(tracks->q_over_p, q_over_p / (1 + vabs(q_over_p) * ENERGY_LOSS_MEV), at);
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

DEVICE void find_tracks(const Args *a, Block *block) {
  Event event;
  event.args = a;
  event.seeds = OF_EVENT(SciFiSeeds, a->seeds, block->event);
  event.number = block->event;
  event.hits = free_hits(a, block);
  event.seed_hits = SCRATCH(block, int32_t, event.seeds.rows);
  event.seed_rows = SCRATCH(block, int32_t, event.seeds.rows);
  mark_free_seeds(a, block, &event.seeds, event.seed_hits);
  const int n = start_searches(block, &event);
  event.front = SCRATCH(block, int32_t, n);
  event.back = SCRATCH(block, int32_t, n);
  const Aim aim = {MAX_LEADERS, true};
  search_roads(block, event.hits, a->geometry, event.searches, n, aim);
  const DownstreamTracks tracks = OF_EVENT(DownstreamTracks, a->tracks, block->event);
  const int count = remove_clones(block, &event, &tracks, write_candidates(&event, n, &tracks));
  FOR_ITEMS(t, count) write_hit_rows(tracks.ut_hits, t, event.front[t], event.back[t]);
  if (thread_index() == 0) tracks.counts[0] = (uint32_t)count;
}
KERNEL(find_tracks, 128, 8)

HOST void run(Step *step, Args *a) {
  const Capacity one_each = {1, 1, 0};
  const Capacity if_kept = {a->keep_candidates, 1, 0};
  reserve_rows(step, &a->tracks, &a->seeds, one_each);
  reserve_rows(step, &a->candidates, &a->seeds, if_kept);
  LAUNCH(step, find_tracks, a);
  compact_rows(step, &a->tracks);
  if (a->keep_candidates) compact_rows(step, &a->candidates);
}
