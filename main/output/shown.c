#include "main/output/shown.h"

#include "device/model/downstream.h"
#include "device/model/long_tracks.h"
#include "device/model/scifi.h"
#include "device/model/ut.h"
#include "device/model/velo.h"

/* Forward tracking makes only the few seeds that an earlier table lacks, so it shows that one. */
EventView shown_view(const Results *results, uint32_t event, const char *type) {
  const Sequence *sequence = results->sequence;
  int table = sequence_shown(sequence, type);
  if (table != NO_TABLE && !sequence->tables[table].shown && strcmp(type, "SciFiSeeds") == 0) {
    const int earlier = sequence_upstream(sequence, sequence->tables[table].node, type);
    if (earlier != NO_TABLE) table = earlier;
  }
  return (EventView){results, event, table};
}

EventView view_beside(EventView view, const char *type) {
  view.table = sequence_same_rows(view.results->sequence, view.table, type);
  return view;
}

EventView view_numbered(EventView view, const char *column, const char *type) {
  view.table = sequence_numbered(view.results->sequence, view.table, column);
  return view_beside(view, type);
}

uint32_t view_rows(EventView view) {
  if (view.table == NO_TABLE) return 0;
  const Table *table = &view.results->tables[view.table];
  const uint32_t *offsets = table->offsets + (size_t)view.event * table->groups;
  return offsets[table->groups] - offsets[0];
}

static void add_hits(TrackSummary *track, const int32_t *lhcbids, const uint16_t *hits, int count) {
  for (int h = 0; h < count; h++) track->lhcbids[track->n_hits++] = (uint32_t)lhcbids[hits[h]];
}

/* `hits` is a row of the view's column `ut_hits`. */
static void add_ut_hits(TrackSummary *track, EventView view, const uint16_t *hits) {
  const EventView ut = view_numbered(view, "ut_hits", "UtHits");
  for (int layer = 0; layer < UT_LAYERS; layer++)
    add_hits(track, VIEW(UtHits, ut).lhcbid, &hits[layer], hits[layer] != NO_UT_HIT);
}

/* Likewise of its column `hits`. */
static void add_scifi_hits(TrackSummary *track, EventView view, const uint16_t *hits, int count) {
  const EventView scifi = view_numbered(view, "hits", "SciFiHits");
  add_hits(track, VIEW(SciFiHits, scifi).lhcbid, hits, count);
}

static void set_momentum(TrackSummary *track, float q_over_p, float tx, float ty) {
  const float slope2 = tx * tx + ty * ty;
  track->p = 1 / fabsf(q_over_p);
  track->pt = track->p * sqrtf(slope2 / (1 + slope2));
  track->charge = q_over_p < 0 ? -1 : 1;
}

TrackSummary summarise_velo_track(EventView view, uint32_t row) {
  const VeloTracks tracks = VIEW(VeloTracks, view);
  const EventView velo = view_numbered(view, "hits", "VeloHits");
  TrackSummary track = {0};
  add_hits(&track, VIEW(VeloHits, velo).lhcbid, tracks.hits[row], tracks.n_hits[row]);
  return track;
}

TrackSummary summarise_scifi_seed(EventView view, uint32_t row) {
  const SciFiSeeds seeds = VIEW(SciFiSeeds, view);
  TrackSummary track = {0};
  add_scifi_hits(&track, view, seeds.hits[row], seeds.n_hits[row]);
  return track;
}

TrackSummary summarise_long_track(EventView view, uint32_t row) {
  const LongTracks tracks = VIEW(LongTracks, view);
  const uint32_t velo_row = (uint32_t)tracks.velo_track[row];
  const EventView velo = view_numbered(view, "velo_track", "VeloStates");
  const EventView ut = view_beside(view, "LongTrackUtHits");
  TrackSummary track = summarise_velo_track(view_beside(velo, "VeloTracks"), velo_row);
  if (row < view_rows(ut)) add_ut_hits(&track, ut, VIEW(LongTrackUtHits, ut).ut_hits[row]);
  add_scifi_hits(&track, view, tracks.hits[row], tracks.n_hits[row]);
  const VeloStates states = VIEW(VeloStates, velo);
  set_momentum(&track, tracks.q_over_p[row], states.tx[velo_row], states.ty[velo_row]);
  return track;
}

TrackSummary summarise_downstream_track(EventView view, uint32_t row) {
  const DownstreamTracks tracks = VIEW(DownstreamTracks, view);
  const EventView scifi = view_numbered(view, "seed", "SciFiSeeds");
  const SciFiSeeds seeds = VIEW(SciFiSeeds, scifi);
  TrackSummary track = {0};
  add_ut_hits(&track, view, tracks.ut_hits[row]);
  add_scifi_hits(&track, scifi, seeds.hits[tracks.seed[row]], seeds.n_hits[tracks.seed[row]]);
  set_momentum(&track, tracks.q_over_p[row], tracks.tx[row], tracks.ty[row]);
  return track;
}
