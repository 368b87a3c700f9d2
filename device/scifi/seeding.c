/* Finds tracks in the SciFi tracker alone, as LHCb's hybrid seeding does (Aiola et al., Comput.
 * Phys. Commun. 260 (2021) 107713): first in the six x layers, then in the six stereo ones.
 *
 *      x                   first hit       middle        last hit
 *      ^                      |  |          |  |          |  |__..-- road
 *      |                      |  |      ____|__|___...----o--'
 *      |           ___...-----o--|--''''    |  |          |  |
 *      +--- intercept                      bend                      --> z
 *     z = 0                 station 1     station 2     station 3
 *
 * 1. A hit in the first station and one in the last give a chord. Its intercept at z = 0 is
 *    proportional to q/p, and so predicts the bend. The other x layers vote for last hits.
 * 2. Along that road, a stereo hit of the middle station gives a y, and a line from there to the
 *    origin predicts the others. The stereo layers vote for y (stereo.h).
 * 3. The hits along the road are fitted, and clones removed (fit.h).
 *
 * The first pass is strict. Later ones start from other layers and ask for less, among the hits
 * that are left. constants/scifi_passes.txt has their cuts, and says what each is.
 * Each step is a kernel: see finder.h. */
#include "device/scifi/fit.h"
#include "device/scifi/stereo.h"

#define ALGORITHM scifi_seeding
#define HELP "Finds tracks in the SciFi tracker alone."
#define SIGNATURE                                                                            \
  INPUT(SciFiHits, hits, "the hits")                                                         \
  OPTIONAL_INPUT(LongTracks, found, "long tracks whose hits are to be left out")             \
  OUTPUT(SciFiSeeds, seeds, "the tracks")                                                    \
  ROW_NUMBERS(seeds.hits, hits)                                                              \
  CHAIN_MEMORY(memory)                                                                       \
  CONDITION(SciFiGeometry, geometry)                                                         \
  SMALL_CONSTANTS(PassCuts, cuts, "scifi_passes.txt", "what each pass looks for")            \
  PROPERTY(int, passes, 3, 1, PASSES, "",                                                    \
           "more passes find more tracks that lack hits or are slow")                        \
  PROPERTY(float, min_p_mev, 1400, 1400, 1e5, "MeV", "about the lowest momentum looked for") \
  PROPERTY(int, max_peaks, 4000000, 1, 100000000, "", "an event with more to weigh is flagged")
#include "stream/declare.h"

/* From the field model, for tracks from near the beam. */
#define BEND_PER_INTERCEPT (-3.8e-9f) /* 1/mm^2, near y = 0; it falls to 0 at y = 2 m */

/* Tuned on simulated events. */
#define INTERCEPT_PER_X 1.9f    /* how fast the range grows with x, for tracks bent outwards */
#define INWARD_SHARE 0.8f       /* of the core range, for tracks bent inwards */
#define MAX_RANGE_MM 5400.0f    /* of both together */
#define X_MARGIN_MM 0.32f       /* of a window, for the hits' own errors */
#define X_RESIDUAL_WEIGHT 0.25f /* of a hit's own, since the road rests on three others */
#define BEND_WEIGHT 3.8f        /* the cost of a shift to the edge of its range */
#define MIN_BEND_SPREAD_MM 0.3f /* in the middle station */

/* With two slots, a ghost through the same first hit displaces a track half as often. */
enum { SLOTS_PER_HIT = 2 };

/* The last layer is the pivot in x. */
enum { INNER_X_LAYERS = 4, X_STRIPS = 1 + INNER_X_LAYERS, MAX_X_STRETCHES = 2 };

/* The first and the last x layer of a pass, and what it expects of a road between them. */
typedef struct {
  Layer first, last;
  float per_length;
  float intercept_along; /* the intercept is first + intercept_along (last - first) */
  float bend_per_intercept, spread_per_intercept;
  float lever[INNER_X_LAYERS]; /* how far a change in the bend moves it in each inner layer */
} Chord;

/* What a block works with. It lies in a GPU's shared memory. */
typedef struct {
  HitMap map;
  Search search;
  Pass pass;
  int first_layer, last_layer;
  Chord chord;
  const float *first_x; /* the items: the first layer's free hits */
  int n_items;
  Slot *slots;
} XSearch;

