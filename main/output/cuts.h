/* The selections behind a line, and their cuts run again on the host. */
#pragma once

#include "base/buffer.h"
#include "stream/events.h"

static inline UNUSED const Node *maker_of(const Sequence *sequence, int table) {
  return &sequence->nodes[sequence->tables[table].node];
}

/* Marks the node's inputs, outputs and events as tables that the host reads. It may be NULL. */
void want_tables(const Node *node, bool *wanted);

bool runs_on(const Node *node, const Results *results, uint32_t event);

bool is_chosen(const Table *selection, uint32_t event, uint32_t row);

/* The Selection among an algorithm's inputs that has the rows of this table, or NO_TABLE. */
int selection_given(const Sequence *sequence, const Node *node, int table);

/* The Selection that this cut of a selection only asks a row to have passed, or NO_TABLE. */
int selection_in_cut(const Sequence *sequence, const Node *node, size_t cut);

/* Before the first that fails; 0 unless the node is a selection. `row` is of the event, and
 * `scratch` is memory to reuse. */
size_t count_cuts_passed(const Node *node, const Results *results, uint32_t event, uint32_t row,
                         Buffer *scratch);

/* Likewise, of one of the variables that a selection defines. */
float defined_value(const Node *node, size_t variable, const Results *results, uint32_t event,
                    uint32_t row, Buffer *scratch);
