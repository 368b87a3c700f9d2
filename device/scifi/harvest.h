/* Turns roads into seeds: fits the hits along each, and removes the clones.
 *
 * Every fitted road claims its hits with a key, and the lowest key gets a hit. A road that loses
 * more than a few is a clone, or a ghost made of better tracks' hits. */
#pragma once

#include "device/scifi/search.h"

enum { MIN_SEED_HITS = 9, MAX_LOST_HITS = 2, MIN_OWN_HITS = MIN_SEED_HITS - MAX_LOST_HITS };

typedef struct {
  SciFiSeeds seeds;
  int n_seeds;
  int32_t *taken; /* for each row of SciFiHits, whether a track has it */

  /* The candidates, whose segments and keys are in a search's slots. */
  int capacity;
  float *chi2;
  int32_t *hits; /* for each layer in turn, `capacity` places in the map or NO_HIT */
} Harvest;

DEVICE Harvest harvest_allocate(Block *block, SciFiSeeds seeds, int n_hits, int capacity) {
  Harvest harvest;
  harvest.seeds = seeds;
  harvest.n_seeds = 0;
  harvest.taken = SCRATCH(block, int32_t, n_hits);
  harvest.capacity = capacity;
  harvest.chi2 = SCRATCH(block, float, capacity);
  harvest.hits = SCRATCH(block, int32_t, SCIFI_LAYERS * capacity);
  FOR_LANES(i, n_hits) vistore(harvest.taken + i, visplat(0), vfirst(n_hits - i));
  block_sync();
  return harvest;
}

/* Marks as taken the hits of some tracks, given by their columns. */
DEVICE void take_track_hits(const Harvest *harvest, uint16_t (*hits)[MAX_SCIFI_TRACK_HITS],
                            const uint8_t *n_hits, int n_tracks) {
  FOR_ITEMS(t, n_tracks) {
    const int last = n_hits[t] - 1; /* taking it again is quicker than a loop of varying length */
    UNROLL for (int k = 0; k < MAX_SCIFI_TRACK_HITS; k++) {
      atomic_or((uint32_t *)&harvest->taken[hits[t][min_int(k, last)]], 1);
    }
  }
  block_sync();
}

HOT int32_t *candidate_hits(const Harvest *harvest, int layer) {
  return harvest->hits + (ptrdiff_t)layer * harvest->capacity;
}

DEVICE int fit_roads(const Harvest *harvest, const Search *search, int n_roads, int min_hits,
                     float max_cost) {
  int count = 0;
  FOR_LANES_TOGETHER(i, n_roads) {
    const vmask live = vfirst(n_roads - i);
    const Fit fit =
        fit_road(&search->map, search->geometry, load_road(&search->roads, i, live), live);
    const vfloat cost = vfma(vto_float(SCIFI_LAYERS - fit.n_hits), vsplat(10), fit.chi2);
    const vmask good = vand(vige(fit.n_hits, visplat(min_hits)), vlt(cost, vsplat(max_cost)));
    const Append at = block_append(vand(live, good), &count);
    append_road(&search->slots, key_of(cost, viota(i)), fit.segment, at);
    vappend(harvest->chi2, fit.chi2, at);
    for (int l = 0; l < SCIFI_LAYERS; l++) viappend(candidate_hits(harvest, l), fit.hit[l], at);
  }
  return count;
}

/* Leaves in the map's spare words the lowest key that claims each hit. */
DEVICE void claim_hits(const Harvest *harvest, const Search *search, int n) {
  const int n_places = zone_end(&search->map, SCIFI_HIT_GROUPS - 1) + 1;
  FOR_LANES(i, n_places) vistore(search->map.spare + i, visplat(NO_KEY), vfirst(n_places - i));
  block_sync();
  FOR_ITEMS(i, n) {
    const uint32_t key = (uint32_t)search->slots.key[i];
    UNROLL for (int l = 0; l < SCIFI_LAYERS; l++) {
      const int hit = candidate_hits(harvest, l)[i];
      atomic_min((uint32_t *)&search->map.spare[hit == NO_HIT ? n_places - 1 : hit], key);
    }
  }
  block_sync();
}

/* How many hits the candidates from `i` on have lost to better ones. */
HOT vint hits_lost(const Harvest *harvest, const Search *search, vint key, int i, vmask live) {
  vint lost = visplat(0);
  for (int l = 0; l < SCIFI_LAYERS; l++) {
    const vint hit = viload(candidate_hits(harvest, l) + i, live);
    const vmask has_hit = vand(live, vine(hit, visplat(NO_HIT)));
    const vmask other = vand(has_hit, vine(vigather(search->map.spare, hit, has_hit), key));
    lost += viselect(other, visplat(1), visplat(0));
  }
  return lost;
}

/* Writes a candidate's rows of SciFiHits in order of z, then zeros, and returns their number. */
HOT uint8_t write_hits(const Harvest *harvest, const HitMap *map, int candidate, uint16_t *rows) {
  int n = 0;
  UNROLL for (int l = 0; l < SCIFI_LAYERS; l++) rows[l] = 0;
  UNROLL for (int l = 0; l < SCIFI_LAYERS; l++) {
    const int hit = candidate_hits(harvest, l)[candidate];
    rows[n] = (uint16_t)(map->row[max_int(hit, 0)] & (hit == NO_HIT ? 0 : 0xFFFF));
    n += hit != NO_HIT;
  }
  return (uint8_t)n;
}

/* Adds the seeds that the search's first `n_roads` roads give, and takes their hits. `min_hits`
 * is at least MIN_SEED_HITS. */
DEVICE void harvest_roads(Harvest *harvest, const Search *search, int n_roads, int min_hits,
                          float max_cost) {
  const SciFiSeeds *seeds = &harvest->seeds;
  const int n = fit_roads(harvest, search, n_roads, min_hits, max_cost), first = harvest->n_seeds;
  int32_t *chosen = search->sieve.first;
  int n_chosen = 0;
  claim_hits(harvest, search, n);
  FOR_LANES_TOGETHER(i, n) {
    const vmask live = vfirst(n - i);
    const vint lost = hits_lost(harvest, search, viload(search->slots.key + i, live), i, live);
    const Append at = block_append(vand(live, vile(lost, visplat(MAX_LOST_HITS))), &n_chosen);
    const Segment s = lean(load_road(&search->slots, i, live), -layer_lean(search->geometry));
    vappend(seeds->x + first, s.x, at);
    vappend(seeds->y + first, s.y, at);
    vappend(seeds->tx + first, s.tx, at);
    vappend(seeds->ty + first, s.ty, at);
    vappend(seeds->bend + first, s.bend, at);
    vappend(seeds->chi2 + first, vload(harvest->chi2 + i, live), at);
    viappend(chosen, viota(i), at);
  }
  block_sync();
  FOR_ITEMS(i, n_chosen) {
    seeds->n_hits[first + i] = write_hits(harvest, &search->map, chosen[i], seeds->hits[first + i]);
  }
  take_track_hits(harvest, seeds->hits + first, seeds->n_hits + first, n_chosen);
  harvest->n_seeds += n_chosen;
}
