/* An event's SciFi hits as the track finders look them up: the few next to any x, in constant time,
 * and those that no track has taken yet.
 *
 * A zone is the lower or upper half of a layer. It is cut along x into bins, 16 to a cell, and a
 * cell has a bit for each bin with a hit, and the number of hits before it. */
#pragma once

#include "device/model/long_tracks.h"
#include "device/portable/bit_runs.h"
#include "device/portable/bits.h"
#include "device/portable/lists.h"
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

/* A half's six x layers come first, then its six stereo ones, so that what a search reads lies
 * together. */
enum { HALVES = 2, ZONES = SCIFI_HIT_GROUPS, LAYERS_OF_A_KIND = SCIFI_LAYERS / 2 };
enum { X_ZONES = 0, STEREO_ZONES = LAYERS_OF_A_KIND };
HOT int zone_of(int layer, int half) {
  return half * SCIFI_LAYERS + (is_stereo(layer) ? STEREO_ZONES : X_ZONES) + layer / 2;
}

#define USUAL_ZONE_HITS 165.0f /* at LHCb's pile-up */

/* Clusters that touch are read as one, which lies between its tracks. So a hit's error grows with
 * the event's hits: at pile-up 30, a third of a track's clusters are shared. */
#define LONE_HIT_ERROR_MM 0.09f
#define MERGING_ERROR_MM 0.065f      /* what that adds in a usual event */
#define HIT_SCATTERING_PER_BEND 7e3f /* mm^2: the error grows as 1 / p, and so does the bend */

/* A hit has a row in SciFiHits, and a place here: by zone, with the sentinels between. */
typedef struct {
  int32_t *cells; /* the places before the cell << 16 | its bins */
  float *x;       /* by place */
  int32_t *owner; /* by row, from -1 for no hit */
  const float *x_of_row;
  int32_t first_place[ZONES + 1], first_row[ZONES];
  Layer layers[SCIFI_LAYERS];
  float dz_dy;                   /* how far they lean */
  float hit_variance;            /* in mm^2, for a track that does not scatter */
  Staged staged_cells, staged_x; /* the zones that a GPU's block has in its shared memory */
} HitIndex;

HOT int hits_in_zone(const HitIndex *index, int zone) {
  return index->first_place[zone + 1] - index->first_place[zone] - NEAR_HITS;
}

/* One over the variance of a hit about a segment with this bend. */
HOT vfloat hit_weight(const HitIndex *index, vfloat bend) {
  const vfloat scattering = bend * HIT_SCATTERING_PER_BEND;
  return 1 / vfma(scattering, scattering, vsplat(index->hit_variance));
}

HOT vint bin_of(vfloat x) {
  const vfloat coarse = vfma(vclamp(x, -HALF_WIDTH_MM, HALF_WIDTH_MM), vsplat(OUTER_BINS_PER_MM),
                             vsplat(ZONE_BINS / 2.0f));
  return vto_int(
      vfma(vclamp(x, -DENSE_MM, DENSE_MM), vsplat(DENSE_BINS_PER_MM - OUTER_BINS_PER_MM), coarse));
}

/* Copies a zone's hits to their places, notes their bins, and empties its cells. */
HOT void open_zone(const HitIndex *index, int zone, int n_rows, int32_t *cells, int32_t *all_bins) {
  const int n = hits_in_zone(index, zone);
  const float *from = index->x_of_row + index->first_row[zone];
  float *placed = index->x + index->first_place[zone];
  int32_t *bins = all_bins + (index->first_place[zone] - zone * NEAR_HITS);
  FOR_CANDIDATES(h, 0, n) {
    const vmask live = vfirst(n - h);
    const vfloat x = vload(from + h, live);
    prefetch(from + h + n_rows); /* the next event's hits, which have left a CPU's caches */
    vstore_padded(placed + h, x, live);
    vistore_padded(bins + h, bin_of(x) + zone * ZONE_BINS, live);
  }
  for (int k = warp_lane(); k < NEAR_HITS; k += warp_threads()) placed[n + k] = SENTINEL_X_MM;
  FOR_CANDIDATES(c, zone * ZONE_CELLS, (zone + 1) * ZONE_CELLS)
    vistore(cells + c, visplat(0), vall());
}

HOT void tally_hit(int32_t *cells, uint32_t bin) {
  uint32_t *cell = (uint32_t *)cells + bin / CELL_BINS;
  atomic_or(cell, 1U << bin % CELL_BINS);
  atomic_add(cell, 1U << 16);
}

/* Neighbouring hits often share a cell, and a CPU then waits for the store before. So each step
 * takes hits that are far apart. */
HOT void tally_hits(int32_t *cells, const int32_t *bins, int n_hits) {
  enum { STRANDS = 8 };
  const int length = n_hits / STRANDS;
  FOR_ITEMS(i, length) {
    UNROLL for (int strand = 0; strand < STRANDS; strand++)
        tally_hit(cells, bins[strand * length + i]);
  }
  FOR_ITEMS(i, n_hits - STRANDS * length) tally_hit(cells, bins[n_hits - 1 - i]);
}

