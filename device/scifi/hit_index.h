/* An event's SciFi hits as the track finders look them up: the few next to any x, in constant time,
 * and those that no track has taken yet.
 *
 * A zone is the lower or upper half of a layer. It is cut along x into bins, 16 to a cell, and a
 * cell has a bit for each bin with a hit, and the number of hits before it. */
#pragma once

#include "device/model/long_tracks.h"
#include "device/portable/bit_runs.h"
#include "device/portable/bits.h"
#include "device/portable/lookup.h"
#include "device/scifi/segment.h"

#define HALF_WIDTH_MM 3200.0f /* the widest layers reach 3190 */
#define DENSE_MM 700.0f       /* bins are finer up to here */
#define DENSE_BINS_PER_MM 1.67f
#define OUTER_BINS_PER_MM 0.34f
#define SENTINEL_X_MM 1e5f

enum { CELL_BINS = 16, ZONE_CELLS = 256, ZONE_BINS = ZONE_CELLS * CELL_BINS };
enum { NEAR_HITS = 4 }; /* looked at around a prediction; as many sentinels end each zone */

/* As a hit's owner; any other is the lowest key of a candidate that has claimed it. */
enum { TAKEN = 0, NO_KEY = INT32_MAX };

/* It lies in a GPU's shared memory. A hit's place is its row plus the sentinels of earlier zones.
 */
typedef struct {
  int32_t cells[SCIFI_HIT_GROUPS * ZONE_CELLS]; /* the places before the cell << 16 | its bins */
  float *x;                                     /* by place */
  int32_t *owner;                               /* by row, from -1 for no hit */
  float *free_x; /* of the hits that are not TAKEN: a layer's lower half, then its upper */
  int free_first[SCIFI_HIT_GROUPS], free_end[SCIFI_HIT_GROUPS];
  SciFiHits hits;
  Layer layers[SCIFI_LAYERS];
  float dz_dy; /* how far they lean */
} HitIndex;

HOT int zone_of(int layer, int half) { return 2 * layer + half; }

HOT vint bin_of(vfloat x) {
  const vfloat coarse = vfma(vclamp(x, -HALF_WIDTH_MM, HALF_WIDTH_MM), vsplat(OUTER_BINS_PER_MM),
                             vsplat(ZONE_BINS / 2.0f));
  return vto_int(
      vfma(vclamp(x, -DENSE_MM, DENSE_MM), vsplat(DENSE_BINS_PER_MM - OUTER_BINS_PER_MM), coarse));
}

/* Copies a zone's hits to their places, notes their bins, and empties its cells. */
HOT void open_zone(HitIndex *index, const SciFiHits *hits, int zone, int32_t *bins) {
  const int end = GROUP_START(*hits, zone + 1);
  float *placed = index->x + (ptrdiff_t)zone * NEAR_HITS;
  FOR_CANDIDATES(row, GROUP_START(*hits, zone), end) {
    const vmask live = vfirst(end - row);
    const vfloat x = vload(hits->x + row, live);
    vstore_padded(placed + row, x, live);
    vistore_padded(bins + row, bin_of(x) + zone * ZONE_BINS, live);
  }
  for (int k = warp_lane(); k < NEAR_HITS; k += warp_threads()) placed[end + k] = SENTINEL_X_MM;
  FOR_CANDIDATES(c, zone * ZONE_CELLS, (zone + 1) * ZONE_CELLS)
    vistore(index->cells + c, visplat(0), vall());
}

HOT void tally_hit(HitIndex *index, uint32_t bin) {
  uint32_t *cell = (uint32_t *)index->cells + bin / CELL_BINS;
  atomic_or(cell, 1U << bin % CELL_BINS);
  atomic_add(cell, 1U << 16);
}

/* Neighbouring hits often share a cell, and a CPU then waits for the store before. So each step
 * takes hits that are far apart. */