/* The middle station comes first, for best_shift() to try. */
HOT int inner_layer(const XSearch *s, int i) {
  return i == 0 ? MIDDLE_X1 : i == 1 ? MIDDLE_X2 : twin_of(i == 2 ? s->first_layer : s->last_layer);
}

DEVICE Chord chord_of(const XSearch *s) {
  Chord chord;
  chord.first = s->map.index.layers[s->first_layer];
  chord.last = s->map.index.layers[s->last_layer];
  chord.per_length = 1 / (chord.last.dz - chord.first.dz);
  chord.intercept_along = -(SCIFI_MIDDLE_Z_MM + chord.first.dz) * chord.per_length;
  chord.bend_per_intercept = BEND_PER_INTERCEPT * s->pass.bend;
  chord.spread_per_intercept = -BEND_PER_INTERCEPT * s->pass.bend_spread;
  UNROLL for (int i = 0; i < INNER_X_LAYERS; i++) {
    const Layer layer = s->map.index.layers[inner_layer(s, i)];
    const float along = (layer.dz - chord.first.dz) * chord.per_length;
    chord.lever[i] = layer.bend - fmaf(along, chord.last.bend - chord.first.bend, chord.first.bend);
  }
  return chord;
}

HOT vfloat intercept_of(const Chord *chord, vfloat first, vfloat last) {
  return vfma(last - first, vsplat(chord->intercept_along), first);
}

HOT Segment road_between(const Chord *chord, vfloat first, vfloat last, vfloat bend) {
  Segment road;
  road.bend = bend;
  road.tx =
      vfma(bend, vsplat(chord->first.bend - chord->last.bend), last - first) * chord->per_length;
  road.x = first - vfma(bend, vsplat(chord->first.bend), road.tx * chord->first.dz);
  road.y = road.ty = vsplat(0);
  return road;
}

HOT Segment predicted_road(const Chord *chord, vfloat first, vfloat last) {
  return road_between(chord, first, last,
                      intercept_of(chord, first, last) * chord->bend_per_intercept);
}

DEVICE void describe_x_strips(XSearch *s) {
  const Chord *chord = &s->chord;
  const Segment per_mm = predicted_road(chord, vsplat(0), vsplat(1)); /* of the last hit */
  FOR_ITEMS(k, X_STRIPS) {
    Strip *strip = &s->search.strips[k];
    strip->layer = k == 0 ? s->last_layer : inner_layer(s, k - 1);
    const Layer layer = s->map.index.layers[strip->layer];
    strip->bins_per_mm = 1 / (LANE(segment_x(per_mm, layer), 0) * s->pass.x_bin_mm);
    const float spread = fabsf(s->chord.lever[max_int(k - 1, 0)]) * chord->spread_per_intercept;
    const Window window = {X_MARGIN_MM + spread * s->pass.x_window * s->pass.core_intercept,
                           X_MARGIN_MM + spread * s->pass.outer_x_window * s->pass.max_intercept,
                           clamp_float(s->pass.outer_from_mm, 1, HALF_WIDTH_MM)};
    strip->window = window;
  }
}

/* Adds the first stretch of each first hit's range, and returns how many there are. The magnet
 * sweeps slow tracks outwards, so far from x = 0 the range moves to their side. Where hits are
 * crowded a road needs one more. */
HOT int add_x_stretches(const XSearch *s) {
  const Roles roles = {1, X_STRIPS, 1, LONG_STRETCH, MAX_X_STRETCHES};
  const Pass pass = s->pass;
  const Chord *chord = &s->chord;
  const int n = s->n_items;
  const float bin_mm = pivot_bin_mm(&s->search);
  int count = 0;
  FOR_LANES_TOGETHER(i, n) {
    const vmask live = vfirst(n - i);
    const vfloat x = vload(s->first_x + i, live);
    const vfloat outwards =
        vmin(vfma(vabs(x), vsplat(INTERCEPT_PER_X), vsplat(pass.core_intercept)),
             vsplat(pass.max_intercept));
    const vfloat inwards =
        vmin(MAX_RANGE_MM - outwards, vsplat(pass.core_intercept * INWARD_SHARE));
    const vfloat greatest = vselect(vlt(x, vsplat(0)), outwards, inwards); /* at the least last x */
    const vfloat last = vfma(greatest - x, vsplat(1 / chord->intercept_along), x);
    const vfloat bins = vclamp((outwards + inwards) * (-1 / (chord->intercept_along * bin_mm)) + 1,
                               0, MAX_X_STRETCHES * LONG_STRETCH);
    const vfloat crowd = crowding(n, x);
    const vint votes = vimin(one_if_above(crowd, pass.strict_from) + ((int)pass.min_x_hits - 2),
                             visplat(INNER_X_LAYERS));
    add_stretches(&s->search, &s->map.index, roles, viota(i), predicted_road(chord, x, last), 0,
                  stretch_rules(vto_int(bins), visplat(0), votes), live, &count);
  }
  return count;
}

