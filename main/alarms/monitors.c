#include "main/alarms/monitors.h"

#include "base/buffer.h"
#include "main/output/shown.h"

#include <stdlib.h>

/* A copy of the array with one more item, which is zero. */
static void *lengthen(void *items, size_t count, size_t size) {
  void *longer = memcpy(allocate(count + 1, size), items, count * size);
  free(items);
  return longer;
}

static const Node *maker_of(const Sequence *sequence, int table) {
  return &sequence->nodes[sequence->tables[table].node];
}

/* Tables of other origin, as in a study with a plug-in, say nothing of the detector. */
static bool is_decoded(const Sequence *sequence, int table) {
  if (table == NO_TABLE) return false;
  const Algorithm *algorithm = maker_of(sequence, table)->algorithm;
  for (size_t p = 0; p < algorithm->n_parameters; p++)
    if (algorithm->parameters[p].kind == PARAMETER_BANKS) return true;
  return false;
}

static int add_output(Sequence *sequence, const Node *node, const Parameter *output) {
  Buffer name = {0};
  buffer_printf(&name, "%s.%s", node->name, output->name);
  sequence->tables = lengthen(sequence->tables, sequence->n_tables, sizeof(TableSlot));
  TableSlot *slot = &sequence->tables[sequence->n_tables];
  *slot = (TableSlot){(char *)name.data, output->table, (size_t)(node - sequence->nodes),
                      .basis = EVENT_ROWS, .rows = EVENT_ROWS};
  for (size_t c = 0; c < MAX_COLUMNS; c++) slot->numbered[c] = NO_TABLE;
  return (int)sequence->n_tables++;
}

/* Makes room for a node straight after the maker of a table, which is then still in the cache. */
static Node *insert_node(Sequence *sequence, int after) {
  const size_t place = sequence->tables[after].node + 1;
  sequence->nodes = lengthen(sequence->nodes, sequence->n_nodes, sizeof(Node));
  Node *node = &sequence->nodes[place];
  memmove(node + 1, node, (sequence->n_nodes++ - place) * sizeof *node);
  for (size_t t = 0; t < sequence->n_tables; t++)
    sequence->tables[t].node += sequence->tables[t].node >= place;
  return node;
}

/* `inputs` are in the order of the signature, and `last` is the one that is made from the others.
 * The monitor runs on the events of the last one that is not made for all. Returns its output. */
static int add_monitor(Sequence *sequence, const char *name, const int *inputs, int last) {
  const Algorithm *algorithm = find_algorithm(name);
  Node *node = insert_node(sequence, last);
  *node = (Node){.name = copy_string(name),
                 .algorithm = algorithm,
                 .settings = allocate(algorithm->n_parameters, sizeof(Setting)),
                 .events = NO_TABLE,
                 .only_watches = true};
  int output = NO_TABLE;
  for (size_t p = 0; p < algorithm->n_parameters; p++) {
    const Parameter *parameter = &algorithm->parameters[p];
    int table = is_input(parameter) ? *inputs++ : NO_TABLE;
    if (table != NO_TABLE && maker_of(sequence, table)->events != NO_TABLE)
      node->events = maker_of(sequence, table)->events;
    if (parameter->kind == PARAMETER_OUTPUT) table = output = add_output(sequence, node, parameter);
    node->settings[p].table = table;
  }
  return output;
}

static void add_velo_monitor(Sequence *sequence, Monitors *monitors) {
  int pvs = sequence_shown(sequence, "PrimaryVertices"), states = NO_TABLE;
  if (pvs != NO_TABLE)
    states = sequence_upstream(sequence, sequence->tables[pvs].node, "VeloStates");
  int tracks = sequence_same_rows(sequence, states, "VeloTracks");
  if (tracks == NO_TABLE) {
    tracks = sequence_shown(sequence, "VeloTracks");
    states = pvs = NO_TABLE;
  }
  const int hits = sequence_numbered(sequence, tracks, "hits");
  if (!is_decoded(sequence, hits)) return;
  monitors->velo = add_monitor(sequence, "velo_monitor", (const int[]){hits, tracks, states, pvs},
                               pvs == NO_TABLE ? tracks : pvs);
  monitors->has_vertices = pvs != NO_TABLE;
}

static void add_scifi_monitor(Sequence *sequence, Monitors *monitors) {
  const int tracks = sequence_shown(sequence, "LongTracks");
  const int hits = sequence_numbered(sequence, tracks, "hits");
  const int velo =
      sequence_same_rows(sequence, sequence_numbered(sequence, tracks, "velo_track"), "VeloTracks");
  if (is_decoded(sequence, hits) && velo != NO_TABLE)
    monitors->scifi =
        add_monitor(sequence, "scifi_monitor", (const int[]){hits, velo, tracks}, tracks);
}

Monitors monitors_add(Sequence *sequence) {
  Monitors monitors = {NO_TABLE, NO_TABLE, NO_TABLE,
                       .needs_field = sequence_shown(sequence, "FittedTracks") != NO_TABLE};
  add_velo_monitor(sequence, &monitors);
  add_scifi_monitor(sequence, &monitors);
  const int digits = sequence_shown(sequence, "EcalDigits");
  if (is_decoded(sequence, digits))
    monitors.ecal = add_monitor(sequence, "ecal_monitor", &digits, digits);
  return monitors;
}

void monitors_want(const Monitors *monitors, bool *wanted) {
  const int tables[] = {monitors->velo, monitors->scifi, monitors->ecal};
  for (size_t i = 0; i < COUNT_OF(tables); i++)
    if (tables[i] != NO_TABLE) wanted[tables[i]] = true;
}

void monitors_read(const Monitors *monitors, const Results *results, uint32_t event,
                   TrackSums *sums) {
  const EventView velo_view = {results, event, monitors->velo};
  const EventView scifi_view = {results, event, monitors->scifi};
  if (view_rows(velo_view)) {
    const VeloSums velo = VIEW(VeloSums, velo_view);
    sums->velo_hits = *velo.hits;
    sums->velo_tracks = *velo.tracks;
    sums->vertex_tracks = *velo.vertex_tracks;
    memcpy(sums->halves, velo.halves, sizeof sums->halves);
  }
  if (view_rows(scifi_view)) {
    const SciFiSums scifi = VIEW(SciFiSums, scifi_view);
    sums->scifi_hits = *scifi.hits;
    sums->extended_tracks = *scifi.velo_tracks;
    sums->long_tracks = *scifi.long_tracks;
    sums->bent_tracks = *scifi.bent_tracks;
    memcpy(sums->sampled, scifi.sampled, sizeof sums->sampled);
    memcpy(sums->residuals, scifi.residuals, sizeof sums->residuals);
  }
}
