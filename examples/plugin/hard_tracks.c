/* Lists the tracks above a transverse momentum. It counts first and writes later. */
#include "device/model/fitted_tracks.h"

#define HARD_TRACKS(COLUMN, ARRAY) COLUMN(int32_t, track) COLUMN(float, pt)
TABLE(HardTracks, HARD_TRACKS, 1)

#define ALGORITHM hard_tracks
#define HELP "Lists the tracks above a transverse momentum."
#define SIGNATURE                                 \
  INPUT(FittedTracks, tracks, "the tracks")       \
  OUTPUT(HardTracks, hard, "those above the cut") \
  ROW_NUMBERS(hard.track, tracks)                 \
  PROPERTY(float, min_pt_mev, 2000, 0, 1e6f, "MeV", "the cut")
#include "stream/declare.h"

/* Returns their number, and lists them if `out` is given. */
DEVICE int search(const Args *a, uint32_t event, const HardTracks *out) {
  const FittedTracks tracks = OF_EVENT(FittedTracks, a->tracks, event);
  int count = 0;
  FOR_LANES_TOGETHER(t, tracks.rows) {
    const vmask valid = vfirst((int)tracks.rows - t);
    const vfloat pt = vload(tracks.pt + t, valid);
    const Append at = block_append(vand(valid, vgt(pt, vsplat(a->min_pt_mev))), &count);
    if (!out) continue;
    viappend(out->track, viota(t), at);
    vappend(out->pt, pt, at);
  }
  return count;
}

DEVICE void count_tracks(const Args *a, Block *block) {
  const int count = search(a, block->event, NULL);
  if (thread_index() == 0) *COUNTS(a->hard, block->event) = (uint32_t)count;
}
KERNEL(count_tracks, 64, 0)

DEVICE void list_tracks(const Args *a, Block *block) {
  const HardTracks hard = OF_EVENT(HardTracks, a->hard, block->event);
  search(a, block->event, &hard);
}
KERNEL(list_tracks, 64, 0)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->hard);
  LAUNCH(step, count_tracks, a);
  allocate_rows(step, &a->hard);
  LAUNCH(step, list_tracks, a);
}
