/* The second step of the seeding: finds the y of roads that have been found in x.
 *
 *      y                      |  |          |  |          |  |__..-- road
 *      ^                      |  |      ____|__|___...----o--o
 *      |           ___...-----o--o--''''    o  o          |  |
 *      +---''''               u  v          u  v          u  v     --> z
 *     z = 0                 station 1     station 2     station 3
 *
 * A stereo fibre leans by 5 degrees, so where a road's x is known, a hit gives its y. A track comes
 * from near y = 0 at z = 0, so its y in the middle station predicts the others. */
#pragma once

#include "device/scifi/finder.h"
#include "device/scifi/passes.h"
#include "device/scifi/road.h"
#include "device/scifi/vote.h"

/* From the field model, for tracks from near the beam. */
#define FOCUS_PER_INTERCEPT2 2e-8f /* 1/mm^2: the field turns slow tracks back towards y = 0 */
#define FOCUS_SPREAD 0.5f          /* its relative error */

/* Tuned on simulated events. */
#define STEREO_MARGIN_MM 0.4f
#define STEREO_RESIDUAL_WEIGHT 0.15f /* of a hit's own, since the road rests on five others */
#define TY_WEIGHT 5.0f               /* the cost of a shift to the edge of its range */
#define Y_SPREAD_PER_INTERCEPT 0.039f
#define TYPICAL_Y_MM 500.0f /* where the strips are lined up */

/* The middle stereo layers are both pivots, and vote as well. */
enum { OUTER_STEREO_LAYERS = 4, STEREO_STRIPS = 4 + OUTER_STEREO_LAYERS };

/* What a block works with. It lies in a GPU's shared memory. */
typedef struct {
  HitMap map;
  Search search;
  Pass pass;
  Roads roads; /* the items */
  Slot *slots; /* one for each */
} StereoSearch;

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

HOT bool is_crowded(const StereoSearch *s) {
  const vfloat crowd = crowding(s->map.n_free[MIDDLE_U], vsplat(0));
  return LANE(crowd, 0) > s->pass.strict_stereo_from;
}

/* Bins count |y|, from -X_MID_LINE_MM on. */
DEVICE void draw_stereo_strips(StereoSearch *s, Roles roles) {
  const Aim aim = aim_of(&s->pass, vsplat(s->pass.stereo_intercept));
  const float bins_per_y = fabsf(s->map.index.layers[MIDDLE_U].dx_dy) / s->pass.stereo_bin_mm;
  FOR_ITEMS(k, STEREO_STRIPS) {
    Strip *strip = &s->search.strips[k];
    strip->layer = k < 4 ? MIDDLE_U + k % 2 : outer_layer(k - 4);
    const Layer layer = s->map.index.layers[strip->layer];
    const float size = bins_per_y / (layer.dx_dy * fmaf(LANE(aim.ty_per_y, 0), layer.dz, 1));
    strip->bins_per_mm = s->map.half ? -size : size;
  }
  draw_strips(&s->search, &s->map, roles);
  const float spread = LANE(vfma(aim.spread_slope, vsplat(TYPICAL_Y_MM), aim.spread_at_0), 0);
  const float margin = is_crowded(s) ? STEREO_MARGIN_MM : s->pass.stereo_margin_mm;
  FOR_WARPS(k, STEREO_STRIPS - roles.n_pivots) {
    Strip *strip = &s->search.strips[roles.n_pivots + k];
    const Layer layer = s->map.index.layers[strip->layer];
    widen_to(&s->search, strip, fmaf(fabsf(layer.dx_dy * layer.dz), spread, margin));
  }
  block_sync();
}

/* Near y = 0, two of a track's stereo hits may be in the other half. Where hits are crowded, so
 * little would let too much through. */
HOT int add_stereo_stretches(const StereoSearch *s, int n_roads) {
  const Roles roles = {2, STEREO_STRIPS, STEREO_STRIPS, SHORT_STRETCH, 1};
  const float bins_per_y =
      clamp_float(fabsf(s->map.index.layers[MIDDLE_U].dx_dy) / pivot_bin_mm(&s->search), 0, 1);
  const vint length = visplat((int)((MAX_Y_MM + X_MID_LINE_MM) * bins_per_y) + 1);
  const vint lenient = visplat((int)((MID_LINE_MM + X_MID_LINE_MM) * bins_per_y) + 1);
  const int zone_hits = s->map.n_free[MIDDLE_U];
  int count = 0;
  FOR_LANES_TOGETHER(i, n_roads) {
    const vmask live = vfirst(n_roads - i);
    const Segment road = load_road(&s->roads, i, live);
    const vint more = one_if_above(crowding(zone_hits, road.x), s->pass.strict_stereo_from);
    const vint rules =
        stretch_rules(length, lenient & (more - 1), more + (int)s->pass.min_stereo_hits);
    add_stretches(&s->search, &s->map.index, roles, viota(i),
                  road_at_height(road, aim_of_road(&s->pass, road),
                                 height_in(s->map.half, vsplat(TYPICAL_Y_MM))),
                  (TYPICAL_Y_MM + X_MID_LINE_MM) * bins_per_y, rules, live, &count);
  }
  return count;
}

HOT Segment gather_road(const StereoSearch *s, vint number, vmask live) {
  const Segment road = {vgather(road_field(&s->roads, ROAD_X), number, live),
                        vgather(road_field(&s->roads, ROAD_TX), number, live),
                        vgather(road_field(&s->roads, ROAD_BEND), number, live), vsplat(0),
                        vsplat(0)};
  return road;
}

/* Raises a peak's road onto its pivot's hit, whose row it sets. Returns the cost of the middle
 * station. */
