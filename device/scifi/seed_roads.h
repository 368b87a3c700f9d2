/* The two searches of the seeding, which search.h outlines.
 *
 * In x: a hit in the first station pairs with those in the last. Their chord's `intercept`, its x
 * at z = 0, is proportional to q/p for a track that comes from near the beam, and so predicts the
 * bend. The shift is the error of that prediction.
 *
 * In y: a road in x pairs with the hits of a stereo layer in the middle station. Each gives a y,
 * and a line from there to the origin predicts the other five. The shift is the error in ty. */
#pragma once

#include "device/scifi/search.h"

/* The intercept is about -6.4 m GeV q/p. Both figures follow from constants/scifi_path.txt. */
#define BEND_PER_INTERCEPT (-3.8e-9f) /* 1/mm^2, near y = 0; it falls to 0 at y = 2 m */
#define FOCUS_PER_INTERCEPT2 2e-8f    /* 1/mm^2: slow tracks are turned back towards y = 0 */
#define MAX_Y_MM 2450.0f

enum {
  INNER_X_LAYERS = 4,
  OTHER_STEREO_LAYERS = 5,
};
#define SLOTS_PER_HIT ((int)2)

/* What one pass of the seeding looks for. */
typedef struct {
  int first_layer, last_layer;
  float max_intercept;     /* mm */
  float core_intercept;    /* mm: the limit near x = 0, where hits are dense and tracks fast */
  float bend, bend_spread; /* the range searched, in units of the prediction */
  float y_spread;          /* mm: how far a fast track may miss y = 0 at z = 0 */
  int min_x_hits, min_stereo_hits, min_hits;
  float max_x_misses, max_stereo_misses, max_cost;
} Pass;

/* The x layers of a pass. Between a pair of hits in the first and last, a change in the bend moves
 * a road in inner layer i by lever[i] times as much. */
typedef struct {
  Layer first, last;
  float intercept_along; /* the intercept is first + intercept_along (last - first) */
  float lever[INNER_X_LAYERS];
  Mesh mesh;
} Chord;

/* The last station's other layer and the middle station follow the last hit a long way. */
enum { WIDE_X_LAYERS = 0xB };
#define MAX_INTERCEPT_RANGE_MM 5400.0f /* which keeps that within WIDE_SPAN */

DEVICE Chord chord_of(const SciFiGeometry *geometry, const Pass *pass) {
  /* The middle station comes first, for best_shift() to try; ^ 3 is a station's other x layer. */
  const int layers[INNER_X_LAYERS] = {4, 7, pass->first_layer ^ 3, pass->last_layer ^ 3};
  Chord chord;
  chord.first = layer_of(geometry, pass->first_layer);
  chord.last = layer_of(geometry, pass->last_layer);
  const float length = chord.last.dz - chord.first.dz;
  chord.intercept_along = -(SCIFI_MIDDLE_Z_MM + chord.first.dz) / length;
  UNROLL for (int i = 0; i < INNER_X_LAYERS; i++) {
    const Layer layer = layer_of(geometry, layers[i]);
    const float along = (layer.dz - chord.first.dz) / length;
    chord.lever[i] = layer.bend - fmaf(along, chord.last.bend - chord.first.bend, chord.first.bend);
    chord.mesh.layer[i] = layers[i];
    if (i % 2 == 0) chord.mesh.lever[i / 2] = fabsf(chord.lever[i]);
  }
  chord.mesh.margin = 0.32f;
  chord.mesh.min_hits = pass->min_x_hits - 2;
  return chord;
}

HOT Segment road_between(const Chord *chord, vfloat first, vfloat last, vfloat bend) {
  Segment road;
  road.bend = bend;
  road.tx = vfma(bend, vsplat(chord->first.bend - chord->last.bend), last - first) *
            (1 / (chord->last.dz - chord->first.dz));
  road.x = first - vfma(bend, vsplat(chord->first.bend), road.tx * chord->first.dz);
  road.y = road.ty = vsplat(0);
  return road;
}

HOT Limit x_limit(const Pass *pass, const Chord *chord, vfloat first, vfloat intercept) {
  Limit limit;
  limit.hit = vfma(intercept - first, vsplat(1 / chord->intercept_along), first);
  limit.size = intercept;
  limit.road = road_between(chord, first, limit.hit, intercept * (BEND_PER_INTERCEPT * pass->bend));
  return limit;
}

HOT float bend_spread_slope(const Pass *pass) { return -BEND_PER_INTERCEPT * pass->bend_spread; }

/* The items are the first layer's hits, those of the lower half and then of the upper. */
HOT vint first_hit_of(const HitMap *map, const Pass *pass, vint item, vint *half) {
  const int lower = zone_of(pass->first_layer, 0);
  *half = viselect(vilt(item, visplat(zone_size(map, lower))), visplat(0), visplat(1));
  return item + zone_start(map, lower) +
         *half * (zone_start(map, lower + 1) - zone_end(map, lower));
}