HOT void tally_hits(HitIndex *index, const int32_t *bins, int n_hits) {
  enum { STRANDS = 8 };
  const int length = n_hits / STRANDS;
  FOR_ITEMS(i, length) {
    UNROLL for (int strand = 0; strand < STRANDS; strand++)
        tally_hit(index, bins[strand * length + i]);
  }
  FOR_ITEMS(i, n_hits - STRANDS * length) tally_hit(index, bins[n_hits - 1 - i]);
}

/* Turns the number of hits in each of a zone's cells into the number of places before it. */
HOT void close_zone(HitIndex *index, int zone, int first_row) {
  uint32_t total = (uint32_t)(first_row + zone * NEAR_HITS) << 16;
  FOR_CANDIDATES(c, zone * ZONE_CELLS, (zone + 1) * ZONE_CELLS) {
    const vuint own = (vuint)viload(index->cells + c, vall());
    vistore(index->cells + c, (vint)(warp_sum_before(own & 0xFFFF0000, &total) | (own & 0xFFFF)),
            vall());
  }
}

/* At first no hit is taken. */
DEVICE void index_hits(HitIndex *index, Block *block, const SciFiGeometry *geometry,
                       const SciFiHits *hits) {
  const int n_hits = (int)hits->rows, room = n_hits + SCIFI_HIT_GROUPS * NEAR_HITS + LANES;
  float *x = SCRATCH(block, float, 3 * room);
  int32_t *owner = (int32_t *)(x + room) + 1, *bins = owner;
  FOR_ITEMS(l, SCIFI_LAYERS) index->layers[l] = layer_of(geometry, l);
  if (thread_index() == 0) {
    index->hits = *hits;
    index->x = x;
    index->owner = owner;
    index->free_x = x + 2 * (ptrdiff_t)room;
    index->dz_dy = geometry->layer_dz_dy[SCIFI_LAYERS / 2];
  }
  block_sync();
  FOR_WARPS(zone, SCIFI_HIT_GROUPS) open_zone(index, hits, zone, bins);
  block_sync();
  tally_hits(index, bins, n_hits);
  block_sync();
  FOR_WARPS(zone, SCIFI_HIT_GROUPS) close_zone(index, zone, GROUP_START(*hits, zone));
  FOR_LANES(row, n_hits + 1) vistore(owner + row - 1, visplat(NO_KEY), vall());
  block_sync();
}

/* Repeating the last hit is quicker than a loop of varying length. */
HOT void take_hits(const HitIndex *index, const uint16_t *rows, int n_hits) {
  int32_t *owner = index->owner;
  UNROLL for (int k = 0; k < MAX_SCIFI_TRACK_HITS; k++)
      atomic_min((uint32_t *)&owner[rows[min_int(k, n_hits - 1)]], TAKEN);
}

HOT void take_long_track_hits(const HitIndex *index, const LongTracks *tracks) {
  FOR_ITEMS(t, tracks->rows) take_hits(index, tracks->hits[t], tracks->n_hits[t]);
}

/* Lists the hits that are not taken. It begins and ends with a block_sync(). */
DEVICE void list_free_hits(HitIndex *index) {
  block_sync();
  const SciFiHits hits = index->hits;
  const int32_t *owner = index->owner;
  float *free_x = index->free_x;
  FOR_WARPS(layer, SCIFI_LAYERS) {
    int count = GROUP_START(hits, zone_of(layer, 0));
    for (int zone = zone_of(layer, 0); zone <= zone_of(layer, 1); zone++) {
      const int end = GROUP_START(hits, zone + 1);
      const float *placed = index->x + (ptrdiff_t)zone * NEAR_HITS;
      if (warp_lane() == 0) index->free_first[zone] = count;
      FOR_CANDIDATES(row, GROUP_START(hits, zone), end) {
        const vmask live = vfirst(end - row);
        const vmask is_free = vand(live, vine(viload_padded(owner + row, live), visplat(TAKEN)));
        vappend_padded(free_x, vload_padded(placed + row, live), warp_append(is_free, &count));
      }
      if (warp_lane() == 0) index->free_end[zone] = count;
    }
  }
  block_sync();
}

HOT int free_in_layer(const HitIndex *index, int layer) {
  return index->free_end[zone_of(layer, 1)] - index->free_first[zone_of(layer, 0)];
}

