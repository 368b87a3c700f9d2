/* Reads the networks and trees that cuts may call. python/rossi/models/ writes them, from ONNX.
 * A model is a list of steps on the cells v0, v1 and so on:
 *
 *     inputs 2                              the first step: v0 and v1 hold the arguments
 *     v2 = max v0 0                         arithmetic, on cells or numbers
 *     v3 v4 = dense v1 v2 : 0 1 2 0 3 4     for each cell on the left, a bias and its weights
 *     v0 = tree 0.5 v3<=1? -1 v4==2 0 1     0.5 plus a leaf. A split is followed by its "yes" and
 *                                           its "no" branch; with ?, NaN counts as "yes"
 *     result v0                             the last step
 */
#include "configuration/loader.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MODELS = 1024 };

static const struct {
  const char *name;
  ModelStep step;
  int n_operands;
} arithmetic[] = {{"exp", MODEL_EXP, 1},           {"log", MODEL_LOG, 1},
                  {"sqrt", MODEL_SQRT, 1},         {"add", MODEL_ADD, 2},
                  {"subtract", MODEL_SUBTRACT, 2}, {"multiply", MODEL_MULTIPLY, 2},
                  {"divide", MODEL_DIVIDE, 2},     {"min", MODEL_MIN, 2},
                  {"max", MODEL_MAX, 2},           {"otherwise", MODEL_OTHERWISE, 2}};

typedef struct {
  const char *at;
  Buffer *words;
  bool has_value[MAX_MODEL_CELLS];
  uint32_t targets[MAX_MODEL_CELLS], n_targets; /* the cells that this step writes */
  Error *error;
} Reader;

static char peek(Reader *r) {
  while (isspace((unsigned char)*r->at)) r->at++;
  return *r->at;
}

static bool accept(Reader *r, const char *word) {
  if (!peek(r) || strncmp(r->at, word, strlen(word)) != 0) return false;
  r->at += strlen(word);
  return true;
}

static bool refuse_next(Reader *r, const char *wanted) {
  return peek(r) ? FAIL(r->error, "expected %s at '%.32s'", wanted, r->at)
                 : FAIL(r->error, "expected %s at the end of the step", wanted);
}

static size_t count_words(const Reader *r) { return r->words->size / sizeof(ModelWord); }
static ModelWord *word_at(const Reader *r, size_t place) {
  return (ModelWord *)r->words->data + place;
}

/* Returns its place. */
static size_t add_whole(Reader *r, uint32_t whole) {
  buffer_append(r->words, &(ModelWord){.whole = whole}, sizeof(ModelWord));
  return count_words(r) - 1;
}

static bool add_number(Reader *r) {
  char *end;
  const ModelWord word = {.number = strtof(r->at, &end)};
  if (end == r->at || !isfinite(word.number)) return refuse_next(r, "a finite number");
  r->at = end;
  buffer_append(r->words, &word, sizeof word);
  return true;
}

/* False unless a number below `limit` comes next. */
static bool read_whole(Reader *r, uint32_t limit, uint32_t *whole) {
  char *end;
  const unsigned long number = strtoul(r->at, &end, 10);
  if (!isdigit((unsigned char)*r->at) || number >= limit) return false;
  r->at = end;
  *whole = (uint32_t)number;
  return true;
}

static bool read_cell(Reader *r, uint32_t *cell) {
  if (!accept(r, "v")) return refuse_next(r, "a cell");
  return read_whole(r, MAX_MODEL_CELLS, cell) ||
         FAIL(r->error, "the cells are v0 to v%d, not v%.16s", MAX_MODEL_CELLS - 1, r->at);
}

static bool add_source(Reader *r) {
  uint32_t cell = 0;
  if (!read_cell(r, &cell)) return false;
  add_whole(r, cell);
  return r->has_value[cell] || FAIL(r->error, "v%u is read before it is written", cell);
}

/* `step` is the place of the step's first word, which gets the flag if this is a number. */
static bool add_operand(Reader *r, size_t step, uint32_t flag) {
  if (peek(r) == 'v') return add_source(r);
  word_at(r, step)->whole |= flag;
  return add_number(r);
}

static bool read_dense(Reader *r) {
  add_whole(r, MODEL_DENSE);
  add_whole(r, r->n_targets);
  const size_t n_sources = add_whole(r, 0);
  for (uint32_t t = 0; t < r->n_targets; t++) {
    add_whole(r, r->targets[t]);
    r->has_value[r->targets[t]] = false; /* it may be written while others are still computed */
  }
  for (; !accept(r, ":"); word_at(r, n_sources)->whole++)
    if (!add_source(r)) return false;
  for (size_t left = (word_at(r, n_sources)->whole + (size_t)1) * r->n_targets; left; left--)
    if (!add_number(r)) return false;
  return true;
}

static bool read_split(Reader *r) {
  const size_t split = count_words(r);
  if (!add_source(r)) return false;
  const bool tests_equality = accept(r, "==");
  if (!(tests_equality || accept(r, "<=") || refuse_next(r, "<= or ==")) || !add_number(r))
    return false;
  word_at(r, split)->whole |=
      (tests_equality ? NODE_TESTS_EQUALITY : 0) | (accept(r, "?") ? NODE_TAKES_NO_VALUE : 0);
  return true;
}

