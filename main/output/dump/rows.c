/* --dump-rows: the tables of --dump-table as packed rows, with the true particle of each track.
 * `rossi train` reads them from a pipe, in python/rossi/training/rows.py.
 *
 * A line of JSON gives each table's columns, with NumPy's names for their types. Then each event
 * has an EventHead, each table's number of rows, and each table's rows. */
#include "device/model/long_tracks.h"
#include "host/checker/matching.h"
#include "main/output/dump/dump.h"

typedef enum { NO_TRUTH, WITH_TRUTH, OLD_TRUTH } TruthState;

typedef struct {
  uint32_t truth;      /* a TruthState; an old one names its hits in a way that no track matches */
  uint32_t has_signal; /* some particle comes from the simulated decay */
  uint32_t accepted;   /* by some line */
  uint32_t flagged;    /* it could not be judged, so its tables may be partial */
} EventHead;

/* What follows the row of a track. All is 0 for a ghost. */
typedef struct {
  int32_t pdg, mother_key, mother_pdg, ancestor_key;
  float p;
  uint8_t from_heavy_flavour, from_b, from_strange, from_signal;
  uint32_t foreign_ut_hits;
} TrackTruth;

static const char TRUTH_COLUMNS[] =
    ",[\"true_pdg\",\"i4\",1],[\"true_mother_key\",\"i4\",1],[\"true_mother_pdg\",\"i4\",1]"
    ",[\"true_ancestor_key\",\"i4\",1],[\"true_p\",\"f4\",1],[\"true_from_heavy_flavour\",\"?\",1]"
    ",[\"true_from_b\",\"?\",1],[\"true_from_strange\",\"?\",1],[\"true_from_signal\",\"?\",1]"
    ",[\"true_foreign_ut_hits\",\"u4\",1]";

static const struct {
  const char *code;
  size_t size;
} CELLS[] = {[CELL_float] = {"f4", 4},   [CELL_int32_t] = {"i4", 4},  [CELL_uint32_t] = {"u4", 4},
             [CELL_int16_t] = {"i2", 2}, [CELL_uint16_t] = {"u2", 2}, [CELL_uint8_t] = {"u1", 1}};

/* The track that a VELO track and a seed would make. */
static TrackSummary summarise_pair(EventView view, uint32_t row) {
  const MatchCandidates pairs = VIEW(MatchCandidates, view);
  const EventView velo = view_beside(view_numbered(view, "velo_track", "VeloStates"), "VeloTracks");
  TrackSummary track = summarise_velo_track(velo, (uint32_t)pairs.velo_track[row]);
  const TrackSummary seed =
      summarise_scifi_seed(view_numbered(view, "seed", "SciFiSeeds"), (uint32_t)pairs.seed[row]);
  for (uint32_t h = 0; h < seed.n_hits; h++) track.lhcbids[track.n_hits++] = seed.lhcbids[h];
  return track;
}

typedef TrackSummary Summariser(EventView view, uint32_t row);

/* NULL unless the rows are tracks. */
static Summariser *summariser_of(const TableType *type) {
  if (strcmp(type->name, "LongTracks") == 0) return summarise_long_track;
  if (strcmp(type->name, "DownstreamTracks") == 0) return summarise_downstream_track;
  return strcmp(type->name, "MatchCandidates") == 0 ? summarise_pair : NULL;
}

void print_rows_header(Buffer *text, const DumpPlan *plan) {
  buffer_printf(text, "[");
  for (size_t t = 0; t < plan->n_tables; t++) {
    const TableType *type = plan->sequence->tables[plan->tables[t]].type;
    buffer_printf(text, "%s[", t ? "," : "");
    for (const Column *c = type->columns; c < type->columns + type->n_columns; c++)
      buffer_printf(text, "%s[\"%s\",\"%s\",%u]", c > type->columns ? "," : "", c->name,
                    CELLS[c->type].code, (unsigned)c->cells);
    buffer_printf(text, "%s]", summariser_of(type) ? TRUTH_COLUMNS : "");
  }
  buffer_printf(text, "]\n");
}

