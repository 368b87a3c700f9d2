/* Sees to it that a row number is only ever used on the table whose rows it counts.
 *
 * As each node joins the sequence, its outputs learn whose rows they have and whose rows their
 * columns number (outputs.c). Every later reader is held to that, whether it is an algorithm
 * (inputs.c) or a cut (cuts.c). docs/algorithms.md has the rules. */
#pragma once

#include "base/error.h"
#include "stream/sequence.h"

/* These two come before the node has outputs. */
bool check_input_rows(const Sequence *sequence, const Node *node, Error *error);
bool check_input_events(const Sequence *sequence, const Node *node, Error *error);

/* The part of check_input_rows() that is particular to the algorithm `combine`. */
bool check_decay_rows(const Sequence *sequence, const Node *node, Error *error);

/* Sets `basis`, `rows` and `numbered` of the node's outputs. */
bool trace_output_rows(Sequence *sequence, const Node *node, Error *error);

/* `cut` is the whole of one cut of the selection `node`, as it was parsed. */
bool check_cut_rows(const Sequence *sequence, const Node *node, const Instruction *cut,
                    size_t n_instructions, Error *error);

/* False if either is NO_TABLE. */
static inline bool have_same_rows(const Sequence *sequence, int one, int other) {
  return one != NO_TABLE && other != NO_TABLE &&
         sequence->tables[one].rows == sequence->tables[other].rows;
}

/* For messages, in which a column may number no table. */
static inline const char *name_of_table(const Sequence *sequence, int table) {
  return table == NO_TABLE ? "no table" : sequence->tables[table].name;
}
