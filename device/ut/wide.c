/* Finds downstream tracks of any parent, however far they miss the collisions.
 *
 *                    UT               magnet            SciFi
 *         band 8  -|-|--|-|-..__
 *           ...   -o-o--o-o-----==>>*--..__
 *         band 1  -|-|--|-|-''     kink    ``--|-|--|-|--|-|   seed
 *
 * 1. Only a seed's own bend says where it crossed the UT, to 25 mm or worse. So wide a road often
 *    holds hits that line up by chance. It is cut into bands, each with its own path to the seed.
 * 2. search.h gives each band its best set of hits.
 * 3. Each set gets its odds: how likely the seed's track is to leave it, over how likely the band's
 *    other hits are to form it by chance. A seed's sets then share its probability by their odds.
 *
 * A seed that leaves doubt thus gives several tracks, and a vertex decides between them. */
#include "device/model/field.h"
#include "device/ut/search.h"
#include "device/ut/seed_road.h"

#define ALGORITHM wide_downstream_tracking
#define HELP \
  "Makes downstream tracks of chosen seeds, in roads that are wide enough for any parent."
#define SIGNATURE                                                                                \
  INPUT(UtHits, ut_hits, "the UT hits")                                                          \
  INPUT(SciFiSeeds, seeds, "the seeds")                                                          \
  INPUT(Selection, chosen, "those to follow")                                                    \
  OPTIONAL_INPUT(LongTrackUtHits, long_track_hits, "UT hits to leave out")                       \
  OUTPUT(DownstreamTracks, tracks, "the tracks")                                                 \
  OUTPUT(UtRoads, roads, "the bands in which the seeds were looked for")                         \
  SAME_ROWS(chosen, seeds)                                                                       \
  ROW_NUMBERS(roads.track, seeds)                                                                \
  ROW_NUMBERS(tracks.seed, seeds)                                                                \
  ROW_NUMBERS(tracks.ut_hits, ut_hits)                                                           \
  CONDITION(UtGeometry, geometry)                                                                \
  CONDITION(MagneticField, field)                                                                \
  CONSTANTS(UtPathModel, path, "ut_path.txt", "how the field bends a track")                     \
  PROPERTY(float, max_ghost_score, 0.995, 0, 1, "", "below 0.5, a seed gives one track at most") \
  PROPERTY(float, x_sigmas, 3.4, 0.1, 10, "", "the half width of all bands together")            \
  PROPERTY(float, y_sigmas, 3.5, 0, 10, "", "their half height, which a strip need only touch")
#include "stream/declare.h"

enum { BAND_BITS = 3, BANDS = 1 << BAND_BITS };

#define WIDEST_MISS_MM 300.0f /* of the origin; the magnet's model ends at 400 */
#define BAND_REACH 0.51f      /* from its middle, in widths: neighbours overlap a little */
#define ROOT_TWO_PI 2.5066283f

/* Tuned on simulated events. */
#define MISSING_HIT_CHI2 12.0f
#define MAX_HITS_CHI2 40.0f
#define MISSING_HIT_CHANCE 0.02f /* in one layer */
#define TAIL_CHI2 10.0f     /* from here a likelihood falls as a power, and not as a Gaussian */
#define SMALL_MISS_MM 15.0f /* beyond it, each factor of two in the miss is equally likely */
#define TYPICAL_MISS_MM 50.0f
#define ODDS_OF_NO_TRACK 1.0f /* that a seed is a ghost, or was born behind the UT */

/* Returns their number, and lists them if `rows` is given. */
HOT int list_chosen(const Args *a, uint32_t event, int32_t *rows) {
  const Selection seeds = OF_EVENT(Selection, a->chosen, event);
  int count = 0;
  FOR_LANES_TOGETHER(s, seeds.rows) {
    const vmask live = vfirst((int)seeds.rows - s);
    const Append at =
        block_append(vand(live, vine(vload_u8(seeds.chosen + s, live), visplat(0))), &count);
    if (rows) viappend_padded(rows, viota(s), at);
  }
  return count;
}

DEVICE void count_bands(const Args *a, Block *block) {
  const int count = list_chosen(a, block->event, NULL);
  if (thread_index() == 0) *COUNTS(a->roads, block->event) = (uint32_t)count * BANDS;
}
KERNEL(count_bands, 64, 0)

/* A band's `var_x` is the square of its width, so that the search is free within it. */
HOT Road band_road(const Args *a, Segment seed, vint band) {
  const float y_arm = SCIFI_MIDDLE_Z_MM - UT_MIDDLE_Z_MM;
  vfloat unused;
  Road road = seed_road(a->path, WIDEST_MISS_MM, 0, seed, &unused);
  const vfloat width = vsqrt(road.var_x) * (2 * a->x_sigmas / BANDS);
  const vfloat x = road.state.x + (vto_float(band) - 0.5f * (BANDS - 1)) * width;
  forget_loads(); /* three traces would hold the whole model in registers */
  const Trace trace = trace_to_ut(a->path, seed, x, road.state.y);
  forget_loads();
  const vfloat beside = trace_to_ut(a->path, seed, x + TRIAL_STEP_MM, road.state.y).state.tx;
  road.lever = vclamp((beside - trace.state.tx) * (1 / TRIAL_STEP_MM), -MAX_LEVER_PER_MM, 0);
  road.state = trace.state;
  road.state.y += (trace.seed_ty - seed.ty) * y_arm;
  road.state.ty -= trace.seed_ty - seed.ty;
  road.var_x = vsquare(width);
  road.var_y = seed_ty_variance(trace.state.curvature) * square(y_arm);
  road.var_tx = traced_tx_variance(trace.state.curvature);
  return road;
}

