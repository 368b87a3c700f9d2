/* Looks up the UT strips of long tracks for `track_fit`, which so needs no geometry of the UT, and
 * also serves a detector without one. */
#include "device/model/track_strips.h"
#include "device/model/ut.h"

#define ALGORITHM track_strips
#define HELP "Gives the places of each long track's UT hits, for its fit."
#define SIGNATURE                                           \
  INPUT(UtHits, hits, "the hits")                           \
  INPUT(LongTrackUtHits, track_hits, "those of each track") \
  CONDITION(UtGeometry, geometry)                           \
  OUTPUT(TrackStrips, strips, "a row for each track")
#include "stream/declare.h"

DEVICE void look_up_strips(const Args *a, Block *block) {
  const UtHits hits = OF_EVENT(UtHits, a->hits, block->event);
  const LongTrackUtHits tracks = OF_EVENT(LongTrackUtHits, a->track_hits, block->event);
  const TrackStrips strips = OF_EVENT(TrackStrips, a->strips, block->event);
  UNROLL for (int layer = 0; layer < UT_LAYERS; layer++) {
    const StripColumns out = strips_in(&strips, layer);
    const float dx_dy = a->geometry->layer_dx_dy[layer];
    FOR_ITEMS(t, tracks.rows) {
      const uint32_t h = tracks.ut_hits[t][layer];
      const bool found = h != NO_UT_HIT;
      out.x[t] = found ? hits.x[h] : 0;
      out.z[t] = found ? hits.z[h] : 0;
      out.dx_dy[t] = found ? dx_dy : 0;
    }
  }
}
KERNEL(look_up_strips, 64, 0)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->strips, &a->track_hits);
  LAUNCH(step, look_up_strips, a);
}