/* The magnet sweeps slow tracks outwards, so far from x = 0 the range moves to their side. */
DEVICE int plan_x(const Search *search, const Pass *pass, const Chord *chord) {
  const int n = layer_size(&search->map, pass->first_layer);
  int count = 0;
  FOR_LANES_TOGETHER(i, n) {
    const vmask live = vfirst(n - i);
    Sweep sweep;
    const vfloat x =
        vgather(search->map.x, first_hit_of(&search->map, pass, viota(i), &sweep.half), live);
    const vfloat outwards = vmin(vfma(vabs(x), vsplat(1.9f), vsplat(pass->core_intercept)),
                                 vsplat(pass->max_intercept));
    const vfloat inwards =
        vmin(MAX_INTERCEPT_RANGE_MM - outwards, vsplat(pass->core_intercept * 0.8f));
    const vmask left = vlt(x, vsplat(0));
    sweep.pivot = pass->last_layer;
    sweep.from = x_limit(pass, chord, x, vselect(left, outwards, inwards));
    sweep.to = x_limit(pass, chord, x, -vselect(left, inwards, outwards));
    sweep.spread_at_0 = sweep.lenient_below = vsplat(0);
    sweep.spread_slope = vsplat(bend_spread_slope(pass));
    plan_items(&search->sieve, &search->map, search->geometry, &chord->mesh, INNER_X_LAYERS, i,
               &sweep, live, &count);
  }
  return count;
}

DEVICE void weigh_x_pairs(const Search *search, const Pass *pass, const Chord *chord, int n_pairs) {
  const HitMap *map = &search->map;
  const float max_cost = MISS_COST * (pass->max_x_misses);
  FOR_CANDIDATES(c, 0, n_pairs) {
    const vmask live = vfirst(n_pairs - c);
    const vint pair = viload(search->sieve.queue + c, live);
    vint half;
    const vfloat first = vgather(map->x, first_hit_of(map, pass, pair_item(pair), &half), live);
    const vfloat last = vgather(map->x, pair_hit(pair), live);
    const vfloat intercept = vfma(last - first, vsplat(chord->intercept_along), first);
    const vfloat spread = vabs(intercept) * bend_spread_slope(pass);
    Segment road = road_between(chord, first, last, intercept * (BEND_PER_INTERCEPT * pass->bend));
    NearHits near[INNER_X_LAYERS];
    UNROLL for (int i = 0; i < INNER_X_LAYERS; i++) {
      const int layer = chord->mesh.layer[i];
      near[i] = near_hits(&search->all_hits, half + zone_of(layer, 0),
                          segment_x(road, layer_of(search->geometry, layer)),
                          mesh_half_width(&chord->mesh, i, spread));
    }
    const Alignment best =
        best_shift(near, chord->lever, INNER_X_LAYERS, hit_weight(road.bend) * 0.25f,
                   3.8f / vsquare(spread + 0.3f / chord->mesh.lever[0]));
    road = road_between(chord, first, last, road.bend + best.shift);
    road.y = vselect(vieq(half, visplat(0)), vsplat(-MAX_Y_MM), vsplat(MAX_Y_MM)); /* at most */
    keep_best(&search->slots, pair_item(pair) * (int)SLOTS_PER_HIT + (pair & (SLOTS_PER_HIT - 1)),
              key_of(best.cost, pair_hit(pair)), road,
              vand(live, vlt(best.cost, vsplat(max_cost))));
  }
}

DEVICE void search_x(const Search *search, const Pass *pass) {
  const Chord chord = chord_of(search->geometry, pass);
  Walk walk = walk_start(&search->sieve, plan_x(search, pass, &chord));
  while (walk_goes_on(&walk)) {
    sift(&search->sieve, &search->map, &chord.mesh, INNER_X_LAYERS, WIDE_X_LAYERS, &walk);
    weigh_x_pairs(search, pass, &chord, walk.n_pairs);
  }
  block_sync();
}

/* A stereo layer of the middle station, and the other five. A change in ty moves a road's hit in
 * other layer i by lever[i] times as much. */
typedef struct {
  int pivot_layer;
  Layer pivot;
  float lever[OTHER_STEREO_LAYERS];
  Mesh mesh;
} Fan;

DEVICE Fan fan_of(const SciFiGeometry *geometry, const Pass *pass, int pivot_layer) {
  const int layers[OTHER_STEREO_LAYERS] = {1, 10, 2, 9, pivot_layer ^ 3};
  Fan fan;
  fan.pivot_layer = pivot_layer;
  fan.pivot = layer_of(geometry, pivot_layer);
  UNROLL for (int i = 0; i < OTHER_STEREO_LAYERS; i++) {
    const Layer layer = layer_of(geometry, layers[i]);
    fan.lever[i] = layer.dx_dy * (fan.pivot.dz - layer.dz);
    fan.mesh.layer[i] = layers[i];
    if (i % 2 == 0) fan.mesh.lever[i / 2] = fabsf(fan.lever[i]);
  }
  fan.mesh.margin = 0.4f;
  fan.mesh.min_hits = pass->min_stereo_hits - 1;
  return fan;
}

