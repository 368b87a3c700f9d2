/* What the searches for roads have in common. Each pairs an item (a hit, or part of a track) with
 * every hit in a range, which fixes a road up to one parameter, its `shift`. Then:
 *
 * 1. the sieve throws out the pairs with too few hits along the road;
 * 2. the rest wait in a queue until they fill some vectors;
 * 3. best_shift() lines up the hits themselves, which gives a cost;
 * 4. keep_best() keeps the cheapest road of each item.
 *
 * So memory grows with the items and not with the pairs, and a busy event takes longer but loses
 * nothing. */
#pragma once

#include "device/portable/bits.h"
#include "device/scifi/sieve.h"

/* The cost of a layer with no hit, on the scale of a chi2. */
#define MISS_COST 9.0f

typedef struct {
  vfloat shift, cost;
} Alignment;

/* A shift moves the road by shift * lever[l] in layer l. Tries those that take it through a hit of
 * layer 0 or 1. The weights are one over the variances of a hit and of the shift. */
HOT Alignment best_shift(const NearHits *near, const float *lever, int n_layers, vfloat weight,
                         vfloat shift_weight) {
  Alignment best = {vsplat(0), vsplat(MISS_COST * SCIFI_LAYERS)};
  UNROLL for (int trial = 0; trial < 2; trial++) {
    UNROLL for (int t = 0; t < NEAR_HITS; t++) {
      const vfloat shift = near[trial].residual[t] * (1 / lever[trial]);
      vfloat cost = shift * shift * shift_weight;
      UNROLL for (int l = 0; l < n_layers; l++) {
        if (l == trial) continue;
        const vfloat offset = shift * lever[l];
        const vfloat *r = near[l].residual;
        const vfloat least =
            vleast_square(r[0] - offset, r[1] - offset, r[2] - offset, r[3] - offset);
        cost += vmin(least * weight, vsplat(MISS_COST));
      }
      best.shift = vselect(vlt(cost, best.cost), shift, best.shift);
      best.cost = vmin(cost, best.cost);
    }
  }
  return best;
}

/* A cost and an index in one integer, which orders by cost and breaks ties by index. */
#define COST_STEPS 128.0f
#define MAX_KEY_COST 255.0f
enum { NO_KEY = INT32_MAX };

HOT vint key_of(vfloat cost, vint index) {
  return vto_int(vclamp(cost, 0, MAX_KEY_COST) * COST_STEPS) << 16 | index;
}
HOT vfloat key_cost(vint key) { return vto_float(key >> 16) * (1 / COST_STEPS); }

/* A list of segments, each with a key. */
typedef struct {
  int32_t *key;
  float *x, *tx, *bend, *y, *ty;
} Roads;

enum { SPARE_SLOT = -1 }; /* written to, and never read */

DEVICE Roads roads_allocate(Block *block, int n_roads) {
  const int n = n_roads + LANES;
  int32_t *key = SCRATCH(block, int32_t, n) + LANES;
  float *x = SCRATCH(block, float, 5 * n) + LANES; /* one piece: each costs a GPU two barriers */
  float *tx = x + n, *bend = tx + n, *y = bend + n;
  const Roads roads = {key, x, tx, bend, y, y + n};
  return roads;
}

HOT void roads_clear(const Roads *roads, int n) {
  FOR_LANES(i, n) vistore(roads->key + i, visplat(NO_KEY), vfirst(n - i));
}

HOT Segment load_road(const Roads *roads, int i, vmask live) {
  const Segment s = {vload(roads->x + i, live), vload(roads->tx + i, live),
                     vload(roads->bend + i, live), vload(roads->y + i, live),
                     vload(roads->ty + i, live)};
  return s;
}

HOT void append_road(const Roads *roads, vint key, Segment s, Append at) {
  viappend(roads->key, key, at);
  vappend(roads->x, s.x, at);
  vappend(roads->tx, s.tx, at);
  vappend(roads->bend, s.bend, at);
  vappend(roads->y, s.y, at);
  vappend(roads->ty, s.ty, at);
}

