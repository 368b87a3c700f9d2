/* An index of the hits that no track has taken yet, which answers two questions in constant time:
 * is there a hit near x, and which are the next hits after x?
 *
 * A zone is the lower or upper half of a layer. It is cut along x into bins of 1 mm, 16 to a cell.
 * A cell has a bit for each bin that holds a hit, and the number of hits before it. */
#pragma once

#include "device/model/scifi.h"
#include "device/portable/block.h"
#include "device/portable/lookup.h"

enum {
  CELL_BINS = 16,
  ZONE_CELLS = 416,
  MAP_CELLS = SCIFI_HIT_GROUPS * ZONE_CELLS,
  NARROW_SPAN = 16, /* the cells that a sieve can look up at once */
  WIDE_SPAN = 64,
  NEAR_HITS = 4, /* looked at around a prediction; as many sentinels end each zone */
};
#define MAP_HALF_WIDTH_MM 3280.0f /* the widest layers reach 3190 */
#define SENTINEL_X_MM 1e5f

typedef struct {
  float *x;         /* zone after zone, each in rising order */
  int32_t *row;     /* in the event's SciFiHits */
  int32_t *cells;   /* the hits before the cell << 16 | its bins */
  int32_t *windows; /* the next cell's bins << 16 | the cell's own */
  int32_t *spare;   /* a word for each hit, which the map needs only while it is built */
} HitMap;

HOT int zone_of(int layer, int half) { return 2 * layer + half; }

HOT vint bin_of(vfloat x_from_edge) {
  return vto_int(vclamp(x_from_edge, 0, 2 * MAP_HALF_WIDTH_MM));
}

HOT int hits_before_cell(int32_t cell) { return (int)((uint32_t)cell >> 16); }
HOT int zone_start(const HitMap *map, int zone) {
  return hits_before_cell(map->cells[zone * ZONE_CELLS]);
}
HOT int zone_end(const HitMap *map, int zone) {
  return hits_before_cell(map->cells[(zone + 1) * ZONE_CELLS - 1]);
}

HOT int zone_size(const HitMap *map, int zone) {
  return zone_end(map, zone) - zone_start(map, zone);
}
HOT int layer_size(const HitMap *map, int layer) {
  return zone_size(map, zone_of(layer, 0)) + zone_size(map, zone_of(layer, 1));
}

DEVICE HitMap hit_map_allocate(Block *block, int n_hits) {
  const int room = n_hits + SCIFI_HIT_GROUPS * NEAR_HITS + LANES;
  HitMap map;
  map.x = SCRATCH(block, float, room);
  map.row = SCRATCH(block, int32_t, room);
  map.spare = SCRATCH(block, int32_t, room);
  map.cells = SCRATCH(block, int32_t, MAP_CELLS + LANES);
  map.windows = SCRATCH(block, int32_t, MAP_CELLS + WIDE_SPAN);
  return map;
}

/* Copies a zone's free hits and its sentinels to the map from `*count` on, and for each its cell
 * and bin to `bins`. */
HOT void hit_map_add_zone(const HitMap *map, const SciFiHits *hits, const int32_t *taken, int zone,
                          int32_t *bins, int *count) {
  const int first_row = GROUP_START(*hits, zone), n_rows = GROUP_START(*hits, zone + 1) - first_row;
  FOR_LANES_TOGETHER(i, n_rows) {
    const vmask live = vfirst(n_rows - i);
    const vmask is_free = vand(live, vieq(viload(taken + first_row + i, live), visplat(0)));
    const vfloat x = vload(hits->x + first_row + i, live);
    const Append at = block_append(is_free, count);
    vappend_padded(map->x, x, at);
    viappend_padded(map->row, viota(first_row + i), at);
    viappend_padded(bins, bin_of(x + MAP_HALF_WIDTH_MM) + zone * ZONE_CELLS * CELL_BINS, at);
  }
  FOR_ITEMS(k, NEAR_HITS) {
    map->x[*count + k] = SENTINEL_X_MM;
    bins[*count + k] = ((zone + 1) * ZONE_CELLS - 1) * CELL_BINS; /* beyond every hit */
  }
  *count += NEAR_HITS;
}

