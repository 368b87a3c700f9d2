/* Turns roads into seeds: fits the hits along each, and removes the clones.
 *
 * Every fitted road claims its hits with a key, and the lowest key gets a hit. A road that wins
 * too few is a clone, or a ghost made of better tracks' hits. */
#pragma once

#include "device/model/long_tracks.h"
#include "device/scifi/search.h"
#include "device/scifi/segment_fit.h"

enum { MIN_SEED_HITS = 8 }; /* that no other seed has */

#define SEED_MISS_COST 10.0f /* what a layer without a hit adds to the chi2 */
#define MAX_SEED_COST 62.0f

/* Above its cost, a claim has the number of harvests that may still follow. So it outranks those
 * left from earlier harvests, which need not be cleared. */
enum { MAX_HARVESTS = 4, HARVEST_SHIFT = 29 };

typedef struct {
  int n_hits;
  int32_t *owner; /* for each hit and for NO_HIT: TAKEN, or the lowest key to claim it */

  /* The candidates, whose segments and keys are in a search's slots. */
  int capacity;
  float *chi2;
  int32_t *hits; /* for each layer in turn, `capacity` rows of SciFiHits or NO_HIT */
} Harvest;

/* Like a Search, it is kept in scratch memory. */
DEVICE const Harvest *harvest_allocate(Block *block, int n_hits, int capacity) {
  Harvest *harvest = SCRATCH(block, Harvest, 1);
  int32_t *owner = SCRATCH(block, int32_t, n_hits + 1) + 1;
  int32_t *hits = SCRATCH(block, int32_t, SCIFI_LAYERS * capacity);
  float *chi2 = SCRATCH(block, float, capacity);
  const Harvest empty = {n_hits, owner, capacity, chi2, hits};
  if (thread_index() == 0) *harvest = empty;
  FOR_LANES(i, n_hits + 1) vistore(owner + NO_HIT + i, visplat(NO_KEY), vfirst(n_hits + 1 - i));
  block_sync();
  return harvest;
}

HOT void take_hit(int32_t *owner, const HitMap *map, int row) {
  atomic_min((uint32_t *)&owner[row], TAKEN);
  vacate_bin(map, row);
}

/* Marks a track's hits as taken. Repeating the last is quicker than a loop of varying length. */
HOT void take_hits(const Harvest *harvest, const HitMap *map, const uint16_t *rows, int n_hits) {
  UNROLL for (int k = 0; k < MAX_SCIFI_TRACK_HITS; k++)
      take_hit(harvest->owner, map, rows[min_int(k, n_hits - 1)]);
}

DEVICE void take_long_track_hits(const Harvest *harvest, const HitMap *map,
                                 const LongTracks *tracks) {
  FOR_ITEMS(t, tracks->rows) take_hits(harvest, map, tracks->hits[t], tracks->n_hits[t]);
  forget_loads();
  block_sync();
}

/* What seeds are ranked by. */
HOT vfloat seed_cost(vint n_hits, vfloat chi2) {
  return vfma(vto_float(SCIFI_LAYERS - n_hits), vsplat(SEED_MISS_COST), chi2);
}

HOT int32_t *candidate_hits(const Harvest *harvest, int layer) {
  return harvest->hits + (ptrdiff_t)layer * harvest->capacity;
}

DEVICE int fit_roads(const Harvest *harvest, const Search *search, int number, int n_roads,
                     int min_hits) {
  int count = 0;
  FOR_LANES_TOGETHER(i, n_roads) {
    const vmask live = vfirst(n_roads - i);
    const Fit fit =
        fit_road(&search->map, search->layers, load_road(&search->roads, i, live), live);
    const vfloat cost = seed_cost(fit.n_hits, fit.chi2);
    const vmask good = vand(vige(fit.n_hits, visplat(min_hits)), vlt(cost, vsplat(MAX_SEED_COST)));
    const Append at = block_append(vand(live, good), &count);
    const vint key = key_of(cost + 1, viota(i)); /* which must be above TAKEN */
    append_road(&search->slots, key | (MAX_HARVESTS - 1 - number) << HARVEST_SHIFT, fit.segment,
                at);
    vappend(harvest->chi2, fit.chi2, at);
    for (int l = 0; l < SCIFI_LAYERS; l++) viappend(candidate_hits(harvest, l), fit.hit[l], at);
  }
  return count;
}

