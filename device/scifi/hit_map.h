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
  NARROW_SPAN = 32, /* the cells that a sieve can look up at once */
  WIDE_SPAN = 64,
  NEAR_HITS = 4, /* looked at around a prediction; as many sentinels end each zone */
};
enum { TAKEN = 0 };               /* as a hit's owner */
#define MAP_HALF_WIDTH_MM 3280.0f /* the widest layers reach 3190 */
#define SENTINEL_X_MM 1e5f

typedef struct {
  float *x;       /* zone after zone, each in rising order */
  int32_t *cells; /* the hits before the cell << 16 | its bins */

  /* Maps share these, so they hold what the latest one to be built has left. */
  uint16_t *occupied; /* each cell's bins alone */
  int32_t *bins;      /* of each hit */
  uint32_t *tallies;  /* ZONE_CELLS for each warp to count in */
} HitMap;

HOT int n_warps(void) { return block_threads() / warp_threads(); }
HOT int own_warp(void) { return thread_index() / warp_threads(); }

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

HOT int map_places(int n_hits) { return n_hits + SCIFI_HIT_GROUPS * NEAR_HITS + LANES; }

DEVICE HitMap hit_map_sibling(Block *block, HitMap map, int n_hits) {
  map.x = SCRATCH(block, float, map_places(n_hits));
  map.cells = SCRATCH(block, int32_t, MAP_CELLS);
  return map;
}

DEVICE HitMap hit_map_allocate(Block *block, int n_hits) {
  HitMap map = {NULL, NULL, NULL, NULL, NULL};
  map.tallies = SCRATCH(block, uint32_t, ZONE_CELLS * n_warps());
  map.occupied = SCRATCH(block, uint16_t, MAP_CELLS + WIDE_SPAN);
  map.bins = SCRATCH(block, int32_t, map_places(n_hits));
  return hit_map_sibling(block, map, n_hits);
}

/* Copies a zone's free hits to the map from `first` on, with their bins, and returns the end. */
HOT int copy_free_hits(const HitMap *map, const SciFiHits *hits, const int32_t *owner, int zone,
                       int first) {
  const int end_row = GROUP_START(*hits, zone + 1);
  const float *hit_x = hits->x;
  int end = first;
  FOR_CANDIDATES(row, GROUP_START(*hits, zone), end_row) {
    const vmask live = vfirst(end_row - row);
    const vfloat x = vload(hit_x + row, live);
    const Append at =
        warp_append(vand(live, vine(viload(owner + row, live), visplat(TAKEN))), &end);
    vappend_padded(map->x, x, at);
    viappend_padded(map->bins, bin_of(x + MAP_HALF_WIDTH_MM), at);
  }
  for (int k = warp_lane(); k < NEAR_HITS; k += warp_threads()) map->x[end + k] = SENTINEL_X_MM;
  return end;
}

HOT vmask in_zone(int cell) { return LANES > 1 ? vall() : vfirst(ZONE_CELLS - cell); }

/* Fills a zone's cells from the bins of its hits, `first` to `end` - 1. */
HOT void fill_cells(const HitMap *map, int zone, int first, int end) {
  int32_t *cells = map->cells + (ptrdiff_t)zone * ZONE_CELLS;
  uint16_t *occupied = map->occupied + (ptrdiff_t)zone * ZONE_CELLS;
  uint32_t *tallies = map->tallies + (ptrdiff_t)own_warp() * ZONE_CELLS;
  FOR_CANDIDATES(c, 0, ZONE_CELLS) vistore((int32_t *)tallies + c, visplat(0), in_zone(c));
  warp_sync();
  for (int i = first + warp_lane(); i < end; i += warp_threads()) {
    const uint32_t bin = (uint32_t)map->bins[i];
    atomic_or(&tallies[bin / CELL_BINS], 1u << bin % CELL_BINS);
    atomic_add(&tallies[bin / CELL_BINS], 1u << 16);
  }
  warp_sync();
  uint32_t total = (uint32_t)first << 16;
  FOR_CANDIDATES(c, 0, ZONE_CELLS) {
    const vuint own = (vuint)viload((int32_t *)tallies + c, in_zone(c));
    const vuint before = warp_sum_before(own & 0xFFFF0000, &total);
    vistore(cells + c, (vint)(before | (own & 0xFFFF)), in_zone(c));
    vstore_u16(occupied + c, (vint)(own & 0xFFFF), in_zone(c));
  }
}

/* Indexes the hits whose `owner` is not TAKEN. A zone starts at the same place whichever they are.
 */
DEVICE void hit_map_build(const HitMap *shared_map, const SciFiHits *hits, const int32_t *owner) {
  const HitMap map = *shared_map; /* a copy, which the stores cannot alias */
  FOR_LANES(c, WIDE_SPAN) vstore_u16(map.occupied + MAP_CELLS + c, visplat(0), vall());
  FOR_WARPS(zone, SCIFI_HIT_GROUPS) {
    const int first = GROUP_START(*hits, zone) + zone * NEAR_HITS;
    fill_cells(&map, zone, first, copy_free_hits(&map, hits, owner, zone, first));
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
  vint row[2]; /* in SciFiHits of the first and of the third, if the map has all hits */
} NearHits;

HOT NearHits near_hits(const HitMap *map, vint zone, vfloat x, vfloat half_width) {
  NearHits near;
  const vint first = first_hit_from(map, zone, x - half_width);
  vgather4(map->x, first, near.residual);
  UNROLL for (int k = 0; k < NEAR_HITS; k++) near.residual[k] -= x;
  near.row[0] = first - zone * (int)NEAR_HITS;
  near.row[1] = near.row[0] + 2;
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
  near.residual[2] = vselect(both, other.residual[0], near.residual[2]);
  near.residual[3] = vselect(both, other.residual[1], near.residual[3]);
  near.row[1] = viselect(both, other.row[0], near.row[1]);
  return near;
}

/* The row of the hit nearest to the prediction, and its residual. */
HOT vint nearest_hit(const NearHits *near, vfloat *residual) {
  vint row = near->row[0];
  *residual = near->residual[0];
  UNROLL for (int k = 1; k < NEAR_HITS; k++) {
    const vmask nearer = vlt(vabs(near->residual[k]), vabs(*residual));
    *residual = vselect(nearer, near->residual[k], *residual);
    row = viselect(nearer, near->row[k / 2] + k % 2, row);
  }
  return row;
}
