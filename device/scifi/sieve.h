/* Throws out the pairs of an item and a hit whose road has too few hits near it.
 *
 * As the hit runs over the item's range, the road's x in every other layer moves linearly, within a
 * short stretch of the hit map. So each item has a plan, made beforehand, and the inner loop needs
 * only a multiply-add and a look-up among a few registers for each layer. It runs from one item
 * into the next without a branch. */
#pragma once

#include "device/scifi/free_hits.h"
#include "device/scifi/segment.h"

enum { MAX_SIEVE_LAYERS = SCIFI_LAYERS - 1, QUEUE_STEPS = 8 };

/* A plan's fields. The `size` of a pair is the absolute value of a linear function of its hit, and
 * the `spread` of its road is linear in that. Each layer then has three fields. */
enum { SIZE_AT_0, SIZE_SLOPE, SPREAD_AT_0, SPREAD_SLOPE, LENIENT_BELOW, PLAN_HEAD };
enum { X_AT_0, X_SLOPE, FIRST_CELL, LAYER_FIELDS };

/* Plans are stored field by field in blocks, to be written by vectors and read by fixed offsets. */
enum { PLAN_BLOCK = 16 };

typedef struct {
  float *plans;
  int32_t *item, *first, *end; /* the items that have hits to pair with, and those hits */
  int32_t *queues;             /* one for each warp */
} Sieve;

/* The layers to look in. A window reaches `margin + lever * spread` to either side of the road, and
 * at most 8 mm. Layers 2k and 2k + 1 have the same. */
typedef struct {
  int layer[MAX_SIEVE_LAYERS];
  float lever[(MAX_SIEVE_LAYERS + 1) / 2];
  float margin;
  int min_hits; /* in these layers; two fewer for a pair whose size is under LENIENT_BELOW */
} Mesh;

HOT vfloat mesh_half_width(const Mesh *mesh, int k, vfloat spread) {
  return vfma(spread, vsplat(mesh->lever[k / 2]), vsplat(mesh->margin));
}

HOT int plan_fields(int n_layers) { return PLAN_HEAD + LAYER_FIELDS * n_layers; }

HOT int queue_size(void) { return (QUEUE_STEPS + 1) * warp_threads() * LANES; }
HOT int32_t *own_queue(const Sieve *sieve) {
  return sieve->queues + (ptrdiff_t)own_warp() * queue_size();
}

DEVICE Sieve sieve_allocate(Block *block, int n_items, int n_layers) {
  Sieve sieve;
  sieve.queues = SCRATCH(block, int32_t, queue_size() * n_warps());
  sieve.item = SCRATCH(block, int32_t, n_items);
  sieve.first = SCRATCH(block, int32_t, n_items + n_warps()); /* a walk looks one item ahead */
  sieve.end = SCRATCH(block, int32_t, n_items);
  sieve.plans = SCRATCH(block, float, (n_items + PLAN_BLOCK) * plan_fields(n_layers));
  return sieve;
}

HOT float *plan_field(const Sieve *sieve, int n_layers, int item, int field) {
  const size_t blocks_before = (uint32_t)item / PLAN_BLOCK;
  return sieve->plans + (blocks_before * plan_fields(n_layers) + field) * PLAN_BLOCK +
         (uint32_t)item % PLAN_BLOCK;
}

/* One end of an item's range of hits. */
typedef struct {
  vfloat hit, size;
  Segment road;
} Limit;

/* What a search knows of some items. Its hits are in layer `pivot`. */
typedef struct {
  int pivot;
  vint half;
  Limit from, to;
  vfloat spread_at_0, spread_slope, lenient_below;
} Sweep;

/* Plans the items from `item` on, a multiple of LANES, and lists those that have hits to pair with.
 * In a layer, the road must stay 40 mm short of crossing the span that sift() is given. */
HOT void plan_items(const Sieve *sieve, const HitMap *map, const FreeHits *free_hits,
                    const Layer *layers, const Mesh *mesh, int n_layers, int item,
                    const Sweep *sweep, vmask live, int *count) {
  const Limit *from = &sweep->from, *to = &sweep->to;
  const vint first =
      first_free_from(free_hits, map, sweep->pivot, sweep->half, vmin(from->hit, to->hit));
  const vint end =
      first_free_from(free_hits, map, sweep->pivot, sweep->half, vmax(from->hit, to->hit));
  const vfloat per_hit = 1 / vselect(live, to->hit - from->hit, vsplat(1));
  const vfloat size_slope = (to->size - from->size) * per_hit;
  float *plan = plan_field(sieve, n_layers, item, 0);
  vstore(plan + SIZE_AT_0 * PLAN_BLOCK, vfma(-size_slope, from->hit, from->size), live);
  vstore(plan + SIZE_SLOPE * PLAN_BLOCK, size_slope, live);
  vstore(plan + SPREAD_AT_0 * PLAN_BLOCK, sweep->spread_at_0, live);
  vstore(plan + SPREAD_SLOPE * PLAN_BLOCK, sweep->spread_slope, live);
  vstore(plan + LENIENT_BELOW * PLAN_BLOCK, sweep->lenient_below, live);
  for (int k = 0; k < n_layers; k++) {
    const Layer layer = layers[mesh->layer[k]];
    const vfloat x_from = segment_fibre(from->road, layer) + MAP_HALF_WIDTH_MM;
    const vfloat x_to = segment_fibre(to->road, layer) + MAP_HALF_WIDTH_MM;
    const vfloat slope = (x_to - x_from) * per_hit;
    const vint cell = bin_of(vmin(x_from, x_to) - CELL_BINS / 2.0f) >> 4;
    const vfloat start = vfma(vto_float(cell), vsplat(-CELL_BINS), x_from - mesh->margin);
    float *fields = plan + (PLAN_HEAD + LAYER_FIELDS * k) * PLAN_BLOCK;
    vstore(fields + X_AT_0 * PLAN_BLOCK, vfma(-slope, from->hit, start), live);
    vstore(fields + X_SLOPE * PLAN_BLOCK, slope, live);
    vstore(fields + FIRST_CELL * PLAN_BLOCK,
           vfrom_bits((sweep->half + zone_of(mesh->layer[k], 0)) * (int)ZONE_CELLS + cell), live);
  }
  const Append at = block_append(vand(live, vilt(first, end)), count);
  viappend(sieve->item, viota(item), at);
  viappend(sieve->first, first, at);
  viappend(sieve->end, end, at);
}

