#include "main/output/tuple.h"

#include "base/files.h"
#include "main/output/dump/dump.h"
#include "stream/select/interpreter.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* What is left after each step: the input, the line's conditions, each cut, and the scales. */
typedef struct {
  uint64_t events, candidates;
} Survivors;
enum { STEP_INPUT, STEP_JUDGED, UNCUT_STEPS = 3 };

static size_t count_steps(const Tuple *tuple) { return UNCUT_STEPS + tuple->n_cuts; }

struct TupleText {
  const TuplePlan *plan;
  Buffer words, inputs;
  struct {
    Buffer rows;
    Survivors *flow;
  } of_line[];
};

TupleText *tuple_text_create(const TuplePlan *plan) {
  TupleText *text = allocate(1, sizeof *text + plan->count * sizeof *text->of_line);
  text->plan = plan;
  for (size_t t = 0; t < plan->count; t++)
    text->of_line[t].flow = allocate(count_steps(&plan->tuples[t]), sizeof(Survivors));
  return text;
}

void tuple_text_clear(TupleText *text) {
  for (size_t t = 0; t < text->plan->count; t++) {
    text->of_line[t].rows.size = 0;
    memset(text->of_line[t].flow, 0, count_steps(&text->plan->tuples[t]) * sizeof(Survivors));
  }
}

void tuple_text_destroy(TupleText *text) {
  for (size_t t = 0; t < text->plan->count; t++) {
    buffer_free(&text->of_line[t].rows);
    free(text->of_line[t].flow);
  }
  buffer_free(&text->words);
  buffer_free(&text->inputs);
  free(text);
}

/* The selection's inputs, numbered as its instructions have them. */
static const Table *inputs_of(TupleText *text, const Node *node, const Results *results) {
  text->inputs.size = 0;
  Table *inputs = buffer_extend(&text->inputs, node->algorithm->n_parameters * sizeof *inputs);
  for (size_t p = SELECT_ROWS; p < node->algorithm->n_parameters; p++)
    if (node->algorithm->parameters[p].table) inputs[p] = results->tables[node->settings[p].table];
  return inputs;
}

static size_t count_cuts_passed(const Program *program, Rows row) {
  vfloat stack[MAX_STACK_DEPTH] = {0};
  const Instruction *first = program->instructions;
  for (size_t cut = 0; cut < program->n_cuts; cut++) {
    const Instruction *last = first;
    while (!last->ends_cut) last++;
    if (!vany(passes_cuts(first, last + 1, row, stack, vfirst(1)))) return cut;
    first = last + 1;
  }
  return program->n_cuts;
}

static void print_variables(TupleText *text, Buffer *out, const Tuple *tuple,
                            const Results *results, uint32_t event, uint32_t row) {
  const Shape *shape = &tuple->shape;
  text->words.size = 0;
  uint32_t *words = buffer_extend(&text->words, shape->width * sizeof *words);
  words[OWN_ROW] = row;
  for (size_t f = OWN_ROW + 1; f < shape_size(shape); f++) {
    const BoundField field = shape_bind(shape, f, results->tables);
    fetch_word(&field, event, words, 1, 0);
  }
  for (size_t c = 0; c < tuple_width(tuple); c++) {
    const FieldLayout *layout = &shape_field(shape, (size_t)tuple_column(tuple, c)->field)->layout;
    const uint32_t word = words[layout->place];
    if (layout->type == CELL_float)
      buffer_printf(out, ",%.9g", word == NO_WORD ? NAN : float_from_bits(word));
    else if (layout->type == CELL_uint32_t)
      buffer_printf(out, ",%u", word);
    else
      buffer_printf(out, ",%d", (int32_t)word);
  }
  buffer_append(out, "\n", 1);
}

static void add_rows(TupleText *text, size_t t, const Results *results, uint32_t event,
                     bool accepted) {
  const Tuple *tuple = &text->plan->tuples[t];
  const Table *chosen = &results->tables[text->plan->sequence->lines[tuple->line].chosen];
  const Table *inputs = tuple->selection ? inputs_of(text, tuple->selection, results) : NULL;
  const Odin *odin = &results->odin[event];
  Survivors *flow = text->of_line[t].flow + STEP_JUDGED;
  const int first = first_row(chosen, event);
  size_t furthest = 0;
  for (int row = first; row < first_row(chosen, event + 1); row++) {
    const bool is_chosen = chosen->columns[0][row];
    const size_t passed =
        is_chosen ? tuple->n_cuts
        : inputs  ? count_cuts_passed(tuple->selection->program, (Rows){inputs, event, row})
                  : 0;
    const size_t reached = passed + (is_chosen && accepted);
    for (size_t step = 0; step <= reached; step++) flow[step].candidates++;
    if (reached > furthest) furthest = reached;
    buffer_printf(&text->of_line[t].rows, "%u,%" PRIu64 ",%d,%zu,%d", odin->run, odin->event_number,
                  row - first, passed, is_chosen);
    print_variables(text, &text->of_line[t].rows, tuple, results, event, (uint32_t)(row - first));
  }
  for (size_t step = 0; step <= furthest; step++) flow[step].events++;
}

