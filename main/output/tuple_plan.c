#include "main/output/tuple_plan.h"

#include "base/suggest.h"
#include "main/output/cuts.h"

#include <stdlib.h>

typedef struct {
  const Sequence *sequence;
  Tuple *tuple;
} Planner;

static const char *name_of(const Tuple *tuple, int field) {
  for (size_t c = 0; c < tuple_width(tuple); c++)
    if (tuple_column(tuple, c)->field == field) return tuple_column(tuple, c)->name;
  return NULL;
}

/* Adds a cell, unless it is there, as PREFIXcolumn or PREFIXcolumn_CELL. Returns its field. */
static int add_cell(Planner p, const char *prefix, int table, const Column *column, uint32_t cell,
                    int rows) {
  const int field = shape_add(&p.tuple->shape, p.sequence, table, column->name, (int)cell, rows);
  if (name_of(p.tuple, field)) return field;
  Buffer name = {0};
  buffer_printf(&name, "%s%s", prefix, column->name);
  if (column->cells > 1) buffer_printf(&name, "_%u", cell);
  buffer_append(&p.tuple->columns, &(TupleColumn){(char *)name.data, field}, sizeof(TupleColumn));
  return field;
}

/* Returns false for a table whose rows have neither hits nor daughters, such as jets. */
static bool add_part(Planner p, const char *prefix, int table, int rows, bool has_daughters) {
  const char *type = p.sequence->tables[table].type->name;
  TuplePart part = {.table = table, .row = rows};
  if (has_daughters) {
    part.kind = PART_COMBINATION;
  } else if (strcmp(type, "EcalClusters") == 0) {
    part.kind = PART_CLUSTER;
  } else if (strcmp(type, "FittedTracks") == 0 || strcmp(type, "VeloStates") == 0) {
    part.kind = PART_TRACK;
    part.hits = object_plan_create(&part.hit_shape, p.sequence, table);
  } else {
    return false;
  }
  part.prefix = copy_string(prefix);
  buffer_append(&p.tuple->parts, &part, sizeof part);
  return true;
}

static void add_with_daughters(Planner p, const char *prefix, int table, int rows) {
  const TableType *type = p.sequence->tables[table].type;
  for (uint32_t c = 0; c < type->n_columns; c++)
    for (uint32_t cell = 0; cell < type->columns[c].cells; cell++)
      add_cell(p, prefix, table, &type->columns[c], cell, rows);
  Daughter daughters[MAX_DAUGHTERS];
  const int n_daughters = plan_daughters(&p.tuple->shape, p.sequence, table, rows, daughters);
  const size_t part = tuple_part_count(p.tuple);
  const bool has_truth = add_part(p, prefix, table, rows, n_daughters > 0);
  for (int d = 0; d < n_daughters; d++) {
    Buffer longer = {0};
    buffer_printf(&longer, "%s%s.", prefix, daughters[d].name);
    add_with_daughters(p, (const char *)longer.data, daughters[d].table, daughters[d].rows);
    buffer_free(&longer);
  }
  if (has_truth) tuple_part(p.tuple, part)->end = tuple_part_count(p.tuple);
}

/* Adds the cells of other tables that the cuts read, as in `first.muon_ids.score`. */
static void add_cut_inputs(Planner p, const Node *node) {
  int latest = NO_FIELD; /* the field on top of the stack */
  for (size_t i = 0; i < node->program->n_instructions; i++) {
    const Instruction *in = &node->program->instructions[i];
    const int rows = in->operation == OP_READ     ? OWN_ROW
                     : in->operation == OP_FOLLOW ? latest
                                                  : NO_FIELD;
    latest = NO_FIELD;
    if (in->operation == OP_EACH) i += in->length; /* a loop reads many rows */
    if (rows == NO_FIELD) continue;
    Buffer prefix = {0};
    if (rows != OWN_ROW) buffer_printf(&prefix, "%s.", name_of(p.tuple, rows));
    buffer_printf(&prefix, "%s.", node->algorithm->parameters[in->table].name);
    const int table = node->settings[in->table].table;
    const Column *column = &p.sequence->tables[table].type->columns[in->column];
    latest = add_cell(p, (const char *)prefix.data, table, column, in->cell, rows);
    if (column->type == CELL_float) latest = NO_FIELD;
    buffer_free(&prefix);
  }
}

