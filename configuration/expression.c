/* A recursive-descent parser that emits each operation after its operands. From the loosest:
 *
 *     a | b     a & b     a < b (and <=, >, >=, ==, !=)     a + b, a - b     a * b, a / b
 *     -a, ~a
 *     2.5   threshold   column   column[cell]   input.column   input[row].column   function(a, b)
 *     variable   model(a, b, c)   sum(input, condition, condition, value)
 */
#include "base/suggest.h"
#include "configuration/loader.h"
#include "configuration/rows/rows.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_NESTING = 64, MAX_INSTRUCTIONS = 4096, MAX_DEFINITIONS = 4 * MAX_INSTRUCTIONS };

/* A column of bytes may serve as a condition, and any condition as a number. */
typedef enum { NUMBER, CONDITION } Kind;

typedef struct {
  const Sequence *sequence;
  const Node *node;
  const char *at;
  Buffer *instructions;
  bool *used;
  int depth, nesting;
  Kind kind;     /* of the value on top */
  uint16_t loop; /* the input whose rows a loop is going through, or 0 */
  Error *error;
} Parser;

typedef struct {
  char text[MAX_NAME_LENGTH + 1];
} Word;

typedef enum { EITHER, BOTH, COMPARISON, SUM, PRODUCT, FACTOR } Level;

/* A symbol comes before any that it starts with. */
static const struct {
  const char *symbol;
  Level level;
  Operation operation;
} operators[] = {{"|", EITHER, OP_OR},
                 {"&", BOTH, OP_AND},
                 {"<=", COMPARISON, OP_LESS_EQUAL},
                 {"<", COMPARISON, OP_LESS},
                 {">=", COMPARISON, OP_GREATER_EQUAL},
                 {">", COMPARISON, OP_GREATER},
                 {"==", COMPARISON, OP_EQUAL},
                 {"!=", COMPARISON, OP_NOT_EQUAL},
                 {"+", SUM, OP_ADD},
                 {"-", SUM, OP_SUBTRACT},
                 {"*", PRODUCT, OP_MULTIPLY},
                 {"/", PRODUCT, OP_DIVIDE}};

static const struct {
  const char *name;
  Operation operation;
  int n_operands;
} functions[] = {{"abs", OP_ABS, 1},          {"sqrt", OP_SQRT, 1},
                 {"log", OP_LOG, 1},          {"exp", OP_EXP, 1},
                 {"min", OP_MIN, 2},          {"max", OP_MAX, 2},
                 {"between", OP_BETWEEN, 3},  {"pair_mass", OP_PAIR_MASS, 5},
                 {"rows", OP_ROWS, 0},        {"atan2", OP_ATAN2, 2},
                 {"delta_r", OP_DELTA_R, 4},  {"otherwise", OP_OTHERWISE, 2},
                 {"row", OP_ROW, 0},          {"candidate", OP_CANDIDATE, 0},
                 {"sum", OP_SUM, 0},          {"least", OP_LEAST, 0},
                 {"greatest", OP_GREATEST, 0}};

static char peek(Parser *p) {
  while (isspace((unsigned char)*p->at)) p->at++;
  return *p->at;
}

static bool accept(Parser *p, const char *symbol) {
  if (!peek(p) || strncmp(p->at, symbol, strlen(symbol)) != 0) return false;
  p->at += strlen(symbol);
  return true;
}

/* Empty if no name comes next. */
static Word read_word(Parser *p) {
  Word word = {""};
  if (isdigit((unsigned char)peek(p))) return word;
  for (int n = 0; n < MAX_NAME_LENGTH && (isalnum((unsigned char)*p->at) || *p->at == '_'); n++)
    word.text[n] = *p->at++;
  return word;
}

static bool is_logic_word(const char *word) {
  return strcmp(word, "and") == 0 || strcmp(word, "or") == 0 || strcmp(word, "not") == 0;
}

static bool refuse_next(Parser *p, const char *wanted) {
  if (!peek(p)) return FAIL(p->error, "expected %s at its end", wanted);
  const char *rest = p->at;
  if (is_logic_word(read_word(p).text))
    return FAIL(p->error, "conditions combine with &, | and ~, not with and, or and not");
  return FAIL(p->error, "expected %s at '%.32s'", wanted, rest);
}