DEVICE void claim_hits(const Harvest *harvest, const Search *search, int n) {
  block_sync();
  FOR_ITEMS(i, n) {
    const uint32_t key = (uint32_t)search->slots.key[i];
    UNROLL for (int l = 0; l < SCIFI_LAYERS; l++) {
      atomic_min((uint32_t *)&harvest->owner[candidate_hits(harvest, l)[i]], key);
    }
  }
  block_sync();
}

/* How many hits the candidates from `i` on have won. */
HOT vint hits_won(const Harvest *harvest, vint key, int i, vmask live) {
  vint won = visplat(0);
  for (int l = 0; l < SCIFI_LAYERS; l++) {
    const vint hit = viload(candidate_hits(harvest, l) + i, live);
    const vmask has_hit = vand(live, vine(hit, visplat(NO_HIT)));
    const vmask own = vand(has_hit, vieq(vigather(harvest->owner, hit, has_hit), key));
    won += viselect(own, visplat(1), visplat(0));
  }
  return won;
}

/* Writes a candidate's rows of SciFiHits in order of z, then zeros, and returns their number. */
HOT uint8_t write_hits(const Harvest *harvest, int candidate, uint16_t *rows) {
  int n = 0;
  UNROLL for (int l = 0; l < SCIFI_LAYERS; l++) rows[l] = 0;
  UNROLL for (int l = 0; l < SCIFI_LAYERS; l++) {
    const int hit = candidate_hits(harvest, l)[candidate];
    rows[n] = (uint16_t)max_int(hit, 0);
    n += hit != NO_HIT;
  }
  return (uint8_t)n;
}

/* Adds to an event's seeds those that the search's first `n_roads` roads give, and takes their
 * hits. An event's harvests are numbered from 0. `min_hits` counts shared ones too. */
DEVICE void harvest_roads(const Harvest *harvest, const Search *search, int number, int n_roads,
                          int min_hits, const SciFiSeeds *all_seeds, uint32_t event) {
  const int n = fit_roads(harvest, search, number, n_roads, min_hits);
  const int first = (int)COUNTS(*all_seeds, event)[0];
  int32_t *chosen = search->sieve.first;
  int n_chosen = 0;
  claim_hits(harvest, search, n);
  const SciFiSeeds seeds = OF_EVENT(SciFiSeeds, *all_seeds, event);
  FOR_LANES_TOGETHER(i, n) {
    const vmask live = vfirst(n - i);
    const vint own = hits_won(harvest, viload(search->slots.key + i, live), i, live);
    const Append at = block_append(vand(live, vige(own, visplat(MIN_SEED_HITS))), &n_chosen);
    const Segment s = lean(load_road(&search->slots, i, live), -search->dz_dy);
    vappend(seeds.x + first, s.x, at);
    vappend(seeds.y + first, s.y, at);
    vappend(seeds.tx + first, s.tx, at);
    vappend(seeds.ty + first, s.ty, at);
    vappend(seeds.bend + first, s.bend, at);
    vappend(seeds.chi2 + first, vload(harvest->chi2 + i, live), at);
    viappend(chosen, viota(i), at);
  }
  block_sync();
  FOR_ITEMS(i, n_chosen) {
    seeds.n_hits[first + i] = write_hits(harvest, chosen[i], seeds.hits[first + i]);
    UNROLL for (int l = 0; l < SCIFI_LAYERS; l++)
        take_hit(harvest->owner, &search->map, candidate_hits(harvest, l)[chosen[i]]);
  }
  forget_loads();
  block_sync();
  if (thread_index() == 0) seeds.counts[0] = (uint32_t)(first + n_chosen);
  block_sync();
}
