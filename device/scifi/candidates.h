/* Fitted segments that may share hits, and the removal of the clones among them.
 *
 * Every candidate claims its hits with its key, and the lowest key gets a hit. A candidate that
 * loses more than a few is a clone, or a ghost made of better tracks' hits. */
#pragma once

#include "device/scifi/search.h"

typedef struct {
  Roads roads; /* the fitted segments; a key's index is the candidate's own */
  float *chi2;
  int32_t *hits;  /* for each layer in turn, `capacity` places in the map or NO_HIT */
  int32_t *owner; /* for each place in the map, the lowest key that claims it */
  int capacity;
} Candidates;

DEVICE Candidates candidates_allocate(Block *block, int capacity, int n_hits) {
  Candidates list;
  list.roads = roads_allocate(block, capacity);
  list.chi2 = SCRATCH(block, float, capacity);
  list.hits = SCRATCH(block, int32_t, SCIFI_LAYERS * capacity);
  list.owner = SCRATCH(block, int32_t, n_hits + SCIFI_HIT_GROUPS * NEAR_HITS);
  list.capacity = capacity;
  return list;
}

HOT int32_t *candidate_hits(const Candidates *list, int layer) {
  return list->hits + layer * list->capacity;
}

HOT void append_candidate(const Candidates *list, vint key, const Fit *fit, Append at) {
  append_road(&list->roads, key, fit->segment, at);
  vappend(list->chi2, fit->chi2, at);
  for (int l = 0; l < SCIFI_LAYERS; l++) viappend(candidate_hits(list, l), fit->hit[l], at);
}

DEVICE void claim_hits(const Candidates *list, int n, const HitMap *map) {
  const int n_places = zone_end(map, SCIFI_HIT_GROUPS - 1);
  FOR_LANES(i, n_places) vistore(list->owner + i, visplat(NO_KEY), vfirst(n_places - i));
  block_sync();
  const int sentinel = zone_end(map, 0);
  for (int l = 0; l < SCIFI_LAYERS; l++) {
    const int32_t *hits = candidate_hits(list, l);
    FOR_ITEMS(i, n) {
      const int hit = hits[i] == NO_HIT ? sentinel : hits[i];
      atomic_min((uint32_t *)&list->owner[hit], (uint32_t)list->roads.key[i]);
    }
  }
  block_sync();
}

/* After claim_hits(): how many hits candidates from `i` on have lost to better ones. */
HOT vint hits_lost(const Candidates *list, int i, vmask live) {
  const vint key = viload(list->roads.key + i, live);
  vint lost = visplat(0);
  for (int l = 0; l < SCIFI_LAYERS; l++) {
    const vint hit = viload(candidate_hits(list, l) + i, live);
    const vmask has_hit = vand(live, vine(hit, visplat(NO_HIT)));
    const vmask other = vand(has_hit, vine(vigather(list->owner, hit, has_hit), key));
    lost += viselect(other, visplat(1), visplat(0));
  }
  return lost;
}

/* Writes a candidate's rows of SciFiHits in order of z, then zeros, and returns their number. */
HOT uint8_t write_hits(const Candidates *list, int i, const HitMap *map, uint16_t *rows) {
  int n = 0;
  for (int l = 0; l < SCIFI_LAYERS; l++) rows[l] = 0;
  for (int l = 0; l < SCIFI_LAYERS; l++) {
    const int hit = candidate_hits(list, l)[i];
    rows[n] = hit == NO_HIT ? 0 : (uint16_t)map->row[max_int(hit, 0)];
    n += hit != NO_HIT;
  }
  return (uint8_t)n;
}