/* The shift is the error of the predicted bend. */
DEVICE void weigh_x_peaks(const XSearch *s, int n) {
  const Chord *chord = &s->chord;
  const Layer *layers = s->map.index.layers;
  const float half_bin = 0.5f * pivot_bin_mm(&s->search);
  FOR_LANES(c, n) {
    forget_loads();
    const vmask live = vfirst(n - c);
    const Peak peak = read_peak(&s->search, c, live);
    const vfloat first = vgather(s->first_x, peak.item, vall());
    const vfloat spread = vabs(intercept_of(chord, first, peak.x)) * chord->spread_per_intercept;
    Segment road = predicted_road(chord, first, peak.x);
    NearHits near[INNER_X_LAYERS + 1];
    UNROLL for (int i = 0; i < INNER_X_LAYERS; i++) aim_at(
        &near[i], inner_layer(s, i), segment_x(road, layers[inner_layer(s, i)]),
        vfma(spread, vsplat(fabsf(chord->lever[i])), vsplat(X_MARGIN_MM + (i == 3 ? half_bin : 0))),
        own_half_only());
    aim_at(&near[INNER_X_LAYERS], s->last_layer, peak.x, vsplat(half_bin), own_half_only());
    find_near_hits(&s->map.index, s->map.half, near, INNER_X_LAYERS + 1);
    vfloat residual;
    const vint row = nearest_hit(&near[INNER_X_LAYERS], &residual);
    road = predicted_road(chord, first, peak.x + residual);
    UNROLL for (int i = 0; i < INNER_X_LAYERS; i++)
        move_prediction(&near[i], segment_x(road, layers[near[i].layer]));
    vfloat lever[INNER_X_LAYERS];
    UNROLL for (int i = 0; i < INNER_X_LAYERS; i++) lever[i] = vsplat(chord->lever[i]);
    const Alignment best = best_shift(
        near, lever, INNER_X_LAYERS, hit_weight(&s->map.index, road.bend) * X_RESIDUAL_WEIGHT,
        BEND_WEIGHT / vsquare(spread + MIN_BEND_SPREAD_MM / fabsf(chord->lever[0])));
    const vmask good =
        vand(vlt(best.cost, vsplat(s->pass.max_x_cost)), vlt(vabs(residual), vsplat(2 * half_bin)));
    offer_road(s->slots, peak.item * (int)SLOTS_PER_HIT + (row & (SLOTS_PER_HIT - 1)),
               key_of(best.cost, row), vbits(road.bend + best.shift), vand(live, good));
  }
  block_sync();
}

/* Stores the winners if they fit, and returns their number. */
DEVICE int list_x_roads(const XSearch *s, int n_slots, Roads roads) {
  int32_t *filled = s->search.starts; /* which have served */
  const int n = list_filled_slots(s->slots, n_slots, filled);
  FOR_LANES(i, n <= roads.capacity ? n : 0) {
    const vmask live = vfirst(n - i);
    const Winner winner = read_winner(s->slots, filled, i, live);
    const vint item = (vint)((vuint)winner.slot / SLOTS_PER_HIT);
    const Segment road =
        road_between(&s->chord, vgather(s->first_x, item, live),
                     vgather(s->map.index.x_of_row, winner.row, live), vfrom_bits(winner.word));
    store_road(&roads, i, road, live);
  }
  return n;
}

/* Lists them in `x`, and returns their number. */
HOT int list_free_hits(ZoneHits hits, float *x) {
  int count = 0;
  FOR_LANES_TOGETHER(h, hits.count)
    vappend_padded(x, vload_padded(hits.x + h, vfirst(hits.count - h)),
                   block_append(are_free(hits, h), &count));
  return count;
}

