/* An index of an event's hits, which answers two questions in constant time: is there a free hit
 * near x, and which are the next hits after x?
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
enum { ZONE_BINS = ZONE_CELLS * CELL_BINS, MAP_BINS = MAP_CELLS * CELL_BINS };
enum { NO_HIT = -1 };             /* as a row of SciFiHits */
#define MAP_HALF_WIDTH_MM 3280.0f /* the widest layers reach 3190 */
#define SENTINEL_X_MM 1e5f

/* A hit's place in the map is its row plus the sentinels of earlier zones. */
typedef struct {
  float *x;           /* by place: zone after zone, each in rising order */
  int32_t *cells;     /* the places before the cell << 16 | its bins */
  uint16_t *occupied; /* each cell's bins alone, less those that vacate_bin() has cleared */
  int32_t *bins;      /* by row, from NO_HIT - 1 to the end; counted on through the zones */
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

HOT int map_places(int n_hits) { return n_hits + SCIFI_HIT_GROUPS * NEAR_HITS + LANES; }

DEVICE HitMap hit_map_allocate(Block *block, int n_hits) {
  const HitMap map = {SCRATCH(block, float, map_places(n_hits)), SCRATCH(block, int32_t, MAP_CELLS),
                      SCRATCH(block, uint16_t, MAP_CELLS + WIDE_SPAN),
                      SCRATCH(block, int32_t, n_hits + 3) + 2};
  return map;
}

HOT vmask in_zone(int cell) { return LANES > 1 ? vall() : vfirst(ZONE_CELLS - cell); }

/* Copies a zone's hits to their places, notes their bins, and empties its cells. */
HOT void open_zone(const HitMap *map, const float *hit_x, int zone, int first, int end) {
  float *placed = map->x + (ptrdiff_t)zone * NEAR_HITS;
  FOR_CANDIDATES(row, first, end) {
    const vmask live = vfirst(end - row);
    const vfloat x = vload(hit_x + row, live);
    vstore(placed + row, x, live);
    vistore(map->bins + row, bin_of(x + MAP_HALF_WIDTH_MM) + zone * ZONE_BINS, live);
  }
  for (int k = warp_lane(); k < NEAR_HITS; k += warp_threads()) placed[end + k] = SENTINEL_X_MM;
  int32_t *cells = map->cells + (ptrdiff_t)zone * ZONE_CELLS;
  FOR_CANDIDATES(c, 0, ZONE_CELLS) vistore(cells + c, visplat(0), in_zone(c));
}

HOT void tally_hit(const HitMap *map, int row) {
  const uint32_t bin = (uint32_t)map->bins[row];
  uint32_t *cell = (uint32_t *)map->cells + bin / CELL_BINS;
  atomic_or(cell, 1U << bin % CELL_BINS);
  atomic_add(cell, 1U << 16);
}

/* Neighbouring hits often share a cell, and a CPU then waits for the store before. So each step
 * takes hits that are far apart. */
HOT void tally_hits(const HitMap *map, int first, int end) {
  enum { STRANDS = 8 };
  const int length = (end - first) / STRANDS;
  FOR_ITEMS(i, length) {
    UNROLL for (int strand = 0; strand < STRANDS; strand++)
        tally_hit(map, first + strand * length + i);
  }
  FOR_ITEMS(i, end - first - STRANDS * length) tally_hit(map, end - 1 - i);
}

/* Turns the number of hits in each of a zone's cells into the number of places before it. */
HOT void close_zone(const HitMap *map, int zone, int first) {
  int32_t *cells = map->cells + (ptrdiff_t)zone * ZONE_CELLS;
  uint16_t *occupied = map->occupied + (ptrdiff_t)zone * ZONE_CELLS;
  uint32_t total = (uint32_t)(first + zone * NEAR_HITS) << 16;
  FOR_CANDIDATES(c, 0, ZONE_CELLS) {
    const vuint own = (vuint)viload(cells + c, in_zone(c));
    const vuint before = warp_sum_before(own & 0xFFFF0000, &total);
    vistore(cells + c, (vint)(before | (own & 0xFFFF)), in_zone(c));
    vstore_u16(occupied + c, (vint)own, in_zone(c));
  }
}

DEVICE void hit_map_build(const HitMap *shared_map, const SciFiHits *hits) {
  const HitMap map = *shared_map; /* a copy, which the stores cannot alias */
  FOR_LANES(c, WIDE_SPAN) vstore_u16(map.occupied + MAP_CELLS + c, visplat(0), vall());
  if (thread_index() == 0)
    map.bins[NO_HIT - 1] = map.bins[NO_HIT] = map.bins[hits->rows] = MAP_BINS;
  FOR_WARPS(zone, SCIFI_HIT_GROUPS)
    open_zone(&map, hits->x, zone, GROUP_START(*hits, zone), GROUP_START(*hits, zone + 1));
  block_sync();
  tally_hits(&map, 0, (int)hits->rows);
  block_sync();
  FOR_WARPS(zone, SCIFI_HIT_GROUPS) close_zone(&map, zone, GROUP_START(*hits, zone));
  block_sync();
}

/* Hides a hit, or NO_HIT, from the sieve, unless another is in the same bin. Atomics
 * work on whole words, so call forget_loads() before `occupied` is next read. */
HOT void vacate_bin(const HitMap *map, int row) {
  const uint32_t *bins = (const uint32_t *)map->bins + row, bin = bins[0];
  const uint32_t alone = (bins[-1] != bin) & (bins[1] != bin);
  atomic_and((uint32_t *)map->occupied + bin / 32, ~(alone << bin % 32));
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
  vint row[2];                /* in SciFiHits of the first and of the third */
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
