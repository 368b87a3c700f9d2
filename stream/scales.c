#include "stream/scales.h"

#include "device/portable/prescale.h"

#include <stdlib.h>

typedef struct {
  uint32_t prescale_seed, postscale_seed;
  float prescale, postscale;
} ScaledLine;

typedef struct {
  uint32_t node_mask, line; /* the latter among the scaled lines */
} Use;

/* Who needs a node's outputs. */
typedef struct {
  bool is_read;
  bool always; /* someone who has no scale */
  bool *lines; /* for each scaled line */
} Need;

static size_t count_lines(const Scales *scales) { return scales->lines.size / sizeof(ScaledLine); }

/* A decoder also watches over its detector: it finds faulty sources, and a wrong geometry. */
static bool reads_banks(const Node *node) {
  for (size_t p = 0; p < node->algorithm->n_parameters; p++)
    if (node->algorithm->parameters[p].kind == PARAMETER_BANKS) return true;
  return false;
}

static Need *need_of_maker(Need *needs, const Sequence *sequence, int table) {
  Need *need = &needs[sequence->tables[table].node];
  need->is_read = true;
  return need;
}

static void note_lines(Need *needs, const Sequence *sequence, const int *scaled_numbers) {
  for (size_t l = 0; l < sequence->n_lines; l++) {
    const int tables[] = {sequence->lines[l].decision, sequence->lines[l].chosen};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
      if (tables[i] == NO_TABLE) continue;
      Need *need = need_of_maker(needs, sequence, tables[i]);
      if (scaled_numbers[l] == UNSCALED)
        need->always = true;
      else
        need->lines[scaled_numbers[l]] = true;
    }
  }
}

static void pass_on(const Need *reader, Need *maker, size_t n_lines) {
  maker->always |= reader->always;
  for (size_t l = 0; l < n_lines && !maker->always; l++) maker->lines[l] |= reader->lines[l];
}

/* From the last node to the first, so that a node runs wherever one of its readers does. */
static void spread_needs(Need *needs, const Sequence *sequence, size_t n_lines) {
  for (size_t n = sequence->n_nodes; n-- > 0;) {
    const Node *node = &sequence->nodes[n];
    if (node->only_watches) continue;
    needs[n].always |= node->unscaled || !needs[n].is_read || reads_banks(node);
    if (node->events != NO_TABLE)
      pass_on(&needs[n], need_of_maker(needs, sequence, node->events), n_lines);
    for (size_t p = 0; p < node->algorithm->n_parameters; p++)
      if (is_input(&node->algorithm->parameters[p]) && node->settings[p].table != NO_TABLE)
        pass_on(&needs[n], need_of_maker(needs, sequence, node->settings[p].table), n_lines);
  }
}

/* Leaves each line's number among the scaled ones in `mask_of_line`. */
static void list_scaled_lines(Scales *scales, const Sequence *sequence) {
  for (size_t l = 0; l < sequence->n_lines; l++) {
    const Line *line = &sequence->lines[l];
    const ScaledLine scaled = {prescale_seed(line->prescale_label),
                               prescale_seed(line->postscale_label), line->prescale,
                               line->postscale};
    const bool is_scaled = line->prescale < 1 || line->postscale < 1;
    scales->mask_of_line[l] = is_scaled ? (int)count_lines(scales) : UNSCALED;
    if (is_scaled) buffer_append(&scales->lines, &scaled, sizeof scaled);
  }
}

static int add_node_mask(Scales *scales, const Need *need) {
  for (uint32_t l = 0; l < count_lines(scales); l++)
    if (need->lines[l])
      buffer_append(&scales->uses, &(Use){(uint32_t)scales->n_node_masks, l}, sizeof(Use));
  return (int)scales->n_node_masks++;
}

static size_t latest_maker(const Sequence *sequence, const Node *node) {
  size_t latest = 0;
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    const int table = node->settings[p].table;
    if (!is_input(&node->algorithm->parameters[p]) || table == NO_TABLE) continue;
    if (sequence->tables[table].node > latest) latest = sequence->tables[table].node;
  }
  return latest;
}

Scales scales_create(const Sequence *sequence, const bool *wanted) {
  Scales scales = {.mask_of_node = allocate(sequence->n_nodes, sizeof(int)),
                   .mask_of_line = allocate(sequence->n_lines, sizeof(int))};
  list_scaled_lines(&scales, sequence);
  const size_t n_lines = count_lines(&scales);
  Need *needs = allocate(sequence->n_nodes, sizeof *needs);
  bool *lines = allocate(sequence->n_nodes * n_lines, sizeof *lines);
  for (size_t n = 0; n < sequence->n_nodes; n++) needs[n].lines = lines + n * n_lines;
  for (size_t t = 0; wanted && t < sequence->n_tables; t++)
    needs[sequence->tables[t].node].always |= wanted[t];
  note_lines(needs, sequence, scales.mask_of_line);
  spread_needs(needs, sequence, n_lines);

  for (size_t n = 0; n < sequence->n_nodes; n++) {
    const Node *node = &sequence->nodes[n];
    const Need *need = &needs[node->only_watches ? latest_maker(sequence, node) : n];
    scales.mask_of_node[n] = need->always ? UNSCALED : add_node_mask(&scales, need);
  }
  for (size_t l = 0; l < sequence->n_lines; l++)
    if (scales.mask_of_line[l] != UNSCALED) scales.mask_of_line[l] += (int)scales.n_node_masks;
  free(lines);
  free(needs);
  return scales;
}

void scales_free(Scales *scales) {
  free(scales->mask_of_node);
  free(scales->mask_of_line);
  buffer_free(&scales->lines);
  buffer_free(&scales->uses);
  buffer_free(&scales->masks);
}

void scales_apply(Scales *scales, const Odin *odin, uint32_t n_events) {
  const size_t n_lines = count_lines(scales);
  uint8_t *of_nodes = buffer_resize(&scales->masks, (scales->n_node_masks + n_lines) * n_events);
  uint8_t *of_lines = of_nodes + scales->n_node_masks * n_events;
  for (size_t l = 0; l < n_lines; l++) {
    const ScaledLine line = ((const ScaledLine *)scales->lines.data)[l];
    for (uint32_t e = 0; e < n_events; e++)
      of_lines[l * n_events + e] = prescale_passes(line.prescale_seed, line.prescale, &odin[e]) &&
                                   prescale_passes(line.postscale_seed, line.postscale, &odin[e]);
  }
  memset(of_nodes, 0, scales->n_node_masks * n_events);
  for (size_t u = 0; u < scales->uses.size / sizeof(Use); u++) {
    const Use use = ((const Use *)scales->uses.data)[u];
    uint8_t *of_node = of_nodes + (size_t)use.node_mask * n_events;
    const uint8_t *of_line = of_lines + (size_t)use.line * n_events;
    for (uint32_t e = 0; e < n_events; e++) of_node[e] |= of_line[e];
  }
}
