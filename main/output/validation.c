#include "main/output/validation.h"

#include "device/model/calo.h"
#include "device/model/fitted_tracks.h"
#include "device/model/muon.h"
#include "device/model/pv.h"

enum { ODIN_VELO_OPEN = 1 << 0 };

static const struct {
  CheckedKind kind;
  ProductKind product;
  TrackSummary (*summarise)(const EventView *view, uint32_t row);
} track_kinds[] = {
    {CHECKED_VELO, VELO_TRACKS_TABLE, summarise_velo_track},
    {CHECKED_SEEDS, SCIFI_SEEDS_TABLE, summarise_scifi_seed},
    {CHECKED_LONG, LONG_TRACKS_TABLE, summarise_long_track},
    {CHECKED_DOWNSTREAM, DOWNSTREAM_TRACKS_TABLE, summarise_downstream_track},
};

static CheckedState fitted_state(const EventView *view, uint32_t t) {
  const FittedTracks fit = VIEW(FittedTracks, view, FITTED_TRACKS_TABLE);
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

static void add_identities(const EventView *view, CheckedTrack *tracks, CheckedEvent *checked) {
  checked->muon_id_ran = view_has(view, MUON_IDS_TABLE);
  checked->electron_id_ran = view_has(view, ELECTRON_IDS_TABLE);
  for (uint32_t t = 0; t < view_rows(view, MUON_IDS_TABLE); t++)
    tracks[t].is_muon = VIEW(MuonIds, view, MUON_IDS_TABLE).is_muon[t];
  for (uint32_t t = 0; t < view_rows(view, ELECTRON_IDS_TABLE); t++)
    tracks[t].is_electron = VIEW(ElectronIds, view, ELECTRON_IDS_TABLE).is_electron[t];
}

static void add_tracks(Validation *validation, size_t k, const EventView *view,
                       CheckedEvent *checked) {
  const CheckedKind kind = track_kinds[k].kind;
  const uint32_t count = view_rows(view, track_kinds[k].product);
  TrackSummary *summaries = buffer_resize(&validation->summaries[kind], count * sizeof *summaries);
  CheckedTrack *tracks = buffer_resize(&validation->tracks[kind], count * sizeof *tracks);
  for (uint32_t t = 0; t < count; t++) {
    summaries[t] = track_kinds[k].summarise(view, t);
    tracks[t] =
        (CheckedTrack){.lhcbids = summaries[t].lhcbids,
                       .n_hits = summaries[t].n_hits,
                       .p = summaries[t].p,
                       .pt = summaries[t].pt,
                       .charge = summaries[t].charge,
                       .has_state = kind == CHECKED_LONG && view_has(view, FITTED_TRACKS_TABLE)};
    if (tracks[t].has_state) tracks[t].state = fitted_state(view, t);
  }
  if (kind == CHECKED_LONG) add_identities(view, tracks, checked);
  checked->tracks[kind].ran = view_has(view, track_kinds[k].product);
  checked->tracks[kind].tracks = tracks;
  checked->tracks[kind].count = count;
}

static void add_vertices(Validation *validation, const EventView *view, CheckedEvent *checked) {
  if (!view_has(view, PRIMARY_VERTICES_TABLE)) return;
  const PrimaryVertices pvs = VIEW(PrimaryVertices, view, PRIMARY_VERTICES_TABLE);
  CheckedVertex *vertices = buffer_resize(&validation->vertices, pvs.rows * sizeof *vertices);
  for (uint32_t v = 0; v < pvs.rows; v++)
    vertices[v] =
        (CheckedVertex){pvs.x[v], pvs.y[v], pvs.z[v], pvs.var_x[v], pvs.var_y[v], pvs.var_z[v]};
  checked->vertices.ran = true;
  checked->vertices.vertices = vertices;
  checked->vertices.count = pvs.rows;
}

void validate_event(Validation *validation, Checker *checker, const Products *products,
                    const Results *results, uint32_t event, Batch *batch, uint32_t position) {
  Error error;
  if (!truth_read(&validation->truth, batch, position, &error)) {
    batch_report(batch, position, error.message);
    return;
  }
  CheckedEvent checked = {.velo_open = results->odin[event].event_type & ODIN_VELO_OPEN};
  EventView view = {.results = results, .event = event};
  for (size_t k = 0; k < COUNT_OF(track_kinds); k++) {
    view.tables = products->tables[track_kinds[k].product];
    add_tracks(validation, k, &view, &checked);
  }
  view.tables = products->tables[PRIMARY_VERTICES_TABLE];
  add_vertices(validation, &view, &checked);
  checker_add(checker, &validation->truth, &checked);
}

void validation_free(Validation *validation) {
  truth_free(&validation->truth);
  for (int kind = 0; kind < CHECKED_KINDS; kind++) {
    buffer_free(&validation->summaries[kind]);
    buffer_free(&validation->tracks[kind]);
  }
  buffer_free(&validation->vertices);
}
