/* Points sorted into square tiles, to find those near each other.
 *
 * Tiles are numbered by layer, row and column, so a strip of tiles in one row is one range of the
 * sorted points, and holds any number of them. The lanes of a vector take consecutive points and
 * walk together over the strips around them. They may be shown more points than are near, but each
 * once and in rising order, so a lane's sums do not depend on the vector's width. */
#pragma once

#include "device/portable/block.h"
#include "tables.h"

/* A tile is wider than it promises, by more than the rounding of a row's or a column's number. */
#define TILE_MARGIN 1.03125f
#define MAX_TILES_ACROSS 32768.0f
#define MAX_TILES 2e9f
enum { BUCKETS_PER_POINT = 4 };

typedef struct {
  float *x, *y, *weight;
  int32_t *layer, *index, *tile; /* `index` is the point's row in its table */
  int count;
  float first_x, first_y;
  float size; /* points this near each other are at most one row and one column apart */
  int first_layer, layers, rows, columns;
  /* The first point of each bucket of 2^shift tiles. Most tiles of a wide grid are empty. */
  uint32_t *bucket_start;
  int shift;
} Tiles;

typedef struct {
  float low, width;
} Interval;

DEVICE Interval interval_of(const float *values, int count) {
  const vfloat most = vsplat(CLUE_MAX_VALUE);
  vfloat low = most, minus_high = most;
  FOR_LANES(p, count) {
    const vmask valid = vfirst(count - p);
    const vfloat value = vclamp(vload(values + p, valid), -CLUE_MAX_VALUE, CLUE_MAX_VALUE);
    low = vmin(low, vselect(valid, value + 0.0f, most)); /* the sum is never -0 */
    minus_high = vmin(minus_high, vselect(valid, 0.0f - value, most));
  }
  const float least = block_min(low);
  const Interval interval = {least, -block_min(minus_high) - least};
  return interval;
}

/* The layers are set. */
HOT void size_grid(Tiles *tiles, Interval x, Interval y, float least_size) {
  tiles->first_x = x.low;
  tiles->first_y = y.low;
  tiles->size = max_float(max_float(x.width, y.width) / MAX_TILES_ACROSS,
                          max_float(least_size, 1 / CLUE_MAX_VALUE));
  for (;; tiles->size *= 2) {
    tiles->columns = (int)(x.width / (tiles->size * TILE_MARGIN)) + 1;
    tiles->rows = (int)(y.width / (tiles->size * TILE_MARGIN)) + 1;
    if ((float)tiles->layers * (float)tiles->rows * (float)tiles->columns < MAX_TILES) break;
  }
}

DEVICE void lay_out_grid(Tiles *tiles, const LayerPoints *points, float least_size) {
  const Interval x = interval_of(points->x, tiles->count), y = interval_of(points->y, tiles->count);
  int first_layer = CLUE_MAX_LAYER, last_layer = 0;
  FOR_ITEMS(p, tiles->count) {
    first_layer = min_int(first_layer, points->layer[p]);
    last_layer = max_int(last_layer, points->layer[p]);
  }
  tiles->first_layer = block_min_int(visplat(first_layer));
  tiles->layers = 1 - block_min_int(visplat(-last_layer)) - tiles->first_layer;
  size_grid(tiles, x, y, least_size);
}

HOT int last_tile(const Tiles *tiles) { return tiles->layers * tiles->rows * tiles->columns - 1; }

HOT vint tile_at(const Tiles *tiles, vfloat x, vfloat y, vint layer) {
  const float per_size = 1 / (tiles->size * TILE_MARGIN);
  const vfloat column = (x - tiles->first_x) * per_size, row = (y - tiles->first_y) * per_size;
  const vint strip = vimax(layer - tiles->first_layer, visplat(0)) * tiles->rows +
                     vto_int(vclamp(row, 0, (float)(tiles->rows - 1)));
  return strip * tiles->columns + vto_int(vclamp(column, 0, (float)(tiles->columns - 1)));
}

DEVICE void number_tiles(const Tiles *tiles, const LayerPoints *points) {
  FOR_LANES(p, tiles->count) {
    const vmask valid = vfirst(tiles->count - p);
    const vint tile = tile_at(tiles, vload(points->x + p, valid), vload(points->y + p, valid),
                              vload_u16(points->layer + p, valid));
    vistore(tiles->tile + p, tile, valid);
  }
  block_sync();
}

