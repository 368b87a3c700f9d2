/* The configuration loader, with the algorithms of its unit tests. An input is up to three parts
 * between NULs: the YAML, overrides one a line, and a file of constants.
 *
 * What loads must be a sound graph with sound programs, and its resolved YAML must load to the same
 * identifier and text. The linker sends the loader's file calls here, so no input names a real
 * file.
 */
#include "configuration/load.h"
#include "stream/select/model.h"
#include "test/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_OVERRIDES = 64 };
static const char MENU[] = "/fuzz/menu.yaml", CONSTANTS[] = "/fuzz/given.txt";

/* What a configuration of format 1 goes through. */
static const char STEPS[] =
    "- {algorithm: old_source, rename: {pt: min_pt, dots: points, dots.depth: z}}\n"
    "- {algorithm: old_source, drop: [spare]}\n"
    "- {algorithm: old_source, set: {lambda: true}}\n"
    "- {algorithm: old_source, becomes: demo_source}\n"
    "- {algorithm: refit, remove: {points: old | old/veto}}\n"
    "- algorithm: both\n"
    "  split: {first: demo_source, takes: [label, points], shares: [lambda], hands_on: [points]}\n"
    "- {algorithm: both, connect: {veto: points.points | /demo_source.points}}\n"
    "- {algorithm: both, becomes: demo_filter}\n"
    "- algorithm: demo_filter\n"
    "  retrain: {property: weights, file: weights.txt, hash: 2, same_layout: true}\n"
    "- algorithm: demo_source\n"
    "  retrain: {property: fit, file: weights.txt, hash: 3, same_layout: false, score: points.z,\n"
    "    cuts: [min_pt], same_rate: {0: 0, 0.5: 0.25, 1: 1}}\n";

static Buffer menu, constants;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
bool __real_buffer_read_file(Buffer *buffer, const char *path, size_t max_size, Error *error);

static bool is_shipped(const char *path) {
  const char *name = strstr(path, "/constants/");
  return name && strcmp(name, "/constants/weights.txt") == 0;
}

bool __wrap_buffer_read_file(Buffer *buffer, const char *path, size_t max_size, Error *error) {
  if (!menu.data)
    return __real_buffer_read_file(buffer, path, max_size, error); /* for the driver */
  const Buffer shipped = {(uint8_t *)"1 2 3", 5, 5, NULL};
  const Buffer *file = is_shipped(path) ? &shipped : strcmp(path, MENU) == 0 ? &menu : &constants;
  const Buffer steps = {(uint8_t *)STEPS, sizeof STEPS - 1, 0, NULL};
  if (strstr(path, "/migrations/")) file = &steps;
  buffer_append(buffer, file->data, file->size);
  *buffer_reserve(buffer, 1) = 0;
  return true;
}

char *__wrap_realpath(const char *path, char *resolved) {
  REQUIRE(!resolved);
  return strcmp(path, CONSTANTS) == 0 ? copy_string(path) : NULL;
}

