/* Checks that the inputs of an algorithm belong together.
 *
 * Its signature may say how they must. Where it does not, the algorithm is assumed to do the
 * obvious: given tracks and hits, it looks up those tracks' hits in those hits. So if a column
 * numbers rows, or a table has another's, and some inputs are of a kind to be those rows, one of
 * them must be. */
#include "configuration/loader.h"
#include "configuration/rows/declarations.h"
#include "configuration/rows/rows.h"
#include "stream/plugin.h"
#include "stream/rehearsal.h"

#include <stdlib.h>

/* Whether one of the program's algorithms gives an output of this type the rows of a `basis`. */
static bool may_have_rows_of(const TableType *type, const TableType *basis) {
  size_t count;
  const Algorithm *const *algorithms = all_algorithms(&count);
  bool found = false;
  for (size_t a = 0; a < count && !found; a++) {
    const Parameter *parameters = algorithms[a]->parameters;
    for (size_t p = 0; p < algorithms[a]->n_parameters && !found; p++) {
      if (parameters[p].kind != PARAMETER_OUTPUT || !is_same_type(parameters[p].table, type) ||
          plugin_hash(algorithms[a]))
        continue;
      int *bases = rehearse(algorithms[a], NULL);
      found = bases[p] >= 0 && is_same_type(parameters[bases[p]].table, basis);
      free(bases);
    }
  }
  return found;
}

/* Whether a table of this type could be one that has the rows of `table`. */
static bool could_stand_for(const Sequence *sequence, const TableType *type, int table) {
  if (table == NO_TABLE || sequence->tables[table].rows == EVENT_ROWS) return false;
  return sequence_same_rows(sequence, table, type->name) != NO_TABLE ||
         may_have_rows_of(type, sequence->tables[sequence->tables[table].rows].type);
}

static bool is_selection(const TableSlot *table) {
  return is_same_type(table->type, &Selection_type);
}

/* Whether the algorithm might well read `other` at the rows that `subject` has or numbers. */
static bool go_together(const Sequence *sequence, const Node *node, Operand subject,
                        const TableSlot *other) {
  const TableSlot *own = &sequence->tables[node->settings[subject.parameter].table];
  const int rows = table_of(sequence, node, subject);
  if (is_selection(other) || other->rows == EVENT_ROWS) return false;
  if (subject.column != WHOLE_TABLE)
    return may_number(own->type, subject.column, other->type) ||
           could_stand_for(sequence, other->type, rows);
  if (is_selection(own)) return true;
  return !is_same_type(own->type, other->type) &&
         (may_have_rows_of(own->type, other->type) ||
          (own->basis != NO_TABLE && could_stand_for(sequence, other->type, rows)));
}

static bool refuse(const Sequence *sequence, const Node *node, Operand subject, const char *other,
                   int other_table, Error *error) {
  const Parameter *input = &node->algorithm->parameters[subject.parameter];
  const char *given = name_of_table(sequence, node->settings[subject.parameter].table);
  if (subject.column == WHOLE_TABLE)
    return FAIL(error, "'%s' needs a row for each row of '%s' (%s), but %s has other rows",
                input->name, other, name_of_table(sequence, other_table), given);
  const char *column = input->table->columns[subject.column].name;
  return FAIL(error, "'%s.%s' must number the rows of '%s' (%s), but in %s it numbers those of %s",
              input->name, column, other, name_of_table(sequence, other_table), given,
              name_of_table(sequence, table_of(sequence, node, subject)));
}

static bool check_declared(const Sequence *sequence, const Node *node, Operand subject,
                           const Parameter *declaration, Error *error) {
  if (!declaration->text) return true;
  const Operand right = right_side(node->algorithm, declaration);
  const int has = table_of(sequence, node, subject), needs = table_of(sequence, node, right);
  return node->settings[right.parameter].table == NO_TABLE || has == needs ||
         have_same_rows(sequence, has, needs) ||
         refuse(sequence, node, subject, declaration->text, needs, error);
}

static bool check_assumed(const Sequence *sequence, const Node *node, Operand subject,
                          Error *error) {
  const int rows = table_of(sequence, node, subject);
  const Parameter *parameters = node->algorithm->parameters, *mismatch = NULL;
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    const int other = node->settings[p].table;
    if (p == subject.parameter || !is_input(&parameters[p]) || other == NO_TABLE) continue;
    if (have_same_rows(sequence, rows, other) && !is_selection(&sequence->tables[other]))
      return true;
    if (!mismatch && go_together(sequence, node, subject, &sequence->tables[other]))
      mismatch = &parameters[p];
  }
  if (!mismatch) return true;
  refuse(sequence, node, subject, mismatch->name, node->settings[mismatch - parameters].table,
         error);
  const Error cause = *error;
  if (plugin_hash(node->algorithm))
    error_set(error, "%s; if that is meant, say so with ANY_ROWS in the algorithm's signature",
              cause.message);
  return false;
}

bool check_input_rows(const Sequence *sequence, const Node *node, Error *error) {
  const Algorithm *algorithm = node->algorithm;
  if (node->program) return true; /* its cuts say how it reads */
  if (!check_declarations(algorithm, error)) return false;
  for (size_t p = 0; p < algorithm->n_parameters; p++) {
    const Parameter *input = &algorithm->parameters[p];
    if (!is_input(input) || node->settings[p].table == NO_TABLE) continue;
    for (Operand subject = {p, WHOLE_TABLE}; subject.column < (int)input->table->n_columns;
         subject.column++) {
      const Parameter *declaration = node_declaration(node, subject);
      if (declaration ? !check_declared(sequence, node, subject, declaration, error)
                      : !check_assumed(sequence, node, subject, error))
        return false;
    }
  }
  return check_decay_rows(sequence, node, error);
}
