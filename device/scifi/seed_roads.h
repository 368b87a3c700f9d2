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

enum { INNER_X_LAYERS = 4, OTHER_STEREO_LAYERS = 5, SLOTS_PER_HIT = 2 };

/* What one pass of the seeding looks for. */
typedef struct {
  int first_layer, last_layer;
  float max_intercept;     /* mm */
  float core_intercept;    /* mm: the limit near x = 0, where hits are dense and tracks fast */
  float bend, bend_spread; /* the range searched, in units of the prediction */
  float y_spread;          /* mm: how far a fast track may miss y = 0 at z = 0 */
  int min_x_hits, min_stereo_hits, min_hits;
  float max_cost;
} Pass;

typedef struct {
  const SciFiGeometry *geometry;
  HitMap map;
  Pass pass;
  Roads slots;
} Search;

/* The x layers of a pass. In inner layer i a road is at first + along[i] (last - first) + bend *
 * lever[i], where `first` and `last` are its pair of hits. */
typedef struct {
  Layer first, last;
  float intercept_along; /* like `along`, for z = 0 */
  int layer[INNER_X_LAYERS];
  float along[INNER_X_LAYERS], lever[INNER_X_LAYERS];
} Chord;

DEVICE Chord chord_of(const SciFiGeometry *geometry, const Pass *pass) {
  Chord chord;
  chord.first = layer_of(geometry, pass->first_layer);
  chord.last = layer_of(geometry, pass->last_layer);
  const float length = chord.last.dz - chord.first.dz;
  chord.intercept_along = -(SCIFI_MIDDLE_Z_MM + chord.first.dz) / length;
  chord.layer[0] = 4; /* those of the middle station come first, for best_shift() to try */
  chord.layer[1] = 7;
  chord.layer[2] = pass->first_layer ^ 3; /* the station's other x layer */
  chord.layer[3] = pass->last_layer ^ 3;
  UNROLL for (int i = 0; i < INNER_X_LAYERS; i++) {
    const Layer layer = layer_of(geometry, chord.layer[i]);
    chord.along[i] = (layer.dz - chord.first.dz) / length;
    chord.lever[i] =
        layer.bend - fmaf(chord.along[i], chord.last.bend - chord.first.bend, chord.first.bend);
  }
  return chord;
}

/* A pair's road, and how far its bend may be off. */
typedef struct {
  vfloat first, rise, bend, spread;
} Pair;

HOT Pair pair_of(const Pass *pass, const Chord *chord, vfloat first, vfloat last) {
  Pair pair;
  pair.first = first;
  pair.rise = last - first;
  const vfloat intercept = vfma(pair.rise, vsplat(chord->intercept_along), first);
  pair.bend = intercept * (BEND_PER_INTERCEPT * pass->bend);
  pair.spread = vabs(intercept) * (-BEND_PER_INTERCEPT * pass->bend_spread);
  return pair;
}

HOT vfloat pair_x(Pair pair, const Chord *chord, int i) {
  const vfloat on_chord = vfma(pair.rise, vsplat(chord->along[i]), pair.first);
  return vfma(pair.bend, vsplat(chord->lever[i]), on_chord);
}

HOT vfloat pair_half_width(Pair pair, const Chord *chord, int i) {
  return vfma(pair.spread, vsplat(fabsf(chord->lever[i])), vsplat(0.4f));
}

