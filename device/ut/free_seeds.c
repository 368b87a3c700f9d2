#include "device/ut/free_seeds.h"

#include "device/model/flight.h"

#define ALGORITHM free_seeds
#define HELP "Chooses the fast SciFi seeds that are on no long track."
#define SIGNATURE                                                              \
  INPUT(SciFiSeeds, seeds, "the seeds")                                        \
  INPUT(SciFiHits, scifi_hits, "the hits of the seeds and of the long tracks") \
  INPUT(LongTracks, long_tracks, "tracks whose seeds are left out")            \
  INPUT(LongTrackUtHits, long_track_hits, "unless they have none of these")    \
  OUTPUT(Selection, chosen, "a row for each seed")                             \
  SAME_ROWS(long_track_hits, long_tracks)                                      \
  PROPERTY(float, min_p_mev, 4200, 0, 5e4, "MeV",                              \
           "if the track came from the origin; lower costs time")
#include "stream/declare.h"

DEVICE void choose_seeds(const Args *a, Block *block) {
  const SciFiSeeds seeds = OF_EVENT(SciFiSeeds, a->seeds, block->event);
  const Selection out = OF_EVENT(Selection, a->chosen, block->event);
  int32_t *is_free = SCRATCH(block, int32_t, seeds.rows);
  mark_free_seeds(block, &seeds, &a->scifi_hits, &a->long_tracks, &a->long_track_hits, is_free);
  FOR_LANES(s, seeds.rows) {
    const vmask live = vfirst((int)seeds.rows - s);
    const vfloat p = seed_momentum(seed_kick(vload(seeds.x + s, live), vload(seeds.tx + s, live)));
    const vmask fast = vge(p, vsplat(a->min_p_mev));
    vstore_u8(out.chosen + s, viselect(fast, viload(is_free + s, live), visplat(0)), live);
  }
}
KERNEL(choose_seeds, 128, 4)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->chosen, &a->seeds);
  LAUNCH(step, choose_seeds, a);
}
