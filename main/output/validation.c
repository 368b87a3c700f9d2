#include "main/output/validation.h"

#include "device/model/calo.h"
#include "device/model/fitted_tracks.h"
#include "device/model/muon.h"
#include "device/model/pv.h"

enum { ODIN_VELO_OPEN = 1 << 0 };

static const struct {
  CheckedKind kind;
  const char *type;
  TrackSummary (*summarise)(EventView view, uint32_t row);
} track_kinds[] = {
    {CHECKED_VELO, "VeloTracks", summarise_velo_track},
    {CHECKED_SEEDS, "SciFiSeeds", summarise_scifi_seed},
    {CHECKED_LONG, "LongTracks", summarise_long_track},
    {CHECKED_DOWNSTREAM, "DownstreamTracks", summarise_downstream_track},
};

static CheckedState fitted_state(EventView view, uint32_t t) {
  const FittedTracks fit = VIEW(FittedTracks, view);
  return (CheckedState){fit.z[t],
                        fit.x[t],
                        fit.y[t],
                        fit.tx[t],
                        fit.ty[t],
                        fit.var_x[t],
                        fit.var_y[t],
                        fit.var_tx[t],
                        fit.var_ty[t],
                        fit.var_q_over_p[t],
                        max_float(fit.ip[t], 0)};
}

static void add_fits_and_identities(EventView view, CheckedTrack *tracks, CheckedEvent *checked) {
  const EventView fits = view_beside(view, "FittedTracks");
  const EventView muons = view_beside(view, "MuonIds"),
                  electrons = view_beside(view, "ElectronIds");
  checked->muon_id_ran = muons.table != NO_TABLE;
  checked->electron_id_ran = electrons.table != NO_TABLE;
  for (uint32_t t = 0; t < view_rows(fits); t++) {
    const FittedTracks fit = VIEW(FittedTracks, fits);
    tracks[t].p = fit.p[t];
    tracks[t].pt = fit.pt[t];
    tracks[t].charge = fit.charge[t] < 0 ? -1 : 1;
    tracks[t].has_state = true;
    tracks[t].state = fitted_state(fits, t);
  }
  for (uint32_t t = 0; t < view_rows(muons); t++)
    tracks[t].is_muon = VIEW(MuonIds, muons).is_muon[t];
  for (uint32_t t = 0; t < view_rows(electrons); t++)
    tracks[t].is_electron = VIEW(ElectronIds, electrons).is_electron[t];
}

static void add_tracks(Validation *validation, size_t k, EventView view, CheckedEvent *checked) {
  const CheckedKind kind = track_kinds[k].kind;
  const uint32_t count = view_rows(view);
  TrackSummary *summaries = buffer_resize(&validation->summaries[kind], count * sizeof *summaries);
  CheckedTrack *tracks = buffer_resize(&validation->tracks[kind], count * sizeof *tracks);
  for (uint32_t t = 0; t < count; t++) {
    summaries[t] = track_kinds[k].summarise(view, t);
    tracks[t] = (CheckedTrack){.lhcbids = summaries[t].lhcbids,
                               .n_hits = summaries[t].n_hits,
                               .p = summaries[t].p,
                               .pt = summaries[t].pt,
                               .charge = summaries[t].charge};
  }
  if (kind == CHECKED_LONG) add_fits_and_identities(view, tracks, checked);
  checked->tracks[kind].ran = view.table != NO_TABLE;
  checked->tracks[kind].tracks = tracks;
  checked->tracks[kind].count = count;
}

static void add_vertices(Validation *validation, EventView view, CheckedEvent *checked) {
  if (view.table == NO_TABLE) return;
  const PrimaryVertices pvs = VIEW(PrimaryVertices, view);
  CheckedVertex *vertices = buffer_resize(&validation->vertices, pvs.rows * sizeof *vertices);
  for (uint32_t v = 0; v < pvs.rows; v++)
    vertices[v] =
        (CheckedVertex){pvs.x[v], pvs.y[v], pvs.z[v], pvs.var_x[v], pvs.var_y[v], pvs.var_z[v]};
  checked->vertices.ran = true;
  checked->vertices.vertices = vertices;
  checked->vertices.count = pvs.rows;
}

void validate_event(Validation *validation, const Results *results, uint32_t event, Batch *batch,
                    uint32_t position) {
  Error error;
  if (!truth_read(&validation->truth, batch, position, &error)) {
    batch_report(batch, position, error.message);
    return;
  }
  CheckedEvent checked = {.velo_open = results->odin[event].event_type & ODIN_VELO_OPEN};
  for (size_t k = 0; k < COUNT_OF(track_kinds); k++)
    add_tracks(validation, k, shown_view(results, event, track_kinds[k].type), &checked);
  add_vertices(validation, shown_view(results, event, "PrimaryVertices"), &checked);
  checker_add(validation->checker, &validation->truth, &checked);
}

void validation_free(Validation *validation) {
  checker_destroy(validation->checker);
  truth_free(&validation->truth);
  for (int kind = 0; kind < CHECKED_KINDS; kind++) {
    buffer_free(&validation->summaries[kind]);
    buffer_free(&validation->tracks[kind]);
  }
  buffer_free(&validation->vertices);
}
