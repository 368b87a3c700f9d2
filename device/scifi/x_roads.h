/* The seeding's search in the x layers, as search.h outlines.
 *
 * A hit in the first station pairs with those in the last. Their intercept is proportional to q/p,
 * and so predicts the bend. The shift is the error of that prediction. */
#pragma once

#include "device/scifi/passes.h"
#include "device/scifi/search.h"

#define BEND_PER_INTERCEPT (-3.8e-9f) /* 1/mm^2, near y = 0; it falls to 0 at y = 2 m */

/* Tuned on simulated events. */
#define X_MARGIN_MM 0.32f
#define X_RESIDUAL_WEIGHT 0.25f /* of a hit's own, since the road rests on three others */
#define BEND_WEIGHT 3.8f        /* the cost of a shift to the edge of its range */
#define MIN_BEND_SPREAD_MM 0.3f /* in the middle station */
#define INTERCEPT_PER_X 1.9f    /* how fast the range grows with x, for tracks bent outwards */
#define INWARD_SHARE 0.8f       /* of the core range, for tracks bent inwards */

/* With two slots, a ghost through the same first hit displaces a track half as often. */
enum { INNER_X_LAYERS = 4, SLOTS_PER_HIT = 2 };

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

DEVICE Chord chord_of(const Layer *layers, const Pass *pass) {
  /* The middle station comes first, for best_shift() to try. */
  const int order[INNER_X_LAYERS] = {MIDDLE_X1, MIDDLE_X2, twin_of(pass->first_layer),
                                     twin_of(pass->last_layer)};
  Chord chord;
  chord.first = layers[pass->first_layer];
  chord.last = layers[pass->last_layer];
  const float length = chord.last.dz - chord.first.dz;
  chord.intercept_along = -(SCIFI_MIDDLE_Z_MM + chord.first.dz) / length;
  UNROLL for (int i = 0; i < INNER_X_LAYERS; i++) {
    const Layer layer = layers[order[i]];
    const float along = (layer.dz - chord.first.dz) / length;
    chord.lever[i] = layer.bend - fmaf(along, chord.last.bend - chord.first.bend, chord.first.bend);
    chord.mesh.layer[i] = order[i];
    if (i % 2 == 0) chord.mesh.lever[i / 2] = fabsf(chord.lever[i]);
  }
  chord.mesh.margin = X_MARGIN_MM;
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
HOT vint first_hit_of(const Search *search, const Pass *pass, vint item, vint *half) {
  const int lower = zone_of(pass->first_layer, 0);
  const int n_lower = free_in_zone(&search->free_hits, &search->map, lower);
  const vmask is_lower = vilt(item, visplat(n_lower));
  *half = viselect(is_lower, visplat(0), visplat(1));
  return item + viselect(is_lower, visplat(zone_start(&search->map, lower)),
                         visplat(zone_start(&search->map, lower + 1) - n_lower));
}

/* The magnet sweeps slow tracks outwards, so far from x = 0 the range moves to their side. */
DEVICE int plan_x(const Search *search, const Pass *pass, const Chord *chord) {
  const int n = free_in_layer(&search->free_hits, &search->map, pass->first_layer);
  int count = 0;
  FOR_LANES_TOGETHER(i, n) {
    const vmask live = vfirst(n - i);
    Sweep sweep;
    const vfloat x =
        vgather(search->free_hits.x, first_hit_of(search, pass, viota(i), &sweep.half), live);
    const vfloat outwards =
        vmin(vfma(vabs(x), vsplat(INTERCEPT_PER_X), vsplat(pass->core_intercept)),
             vsplat(pass->max_intercept));
    const vfloat inwards =
        vmin(MAX_INTERCEPT_RANGE_MM - outwards, vsplat(pass->core_intercept * INWARD_SHARE));
    const vmask left = vlt(x, vsplat(0));
    sweep.pivot = pass->last_layer;
    sweep.from = x_limit(pass, chord, x, vselect(left, outwards, inwards));
    sweep.to = x_limit(pass, chord, x, -vselect(left, inwards, outwards));
    sweep.spread_at_0 = sweep.lenient_below = vsplat(0);
    sweep.spread_slope = vsplat(bend_spread_slope(pass));
    plan_items(&search->sieve, &search->map, &search->free_hits, search->layers, &chord->mesh,
               INNER_X_LAYERS, i, &sweep, live, &count);
  }
  return count;
}

DEVICE void weigh_x_pairs(const Search *search, const Pass *pass, const Chord *chord, int n_pairs) {
  const float max_cost = MISS_COST * pass->max_x_cost;
  FOR_CANDIDATES(c, 0, n_pairs) {
    const vmask live = vfirst(n_pairs - c);
    const vint pair = viload(own_queue(&search->sieve) + c, live);
    vint half;
    const vfloat first =
        vgather(search->free_hits.x, first_hit_of(search, pass, pair_item(pair), &half), live);
    const vfloat last = vgather(search->free_hits.x, pair_hit(pair), live);
    const vfloat intercept = vfma(last - first, vsplat(chord->intercept_along), first);
    const vfloat spread = vabs(intercept) * bend_spread_slope(pass);
    Segment road = road_between(chord, first, last, intercept * (BEND_PER_INTERCEPT * pass->bend));
    NearHits near[INNER_X_LAYERS];
    UNROLL for (int i = 0; i < INNER_X_LAYERS; i++) {
      const int layer = chord->mesh.layer[i];
      aim_in_zone(&near[i], layer, half, segment_x(road, search->layers[layer]),
                  mesh_half_width(&chord->mesh, i, spread));
    }
    find_near_hits(&search->map, near, INNER_X_LAYERS);
    const Alignment best =
        best_shift(near, chord->lever, INNER_X_LAYERS, hit_weight(road.bend) * X_RESIDUAL_WEIGHT,
                   BEND_WEIGHT / vsquare(spread + MIN_BEND_SPREAD_MM / chord->mesh.lever[0]));
    road = road_between(chord, first, last, road.bend + best.shift);
    road.y = vselect(vieq(half, visplat(0)), vsplat(-MAX_Y_MM),
                     vsplat(MAX_Y_MM)); /* search_stereo() looks up to there */
    keep_best(&search->slots, pair_item(pair) * (int)SLOTS_PER_HIT + (pair & (SLOTS_PER_HIT - 1)),
              key_of(best.cost, pair_hit(pair)), road,
              vand(live, vlt(best.cost, vsplat(max_cost))));
  }
}

DEVICE void search_x(const Search *search, const Pass *pass) {
  const Chord chord = chord_of(search->layers, pass);
  Walk walk = walk_start(&search->sieve, plan_x(search, pass, &chord));
  while (walk_goes_on(&walk)) {
    sift(&search->sieve, &search->map, &search->free_hits, &chord.mesh, INNER_X_LAYERS,
         WIDE_X_LAYERS, &walk);
    weigh_x_pairs(search, pass, &chord, walk.n_pairs);
  }
  block_sync();
}