DEVICE void weigh_x_pairs(const Search *search, const Chord *chord, int half, Queue *queue) {
  const HitMap *map = &search->map;
  const int first_slot = half * zone_size(map, zone_of(search->pass.first_layer, 0));
  const int first_hit = zone_start(map, zone_of(search->pass.first_layer, half));
  warp_sync();
  FOR_CANDIDATES(c, 0, queue->count) {
    const vmask live = vfirst(queue->count - c);
    const vint entry = viload(queue->pairs + c, live);
    const Pair pair =
        pair_of(&search->pass, chord, vgather(map->x + first_hit, pair_item(entry), live),
                vgather(map->x, pair_hit(entry), live));
    NearHits near[INNER_X_LAYERS];
    UNROLL for (int i = 0; i < INNER_X_LAYERS; i++) {
      near[i] = near_hits(map, visplat(zone_of(chord->layer[i], half)), pair_x(pair, chord, i),
                          pair_half_width(pair, chord, i));
    }
    const vfloat spread = pair.spread + 0.3f / fabsf(chord->lever[0]);
    const Alignment best = best_shift(near, chord->lever, INNER_X_LAYERS,
                                      hit_weight(pair.bend) * 0.4f, 3 / (spread * spread));
    Segment road;
    road.bend = pair.bend + best.shift;
    road.tx = vfma(road.bend, vsplat(chord->first.bend - chord->last.bend), pair.rise) *
              (1 / (chord->last.dz - chord->first.dz));
    road.x = pair.first - vfma(road.bend, vsplat(chord->first.bend), road.tx * chord->first.dz);
    road.y = vsplat(half ? MAX_Y_MM : -MAX_Y_MM); /* the far end of the range left to search */
    road.ty = vsplat(0);
    const float max_cost = MISS_COST * ((float)(6 - search->pass.min_x_hits) + 0.9f);
    const vint slot =
        (pair_item(entry) + first_slot) * SLOTS_PER_HIT + (entry & (SLOTS_PER_HIT - 1));
    keep_best(&search->slots, slot, key_of(best.cost, pair_hit(entry)), road,
              vand(live, vlt(best.cost, vsplat(max_cost))));
  }
  queue->count = 0;
}

/* For each item of a search, the hits that it pairs with. */
typedef struct {
  int32_t *first, *end;
} Ranges;

/* The magnet sweeps slow tracks outwards, so far from x = 0 the range grows on that side. */
HOT void find_x_ranges(const Search *search, const Chord *chord, int half, Ranges ranges) {
  const HitMap *map = &search->map;
  const Pass *pass = &search->pass;
  const int zone = zone_of(pass->first_layer, half), first_hit = zone_start(map, zone);
  const int n = zone_end(map, zone) - first_hit;
  const vint last_zone = visplat(zone_of(pass->last_layer, half));
  FOR_LANES(i, n) {
    const vmask live = vfirst(n - i);
    const vfloat x = vload(map->x + first_hit + i, live), swept = x * -1.5f;
    const vfloat high =
        vclamp(swept, 0, pass->max_intercept - pass->core_intercept) + pass->core_intercept;
    const vfloat low =
        vclamp(swept, pass->core_intercept - pass->max_intercept, 0) - pass->core_intercept;
    const float per_intercept = 1 / chord->intercept_along;
    const vfloat from = vfma(high - x, vsplat(per_intercept), x);
    const vfloat to = vfma(low - x, vsplat(per_intercept), x);
    vistore(ranges.first + i, first_hit_from(map, last_zone, from), live);
    vistore(ranges.end + i, first_hit_from(map, last_zone, to), live);
  }
  block_sync();
}

DEVICE void search_x(const Search *search, int half, Ranges ranges, Queue queue) {
  const HitMap map = search->map;
  const Pass pass = search->pass;
  const Chord chord = chord_of(search->geometry, &pass);
  const int zone = zone_of(pass.first_layer, half), first_hit = zone_start(&map, zone);
  const int n = zone_end(&map, zone) - first_hit;
  find_x_ranges(search, &chord, half, ranges);
  FOR_WARPS(i, n) {
    const vfloat first = vsplat(map.x[first_hit + i]);
    const int end = ranges.end[i];
    FOR_CANDIDATES(c, ranges.first[i], end) {
      const vmask live = vfirst(end - c);
      const vfloat last = vselect(live, vload(map.x + c, live), vsplat(map.x[end - 1]));
      const Pair pair = pair_of(&pass, &chord, first, last);
      const Window middle = window_of(pair_half_width(pair, &chord, 0));
      const Window outer = window_of(pair_half_width(pair, &chord, 2));
      vint n_hits = visplat(2);
      UNROLL for (int k = 0; k < INNER_X_LAYERS; k++) {
        n_hits += window_has_hit(&map, zone_of(chord.layer[k], half), pair_x(pair, &chord, k),
                                 k < 2 ? middle : outer);
      }
      if (queue_push(&queue, i, c, vand(live, vige(n_hits, visplat(pass.min_x_hits)))))
        weigh_x_pairs(search, &chord, half, &queue);
    }
  }
  weigh_x_pairs(search, &chord, half, &queue);
  block_sync();
}

