/* An index of an event's hits, which answers two questions in constant time: is there a free hit
 * near x, and which are the next hits after x?
 *
 * A zone is the lower or upper half of a layer. It is cut along x into bins of 1 mm, 16 to a cell.
 * A cell has a bit for each bin that holds a hit, and the number of hits before it. */
#pragma once

#include "device/model/scifi.h"
#include "device/model/scifi_geometry.h"
#include "device/portable/bits.h"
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

/* `half` is 0 for the lower and 1 for the upper. */
HOT vint cell_of_bin(const HitMap *map, int layer, vint half, vint bin) {
  const int32_t *cells = map->cells + (ptrdiff_t)zone_of(layer, 0) * ZONE_CELLS;
  return vigather(cells, (-half & (int)ZONE_CELLS) + (bin >> 4), vall());
}

/* The place of the first hit from a bin on; an earlier one where hits share a bin. */
HOT vint place_of_bin(vint cell, vint bin) {
  return (vint)((vuint)cell >> 16) + vcount_bits(cell & ((1 << (bin & 15)) - 1));
}

HOT vint first_hit_from(const HitMap *map, int layer, vint half, vfloat x) {
  const vint bin = bin_of(x + MAP_HALF_WIDTH_MM);
  return place_of_bin(cell_of_bin(map, layer, half, bin), bin);
}

/* A few hits about a prediction in one layer. */
typedef struct {
  int layer;
  vint half, bin; /* where the search starts */
  vfloat x;       /* the prediction */
  vmask both;     /* whether two of the hits are to be from the layer's other half */

  vfloat residual[NEAR_HITS]; /* hit minus prediction */
  vint row[2];                /* in SciFiHits of the first and of the third */
} NearHits;

HOT void aim_in_zone(NearHits *near, int layer, vint half, vfloat x, vfloat half_width) {
  near->layer = layer;
  near->half = half;
  near->bin = bin_of(x - half_width + MAP_HALF_WIDTH_MM);
  near->x = x;
  near->both = vnot(vall());
}

/* Aims at the half of the layer that y is in. The halves of a stereo layer meet along a saw-tooth,
 * and y is uncertain, so near y = 0 a search needs `both`. */
HOT void aim_in_layer(NearHits *near, int layer, vfloat x, vfloat y, vfloat half_width,
                      vmask both) {
  aim_in_zone(near, layer, viselect(vlt(y, vsplat(0)), visplat(0), visplat(1)), x, half_width);
  near->both = both;
}

HOT vint row_of_place(int layer, vint half, vint place) {
  return place - (half + zone_of(layer, 0)) * (int)NEAR_HITS;
}

HOT void read_own_half(const HitMap *map, NearHits *near, vint place) {
  vgather4(map->x, place, near->residual);
  UNROLL for (int k = 0; k < NEAR_HITS; k++) near->residual[k] -= near->x;
  near->row[0] = row_of_place(near->layer, near->half, place);
  near->row[1] = near->row[0] + 2;
}

HOT void read_other_half(const HitMap *map, NearHits *near, vint place) {
  vfloat x[NEAR_HITS];
  vgather4(map->x, place, x);
  near->residual[2] = vselect(near->both, x[0] - near->x, near->residual[2]);
  near->residual[3] = vselect(near->both, x[1] - near->x, near->residual[3]);
  near->row[1] =
      viselect(near->both, row_of_place(near->layer, near->half ^ 1, place), near->row[1]);
}

/* Finds the hits that `n` searches are aimed at. Each step of a search waits long for the one
 * before, so all searches take a step before any takes the next. */
HOT void find_near_hits(const HitMap *map, NearHits *near, int n) {
  vint found[SCIFI_LAYERS];
  vmask both = vnot(vall());
  UNROLL for (int i = 0; i < n; i++) found[i] =
      cell_of_bin(map, near[i].layer, near[i].half, near[i].bin);
  UNROLL for (int i = 0; i < n; i++) found[i] = place_of_bin(found[i], near[i].bin);
  UNROLL for (int i = 0; i < n; i++) read_own_half(map, &near[i], found[i]);
  UNROLL for (int i = 0; i < n; i++) both = vor(both, near[i].both);
  if (!vany(both)) return;
  UNROLL for (int i = 0; i < n; i++) found[i] =
      cell_of_bin(map, near[i].layer, near[i].half ^ 1, near[i].bin);
  UNROLL for (int i = 0; i < n; i++) found[i] = place_of_bin(found[i], near[i].bin);
  UNROLL for (int i = 0; i < n; i++) read_other_half(map, &near[i], found[i]);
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