void tuple_event(TupleText *text, const Results *results, uint32_t event) {
  for (size_t t = 0; t < text->plan->count; t++) {
    const Tuple *tuple = &text->plan->tuples[t];
    const int gate = (tuple->algorithm ? tuple->algorithm : tuple->selection)->events;
    text->of_line[t].flow[STEP_INPUT].events++;
    if (gate == NO_TABLE || results->tables[gate].columns[0][event])
      add_rows(text, t, results, event, results->decisions[event].candidates[tuple->line]);
  }
}

struct TupleFiles {
  const char *folder;
  TupleText *totals;
  struct {
    OutputFile *rows, *cut_flow;
  } of_line[];
};

/* A line's name may hold a slash, which is spelt as in a URL. */
static Path tuple_path(const TupleFiles *files, size_t t, const char *ending) {
  const TuplePlan *plan = files->totals->plan;
  Buffer name = {0};
  for (const char *c = plan->sequence->lines[plan->tuples[t].line].name; *c; c++)
    buffer_printf(&name, *c == '/' || *c == '%' ? "%%%02X" : "%c", *c);
  Path path;
  snprintf(path.text, sizeof path.text, "%s/%.*s%s", files->folder, (int)name.size,
           (const char *)name.data, ending);
  buffer_free(&name);
  return path;
}

static bool start_files(TupleFiles *files, Outputs *outputs, size_t t, Error *error) {
  const Tuple *tuple = &files->totals->plan->tuples[t];
  Buffer header = {0};
  buffer_printf(&header, "run,event,row,cuts_passed,chosen");
  for (size_t c = 0; c < tuple_width(tuple); c++)
    buffer_printf(&header, ",%s", tuple_column(tuple, c)->name);
  buffer_printf(&header, "\n");
  OutputFile **rows = &files->of_line[t].rows, **cut_flow = &files->of_line[t].cut_flow;
  const bool started =
      (*rows = outputs_add(outputs, tuple_path(files, t, ".csv").text, error)) &&
      (*cut_flow = outputs_add(outputs, tuple_path(files, t, ".cutflow.csv").text, error)) &&
      output_file_write(*rows, header.data, header.size, error);
  buffer_free(&header);
  return started;
}

TupleFiles *tuple_files_open(Outputs *outputs, const TuplePlan *plan, const char *folder,
                             Error *error) {
  TupleFiles *files = allocate(1, sizeof *files + plan->count * sizeof *files->of_line);
  files->folder = folder;
  files->totals = tuple_text_create(plan);
  bool ok = !plan->count || make_folders(folder, error);
  for (size_t t = 0; ok && t < plan->count; t++) ok = start_files(files, outputs, t, error);
  if (ok) return files;
  tuple_files_close(files);
  return NULL;
}

bool tuple_files_write(TupleFiles *files, const TupleText *text, Error *error) {
  for (size_t t = 0; t < text->plan->count; t++) {
    for (size_t step = 0; step < count_steps(&text->plan->tuples[t]); step++) {
      files->totals->of_line[t].flow[step].events += text->of_line[t].flow[step].events;
      files->totals->of_line[t].flow[step].candidates += text->of_line[t].flow[step].candidates;
    }
    const Buffer *rows = &text->of_line[t].rows;
    if (!output_file_write(files->of_line[t].rows, rows->data, rows->size, error)) return false;
  }
  return true;
}

static const char *step_name(const Tuple *tuple, size_t step) {
  if (step <= STEP_JUDGED) return step == STEP_INPUT ? "input" : "required of the event";
  const size_t cut = step - STEP_JUDGED - 1;
  if (cut == tuple->n_cuts) return "accepted after scales";
  return tuple->algorithm && cut + 1 == tuple->n_cuts ? tuple->algorithm->name
                                                      : tuple->selection->program->cuts[cut];
}

bool tuple_files_finish(TupleFiles *files, Error *error) {
  const TuplePlan *plan = files->totals->plan;
  Buffer text = {0};
  bool ok = true;
  for (size_t t = 0; ok && t < plan->count; t++) {
    text.size = 0;
    buffer_printf(&text, "step,events,candidates\n");
    for (size_t step = 0; step < count_steps(&plan->tuples[t]); step++) {
      const Survivors left = files->totals->of_line[t].flow[step];
      print_csv_text(&text, step_name(&plan->tuples[t], step));
      buffer_printf(&text, ",%" PRIu64 ",", left.events);
      if (step != STEP_INPUT) buffer_printf(&text, "%" PRIu64, left.candidates);
      buffer_printf(&text, "\n");
    }
    ok = output_file_write(files->of_line[t].cut_flow, text.data, text.size, error);
  }
  buffer_free(&text);
  return ok;
}

void tuple_files_close(TupleFiles *files) {
  if (!files) return;
  tuple_text_destroy(files->totals);
  free(files);
}
