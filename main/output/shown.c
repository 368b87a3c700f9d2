#include "main/output/shown.h"

#include "device/model/calo.h"
#include "device/model/downstream.h"
#include "device/model/fitted_tracks.h"
#include "device/model/long_tracks.h"
#include "device/model/muon.h"
#include "device/model/plume.h"
#include "device/model/pv.h"
#include "device/model/scifi.h"
#include "device/model/ut.h"
#include "device/model/velo.h"

static const TableType *const product_types[PRODUCT_KINDS] = {
    [VELO_HITS_TABLE] = &VeloHits_type,
    [VELO_TRACKS_TABLE] = &VeloTracks_type,
    [VELO_STATES_TABLE] = &VeloStates_type,
    [PRIMARY_VERTICES_TABLE] = &PrimaryVertices_type,
    [UT_HITS_TABLE] = &UtHits_type,
    [SCIFI_HITS_TABLE] = &SciFiHits_type,
    [SCIFI_SEEDS_TABLE] = &SciFiSeeds_type,
    [LONG_TRACKS_TABLE] = &LongTracks_type,
    [LONG_TRACK_UT_HITS_TABLE] = &LongTrackUtHits_type,
    [DOWNSTREAM_TRACKS_TABLE] = &DownstreamTracks_type,
    [FITTED_TRACKS_TABLE] = &FittedTracks_type,
    [MUON_IDS_TABLE] = &MuonIds_type,
    [ELECTRON_IDS_TABLE] = &ElectronIds_type,
    [MUON_HITS_TABLE] = &MuonHits_type,
    [ECAL_DIGITS_TABLE] = &EcalDigits_type,
    [PLUME_CHANNELS_TABLE] = &PlumeChannels_type,
};

/* The row numbers that lead from one product to another, each after those that reach its start. */
static const struct {
  ProductKind from, to;
  const char *column;
} links[] = {
    {LONG_TRACKS_TABLE, VELO_STATES_TABLE, "velo_track"},
    {LONG_TRACKS_TABLE, VELO_TRACKS_TABLE, "velo_track"},
    {LONG_TRACKS_TABLE, SCIFI_HITS_TABLE, "hits"},
    {LONG_TRACK_UT_HITS_TABLE, UT_HITS_TABLE, "ut_hits"},
    {DOWNSTREAM_TRACKS_TABLE, SCIFI_SEEDS_TABLE, "seed"},
    {DOWNSTREAM_TRACKS_TABLE, UT_HITS_TABLE, "ut_hits"},
    {SCIFI_SEEDS_TABLE, SCIFI_HITS_TABLE, "hits"},
    {VELO_TRACKS_TABLE, VELO_HITS_TABLE, "hits"},
};

static void find_related(const Sequence *sequence, int product, int related[PRODUCT_KINDS]) {
  for (int kind = 0; kind < PRODUCT_KINDS; kind++)
    related[kind] = sequence_same_rows(sequence, product, product_types[kind]->name);
  for (size_t i = 0; i < COUNT_OF(links); i++) {
    const int numbered = sequence_numbered(sequence, related[links[i].from], links[i].column);
    if (numbered != NO_TABLE)
      related[links[i].to] =
          sequence_same_rows(sequence, numbered, product_types[links[i].to]->name);
  }
}

/* The last of its type; but of seeds, not the few that forward tracking adds to earlier ones. */
static int product_table(const Sequence *sequence, ProductKind kind) {
  const char *type = product_types[kind]->name;
  const int last = sequence_last(sequence, type);
  if (kind != SCIFI_SEEDS_TABLE || last == NO_TABLE) return last;
  const int earlier = sequence_upstream(sequence, sequence->tables[last].node, type);
  return earlier == NO_TABLE ? last : earlier;
}

Products *products_find(const Sequence *sequence) {
  Products *products = allocate(1, sizeof *products);
  for (int kind = 0; kind < PRODUCT_KINDS; kind++)
    find_related(sequence, product_table(sequence, kind), products->tables[kind]);
  return products;
}

