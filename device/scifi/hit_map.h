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
  NEAR_HITS = 4, /* looked at around a prediction; as many sentinels end each zone */
};
#define MAP_HALF_WIDTH_MM 3280.0f /* the widest layers reach 3190 */
#define SENTINEL_X_MM 1e5f

typedef struct {
  float *x;         /* zone after zone, each in rising order */
  int32_t *row;     /* in the event's SciFiHits */
  int32_t *cells;   /* the hits before the cell << 16 | its bins */
  int32_t *windows; /* the next cell's bins << 16 | the cell's own */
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
  const int room = n_hits + SCIFI_HIT_GROUPS * NEAR_HITS + NEAR_GATHER_PADDING;
  HitMap map;
  map.x = SCRATCH(block, float, room);
  map.row = SCRATCH(block, int32_t, room);
  map.cells = SCRATCH(block, int32_t, MAP_CELLS + NEAR_GATHER_PADDING);
  map.windows = SCRATCH(block, int32_t, MAP_CELLS + NEAR_GATHER_PADDING);
  return map;
}

/* Copies a zone's free hits to the map from `*count` on, counting them in `cells` and marking their
 * bins in `windows`. */
HOT void hit_map_add_zone(const HitMap *map, const SciFiHits *hits, const int32_t *taken, int zone,
                          int *count) {
  const int first_row = GROUP_START(*hits, zone), n_rows = GROUP_START(*hits, zone + 1) - first_row;
  const int first = *count;
  FOR_LANES_TOGETHER(i, n_rows) {
    const vmask live = vfirst(n_rows - i);
    const vmask is_free = vand(live, vieq(viload(taken + first_row + i, live), visplat(0)));
    const Append at = block_append(is_free, count);
    vappend(map->x, vload(hits->x + first_row + i, live), at);
    viappend(map->row, viota(first_row + i), at);
  }
  FOR_ITEMS(k, NEAR_HITS) map->x[*count + k] = SENTINEL_X_MM;
  block_sync();
  uint32_t *counts = (uint32_t *)map->cells + zone * ZONE_CELLS;
  uint32_t *bins = (uint32_t *)map->windows + zone * ZONE_CELLS;
  const int n_free = *count - first;
  FOR_LANES(i, n_free) {
    const vint bin = bin_of(vload(map->x + first + i, vfirst(n_free - i)) + MAP_HALF_WIDTH_MM);
    const vint cell = bin >> 4, bit = 1 << (bin & 15);
    for (int lane = 0; lane < min_int(LANES, n_free - i); lane++) {
      atomic_add(&counts[LANE(cell, lane)], 1);
      atomic_or(&bins[LANE(cell, lane)], (uint32_t)LANE(bit, lane));
    }
  }
  if (thread_index() == 0) counts[ZONE_CELLS - 1] = NEAR_HITS; /* no hit reaches the last cell */
  *count += NEAR_HITS;
}

/* Indexes the hits whose entry in `taken` is 0. */
DEVICE void hit_map_build(const HitMap *map, const SciFiHits *hits, const int32_t *taken) {
  int32_t *cells = map->cells, *windows = map->windows;
  FOR_LANES(c, MAP_CELLS + NEAR_GATHER_PADDING) {
    vistore(cells + c, visplat(0), vall());
    vistore(windows + c, visplat(0), vall());
  }
  block_sync();
  int count = 0;
  for (int zone = 0; zone < SCIFI_HIT_GROUPS; zone++)
    hit_map_add_zone(map, hits, taken, zone, &count);
  block_scan((uint32_t *)cells, (uint32_t *)cells, MAP_CELLS);
  FOR_LANES(c, MAP_CELLS) {
    const vint before = (vint)((vuint)viload(cells + c, vall()) << 16);
    vistore(cells + c, before | viload(windows + c, vall()), vall());
  }
  block_sync();
  FOR_LANES(c, MAP_CELLS) {
    const vint next = (vint)((vuint)viload(cells + c + 1, vall()) << 16);
    vistore(windows + c, next | viload(windows + c, vall()), vall());
  }
  block_sync();
}

/* Whole bins about a prediction. */
typedef struct {
  vfloat to_first_bin; /* add it to the prediction */
  vint bins;           /* a bit for each */
} Window;

/* A window that reaches about `half_width` to either side, and at most 8 mm. */
HOT Window window_of(vfloat half_width) {
  const vint n_bins = vto_int(vmin(vfma(half_width, vsplat(2), vsplat(1.5f)), vsplat(CELL_BINS)));
  Window window;
  window.to_first_bin = vfma(vto_float(n_bins), vsplat(-0.5f), vsplat(MAP_HALF_WIDTH_MM + 0.5f));
  window.bins = (1 << n_bins) - 1;
  return window;
}

/* 1 if the window about x holds a hit, else 0. Fastest if x rises or falls from lane to lane. */
HOT vint window_has_hit(const HitMap *map, int zone, vfloat x, Window window) {
  const vint bin = bin_of(x + window.to_first_bin);
  const vint bins = vigather_near(map->windows + zone * ZONE_CELLS, bin >> 4) >> (bin & 15);
  return vimin(bins & window.bins, visplat(1));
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
