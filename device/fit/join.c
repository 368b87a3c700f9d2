/* A long-lived particle leaves long tracks, downstream tracks or one of each, by where it decays.
 * In one table they make one list of candidates, and so one line. */
#include "device/model/downstream.h"
#include "device/model/fitted_tracks.h"
#include "device/model/muon.h"
#include "device/portable/block.h"

#define ALGORITHM join_tracks
#define HELP "Puts chosen long tracks, and then all downstream tracks, in one table."
#define SIGNATURE                                                               \
  INPUT(FittedTracks, long_tracks, "the long tracks")                           \
  INPUT(Selection, chosen, "those to take")                                     \
  INPUT(MuonIds, long_ids, "a row for each long track")                         \
  INPUT(DownstreamTracks, downstream_tracks, "the downstream tracks")           \
  INPUT(FittedTracks, downstream_fits, "a row for each of them")                \
  INPUT(MuonIds, seed_ids, "a row for each of the seeds that they are made of") \
  OUTPUT(FittedTracks, tracks, "the tracks of both kinds")                      \
  OUTPUT(MuonIds, ids, "a row for each of them")                                \
  OUTPUT(TrackOrigins, origins, "likewise")                                     \
  SAME_ROWS(chosen, long_tracks)                                                \
  SAME_ROWS(long_ids, long_tracks)                                              \
  SAME_ROWS(downstream_fits, downstream_tracks)                                 \
  ANY_ROWS(long_tracks)                                                         \
  ANY_ROWS(downstream_tracks)                                                   \
  ANY_ROWS(seed_ids)                                                            \
  ROW_NUMBERS(downstream_tracks.seed, seed_ids)                                 \
  ROW_NUMBERS(downstream_fits.pv, long_tracks.pv)                               \
  ROW_NUMBERS(tracks.pv, long_tracks.pv)                                        \
  ROW_NUMBERS(origins.long_track, long_tracks)                                  \
  ROW_NUMBERS(origins.downstream_track, downstream_tracks)
#include "stream/declare.h"

/* Returns their number, and lists them if `rows` is given. */
HOT int list_long_tracks(const Args *a, uint32_t event, int32_t *rows) {
  const Selection tracks = OF_EVENT(Selection, a->chosen, event);
  int count = 0;
  FOR_LANES_TOGETHER(t, tracks.rows) {
    const vmask valid = vfirst((int)tracks.rows - t);
    const Append at =
        block_append(vand(valid, vine(vload_u8(tracks.chosen + t, valid), visplat(0))), &count);
    if (rows) viappend(rows, viota(t), at);
  }
  return count;
}

DEVICE void count_joined(const Args *a, Block *block) {
  const uint32_t count = (uint32_t)list_long_tracks(a, block->event, NULL) +
                         OF_EVENT(DownstreamTracks, a->downstream_tracks, block->event).rows;
  if (thread_index() == 0) *COUNTS(a->tracks, block->event) = count;
}
KERNEL(count_joined, 64, 0)

#define COPY_CELL(type, name) to.name[t] = from.name[row];

HOT void copy_track(FittedTracks to, int t, FittedTracks from, int row) {
  FITTED_TRACKS(COPY_CELL, );
}

HOT void copy_id(MuonIds to, int t, MuonIds from, int row) { MUON_IDS(COPY_CELL, ); }

DEVICE void write_joined(const Args *a, Block *block) {
  const uint32_t event = block->event;
  const TrackOrigins origins = OF_EVENT(TrackOrigins, a->origins, event);
  if (origins.rows == 0) return;
  const FittedTracks tracks = OF_EVENT(FittedTracks, a->tracks, event);
  const MuonIds ids = OF_EVENT(MuonIds, a->ids, event);
  const int n_long = list_long_tracks(a, event, origins.long_track);
  block_sync();
  FOR_ITEMS(t, n_long) {
    const int row = origins.long_track[t];
    origins.downstream_track[t] = OF_OTHER_KIND;
    origins.is_downstream[t] = 0;
    copy_track(tracks, t, OF_EVENT(FittedTracks, a->long_tracks, event), row);
    copy_id(ids, t, OF_EVENT(MuonIds, a->long_ids, event), row);
  }
  const DownstreamTracks downstream = OF_EVENT(DownstreamTracks, a->downstream_tracks, event);
  FOR_ITEMS(row, downstream.rows) {
    const int t = n_long + row;
    origins.long_track[t] = OF_OTHER_KIND;
    origins.downstream_track[t] = row;
    origins.is_downstream[t] = 1;
    copy_track(tracks, t, OF_EVENT(FittedTracks, a->downstream_fits, event), row);
    copy_id(ids, t, OF_EVENT(MuonIds, a->seed_ids, event), downstream.seed[row]);
  }
}
KERNEL(write_joined, 32, 0)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->tracks);
  LAUNCH(step, count_joined, a);
  allocate_rows(step, &a->tracks);
  share_rows(step, &a->ids, &a->tracks);
  share_rows(step, &a->origins, &a->tracks);
  LAUNCH(step, write_joined, a);
}
