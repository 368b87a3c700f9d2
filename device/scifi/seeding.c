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
 *    origin predicts the others. The stereo layers vote for y.
 * 3. The hits along the road are fitted, and clones removed (fit.h).
 *
 * The first pass is strict. Later ones start from other layers and ask for less, among the hits
 * that are left. constants/scifi_passes.txt has their cuts, and says what each is. */
#include "device/scifi/fit.h"
#include "device/scifi/vote.h"

#include <assert.h>

enum { PASSES = 4 };

/* A column of that file. */
typedef struct {
  float first_layer, core_intercept, max_intercept, bend, bend_spread;
  float x_bin_mm, x_window, outer_x_window, outer_from_mm, min_x_hits, max_x_cost;
  float y_spread, stereo_bin_mm, stereo_intercept, stereo_margin_mm, min_stereo_hits,
      max_stereo_cost;
  float min_hits, strict_from, strict_stereo_from, strict_min_hits;
} Pass;

enum { CUTS = sizeof(Pass) / sizeof(float) };
typedef struct {
  float of_pass[CUTS][PASSES];
} PassCuts;

#define ALGORITHM scifi_seeding
#define HELP "Finds tracks in the SciFi tracker alone."
#define SIGNATURE                                                                            \
  INPUT(SciFiHits, hits, "the hits")                                                         \
  OPTIONAL_INPUT(LongTracks, found, "long tracks whose hits are to be left out")             \
  OUTPUT(SciFiSeeds, seeds, "the tracks")                                                    \
  ROW_NUMBERS(seeds.hits, hits)                                                              \
  CONDITION(SciFiGeometry, geometry)                                                         \
  SMALL_CONSTANTS(PassCuts, cuts, "scifi_passes.txt", "what each pass looks for")            \
  PROPERTY(int, passes, PASSES, 1, PASSES, "",                                               \
           "more passes find more tracks that lack hits or are slow")                        \
  PROPERTY(float, min_p_mev, 1400, 1400, 1e5, "MeV", "about the lowest momentum looked for") \
  PROPERTY(int, max_peaks, 4000000, 1, 100000000, "", "an event with more to weigh is flagged")
#include "stream/declare.h"

/* From the field model, for tracks from near the beam. */
#define INTERCEPT_MEV_MM 6.4e6f       /* a track's intercept times its momentum */
#define BEND_PER_INTERCEPT (-3.8e-9f) /* 1/mm^2, near y = 0; it falls to 0 at y = 2 m */
#define FOCUS_PER_INTERCEPT2 2e-8f    /* 1/mm^2: the field turns slow tracks back towards y = 0 */
#define FOCUS_SPREAD 0.5f             /* its relative error */

/* Tuned on simulated events. */
#define INTERCEPT_PER_X 1.9f    /* how fast the range grows with x, for tracks bent outwards */
#define INWARD_SHARE 0.8f       /* of the core range, for tracks bent inwards */
#define MAX_RANGE_MM 5400.0f    /* of both together */
#define X_MARGIN_MM 0.32f       /* of a window, for the hits' own errors */
#define X_RESIDUAL_WEIGHT 0.25f /* of a hit's own, since the road rests on three others */
#define BEND_WEIGHT 3.8f        /* the cost of a shift to the edge of its range */
#define MIN_BEND_SPREAD_MM 0.3f /* in the middle station */
#define STEREO_MARGIN_MM 0.4f
#define STEREO_RESIDUAL_WEIGHT 0.15f /* of a hit's own, since the road rests on five others */
#define TY_WEIGHT 5.0f               /* the cost of a shift to the edge of its range */
#define Y_SPREAD_PER_INTERCEPT 0.039f
#define TYPICAL_Y_MM 500.0f /* where the stereo strips are lined up */

/* With two slots, a ghost through the same first hit displaces a track half as often. */
enum { SLOTS_PER_HIT = 2 };