static bool expect(Parser *p, const char *symbol, const char *wanted) {
  return accept(p, symbol) || refuse_next(p, wanted);
}

/* Counts back from the latest, which is 0. */
static Instruction *recent(const Parser *p, size_t age) {
  return (Instruction *)(p->instructions->data + p->instructions->size) - 1 - age;
}

static bool emit(Parser *p, Instruction instruction, int n_operands, Kind kind) {
  p->depth += 1 - n_operands;
  if (p->depth >= MAX_EXTENDED_DEPTH)
    return FAIL(p->error, "it holds over %d values at once", MAX_EXTENDED_DEPTH - 1);
  if (p->instructions->size >= MAX_INSTRUCTIONS * sizeof instruction)
    return FAIL(p->error, "the selection has over %d operations", MAX_INSTRUCTIONS);
  instruction.depth = (uint8_t)(p->depth - 1);
  if (!instruction.table) instruction.table = SELECT_ROWS;
  buffer_append(p->instructions, &instruction, sizeof instruction);
  p->kind = kind;
  return true;
}

static bool emit_constant(Parser *p, float value) {
  return emit(p, (Instruction){.operation = OP_CONSTANT, .constant = value}, 0, NUMBER);
}

static bool need_condition(const Parser *p, const char *symbol) {
  return p->kind == CONDITION || FAIL(p->error, "%s needs a condition, not a number", symbol);
}

int by_kind_and_name(const void *one, const void *other) {
  const Parameter *a = one, *b = other;
  return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->name, b->name);
}

/* The parameter of this kind and name, or 0. Those after `rows` are sorted. */
static uint16_t find_parameter(const Parser *p, ParameterKind kind, const char *name) {
  const Algorithm *algorithm = p->node->algorithm;
  const Parameter wanted = {.kind = kind, .name = name},
                  *found = &algorithm->parameters[SELECT_ROWS];
  if (by_kind_and_name(&wanted, found) != 0)
    found = bsearch(&wanted, found + 1, algorithm->n_parameters - SELECT_ROWS - 1, sizeof wanted,
                    by_kind_and_name);
  if (!found) return 0;
  p->used[found - algorithm->parameters] = true;
  return (uint16_t)(found - algorithm->parameters);
}

static void suggest_parameters(const Parser *p, ParameterKind kind, Suggestion *nearest) {
  const Algorithm *algorithm = p->node->algorithm;
  for (size_t i = SELECT_ROWS; i < algorithm->n_parameters; i++)
    if (algorithm->parameters[i].kind == kind) suggest(nearest, algorithm->parameters[i].name);
}

static bool find_input(const Parser *p, const char *name, uint16_t *input) {
  *input = find_parameter(p, PARAMETER_INPUT, name);
  if (*input) return true;
  Suggestion nearest = {.wrong = name};
  suggest_parameters(p, PARAMETER_INPUT, &nearest);
  return FAIL(p->error, "there is no input '%s'%s", name, did_you_mean(&nearest));
}

static bool refuse_column(const Parser *p, const TableType *type, const char *name) {
  Suggestion nearest = {.wrong = name};
  for (uint32_t c = 0; c < type->n_columns; c++) suggest(&nearest, type->columns[c].name);
  suggest_parameters(p, PARAMETER_float, &nearest);
  for (size_t v = 0; v < p->node->program->n_variables; v++)
    suggest(&nearest, p->node->program->variables[v].name);
  return FAIL(p->error, "%s has no column '%s'%s", type->name, name, did_you_mean(&nearest));
}

static bool parse_cell(Parser *p, const Column *column, uint16_t *cell) {
  if (column->cells == 1) return true;
  char *end = NULL;
  const long number = accept(p, "[") ? strtol(p->at, &end, 10) : -1;
  if (number < 0 || number >= column->cells || end == p->at)
    return FAIL(p->error, "expected %s[0] to %s[%u]", column->name, column->name,
                column->cells - 1);
  p->at = end;
  *cell = (uint16_t)number;
  return expect(p, "]", "']'");
}

