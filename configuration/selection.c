/* Reads a node of type `select`. Its entry declares its inputs and its thresholds, so each such
 * node has an Algorithm of its own, and the rest of the loader treats it like any other. */
#include "base/suggest.h"
#include "configuration/loader.h"

#include <float.h>
#include <stdlib.h>

enum { MAX_SELECT_PARAMETERS = 1024, MAX_VARIABLES = 256 };

static void declare(Program *program, Parameter parameter, const char *name) {
  parameter.name = copy_string(name);
  program->parameters[program->algorithm.n_parameters++] = parameter;
}

/* In order of name, so that the identifier does not depend on the order of keys, and so that a
 * cut's names can be found by bisection. */
static void declare_keys(Program *program, const Value *mapping, Parameter parameter) {
  const size_t first = program->algorithm.n_parameters;
  for (size_t i = 0; mapping && mapping->kind == VALUE_MAPPING && i < mapping->n_items; i += 2)
    if (parameter.kind != PARAMETER_INPUT || strcmp(mapping->items[i]->text, "rows") != 0)
      declare(program, parameter, mapping->items[i]->text);
  qsort(program->parameters + first, program->algorithm.n_parameters - first, sizeof parameter,
        by_kind_and_name);
}

Program *declare_selection(const Value *entry, Error *error) {
  const Value *inputs = value_get(entry, "inputs"), *thresholds = value_get(entry, "properties");
  const size_t n_keys =
      ((inputs ? inputs->n_items : 0) + (thresholds ? thresholds->n_items : 0)) / 2;
  if (n_keys > MAX_SELECT_PARAMETERS) {
    (void)REFUSE(entry, error, "more than %d inputs and thresholds", MAX_SELECT_PARAMETERS);
    return NULL;
  }
  Program *program = allocate(1, sizeof *program);
  program->parameters = allocate(SELECT_ROWS + 1 + n_keys, sizeof(Parameter));
  program->algorithm = (Algorithm){.name = SELECT_TYPE, .parameters = program->parameters};
  declare(program, (Parameter){.kind = PARAMETER_OUTPUT, .table = &Selection_type}, "chosen");
  declare(program, (Parameter){.kind = PARAMETER_OUTPUT, .table = &EventList_type}, "selected");
  declare(program, (Parameter){.kind = PARAMETER_INPUT}, "rows");
  declare_keys(program, inputs, (Parameter){.kind = PARAMETER_INPUT});
  declare_keys(program, thresholds,
               (Parameter){.kind = PARAMETER_float, .min = -FLT_MAX, .max = FLT_MAX});
  return program;
}

/* A threshold that no cut names is a misspelling, most likely in an override. */
static bool check_all_used(const Node *node, const Value *entry, const bool *used, Error *error) {
  const Parameter *parameters = node->algorithm->parameters;
  for (size_t p = SELECT_ROWS + 1; p < node->algorithm->n_parameters; p++) {
    if (used[p]) continue;
    Suggestion nearest = {.wrong = parameters[p].name};
    for (size_t other = SELECT_ROWS + 1; other < node->algorithm->n_parameters; other++)
      if (used[other] && parameters[other].kind == parameters[p].kind)
        suggest(&nearest, parameters[other].name);
    const bool input = is_input(&parameters[p]);
    return REFUSE(value_get(value_get(entry, input ? "inputs" : "properties"), parameters[p].name),
                  error, "no cut of %s has the %s '%.128s'%s", node->name,
                  input ? "input" : "threshold", parameters[p].name, did_you_mean(&nearest));
  }
  return true;
}

static bool check_variable_name(const Node *node, const Value *entry, size_t place, Error *error) {
  const Value *variables = value_get(entry, "variables"), *name = variables->items[place];
  const bool is_column =
      find_column(node->algorithm->parameters[SELECT_ROWS].table, name->text) >= 0;
  if (is_column || value_get(value_get(entry, "properties"), name->text))
    return REFUSE(name, error, "'%.128s' is both a variable and a %s", name->text,
                  is_column ? "column" : "threshold");
  return check_new_word(variables, place, "variable", error);
}

/* Each may use those before it. */
static bool read_variables(const Sequence *sequence, Node *node, const Value *entry, bool *used,
                           Error *error) {
  const Value *given = value_get(entry, "variables");
  if (!given) return true;
  if (!value_expect(given, VALUE_MAPPING, "variables", error)) return false;
  if (given->n_items / 2 > MAX_VARIABLES)
    return REFUSE(given, error, "more than %d variables", MAX_VARIABLES);
  Program *program = node->program;
  program->variables = allocate(given->n_items / 2, sizeof(Variable));
  Buffer definitions = {0};
  for (size_t i = 0; i < given->n_items; i += 2) {
    const Value *text = given->items[i + 1];
    if (!check_variable_name(node, entry, i, error) ||
        !value_expect(text, VALUE_SCALAR, "a variable", error))
      return false;
    Variable variable = {.name = copy_string(given->items[i]->text),
                         .text = copy_string(text->text)};
    const bool ok = compile_variable(sequence, node, &variable, &definitions, used, error);
    program->variables[program->n_variables++] = variable;
    program->definitions = (Instruction *)definitions.data;
    if (!ok) return value_locate(text, error), false;
  }
  return true;
}

bool read_cuts(const Sequence *sequence, Node *node, const Value *entry, Error *error) {
  Program *program = node->program;
  const Value *cuts = value_require(entry, "cuts", VALUE_LIST, error);
  if (!cuts) return false;
  for (size_t p = 0; p < node->algorithm->n_parameters; p++)
    if (is_input(&program->parameters[p]))
      program->parameters[p].table = sequence->tables[node->settings[p].table].type;

  program->cuts = allocate(cuts->n_items, sizeof *program->cuts);
  bool *used = allocate(node->algorithm->n_parameters, sizeof *used);
  Buffer instructions = {0};
  bool ok = read_variables(sequence, node, entry, used, error);
  for (size_t c = 0; ok && c < cuts->n_items; c++) {
    const Value *cut = cuts->items[c];
    ok = value_expect(cut, VALUE_SCALAR, "a cut", error);
    if (!ok) break;
    program->cuts[program->n_cuts++] = copy_string(cut->text);
    ok = compile_cut(sequence, node, cut->text, &instructions, used, error);
    if (!ok) value_locate(cut, error);
  }
  program->instructions = (Instruction *)instructions.data;
  program->n_instructions = instructions.size / sizeof(Instruction);
  ok = ok && check_all_used(node, entry, used, error);
  free(used);
  return ok;
}

void program_free(Program *program) {
  if (!program) return;
  for (size_t p = 0; p < program->algorithm.n_parameters; p++)
    free((char *)program->parameters[p].name);
  for (size_t c = 0; c < program->n_cuts; c++) free(program->cuts[c]);
  for (size_t v = 0; v < program->n_variables; v++) {
    free(program->variables[v].name);
    free(program->variables[v].text);
  }
  free(program->variables);
  free(program->definitions);
  free(program->parameters);
  free(program->cuts);
  free(program->instructions);
  free(program);
}
