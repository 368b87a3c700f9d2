#include "main/alarms/blame.h"

#include "device/model/velo_geometry.h"
#include "main/output/shown.h"

/* Of a line's candidates: about 15 vertices, or 150 muon stubs. Any more would take too long. */
enum { MOST_WORDS = 2500 };

/* More loud cells share the weight of this many, as in a head-on collision of ions. */
enum { FULLY_BLAMED_CELLS = 4 };

/* The strip of this kind that a pad lies on. */
static uint32_t strip_of(const MuonGeometry *muon, uint32_t pad, uint32_t kind) {
  const MuonGrid *pads = &muon->grids[MUON_PADS][muon_zone(pad)];
  const MuonGrid *strips = &muon->grids[kind][muon_zone(pad)];
  return muon_tile_id(strips, muon_zone(pad), muon_quarter(pad),
                      muon_column(pad) * strips->columns / pads->columns,
                      muon_row(pad) * strips->rows / pads->rows);
}

/* Under the IDs that masked_channels.txt takes, which are those of what is read out. */
static void add_hit(const MuonGeometry *muon, Blame blame, Buffer *blames) {
  const uint32_t id = blame.channel.id;
  if (blame.channel.detector == MASKED_VELO)
    blame.channel.id &= ~(uint32_t)(VELO_ID_X_FRACTION | VELO_ID_Y_FRACTION);
  if (blame.channel.detector == MASKED_MUON && muon && muon_tile_kind(muon, id) == MUON_PADS &&
      !muon_reads_pads(muon, muon_zone(id))) {
    blame.channel.id = strip_of(muon, id, MUON_X_STRIPS);
    buffer_append(blames, &blame, sizeof blame);
    blame.channel.id = strip_of(muon, id, MUON_Y_STRIPS);
  }
  buffer_append(blames, &blame, sizeof blame);
}

static void blame_candidates(const OutputPlan *plan, const Results *results, uint32_t event,
                             Buffer *channels, Buffer *blames) {
  size_t n_lines;
  const LineWords *fetched = gathered_lines(results->candidates, event, &n_lines);
  const MuonGeometry *muon = n_lines ? condition_of(results->conditions, "MuonGeometry") : NULL;
  for (size_t r = 0; r < n_lines; r++) {
    const LineWords *fetched_line = &fetched[r];
    const int table = plan->sequence->lines[fetched_line->line].candidates;
    if (fetched_line->first_word == NO_WORD ||
        fetched_line->count * plan->shapes[table].width > MOST_WORDS)
      continue;
    channels->size = 0;
    list_channels(&(LineCandidates){plan->objects[table], &plan->shapes[table], results->candidates,
                                    fetched_line},
                  channels);
    for (size_t i = 0; i < channels->size / sizeof(Channel); i++)
      add_hit(muon,
              (Blame){((Channel *)channels->data)[i], BLAME_FIRED, 1 / (float)fetched_line->count},
              blames);
  }
}

static void blame_loud_cells(EventView view, Buffer *blames) {
  if (!view_rows(view)) return;
  const LoudCells loud = VIEW(LoudCells, view);
  const float weight = (float)FULLY_BLAMED_CELLS / (float)max_int(*loud.count, FULLY_BLAMED_CELLS);
  for (int i = 0; i < min_int(*loud.count, MAX_LOUD_CELLS); i++)
    buffer_append(blames, &(Blame){{MASKED_ECAL, loud.cells[0][i]}, BLAME_LOUD, weight},
                  sizeof(Blame));
}

void blame_channels(const OutputPlan *plan, const Monitors *monitors, const Results *results,
                    uint32_t event, Buffer *scratch, Buffer *blames) {
  blame_loud_cells((EventView){results, event, monitors->ecal}, blames);
  if (results->decisions[event].accepted) blame_candidates(plan, results, event, scratch, blames);
}
