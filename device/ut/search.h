/* Finds the best set of UT hits in each road. A warp takes a road.
 *
 * 1. Each layer's hits in the road are listed by their `offset`: how far the road would have to
 * move in x, at the UT's middle, to meet them. The hits of one track have nearly equal offsets.
 * 2. Each hit of an x layer takes a lane, and finds its neighbours in the other lists. An
 *    error in y moves the two stereo layers' offsets by opposite amounts.
 *
 * A listed hit is one word, its offset above its row. So the least and the greatest unsigned
 * difference from a word give both neighbours at once, with their distances. */
#pragma once

#include "device/portable/block.h"
#include "device/ut/bins.h"
#include "device/ut/road.h"

#define OFFSET_STEP_MM 0.008f
#define MAX_HALF_WIDTH_MM 200.0f /* an offset has room for 262 */
#define MAX_SENSOR_DZ_MM 8.0f    /* from its layer */
#define MISSING_HIT_COST 12.0f
#define MAX_COST 40.0f

enum { FEW_STEREO_HITS = 12 }; /* so few that the right ones are nearly always neighbours */
enum { LIST_PADDING = 4, FAR_WORD = INT32_MIN | NO_UT_HIT, NO_CHOICE = INT32_MAX };

/* A road at one layer. A hit that is dz behind the layer and r from the road there has an offset of
 * r (scale + scale_slope dz) steps. */
typedef struct {
  vfloat x, slope, y, scale, scale_slope;
  vint first, end; /* rows */
} Window;

/* The search in LANES roads. Road r is in lane r % LANES of search r / LANES. */
typedef struct {
  Road road;
  Window window[UT_LAYERS];
  vfloat half_width, half_height;                                 /* in steps, and in mm */
  vfloat x_weight, partner_weight, sum_weight, difference_weight; /* of squares of steps */
  vint crowd;                                                     /* the hits in the road */
  HitWords best;
} Search;

DEVICE Search *searches_allocate(Block *block, int n_roads) {
  return SCRATCH(block, Search, (n_roads + LANES - 1) / LANES);
}

HOT Window window_at(const UtHits *hits, const UtGeometry *geometry, int layer, Road road,
                     vfloat half_width_mm) {
  const UtState s = road.state;
  const float dz = geometry->layer_z[layer] - UT_MIDDLE_Z_MM, dx_dy = geometry->layer_dx_dy[layer];
  const vfloat kick = s.curvature * (UT_FIELD_MEV_PER_MM * dz), spread = 1 + road.lever * dz;
  Window w;
  w.y = s.y + s.ty * dz;
  w.x = s.x + (s.tx + 0.5f * kick) * dz - dx_dy * w.y;
  w.slope = s.tx + kick - dx_dy * s.ty;
  w.scale = 1 / (spread * OFFSET_STEP_MM);
  w.scale_slope = -OFFSET_STEP_MM * road.lever * w.scale * w.scale;
  const vfloat reach = half_width_mm * spread + MAX_SENSOR_DZ_MM * vabs(w.slope);
  const int32_t *starts = (const int32_t *)hits->offsets + layer * UT_LAYER_BINS;
  const int32_t first_row = (int32_t)hits->offsets[0];
  w.first = vilookup(starts, UT_LAYER_BINS, bin_of_x(w.x - reach), vall()) - first_row;
  w.end = vilookup(starts + 1, UT_LAYER_BINS, bin_of_x(w.x + reach), vall()) - first_row;
  return w;
}

