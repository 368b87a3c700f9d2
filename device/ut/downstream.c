/* Finds downstream tracks: SciFi seeds that no long track uses, with UT hits that none uses.
 *
 * 1. A seed fixes a point in the middle of the magnet. Its road fans out from there, as widely as a
 *    daughter of a K0S can miss the collisions, and as its own bend and slope allow.
 * 2. search.h gives each road its best few sets of hits. They are fitted, the seed is traced back
 *    to the fitted point, and a small network judges the whole. A seed keeps its best set.
 * 3. Each track claims its hits. One that loses more than one to better tracks is dropped. */
#include "device/model/field.h"
#include "device/model/long_tracks.h"
#include "device/ut/search.h"

NETWORK(GhostNetwork, DOWNSTREAM_FEATURES(FEATURE_COUNT), 16);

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
  CONDITION(UtGeometry, geometry)                                                               \
  CONDITION(MagneticField, field)                                                               \
  CONSTANTS(UtPathModel, path, "ut_path.txt", "how the field bends a track")                    \
  CONSTANTS(GhostNetwork, network, "downstream_network.txt", "tells real tracks from ghosts")   \
  PROPERTY(float, max_ghost_score, 0.8, 0, 1, "", "lower gives fewer ghosts, and fewer tracks") \
  PROPERTY(float, miss_mev_mm, 1.6e5, 1e3, 1e6, "MeV mm",                                       \
           "how far a typical track misses the origin, times its momentum; sets the roads")     \
  PROPERTY(bool, keep_candidates, false, 0, 1, "", "write the network's inputs, for training")
#include "stream/declare.h"

#define TRIAL_STEP_MM 10.0f   /* for derivatives in x */
#define ENERGY_LOSS_MEV 4.0f  /* from the UT to the middle of the magnet */
#define LEAST_CURVATURE 1e-7f /* 1/MeV */

enum { CHOICES = 2, MAX_SHARED_SCIFI_HITS = 4, MAX_SHARED_UT_HITS = 1 };

