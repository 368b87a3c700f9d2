/* Finds the best sets of UT hits in each road. A warp takes a road.
 *
 * 1. Each layer's hits in the road are listed by their `offset`: how far the road would have to
 * move in x, at the UT's middle, to meet them. The hits of one track have nearly equal offsets.
 * 2. Each hit of the two x layers takes a lane, and finds its neighbours in the other lists. An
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
#define WINDOW_SIGMAS 3.5f
#define Y_WINDOW_SIGMAS 3.0f
#define MISSING_HIT_COST 12.0f
#define MAX_COST 40.0f

enum { MAX_CHOICES = 3, LIST_PADDING = 4, FAR_WORD = INT32_MIN | NO_UT_HIT, NO_CHOICE = INT32_MAX };

/* Roads as the search reads them, and what it found. Each member has a cell for each road. */
#define SEARCH_FLOATS(F)                                                                          \
  F(x)                                                                                            \
  F(y) F(tx) F(ty) F(curvature) F(lever) F(var_x) F(var_y) F(var_tx) F(half_width) F(half_height) \
      F(x_weight) F(partner_weight) F(sum_weight) F(difference_weight)
typedef struct {
#define SEARCH_MEMBER(name) float *name;
  SEARCH_FLOATS(SEARCH_MEMBER)
  int32_t *first_group[UT_LAYERS], *last_group[UT_LAYERS];
  int32_t *crowd;                                  /* the hits in the road */
  int32_t *front[MAX_CHOICES], *back[MAX_CHOICES]; /* HitWords, the best first */
} Roads;

DEVICE Roads roads_allocate(Block *block, int n) {
  float *cells = SCRATCH(block, float, sizeof(Roads) / sizeof(float *) * n);
  int taken = 0;
  Roads roads;
#define SEARCH_ALLOCATE(name) roads.name = cells + n * taken++;
  SEARCH_FLOATS(SEARCH_ALLOCATE)
  int32_t *words = (int32_t *)cells;
  UNROLL for (int layer = 0; layer < UT_LAYERS; layer++) {
    roads.first_group[layer] = words + n * taken++;
    roads.last_group[layer] = words + n * taken++;
  }
  UNROLL for (int k = 0; k < MAX_CHOICES; k++) {
    roads.front[k] = words + n * taken++;
    roads.back[k] = words + n * taken++;
  }
  roads.crowd = words + n * taken;
  return roads;
}

HOT void store_windows(const Roads *roads, const UtGeometry *geometry, int i, Road road,
                       vmask live) {
  const float max_sensor_dz_mm = 8;
  const UtState s = road.state;
  const vfloat half_height = Y_WINDOW_SIGMAS * vsqrt(road.var_y);
  const vfloat half_width =
      vmin(WINDOW_SIGMAS * vsqrt(road.var_x) + fabsf(geometry->layer_dx_dy[1]) * half_height,
           vsplat(MAX_HALF_WIDTH_MM));
  vstore(roads->half_height + i, half_height, live);
  vstore(roads->half_width + i, half_width, live);
  UNROLL for (int layer = 0; layer < UT_LAYERS; layer++) {
    const float dz = geometry->layer_z[layer] - UT_MIDDLE_Z_MM,
                dx_dy = geometry->layer_dx_dy[layer];
    const vfloat slope = s.tx - dx_dy * s.ty, x = s.x - dx_dy * s.y + dz * slope;
    const vfloat reach = half_width * (1 + road.lever * dz) + max_sensor_dz_mm * vabs(slope);
    vistore(roads->first_group[layer] + i, group_of(visplat(layer), x - reach), live);
    vistore(roads->last_group[layer] + i, group_of(visplat(layer), x + reach), live);
  }
}

HOT void store_road(const Roads *roads, const UtGeometry *geometry, int i, Road road, vmask live) {
  vstore(roads->x + i, road.state.x, live);
  vstore(roads->y + i, road.state.y, live);
  vstore(roads->tx + i, road.state.tx, live);
  vstore(roads->ty + i, road.state.ty, live);
  vstore(roads->curvature + i, road.state.curvature, live);
  vstore(roads->lever + i, road.lever, live);
  vstore(roads->var_x + i, road.var_x, live);
  vstore(roads->var_y + i, road.var_y, live);
  vstore(roads->var_tx + i, road.var_tx, live);
  store_windows(roads, geometry, i, road, live);

  const float *z = geometry->layer_z, step2 = square(OFFSET_STEP_MM);
  const float stereo = geometry->layer_dx_dy[1] - geometry->layer_dx_dy[2];
  const vfloat two_hits = 2 * hit_variance(road.state.curvature);
  vstore(roads->x_weight + i, step2 / road.var_x, live);
  vstore(roads->partner_weight + i, step2 / (two_hits + square(z[3] - z[0]) * road.var_tx), live);
  vstore(roads->sum_weight + i, step2 / (2 * two_hits), live);
  vstore(roads->difference_weight + i,
         step2 / (two_hits + square(z[2] - z[1]) * road.var_tx + square(stereo) * road.var_y),
         live);
}