/* The windows reach this many standard deviations in x and in y. */
HOT void start_search(Search *search, const UtHits *hits, const UtGeometry *geometry, Road road,
                      float x_sigmas, float y_sigmas) {
  const float *z = geometry->layer_z, step2 = square(OFFSET_STEP_MM);
  const float stereo = fabsf(geometry->layer_dx_dy[1] - geometry->layer_dx_dy[2]);
  const vfloat half_height = y_sigmas * vsqrt(road.var_y);
  const vfloat half_width =
      vmin(x_sigmas * vsqrt(road.var_x) + 0.5f * stereo * half_height, vsplat(MAX_HALF_WIDTH_MM));
  const vfloat two_hits = 2 * hit_variance(road.state.curvature);
  search->road = road;
  UNROLL for (int layer = 0; layer < UT_LAYERS; layer++) {
    search->window[layer] = window_at(hits, geometry, layer, road, half_width);
  }
  search->half_width = half_width * (1 / OFFSET_STEP_MM);
  search->half_height = half_height + MAX_SENSOR_DZ_MM * vabs(road.state.ty);
  search->x_weight = step2 / road.var_x;
  search->partner_weight = step2 / (two_hits + square(z[3] - z[0]) * road.var_tx);
  search->sum_weight = step2 / (2 * two_hits);
  search->difference_weight =
      step2 / (two_hits + square(z[2] - z[1]) * road.var_tx + square(stereo) * road.var_y);
  search->crowd = visplat(0);
  search->best.front = search->best.back = visplat(NO_HITS_WORD);
}

/* Appends a layer's hits in one road to the `count` words, and then some far ones. */
HOT int list_hits(const UtHits *hits, const UtGeometry *geometry, const Search *search,
                  UNUSED int lane, int layer, int32_t *words, int count) {
  const Window *w = &search->window[layer];
  const int first = LANE(w->first, lane), end = LANE(w->end, lane);
  FOR_CANDIDATES(h, first, end) {
    const vmask live = vfirst(end - h);
    const vfloat dz = vload(hits->z + h, live) - geometry->layer_z[layer];
    const vfloat x = vfma(dz, vsplat(LANE(w->slope, lane)), vsplat(LANE(w->x, lane)));
    const vfloat offset =
        (vload(hits->x + h, live) - x) *
        vfma(dz, vsplat(LANE(w->scale_slope, lane)), vsplat(LANE(w->scale, lane)));
    const vfloat beyond_end =
        vabs(vload(hits->y + h, live) - LANE(w->y, lane)) - vload(hits->half_length + h, live);
    const vmask inside = vand(vand(live, vlt(beyond_end, vsplat(LANE(search->half_height, lane)))),
                              vlt(vabs(offset), vsplat(LANE(search->half_width, lane))));
    const vint steps = vto_int(vselect(inside, offset, vsplat(0)));
    viappend_padded(words, (vint)((vuint)steps << 16) | viota(h), warp_append(inside, &count));
  }
  if (warp_lane() == 0) {
    UNROLL for (int k = 0; k < LIST_PADDING; k++) words[count + k] = FAR_WORD;
  }
  return count + LIST_PADDING;
}

/* The nearest hits on either side of an offset: their rows, and their distances in steps. */
typedef struct {
  vint row[2];
  vfloat distance[2]; /* signed */
} Neighbours;

/* `end` includes the padding. */
HOT Neighbours neighbours_of(vint steps, const int32_t *words, int first, int end) {
  const vuint origin = (vuint)steps * 65536 + (uint32_t)INT32_MIN; /* for signed comparisons */
  vint least = visplat(INT32_MAX), greatest = visplat(INT32_MIN);
  do {
    UNROLL for (int k = 0; k < LIST_PADDING; k++) {
      const vint difference = (vint)((uint32_t)words[first + k] - origin);
      least = vimin(least, difference);
      greatest = vimax(greatest, difference);
    }
    first += LIST_PADDING;
  } while (first < end - LIST_PADDING);
  const Neighbours near = {{least & 0xFFFF, greatest & 0xFFFF},
                           {vto_float((least >> 16) + 32768), vto_float((greatest >> 16) - 32768)}};
  return near;
}

/* Where each list starts in a warp's words. Those of the x layers come first, and adjoin. */
typedef struct {
  int32_t *words;
  int back, first_stereo, second_stereo, end;
  int n_leaders; /* the words from the first on that take a lane */
} Lists;

typedef struct {
  vint row; /* NO_UT_HIT if none is near enough */
  vfloat distance, cost;
} Partner;

