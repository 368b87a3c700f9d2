/* Finds the best three or four UT hits in each road. plain_search.h does the same a hit at a time,
 * and is the one to read first.
 *
 *                     front x      u           v       back x
 *        offset          |         |           |         |
 *          ^     ........|....o....|...........|.........|...   the road's edge
 *          |             o         |           o         |
 *          |             |         * <- +d     |         |
 *          |     track   * - - - - | - - - - - | - - - - *      * its hits, o others
 *          0             |         o     -d -> *         o
 *                ........|.........|...........|.........|...
 *
 * 1. Each layer's hits in the road are listed by their offset (windows.h). A track's two x hits
 *    have nearly the same. An error in y moves its u and v hits off that by opposite amounts.
 * 2. A *leader* (leaders.h) is an x hit that may start a track. In a sparse road all do. In a
 * crowded one, where three hits line up by chance, only the front hits with a partner in the back
 * layer.
 * 3. Each leader takes a lane, and finds its partner and its stereo hits among its nearest
 *    neighbours in offset. The set of least chi2 wins.
 *
 * A road with too many hits is narrowed, which bounds the work and the memory for each. A warp
 * takes a road, and reads the event's hits from shared memory. */
#pragma once

#include "device/ut/fit.h"
#include "device/ut/leaders.h"

/* The properties of an algorithm that searches, with its own defaults for three of them. */
#define UT_SEARCH_PROPERTIES(x_default, y_default, sparse_default)                          \
  PROPERTY(float, x_sigmas, x_default, 0, 10, "", "the half width of a road")               \
  PROPERTY(float, y_sigmas, y_default, 0, 10, "",                                           \
           "its half height, which a strip need only touch")                                \
  PROPERTY(float, missing_hit_chi2, 12, 0, 100, "", "what a layer without a hit counts as") \
  PROPERTY(float, max_hits_chi2, 40, 0, 100, "",                                            \
           "of a set of hits, with their offset in the road")                               \
  PROPERTY(int, sparse_hits, sparse_default, 0, 2 * MAX_LAYER_HITS, "",                     \
           "with more in a road's x layers, a track needs both; higher costs time")         \
  PROPERTY(int, max_window_hits, 120, 1, 65535, "",                                         \
           "a road is narrowed if the front layer has more within its x, at any y")         \
  PROPERTY(int, max_layer_hits, MAX_LAYER_HITS, 1, MAX_LAYER_HITS, "",                      \
           "and further, until no layer has more in the road")
#define UT_SEARCH_CUTS(a)                                                                      \
  {                                                                                            \
    (a)->x_sigmas, (a)->y_sigmas, (a)->missing_hit_chi2, (a)->max_hits_chi2, (a)->sparse_hits, \
        (a)->max_window_hits, (a)->max_layer_hits                                              \
  }

/* The search in LANES roads. Road r is in lane r % LANES of search r / LANES. */
typedef struct {
  Window window[UT_LAYERS];
  vfloat half_width;  /* in whole steps, so that narrowing ends at 0 */
  vfloat narrowed_by; /* for `max_window_hits` */
  Weights weights;
} Search;

HOT void set_half_width(Search *search, vfloat half_width) {
  search->half_width = vto_float(vto_int(half_width));
  UNROLL for (int layer = 0; layer < UT_LAYERS; layer++) {
    find_bins(&search->window[layer], search->half_width);
  }
}

HOT void start_search(Search *search, const HitIndex *index, const UtGeometry *geometry, Road road,
                      SearchCuts cuts) {
  const float *z = geometry->layer_z, step2 = square(OFFSET_STEP_MM);
  const float stereo = fabsf(geometry->layer_dx_dy[1] - geometry->layer_dx_dy[2]);
  const vfloat half_height = cuts.y_sigmas * vsqrt(road.var_y);
  const vfloat half_width = cuts.x_sigmas * vsqrt(road.var_x) + 0.5f * stereo * half_height;
  const vfloat two_hits = 2 * hit_variance(road.state.curvature);
  UNROLL for (int layer = 0; layer < UT_LAYERS; layer++) {
    search->window[layer] = window_at(geometry, layer, road, half_height);
  }
  const vfloat steps = vclamp(half_width, 0, MAX_HALF_WIDTH_MM) * (1 / OFFSET_STEP_MM);
  find_bins(&search->window[0], steps);
  const vfloat excess =
      vto_float(front_window_hits(index, &search->window[0])) / (float)cuts.max_window_hits;
  search->narrowed_by = vmax(excess, vsplat(1));
  set_half_width(search, steps / search->narrowed_by);
  search->weights.offset = step2 / road.var_x;
  search->weights.partner = step2 / (two_hits + square(z[3] - z[0]) * road.var_tx);
  search->weights.sum = step2 / (2 * two_hits);
  search->weights.difference =
      step2 / (two_hits + square(z[2] - z[1]) * road.var_tx + square(stereo) * road.var_y);
}

/* Step 1. */

HOT void pad_list(int32_t *end) {
  if (warp_lane() != 0) return;
  UNROLL for (int k = 0; k < PADDING; k++) end[k] = FAR_WORD;
}

/* A list that is too long is overwritten by the next. */
HOT Lists list_road(const HitIndex *index, const Search *search, int lane, int32_t *memory) {
  const float half_width = LANE(search->half_width, lane);
  const Window *w = search->window;
  Lists lists;
  lists.n_front = list_hits(index, 0, w, lane, half_width, memory + PADDING, MAX_LAYER_HITS);
  lists.back = memory + PADDING + min_int(lists.n_front, MAX_LAYER_HITS);
  lists.n_back = list_hits(index, 3, w + 3, lane, half_width, lists.back, MAX_LAYER_HITS);
  int32_t *u = lists.back + min_int(lists.n_back, MAX_LAYER_HITS) + PADDING;
  pad_list(u - PADDING);
  lists.n_u = list_hits(index, 1, w + 1, lane, half_width, u, MAX_LAYER_HITS);
  lists.v = u + min_int(lists.n_u, MAX_LAYER_HITS);
  lists.n_v = list_hits(index, 2, w + 2, lane, half_width, lists.v, MAX_LAYER_HITS);
  pad_list(lists.v + min_int(lists.n_v, MAX_LAYER_HITS));
  warp_sync();
  return lists;
}