/* Step 1. */
DEVICE void make_bands(const Args *a, Block *block) {
  const UtRoads roads = OF_EVENT(UtRoads, a->roads, block->event);
  if (roads.rows == 0) return;
  const SciFiSeeds seeds = OF_EVENT(SciFiSeeds, a->seeds, block->event);
  int32_t *rows = SCRATCH(block, int32_t, roads.rows / BANDS + LANES);
  list_chosen(a, block->event, rows);
  block_sync();
  int count = 0;
  FOR_LANES_TOGETHER(r, roads.rows) {
    const vmask live = vfirst((int)roads.rows - r);
    const vint row = vigather(rows, viota(r) >> BAND_BITS, live);
    const Road road = band_road(a, gather_seed(&seeds, row, live), viota(r) & (BANDS - 1));
    append_road(&roads, row, road, block_append(live, &count));
  }
}
KERNEL(make_bands, 64, 2)

/* Step 2. */
DEVICE void search_bands(const Args *a, Block *block) {
  const UtRoads roads = OF_EVENT(UtRoads, a->roads, block->event);
  if (roads.rows == 0) return;
  const UtHits hits = OF_EVENT(UtHits, a->ut_hits, block->event);
  const LongTrackUtHits taken = OF_EVENT(LongTrackUtHits, a->long_track_hits, block->event);
  const SearchCuts cuts = {BAND_REACH,         a->y_sigmas, MISSING_HIT_CHI2, MAX_HITS_CHI2,
                           2 * MAX_LAYER_HITS, UINT16_MAX,  MAX_LAYER_HITS};
  search_roads(block, &hits, a->geometry, &taken, cuts, &roads);
}
KERNEL(search_bands, UT_SEARCH_THREADS, UT_SEARCH_KIB)

/* Step 3. */

/* About exp(-chi2 / 2), with the tails that scattering gives. */
HOT vfloat likelihood(vfloat chi2) {
  return vexp(vlog(1 + chi2 * (1 / TAIL_CHI2)) * (-0.5f * TAIL_CHI2));
}

/* For each mm of x at which the seed's track may cross the UT. */
HOT vfloat crossing_density(const Args *a, Road road, Segment seed, Trace trace) {
  const UtState s = trace.state;
  const vfloat sigma = vsqrt(road.var_x) * (BANDS / (2 * a->x_sigmas));
  const vfloat chi2 = vsquare(seed.bend - trace.bend) / seed_bend_variance(s.curvature);
  const vfloat miss_y2 = vsquare(s.y - s.ty * UT_MIDDLE_Z_MM);
  const vfloat miss2 = vsquare(s.x - s.tx * UT_MIDDLE_Z_MM) + miss_y2;
  const vfloat pointing = (square(TYPICAL_MISS_MM) + miss_y2) / (square(SMALL_MISS_MM) + miss2);
  return pointing * likelihood(chi2) / (ROOT_TWO_PI * sigma);
}

/* How much likelier than by chance a track's hits are to agree perfectly, for each mm of x. Three
 * hits can differ in slope and in y, and the fourth must lie where they say. */
HOT vfloat agreement_odds(const Args *a, Road road, HitWords words, vint crowd) {
  const float *z = a->geometry->layer_z, *dx_dy = a->geometry->layer_dx_dy;
  vfloat n_hits = vsplat(0);
  UNROLL for (int layer = 0; layer < UT_LAYERS; layer++) {
    n_hits += vselect(is_hit(hit_in_layer(words, layer), vall()), vsplat(1), vsplat(0));
  }
  const vfloat others = vmax(vto_float(crowd) - 0.5f * (n_hits - 1), vsplat(1));
  const vfloat spacing = (float)UT_LAYERS * vsqrt(road.var_x) / others;
  const vfloat two_hits = 2 * hit_variance(road.state.curvature);
  const vfloat var_partner = two_hits + square(z[3] - z[0]) * road.var_tx;
  const vfloat var_stereo = two_hits + square(0.5f * (dx_dy[1] - dx_dy[2])) * road.var_y;
  const vfloat three = spacing * vsquare(spacing / ROOT_TWO_PI) / vsqrt(var_partner * var_stereo);
  const vfloat fourth = spacing / (ROOT_TWO_PI * vsqrt(2 * two_hits));
  return three * vselect(veq(n_hits, vsplat(UT_LAYERS)), fourth, vsplat(MISSING_HIT_CHANCE));
}