DEVICE void sort_points(Block *block, const Tiles *tiles, const LayerPoints *points) {
  const size_t mark = scratch_mark(block);
  uint64_t *keys = SCRATCH(block, uint64_t, tiles->count);
  FOR_ITEMS(p, tiles->count) keys[p] = (uint64_t)tiles->tile[p] << 32 | (uint32_t)p;
  block_sort(block, keys, tiles->count);
  FOR_ITEMS(p, tiles->count) {
    const int32_t index = (int32_t)(uint32_t)keys[p];
    tiles->tile[p] = (int32_t)(keys[p] >> 32);
    tiles->index[p] = index;
    tiles->x[p] = points->x[index];
    tiles->y[p] = points->y[index];
    tiles->weight[p] = points->weight[index];
    tiles->layer[p] = points->layer[index];
  }
  scratch_release(block, mark);
}

DEVICE void index_buckets(Block *block, Tiles *tiles) {
  tiles->shift = 0;
  while ((last_tile(tiles) >> tiles->shift) / BUCKETS_PER_POINT > tiles->count) tiles->shift++;
  const int n_starts = (last_tile(tiles) >> tiles->shift) + 2;
  uint32_t *start = tiles->bucket_start = SCRATCH(block, uint32_t, n_starts);
  FOR_LANES(b, n_starts) vistore((int32_t *)start + b, visplat(0), vfirst(n_starts - b));
  block_sync();
  FOR_ITEMS(p, tiles->count) atomic_add(&start[tiles->tile[p] >> tiles->shift], 1);
  block_scan(start, start, n_starts);
}

/* There must be a point. The result is in scratch memory. */
DEVICE Tiles make_tiles(Block *block, const LayerPoints *points, float least_size) {
  Tiles tiles;
  tiles.count = (int)points->rows;
  tiles.x = SCRATCH(block, float, tiles.count);
  tiles.y = SCRATCH(block, float, tiles.count);
  tiles.weight = SCRATCH(block, float, tiles.count);
  tiles.layer = SCRATCH(block, int32_t, tiles.count);
  tiles.index = SCRATCH(block, int32_t, tiles.count);
  tiles.tile = SCRATCH(block, int32_t, tiles.count);
  lay_out_grid(&tiles, points, least_size);
  number_tiles(&tiles, points);
  sort_points(block, &tiles, points);
  index_buckets(block, &tiles);
  return tiles;
}

typedef struct {
  int64_t low, high; /* the tiles of the middle strip */
  int layer, row, layer_reach, row_reach;
  int first, end; /* the points of the present strip */
} Walk;

HOT Walk begin_walk(const Tiles *tiles, int p, int reach, int layers) {
  const int64_t columns = min_int(reach, tiles->columns - 1);
  const int layer_reach = min_int(layers, tiles->layers - 1);
  const int row_reach = min_int(reach, tiles->rows - 1);
  const int last = min_int(p + LANES, tiles->count) - 1;
  const Walk walk = {tiles->tile[p] - columns,
                     tiles->tile[last] + columns,
                     -layer_reach,
                     -row_reach,
                     layer_reach,
                     row_reach,
                     0,
                     0};
  return walk;
}

HOT int bucket_of(const Tiles *tiles, int64_t tile) {
  return (tile < 0 ? 0 : tile > last_tile(tiles) ? last_tile(tiles) : (int)tile) >> tiles->shift;
}

HOT bool next_strip(const Tiles *tiles, Walk *walk) {
  if (walk->layer > walk->layer_reach) return false;
  const int64_t offset = ((int64_t)walk->layer * tiles->rows + walk->row) * tiles->columns;
  const uint32_t *start = tiles->bucket_start;
  walk->first = max_int(walk->end, (int)start[bucket_of(tiles, walk->low + offset)]);
  walk->end = max_int(walk->end, (int)start[bucket_of(tiles, walk->high + offset) + 1]);
  if (++walk->row > walk->row_reach) {
    walk->row = -walk->row_reach;
    walk->layer++;
  }
  return true;
}

/* In FOR_LANES(p, tiles->count): every point within `reach` tiles and `layers` layers of a lane. */
#define FOR_NEAR(other, tiles, p, reach, layers)                                   \
  for (Walk walk = begin_walk(tiles, p, reach, layers); next_strip(tiles, &walk);) \
    for (int other = walk.first; other < walk.end; other++)
