/* The dumps of tracks and vertices. */
#include "device/model/pv.h"
#include "main/output/dump/dump.h"

static void print_lhcbids(Buffer *text, const TrackSummary *track) {
  for (uint32_t h = 0; h < track->n_hits; h++)
    buffer_printf(text, h ? " %u" : "%u", track->lhcbids[h]);
}

static void print_velo_track(Buffer *text, const EventView *view, uint32_t row) {
  const TrackSummary track = summarise_velo_track(view, row);
  print_lhcbids(text, &track);
}

const DumpFile velo_tracks_dump = {"velo_tracks.csv", "lhcbids", VELO_TRACKS_TABLE,
                                   print_velo_track};

static void print_scifi_seed(Buffer *text, const EventView *view, uint32_t row) {
  const TrackSummary track = summarise_scifi_seed(view, row);
  print_lhcbids(text, &track);
}

const DumpFile scifi_seeds_dump = {"scifi_seeds.csv", "lhcbids", SCIFI_SEEDS_TABLE,
                                   print_scifi_seed};

static void print_with_momentum(Buffer *text, TrackSummary track) {
  buffer_printf(text, "%.9g,%.9g,%.9g,", track.p, track.pt, track.charge);
  print_lhcbids(text, &track);
}

static void print_long_track(Buffer *text, const EventView *view, uint32_t row) {
  print_with_momentum(text, summarise_long_track(view, row));
}

const DumpFile long_tracks_dump = {"long_tracks.csv", "p,pt,charge,lhcbids", LONG_TRACKS_TABLE,
                                   print_long_track};

static void print_downstream_track(Buffer *text, const EventView *view, uint32_t row) {
  print_with_momentum(text, summarise_downstream_track(view, row));
}

const DumpFile downstream_tracks_dump = {"downstream_tracks.csv", "p,pt,charge,lhcbids",
                                         DOWNSTREAM_TRACKS_TABLE, print_downstream_track};

static void print_pv(Buffer *text, const EventView *view, uint32_t row) {
  const PrimaryVertices pvs = VIEW(PrimaryVertices, view, PRIMARY_VERTICES_TABLE);
  buffer_printf(text, "%.9g,%.9g,%.9g,%d,%.9g,%.9g,%.9g", pvs.x[row], pvs.y[row], pvs.z[row],
                pvs.n_tracks[row], sqrtf(pvs.var_x[row]), sqrtf(pvs.var_y[row]),
                sqrtf(pvs.var_z[row]));
}

const DumpFile pvs_dump = {"pvs.csv", "x,y,z,n_tracks,sigma_x,sigma_y,sigma_z",
                           PRIMARY_VERTICES_TABLE, print_pv};