/* The last layer is the pivot in x. The middle stereo layers are both pivots, and vote as well. */
enum { INNER_X_LAYERS = 4, X_STRIPS = 1 + INNER_X_LAYERS, MAX_X_STRETCHES = 4 };
enum { OUTER_STEREO_LAYERS = 4, STEREO_STRIPS = 4 + OUTER_STEREO_LAYERS };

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
  HitIndex index;
  Search search;
  Candidates candidates;
  Pass pass;
  int first_layer, last_layer;
  Chord chord;
  Slot *slots;
  int32_t *filled;
  float *x, *tx, *bend; /* of the roads in x */
  int32_t *half;
} Seeding;

enum { SHARED_KIB = 48 };
static_assert(sizeof(Seeding) < (SHARED_KIB * 1024 - 64), "it fits in shared memory");

/* The x layers */

/* The middle station comes first, for best_shift() to try. */
HOT int inner_layer(const Seeding *s, int i) {
  return i == 0 ? MIDDLE_X1 : i == 1 ? MIDDLE_X2 : twin_of(i == 2 ? s->first_layer : s->last_layer);
}

DEVICE Chord chord_of(const Seeding *s) {
  Chord chord;
  chord.first = s->index.layers[s->first_layer];
  chord.last = s->index.layers[s->last_layer];
  chord.per_length = 1 / (chord.last.dz - chord.first.dz);
  chord.intercept_along = -(SCIFI_MIDDLE_Z_MM + chord.first.dz) * chord.per_length;
  chord.bend_per_intercept = BEND_PER_INTERCEPT * s->pass.bend;
  chord.spread_per_intercept = -BEND_PER_INTERCEPT * s->pass.bend_spread;
  UNROLL for (int i = 0; i < INNER_X_LAYERS; i++) {
    const Layer layer = s->index.layers[inner_layer(s, i)];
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

DEVICE void describe_x_strips(Seeding *s) {
  const Chord *chord = &s->chord;
  const Segment per_mm = predicted_road(chord, vsplat(0), vsplat(1)); /* of the last hit */
  FOR_ITEMS(k, X_STRIPS) {
    Strip *strip = &s->search.strips[k];
    strip->layer = k == 0 ? s->last_layer : inner_layer(s, k - 1);
    const Layer layer = s->index.layers[strip->layer];
    strip->bins_per_mm[0] = strip->bins_per_mm[1] =
        1 / (LANE(segment_x(per_mm, layer), 0) * s->pass.x_bin_mm);
    const float spread = fabsf(s->chord.lever[max_int(k - 1, 0)]) * chord->spread_per_intercept;
    const Window window = {X_MARGIN_MM + spread * s->pass.x_window * s->pass.core_intercept,
                           X_MARGIN_MM + spread * s->pass.outer_x_window * s->pass.max_intercept,
                           clamp_float(s->pass.outer_from_mm, 1, HALF_WIDTH_MM)};
    strip->window = window;
  }
}

/* The items are the first layer's free hits. */
HOT const float *first_hits(const Seeding *s) {
  return s->index.free_x + s->index.free_first[zone_of(s->first_layer, 0)];
}
HOT vint half_of_item(const Seeding *s, vint item) {
  const int *first = s->index.free_first + zone_of(s->first_layer, 0);
  return viselect(vilt(item, visplat(first[1] - first[0])), visplat(0), visplat(1));
}

/* Adds the first stretch of each first hit's range, and returns how many there are. The magnet
 * sweeps slow tracks outwards, so far from x = 0 the range moves to their side. Where hits are
 * crowded a road needs one more. */
HOT int add_x_stretches(const Seeding *s) {
  const Roles roles = {1, X_STRIPS, 1, MAX_X_STRETCHES};
  const Pass pass = s->pass;
  const Chord *chord = &s->chord;
  const int n = free_in_layer(&s->index, s->first_layer);
  const float bin_mm = pivot_bin_mm(&s->search);
  int count = 0;
  FOR_LANES_TOGETHER(i, n) {
    const vmask live = vfirst(n - i);
    const vfloat x = vload(first_hits(s) + i, live);
    const vfloat outwards =
        vmin(vfma(vabs(x), vsplat(INTERCEPT_PER_X), vsplat(pass.core_intercept)),
             vsplat(pass.max_intercept));
    const vfloat inwards =
        vmin(MAX_RANGE_MM - outwards, vsplat(pass.core_intercept * INWARD_SHARE));
    const vfloat greatest = vselect(vlt(x, vsplat(0)), outwards, inwards); /* at the least last x */
    const vfloat last = vfma(greatest - x, vsplat(1 / chord->intercept_along), x);
    const vfloat bins = vclamp((outwards + inwards) * (-1 / (chord->intercept_along * bin_mm)) + 1,
                               0, MAX_X_STRETCHES * STRETCH_BINS);
    const vfloat crowd = crowding(n, x);
    const vint votes = vimin(one_if_above(crowd, pass.strict_from) + ((int)pass.min_x_hits - 2),
                             visplat(INNER_X_LAYERS));
    add_stretches(&s->search, &s->index, roles, viota(i), half_of_item(s, viota(i)),
                  predicted_road(chord, x, last), 0,
                  stretch_rules(vto_int(bins), visplat(0), votes), live, &count);
  }
  return count;
}

/* The shift is the error of the predicted bend. */
DEVICE void weigh_x_peaks(const Seeding *s, int n) {
  const Chord *chord = &s->chord;
  const Layer *layers = s->index.layers;
  const float half_bin = 0.5f * pivot_bin_mm(&s->search);
  FOR_LANES(c, n) {
    forget_loads();
    const vmask live = vfirst(n - c);
    const Peak peak = read_peak(&s->search, c, live);
    const vfloat first = vgather(first_hits(s), peak.item, vall());
    const vfloat spread = vabs(intercept_of(chord, first, peak.x)) * chord->spread_per_intercept;
    Segment road = predicted_road(chord, first, peak.x);
    NearHits near[INNER_X_LAYERS + 1];
    UNROLL for (int i = 0; i < INNER_X_LAYERS; i++) aim_in_zone(
        &near[i], inner_layer(s, i), peak.half, segment_x(road, layers[inner_layer(s, i)]),
        vfma(spread, vsplat(fabsf(chord->lever[i])),
             vsplat(X_MARGIN_MM + (i == 3 ? half_bin : 0))));
    aim_in_zone(&near[INNER_X_LAYERS], s->last_layer, peak.half, peak.x, vsplat(half_bin));
    find_near_hits(&s->index, near, INNER_X_LAYERS + 1);
    vfloat residual;
    const vint row = nearest_hit(&near[INNER_X_LAYERS], &residual);
    road = predicted_road(chord, first, peak.x + residual);
    UNROLL for (int i = 0; i < INNER_X_LAYERS; i++)
        move_prediction(&near[i], segment_x(road, layers[near[i].layer]));
    vfloat lever[INNER_X_LAYERS];
    UNROLL for (int i = 0; i < INNER_X_LAYERS; i++) lever[i] = vsplat(chord->lever[i]);
    const Alignment best =
        best_shift(near, lever, INNER_X_LAYERS, hit_weight(road.bend) * X_RESIDUAL_WEIGHT,
                   BEND_WEIGHT / vsquare(spread + MIN_BEND_SPREAD_MM / fabsf(chord->lever[0])));
    const vmask good =
        vand(vlt(best.cost, vsplat(s->pass.max_x_cost)), vlt(vabs(residual), vsplat(2 * half_bin)));
    offer_road(s->slots, peak.item * (int)SLOTS_PER_HIT + (row & (SLOTS_PER_HIT - 1)),
               key_of(best.cost, row), vbits(road.bend + best.shift), vand(live, good));
  }
  block_sync();
}

/* Returns the number of roads. */
DEVICE int list_x_roads(const Seeding *s, int n_slots) {
  const Chord *chord = &s->chord;
  const int n = list_filled_slots(s->slots, n_slots, s->filled);
  FOR_LANES(i, n) {
    const vmask live = vfirst(n - i);
    const Winner winner = read_winner(s->slots, s->filled, i, live);
    const vint item = (vint)((vuint)winner.slot / SLOTS_PER_HIT);
    const Segment road =
        road_between(chord, vgather(first_hits(s), item, live),
                     vgather(s->index.hits.x, winner.row, live), vfrom_bits(winner.word));
    vstore(s->x + i, road.x, vall());
    vstore(s->tx + i, road.tx, vall());
    vstore(s->bend + i, road.bend, vall());
    vistore(s->half + i, half_of_item(s, item), vall());
  }
  return n;
}

DEVICE int search_x(Seeding *s, Peaks *peaks) {
  const Roles roles = {1, X_STRIPS, 1, MAX_X_STRETCHES};
  const int n_slots = SLOTS_PER_HIT * free_in_layer(&s->index, s->first_layer);
  clear_slots(s->slots, n_slots);
  describe_x_strips(s);
  draw_strips(&s->search, &s->index, roles);
  for (int n = add_x_stretches(s); n > 0; n = advance_stretches(&s->search, roles, n)) {
    begin_votes(&s->search, roles, n, peaks);
    while (fill_queue(&s->search, roles, peaks)) weigh_x_peaks(s, take_peaks(&s->search, peaks));
  }
  weigh_x_peaks(s, take_peaks(&s->search, peaks));
  return list_x_roads(s, n_slots);
}

/* The stereo layers */

/* The first and the last come first, for best_shift() to try. */
HOT int outer_layer(int i) { return i == 0 ? 1 : i == 1 ? 10 : i == 2 ? 2 : 9; }

/* A road's ty for each mm of y in the middle, and how far ty may be off at y = 0 and for each mm.
 */
typedef struct {
  vfloat ty_per_y, spread_at_0, spread_slope;
} Aim;

HOT Aim aim_of(const Pass *pass, vfloat intercept) {
  const float straight = 1 / SCIFI_MIDDLE_Z_MM;
  const vfloat focus = vmin(intercept * intercept * FOCUS_PER_INTERCEPT2, vsplat(1)) * straight;
  const vfloat miss = vfma(vabs(intercept), vsplat(Y_SPREAD_PER_INTERCEPT), vsplat(pass->y_spread));
  const Aim aim = {straight - focus, miss * straight, focus * FOCUS_SPREAD};
  return aim;
}

HOT Aim aim_of_road(const Pass *pass, Segment road) {
  return aim_of(pass, vfma(road.tx, vsplat(-SCIFI_MIDDLE_Z_MM), road.x));
}

HOT Segment road_at_height(Segment road, Aim aim, vfloat y) {
  road.y = y;
  road.ty = y * aim.ty_per_y;
  return road;
}

/* The height of a road that crosses this fibre of a stereo layer. */
HOT vfloat height_at(Segment road, Aim aim, Layer layer, vfloat fibre) {
  return (segment_x(road, layer) - fibre) /
         (vfma(aim.ty_per_y, vsplat(layer.dz), vsplat(1)) * layer.dx_dy);
}

HOT bool is_crowded(const Seeding *s) {
  const vfloat crowd = crowding(free_in_layer(&s->index, MIDDLE_U), vsplat(0));
  return LANE(crowd, 0) > s->pass.strict_stereo_from;
}

/* Bins count |y|, from -MID_LINE_MM on. */
DEVICE void draw_stereo_strips(Seeding *s, Roles roles) {
  const Aim aim = aim_of(&s->pass, vsplat(s->pass.stereo_intercept));
  const float bins_per_y = fabsf(s->index.layers[MIDDLE_U].dx_dy) / s->pass.stereo_bin_mm;
  FOR_ITEMS(k, STEREO_STRIPS) {
    Strip *strip = &s->search.strips[k];
    strip->layer = k < 4 ? MIDDLE_U + k % 2 : outer_layer(k - 4);
    const Layer layer = s->index.layers[strip->layer];
    strip->bins_per_mm[0] = bins_per_y / (layer.dx_dy * fmaf(LANE(aim.ty_per_y, 0), layer.dz, 1));
    strip->bins_per_mm[1] = -strip->bins_per_mm[0];
  }
  draw_strips(&s->search, &s->index, roles);
  const float spread = LANE(vfma(aim.spread_slope, vsplat(TYPICAL_Y_MM), aim.spread_at_0), 0);
  const float margin = is_crowded(s) ? STEREO_MARGIN_MM : s->pass.stereo_margin_mm;
  FOR_WARPS(k, STEREO_STRIPS - roles.n_pivots) {
    Strip *strip = &s->search.strips[roles.n_pivots + k];
    const Layer layer = s->index.layers[strip->layer];
    widen_to(&s->search, strip, fmaf(fabsf(layer.dx_dy * layer.dz), spread, margin));
  }
  block_sync();
}

/* Near y = 0, two of a track's stereo hits may be in the other half. Where hits are crowded, so
 * little would let too much through. */
HOT int add_stereo_stretches(const Seeding *s, int n_roads) {
  const Roles roles = {2, STEREO_STRIPS, STEREO_STRIPS, 1};
  const float bins_per_y =
      clamp_float(fabsf(s->index.layers[MIDDLE_U].dx_dy) / pivot_bin_mm(&s->search), 0, 1);
  const vint length = visplat((int)((MAX_Y_MM + MID_LINE_MM) * bins_per_y) + 1);
  const vint lenient = visplat((int)(2 * MID_LINE_MM * bins_per_y) + 1);
  const int layer_hits = free_in_layer(&s->index, MIDDLE_U);
  int count = 0;
  FOR_LANES_TOGETHER(i, n_roads) {
    const vmask live = vfirst(n_roads - i);
    const Segment road = {vload(s->x + i, live), vload(s->tx + i, live), vload(s->bend + i, live),
                          vsplat(0), vsplat(0)};
    const vint half = viload(s->half + i, live);
    const vint more = one_if_above(crowding(layer_hits, road.x), s->pass.strict_stereo_from);
    const vint rules =
        stretch_rules(length, lenient & (more - 1), more + (int)s->pass.min_stereo_hits);
    add_stretches(&s->search, &s->index, roles, viota(i), half,
                  road_at_height(road, aim_of_road(&s->pass, road),
                                 of_half(half, -TYPICAL_Y_MM, TYPICAL_Y_MM)),
                  (TYPICAL_Y_MM + MID_LINE_MM) * bins_per_y, rules, live, &count);
  }
  return count;
}

HOT Segment gather_road(const Seeding *s, vint number) {
  const Segment road = {vgather(s->x, number, vall()), vgather(s->tx, number, vall()),
                        vgather(s->bend, number, vall()), vsplat(0), vsplat(0)};
  return road;
}

/* Raises a peak's road onto its pivot's hit, whose row it sets. Returns the cost of the middle
 * station. */
HOT vfloat align_in_middle(const Seeding *s, Aim aim, vfloat weight, vmask both, Segment *road,
                           vint *row) {
  const Layer *layers = s->index.layers + MIDDLE_U;
  const vfloat reach = vsplat(STEREO_MARGIN_MM + 0.5f * pivot_bin_mm(&s->search));
  NearHits near[2];
  UNROLL for (int i = 0; i < 2; i++)
      aim_in_layer(&near[i], MIDDLE_U + i, segment_fibre(*road, layers[i]), road->y, reach, both);
  find_near_hits(&s->index, near, 2);
  const PivotHit pivot = choose_pivot(&s->search, near);
  const vfloat dx_dy = vselect(pivot.is_first, vsplat(layers[0].dx_dy), vsplat(layers[1].dx_dy));
  *road = road_at_height(*road, aim, road->y - pivot.residual / dx_dy);
  *row = pivot.row & 0xFFFF;
  return layer_cost(&near[0], segment_fibre(*road, layers[0]) - near[0].x, weight) +
         layer_cost(&near[1], segment_fibre(*road, layers[1]) - near[1].x, weight);
}

/* The shift is the error in ty. */
DEVICE void weigh_stereo_peaks(const Seeding *s, int n) {
  const Layer *layers = s->index.layers;
  FOR_LANES(c, n) {
    const vmask live = vfirst(n - c);
    const Peak peak = read_peak(&s->search, c, live);
    Segment road = gather_road(s, peak.item);
    const Aim aim = aim_of_road(&s->pass, road);
    road = road_at_height(road, aim, height_at(road, aim, layers[MIDDLE_U], peak.x));
    const vfloat spread = vfma(vabs(road.y), aim.spread_slope, aim.spread_at_0);
    const vfloat weight = hit_weight(road.bend) * STEREO_RESIDUAL_WEIGHT;
    const vmask both = vand(live, vlt(vabs(road.y), vsplat(MID_LINE_MM)));
    vint row;
    vfloat cost = align_in_middle(s, aim, weight, both, &road, &row);
    forget_loads();
    NearHits near[OUTER_STEREO_LAYERS];
    vfloat lever[OUTER_STEREO_LAYERS];
    UNROLL for (int i = 0; i < OUTER_STEREO_LAYERS; i++) {
      const Layer layer = layers[outer_layer(i)];
      lever[i] = vsplat(-layer.dx_dy * layer.dz);
      aim_in_layer(&near[i], outer_layer(i), segment_fibre(road, layer), road.y,
                   vfma(spread, vabs(lever[i]), vsplat(STEREO_MARGIN_MM)), both);
    }
    find_near_hits(&s->index, near, OUTER_STEREO_LAYERS);
    const Alignment best =
        best_shift(near, lever, OUTER_STEREO_LAYERS, weight, TY_WEIGHT / (spread * spread));
    cost += best.cost;
    offer_road(s->slots, peak.item, key_of(cost, row),
               pack_pair(road.y, Y_STEP_MM, road.ty + best.shift, SLOPE_STEP),
               vand(live, vlt(cost, vsplat(s->pass.max_stereo_cost))));
  }
  block_sync();
}

DEVICE void search_stereo(Seeding *s, int n_roads, Peaks *peaks) {
  const Roles roles = {2, STEREO_STRIPS, STEREO_STRIPS, 1};
  draw_stereo_strips(s, roles);
  clear_slots(s->slots, n_roads);
  begin_votes(&s->search, roles, add_stereo_stretches(s, n_roads), peaks);
  for (bool more = true; more;) {
    more = fill_queue(&s->search, roles, peaks);
    weigh_stereo_peaks(s, take_peaks(&s->search, peaks));
  }
}

/* Fits the roads that have found a y, and returns the number of good candidates. */
DEVICE int fit_whole_roads(const Seeding *s, int n_roads, int pass) {
  const int n = list_filled_slots(s->slots, n_roads, s->filled);
  const int min_hits =
      (int)clamp_float(is_crowded(s) ? s->pass.strict_min_hits : s->pass.min_hits, 0, SCIFI_LAYERS);
  int count = 0;
  FOR_LANES_TOGETHER(i, n) {
    const vmask live = vfirst(n - i);
    const Winner winner = read_winner(s->slots, s->filled, i, live);
    Segment road = gather_road(s, winner.slot);
    road.y = unpack_high(winner.word, Y_STEP_MM);
    road.ty = unpack_low(winner.word, SLOPE_STEP);
    const vmask good = fit_roads(&s->candidates, &s->index, i, road, pass, min_hits, live);
    viappend_padded(s->candidates.good, viota(i), block_append(good, &count));
  }
  return count;
}

/* Whatever the file says, every loop ends. */
DEVICE void choose_pass(Seeding *s, const Args *a, int number) {
  for (int cut = 0; cut < CUTS; cut++) ((float *)&s->pass)[cut] = a->cuts->of_pass[cut][number];
  Pass pass = s->pass;
  pass.max_intercept = clamp_float(pass.max_intercept, 1, INTERCEPT_MEV_MM / a->min_p_mev);
  pass.core_intercept = clamp_float(pass.core_intercept, 1, pass.max_intercept);
  pass.x_bin_mm = clamp_float(pass.x_bin_mm, 0.5f, 4);
  pass.stereo_bin_mm = clamp_float(pass.stereo_bin_mm, 0.9f, 4);
  pass.min_x_hits = clamp_float(pass.min_x_hits, 3, 6);
  pass.min_stereo_hits = clamp_float(pass.min_stereo_hits, 1, 6);
  s->pass = pass;
  s->first_layer = pass.first_layer > 0 ? twin_of(0) : 0;
  s->last_layer = SCIFI_LAYERS - 1 - s->first_layer;
  s->chord = chord_of(s);
}

DEVICE void open_seeding(Seeding *s, Block *block, int n_slots) {
  const ptrdiff_t room = (ptrdiff_t)(n_slots / LANES + 2) * LANES;
  /* The search and the fit take turns. */
  int32_t *words = SCRATCH(block, int32_t,
                           max_int(search_words(n_slots, STEREO_STRIPS), candidate_words(n_slots)));
  Slot *slots = SCRATCH(block, Slot, room);
  float *roads = SCRATCH(block, float, 5 * room);
  if (thread_index() != 0) return;
  open_search(&s->search, words, n_slots, STEREO_STRIPS);
  s->candidates = candidates_in(words, n_slots);
  s->slots = slots;
  s->x = roads;
  s->tx = roads + room;
  s->bend = roads + 2 * room;
  s->half = (int32_t *)roads + 3 * room;
  s->filled = (int32_t *)roads + 4 * room;
}

DEVICE int layer_hits(const SciFiHits *hits, int layer) {
  return GROUP_START(*hits, zone_of(layer + 1, 0)) - GROUP_START(*hits, zone_of(layer, 0));
}

DEVICE void find_seeds(const Args *a, Block *block) {
  Seeding *s = SHARED(block, Seeding, 1);
  const SciFiHits hits = OF_EVENT(SciFiHits, a->hits, block->event);
  const int n_slots = SLOTS_PER_HIT * max_int(layer_hits(&hits, 0), layer_hits(&hits, twin_of(0)));
  if (n_slots == 0 || !slots_suffice(block, n_slots)) return;
  open_seeding(s, block, n_slots);
  index_hits(&s->index, block, a->geometry, &hits);
  const LongTracks found = OF_EVENT(LongTracks, a->found, block->event);
  take_long_track_hits(&s->index, &found);
  Peaks peaks = new_peaks(&s->search);
  for (int pass = 0; pass < a->passes; pass++) {
    if (thread_index() == 0) choose_pass(s, a, pass);
    list_free_hits(&s->index);
    const int n_roads = search_x(s, &peaks);
    search_stereo(s, n_roads, &peaks);
    if (!within_work_limit(&s->search, block, a->max_peaks, &a->seeds)) return;
    const int n_good = fit_whole_roads(s, n_roads, pass);
    write_seeds(&s->candidates, &s->index, n_good, &a->seeds, block->event);
  }
}
KERNEL(find_seeds, 320, SHARED_KIB)

HOST void run(Step *step, Args *a) {
  const Capacity capacity = {1, MIN_SEED_HITS, 0};
  reserve_rows(step, &a->seeds, &a->hits, capacity);
  LAUNCH(step, find_seeds, a);
  compact_rows(step, &a->seeds);
}