/* Moves the slots that hold a road to the front of `to`, in order, and returns their number. */
DEVICE int roads_compact(const Roads *slots, int n_slots, const Roads *to) {
  int count = 0;
  block_sync();
  FOR_LANES_TOGETHER(i, n_slots) {
    const vmask live = vfirst(n_slots - i);
    const vint key = viload(slots->key + i, live);
    const vmask filled = vand(live, vine(key, visplat(NO_KEY)));
    append_road(to, key, load_road(slots, i, filled), block_append(filled, &count));
  }
  block_sync();
  return count;
}

#define FOR_EACH_LANE_OF(lane, mask)                                                   \
  for (UNUSED uint32_t lanes_left = vmask_bits(mask), lane = 0;                        \
       lanes_left && (lane = LANES == 1 ? 0 : (uint32_t)lowest_bit(lanes_left), true); \
       lanes_left &= lanes_left - 1)

/* Puts roads into their slots, unless one with a lower key is there. One warp fills a slot. */
HOT void keep_best(const Roads *slots, vint slot, vint key, Segment road, vmask keep) {
  if (LANES == 1) {
    if (vany(keep)) atomic_min((uint32_t *)&slots->key[LANE(slot, 0)], (uint32_t)LANE(key, 0));
    warp_sync();
  }
  FOR_EACH_LANE_OF(lane, keep) {
    const bool is_best = LANE(key, lane) <= slots->key[LANE(slot, lane)];
    if (LANES == 1 && !is_best) continue;
    const int i = is_best ? LANE(slot, lane) : SPARE_SLOT; /* a branch would be hard to predict */
    if (LANES > 1) slots->key[i] = LANE(key, lane);
    slots->x[i] = LANE(road.x, lane);
    slots->tx[i] = LANE(road.tx, lane);
    slots->bend[i] = LANE(road.bend, lane);
    slots->y[i] = LANE(road.y, lane);
    slots->ty[i] = LANE(road.ty, lane);
  }
  warp_sync();
}

/* What a search works with. Its results go to `slots`, and from there to `roads`. */
typedef struct {
  Layer layers[SCIFI_LAYERS];
  float dz_dy;        /* how far they lean */
  HitMap map;         /* roads are weighed and fitted with all hits, since tracks do share some */
  FreeHits free_hits; /* pairs are made only of these */
  Roads slots, roads;
  Sieve sieve;
} Search;

/* Items and roads are numbered in 16 bits. An event that needs more slots is flagged. */
DEVICE bool slots_suffice(const Block *block, int n_slots) {
  if (n_slots > UINT16_MAX) flag_event(block, FLAG_OVERSIZED);
  return n_slots <= UINT16_MAX;
}

/* A search has at most as many items as slots. It is kept in scratch memory, since on a GPU its
 * pointers would fill half of each thread's registers. */
DEVICE Search *search_allocate(Block *block, const SciFiGeometry *geometry, int n_hits, int n_slots,
                               int n_layers) {
  Search *search = SCRATCH(block, Search, 1);
  const Sieve sieve = sieve_allocate(block, n_slots, n_layers);
  const HitMap map = hit_map_allocate(block, n_hits);
  const FreeHits free_hits = free_hits_allocate(block, n_hits);
  const Roads slots = roads_allocate(block, n_slots), roads = roads_allocate(block, n_slots);
  FOR_ITEMS(l, SCIFI_LAYERS) search->layers[l] = layer_of(geometry, l);
  if (thread_index() == 0) {
    search->dz_dy = geometry->layer_dz_dy[SCIFI_LAYERS / 2];
    search->map = map;
    search->free_hits = free_hits;
    search->slots = slots;
    search->roads = roads;
    search->sieve = sieve;
  }
  block_sync();
  return search;
}

/* Lets pairs be made in two layers, of the hits whose `owner` is not TAKEN. */
DEVICE void open_layers(const Search *search, const int32_t *owner, int one, int other) {
  FOR_WARPS(k, 4)
    list_free_hits(search->free_hits, &search->map, owner, zone_of(k < 2 ? one : other, k % 2));
  block_sync();
}