#define NARROWING_MARGIN 0.9f /* so that once is nearly always enough */

/* The factor on the width of a road whose fullest layer has too many hits. */
HOT float narrowing(int most, SearchCuts cuts) {
  return NARROWING_MARGIN * (float)cuts.max_layer_hits / (float)most;
}

/* `crowd` gets about the number of hits that the road had before any narrowing. */
HOT Lists list_narrowed_road(const HitIndex *index, Search *search, int lane, SearchCuts cuts,
                             int32_t *memory, int32_t *crowd) {
  for (bool is_first = true;; is_first = false) {
    const Lists lists = list_road(index, search, lane, memory);
    const int total = lists.n_front + lists.n_back + lists.n_u + lists.n_v;
    if (is_first && warp_lane() == 0)
      *crowd = (int)((float)total * LANE(search->narrowed_by, lane));
    const int most = max_int(max_int(lists.n_front, lists.n_back), max_int(lists.n_u, lists.n_v));
    if (most <= cuts.max_layer_hits) return lists;
    if (warp_lane() == 0) {
      const vfloat factor =
          vselect(vieq(viota(0), visplat(lane)), vsplat(narrowing(most, cuts)), vsplat(1));
      set_half_width(search, search->half_width * factor);
    }
    warp_sync();
  }
}

/* A warp searches road r. `memory` has LIST_ROOM words. */
HOT void search_road(const HitIndex *index, Search *search, SearchCuts cuts, int32_t *memory,
                     const UtRoads *roads, int r) {
  const int lane = (int)((uint32_t)r % LANES);
  const Lists lists = list_narrowed_road(index, search, lane, cuts, memory, roads->crowd + r);
  Leaders leaders = {lists.back - lists.n_front, lists.n_front, lists.n_front + lists.n_back};
  if (leaders.count > cuts.sparse_hits) {
    int32_t *paired = lists.v + lists.n_v + PADDING;
    leaders.words = paired;
    leaders.count = leaders.n_front =
        list_leaders(&lists, LANE(search->weights.partner, lane), cuts, paired);
  }
  vint least = visplat(NO_CHOICE);
  HitWords best = {least, least};
  FOR_CANDIDATES(i, 0, leaders.count) {
    HitWords found;
    const vint key = complete_leaders(&lists, leaders, i, &search->weights, lane, cuts, &found);
    best.front = viselect(vilt(key, least), found.front, best.front);
    best.back = viselect(vilt(key, least), found.back, best.back);
    least = vimin(least, key);
  }
  const int32_t winner = warp_min_int(least);
  const vmask won = vieq(least, visplat(winner));
  if (winner != NO_CHOICE && vany(won)) {
    roads->front_hits[r] = LANE(vicompress(best.front, won), 0);
    roads->back_hits[r] = LANE(vicompress(best.back, won), 0);
  }
  warp_sync();
}

HOT void search_in(Block *block, const UtHits *hits, const UtGeometry *geometry,
                   const LongTrackUtHits *taken, SearchCuts cuts, const UtRoads *roads,
                   int32_t *memory) {
  const int n = (int)roads->rows;
  const HitIndex index = index_hits(hits, geometry, taken, memory);
  int32_t *lists = memory + INDEX_COLUMNS * index_column_size(hits) +
                   thread_index() / warp_threads() * LIST_ROOM;
  pad_list(lists);
  Search *searches = SCRATCH(block, Search, (n + LANES - 1) / LANES);
  FOR_LANES(r, n) {
    const vmask live = vfirst(n - r);
    start_search(&searches[r / LANES], &index, geometry, load_road(roads, r, live), cuts);
    vistore(roads->front_hits + r, visplat(NO_HITS_WORD), live);
    vistore(roads->back_hits + r, visplat(NO_HITS_WORD), live);
  }
  block_sync();
  FOR_WARPS(r, n) search_road(&index, &searches[(uint32_t)r / LANES], cuts, lists, roads, r);
  block_sync();
  FOR_LANES(r, n) {
    const vmask live = vfirst(n - r);
    const HitWords words = load_hit_words(roads, r, live);
    store_fit(roads, r, fit_hits(&index, geometry, load_road(roads, r, live), words, live), live);
  }
}

/* A block of a kernel that calls search_roads(). Two fit on any multiprocessor since sm_80. They
 * keep 3200 hits in shared memory; a busier event's are in the pool. */
#define UT_SEARCH_THREADS 320
#define UT_SEARCH_KIB 48

/* Fills the roads' `crowd`, their hits and the fit of those. `taken` may be NULL. It must come
 * before any SCRATCH. */
HOT void search_roads(Block *block, const UtHits *hits, const UtGeometry *geometry,
                      const LongTrackUtHits *taken, SearchCuts cuts, const UtRoads *roads) {
  const int size =
      INDEX_COLUMNS * index_column_size(hits) + block_threads() / warp_threads() * LIST_ROOM;
  if (shared_fits(block, size * sizeof(int32_t)))
    search_in(block, hits, geometry, taken, cuts, roads, SHARED(block, int32_t, size));
  else
    search_in(block, hits, geometry, taken, cuts, roads, SCRATCH(block, int32_t, size));
}
