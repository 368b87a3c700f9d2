/* The seeds that long tracks leave to downstream tracking. */
#pragma once

#include "device/model/long_tracks.h"
#include "device/model/ut.h"
#include "device/portable/block.h"

enum { FEWEST_SEED_HITS = 9, PROBE_STRIDE = 3, SHARED_PROBES = 2 };

/* Gives each seed a 1, or a 0 if it is on a long track. Every third of its first
 * hits tells that, since tracks that are no clones share hardly any. A long track that found no UT
 * hits does not count: it is often a downstream particle's seed, matched to a VELO track by chance.
 */
DEVICE void mark_free_seeds(Block *block, const SciFiSeeds *seeds, const SciFiHits *all_hits,
                            const LongTracks *all_long, const LongTrackUtHits *all_in_ut,
                            int32_t *is_free) {
  const LongTracks found = OF_EVENT(LongTracks, *all_long, block->event);
  const LongTrackUtHits in_ut = OF_EVENT(LongTrackUtHits, *all_in_ut, block->event);
  const int n_words = (int)OF_EVENT(SciFiHits, *all_hits, block->event).rows / 32 + 1;
  uint32_t *taken = SCRATCH(block, uint32_t, n_words);
  FOR_ITEMS(w, n_words) taken[w] = 0;
  block_sync();
  FOR_ITEMS(t, found.rows) {
    if (t < (int)in_ut.rows && in_ut.ut_hits[t][1] == NO_UT_HIT && in_ut.ut_hits[t][2] == NO_UT_HIT)
      continue;
    UNROLL for (int k = 0; k < FEWEST_SEED_HITS; k++) {
      atomic_or(&taken[found.hits[t][k] / 32], 1U << found.hits[t][k] % 32);
    }
  }
  block_sync();
  FOR_ITEMS(s, seeds->rows) {
    uint32_t shared = 0;
    UNROLL for (int k = 1; k < FEWEST_SEED_HITS; k += PROBE_STRIDE) {
      shared += taken[seeds->hits[s][k] / 32] >> seeds->hits[s][k] % 32 & 1;
    }
    is_free[s] = shared < SHARED_PROBES;
  }
  block_sync();
}