/* The selection, among the node's inputs, that judges the rows of this table. */
static const Node *preselection(const Sequence *sequence, const Node *node, int rows) {
  const int given = selection_given(sequence, node, rows);
  return given != NO_TABLE && maker_of(sequence, given)->program ? maker_of(sequence, given) : NULL;
}

static void want_fields(const Shape *shape, bool *wanted) {
  for (size_t f = OWN_ROW + 1; f < shape_size(shape); f++)
    wanted[shape_field(shape, f)->table] = true;
}

static bool find_line(const Sequence *sequence, const char *name, size_t *line, Error *error) {
  Suggestion nearest = {.wrong = name};
  for (*line = 0; *line < sequence->n_lines; ++*line) {
    if (strcmp(sequence->lines[*line].name, name) == 0)
      return sequence->lines[*line].chosen != NO_TABLE ||
             FAIL(error, "--tuple: the line '%s' has no candidates", name);
    suggest(&nearest, sequence->lines[*line].name);
  }
  return FAIL(error, "--tuple: there is no line '%s'%s", name, did_you_mean(&nearest));
}

static void plan_tuple(Tuple *tuple, const Sequence *sequence, bool *wanted) {
  const Line *line = &sequence->lines[tuple->line];
  const Node *own = &sequence->nodes[sequence->tables[line->chosen].node];
  tuple->selection = own->program ? own : preselection(sequence, own, line->candidates);
  tuple->algorithm = own->program ? NULL : own;
  tuple->n_cuts = (tuple->selection ? tuple->selection->program->n_cuts : 0) + !own->program;

  shape_open(&tuple->shape);
  add_with_daughters((Planner){sequence, tuple}, "", line->candidates, OWN_ROW);
  if (tuple->selection) add_cut_inputs((Planner){sequence, tuple}, tuple->selection);
  want_tables(own, wanted);
  want_tables(tuple->selection, wanted);
  want_fields(&tuple->shape, wanted);
  for (size_t part = 0; part < tuple_part_count(tuple); part++)
    want_fields(&tuple_part(tuple, part)->hit_shape, wanted);
}

TuplePlan *tuple_plan_create(const Sequence *sequence, Texts lines, bool *wanted, Error *error) {
  TuplePlan *plan = allocate(1, sizeof *plan + lines.count * sizeof(Tuple));
  plan->sequence = sequence;
  for (size_t i = 0; i < lines.count; i++) {
    size_t line, known = 0;
    if (!find_line(sequence, lines.items[i], &line, error)) {
      tuple_plan_destroy(plan);
      return NULL;
    }
    while (known < plan->count && plan->tuples[known].line != line) known++;
    if (known < plan->count) continue;
    plan->tuples[plan->count].line = line;
    plan_tuple(&plan->tuples[plan->count++], sequence, wanted);
  }
  return plan;
}

void tuple_plan_destroy(TuplePlan *plan) {
  for (size_t t = 0; plan && t < plan->count; t++) {
    Tuple *tuple = &plan->tuples[t];
    for (size_t c = 0; c < tuple_width(tuple); c++) free(tuple_column(tuple, c)->name);
    for (size_t part = 0; part < tuple_part_count(tuple); part++) {
      free(tuple_part(tuple, part)->prefix);
      object_plan_destroy(tuple_part(tuple, part)->hits);
      buffer_free(&tuple_part(tuple, part)->hit_shape.fields);
    }
    buffer_free(&tuple->parts);
    buffer_free(&tuple->columns);
    buffer_free(&tuple->shape.fields);
  }
  free(plan);
}