/* The column's name has been read. */
static bool parse_column(Parser *p, Operation operation, uint16_t input, const char *name) {
  const TableType *type = p->node->algorithm->parameters[input].table;
  const int number = find_column(type, name);
  if (number < 0) return refuse_column(p, type, name);
  const Column *column = &type->columns[number];
  Instruction instruction = {.operation = operation,
                             .type = column->type,
                             .table = input,
                             .column = (uint16_t)number,
                             .cells = (uint16_t)column->cells};
  return parse_cell(p, column, &instruction.cell) &&
         emit(p, instruction, operation == OP_FOLLOW,
              column->type == CELL_uint8_t ? CONDITION : NUMBER);
}

static bool parse_level(Parser *p, Level level);

/* What follows the name of an input: `.column` or `[row].column`. */
static bool parse_member(Parser *p, const char *name) {
  uint16_t input;
  if (!find_input(p, name, &input)) return false;
  const bool follows = accept(p, "[");
  if (follows && !(parse_level(p, EITHER) && expect(p, "]", "']'"))) return false;
  if (!expect(p, ".", "'.' and a column")) return false;
  const Word column = read_word(p);
  return parse_column(p, follows ? OP_FOLLOW : OP_READ, input, column.text);
}

static bool refuse_inner_loop(const Parser *p) {
  return FAIL(p->error, "sum, least and greatest cannot stand inside one another");
}

/* What follows the bracket of `sum(input, condition, condition, value)`. */
static bool parse_loop(Parser *p, Operation last) {
  if (p->loop) return refuse_inner_loop(p);
  const size_t start = p->instructions->size;
  if (!find_input(p, read_word(p).text, &p->loop) || !expect(p, ",", "',' and a value") ||
      !emit(p, (Instruction){.operation = OP_EACH, .table = p->loop}, 0, NUMBER) ||
      !parse_level(p, EITHER))
    return false;
  while (accept(p, ","))
    if (!need_condition(p, "each argument between the table and the value") ||
        !emit(p, (Instruction){.operation = OP_REQUIRE}, 2, NUMBER) || !parse_level(p, EITHER))
      return false;
  const size_t length = (p->instructions->size - start) / sizeof(Instruction);
  recent(p, length - 1)->length = (uint32_t)length;
  p->loop = 0;
  return expect(p, ")", "')'") && emit(p, (Instruction){.operation = last}, 2, NUMBER);
}

static bool parse_model(Parser *p, const Model *model) {
  uint32_t n_given = 0;
  do {
    if (!parse_level(p, EITHER)) return false;
    n_given++;
  } while (accept(p, ","));
  if (!expect(p, ")", "')'")) return false;
  if (n_given != model->n_inputs)
    return FAIL(p->error, "%s has %u inputs, not %u", model->name, model->n_inputs, n_given);
  const Instruction call = {.operation = OP_MODEL,
                            .cell = (uint16_t)model->n_cells,
                            .cells = (uint16_t)n_given,
                            .model = model->start};
  return emit(p, call, (int)n_given, NUMBER);
}

static bool parse_call(Parser *p, const char *name) {
  const Model *model = find_model(p->sequence, name);
  if (model) return parse_model(p, model);
  Suggestion nearest = {.wrong = name};
  size_t f = 0;
  for (; f < COUNT_OF(functions) && strcmp(functions[f].name, name) != 0; f++)
    suggest(&nearest, functions[f].name);
  if (f == COUNT_OF(functions)) {
    for (size_t m = 0; m < p->sequence->n_models; m++)
      suggest(&nearest, p->sequence->models[m].name);
    return FAIL(p->error, "there is no function '%s'%s", name, did_you_mean(&nearest));
  }
  Instruction call = {.operation = functions[f].operation};
  if (call.operation >= OP_SUM) return parse_loop(p, call.operation);
  if (call.operation == OP_ROW || call.operation == OP_CANDIDATE) {
    if (!p->loop) return FAIL(p->error, "%s() can only stand inside sum, least or greatest", name);
    call.table = call.operation == OP_ROW ? p->loop : SELECT_ROWS;
  }
  if (call.operation == OP_ROWS && !find_input(p, read_word(p).text, &call.table)) return false;
  for (int i = 0; i < functions[f].n_operands; i++)
    if ((i > 0 && !expect(p, ",", "',' and another argument")) || !parse_level(p, EITHER))
      return false;
  return expect(p, ")", "')'") &&
         emit(p, call, functions[f].n_operands, call.operation == OP_BETWEEN ? CONDITION : NUMBER);
}