void products_want(const Products *products, bool *wanted) {
  for (int kind = 0; kind < PRODUCT_KINDS; kind++)
    for (int source = 0; source < PRODUCT_KINDS; source++)
      if (products->tables[kind][source] != NO_TABLE) wanted[products->tables[kind][source]] = true;
}

uint32_t view_rows(const EventView *view, ProductKind kind) {
  if (!view_has(view, kind)) return 0;
  const Table *table = &view->results->tables[view->tables[kind]];
  const uint32_t *offsets = table->offsets + (size_t)view->event * table->groups;
  return offsets[table->groups] - offsets[0];
}

static void add_hits(TrackSummary *track, const int32_t *lhcbids, const uint16_t *hits, int count) {
  for (int h = 0; h < count; h++) track->lhcbids[track->n_hits++] = (uint32_t)lhcbids[hits[h]];
}

static void add_ut_hits(TrackSummary *track, const EventView *view, const uint16_t *hits) {
  for (int layer = 0; layer < UT_LAYERS; layer++)
    add_hits(track, VIEW(UtHits, view, UT_HITS_TABLE).lhcbid, &hits[layer],
             hits[layer] != NO_UT_HIT);
}

static void set_momentum(TrackSummary *track, float q_over_p, float tx, float ty) {
  const float slope2 = tx * tx + ty * ty;
  track->p = 1 / fabsf(q_over_p);
  track->pt = track->p * sqrtf(slope2 / (1 + slope2));
  track->charge = q_over_p < 0 ? -1 : 1;
}

TrackSummary summarise_velo_track(const EventView *view, uint32_t row) {
  const VeloTracks tracks = VIEW(VeloTracks, view, VELO_TRACKS_TABLE);
  TrackSummary track = {0};
  add_hits(&track, VIEW(VeloHits, view, VELO_HITS_TABLE).lhcbid, tracks.hits[row],
           tracks.n_hits[row]);
  return track;
}

TrackSummary summarise_scifi_seed(const EventView *view, uint32_t row) {
  const SciFiSeeds seeds = VIEW(SciFiSeeds, view, SCIFI_SEEDS_TABLE);
  TrackSummary track = {0};
  add_hits(&track, VIEW(SciFiHits, view, SCIFI_HITS_TABLE).lhcbid, seeds.hits[row],
           seeds.n_hits[row]);
  return track;
}

TrackSummary summarise_long_track(const EventView *view, uint32_t row) {
  const LongTracks tracks = VIEW(LongTracks, view, LONG_TRACKS_TABLE);
  const VeloStates states = VIEW(VeloStates, view, VELO_STATES_TABLE);
  const uint32_t velo_row = (uint32_t)tracks.velo_track[row];
  TrackSummary track = summarise_velo_track(view, velo_row);
  if (row < view_rows(view, LONG_TRACK_UT_HITS_TABLE))
    add_ut_hits(&track, view, VIEW(LongTrackUtHits, view, LONG_TRACK_UT_HITS_TABLE).ut_hits[row]);
  add_hits(&track, VIEW(SciFiHits, view, SCIFI_HITS_TABLE).lhcbid, tracks.hits[row],
           tracks.n_hits[row]);
  set_momentum(&track, tracks.q_over_p[row], states.tx[velo_row], states.ty[velo_row]);
  return track;
}

TrackSummary summarise_downstream_track(const EventView *view, uint32_t row) {
  const DownstreamTracks tracks = VIEW(DownstreamTracks, view, DOWNSTREAM_TRACKS_TABLE);
  const SciFiSeeds seeds = VIEW(SciFiSeeds, view, SCIFI_SEEDS_TABLE);
  const int32_t seed = tracks.seed[row];
  TrackSummary track = {0};
  add_ut_hits(&track, view, tracks.ut_hits[row]);
  add_hits(&track, VIEW(SciFiHits, view, SCIFI_HITS_TABLE).lhcbid, seeds.hits[seed],
           seeds.n_hits[seed]);
  set_momentum(&track, tracks.q_over_p[row], tracks.tx[row], tracks.ty[row]);
  return track;
}
