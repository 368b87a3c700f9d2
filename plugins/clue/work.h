/* The arguments of CLUE's kernels, and the ways in which they share out a launch.
 *
 * Those of the tree are launched over all points of the batch, so one large layer fills a GPU. */
#pragma once

#include "problem.h"
#include "stream/kernel.h"

#include <float.h>

enum { CLUE_THREADS = 128, MAX_EVENTS = 1 << 16 };
#define CLUE_KERNEL(function, shared_kib) \
  NAMED_KERNEL(clue_##function, function, Work, CLUE_THREADS, shared_kib)

/* A node of height h in the tree holds FAN^h consecutive points. A leaf has the height 1. */
enum { FAN_BITS = 3, FAN = 1 << FAN_BITS, MAX_HEIGHT = 10 };

/* Coordinate d of item i is at [d * stride + i]. */
typedef struct {
  float *low, *high;
  size_t stride;
} Boxes;

typedef struct {
  Launch launch;
  ClueProblem problem;
  bool is_plain;                   /* distances are Euclidean, and nothing wraps round */
  bool is_plane;                   /* also, there are two dimensions and the kernel is flat */
  float density_limit, link_limit; /* as measures: see distance.h */

  /* The host does not know how many rounds a job needs. It launches the most that it can need, and
   * the kernels of a round leave at once unless an earlier one has set its flag. */
  uint32_t *wanted;
  int round;

  /* The points in their sorted order. The arrays may be read a vector past their end. */
  float *x; /* coordinate d of point p is at [d * stride + p] */
  size_t stride;
  float *weight, *density;
  int32_t *row;    /* in the batch's table */
  uint32_t *sheet; /* the event in the high half, and the layer in the low */

  /* For sorting. An entry has a key in its high half, and a row in the low. */
  uint64_t *entries, *new_entries;
  int shift; /* of a pass's digit */
  int32_t *ranks;
  uint32_t *counts, *totals; /* of each digit in each chunk, and in all chunks */
  size_t chunk_stride;
  uint32_t *run_boxes;
  uint8_t *keeps_tiles; /* for each event of a plane: see strips.h */

  /* The nodes of the tree, by height and event. */
  Boxes boxes;
  double *node_weight;
  int32_t *least_row, *top_row; /* the top point is the highest */
  float *top_density;
  int height, height_start[MAX_HEIGHT + 1];

  int32_t *holds, *new_holds; /* for each point: see follow.h */
} Work;

typedef struct {
  int first, end;
} Range;

HOT Range overlap(Range a, Range b) {
  const Range both = {max_int(a.first, b.first), min_int(a.end, b.end)};
  return both;
}

HOT uint32_t make_sheet(uint32_t event, int layer) { return event << 16 | (uint32_t)layer; }
HOT uint32_t event_on(uint32_t sheet) { return sheet >> 16; }
HOT int layer_on(uint32_t sheet) { return (int)(sheet & CLUE_MAX_LAYER); }

HOT bool is_in_tiles(const Work *w, uint32_t event) { return w->is_plane && w->keeps_tiles[event]; }

HOT int count_points(const Work *w) { return (int)w->problem.points.offsets[w->launch.n_events]; }

HOT Range points_of_event(const Work *w, uint32_t event) {
  const uint32_t *offsets = w->problem.points.offsets;
  const Range points = {(int)offsets[event], (int)offsets[event + 1]};
  return points;
}

/* The block's share of `count` parts, in a launch that has `items` for each part. */
HOT Range own_parts(const Block *block, int items, int count) {
  const int first = (int)block->first_row, end = first + (int)block->rows;
  const Range parts = {(first + items - 1) / items, min_int((end + items - 1) / items, count)};
  return parts;
}

/* The threads of a block go through each of its parts together. */
#define FOR_PARTS(part, block, count)                          \
  for (int part = own_parts(block, CLUE_THREADS, count).first; \
       LOOP_TEST(part < own_parts(block, CLUE_THREADS, count).end); part++)

/* The items of a launch that exist, one at a step or a vector at a step. */
#define FOR_OWN(i, block, count, step)                            \
  for (int i = (int)(block)->first_row + thread_index() * (step), \
           i##_end = own_parts(block, 1, count).end;              \
       LOOP_TEST(i < i##_end); i += block_threads() * (step))

/* The last event whose (first point >> shift) + spacing * event is at most `item`. */
HOT uint32_t event_at(const Work *w, int item, int shift, uint32_t spacing) {
  uint32_t low = 0, high = w->launch.n_events;
  while (high - low > 1) {
    const uint32_t middle = (low + high) / 2;
    if ((w->problem.points.offsets[middle] >> shift) + spacing * middle <= (uint32_t)item)
      low = middle;
    else
      high = middle;
  }
  return low;
}

HOT uint32_t event_of_row(const Work *w, int row) { return event_at(w, row, 0, 0); }

/* All threads of a warp call it together. */
HOT void ask_for_round(const Work *w, int round, bool needed) {
  if (warp_any(vfirst(needed)) && warp_lane() == 0) atomic_or(&w->wanted[round], 1);
}

/* Sorting takes a round for the layers, two more for a plane's tiles, and the rest for the curve.
 */
enum {
  LAYER_ROUND,
  TILE_ROUND,
  SECOND_LAYER_ROUND,
  FIRST_CURVE_ROUND,
  FIRST_FOLLOW_ROUND = FIRST_CURVE_ROUND + 8,
  ROUNDS = FIRST_FOLLOW_ROUND + 11
};

DEVICE void clear_rounds(const Work *w, Block *block) {
  FOR_OWN(round, block, ROUNDS, 1) w->wanted[round] = 0;
}
CLUE_KERNEL(clear_rounds, 0)