/* For a road in x: its ty for each mm of y in the pivot layer, and how far ty may be off. */
typedef struct {
  vfloat ty_per_y, spread_at_0, spread_slope;
} Aim;

HOT Aim aim_of(const Pass *pass, const Fan *fan, Segment road) {
  const vfloat intercept = vfma(road.tx, vsplat(-SCIFI_MIDDLE_Z_MM), road.x);
  const float straight = 1 / (SCIFI_MIDDLE_Z_MM + fan->pivot.dz);
  const vfloat focus = vmin(intercept * intercept * FOCUS_PER_INTERCEPT2, vsplat(1)) * straight;
  const vfloat miss = vfma(vabs(intercept), vsplat(0.039f), vsplat(pass->y_spread));
  const Aim aim = {straight - focus, miss * straight, focus * 0.5f};
  return aim;
}

HOT Limit road_at_height(const Fan *fan, Aim aim, Segment road, vfloat y) {
  road.ty = y * aim.ty_per_y;
  road.y = vfma(road.ty, vsplat(-fan->pivot.dz), y);
  const Limit limit = {segment_fibre(road, fan->pivot), y, road};
  return limit;
}

/* A road that the other pivot layer has given six good hits needs no second search. */
DEVICE int plan_stereo(const Search *search, const Pass *pass, const Fan *fan, int n) {
  int count = 0;
  FOR_LANES_TOGETHER(i, n) {
    const vmask live = vfirst(n - i);
    const Segment road = load_road(&search->roads, i, live);
    const vmask wanted = vgt(key_cost(viload(search->slots.key + i, live)), vsplat(12));
    const Aim aim = aim_of(pass, fan, road);
    Sweep sweep;
    sweep.pivot = fan->pivot_layer;
    sweep.half = viselect(vlt(road.y, vsplat(0)), visplat(0), visplat(1));
    sweep.from = road_at_height(fan, aim, road, road.y * (-MID_LINE_MM / MAX_Y_MM));
    sweep.to = road_at_height(fan, aim, road, road.y);
    sweep.spread_at_0 = aim.spread_at_0;
    sweep.spread_slope = aim.spread_slope;
    sweep.lenient_below = vsplat(MID_LINE_MM);
    plan_items(&search->sieve, &search->map, search->geometry, &fan->mesh, OTHER_STEREO_LAYERS, i,
               &sweep, vand(live, wanted), &count);
  }
  return count;
}

DEVICE void weigh_stereo_pairs(const Search *search, const Pass *pass, const Fan *fan,
                               int n_pairs) {
  const HitMap *map = &search->map;
  const float max_cost = MISS_COST * (pass->max_stereo_misses);
  FOR_CANDIDATES(c, 0, n_pairs) {
    const vmask live = vfirst(n_pairs - c);
    const vint pair = viload(search->sieve.queue + c, live), item = pair_item(pair);
    Segment road;
    road.x = vgather(search->roads.x, item, live);
    road.tx = vgather(search->roads.tx, item, live);
    road.bend = vgather(search->roads.bend, item, live);
    const Aim aim = aim_of(pass, fan, road);
    const vfloat y = (segment_x(road, fan->pivot) - vgather(map->x, pair_hit(pair), live)) *
                     (1 / fan->pivot.dx_dy);
    const vfloat spread = vfma(vabs(y), aim.spread_slope, aim.spread_at_0);
    road = road_at_height(fan, aim, road, y).road;
    const vmask both = vand(live, vlt(vabs(y), vsplat(MID_LINE_MM)));
    NearHits near[OTHER_STEREO_LAYERS];
    UNROLL for (int i = 0; i < OTHER_STEREO_LAYERS; i++) {
      const int layer = fan->mesh.layer[i];
      near[i] = near_hits_at(&search->all_hits, layer,
                             segment_fibre(road, layer_of(search->geometry, layer)), y,
                             mesh_half_width(&fan->mesh, i, spread), both);
    }
    const Alignment best = best_shift(near, fan->lever, OTHER_STEREO_LAYERS,
                                      hit_weight(road.bend) * 0.15f, 5 / (spread * spread));
    road.ty += best.shift;
    road.y = vfma(best.shift, vsplat(-fan->pivot.dz), road.y);
    keep_best(&search->slots, item, key_of(best.cost, pair_hit(pair)), road,
              vand(live, vlt(best.cost, vsplat(max_cost))));
  }
}

DEVICE void search_stereo(const Search *search, const Pass *pass, int pivot_layer, int n_roads) {
  const Fan fan = fan_of(search->geometry, pass, pivot_layer);
  Walk walk = walk_start(&search->sieve, plan_stereo(search, pass, &fan, n_roads));
  while (walk_goes_on(&walk)) {
    sift(&search->sieve, &search->map, &fan.mesh, OTHER_STEREO_LAYERS, 0, &walk);
    weigh_stereo_pairs(search, pass, &fan, walk.n_pairs);
  }
  block_sync();
}