/* Where a warp is in the list of items, and how many pairs wait in its queue. */
typedef struct {
  int place, n_items, hit, n_pairs;
} Walk;

HOT Walk walk_start(const Sieve *sieve, int n_items) {
  FOR_ITEMS(i, n_warps()) sieve->first[n_items + i] = 0;
  block_sync();
  const int place = own_warp();
  const Walk walk = {place, n_items, sieve->first[place], 0};
  return walk;
}

HOT bool walk_goes_on(const Walk *walk) { return walk->place < walk->n_items; }

/* A pair in the queue is item << 16 | hit. */
HOT vint pair_item(vint pair) { return (vint)((vuint)pair >> 16); }
HOT vint pair_hit(vint pair) { return pair & 0xFFFF; }

HOT vmask passes_mesh(const float *plan, const uint16_t *occupied, const Mesh *mesh, int n_layers,
                      uint32_t wide_layers, vfloat hit) {
  const vfloat size =
      vabs(vfma(hit, vsplat(plan[SIZE_SLOPE * PLAN_BLOCK]), vsplat(plan[SIZE_AT_0 * PLAN_BLOCK])));
  const vfloat spread =
      vfma(size, vsplat(plan[SPREAD_SLOPE * PLAN_BLOCK]), vsplat(plan[SPREAD_AT_0 * PLAN_BLOCK]));
  vint n_hits =
      viselect(vlt(size, vsplat(plan[LENIENT_BELOW * PLAN_BLOCK])), visplat(2), visplat(0));
  UNROLL for (int k = 0; k < n_layers; k++) {
    const float *fields = plan + (PLAN_HEAD + LAYER_FIELDS * k) * PLAN_BLOCK;
    const vfloat reach = vmin(spread * mesh->lever[k / 2], vsplat(CELL_BINS / 2.0f - 1));
    const vint n_bins = vto_int(vfma(reach, vsplat(2), vsplat(2 * mesh->margin + 1.5f)));
    const vint bin = vto_int(
        vfma(hit, vsplat(fields[X_SLOPE * PLAN_BLOCK]), vsplat(fields[X_AT_0 * PLAN_BLOCK])) -
        reach);
    const vint bins = vpermute_pairs(occupied + float_bits(fields[FIRST_CELL * PLAN_BLOCK]),
                                     wide_layers >> k & 1 ? WIDE_SPAN : NARROW_SPAN, bin >> 4);
    n_hits = vcount_if_any(n_hits, bins >> (bin & 15), (1 << n_bins) - 1);
  }
  return vige(n_hits, visplat(mesh->min_hits));
}

/* Refills the warp's queue with the next pairs that pass. Bit k of `wide_layers` says that the
 * roads need WIDE_SPAN cells of the mesh's layer k, and not NARROW_SPAN. */
HOT void sift(const Sieve *shared_sieve, const HitMap *map, const FreeHits *free_hits,
              const Mesh *shared_mesh, int n_layers, uint32_t wide_layers, Walk *walk) {
  const Sieve sieve = *shared_sieve; /* copies, which the stores to the queue cannot alias */
  const Mesh mesh = *shared_mesh;
  const float *x = free_hits->x;
  const uint16_t *occupied = map->occupied;
  const int step = warp_threads() * LANES;
  const int n_items = walk->n_items;
  int place = walk->place, hit = walk->hit, n_pairs = 0;
  while (place < n_items && n_pairs <= (QUEUE_STEPS - 1) * step) {
    const int item = sieve.item[place], end = sieve.end[place],
              next = sieve.first[place + n_warps()];
    const int own = hit + warp_lane() * LANES;
    const vmask live = vfirst(end - own);
    const vmask passes = passes_mesh(plan_field(&sieve, n_layers, item, 0), occupied, &mesh,
                                     n_layers, wide_layers, vload(x + own, live));
    viappend_padded(own_queue(&sieve), viota(own) | (int32_t)((uint32_t)item << 16),
                    warp_append(vand(live, passes), &n_pairs));
    const int done = -(hit + step >= end);
    place += n_warps() & done;
    hit = (next & done) | ((hit + step) & ~done);
  }
  walk->place = place;
  walk->hit = hit;
  walk->n_pairs = n_pairs;
  warp_sync();
}