/* A stereo layer of the middle station, and the other five. A change in ty moves a road's hit in
 * other layer i by lever[i] times as much. */
typedef struct {
  int pivot_layer, layer[OTHER_STEREO_LAYERS];
  Layer pivot, other[OTHER_STEREO_LAYERS];
  float lever[OTHER_STEREO_LAYERS];
} Fan;

DEVICE Fan fan_of(const SciFiGeometry *geometry, int pivot_layer) {
  const int layers[OTHER_STEREO_LAYERS] = {1, 10, 2, 9, pivot_layer ^ 3};
  Fan fan;
  fan.pivot_layer = pivot_layer;
  fan.pivot = layer_of(geometry, pivot_layer);
  UNROLL for (int i = 0; i < OTHER_STEREO_LAYERS; i++) {
    fan.layer[i] = layers[i];
    fan.other[i] = layer_of(geometry, layers[i]);
    fan.lever[i] = fan.other[i].dx_dy * (fan.pivot.dz - fan.other[i].dz);
  }
  return fan;
}

/* Gives a road in x the y of a hit in the pivot layer, and returns how far its ty may be off. */
HOT vfloat aim_at_origin(const Pass *pass, const Fan *fan, vfloat hit, Segment *road) {
  const vfloat intercept = vfma(road->tx, vsplat(-SCIFI_MIDDLE_Z_MM), road->x);
  const vfloat y = (segment_x(*road, fan->pivot) - hit) * (1 / fan->pivot.dx_dy);
  const vfloat straight = y * (1 / (SCIFI_MIDDLE_Z_MM + fan->pivot.dz));
  const vfloat focus = straight * vmin(intercept * intercept * FOCUS_PER_INTERCEPT2, vsplat(1));
  road->ty = straight - focus;
  road->y = vfma(road->ty, vsplat(-fan->pivot.dz), y);
  const vfloat miss = vfma(vabs(intercept), vsplat(0.03f), vsplat(pass->y_spread));
  return vfma(miss, vsplat(1 / SCIFI_MIDDLE_Z_MM), vabs(focus) * 0.5f);
}

HOT vfloat stereo_half_width(const Fan *fan, vfloat spread, int i) {
  return vfma(spread, vsplat(fabsf(fan->lever[i])), vsplat(0.4f));
}

HOT vint zone_of_side(int layer, vfloat y) {
  return viselect(vlt(y, vsplat(0)), visplat(zone_of(layer, 0)), visplat(zone_of(layer, 1)));
}