static const Variable *find_variable(const Program *program, const char *name) {
  for (size_t v = 0; v < program->n_variables; v++)
    if (strcmp(program->variables[v].name, name) == 0) return &program->variables[v];
  return NULL;
}

/* A variable is computed anew wherever it is used, and so only for the rows that get that far. */
static bool emit_variable(Parser *p, const Variable *variable) {
  const int below = p->depth;
  for (size_t i = variable->first; i < variable->end; i++) {
    const Instruction copy = p->node->program->definitions[i];
    if (p->loop && copy.operation == OP_EACH) return refuse_inner_loop(p);
    if (!emit(p, copy, p->depth - below - copy.depth, variable->is_condition ? CONDITION : NUMBER))
      return false;
  }
  return true;
}

static bool parse_name(Parser *p) {
  const char *start = p->at;
  const Word word = read_word(p);
  if (!*word.text || is_logic_word(word.text)) {
    p->at = start;
    return refuse_next(p, "a number, a name or '('");
  }
  if (accept(p, "(")) return parse_call(p, word.text);
  const TableType *rows = p->node->algorithm->parameters[SELECT_ROWS].table;
  const int column = find_column(rows, word.text);
  if (peek(p) == '.' || (peek(p) == '[' && (column < 0 || rows->columns[column].cells == 1)))
    return parse_member(p, word.text);
  const Variable *variable = find_variable(p->node->program, word.text);
  if (variable) return emit_variable(p, variable);
  const uint16_t threshold = find_parameter(p, PARAMETER_float, word.text);
  if (threshold && column >= 0)
    return FAIL(p->error, "'%s' is both a threshold and a column", word.text);
  return threshold ? emit_constant(p, (float)p->node->settings[threshold].number)
                   : parse_column(p, OP_READ, SELECT_ROWS, word.text);
}

static bool parse_factor(Parser *p) {
  if (accept(p, "(")) return parse_level(p, EITHER) && expect(p, ")", "')'");
  if (accept(p, "~"))
    return parse_level(p, FACTOR) && need_condition(p, "~") &&
           emit(p, (Instruction){.operation = OP_NOT}, 1, CONDITION);
  if (accept(p, "-")) {
    if (!parse_level(p, FACTOR)) return false;
    if (recent(p, 0)->operation != OP_CONSTANT)
      return emit(p, (Instruction){.operation = OP_NEGATE}, 1, NUMBER);
    recent(p, 0)->constant *= -1;
    return true;
  }
  if (!isdigit((unsigned char)peek(p))) return parse_name(p);
  char *end;
  const float number = (float)strtod(p->at, &end);
  if (!isfinite(number)) return refuse_next(p, "a finite number");
  p->at = end;
  return emit_constant(p, number);
}

/* The index of the level's operator that comes next, or -1. */
static int accept_operator(Parser *p, Level level) {
  for (int o = 0; o < (int)COUNT_OF(operators); o++)
    if (operators[o].level == level && accept(p, operators[o].symbol)) return o;
  return -1;
}

static bool parse_level(Parser *p, Level level) {
  if (level == FACTOR) {
    if (++p->nesting > MAX_NESTING) return FAIL(p->error, "it is nested too deeply");
    const bool ok = parse_factor(p);
    p->nesting--;
    return ok;
  }
  if (!parse_level(p, level + 1)) return false;
  for (int o, count = 0; (o = accept_operator(p, level)) >= 0; count++) {
    if (level == COMPARISON && count > 0)
      return FAIL(p->error, "comparisons cannot be chained: write between(value, low, high)");
    const bool logical = level < COMPARISON;
    if ((logical && !need_condition(p, operators[o].symbol)) || !parse_level(p, level + 1) ||
        (logical && !need_condition(p, operators[o].symbol)) ||
        !emit(p, (Instruction){.operation = operators[o].operation}, 2,
              level <= COMPARISON ? CONDITION : NUMBER))
      return false;
  }
  return true;
}