/* Indexes the hits whose entry in `taken` is 0. */
DEVICE void hit_map_build(const HitMap *shared_map, const SciFiHits *hits, const int32_t *taken) {
  const HitMap map = *shared_map;
  int32_t *bins = map.spare;
  FOR_LANES(c, MAP_CELLS + LANES) vistore(map.cells + c, visplat(0), vall());
  FOR_LANES(c, WIDE_SPAN) vistore(map.windows + MAP_CELLS + c, visplat(0), vall());
  int count = 0;
  for (int zone = 0; zone < SCIFI_HIT_GROUPS; zone++)
    hit_map_add_zone(&map, hits, taken, zone, bins, &count);
  block_sync();
  FOR_ITEMS(i, count) { /* for now, the upper half of a cell counts its own hits */
    const uint32_t bin = (uint32_t)bins[i];
    uint32_t *cell = (uint32_t *)&map.cells[bin / CELL_BINS];
    atomic_or(cell, 1u << bin % CELL_BINS);
    atomic_add(cell, 1u << 16);
  }
  block_sync();
  uint32_t total = 0;
  FOR_LANES_TOGETHER(c, MAP_CELLS) {
    const vmask live = LANES > 1 ? vall() : vfirst(MAP_CELLS - c);
    const vuint own = (vuint)viload(map.cells + c, live),
                next = (vuint)viload(map.cells + c + 1, live);
    const vuint before = block_sum_before(own & 0xFFFF0000, &total);
    vistore(map.cells + c, (vint)(before | (own & 0xFFFF)), live);
    vistore(map.windows + c, (vint)(next << 16 | (own & 0xFFFF)), live);
  }
  block_sync();
}

HOT vint count_low_bits(vint bits) {
  bits -= bits >> 1 & 0x5555;
  bits = (bits & 0x3333) + (bits >> 2 & 0x3333);
  bits = (bits + (bits >> 4)) & 0x0F0F;
  return (bits + (bits >> 8)) & 31;
}

/* The first hit from x's bin on; an earlier one where hits share a bin. */
HOT vint first_hit_from(const HitMap *map, vint zone, vfloat x) {
  const vint bin = bin_of(x + MAP_HALF_WIDTH_MM);
  const vint cell = vigather(map->cells, zone * ZONE_CELLS + (bin >> 4), vall());
  return (vint)((vuint)cell >> 16) + count_low_bits(cell & ((1 << (bin & 15)) - 1));
}

/* A few hits about a prediction. */
typedef struct {
  vfloat residual[NEAR_HITS]; /* hit minus prediction */
  vint hit[NEAR_HITS];
} NearHits;

HOT NearHits near_hits(const HitMap *map, vint zone, vfloat x, vfloat half_width) {
  NearHits near;
  const vint first = first_hit_from(map, zone, x - half_width);
  vgather4(map->x, first, near.residual);
  UNROLL for (int k = 0; k < NEAR_HITS; k++) {
    near.residual[k] -= x;
    near.hit[k] = first + k;
  }
  return near;
}

/* near_hits() in the half of the layer that y is in. The halves of a stereo layer meet along a
 * saw-tooth, and y is uncertain, so where `both` is set two of the hits are from the other half. */
HOT NearHits near_hits_at(const HitMap *map, int layer, vfloat x, vfloat y, vfloat half_width,
                          vmask both) {
  const vint zone = viselect(vlt(y, vsplat(0)), visplat(2 * layer), visplat(2 * layer + 1));
  NearHits near = near_hits(map, zone, x, half_width);
  if (!vany(both)) return near;
  const NearHits other = near_hits(map, zone ^ 1, x, half_width);
  UNROLL for (int k = NEAR_HITS / 2; k < NEAR_HITS; k++) {
    near.residual[k] = vselect(both, other.residual[k - NEAR_HITS / 2], near.residual[k]);
    near.hit[k] = viselect(both, other.hit[k - NEAR_HITS / 2], near.hit[k]);
  }
  return near;
}