/* Turns the number of hits in each of a zone's cells into the number of places before it. */
HOT void close_zone(const HitIndex *index, int zone, const int32_t *tallies) {
  uint32_t total = (uint32_t)index->first_place[zone] << 16;
  int32_t *cells = index->cells;
  FOR_CANDIDATES(c, zone * ZONE_CELLS, (zone + 1) * ZONE_CELLS) {
    const vuint own = (vuint)viload(tallies + c, vall());
    vistore(cells + c, (vint)(warp_sum_before(own & 0xFFFF0000, &total) | (own & 0xFFFF)), vall());
  }
}

/* The memory of an index: so many words, and two more for each hit. */
enum {
  SPARE_PLACES = ZONES * NEAR_HITS + MAX_LANES,
  INDEX_WORDS = ZONES * ZONE_CELLS + 2 * SPARE_PLACES
};

DEVICE void lay_out_index(HitIndex *index, const SciFiHits *hits, int32_t *words) {
  index->cells = words;
  index->x = (float *)words + (ptrdiff_t)ZONES * ZONE_CELLS;
  index->owner = (int32_t *)index->x + hits->rows + SPARE_PLACES + 1;
  index->x_of_row = hits->x;
  index->hit_variance =
      fmaf((float)hits->rows, square(MERGING_ERROR_MM) / (ZONES * USUAL_ZONE_HITS),
           square(LONE_HIT_ERROR_MM));
  index->staged_cells = index->staged_x = not_staged();
  int32_t *sizes = index->first_place + 1;
  for (int group = 0; group < ZONES; group++) {
    const int zone = zone_of(group / HALVES, group % HALVES);
    index->first_row[zone] = GROUP_START(*hits, group);
    sizes[zone] = GROUP_START(*hits, group + 1) - index->first_row[zone] + NEAR_HITS;
  }
  index->first_place[0] = 0;
  for (int zone = 0; zone < ZONES; zone++) sizes[zone] += index->first_place[zone];
}