DEVICE void weigh_stereo_pairs(const Search *search, const Fan *fan, const Roads *x_roads,
                               Queue *queue) {
  const HitMap *map = &search->map;
  warp_sync();
  FOR_CANDIDATES(c, 0, queue->count) {
    const vmask live = vfirst(queue->count - c);
    const vint entry = viload(queue->pairs + c, live), item = pair_item(entry);
    Segment road;
    road.x = vgather(x_roads->x, item, live);
    road.tx = vgather(x_roads->tx, item, live);
    road.bend = vgather(x_roads->bend, item, live);
    const vfloat spread =
        aim_at_origin(&search->pass, fan, vgather(map->x, pair_hit(entry), live), &road);
    const vmask both = vand(live, vlt(vabs(road.y), vsplat(MID_LINE_MM)));
    NearHits near[OTHER_STEREO_LAYERS];
    UNROLL for (int i = 0; i < OTHER_STEREO_LAYERS; i++) {
      near[i] = near_hits_at(map, fan->layer[i], segment_fibre(road, fan->other[i]), road.y,
                             stereo_half_width(fan, spread, i), both);
    }
    const Alignment best = best_shift(near, fan->lever, OTHER_STEREO_LAYERS,
                                      hit_weight(road.bend) * 0.25f, 5 / (spread * spread));
    road.ty += best.shift;
    road.y = vfma(best.shift, vsplat(-fan->pivot.dz), road.y);
    const float max_cost = MISS_COST * ((float)(6 - search->pass.min_stereo_hits) + 0.9f);
    keep_best(&search->slots, item, key_of(best.cost, pair_hit(entry)), road,
              vand(live, vlt(best.cost, vsplat(max_cost))));
  }
  queue->count = 0;
}

/* A road that the other pivot layer has given six good hits needs no second search. */
HOT void find_stereo_ranges(const Search *search, const Fan *fan, const Roads *x_roads, int n,
                            Ranges ranges) {
  FOR_LANES(i, n) {
    const vmask live = vfirst(n - i);
    const Segment road = load_road(x_roads, i, live);
    const vint zone = zone_of_side(fan->pivot_layer, road.y);
    const vfloat outer = segment_fibre(road, fan->pivot);
    const vfloat inner = vfma(road.y, vsplat(fan->pivot.dx_dy * MID_LINE_MM / MAX_Y_MM),
                              segment_x(road, fan->pivot));
    const vint first = first_hit_from(&search->map, zone, vmin(inner, outer));
    const vint end = first_hit_from(&search->map, zone, vmax(inner, outer) + 1);
    const vmask done = vlt(key_cost(viload(search->slots.key + i, live)), vsplat(9));
    vistore(ranges.first + i, first, live);
    vistore(ranges.end + i, viselect(done, first, end), live);
  }
  block_sync();
}

DEVICE void search_stereo(const Search *search, int pivot_layer, const Roads *x_roads, int n,
                          Ranges ranges, Queue queue) {
  const HitMap map = search->map;
  const Pass pass = search->pass;
  const Fan fan = fan_of(search->geometry, pivot_layer);
  find_stereo_ranges(search, &fan, x_roads, n, ranges);
  FOR_WARPS(i, n) {
    const int end = ranges.end[i], half = x_roads->y[i] > 0;
    FOR_CANDIDATES(c, ranges.first[i], end) {
      const vmask live = vfirst(end - c);
      Segment road;
      road.x = vsplat(x_roads->x[i]);
      road.tx = vsplat(x_roads->tx[i]);
      road.bend = vsplat(x_roads->bend[i]);
      const vfloat hit = vselect(live, vload(map.x + c, live), vsplat(map.x[end - 1]));
      const vfloat spread = aim_at_origin(&pass, &fan, hit, &road);
      const Window far = window_of(stereo_half_width(&fan, spread, 0));
      const Window close = window_of(vsplat(0.5f));
      vint n_hits = viselect(vlt(vabs(road.y), vsplat(MID_LINE_MM)), visplat(3), visplat(1));
      UNROLL for (int k = 0; k < OTHER_STEREO_LAYERS; k++) {
        n_hits +=
            window_has_hit(&map, zone_of(fan.layer[k], half), segment_fibre(road, fan.other[k]),
                           k < OTHER_STEREO_LAYERS - 1 ? far : close);
      }
      if (queue_push(&queue, i, c, vand(live, vige(n_hits, visplat(pass.min_stereo_hits)))))
        weigh_stereo_pairs(search, &fan, x_roads, &queue);
    }
  }
  weigh_stereo_pairs(search, &fan, x_roads, &queue);
  block_sync();
}
