/* Checks the rows that a cut reads. It runs the cut's instructions on what is known of each value
 * before any event: which table's rows it numbers, and which row it was read from. */
#include "configuration/rows/rows.h"

#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* Arithmetic gives the later of its operands' kinds. */
typedef enum { FIXED, QUANTITY, ROW_COUNT, ROW_NUMBER } Kind;

/* Values that are computed alike have the same identity. A row has that of its number. */
typedef uint64_t Identity;
enum { JUDGED_ROW = 0 };

/* The result of one instruction. */
typedef struct {
  Kind kind;
  int numbered; /* the table whose rows it numbers or counts */
  Identity identity;
  size_t start;       /* the first of the instructions that compute it */
  int table;          /* if it is a cell, its table; else NO_TABLE */
  const char *column; /* of that cell */
  Identity row;       /* of that cell */
} Term;

typedef struct {
  const Sequence *sequence;
  const Node *node;
  const Instruction *cut;
  Term *terms; /* one for each instruction */
  Error *error;
  int judged; /* the table whose row is read: the selection's, or in a loop the loop's */
} Checker;

static Identity combined(Identity identity, uint64_t more) {
  return XXH64(&more, sizeof more, identity);
}

static Identity cell_identity(Identity row, int table, const char *column, unsigned cell) {
  return XXH64(column, strlen(column), combined(combined(row, (uint64_t)table), cell));
}

static const char *name(const Checker *c, int table) { return name_of_table(c->sequence, table); }

static Term cell_term(const Checker *c, const Instruction *in, Identity row) {
  const int table = c->node->settings[in->table].table;
  const TableSlot *slot = &c->sequence->tables[table];
  const char *column = slot->type->columns[in->column].name;
  const int numbered = slot->numbered[in->column];
  return (Term){.kind = numbered == NO_TABLE ? QUANTITY : ROW_NUMBER,
                .numbered = numbered,
                .identity = cell_identity(row, slot->rows, column, in->cell),
                .table = table,
                .column = column,
                .row = row};
}

static bool check_same_row(const Checker *c, int table) {
  return have_same_rows(c->sequence, table, c->judged) ||
         FAIL(c->error,
              "%s does not have a row for each row of %s, so it must be read by a row number",
              name(c, table), name(c, c->judged));
}

static bool check_index(const Checker *c, const Term *index, int table) {
  if (index->kind == FIXED || have_same_rows(c->sequence, index->numbered, table)) return true;
  if (index->kind != QUANTITY)
    return FAIL(c->error, "a row number of %s is used on %s", name(c, index->numbered),
                name(c, table));
  if (index->table == NO_TABLE)
    return FAIL(c->error, "%s is read by something that is not one of its row numbers",
                name(c, table));
  return FAIL(c->error,
              "%s is read by the column '%s' of %s, which its algorithm does not declare to hold "
              "ROW_NUMBERS",
              name(c, table), index->column, name(c, index->table));
}

/* Whether the momentum is computed from that daughter of the vertex which the versine is of. What
 * a table beside the vertices holds is the user's own affair. */
static bool is_of_daughter(const Checker *c, const Term *momentum, const Term *versine,
                           const char *daughter) {
  const int vertices = c->sequence->tables[versine->table].rows;
  const Identity row = cell_identity(versine->row, vertices, daughter, 0);
  for (const Term *term = c->terms + momentum->start; term <= momentum; term++) {
    if (term->table == NO_TABLE || term->kind == ROW_NUMBER) continue;
    if (term->row == row || (term->row == versine->row && term->table != versine->table))
      return true;
  }
  return false;
}

/* A vertex's `versine` is of the angle between its own two daughters, and of no others. */
static bool check_pair_mass(const Checker *c, const Term *const *operands) {
  const Term *p1 = operands[0], *p2 = operands[2], *versine = operands[4];
  if (versine->table == NO_TABLE || strcmp(versine->column, "versine") != 0) return true;
  return (is_of_daughter(c, p1, versine, "first") && is_of_daughter(c, p2, versine, "second")) ||
         (is_of_daughter(c, p1, versine, "second") && is_of_daughter(c, p2, versine, "first")) ||
         FAIL(c->error,
              "pair_mass has the opening angle of %s, so its momenta must be of that vertex's "
              "first and second; the mass of a triplet's pair is first(mass_as(m1, m2))",
              name(c, versine->table));
}