/* Lists the seeds that are on no long track, and returns their number. */
DEVICE int list_free_seeds(const Args *a, Block *block, const SciFiSeeds *seeds, int32_t *rows) {
  const LongTracks found = OF_EVENT(LongTracks, a->long_tracks, block->event);
  const int n_words = (int)OF_EVENT(SciFiHits, a->scifi_hits, block->event).rows / 32 + 1;
  uint32_t *taken = SCRATCH(block, uint32_t, n_words);
  FOR_ITEMS(w, n_words) taken[w] = 0;
  block_sync();
  FOR_ITEMS(t, found.rows) {
    for (int k = 0; k < found.n_hits[t]; k++)
      atomic_or(&taken[found.hits[t][k] / 32], 1U << found.hits[t][k] % 32);
  }
  block_sync();
  FOR_ITEMS(s, seeds->rows) {
    uint32_t shared = 0;
    for (int k = 0; k < seeds->n_hits[s]; k++)
      shared += taken[seeds->hits[s][k] / 32] >> seeds->hits[s][k] % 32 & 1;
    rows[s] = (int32_t)shared;
  }
  block_sync();
  int count = 0;
  FOR_LANES_TOGETHER(s, seeds->rows) {
    const vmask live = vfirst((int)seeds->rows - s);
    const vmask is_free = vand(live, vile(viload(rows + s, live), visplat(MAX_SHARED_SCIFI_HITS)));
    viappend(rows, viota(s), block_append(is_free, &count));
  }
  block_sync();
  return count;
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

HOT Segment gather_seed(const SciFiSeeds *seeds, vint row, vmask live) {
  const int n = (int)seeds->rows;
  const Segment s = {vlookup(seeds->x, n, row, live), vlookup(seeds->tx, n, row, live),
                     vlookup(seeds->bend, n, row, live), vlookup(seeds->y, n, row, live),
                     vlookup(seeds->ty, n, row, live)};
  return s;
}

HOT vfloat seed_bend_variance(vfloat curvature) { return spread2(curvature, 1.8e-7f, 2e-3f); }
HOT vfloat seed_ty_variance(vfloat curvature) { return spread2(curvature, 1.2e-3f, 3); }

/* A coordinate that is expected near 0, moved by a measurement whose derivative in it is `slope`.
 */
typedef struct {
  vfloat shift, variance, chi2;
} Update;

HOT Update update_by(vfloat variance, vfloat residual, vfloat slope, vfloat own_variance) {
  const vfloat weight = 1 / (own_variance + slope * slope * variance);
  const Update update = {variance * slope * weight * residual, variance * own_variance * weight,
                         residual * residual * weight};
  return update;
}

/* Starts from a track that comes from the origin. */
HOT Road road_of(const Args *a, Segment seed) {
  const float least_miss_mm = 3, y_arm = SCIFI_MIDDLE_Z_MM - UT_MIDDLE_Z_MM;
  const vfloat kink_x = vfma(seed.tx, vsplat(KINK_Z_MM - SCIFI_MIDDLE_Z_MM), seed.x);
  const vfloat x = kink_x * (UT_MIDDLE_Z_MM / KINK_Z_MM);
  const vfloat y = seed.y * (UT_MIDDLE_Z_MM / SCIFI_MIDDLE_Z_MM);
  const Trace at = trace_to_ut(a->path, seed, x, y);
  const Trace beside = trace_to_ut(a->path, seed, x + TRIAL_STEP_MM, y);
  const vfloat curvature = at.state.curvature,
               miss2 = spread2(curvature, least_miss_mm, a->miss_mev_mm);
  const Update across =
      update_by(miss2 * square(1 - UT_MIDDLE_Z_MM / KINK_Z_MM), seed.bend - at.bend,
                (beside.bend - at.bend) * (1 / TRIAL_STEP_MM), seed_bend_variance(curvature));
  const Update up = update_by(miss2 * square(y_arm / SCIFI_MIDDLE_Z_MM), seed.ty - at.seed_ty,
                              vsplat(-1 / y_arm), seed_ty_variance(curvature));
  Road road;
  road.lever = vclamp((beside.state.tx - at.state.tx) * (1 / TRIAL_STEP_MM), -1e-3f, 0);
  road.state.x = x + across.shift;
  road.state.y = y + up.shift;
  road.state.tx = at.state.tx + road.lever * across.shift;
  road.state.ty = at.state.ty - up.shift * (1 / y_arm);
  road.state.curvature = curvature;
  road.var_x = across.variance;
  road.var_y = up.variance;
  road.var_tx = traced_tx_variance(curvature);
  return road;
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
  DownstreamCandidates kept;
  Roads roads;
  int32_t *seed_rows, *seed_hits; /* for each road */
} Event;

HOT void keep_candidates(const Event *event, vint seed, HitWords words, const vfloat *inputs,
                         Append at) {
  const DownstreamCandidates kept = event->kept;
  viappend(kept.seed, seed, at);
#define APPEND_FEATURE(type, name) vappend(kept.name, *inputs++, at);
  DOWNSTREAM_FEATURES(APPEND_FEATURE)
  for (int layer = 0; layer < UT_LAYERS; layer++) {
    const vint row = hit_in_layer(words, layer);
    const vint lhcbid = vigather(event->hits.lhcbid, row, is_hit(row, at.keep));
    viscatter(kept.lhcbids[at.first] + layer, viota(0) * (int)UT_LAYERS,
              vicompress(lhcbid, at.keep), append_lanes(at));
  }
}

HOT Candidate judge(const Event *event, int r, int choice, vmask live, int *n_kept) {
  const Args *a = event->args;
  Candidate c;
  c.words = load_choice(&event->roads, choice, r, live);
  live = has_hits(c.words, live);
  const vint row = viload(event->seed_rows + r, live);
  const Segment seed = gather_seed(&event->seeds, row, live);
  Road road = load_ut_road(&event->roads, r, live);
  UtFit fit = fit_hits(&event->hits, a->geometry, road, c.words, live);
  const Trace trace =
      trace_to_ut(a->path, seed, road.state.x + fit.offset.x, road.state.y + fit.offset.y);
  c.state = trace.state;
  c.state.tx = road.state.tx + fit.offset.z;
  road.state.curvature = trace.state.curvature;
  c.chi2 = fit.hits_chi2 + vsquare(c.state.tx - trace.state.tx) / road.var_tx;

  const UtFeatures ut = describe_hits(road, fit, viload(event->roads.crowd + r, live));
  const UtState s = c.state;
  const vfloat p2 = 1 / vmax(vsquare(s.curvature), vsplat(square(LEAST_CURVATURE)));
  const vfloat inputs[] = {
      UT_FEATURES(UT_FEATURE_VALUE) misfit(seed.bend - trace.bend, seed_bend_variance(s.curvature)),
      misfit(seed.ty - trace.seed_ty, seed_ty_variance(s.curvature)),
      rough_log2(1 + vlookup(event->seeds.chi2, (int)event->seeds.rows, row, live)),
      vto_float(viload(event->seed_hits + r, live)),
      rough_log2(1 + p2 * vnorm2(s.x - s.tx * UT_MIDDLE_Z_MM, s.y - s.ty * UT_MIDDLE_Z_MM)),
      rough_log2(1 + p2 * vnorm2(s.tx, s.ty))};
  c.ghost_score = vselect(live, 1 - NETWORK_SCORE(GhostNetwork, a->network, inputs), vsplat(2));
  if (a->keep_candidates) keep_candidates(event, row, c.words, inputs, block_append(live, n_kept));
  return c;
}

HOT Candidate better_of(Candidate a, Candidate b) {
  const vmask second = vlt(b.ghost_score, a.ghost_score);
  const Candidate best = {
      {vselect(second, b.state.x, a.state.x), vselect(second, b.state.y, a.state.y),
       vselect(second, b.state.tx, a.state.tx), vselect(second, b.state.ty, a.state.ty),
       vselect(second, b.state.curvature, a.state.curvature)},
      {viselect(second, b.words.front, a.words.front),
       viselect(second, b.words.back, a.words.back)},
      vselect(second, b.chi2, a.chi2),
      vmin(a.ghost_score, b.ghost_score)};
  return best;
}

/* Writes each road's best candidate if it is good enough, with its hits as the road's first choice,
 * moved to the track's row. Returns their number. */
DEVICE int write_candidates(const Event *event, int n, const DownstreamTracks *tracks) {
  const Args *a = event->args;
  int count = 0, n_kept = 0;
  FOR_LANES_TOGETHER(r, n) {
    const vmask live = vfirst(n - r);
    Candidate best = judge(event, r, 0, live, &n_kept);
    for (int choice = 1; choice < CHOICES; choice++)
      best = better_of(best, judge(event, r, choice, live, &n_kept));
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
    viappend(event->roads.front[0], best.words.front, at);
    viappend(event->roads.back[0], best.words.back, at);
  }
  if (thread_index() == 0) event->kept.counts[0] = (uint32_t)n_kept;
  block_sync();
  return count;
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
      const vint row = hit_in_layer(load_choice(&event->roads, 0, t, live), layer);
      vscatter_min(owner, row, key, is_hit(row, live));
    }
  }
  block_sync();
  int count = 0;
  FOR_LANES_TOGETHER(t, n) {
    const vmask live = vfirst(n - t);
    const HitWords words = load_choice(&event->roads, 0, t, live);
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
    const Append at = block_append(vand(live, vile(lost, visplat(MAX_SHARED_UT_HITS))), &count);
    UNROLL for (int k = 0; k < N_COLUMNS; k++) vappend(columns[k], cells[k], at);
    viappend(event->roads.front[0], words.front, at);
    viappend(event->roads.back[0], words.back, at);
  }
  block_sync();
  return count;
}