#define USUAL_LAYER_HITS 330.0f /* at LHCb's pile-up */
#define CROWD_WIDTH_MM 600.0f

/* About how dense a layer's hits are at x, if it has so many: 1 at x = 0 of a usual event. */
HOT vfloat crowding(int layer_hits, vfloat x) {
  return (float)layer_hits * (1 / USUAL_LAYER_HITS) /
         vsquare(vfma(vabs(x), vsplat(1 / CROWD_WIDTH_MM), vsplat(1)));
}

HOT vint one_if_above(vfloat crowd, float limit) {
  return viselect(vgt(crowd, vsplat(limit)), visplat(1), visplat(0));
}

/* A few hits about a prediction in one layer. They may be taken, since tracks do share some. */
typedef struct {
  int layer;
  vint half, bin; /* where the search starts; `half` is 0 for the lower and 1 for the upper */
  vfloat x;       /* the prediction */
  vmask both;     /* whether two of the hits are to be from the layer's other half */

  vfloat residual[NEAR_HITS]; /* hit minus prediction */
  vint row[2];                /* in SciFiHits of the first and of the third */
} NearHits;

HOT void aim_in_zone(NearHits *near, int layer, vint half, vfloat x, vfloat half_width) {
  near->layer = layer;
  near->half = half;
  near->bin = bin_of(x - half_width);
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

HOT vint cell_of(const HitIndex *index, const NearHits *near, vint half) {
  const int32_t *cells = index->cells + (ptrdiff_t)zone_of(near->layer, 0) * ZONE_CELLS;
  return vigather(cells, (-half & (int)ZONE_CELLS) + (near->bin >> 4), vall());
}

/* The place of the first hit from a bin on; an earlier one where hits share a bin. */
HOT vint place_of_bin(vint cell, vint bin) {
  return (vint)((vuint)cell >> 16) + vcount_bits(cell & ((1 << (bin & 15)) - 1));
}

HOT vint row_of_place(int layer, vint half, vint place) {
  return place - (half + zone_of(layer, 0)) * (int)NEAR_HITS;
}

HOT void read_own_half(const HitIndex *index, NearHits *near, vint place) {
  vgather4(index->x, place, near->residual);
  UNROLL for (int k = 0; k < NEAR_HITS; k++) near->residual[k] -= near->x;
  near->row[0] = row_of_place(near->layer, near->half, place);
  near->row[1] = near->row[0] + 2;
}

HOT void read_other_half(const HitIndex *index, NearHits *near) {
  const vint place = place_of_bin(cell_of(index, near, near->half ^ 1), near->bin);
  vfloat x[NEAR_HITS];
  vgather4(index->x, place, x);
  near->residual[2] = vselect(near->both, x[0] - near->x, near->residual[2]);
  near->residual[3] = vselect(near->both, x[1] - near->x, near->residual[3]);
  near->row[1] =
      viselect(near->both, row_of_place(near->layer, near->half ^ 1, place), near->row[1]);
}

/* Finds the hits that `n` searches are aimed at. Each step of a search waits long for the one
 * before, so all searches take a step before any takes the next. */
HOT void find_near_hits(const HitIndex *index, NearHits *near, int n) {
  vint found[SCIFI_LAYERS];
  vmask both = vnot(vall());
  UNROLL for (int i = 0; i < n; i++) found[i] = cell_of(index, &near[i], near[i].half);
  UNROLL for (int i = 0; i < n; i++) found[i] = place_of_bin(found[i], near[i].bin);
  UNROLL for (int i = 0; i < n; i++) read_own_half(index, &near[i], found[i]);
  UNROLL for (int i = 0; i < n; i++) both = vor(both, near[i].both);
  if (!vany(both)) return;
  UNROLL for (int i = 0; i < n; i++) read_other_half(index, &near[i]);
}

/* Makes the residuals those of another prediction. */
HOT void move_prediction(NearHits *near, vfloat x) {
  UNROLL for (int k = 0; k < NEAR_HITS; k++) near->residual[k] += near->x - x;
  near->x = x;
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