static bool is_comparison(const Instruction *in) {
  return (in->operation >= OP_LESS && in->operation <= OP_NOT_EQUAL) || in->operation == OP_BETWEEN;
}

/* An event list counts candidates up to 255, which stands for more. */
static bool check_count_limit(const Checker *c, const Instruction *in, const Term *const *operands,
                              int n_operands) {
  const Term *count = operands[0];
  if (count->table == NO_TABLE ||
      strcmp(c->sequence->tables[count->table].type->name, EventList_type.name) != 0)
    return true;
  const bool tells_255 = in->operation == OP_LESS || in->operation == OP_GREATER_EQUAL;
  for (int i = 1; i < n_operands; i++) {
    const Instruction *limit = &c->cut[operands[i] - c->terms];
    if (limit->operation == OP_CONSTANT && limit->constant > (float)(UINT8_MAX - !tells_255))
      return FAIL(c->error, "the count of %s stops at %d, so it cannot be compared with %g",
                  name(c, count->table), UINT8_MAX, (double)limit->constant);
  }
  return true;
}

static bool combine(const Checker *c, const Instruction *in, const Term *const *operands,
                    int n_operands, Term *result) {
  for (int i = 0; i < n_operands; i++) {
    const Term *operand = operands[i];
    if (operand->kind == ROW_NUMBER && result->kind == ROW_NUMBER &&
        !have_same_rows(c->sequence, operand->numbered, result->numbered))
      return FAIL(c->error, "it mixes row numbers of %s and of %s", name(c, result->numbered),
                  name(c, operand->numbered));
    if (operand->kind > result->kind)
      result->kind = operand->kind, result->numbered = operand->numbered;
    result->identity = combined(result->identity, operand->identity);
  }
  if (in->operation == OP_PAIR_MASS) return check_pair_mass(c, operands);
  if (!is_comparison(in)) return true;
  result->kind = QUANTITY, result->numbered = NO_TABLE;
  return check_count_limit(c, in, operands, n_operands);
}

static bool evaluate(Checker *c, const Instruction *in, const Term *const *operands, int n_operands,
                     Term *result) {
  const int table = c->node->settings[in->table].table;
  *result = (Term){FIXED, NO_TABLE, in->operation + 1u, .table = NO_TABLE};
  switch (in->operation) {
  case OP_CONSTANT: result->identity = XXH64(&in->constant, sizeof in->constant, 0); return true;
  case OP_ROWS:
    *result = (Term){ROW_COUNT, table, combined(OP_ROWS, (uint64_t)table), .table = NO_TABLE};
    return true;
  case OP_READ: *result = cell_term(c, in, JUDGED_ROW); return check_same_row(c, table);
  case OP_FOLLOW:
    *result = cell_term(c, in, operands[0]->identity);
    return check_index(c, operands[0], table);
  case OP_ROW:
  case OP_CANDIDATE: result->kind = ROW_NUMBER, result->numbered = table; return true;
  case OP_EACH:
  case OP_SUM:
  case OP_LEAST:
  case OP_GREATEST: c->judged = table, result->kind = QUANTITY; return true;
  case OP_MODEL:
  case OP_REQUIRE: result->kind = QUANTITY; return true;
  default: return combine(c, in, operands, n_operands, result);
  }
}

bool check_cut_rows(const Sequence *sequence, const Node *node, const Instruction *cut,
                    size_t n_instructions, Error *error) {
  Checker checker = {sequence, node,
                     cut,      allocate(n_instructions, sizeof(Term)),
                     error,    node->settings[SELECT_ROWS].table};
  const Term *stack[MAX_EXTENDED_DEPTH] = {0};
  int height = 0;
  bool ok = true;
  for (size_t i = 0; ok && i < n_instructions; i++) {
    const Term **operands = stack + cut[i].depth;
    const int n_operands = height - cut[i].depth;
    Term *result = &checker.terms[i];
    ok = evaluate(&checker, &cut[i], operands, n_operands, result);
    result->start = n_operands ? operands[0]->start : i;
    operands[0] = result;
    height = cut[i].depth + 1;
  }
  free(checker.terms);
  return ok;
}