DEVICE void find_tracks(const Args *a, Block *block) {
  const DownstreamTracks tracks = OF_EVENT(DownstreamTracks, a->tracks, block->event);
  Event event;
  event.args = a;
  event.seeds = OF_EVENT(SciFiSeeds, a->seeds, block->event);
  event.kept = OF_EVENT(DownstreamCandidates, a->candidates, block->event);
  event.seed_rows = SCRATCH(block, int32_t, event.seeds.rows);
  const int n = list_free_seeds(a, block, &event.seeds, event.seed_rows);
  event.seed_hits = SCRATCH(block, int32_t, n);
  FOR_ITEMS(r, n) event.seed_hits[r] = event.seeds.n_hits[event.seed_rows[r]];
  event.roads = roads_allocate(block, n);
  event.hits = free_hits(a, block);
  FOR_LANES(r, n) {
    const vmask live = vfirst(n - r);
    const Segment seed = gather_seed(&event.seeds, viload(event.seed_rows + r, live), live);
    store_road(&event.roads, a->geometry, r, road_of(a, seed), live);
  }
  search_roads(block, &event.hits, a->geometry, &event.roads, n, CHOICES);
  const int count = remove_clones(block, &event, &tracks, write_candidates(&event, n, &tracks));
  FOR_ITEMS(t, count) {
    write_hit_rows(tracks.ut_hits, t, event.roads.front[0][t], event.roads.back[0][t]);
  }
  if (thread_index() == 0) tracks.counts[0] = (uint32_t)count;
}
KERNEL(find_tracks, 128, 40)

HOST void run(Step *step, Args *a) {
  const Capacity one_each = {1, 1, 0};
  const Capacity all_choices = {a->keep_candidates ? (uint32_t)CHOICES : 0, 1, 0};
  reserve_rows(step, &a->tracks, &a->seeds, one_each);
  reserve_rows(step, &a->candidates, &a->seeds, all_choices);
  LAUNCH(step, find_tracks, a);
  compact_rows(step, &a->tracks);
  if (a->keep_candidates) compact_rows(step, &a->candidates);
}