HOT Road load_ut_road(const Roads *roads, int i, vmask live) {
  const vfloat one = vsplat(1); /* keeps the lanes without a road finite */
  const Road road = {{vload(roads->x + i, live), vload(roads->y + i, live),
                      vload(roads->tx + i, live), vload(roads->ty + i, live),
                      vload(roads->curvature + i, live)},
                     vload(roads->lever + i, live),
                     vselect(live, vload(roads->var_x + i, live), one),
                     vselect(live, vload(roads->var_y + i, live), one),
                     vselect(live, vload(roads->var_tx + i, live), one)};
  return road;
}

HOT HitWords load_choice(const Roads *roads, int choice, int i, vmask live) {
  const HitWords words = {viload(roads->front[choice] + i, live),
                          viload(roads->back[choice] + i, live)};
  return words;
}

/* Appends a layer's hits in road r to the `count` words, and then some far ones. */
HOT int list_hits(const UtHits *hits, float dx_dy, const Roads *roads, int r, int layer,
                  int32_t *words, int count) {
  const int first = GROUP_START(*hits, roads->first_group[layer][r]);
  const int end = GROUP_START(*hits, roads->last_group[layer][r] + 1);
  const float bend = roads->curvature[r] * (UT_FIELD_MEV_PER_MM / 2);
  FOR_CANDIDATES(h, first, end) {
    const vmask live = vfirst(end - h);
    const vfloat dz = vload(hits->z + h, live) - UT_MIDDLE_Z_MM;
    const vfloat y = vfma(dz, vsplat(roads->ty[r]), vsplat(roads->y[r]));
    const vfloat x = vfma(dz, vfma(dz, vsplat(bend), vsplat(roads->tx[r])), vsplat(roads->x[r]));
    const vfloat offset = vfma(y, vsplat(dx_dy), vload(hits->x + h, live) - x) /
                          vfma(dz, vsplat(roads->lever[r]), vsplat(1));
    const vfloat beyond_end =
        vabs(vload(hits->y + h, live) - y) - vload(hits->half_length + h, live);
    const vmask inside = vand(vand(live, vlt(beyond_end, vsplat(roads->half_height[r]))),
                              vlt(vabs(offset), vsplat(roads->half_width[r])));
    const vint steps = vto_int(vselect(inside, offset * (1 / OFFSET_STEP_MM), vsplat(0)));
    viappend_padded(words, steps * 65536 + viota(h), warp_append(inside, &count));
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

HOT StereoPair find_stereo(const Roads *roads, int r, const Lists *lists, vint steps,
                           vmask may_miss) {
  const Neighbours u =
      neighbours_of(steps, lists->words, lists->first_stereo, lists->second_stereo);
  const Neighbours v = neighbours_of(steps, lists->words, lists->second_stereo, lists->end);
  const float across = roads->difference_weight[r];
  const vint none = visplat(NO_UT_HIT);
  StereoPair best = {none, none, vsplat(MAX_COST)};
  UNROLL for (int i = 0; i < 2; i++) {
    UNROLL for (int j = 0; j < 2; j++) {
      const vfloat cost = vsquare(u.distance[i] + v.distance[j]) * roads->sum_weight[r] +
                          vsquare(u.distance[i] - v.distance[j]) * across;
      take_if_cheaper(&best, u.row[i], v.row[j], cost, vall());
    }
  }
  const Partner only_u = nearer_of(u, 4 * across), only_v = nearer_of(v, 4 * across);
  take_if_cheaper(&best, only_u.row, none, only_u.cost + MISSING_HIT_COST,
                  is_hit(only_u.row, may_miss));
  take_if_cheaper(&best, none, only_v.row, only_v.cost + MISSING_HIT_COST,
                  is_hit(only_v.row, may_miss));
  return best;
}

/* Completes the hits from word p on. Returns keys that order by cost, and then by word. */
HOT vint complete_hits(const Roads *roads, int r, const Lists *lists, int p, HitWords *found) {
  const vmask live = vfirst(lists->first_stereo - LIST_PADDING - p);
  const vint word = viload(lists->words + p, live), steps = word >> 16, own = word & 0xFFFF;
  const vmask in_front = vfirst(lists->back - p);
  const Neighbours behind = neighbours_of(steps, lists->words, lists->back, lists->first_stereo);
  const Partner back = nearer_of(behind, roads->partner_weight[r]);
  const Partner front =
      nearer_of(neighbours_of(steps, lists->words, 0, lists->back), roads->partner_weight[r]);
  /* A back hit leads only if it has no partner; otherwise that partner does. */
  const vmask leads = is_hit(own, vand(live, vor(in_front, vnot(is_hit(front.row, live)))));
  const vint middle = steps + vto_int(0.5f * back.distance);
  const StereoPair stereo = find_stereo(roads, r, lists, middle, is_hit(back.row, in_front));
  const vfloat cost = vsquare(vto_float(middle)) * roads->x_weight[r] + stereo.cost +
                      vselect(in_front, back.cost, vsplat(MISSING_HIT_COST));
  found->front = (vint)((vuint)stereo.first << 16) | front.row;
  found->back = (vint)((vuint)back.row << 16) | stereo.second;
  found->front = viselect(in_front, (found->front & ~0xFFFF) | own, found->front);
  found->back = viselect(in_front, found->back, (vint)((vuint)own << 16) | stereo.second);
  const vmask good = vand(leads, vlt(cost, vsplat(MAX_COST)));
  return viselect(good, (vbits(cost) & ~0xFFFF) | viota(p), visplat(NO_CHOICE));
}

/* `front` and `back` have room for a cell for each word of the x layers. */
HOT void choose_hits(const Roads *roads, int r, const Lists *lists, int n_choices, int32_t *front,
                     int32_t *back) {
  const int n_words = lists->first_stereo - LIST_PADDING;
  vint best[MAX_CHOICES];
  UNROLL for (int k = 0; k < MAX_CHOICES; k++) best[k] = visplat(NO_CHOICE);
  FOR_CANDIDATES(p, 0, n_words) {
    HitWords found;
    vint key = complete_hits(roads, r, lists, p, &found);
    vistore(front + p, found.front, vfirst(n_words - p));
    vistore(back + p, found.back, vfirst(n_words - p));
    UNROLL for (int k = 0; k < n_choices; k++) {
      const vint worse = vimax(best[k], key);
      best[k] = vimin(best[k], key);
      key = worse;
    }
  }
  warp_sync();
  UNROLL for (int choice = 0; choice < n_choices; choice++) {
    const int32_t key = warp_min_int(best[0]);
    const vmask used = vieq(best[0], visplat(key));
    UNROLL for (int k = 1; k < n_choices; k++) best[k - 1] = viselect(used, best[k], best[k - 1]);
    best[n_choices - 1] = viselect(used, visplat(NO_CHOICE), best[n_choices - 1]);
    if (warp_lane() != 0) continue;
    roads->front[choice][r] = key == NO_CHOICE ? NO_HITS_WORD : front[key & 0xFFFF];
    roads->back[choice][r] = key == NO_CHOICE ? NO_HITS_WORD : back[key & 0xFFFF];
  }
  warp_sync();
}

/* Gives each of `n` roads its crowd, and its best `n_choices` sets of three or four hits. */
HOT void search_roads(Block *block, const UtHits *hits, const UtGeometry *geometry,
                      const Roads *roads, int n, int n_choices) {
  const int room = (int)hits->rows + UT_LAYERS * LIST_PADDING + LANES;
  const int n_warps = block_threads() / warp_threads(), warp = thread_index() / warp_threads();
  int32_t *words = SCRATCH(block, int32_t, n_warps * room) + warp * room;
  int32_t *found = SCRATCH(block, int32_t, n_warps * 2 * room) + warp * 2 * room;
  const float *dx_dy = geometry->layer_dx_dy;
  block_sync();
  FOR_WARPS(r, n) {
    Lists lists;
    lists.words = words;
    lists.back = list_hits(hits, dx_dy[0], roads, r, 0, words, 0);
    lists.first_stereo = list_hits(hits, dx_dy[3], roads, r, 3, words, lists.back);
    lists.second_stereo = list_hits(hits, dx_dy[1], roads, r, 1, words, lists.first_stereo);
    lists.end = list_hits(hits, dx_dy[2], roads, r, 2, words, lists.second_stereo);
    warp_sync();
    if (warp_lane() == 0) roads->crowd[r] = lists.end - UT_LAYERS * LIST_PADDING;
    choose_hits(roads, r, &lists, n_choices, found, found + room);
  }
  block_sync();
}