HOT vfloat align_in_middle(const StereoSearch *s, Aim aim, vfloat weight, vmask both, Segment *road,
                           vint *row) {
  const Layer *layers = s->map.index.layers + MIDDLE_U;
  const vfloat reach = vsplat(STEREO_MARGIN_MM + 0.5f * pivot_bin_mm(&s->search));
  NearHits near[2];
  UNROLL for (int i = 0; i < 2; i++)
      aim_at(&near[i], MIDDLE_U + i, segment_fibre(*road, layers[i]), reach, both);
  find_near_hits(&s->map.index, s->map.half, near, 2);
  const PivotHit pivot = choose_pivot(&s->search, near);
  const vfloat dx_dy = vselect(pivot.is_first, vsplat(layers[0].dx_dy), vsplat(layers[1].dx_dy));
  *road = road_at_height(*road, aim, road->y - pivot.residual / dx_dy);
  *row = pivot.row & 0xFFFF;
  return layer_cost(&near[0], segment_fibre(*road, layers[0]) - near[0].x, weight) +
         layer_cost(&near[1], segment_fibre(*road, layers[1]) - near[1].x, weight);
}

/* The shift is the error in ty. */
DEVICE void weigh_stereo_peaks(const StereoSearch *s, int n) {
  const Layer *layers = s->map.index.layers;
  FOR_LANES(c, n) {
    const vmask live = vfirst(n - c);
    const Peak peak = read_peak(&s->search, c, live);
    Segment road = gather_road(s, peak.item, vall());
    const Aim aim = aim_of_road(&s->pass, road);
    road = road_at_height(road, aim, height_at(road, aim, layers[MIDDLE_U], peak.x));
    const vfloat spread = vfma(vabs(road.y), aim.spread_slope, aim.spread_at_0);
    const vfloat weight = hit_weight(&s->map.index, road.bend) * STEREO_RESIDUAL_WEIGHT;
    const vmask both = vand(live, vlt(height_in(s->map.half, road.y), vsplat(MID_LINE_MM)));
    vint row;
    vfloat cost = align_in_middle(s, aim, weight, both, &road, &row);
    forget_loads();
    NearHits near[OUTER_STEREO_LAYERS];
    vfloat lever[OUTER_STEREO_LAYERS];
    UNROLL for (int i = 0; i < OUTER_STEREO_LAYERS; i++) {
      const Layer layer = layers[outer_layer(i)];
      lever[i] = vsplat(-layer.dx_dy * layer.dz);
      aim_at(&near[i], outer_layer(i), segment_fibre(road, layer),
             vfma(spread, vabs(lever[i]), vsplat(STEREO_MARGIN_MM)), both);
    }
    find_near_hits(&s->map.index, s->map.half, near, OUTER_STEREO_LAYERS);
    const Alignment best =
        best_shift(near, lever, OUTER_STEREO_LAYERS, weight, TY_WEIGHT / (spread * spread));
    cost += best.cost;
    offer_road(s->slots, peak.item, key_of(cost, row),
               pack_pair(road.y, Y_STEP_MM, road.ty + best.shift, SLOPE_STEP),
               vand(live, vlt(cost, vsplat(s->pass.max_stereo_cost))));
  }
  block_sync();
}

/* Keeps the roads that have found a y, and returns their number. None moves up the list. */
DEVICE int keep_whole_roads(const StereoSearch *s) {
  int32_t *filled = s->search.starts; /* which have served */
  const int n = list_filled_slots(s->slots, s->roads.count, filled);
  FOR_LANES_TOGETHER(i, n) {
    const vmask live = vfirst(n - i);
    const Winner winner = read_winner(s->slots, filled, i, live);
    Segment road = gather_road(s, winner.slot, live);
    road.y = unpack_high(winner.word, Y_STEP_MM);
    road.ty = unpack_low(winner.word, SLOPE_STEP);
    block_sync();
    store_road(&s->roads, i, road, live);
  }
  return n;
}

/* The kernel's work, on the roads of the block's half. */
DEVICE void raise_roads(Finder *finder, Block *block, Pass pass) {
  const Roles roles = {2, STEREO_STRIPS, STEREO_STRIPS, SHORT_STRETCH, 1};
  const Zones zones = {STEREO_ZONES, LAYERS_OF_A_KIND};
  StereoSearch *s = SHARED(block, StereoSearch, 1);
  Roads *roads = &finder->roads[block->half];
  const int n_roads = roads->count;
  if (n_roads == 0) return;
  if (thread_index() == 0) s->pass = pass, s->roads = *roads;
  map_half(&s->map, block, &finder->index, zones);
  int32_t *words = SCRATCH(block, int32_t, search_words(n_roads, STEREO_STRIPS));
  Slot *slots = SCRATCH(block, Slot, n_roads + LANES);
  clear_slots(slots, n_roads);
  if (thread_index() == 0) {
    open_search(&s->search, words, n_roads, STEREO_STRIPS);
    s->slots = slots;
  }
  draw_stereo_strips(s, roles);
  if (thread_index() == 0)
    roads->min_hits = (int)(is_crowded(s) ? s->pass.strict_min_hits : s->pass.min_hits);
  Peaks peaks = new_peaks(&s->search);
  begin_votes(&s->search, roles, add_stereo_stretches(s, n_roads), &peaks);
  for (bool more = true; more;) {
    more = fill_queue(&s->search, roles, &peaks);
    weigh_stereo_peaks(s, take_peaks(&s->search, &peaks));
  }
  const int n_whole = keep_whole_roads(s);
  hand_over(roads, n_whole, s->search.n_peaks);
}
