/* Finds whose rows each output of a node has, and whose rows each of its columns numbers. What the
 * signature does not say is inferred where there is just one answer, and never guessed. */
#include "configuration/loader.h"
#include "configuration/rows/declarations.h"
#include "configuration/rows/rows.h"
#include "stream/plugin.h"
#include "stream/rehearsal.h"

#include <stdlib.h>

static bool is_output(const Node *node, size_t p) {
  return node->algorithm->parameters[p].kind == PARAMETER_OUTPUT;
}

static TableSlot *slot_of(const Sequence *sequence, const Node *node, size_t p) {
  return &sequence->tables[node->settings[p].table];
}

/* The last table in the chain of bases, or EVENT_ROWS. */
static int origin_of_rows(const Sequence *sequence, int table) {
  while (table >= 0 && sequence->tables[table].basis != NO_TABLE)
    table = sequence->tables[table].basis;
  return table;
}

/* `rehearsed` is the output's entry from rehearse(). */
static int find_basis(const Sequence *sequence, const Node *node, size_t p, int rehearsed) {
  if (rehearsed != NO_TABLE) return rehearsed >= 0 ? node->settings[rehearsed].table : rehearsed;
  const Parameter *declaration = declaration_of(node->algorithm, (Operand){p, WHOLE_TABLE});
  if (!declaration || !declaration->text) return NO_TABLE;
  return table_of(sequence, node, right_side(node->algorithm, declaration));
}

static void set_bases(Sequence *sequence, const Node *node) {
  if (node->program) {
    slot_of(sequence, node, SELECT_CHOSEN)->basis = node->settings[SELECT_ROWS].table;
    slot_of(sequence, node, SELECT_SELECTED)->basis = EVENT_ROWS;
    return;
  }
  int *rehearsed = rehearse(node->algorithm, node->settings);
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    if (!is_output(node, p)) continue;
    const int basis = find_basis(sequence, node, p, rehearsed[p]);
    const bool closes_circle = origin_of_rows(sequence, basis) == node->settings[p].table;
    if (!closes_circle) slot_of(sequence, node, p)->basis = basis;
  }
  free(rehearsed);
}

/* The tables that a column might number, as far as they have different rows. */
typedef struct {
  int first, second; /* NO_TABLE until there are so many */
} Choices;

static void offer(const Sequence *sequence, Choices *choices, int table) {
  if (table == NO_TABLE || have_same_rows(sequence, table, choices->first)) return;
  *(choices->first == NO_TABLE ? &choices->first : &choices->second) = table;
}

/* For a column that other algorithms fill with row numbers: a table of the kind that they number,
 * which the node has, or which one of its inputs numbers. */
static Choices usual_targets(const Sequence *sequence, const Node *node, Operand column) {
  const TableSlot *output = slot_of(sequence, node, column.parameter);
  Choices choices = {NO_TABLE, NO_TABLE};
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    if (p == column.parameter || node->settings[p].table == NO_TABLE) continue;
    const TableSlot *other = slot_of(sequence, node, p);
    const bool is_alike = !is_output(node, p) && is_same_type(other->type, output->type);
    if (is_alike && other->rows == output->rows) /* a refit, which keeps the numbers */
      return (Choices){other->numbered[column.column], NO_TABLE};
    if (is_alike) offer(sequence, &choices, other->numbered[column.column]);
    if (may_number(output->type, column.column, other->type))
      offer(sequence, &choices, node->settings[p].table);
  }
  if (choices.first != NO_TABLE) return choices;
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    if (is_output(node, p) || node->settings[p].table == NO_TABLE) continue;
    const TableSlot *input = slot_of(sequence, node, p);
    for (const int *t = input->numbered; t < input->numbered + input->type->n_columns; t++)
      if (*t != NO_TABLE && may_number(output->type, column.column, sequence->tables[*t].type))
        offer(sequence, &choices, *t);
  }
  return choices;
}

static bool is_a_type_of_the_program(const TableType *type) {
  size_t count;
  const Algorithm *const *algorithms = all_algorithms(&count);
  for (size_t a = 0; a < count; a++)
    for (size_t p = 0; p < algorithms[a]->n_parameters && !plugin_hash(algorithms[a]); p++)
      if (algorithms[a]->parameters[p].table &&
          is_same_type(algorithms[a]->parameters[p].table, type))
        return true;
  return false;
}

/* A plug-in that has seen the rows of just one table can have numbered no others. */
static int only_input(const Sequence *sequence, const Node *node) {
  Choices choices = {NO_TABLE, NO_TABLE};
  for (size_t p = 0; p < node->algorithm->n_parameters; p++)
    if (!is_output(node, p) && node->settings[p].table != NO_TABLE &&
        slot_of(sequence, node, p)->rows != EVENT_ROWS)
      offer(sequence, &choices, node->settings[p].table);
  return choices.second == NO_TABLE ? choices.first : NO_TABLE;
}

static bool trace_column(Sequence *sequence, const Node *node, Operand column, Error *error) {
  const Algorithm *algorithm = node->algorithm;
  TableSlot *output = slot_of(sequence, node, column.parameter);
  const Column *cells = &output->type->columns[column.column];
  int *numbered = &output->numbered[column.column];
  const Parameter *declaration = node_declaration(node, column);
  if (declaration) {
    if (declaration->text) *numbered = table_of(sequence, node, right_side(algorithm, declaration));
    return true;
  }
  if (cells->type == CELL_float || cells->type == CELL_uint8_t) return true;
  if (!may_number(output->type, column.column, NULL)) {
    if (!is_a_type_of_the_program(output->type)) *numbered = only_input(sequence, node);
    return true;
  }
  const Choices choices = usual_targets(sequence, node, column);
  *numbered = choices.first;
  const char *name = algorithm->parameters[column.parameter].name;
  return choices.second == NO_TABLE ||
         FAIL(error,
              "%s.%s could number the rows of %s or of %s: say which, with ROW_NUMBERS in the "
              "algorithm's signature",
              name, cells->name, name_of_table(sequence, choices.first),
              name_of_table(sequence, choices.second));
}

bool trace_output_rows(Sequence *sequence, const Node *node, Error *error) {
  TableSlot *const end = sequence->tables + sequence->n_tables, *first = end;
  while (first > sequence->tables && &sequence->nodes[first[-1].node] == node) first--;
  for (TableSlot *output = first; output < end; output++) {
    output->basis = NO_TABLE;
    for (int c = 0; c < MAX_COLUMNS; c++) output->numbered[c] = NO_TABLE;
  }
  set_bases(sequence, node);
  for (TableSlot *output = first; output < end; output++)
    output->rows = origin_of_rows(sequence, (int)(output - sequence->tables));
  for (size_t p = 0; p < node->algorithm->n_parameters; p++)
    for (int c = 0; is_output(node, p) && c < (int)slot_of(sequence, node, p)->type->n_columns; c++)
      if (!trace_column(sequence, node, (Operand){p, c}, error)) return false;
  return true;
}