/* A track for each band, in columns of scratch memory. */
typedef struct {
  float *x, *y, *tx, *ty, *curvature, *chi2, *odds;
} Candidates;

enum { CANDIDATE_COLUMNS = 7 };

/* Hits in the overlap of two bands count for the one that they are in. */
HOT void weigh_band(const Args *a, const SciFiSeeds *seeds, const UtRoads *roads, int r,
                    Candidates out) {
  const vmask live = vfirst((int)roads->rows - r);
  const HitWords words = load_hit_words(roads, r, live);
  const Road road = load_road(roads, r, live);
  const UtFit fit = load_fit(roads, r, live);
  const vmask found = vand(has_hits(words, live), vlt(4 * vsquare(fit.offset.x), road.var_x));
  const Segment seed = gather_seed(seeds, viload(roads->track + r, live), live);
  const Trace trace =
      trace_to_ut(a->path, seed, road.state.x + fit.offset.x, road.state.y + fit.offset.y);
  const vfloat tx = road.state.tx + fit.offset.z;
  const vfloat chi2 = fit.hits_chi2 + vsquare(tx - trace.state.tx) / road.var_tx;
  const vfloat odds = crossing_density(a, road, seed, trace) *
                      agreement_odds(a, road, words, viload(roads->crowd + r, live)) *
                      likelihood(chi2 + vsquare(fit.offset.y) / road.var_y);
  vstore(out.x + r, trace.state.x, live);
  vstore(out.y + r, trace.state.y, live);
  vstore(out.tx + r, tx, live);
  vstore(out.ty + r, trace.state.ty, live);
  vstore(out.curvature + r, trace.state.curvature, live);
  vstore(out.chi2 + r, chi2, live);
  vstore(out.odds + r, vselect(vand(found, vgt(odds, vsplat(0))), odds, vsplat(0)), live);
}

/* Returns the number of tracks, and lists the band of each. */
HOT int write_likely(const Args *a, const UtRoads *roads, Candidates in,
                     const DownstreamTracks *tracks, int32_t *bands) {
  int count = 0;
  FOR_LANES_TOGETHER(r, roads->rows) {
    const vmask live = vfirst((int)roads->rows - r);
    const vfloat odds = vload(in.odds + r, live);
    vfloat total = vsplat(ODDS_OF_NO_TRACK);
    for (int band = 0; band < BANDS; band++)
      total += vgather(in.odds, (viota(r) & -BANDS) + band, live);
    const vfloat ghost_score = 1 - odds / total;
    const vmask likely = vand(vgt(odds, vsplat(0)), vle(ghost_score, vsplat(a->max_ghost_score)));
    const Append at = block_append(vand(live, likely), &count);
    viappend(bands, viota(r), at);
    viappend(tracks->seed, viload(roads->track + r, live), at);
    vappend(tracks->x, vload(in.x + r, live), at);
    vappend(tracks->y, vload(in.y + r, live), at);
    vappend(tracks->tx, vload(in.tx + r, live), at);
    vappend(tracks->ty, vload(in.ty + r, live), at);
    vappend(tracks->q_over_p, q_over_p_in_ut(vload(in.curvature + r, live), a->field->polarity),
            at);
    vappend(tracks->chi2, vload(in.chi2 + r, live), at);
    vappend(tracks->ghost_score, ghost_score, at);
  }
  return count;
}

DEVICE void judge_bands(const Args *a, Block *block) {
  const UtRoads roads = OF_EVENT(UtRoads, a->roads, block->event);
  if (roads.rows == 0) return;
  const SciFiSeeds seeds = OF_EVENT(SciFiSeeds, a->seeds, block->event);
  const DownstreamTracks tracks = OF_EVENT(DownstreamTracks, a->tracks, block->event);
  const size_t n = roads.rows;
  float *cells = SCRATCH(block, float, n *CANDIDATE_COLUMNS);
  int32_t *bands = SCRATCH(block, int32_t, n);
  const Candidates candidates = {cells,         cells + n,     cells + 2 * n, cells + 3 * n,
                                 cells + 4 * n, cells + 5 * n, cells + 6 * n};
  FOR_LANES(r, roads.rows) weigh_band(a, &seeds, &roads, r, candidates);
  block_sync();
  const int count = write_likely(a, &roads, candidates, &tracks, bands);
  block_sync();
  FOR_ITEMS(t, count)
    write_hit_rows(tracks.ut_hits, t, roads.front_hits[bands[t]], roads.back_hits[bands[t]]);
  if (thread_index() == 0) tracks.counts[0] = (uint32_t)count;
}
KERNEL(judge_bands, 64, 8)

HOST void run(Step *step, Args *a) {
  const Capacity one_each = {1, 1, 0};
  begin_counts(step, &a->roads);
  LAUNCH(step, count_bands, a);
  allocate_rows(step, &a->roads);
  LAUNCH(step, make_bands, a);
  LAUNCH(step, search_bands, a);
  reserve_rows(step, &a->tracks, &a->roads, one_each);
  LAUNCH(step, judge_bands, a);
  compact_rows(step, &a->tracks);
}