static float just_above(float x) { return nextafterf(x, INFINITY); }
static float just_below(float x) { return nextafterf(x, -INFINITY); }

/* The cut's last instruction drops the last `age`, and tests its own result instead. */
static void end_with_range(Parser *p, size_t age, float low, float high) {
  p->instructions->size -= age * sizeof(Instruction);
  recent(p, 0)->ends_cut = true;
  recent(p, 0)->low = low;
  recent(p, 0)->high = high;
}

/* Most cuts end by comparing with constants, which then costs no instruction. */
static void end_cut(Parser *p) {
  const Operation last = recent(p, 0)->operation;
  const bool compares = (last >= OP_LESS && last <= OP_EQUAL) || last == OP_BETWEEN;
  if (!compares || recent(p, 1)->operation != OP_CONSTANT ||
      (last == OP_BETWEEN && recent(p, 2)->operation != OP_CONSTANT)) {
    end_with_range(p, 0, just_above(0), INFINITY);
    return;
  }
  const float limit = recent(p, 1)->constant;
  switch (last) {
  case OP_LESS: end_with_range(p, 2, -INFINITY, just_below(limit)); break;
  case OP_LESS_EQUAL: end_with_range(p, 2, -INFINITY, limit); break;
  case OP_GREATER: end_with_range(p, 2, just_above(limit), INFINITY); break;
  case OP_GREATER_EQUAL: end_with_range(p, 2, limit, INFINITY); break;
  case OP_EQUAL: end_with_range(p, 2, limit, limit); break;
  default: end_with_range(p, 3, just_above(recent(p, 2)->constant), just_below(limit));
  }
}

static bool parse_whole(Parser *p, bool is_cut) {
  const size_t start = p->instructions->size;
  return parse_level(p, EITHER) && (!peek(p) || refuse_next(p, "an operator")) &&
         (!is_cut || need_condition(p, "a cut")) &&
         check_cut_rows(p->sequence, p->node, (const Instruction *)(p->instructions->data + start),
                        (p->instructions->size - start) / sizeof(Instruction), p->error);
}

bool compile_cut(const Sequence *sequence, const Node *node, const char *text, Buffer *instructions,
                 bool *used, Error *error) {
  Parser p = {sequence, node, text, instructions, .error = error};
  p.used = used;
  if (!parse_whole(&p, true)) return FAIL_IN(error, "in the cut '%.200s'", text);
  end_cut(&p);
  return true;
}

bool compile_variable(const Sequence *sequence, const Node *node, Variable *variable,
                      Buffer *instructions, bool *used, Error *error) {
  Buffer own = {0}; /* `instructions` must not move while earlier variables are copied from it */
  Parser p = {sequence, node, variable->text, &own, .error = error};
  p.used = used;
  const bool ok = parse_whole(&p, false);
  variable->first = instructions->size / sizeof(Instruction);
  if (ok) buffer_append(instructions, own.data, own.size);
  variable->end = instructions->size / sizeof(Instruction);
  variable->is_condition = p.kind == CONDITION;
  buffer_free(&own);
  if (!ok) return FAIL_IN(error, "in the variable %s", variable->name);
  return variable->end <= MAX_DEFINITIONS ||
         FAIL(error, "the variables have over %d operations", MAX_DEFINITIONS);
}

bool check_new_word(const Value *mapping, size_t place, const char *noun, Error *error) {
  const Value *key = mapping->items[place];
  Parser p = {.at = key->text};
  if (!*key->text || strcmp(read_word(&p).text, key->text) != 0 || is_logic_word(key->text))
    return REFUSE(key, error, "'%.128s' cannot be the name of a %s", key->text, noun);
  return value_find_key(mapping, key->text) == place ||
         REFUSE(key, error, "the %s '%s' is given twice", noun, key->text);
}