HOT Partner nearer_of(Neighbours near, float weight) {
  const vmask above = vlt(near.distance[0], -near.distance[1]);
  const vfloat distance = vselect(above, near.distance[0], near.distance[1]);
  const vfloat cost = distance * distance * weight;
  const vmask found = vlt(cost, vsplat(MISSING_HIT_COST));
  const Partner partner = {
      viselect(found, viselect(above, near.row[0], near.row[1]), visplat(NO_UT_HIT)),
      vselect(found, distance, vsplat(0)), vmin(cost, vsplat(MISSING_HIT_COST))};
  return partner;
}

typedef struct {
  vint first, second; /* the rows in the two stereo layers */
  vfloat cost;
} StereoPair;

HOT void take_if_cheaper(StereoPair *best, vint first, vint second, vfloat cost, vmask allowed) {
  const vmask cheaper = vand(allowed, vlt(cost, best->cost));
  best->first = viselect(cheaper, first, best->first);
  best->second = viselect(cheaper, second, best->second);
  best->cost = vselect(cheaper, cost, best->cost);
}

/* What to look for; both are dear in wide roads. */
typedef struct {
  int max_leaders; /* up to so many words in the x layers, those of the last lead too */
  bool y_is_rough; /* then a track's stereo hits need not both be next to its x hits */
} Aim;

HOT Neighbours stereo_neighbours(const Lists *lists, bool second, vint steps) {
  return neighbours_of(steps, lists->words, second ? lists->second_stereo : lists->first_stereo,
                       second ? lists->end : lists->second_stereo);
}

/* Pairs each of two hits of one stereo layer with the hit of the other that mirrors it best. */
HOT void try_mirrors(StereoPair *best, const Lists *lists, bool of_second, Neighbours near,
                     vint steps, float sum_weight, float difference_weight) {
  UNROLL for (int i = 0; i < 2; i++) {
    const vint mirror = steps - vto_int(near.distance[i]);
    const Partner other = nearer_of(stereo_neighbours(lists, !of_second, mirror), sum_weight);
    const vfloat cost =
        other.cost + vsquare(2 * near.distance[i] - other.distance) * difference_weight;
    take_if_cheaper(best, of_second ? other.row : near.row[i], of_second ? near.row[i] : other.row,
                    cost, is_hit(other.row, is_hit(near.row[i], vall())));
  }
}

HOT StereoPair find_stereo(const Search *search, UNUSED int lane, const Lists *lists, Aim aim,
                           vint steps, vmask may_miss) {
  const Neighbours u = stereo_neighbours(lists, false, steps),
                   v = stereo_neighbours(lists, true, steps);
  const float along = LANE(search->sum_weight, lane),
              across = LANE(search->difference_weight, lane);
  const vint none = visplat(NO_UT_HIT);
  StereoPair best = {none, none, vsplat(MAX_COST)};
  if (aim.y_is_rough && lists->end - lists->first_stereo > 2 * LIST_PADDING + FEW_STEREO_HITS) {
    try_mirrors(&best, lists, false, u, steps, along, across);
    try_mirrors(&best, lists, true, v, steps, along, across);
  } else {
    UNROLL for (int pair = 0; pair < 4; pair++) {
      const vfloat first = u.distance[pair / 2], second = v.distance[pair % 2];
      const vfloat cost = vsquare(first + second) * along + vsquare(first - second) * across;
      take_if_cheaper(&best, u.row[pair / 2], v.row[pair % 2], cost, vall());
    }
  }
  const Partner only_u = nearer_of(u, 4 * across), only_v = nearer_of(v, 4 * across);
  take_if_cheaper(&best, only_u.row, none, only_u.cost + MISSING_HIT_COST,
                  is_hit(only_u.row, may_miss));
  take_if_cheaper(&best, none, only_v.row, only_v.cost + MISSING_HIT_COST,
                  is_hit(only_v.row, may_miss));
  return best;
}

HOT vint two_rows(vint low, vint high) { return (vint)((vuint)high << 16) | low; }