/* A leaf ends the "yes" branch of the latest split that is still open, or else the tree. */
static bool read_tree(Reader *r) {
  const size_t n_nodes = add_whole(r, 0);
  Buffer open = {0};
  bool ok = true;
  for (bool done = false; ok && !done;) {
    size_t node = count_words(r);
    if (++word_at(r, n_nodes)->whole >= MAX_TREE_NODES) {
      ok = FAIL(r->error, "a tree must have fewer than %d nodes", MAX_TREE_NODES);
    } else if (peek(r) == 'v') {
      buffer_append(&open, &node, sizeof node);
      ok = read_split(r);
    } else {
      add_whole(r, NODE_IS_LEAF);
      ok = add_number(r);
      done = open.size == 0;
      if (done) break;
      open.size -= sizeof node;
      memcpy(&node, open.data + open.size, sizeof node);
      word_at(r, node)->whole |= (count_words(r) - node) / TREE_NODE_WORDS << NODE_SKIP_SHIFT;
    }
  }
  buffer_free(&open);
  return ok;
}

/* What follows the = of a step. */
static bool read_operation(Reader *r) {
  if (accept(r, "dense")) return read_dense(r);
  if (r->n_targets != 1) return FAIL(r->error, "only `dense` writes several cells");
  const size_t step = add_whole(r, MODEL_TREE);
  add_whole(r, r->targets[0]);
  if (accept(r, "tree")) return add_operand(r, step, FIRST_IS_NUMBER) && read_tree(r);
  size_t a = 0;
  while (a < COUNT_OF(arithmetic) && !accept(r, arithmetic[a].name)) a++;
  if (a == COUNT_OF(arithmetic)) return refuse_next(r, "an operation");
  word_at(r, step)->whole = arithmetic[a].step;
  if (!add_operand(r, step, FIRST_IS_NUMBER)) return false;
  if (arithmetic[a].n_operands == 2) return add_operand(r, step, SECOND_IS_NUMBER);
  word_at(r, step)->whole |= SECOND_IS_NUMBER;
  add_whole(r, 0);
  return true;
}

static bool read_assignment(Reader *r) {
  r->n_targets = 0;
  do {
    if (r->n_targets == MAX_MODEL_CELLS) return refuse_next(r, "'='");
    if (!read_cell(r, &r->targets[r->n_targets++])) return false;
  } while (!accept(r, "="));
  if (!read_operation(r)) return false;
  for (uint32_t t = 0; t < r->n_targets; t++) r->has_value[r->targets[t]] = true;
  return true;
}

static bool read_inputs(Reader *r, Model *model) {
  if (!accept(r, "inputs") || !peek(r) || !read_whole(r, MAX_MODEL_INPUTS + 1, &model->n_inputs) ||
      !model->n_inputs)
    return FAIL(r->error, "the first step must be `inputs N`, with N from 1 to %d",
                MAX_MODEL_INPUTS);
  memset(r->has_value, true, model->n_inputs);
  return true;
}

static bool read_result(Reader *r) {
  add_whole(r, MODEL_RESULT);
  return (accept(r, "result") || refuse_next(r, "`result`, in the last step,")) && add_source(r);
}

static bool read_model(Model *model, const Value *steps, Buffer *words, Error *error) {
  if (!value_expect(steps, VALUE_LIST, "a model", error)) return false;
  if (steps->n_items < 2) return REFUSE(steps, error, "a model needs `inputs` and `result`");
  Reader r = {.words = words, .error = error};
  model->start = (uint32_t)count_words(&r);
  model->steps = allocate(steps->n_items, sizeof *model->steps);
  for (size_t s = 0; s < steps->n_items; s++) {
    const Value *step = steps->items[s];
    if (!value_expect(step, VALUE_SCALAR, "a model's step", error)) return false;
    r.at = model->steps[model->n_steps++] = copy_string(step->text);
    const bool ok = s == 0                   ? read_inputs(&r, model)
                    : s + 1 < steps->n_items ? read_assignment(&r)
                                             : read_result(&r);
    if (ok && (!peek(&r) || refuse_next(&r, "the end of the step"))) continue;
    error_prefix(error, "in the model %s", model->name);
    value_locate(step, error);
    return false;
  }
  model->n_cells = MAX_MODEL_CELLS;
  while (!r.has_value[model->n_cells - 1]) model->n_cells--;
  return true;
}

static int by_name(const void *one, const void *other) {
  return strcmp(((const Model *)one)->name, ((const Model *)other)->name);
}

const Model *find_model(const Sequence *sequence, const char *name) {
  if (!sequence->n_models) return NULL;
  const Model wanted = {.name = (char *)name};
  return bsearch(&wanted, sequence->models, sequence->n_models, sizeof wanted, by_name);
}

bool read_models(Sequence *sequence, const Value *mapping, Error *error) {
  if (!mapping) return true;
  if (!value_expect(mapping, VALUE_MAPPING, MODELS_KEY, error)) return false;
  if (mapping->n_items / 2 > MAX_MODELS)
    return REFUSE(mapping, error, "more than %d models", MAX_MODELS);
  sequence->models = allocate(mapping->n_items / 2, sizeof(Model));
  Buffer words = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < mapping->n_items; i += 2) {
    Model *model = &sequence->models[sequence->n_models++];
    model->name = copy_string(mapping->items[i]->text);
    ok = check_new_word(mapping, i, "model", error) &&
         read_model(model, mapping->items[i + 1], &words, error);
  }
  sequence->model_words = (ModelWord *)words.data;
  sequence->n_model_words = words.size / sizeof(ModelWord);
  qsort(sequence->models, sequence->n_models, sizeof(Model), by_name);
  return ok;
}

void models_free(Sequence *sequence) {
  for (size_t m = 0; m < sequence->n_models; m++) {
    Model *model = &sequence->models[m];
    for (size_t s = 0; s < model->n_steps; s++) free(model->steps[s]);
    free(model->steps);
    free(model->name);
  }
  free(sequence->models);
  free(sequence->model_words);
}
