/* Sorts tracks by the half of the VELO that measured them. Where the halves overlap a track may
 * have hits in both, and then belongs to neither. */
#include "device/model/velo.h"
#include "device/model/velo_geometry.h"

#define ALGORITHM velo_halves
#define HELP "Chooses the VELO tracks whose hits are all in one half."
#define SIGNATURE                                                      \
  INPUT(VeloHits, hits, "the hits")                                    \
  INPUT(VeloTracks, tracks, "the tracks")                              \
  OUTPUT(Selection, side_a, "those in the odd modules, at positive x") \
  OUTPUT(Selection, side_c, "those in the even modules, at negative x")
#include "stream/declare.h"

HOT int module_of(int32_t lhcbid) { return (lhcbid >> 18 & 0xFF) / VELO_MODULE_SENSORS; }

DEVICE void sort_tracks(const Args *a, Block *block) {
  const VeloHits hits = OF_EVENT(VeloHits, a->hits, block->event);
  const VeloTracks tracks = OF_EVENT(VeloTracks, a->tracks, block->event);
  FOR_ITEMS(t, tracks.rows) {
    int in_a = 0;
    for (int h = 0; h < tracks.n_hits[t]; h++)
      in_a += module_of(hits.lhcbid[tracks.hits[t][h]]) % 2;
    OF_EVENT(Selection, a->side_a, block->event).chosen[t] = in_a == tracks.n_hits[t];
    OF_EVENT(Selection, a->side_c, block->event).chosen[t] = in_a == 0;
  }
}
KERNEL(sort_tracks, 128, 0)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->side_a, &a->tracks);
  share_rows(step, &a->side_c, &a->tracks);
  LAUNCH(step, sort_tracks, a);
}