/* Completes the hits from word p on. Returns keys that order by cost, and then by word. */
HOT vint complete_hits(const Search *search, int lane, const Lists *lists, Aim aim, int p,
                       HitWords *found) {
  const float weight = LANE(search->partner_weight, lane);
  const vmask live = vfirst(lists->n_leaders - p);
  const vint word = viload(lists->words + p, live), steps = word >> 16, own = word & 0xFFFF;
  const vmask in_front = vfirst(lists->back - p);
  const Partner back =
      nearer_of(neighbours_of(steps, lists->words, lists->back, lists->first_stereo), weight);
  vmask leads = is_hit(own, live);
  if (lists->n_leaders > lists->back) { /* a back hit leads only if it has no partner to do so */
    const Partner front = nearer_of(neighbours_of(steps, lists->words, 0, lists->back), weight);
    leads = vand(leads, vor(in_front, vnot(is_hit(front.row, live))));
  }
  const vint middle = steps + vto_int(0.5f * back.distance);
  const StereoPair stereo =
      find_stereo(search, lane, lists, aim, middle, is_hit(back.row, in_front));
  const vfloat cost = vsquare(vto_float(middle)) * LANE(search->x_weight, lane) + stereo.cost +
                      vselect(in_front, back.cost, vsplat(MISSING_HIT_COST));
  found->front = two_rows(viselect(in_front, own, visplat(NO_UT_HIT)), stereo.first);
  found->back = two_rows(stereo.second, viselect(in_front, back.row, own));
  const vmask good = vand(leads, vlt(cost, vsplat(MAX_COST)));
  return viselect(good, (vbits(cost) & ~0xFFFF) | viota(p), visplat(NO_CHOICE));
}

HOT void choose_hits(Search *search, int lane, const Lists *lists, Aim aim) {
  vint least = visplat(NO_CHOICE);
  HitWords best = {least, least};
  FOR_CANDIDATES(p, 0, lists->n_leaders) {
    HitWords found;
    const vint key = complete_hits(search, lane, lists, aim, p, &found);
    best.front = viselect(vilt(key, least), found.front, best.front);
    best.back = viselect(vilt(key, least), found.back, best.back);
    least = vimin(least, key);
  }
  const vmask won =
      vand(vieq(least, visplat(warp_min_int(least))), vine(least, visplat(NO_CHOICE)));
  if (!vany(won)) return;
  LANE(search->best.front, lane) = LANE(vicompress(best.front, won), 0);
  LANE(search->best.back, lane) = LANE(vicompress(best.back, won), 0);
}

HOT Lists list_road(const UtHits *hits, const UtGeometry *geometry, Search *search, int lane,
                    Aim aim, int32_t *words) {
  Lists lists;
  lists.words = words;
  lists.back = list_hits(hits, geometry, search, lane, 0, words, 0);
  lists.first_stereo = list_hits(hits, geometry, search, lane, 3, words, lists.back);
  lists.second_stereo = list_hits(hits, geometry, search, lane, 1, words, lists.first_stereo);
  lists.end = list_hits(hits, geometry, search, lane, 2, words, lists.second_stereo);
  const int n_words = lists.first_stereo - LIST_PADDING;
  lists.n_leaders = n_words <= aim.max_leaders ? n_words : lists.back - LIST_PADDING;
  if (warp_lane() == 0) LANE(search->crowd, lane) = lists.end - UT_LAYERS * LIST_PADDING;
  return lists;
}

/* Gives each of `n` roads its crowd, and its best set of three or four hits. A warp lists all the
 * roads of a Search before it reads the lists, so that a CPU need not wait for each to be stored.
 */
HOT void search_roads(Block *block, UtHits hits, const UtGeometry *geometry, Search *searches,
                      int n, Aim aim) {
  const int room = LANES * ((int)hits.rows + UT_LAYERS * LIST_PADDING) + LANES;
  const int n_warps = block_threads() / warp_threads(), warp = thread_index() / warp_threads();
  int32_t *words = SCRATCH(block, int32_t, n_warps * room) + warp * room;
  block_sync();
  FOR_WARPS(s, (n + LANES - 1) / LANES) {
    const int count = min_int(LANES, n - s * LANES);
    Lists lists[LANES];
    for (int lane = 0, used = 0; lane < count; used += lists[lane++].end)
      lists[lane] = list_road(&hits, geometry, &searches[s], lane, aim, words + used);
    warp_sync();
    for (int lane = 0; lane < count; lane++) choose_hits(&searches[s], lane, &lists[lane], aim);
    warp_sync();
  }
  block_sync();
}
