/* The seeding's search in the stereo layers, as search.h outlines.
 *
 * A road in x pairs with the hits of a stereo layer in the middle station. Each gives a y, and a
 * line from there to the origin predicts the other five. The shift is the error in ty. */
#pragma once

#include "device/scifi/passes.h"
#include "device/scifi/search.h"

#define FOCUS_PER_INTERCEPT2 2e-8f /* 1/mm^2: the field turns slow tracks back towards y = 0 */
#define FOCUS_SPREAD 0.5f          /* its relative error */

/* Tuned on simulated events. */
#define STEREO_MARGIN_MM 0.4f
#define STEREO_RESIDUAL_WEIGHT 0.15f /* of a hit's own, since the road rests on five others */
#define TY_WEIGHT 5.0f               /* the cost of a shift to the edge of its range */
#define Y_SPREAD_PER_INTERCEPT 0.039f
#define MAX_STEREO_COST (3.8f * MISS_COST)
#define SURE_STEREO_COST 12.0f

enum { OTHER_STEREO_LAYERS = 5 };

/* A stereo layer of the middle station, and the other five. A change in ty moves a road's hit in
 * other layer i by lever[i] times as much. */
typedef struct {
  int pivot_layer;
  Layer pivot;
  float lever[OTHER_STEREO_LAYERS];
  Mesh mesh;
} Fan;

DEVICE Fan fan_of(const Layer *layers, const Pass *pass, int pivot_layer) {
  const int order[OTHER_STEREO_LAYERS] = {1, 10, 2, 9, twin_of(pivot_layer)};
  Fan fan;
  fan.pivot_layer = pivot_layer;
  fan.pivot = layers[pivot_layer];
  UNROLL for (int i = 0; i < OTHER_STEREO_LAYERS; i++) {
    const Layer layer = layers[order[i]];
    fan.lever[i] = layer.dx_dy * (fan.pivot.dz - layer.dz);
    fan.mesh.layer[i] = order[i];
    if (i % 2 == 0) fan.mesh.lever[i / 2] = fabsf(fan.lever[i]);
  }
  fan.mesh.margin = STEREO_MARGIN_MM;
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
  const vfloat miss = vfma(vabs(intercept), vsplat(Y_SPREAD_PER_INTERCEPT), vsplat(pass->y_spread));
  const Aim aim = {straight - focus, miss * straight, focus * FOCUS_SPREAD};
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
    const vmask wanted =
        vgt(key_cost(viload(search->slots.key + i, live)), vsplat(SURE_STEREO_COST));
    const Aim aim = aim_of(pass, fan, road);
    Sweep sweep;
    sweep.pivot = fan->pivot_layer;
    sweep.half = viselect(vlt(road.y, vsplat(0)), visplat(0), visplat(1));
    sweep.from = road_at_height(fan, aim, road, road.y * (-MID_LINE_MM / MAX_Y_MM));
    sweep.to = road_at_height(fan, aim, road, road.y);
    sweep.spread_at_0 = aim.spread_at_0;
    sweep.spread_slope = aim.spread_slope;
    sweep.lenient_below = vsplat(MID_LINE_MM);
    plan_items(&search->sieve, &search->map, &search->free_hits, search->layers, &fan->mesh,
               OTHER_STEREO_LAYERS, i, &sweep, vand(live, wanted), &count);
  }
  return count;
}

DEVICE void weigh_stereo_pairs(const Search *search, const Pass *pass, const Fan *fan,
                               int n_pairs) {
  FOR_CANDIDATES(c, 0, n_pairs) {
    const vmask live = vfirst(n_pairs - c);
    const vint pair = viload(own_queue(&search->sieve) + c, live), item = pair_item(pair);
    Segment road;
    road.x = vgather(search->roads.x, item, live);
    road.tx = vgather(search->roads.tx, item, live);
    road.bend = vgather(search->roads.bend, item, live);
    const Aim aim = aim_of(pass, fan, road);
    const vfloat y =
        (segment_x(road, fan->pivot) - vgather(search->free_hits.x, pair_hit(pair), live)) *
        (1 / fan->pivot.dx_dy);
    const vfloat spread = vfma(vabs(y), aim.spread_slope, aim.spread_at_0);
    road = road_at_height(fan, aim, road, y).road;
    const vmask both = vand(live, vlt(vabs(y), vsplat(MID_LINE_MM)));
    NearHits near[OTHER_STEREO_LAYERS];
    UNROLL for (int i = 0; i < OTHER_STEREO_LAYERS; i++) {
      const int layer = fan->mesh.layer[i];
      aim_in_layer(&near[i], layer, segment_fibre(road, search->layers[layer]), y,
                   mesh_half_width(&fan->mesh, i, spread), both);
    }
    find_near_hits(&search->map, near, OTHER_STEREO_LAYERS);
    const Alignment best =
        best_shift(near, fan->lever, OTHER_STEREO_LAYERS,
                   hit_weight(road.bend) * STEREO_RESIDUAL_WEIGHT, TY_WEIGHT / (spread * spread));
    road.ty += best.shift;
    road.y = vfma(best.shift, vsplat(-fan->pivot.dz), road.y);
    keep_best(&search->slots, item, key_of(best.cost, pair_hit(pair)), road,
              vand(live, vlt(best.cost, vsplat(MAX_STEREO_COST))));
  }
}

DEVICE void search_stereo(const Search *search, const Pass *pass, int pivot_layer, int n_roads) {
  const Fan fan = fan_of(search->layers, pass, pivot_layer);
  Walk walk = walk_start(&search->sieve, plan_stereo(search, pass, &fan, n_roads));
  while (walk_goes_on(&walk)) {
    sift(&search->sieve, &search->map, &search->free_hits, &fan.mesh, OTHER_STEREO_LAYERS, 0,
         &walk);
    weigh_stereo_pairs(search, pass, &fan, walk.n_pairs);
  }
  block_sync();
}