int __wrap_access(const char *path, int mode) {
  (void)mode;
  if (strstr(path, "/migrations/")) return strstr(path, "/to_format_2.yaml") ? 0 : -1;
  return strstr(path, "/constants/") && !is_shipped(path) ? -1 : 0;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static int operands_of(const Instruction *step) {
  const Operation operation = step->operation;
  if (operation <= OP_READ || (operation >= OP_ROW && operation <= OP_EACH)) return 0;
  if (operation <= OP_EXP) return 1;
  if (operation == OP_MODEL) return step->cells;
  if (operation == OP_DELTA_R) return 4;
  return operation == OP_PAIR_MASS ? 5 : operation == OP_BETWEEN ? 3 : 2;
}

/* The interpreter trusts all of this. */
static void check_program(const Program *program) {
  int depth = 0;
  size_t n_cuts = 0;
  for (size_t i = 0; i < program->n_instructions; i++) {
    const Instruction *step = &program->instructions[i];
    depth -= operands_of(step);
    REQUIRE(depth >= 0 && depth == step->depth && ++depth < MAX_EXTENDED_DEPTH);
    if (step->operation == OP_EACH)
      REQUIRE(i + step->length < program->n_instructions && step[step->length].operation >= OP_SUM);
    REQUIRE(step->table < program->algorithm.n_parameters);
    const Parameter *input = &program->parameters[step->table];
    REQUIRE(input->kind == PARAMETER_INPUT && input->table);
    if (step->operation == OP_READ || step->operation == OP_FOLLOW) {
      REQUIRE(step->column < input->table->n_columns);
      REQUIRE(step->cell < input->table->columns[step->column].cells);
    }
    if (!step->ends_cut) continue;
    REQUIRE(--depth == 0);
    n_cuts++;
  }
  REQUIRE(depth == 0 && n_cuts == program->n_cuts);
}

static void check_node(const Sequence *sequence, size_t number) {
  const Node *node = &sequence->nodes[number];
  REQUIRE(node->events == NO_TABLE || sequence->tables[node->events].node < number);
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    const Parameter *parameter = &node->algorithm->parameters[p];
    const Setting *setting = &node->settings[p];
    if (parameter->kind == PARAMETER_INPUT) {
      const TableSlot *table = &sequence->tables[setting->table];
      REQUIRE(table->node < number && strcmp(table->type->name, parameter->table->name) == 0);
    }
    if (parameter->kind >= PARAMETER_int && parameter->kind <= PARAMETER_bool)
      REQUIRE(setting->number >= parameter->min && setting->number <= parameter->max);
  }
  if (node->program) check_program(node->program);
}

/* The sanitizers see whether a model keeps to its words and its cells. */
static void try_model(const Sequence *sequence, const Model *model) {
  vfloat *cells = allocate(model->n_cells, sizeof *cells);
  for (uint32_t i = 0; i < model->n_inputs; i++) cells[i] = vsplat(i % 3 == 2 ? NAN : (float)i);
  const volatile vfloat result = run_model(sequence->model_words + model->start, cells, vall());
  (void)result;
  free(cells);
}

static void check_sequence(const Sequence *sequence) {
  for (size_t m = 0; m < sequence->n_models; m++) try_model(sequence, &sequence->models[m]);
  for (size_t n = 0; n < sequence->n_nodes; n++) check_node(sequence, n);
  for (size_t i = 0; i < sequence->n_lines; i++) {
    const Line *line = &sequence->lines[i];
    REQUIRE((line->decision == NO_TABLE) == (line->flags != 0));
    REQUIRE(line->prescale >= 0 && line->prescale <= 1);
  }
  menu = (Buffer){.data = (uint8_t *)sequence->resolved_yaml, strlen(sequence->resolved_yaml)};
  Error error;
  Sequence *again = sequence_load(MENU, NULL, 0, &error);
  REQUIRE(again && again->id == sequence->id);
  REQUIRE(strcmp(again->resolved_yaml, sequence->resolved_yaml) == 0);
  sequence_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = allocate(size + 3, 1), *rest = text + strnlen((const char *)data, size) + 1;
  memcpy(text, data, size);
  const size_t used = (size_t)(rest - text) + strlen(rest) + 1;
  menu = (Buffer){.data = (uint8_t *)text, strlen(text)};
  constants = (Buffer){.data = (uint8_t *)text + used, used < size ? size - used : 0};
  const char *overrides[MAX_OVERRIDES];
  size_t n_overrides = 0;
  while (rest && *rest && n_overrides < MAX_OVERRIDES)
    overrides[n_overrides++] = strsep(&rest, "\n");

  Error error = {0};
  Sequence *sequence = sequence_load(MENU, overrides, n_overrides, &error);
  if (sequence)
    check_sequence(sequence);
  else
    REQUIRE(strstr(error.message, MENU) || strstr(error.message, "--set") ||
            strstr(error.message, "UTF-8"));
  sequence_free(sequence);
  menu = (Buffer){0};
  free(text);
  return 0;
}