/* Of a mother and the daughter that continues it, the one that made more of the hits. */
static TrackTruth truth_of(Matcher *matcher, const TrackSummary *track) {
  const CheckedTrack checked = {.lhcbids = track->lhcbids, .n_hits = track->n_hits};
  size_t count;
  const Match *matches = matcher_match(matcher, &checked, &count), *best = matches;
  if (!count) return (TrackTruth){0};
  for (const Match *m = matches; m < matches + count; m++)
    if (m->own[TRUTH_VELO] + m->own[TRUTH_SCIFI] > best->own[TRUTH_VELO] + best->own[TRUTH_SCIFI])
      best = m;
  uint32_t ut_hits = 0;
  for (uint32_t h = 0; h < track->n_hits; h++) ut_hits += tracker_of(track->lhcbids[h]) == TRUTH_UT;
  const TrueParticle *p = &matcher->truth->particles[best->particle];
  const uint32_t own = best->own[TRUTH_UT];
  return (TrackTruth){.pdg = p->pdg,
                      .mother_key = p->mother_key,
                      .mother_pdg = p->mother_pdg,
                      .ancestor_key = p->ancestor_key,
                      .p = p->p,
                      .from_heavy_flavour = p->from_b || p->from_d,
                      .from_b = p->from_b,
                      .from_strange = p->from_strange,
                      .from_signal = p->from_signal,
                      .foreign_ut_hits = ut_hits > own ? ut_hits - own : 0};
}

/* `matcher` is NULL for an event without a truth to match. */
static void pack_table(Buffer *bytes, EventView view, Matcher *matcher) {
  const TableType *type = view.results->sequence->tables[view.table].type;
  const Table *table = &view.results->tables[view.table];
  const size_t first = table->offsets[(size_t)view.event * type->groups];
  Summariser *summarise = summariser_of(type);
  for (uint32_t row = 0; row < view_rows(view); row++) {
    for (uint32_t c = 0; c < type->n_columns; c++) {
      const size_t size = CELLS[type->columns[c].type].size * type->columns[c].cells;
      buffer_append(bytes, (const uint8_t *)table->columns[c] + (first + row) * size, size);
    }
    if (!summarise) continue;
    const TrackSummary track = summarise(view, row);
    const TrackTruth truth = matcher ? truth_of(matcher, &track) : (TrackTruth){0};
    buffer_append(bytes, &truth, sizeof truth);
  }
}

void dump_rows(const DumpPlan *plan, Buffer *bytes, const Results *results, uint32_t event,
               Batch *batch, uint32_t position) {
  Truth truth = {0};
  Matcher matcher = {0};
  EventHead head = {.flagged = (results->flags[event] & (FLAG_BAD_ODIN | FLAG_OVERSIZED)) != 0};
  Error error;
  if (!truth_read(&truth, batch, position, &error))
    batch_report(batch, position, error.message);
  else if (truth.has_particles)
    head.truth = matcher_begin_event(&matcher, &truth) ? WITH_TRUTH : OLD_TRUTH;
  for (uint32_t p = 0; p < truth.n_particles; p++)
    head.has_signal |= truth.particles[p].from_signal;
  for (size_t l = 0; l < plan->sequence->n_lines; l++)
    head.accepted |= results->decisions[event].candidates[l] != 0;
  buffer_append(bytes, &head, sizeof head);
  for (size_t t = 0; t < plan->n_tables; t++) {
    const uint32_t rows = view_rows((EventView){results, event, plan->tables[t]});
    buffer_append(bytes, &rows, sizeof rows);
  }
  for (size_t t = 0; t < plan->n_tables; t++)
    pack_table(bytes, (EventView){results, event, plan->tables[t]},
               head.truth == WITH_TRUTH ? &matcher : NULL);
  matcher_free(&matcher);
  truth_free(&truth);
}
