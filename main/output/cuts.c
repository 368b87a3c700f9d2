#include "main/output/cuts.h"

#include "stream/select/extended.h"

void want_tables(const Node *node, bool *wanted) {
  if (!node) return;
  if (node->events != NO_TABLE) wanted[node->events] = true;
  for (size_t p = 0; p < node->algorithm->n_parameters; p++)
    if (node->algorithm->parameters[p].table && node->settings[p].table != NO_TABLE)
      wanted[node->settings[p].table] = true;
}

bool runs_on(const Node *node, const Results *results, uint32_t event) {
  return node->events == NO_TABLE || results->tables[node->events].columns[0][event];
}

static bool is_selection(const Sequence *sequence, int table) {
  return table != NO_TABLE && strcmp(sequence->tables[table].type->name, "Selection") == 0;
}

int selection_given(const Sequence *sequence, const Node *node, int table) {
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    const int input = node->settings[p].table;
    if (is_input(&node->algorithm->parameters[p]) && is_selection(sequence, input) &&
        sequence->tables[input].rows == sequence->tables[table].rows)
      return input;
  }
  return NO_TABLE;
}

int selection_in_cut(const Sequence *sequence, const Node *node, size_t cut) {
  if (cut >= node->program->n_cuts) return NO_TABLE;
  const Instruction *first = node->program->instructions;
  for (; cut > 0; first++) cut -= first->ends_cut != 0;
  if (first->operation != OP_READ || !first->ends_cut || first->low <= 0 || first->high < 1)
    return NO_TABLE;
  const int table = node->settings[first->table].table;
  return is_selection(sequence, table) ? table : NO_TABLE;
}

bool is_chosen(const Table *selection, uint32_t event, uint32_t row) {
  return selection->columns[0][first_row(selection, event) + (int)row];
}

typedef struct {
  Rows row;
  Machine machine;
} Judge;

static Judge judge_for(const Node *node, const Results *results, uint32_t event, uint32_t row,
                       Buffer *scratch) {
  struct {
    vfloat stack[EXTENDED_STACK_SIZE];
    Table inputs[]; /* numbered as the instructions have them */
  } *memory =
      buffer_resize(scratch, sizeof *memory + node->algorithm->n_parameters * sizeof(Table));
  for (size_t p = SELECT_ROWS; p < node->algorithm->n_parameters; p++)
    if (node->algorithm->parameters[p].table)
      memory->inputs[p] = results->tables[node->settings[p].table];
  return (Judge){{memory->inputs, event, first_row(&memory->inputs[SELECT_ROWS], event) + (int)row},
                 {results->sequence->model_words, memory->stack, 0}};
}

size_t count_cuts_passed(const Node *node, const Results *results, uint32_t event, uint32_t row,
                         Buffer *scratch) {
  if (!node || !node->program) return 0;
  const Judge judge = judge_for(node, results, event, row, scratch);
  vmask alive = vfirst(1);
  const Instruction *first = node->program->instructions;
  for (size_t cut = 0; cut < node->program->n_cuts; cut++) {
    const Instruction *last = first;
    while (!last->ends_cut) last++;
    run_extended(first, last + 1, judge.row, judge.machine, &alive);
    if (!vany(alive)) return cut;
    first = last + 1;
  }
  return node->program->n_cuts;
}

float defined_value(const Node *node, size_t variable, const Results *results, uint32_t event,
                    uint32_t row, Buffer *scratch) {
  const Judge judge = judge_for(node, results, event, row, scratch);
  const Program *program = node->program;
  vmask alive = vfirst(1);
  return run_extended(program->definitions + program->variables[variable].first,
                      program->definitions + program->variables[variable].end, judge.row,
                      judge.machine, &alive);
}