#define START "format: 1\nalgorithms:\n- {name: s, type: demo_source}\n"
#define FILTER "- {name: f, type: demo_filter, inputs: {points: s.points}}\n"
#define SELECT START "- name: c\n  type: select\n  inputs: {rows: s.points"
#define ADD(text) seeds_add(seeds, text, sizeof(text) - 1)

void fuzz_make_seeds(Seeds *seeds) {
  ADD("\xEF\xBB\xBF# a menu\r\nformat: 1\r\n\r\nmasked_sources: scifi:12, ut:0x3\r\nalgorithms:\r\n"
      "- {name: f, type: demo_filter, inputs: {points: t.points, veto: u.points}}\r\n"
      "- {name: t, type: demo_source, properties: &p {min_pt: 7, lambda: true, label: 'a b'}}\r\n"
      "- {name: u, type: demo_source, properties: *p}\r\n\0t.max_points=0x10\nt.min_pt=8");
  ADD(START FILTER
      "lines:\n- {name: A, decision: f.selected, prescale: 0.5, routing_bits: [1, 95]}\n"
      "- {name: B, flags: [bad_odin, oversized], postscale_label: x}\n"
      "\0A.postscale=1e-3\nmasked_sources=muon:1\ns.label=x");
  ADD(START FILTER "\0f.weights=given.txt\0\xEF\xBB\xBF# fit\r\n1 2e3\t-3 # end");
  ADD(START "- {name: f, type: demo_filter, inputs: {points: s.points},\n"
            "   properties: {weights: {file: weights.txt, hash: 1}}}");
  ADD(START "- {name: f, type: demo_filter, inputs: {points: t.points}}\n"
            "- {name: t, type: demo_source, events: f.selected}");
  ADD(SELECT
      "}\n  properties: {low: 1}\n  cuts: ['z > low', 'between(abs(-z), -1, 2)', 'hits[1] == 2']\n"
      "lines: [{name: C, decision: c.selected, candidates: c.chosen}]\0c.low=2");
  ADD(SELECT
      ", o: s.points}\n  cuts:\n  - (o[hits[0]].z * 2 <= 1) | ~(rows(o) != o.z / 3) & z < 1\n"
      "  - pair_mass(z, 1, z, 2, min(z, 0.5)) - sqrt(z) >= 1e3");
  ADD(SELECT
      "}\n  properties: {a: 1, b: 1, c: 1, d: 1, e: 1, f: 1, g: 1, h: 1, i: 1, j: 1, k: 1, l: 1,\n"
      "    m: 1, n: 1, o: 1, p: 1, q: 1}\n  cuts: [a+b+c+d+e+f+g+h+i+j+k+l+m+n+o+p+q<r]\0c.r=1");
  ADD(START "- {name: o, type: old_source, properties: &p {pt: 0.7, spare: 1}}\n"
            "- {name: p, type: old_source, properties: *p}\n"
            "- {name: r, type: refit, inputs: {old: o.dots}}\n"
            "- {name: b, type: both, properties: {label: x, weights: {file: a, hash: 2}}}\n"
            "- {name: c, type: select, inputs: {rows: o.dots}, cuts: [depth > 0.5]}\n"
            "- {name: f, type: demo_filter, inputs: {points: r.points, veto: b.points}}");
  ADD(SELECT
      "}\n  variables: {a: 'atan2(z, 1)', b: 'm(a, z, -1) > 0'}\n  cuts:\n  - b\n"
      "  - sum(rows, row() != candidate(), delta_r(z, a, rows[candidate()].z, 0) < 1, z) < 5\n"
      "  - otherwise(least(rows, m(z, z, 1)), 0) < greatest(rows, z)\n"
      "models:\n  m:\n  - inputs 3\n  - 'v3 v4 = dense v0 v1 : 0 1 2 0 3 4'\n  - v3 = max v3 0\n"
      "  - v1 = exp v4\n  - v0 = tree 0.5 v2<=1? v3<=0 -1 1 v1==2 0 1\n  - result v0");
  ADD("%TAG !r! tag:rossi:\n---\n- &a !r!x [[[[[[[[1]]]]]]]]\n- [[[[[[[[*a]]]]]]]]");
}
