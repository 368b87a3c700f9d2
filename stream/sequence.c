#include "stream/sequence.h"

#include "base/buffer.h"

#include <stdlib.h>

const Setting *node_setting(const Node *node, const char *name) {
  const Parameter *parameters = node->algorithm->parameters;
  for (size_t p = 0; p < node->algorithm->n_parameters; p++)
    if (parameters[p].kind != PARAMETER_ROWS && strcmp(parameters[p].name, name) == 0)
      return &node->settings[p];
  return NULL;
}

uint32_t sequence_banks(const Sequence *sequence) {
  uint32_t kinds = 0;
  for (size_t n = 0; n < sequence->n_nodes; n++) {
    const Algorithm *algorithm = sequence->nodes[n].algorithm;
    for (size_t p = 0; p < algorithm->n_parameters; p++)
      if (algorithm->parameters[p].kind == PARAMETER_BANKS)
        kinds |= 1u << algorithm->parameters[p].banks;
  }
  return kinds;
}

static bool is_set(const Node *node, const char *property) {
  for (size_t p = 0; p < node->algorithm->n_parameters; p++)
    if (strcmp(node->algorithm->parameters[p].name, property) == 0)
      return node->settings[p].number != 0;
  return false;
}

uint32_t sequence_preferred_banks(const Sequence *sequence, RawKind kind) {
  uint32_t preferred = sequence_banks(sequence);
  for (const Node *node = sequence->nodes; node < sequence->nodes + sequence->n_nodes; node++)
    for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
      const Parameter *parameter = &node->algorithm->parameters[p];
      if (parameter->kind != PARAMETER_BANKS || parameter->banks != kind) continue;
      const bool forced = parameter->text && is_set(node, parameter->text);
      preferred &= forced ? 0 : parameter->preferred_banks;
    }
  return preferred;
}

int find_column(const TableType *type, const char *name) {
  for (uint32_t c = 0; c < type->n_columns; c++)
    if (strcmp(type->columns[c].name, name) == 0) return (int)c;
  return -1;
}

int sequence_numbered(const Sequence *sequence, int table, const char *column) {
  const int c = table == NO_TABLE ? -1 : find_column(sequence->tables[table].type, column);
  return c < 0 ? NO_TABLE : sequence->tables[table].numbered[c];
}

int sequence_same_rows(const Sequence *sequence, int table, const char *type) {
  if (table == NO_TABLE) return NO_TABLE;
  const TableSlot *slots = sequence->tables;
  for (int t = table; t >= 0; t = slots[t].basis)
    if (strcmp(slots[t].type->name, type) == 0) return t;
  for (int t = (int)sequence->n_tables - 1; t >= 0; t--)
    if (slots[t].rows == slots[table].rows && strcmp(slots[t].type->name, type) == 0) return t;
  return NO_TABLE;
}

int sequence_upstream(const Sequence *sequence, size_t node, const char *type) {
  size_t *queue = allocate(sequence->n_nodes, sizeof *queue), n_queued = 0;
  bool *queued = allocate(sequence->n_nodes, sizeof *queued);
  int found = NO_TABLE;
  queue[n_queued++] = node;
  queued[node] = true;
  for (size_t next = 0; next < n_queued && found == NO_TABLE; next++) {
    const Node *reader = &sequence->nodes[queue[next]];
    for (size_t p = 0; p < reader->algorithm->n_parameters && found == NO_TABLE; p++) {
      const Parameter *parameter = &reader->algorithm->parameters[p];
      const int t = reader->settings[p].table;
      if (!parameter->table || parameter->kind == PARAMETER_OUTPUT || t == NO_TABLE) continue;
      if (strcmp(sequence->tables[t].type->name, type) == 0) found = t;
      const size_t producer = sequence->tables[t].node;
      if (!queued[producer]) queue[n_queued++] = producer;
      queued[producer] = true;
    }
  }
  free(queue);
  free(queued);
  return found;
}

int sequence_shown(const Sequence *sequence, const char *type) {
  int last = NO_TABLE;
  for (size_t t = 0; t < sequence->n_tables; t++) {
    if (strcmp(sequence->tables[t].type->name, type) != 0) continue;
    if (sequence->tables[t].shown) return (int)t;
    if (last == NO_TABLE || sequence->tables[t].node >= sequence->tables[last].node) last = (int)t;
  }
  return last;
}
