/* LHCb's rule: a track matches a particle that has 70% of its VELO hits and 70% of its SciFi hits.
 * A track that is not full (3 hits in both) may also have at most one foreign UT hit. */
#include "host/checker/matching.h"

#include <stdlib.h>

enum { FEWEST_JUDGED_HITS = 3 };

/* A hit can belong to several particles. The links of hits with one hash form a chain. Links are
 * numbered from 1, and 0 ends a chain. */
typedef struct {
  uint32_t lhcbid, particle, next;
} Link;

enum { CHAIN_BITS = 15 }; /* a usual event has 12,000 links */

static uint32_t *chain_of(const Matcher *matcher, uint32_t lhcbid) {
  const uint32_t golden_ratio = 0x9E3779B1;
  return (uint32_t *)matcher->chains.data + (lhcbid * golden_ratio >> (32 - CHAIN_BITS));
}

static int compare(uint32_t a, uint32_t b) { return (a > b) - (a < b); }

static int by_particle(const void *a, const void *b) {
  return compare(((const Match *)a)->particle, ((const Match *)b)->particle);
}

bool matcher_begin_event(Matcher *matcher, const Truth *truth) {
  matcher->truth = truth;
  buffer_resize(&matcher->links, 0);
  const size_t size = sizeof(uint32_t) << CHAIN_BITS;
  memset(buffer_resize(&matcher->chains, size), 0, size);
  for (uint32_t p = 0; p < truth->n_particles; p++)
    for (size_t detector = 0; detector < TRUTH_DETECTORS; detector++)
      for (uint32_t h = 0; h < truth->particles[p].n_hits[detector]; h++) {
        const uint32_t lhcbid = truth->particles[p].hits[detector][h];
        if (tracker_of(lhcbid) != detector) return false;
        uint32_t *chain = chain_of(matcher, lhcbid);
        buffer_append(&matcher->links, &(Link){lhcbid, p, *chain}, sizeof(Link));
        *chain = (uint32_t)(matcher->links.size / sizeof(Link));
      }
  return true;
}

static Match *candidate_for(Buffer *candidates, uint32_t particle) {
  Match *list = (Match *)candidates->data;
  for (size_t i = 0; i < candidates->size / sizeof *list; i++)
    if (list[i].particle == particle) return &list[i];
  Match *added = buffer_extend(candidates, sizeof *added);
  *added = (Match){.particle = particle};
  return added;
}

static void credit_hit(Matcher *matcher, uint32_t lhcbid, size_t detector) {
  const Link *links = (const Link *)matcher->links.data;
  for (uint32_t at = *chain_of(matcher, lhcbid); at; at = links[at - 1].next) {
    if (links[at - 1].lhcbid != lhcbid) continue;
    Match *match = candidate_for(&matcher->matches, links[at - 1].particle);
    match->shared[detector] = ++match->own[detector];
  }
}

/* A particle that decays or interacts on its way leaves one track with its daughter. */
static void join_mothers(const Truth *truth, Match *candidates, size_t count,
                         const uint32_t n_hits[TRUTH_DETECTORS]) {
  for (Match *daughter = candidates; daughter < candidates + count; daughter++)
    for (Match *mother = candidates; mother < candidates + count; mother++) {
      if (mother == daughter || !daughter->shared[TRUTH_SCIFI] || !mother->shared[TRUTH_VELO] ||
          truth->particles[daughter->particle].mother_key != truth->particles[mother->particle].key)
        continue;
      for (size_t detector = 0; detector < TRUTH_DETECTORS; detector++) {
        const uint32_t sum = daughter->shared[detector] + mother->shared[detector];
        daughter->shared[detector] = mother->shared[detector] =
            sum < n_hits[detector] ? sum : n_hits[detector];
      }
    }
}

static bool has_most(uint32_t shared, uint32_t n_hits) {
  return n_hits < FEWEST_JUDGED_HITS || 10 * shared >= 7 * n_hits;
}

const Match *matcher_match(Matcher *matcher, const CheckedTrack *track, size_t *count) {
  buffer_resize(&matcher->matches, 0);
  uint32_t n_hits[TRUTH_DETECTORS] = {0};
  for (uint32_t h = 0; h < track->n_hits; h++) {
    const TruthDetector detector = tracker_of(track->lhcbids[h]);
    if (detector == TRUTH_DETECTORS) continue;
    n_hits[detector]++;
    credit_hit(matcher, track->lhcbids[h], detector);
  }

  Match *candidates = (Match *)matcher->matches.data;
  const size_t n_candidates = matcher->matches.size / sizeof *candidates;
  qsort(candidates, n_candidates, sizeof *candidates, by_particle);
  const bool full =
      n_hits[TRUTH_VELO] >= FEWEST_JUDGED_HITS && n_hits[TRUTH_SCIFI] >= FEWEST_JUDGED_HITS;
  if (full) join_mothers(matcher->truth, candidates, n_candidates, n_hits);

  *count = 0;
  for (size_t i = 0; i < n_candidates; i++) {
    Match match = candidates[i];
    if (!has_most(match.shared[TRUTH_VELO], n_hits[TRUTH_VELO]) ||
        !has_most(match.shared[TRUTH_SCIFI], n_hits[TRUTH_SCIFI]) ||
        (!full && match.shared[TRUTH_UT] + 1 < n_hits[TRUTH_UT]))
      continue;
    match.purity =
        (double)(match.shared[TRUTH_VELO] + match.shared[TRUTH_UT] + match.shared[TRUTH_SCIFI]) /
        (n_hits[TRUTH_VELO] + n_hits[TRUTH_UT] + n_hits[TRUTH_SCIFI]);
    candidates[(*count)++] = match;
  }
  return candidates;
}

void matcher_free(Matcher *matcher) {
  buffer_free(&matcher->links);
  buffer_free(&matcher->chains);
  buffer_free(&matcher->matches);
}
