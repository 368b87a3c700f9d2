/* What the kernels of a SciFi track finder hand to each other.
 *
 *     index the hits ──▶ search the lower half ──┬──▶ fit the roads ──▶ seeds
 *                    └─▶ search the upper half ──┘         │
 *                          ▲        the next pass          │
 *                          └───────────────────────────────┘
 *
 * A search keeps to one half of the detector, whose hits fit in a GPU's shared memory. The fit has
 * the whole event, since a track near y = 0 has hits in both halves and clones in either. */
#pragma once

#include "device/scifi/hit_index.h"

#include <assert.h>

enum { ROAD_X, ROAD_TX, ROAD_BEND, ROAD_Y, ROAD_TY, ROAD_FIELDS };

/* A half has room for this many roads, and one for every so many hits of the event. That is more
 * than two for each hit of an average zone. */
enum { SPARE_ROADS = 96, HITS_PER_ROAD = 10 };

/* What the search of a half has found. Only its block writes here. */
typedef struct {
  float *fields; /* `capacity` of each in turn, and room for a vector more */
  int capacity, count;
  int min_hits;     /* that the fit must find */
  uint32_t n_peaks; /* in all passes so far; TOO_MUCH_WORK if the search has given up */
} Roads;

#define TOO_MUCH_WORK (1U << 30)

typedef struct {
  HitIndex index;
  Roads roads[HALVES];
  int pass;
  bool is_done; /* the event has no hits, or is over a limit */
} Finder;

enum { FINDER_WORDS = 160 };
static_assert(sizeof(Finder) <= FINDER_WORDS * sizeof(int32_t), "the arrays follow it");

enum {
  FINDER_BYTES = sizeof(int32_t) *
                 (FINDER_WORDS + INDEX_WORDS + HALVES * ROAD_FIELDS * (SPARE_ROADS + MAX_LANES)),
  FINDER_BYTES_PER_HIT = sizeof(int32_t) * (2 + HALVES * ROAD_FIELDS / HITS_PER_ROAD)
};
static_assert(HALVES * ROAD_FIELDS % HITS_PER_ROAD == 0, "a hit's share is whole words");

HOT Finder *finder_of(const ChainMemory *memory, const Block *block) {
  return (Finder *)chain_memory_of(memory, block->event);
}

/* The first kernel's work. It ends with a block_sync(). */
DEVICE void open_finder(Finder *finder, Block *block, const SciFiGeometry *geometry,
                        const SciFiHits *hits) {
  int32_t *words = (int32_t *)finder + FINDER_WORDS;
  const int capacity = SPARE_ROADS + (int)hits->rows / HITS_PER_ROAD;
  FOR_ITEMS(half, HALVES) {
    float *fields = (float *)words + INDEX_WORDS + 2 * (size_t)hits->rows;
    const Roads roads = {fields + (ptrdiff_t)half * ROAD_FIELDS * (capacity + MAX_LANES), capacity,
                         0, 0, 0};
    finder->roads[half] = roads;
  }
  if (thread_index() == 0) finder->pass = 0, finder->is_done = hits->rows == 0;
  index_hits(&finder->index, block, geometry, hits, words);
}

HOT float *road_field(const Roads *roads, int field) {
  return roads->fields + (ptrdiff_t)field * (roads->capacity + MAX_LANES);
}

HOT void store_road(const Roads *roads, int i, Segment road, vmask live) {
  const vfloat fields[ROAD_FIELDS] = {road.x, road.tx, road.bend, road.y, road.ty};
  UNROLL for (int f = 0; f < ROAD_FIELDS; f++)
      vstore_padded(road_field(roads, f) + i, fields[f], live);
}

HOT Segment load_road(const Roads *roads, int i, vmask live) {
  const Segment road = {
      vload(road_field(roads, ROAD_X) + i, live), vload(road_field(roads, ROAD_TX) + i, live),
      vload(road_field(roads, ROAD_BEND) + i, live), vload(road_field(roads, ROAD_Y) + i, live),
      vload(road_field(roads, ROAD_TY) + i, live)};
  return road;
}

/* The last act of a search, which has stored `count` roads if they fit. The limit on work is
 * counted in peaks, whose number is the same on every back end. It begins with a block_sync(). */
DEVICE void hand_over(Roads *roads, int count, uint32_t n_peaks) {
  block_sync();
  if (thread_index() != 0) return;
  const bool gave_up = count > roads->capacity || n_peaks >= TOO_MUCH_WORK - roads->n_peaks;
  roads->n_peaks = gave_up ? TOO_MUCH_WORK : roads->n_peaks + n_peaks;
  roads->count = gave_up ? 0 : count;
}