/* It ends with a block_sync(). */
HOT void open_x_search(const Args *a, XSearch *s, Block *block, const Finder *finder) {
  const Zones zones = {X_ZONES, LAYERS_OF_A_KIND};
  map_half(&s->map, block, &finder->index, zones);
  const Pass pass = choose_pass(a->cuts, finder->pass, a->min_p_mev);
  const int first_layer = pass.first_layer > 0 ? twin_of(0) : 0;
  const ZoneHits hits = hits_of_layer(&s->map, first_layer);
  float *first_x = SCRATCH(block, float, hits.count + LANES);
  const int n = list_free_hits(hits, first_x);
  int32_t *words = SCRATCH(block, int32_t, search_words(n, X_STRIPS));
  Slot *slots = SCRATCH(block, Slot, SLOTS_PER_HIT * n + LANES);
  clear_slots(slots, SLOTS_PER_HIT * n);
  if (thread_index() == 0) {
    open_search(&s->search, words, n, X_STRIPS);
    s->pass = pass;
    s->first_layer = first_layer;
    s->last_layer = SCIFI_LAYERS - 1 - first_layer;
    s->chord = chord_of(s);
    s->first_x = first_x;
    s->n_items = n;
    s->slots = slots;
  }
  block_sync();
}

/* The kernels */

DEVICE void index_event(const Args *a, Block *block) {
  Finder *finder = finder_of(&a->memory, block);
  const SciFiHits hits = OF_EVENT(SciFiHits, a->hits, block->event);
  const LongTracks found = OF_EVENT(LongTracks, a->found, block->event);
  open_finder(finder, block, a->geometry, &hits);
  take_long_track_hits(&finder->index, &found);
}
KERNEL(index_event, 256, 25)

DEVICE void search_x(const Args *a, Block *block) {
  const Roles roles = {1, X_STRIPS, 1, LONG_STRETCH, MAX_X_STRETCHES};
  XSearch *s = SHARED(block, XSearch, 1);
  Finder *finder = finder_of(&a->memory, block);
  if (finder->is_done) return;
  Roads *roads = &finder->roads[block->half];
  open_x_search(a, s, block, finder);
  const int n_slots = SLOTS_PER_HIT * s->n_items;
  if (n_slots > MAX_SLOTS) {
    hand_over(roads, 0, TOO_MUCH_WORK);
    return;
  }
  describe_x_strips(s);
  draw_strips(&s->search, &s->map, roles);
  Peaks peaks = new_peaks(&s->search);
  for (int n = add_x_stretches(s); n > 0; n = advance_stretches(&s->search, roles, n)) {
    begin_votes(&s->search, roles, n, &peaks);
    while (fill_queue(&s->search, roles, &peaks)) weigh_x_peaks(s, take_peaks(&s->search, &peaks));
  }
  weigh_x_peaks(s, take_peaks(&s->search, &peaks));
  const int n_roads = list_x_roads(s, n_slots, *roads);
  hand_over(roads, n_roads, s->search.n_peaks);
}
LEAN_KERNEL(search_x, 256, 32, 768)

DEVICE void search_stereo(const Args *a, Block *block) {
  Finder *finder = finder_of(&a->memory, block);
  if (!finder->is_done)
    raise_roads(finder, block, choose_pass(a->cuts, finder->pass, a->min_p_mev));
}
LEAN_KERNEL(search_stereo, 256, 32, 768)

DEVICE void fit(const Args *a, Block *block) {
  make_seeds(finder_of(&a->memory, block), block, a->max_peaks, false, &a->seeds);
}
KERNEL(fit, FIT_THREADS, FIT_SHARED_KIB)

HOST void run(Step *step, Args *a) {
  const Capacity capacity = {1, MIN_OWN_HITS, 0};
  KernelChain chain = {FINDER_BYTES, FINDER_BYTES_PER_HIT, 0, {{NULL, 0}}};
  FOR_EVENT(&chain, index_event);
  for (int pass = 0; pass < a->passes; pass++) {
    FOR_EACH_HALF(&chain, search_x);
    FOR_EACH_HALF(&chain, search_stereo);
    FOR_EVENT(&chain, fit);
  }
  reserve_rows(step, &a->seeds, &a->hits, capacity);
  launch_chain(step, &chain, &a->memory, &a->hits);
  compact_rows(step, &a->seeds);
}
