/* The dumps of hits, tracks and vertices. */
#include "device/model/calo.h"
#include "device/model/muon.h"
#include "device/model/plume.h"
#include "device/model/pv.h"
#include "device/model/scifi.h"
#include "device/model/scifi_geometry.h"
#include "device/model/ut.h"
#include "device/model/velo.h"
#include "main/output/dump/dump.h"

static void print_velo_hit(Buffer *text, EventView view, uint32_t row) {
  const VeloHits hits = VIEW(VeloHits, view);
  buffer_printf(text, "%u,%.9g,%.9g,%.9g", (uint32_t)hits.lhcbid[row], hits.x[row], hits.y[row],
                hits.z[row]);
}

/* A hit holds only its x. The rest of the fibre follows from that and from its mat. */
static void print_scifi_hit(Buffer *text, EventView view, uint32_t row) {
  const SciFiHits hits = VIEW(SciFiHits, view);
  const SciFiGeometry *geometry = condition_of(view.results->conditions, "SciFiGeometry");
  const uint32_t lhcbid = (uint32_t)hits.lhcbid[row];
  const SciFiMat *mat = &geometry->mats[scifi_mat_slot(lhcbid - SCIFI_LHCBID_TAG)];
  const float u = (hits.x[row] - mat->x0) / mat->dx_du;
  const float y_mirror = mat->y_mirror + u * mat->dy_du, y_far = y_mirror + mat->height;
  buffer_printf(text, "%u,%.9g,%.9g,%.9g,%.9g,%.9g", lhcbid, hits.x[row], mat->z0 + u * mat->dz_du,
                mat->dx_dy, min_float(y_mirror, y_far), max_float(y_mirror, y_far));
}

static void print_ut_hit(Buffer *text, EventView view, uint32_t row) {
  const UtHits hits = VIEW(UtHits, view);
  const UtGeometry *geometry = condition_of(view.results->conditions, "UtGeometry");
  const UtSector *sector = &geometry->sectors[hits.sector[row]];
  const float y = hits.y[row], turn = sector->dx_dy - geometry->layer_dx_dy[sector->layer];
  buffer_printf(text, "%u,%.9g,%.9g,%.9g,%.9g,%.9g,%.9g", (uint32_t)hits.lhcbid[row],
                y - sector->height / 2, y + sector->height / 2, hits.z[row], hits.x[row] - turn * y,
                sector->dx_dy, 12 / (sector->pitch * sector->pitch));
}

static void print_muon_hit(Buffer *text, EventView view, uint32_t row) {
  const MuonHits hits = VIEW(MuonHits, view);
  buffer_printf(text, "%u,%u,%.9g,%.9g,%.9g,%.9g,%.9g,%d,%d", hits.tile[row],
                muon_zone(hits.tile[row]) / MUON_REGIONS, hits.x[row], hits.dx[row], hits.y[row],
                hits.dy[row], hits.z[row], hits.time[row], hits.uncrossed[row]);
}

static void print_ecal_digit(Buffer *text, EventView view, uint32_t row) {
  const int adc = VIEW(EcalDigits, view).adc[row];
  buffer_printf(text, "%u,", row);
  if (adc != ECAL_ABSENT) buffer_printf(text, "%d", adc);
}

static void print_plume_channel(Buffer *text, EventView view, uint32_t row) {
  const PlumeChannels channels = VIEW(PlumeChannels, view);
  buffer_printf(text, "%d,%u,%.9g,%d", (int)row >= GROUP_START(channels, 1),
                row % PLUME_BOARD_CHANNELS, channels.adc[row], channels.over_threshold[row]);
}

static void print_lhcbids(Buffer *text, const TrackSummary *track) {
  for (uint32_t h = 0; h < track->n_hits; h++)
    buffer_printf(text, h ? " %u" : "%u", track->lhcbids[h]);
}

static void print_velo_track(Buffer *text, EventView view, uint32_t row) {
  const TrackSummary track = summarise_velo_track(view, row);
  print_lhcbids(text, &track);
}

static void print_scifi_seed(Buffer *text, EventView view, uint32_t row) {
  const TrackSummary track = summarise_scifi_seed(view, row);
  print_lhcbids(text, &track);
}

static void print_with_momentum(Buffer *text, TrackSummary track) {
  buffer_printf(text, "%.9g,%.9g,%.9g,", track.p, track.pt, track.charge);
  print_lhcbids(text, &track);
}

static void print_long_track(Buffer *text, EventView view, uint32_t row) {
  print_with_momentum(text, summarise_long_track(view, row));
}

static void print_downstream_track(Buffer *text, EventView view, uint32_t row) {
  print_with_momentum(text, summarise_downstream_track(view, row));
}

static void print_pv(Buffer *text, EventView view, uint32_t row) {
  const PrimaryVertices pvs = VIEW(PrimaryVertices, view);
  buffer_printf(text, "%.9g,%.9g,%.9g,%d,%.9g,%.9g,%.9g", pvs.x[row], pvs.y[row], pvs.z[row],
                pvs.n_tracks[row], sqrtf(pvs.var_x[row]), sqrtf(pvs.var_y[row]),
                sqrtf(pvs.var_z[row]));
}

const DumpFile object_files[OBJECT_FILES] = {
    {"velo_hits.csv", "lhcbid,x,y,z", "VeloHits", print_velo_hit},
    {"ut_hits.csv", "lhcbid,y_begin,y_end,z_at_y0,x_at_y0,dxdy,weight", "UtHits", print_ut_hit},
    {"scifi_hits.csv", "lhcbid,x0,z0,dxdy,y_min,y_max", "SciFiHits", print_scifi_hit},
    {"velo_tracks.csv", "lhcbids", "VeloTracks", print_velo_track},
    {"scifi_seeds.csv", "lhcbids", "SciFiSeeds", print_scifi_seed},
    {"long_tracks.csv", "p,pt,charge,lhcbids", "LongTracks", print_long_track},
    {"downstream_tracks.csv", "p,pt,charge,lhcbids", "DownstreamTracks", print_downstream_track},
    {"pvs.csv", "x,y,z,n_tracks,sigma_x,sigma_y,sigma_z", "PrimaryVertices", print_pv},
    {"muon_hits.csv", "tile,station,x,dx,y,dy,z,time,uncrossed", "MuonHits", print_muon_hit},
    {"ecal_digits.csv", "index,adc", "EcalDigits", print_ecal_digit},
    {"plume_channels.csv", "board,channel,adc,over_threshold", "PlumeChannels",
     print_plume_channel},
};