/* At first no hit is taken. It ends with a block_sync(). */
DEVICE void index_hits(HitIndex *index, Block *block, const SciFiGeometry *geometry,
                       const SciFiHits *hits, int32_t *words) {
  const int n_hits = (int)hits->rows, n_cells = ZONES * ZONE_CELLS;
  const Stage stage = take_stage(block, n_cells, sizeof(int32_t));
  int32_t *tallies = fits_stage(stage, n_cells) ? (int32_t *)stage_memory(stage) : words;
  FOR_ITEMS(l, SCIFI_LAYERS) index->layers[l] = layer_of(geometry, l);
  if (thread_index() == 0) {
    lay_out_index(index, hits, words);
    index->dz_dy = geometry->layer_dz_dy[SCIFI_LAYERS / 2];
  }
  block_sync();
  int32_t *owner = index->owner, *bins = owner;
  FOR_WARPS(zone, ZONES) open_zone(index, zone, n_hits, tallies, bins);
  block_sync();
  tally_hits(tallies, bins, n_hits);
  block_sync();
  FOR_WARPS(zone, ZONES) close_zone(index, zone, tallies);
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

/* What a search of one half of the detector works on. It lies in a GPU's shared memory. */
typedef struct {
  HitIndex index;
  int half;
  int n_free[SCIFI_LAYERS]; /* hits that are not TAKEN, once the layer has been drawn (vote.h) */
} HitMap;

/* The zones that a search reads, counted within a half. */
typedef struct {
  int first, count;
} Zones;

/* Makes the map of the block's half. Call it before any SCRATCH. It ends with a block_sync(). */
DEVICE void map_half(HitMap *map, Block *block, const HitIndex *index, Zones zones) {
  const int first = block->half * SCIFI_LAYERS + zones.first;
  const int first_place = index->first_place[first] & ~3; /* aligned, for a quicker copy */
  const int n_places = index->first_place[first + zones.count] - first_place;
  const Staged cells =
      stage_words(block, index->cells, first * ZONE_CELLS, zones.count * ZONE_CELLS);
  const Staged x = stage_words(block, index->x, first_place, n_places);
  block_copy(&map->index, index, offsetof(HitIndex, staged_cells));
  if (thread_index() == 0) {
    map->half = block->half;
    map->index.staged_cells = cells;
    map->index.staged_x = x;
  }
  block_sync();
}

/* A zone's hits, to be read in order. */
typedef struct {
  int count;
  const float *x;
  const int32_t *owner;
} ZoneHits;

HOT ZoneHits hits_of_layer(const HitMap *map, int layer) {
  const HitIndex *index = &map->index;
  const int zone = zone_of(layer, map->half);
  const ZoneHits hits = {hits_in_zone(index, zone), index->x + index->first_place[zone],
                         index->owner + index->first_row[zone]};
  return hits;
}

/* Of the hits from `h` on. */
HOT vmask are_free(ZoneHits hits, int h) {
  const vmask live = vfirst(hits.count - h);
  return vand(live, vine(viload_padded(hits.owner + h, live), visplat(TAKEN)));
}

#define CROWD_WIDTH_MM 600.0f

/* About how dense a zone's hits are at x, if it has so many: 1 at x = 0 of a usual event. */
HOT vfloat crowding(int zone_hits, vfloat x) {
  return (float)zone_hits * (1 / USUAL_ZONE_HITS) /
         vsquare(vfma(vabs(x), vsplat(1 / CROWD_WIDTH_MM), vsplat(1)));
}

HOT vint one_if_above(vfloat crowd, float limit) {
  return viselect(vgt(crowd, vsplat(limit)), visplat(1), visplat(0));
}

/* A few hits about a prediction in one layer. They may be taken, since tracks do share some. */
typedef struct {
  int layer;
  vint bin;   /* where the search starts */
  vfloat x;   /* the prediction */
  vmask both; /* whether two of the hits are to be from the layer's other half */

  vfloat residual[NEAR_HITS]; /* hit minus prediction */
  vint row[2];                /* in SciFiHits of the first and of the third */
} NearHits;

/* The halves of a stereo layer meet along a saw-tooth, and y is uncertain, so near y = 0 a search
 * needs `both`. */
HOT void aim_at(NearHits *near, int layer, vfloat x, vfloat half_width, vmask both) {
  near->layer = layer;
  near->bin = bin_of(x - half_width);
  near->x = x;
  near->both = both;
}

HOT vmask own_half_only(void) { return vnot(vall()); }

/* How far y lies inside a half: 0 is the lower one, and 1 the upper. */
HOT vfloat height_in(int half, vfloat y) { return y * (half ? 1.0f : -1.0f); }

HOT vint cell_of(const int32_t *zone_cells, vint bin) {
  return vigather(zone_cells, bin >> 4, vall());
}

HOT vint own_cell(const HitIndex *index, int zone, vint bin) {
  const Staged staged = index->staged_cells;
  if (!is_staged(staged)) return cell_of(index->cells + (ptrdiff_t)zone * ZONE_CELLS, bin);
  return cell_of((const int32_t *)stage_memory(staged.stage) + (zone * ZONE_CELLS - staged.first),
                 bin);
}

/* The place of the first hit from a bin on; an earlier one where hits share a bin. */
HOT vint place_of_bin(vint cell, vint bin) {
  return (vint)((vuint)cell >> 16) + vcount_bits(cell & ((1 << (bin & 15)) - 1));
}

HOT vint row_of_place(const HitIndex *index, int zone, vint place) {
  return place + (index->first_row[zone] - index->first_place[zone]);
}

HOT void read_own_half(const HitIndex *index, int zone, NearHits *near, vint place) {
  const Staged staged = index->staged_x;
  if (is_staged(staged))
    vgather4((const float *)stage_memory(staged.stage), place - staged.first, near->residual);
  else
    vgather4(index->x, place, near->residual);
  UNROLL for (int k = 0; k < NEAR_HITS; k++) near->residual[k] -= near->x;
  near->row[0] = row_of_place(index, zone, place);
  near->row[1] = near->row[0] + 2;
}

/* For one lane: so few need it that a gather would not pay. */
HOT void read_other_half(const HitIndex *index, int zone, NearHits *near, int lane) {
  const int bin = LANE(near->bin, lane);
  const uint32_t cell = (uint32_t)index->cells[zone * ZONE_CELLS + (bin >> 4)];
  const int place = (int)(cell >> 16) + count_bits(cell & ((1U << (bin & 15)) - 1));
  const vmask own = vand(near->both, vieq(viota(0), visplat(lane)));
  near->residual[2] = vselect(own, index->x[place] - near->x, near->residual[2]);
  near->residual[3] = vselect(own, index->x[place + 1] - near->x, near->residual[3]);
  near->row[1] = viselect(own, row_of_place(index, zone, visplat(place)), near->row[1]);
}

/* Finds the hits that `n` searches are aimed at. Each step of a search waits long for the one
 * before, so all searches take a step before any takes the next. */
HOT void find_near_hits(const HitIndex *index, int half, NearHits *near, int n) {
  vint found[SCIFI_LAYERS];
  vmask both = own_half_only();
  UNROLL for (int i = 0; i < n; i++) found[i] =
      own_cell(index, zone_of(near[i].layer, half), near[i].bin);
  UNROLL for (int i = 0; i < n; i++) found[i] = place_of_bin(found[i], near[i].bin);
  UNROLL for (int i = 0; i < n; i++)
      read_own_half(index, zone_of(near[i].layer, half), &near[i], found[i]);
  UNROLL for (int i = 0; i < n; i++) both = vor(both, near[i].both);
  FOR_EACH_LANE_OF(lane, both) {
    UNROLL for (int i = 0; i < n; i++)
        read_other_half(index, zone_of(near[i].layer, !half), &near[i], (int)lane);
  }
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
