/* A table that takes its rows from another has them even in the events that its algorithm skips,
 * with zeros in every cell. Those would pass for results and for row numbers, so nothing may read
 * them. */
#include "configuration/loader.h"
#include "configuration/rows/declarations.h"
#include "configuration/rows/rows.h"

#include <stdlib.h>

typedef enum { UNKNOWN, NO, YES } Answer;

typedef struct {
  const Sequence *sequence;
  uint8_t *answers; /* for each pair of tables */
} Prover;

static const Node *maker_of(const Sequence *sequence, int table) {
  return &sequence->nodes[sequence->tables[table].node];
}

/* The settings of the two operands, if the list is made by this algorithm on every event. */
static const Setting *operands_of(const Sequence *sequence, int list, const char *algorithm) {
  const Node *maker = maker_of(sequence, list);
  const bool is_it = maker->events == NO_TABLE && strcmp(maker->algorithm->name, algorithm) == 0;
  return is_it ? maker->settings : NULL;
}

static bool within(Prover p, int inner, int outer);

static bool follows_from_operands(Prover p, int inner, int outer) {
  const Setting *two = operands_of(p.sequence, inner, "events_or");
  if (two) return within(p, two[0].table, outer) && within(p, two[1].table, outer);
  two = operands_of(p.sequence, outer, "events_and");
  if (two) return within(p, inner, two[0].table) && within(p, inner, two[1].table);
  two = operands_of(p.sequence, outer, "events_or");
  if (two && (within(p, inner, two[0].table) || within(p, inner, two[1].table))) return true;
  two = operands_of(p.sequence, inner, "events_and");
  if (two) return within(p, two[0].table, outer) || within(p, two[1].table, outer);
  return within(p, maker_of(p.sequence, inner)->events, outer); /* a list has no skipped event */
}

/* Whether every event of one list is sure to be in the other. NO_TABLE stands for all events. */
static bool within(Prover p, int inner, int outer) {
  if (inner == outer || outer == NO_TABLE) return true;
  if (inner == NO_TABLE) return false;
  uint8_t *answer = &p.answers[(size_t)inner * p.sequence->n_tables + (size_t)outer];
  if (*answer == UNKNOWN) *answer = follows_from_operands(p, inner, outer) ? YES : NO;
  return *answer == YES;
}

/* The zeros of a selection are right: no row of a skipped event is chosen. */
static bool may_hold_zeros(const Sequence *sequence, int table) {
  const TableSlot *slot = &sequence->tables[table];
  return slot->basis >= 0 && slot->rows >= 0 && !is_same_type(slot->type, &Selection_type) &&
         maker_of(sequence, table)->events != maker_of(sequence, slot->rows)->events;
}

bool check_input_events(const Sequence *sequence, const Node *node, Error *error) {
  Prover prover = {sequence, NULL};
  bool ok = true;
  for (size_t p = 0; ok && p < node->algorithm->n_parameters; p++) {
    const int table = node->settings[p].table;
    if (table == NO_TABLE || !may_hold_zeros(sequence, table)) continue;
    if (!prover.answers) prover.answers = allocate(sequence->n_tables, sequence->n_tables);
    const int filled = maker_of(sequence, table)->events;
    const int with_rows = maker_of(sequence, sequence->tables[table].rows)->events;
    ok = within(prover, node->events, filled) || within(prover, with_rows, filled) ||
         FAIL(error,
              "it reads %s, whose rows are filled in only for the events of %s: give it "
              "those `events`, or fewer",
              name_of_table(sequence, table), name_of_table(sequence, filled));
  }
  free(prover.answers);
  return ok;
}
