#include "main/output/tuple.h"

#include "base/files.h"
#include "device/portable/math.h"
#include "main/output/cuts.h"
#include "main/output/dump/dump.h"
#include "main/output/signal_flow.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* What is left after each step: the input, the line's conditions, each cut, and the scales. The
 * signal's counts are of reconstructible decays, and of the candidates that are made of them. */
typedef struct {
  uint64_t events, candidates, signal_events, signal_candidates;
} Survivors;
enum { STEP_INPUT, STEP_JUDGED, UNCUT_STEPS = 3 };

static size_t count_steps(const Tuple *tuple) { return UNCUT_STEPS + tuple->n_cuts; }

static size_t count_signal_steps(const Tuple *tuple) {
  return tuple->signal_flow ? signal_flow_steps(tuple->signal_flow) : 0;
}

TuplePlan *tuples_create(const Sequence *sequence, Texts lines, bool *wanted, Error *error) {
  TuplePlan *plan = tuple_plan_create(sequence, lines, wanted, error);
  for (size_t t = 0; plan && t < plan->count; t++)
    plan->tuples[t].signal_flow = signal_flow_create(sequence, &plan->tuples[t], wanted);
  return plan;
}

void tuples_destroy(TuplePlan *plan) {
  for (size_t t = 0; plan && t < plan->count; t++) signal_flow_destroy(plan->tuples[t].signal_flow);
  tuple_plan_destroy(plan);
}

struct TupleText {
  const TuplePlan *plan;
  Buffer words, scratch;
  TupleTruth truth;
  struct {
    Buffer rows;
    Survivors *flow;
    uint64_t *decays; /* left after each step of the signal's flow */
  } of_line[];
};

TupleText *tuple_text_create(const TuplePlan *plan) {
  TupleText *text = allocate(1, sizeof *text + plan->count * sizeof *text->of_line);
  text->plan = plan;
  for (size_t t = 0; t < plan->count; t++) {
    text->of_line[t].flow = allocate(count_steps(&plan->tuples[t]), sizeof(Survivors));
    text->of_line[t].decays = allocate(count_signal_steps(&plan->tuples[t]), sizeof(uint64_t));
  }
  return text;
}

void tuple_text_clear(TupleText *text) {
  for (size_t t = 0; t < text->plan->count; t++) {
    text->of_line[t].rows.size = 0;
    memset(text->of_line[t].flow, 0, count_steps(&text->plan->tuples[t]) * sizeof(Survivors));
    memset(text->of_line[t].decays, 0,
           count_signal_steps(&text->plan->tuples[t]) * sizeof(uint64_t));
  }
}

void tuple_text_destroy(TupleText *text) {
  for (size_t t = 0; t < text->plan->count; t++) {
    buffer_free(&text->of_line[t].rows);
    free(text->of_line[t].flow);
    free(text->of_line[t].decays);
  }
  buffer_free(&text->words);
  buffer_free(&text->scratch);
  tuple_truth_free(&text->truth);
  free(text);
}

static void print_variables(Buffer *out, const Tuple *tuple, const uint32_t *words) {
  for (size_t c = 0; c < tuple_width(tuple); c++) {
    const FieldLayout *layout =
        &shape_field(&tuple->shape, (size_t)tuple_column(tuple, c)->field)->layout;
    const uint32_t word = words[layout->place];
    if (layout->type == CELL_float)
      print_tuple_float(out, word == NO_WORD ? NAN : float_from_bits(word));
    else if (layout->type == CELL_uint32_t)
      buffer_printf(out, ",%u", word);
    else
      buffer_printf(out, ",%d", (int32_t)word);
  }
}

static void add_rows(TupleText *text, size_t t, const Results *results, uint32_t event,
                     bool accepted) {
  const Tuple *tuple = &text->plan->tuples[t];
  const EventView view = {results, event, text->plan->sequence->lines[tuple->line].chosen};
  const Odin *odin = &results->odin[event];
  Survivors *flow = text->of_line[t].flow + STEP_JUDGED;
  Buffer *out = &text->of_line[t].rows;
  size_t steps = 1, signal_steps = 0; /* the most that a row has survived */
  for (uint32_t row = 0; row < view_rows(view); row++) {
    const bool chosen = is_chosen(&results->tables[view.table], event, row);
    const size_t passed =
        chosen ? tuple->n_cuts
               : count_cuts_passed(tuple->selection, results, event, row, &text->scratch);
    const uint32_t *words = fetch_row(&text->words, &tuple->shape, results, event, row);
    buffer_printf(out, "%u,%" PRIu64 ",%u,%zu,%d", odin->run, odin->event_number, row, passed,
                  chosen);
    for (size_t v = 0; tuple->selection && v < tuple->selection->program->n_variables; v++)
      print_tuple_float(out,
                        defined_value(tuple->selection, v, results, event, row, &text->scratch));
    print_variables(out, tuple, words);
    const bool is_signal =
        print_truth(&text->truth, out, tuple, words) && text->truth.is_reconstructible;
    buffer_append(out, "\n", 1);
    const size_t survived = 1 + passed + (chosen && accepted);
    for (size_t step = 0; step < survived; step++) {
      flow[step].candidates++;
      flow[step].signal_candidates += is_signal;
    }
    if (survived > steps) steps = survived;
    if (is_signal && survived > signal_steps) signal_steps = survived;
  }
  for (size_t step = 0; step < steps; step++) {
    flow[step].events++;
    flow[step].signal_events += step < signal_steps;
  }
}

void tuple_event(TupleText *text, const Results *results, uint32_t event, Batch *batch,
                 uint32_t position) {
  if (text->plan->count) tuple_truth_begin_event(&text->truth, results, event, batch, position);
  for (size_t t = 0; t < text->plan->count; t++) {
    const Tuple *tuple = &text->plan->tuples[t];
    text->of_line[t].flow[STEP_INPUT].events++;
    text->of_line[t].flow[STEP_INPUT].signal_events += text->truth.is_reconstructible;
    const size_t survived =
        tuple->signal_flow ? signal_flow_follow(tuple->signal_flow, &text->truth) : 0;
    for (size_t step = 0; step < survived; step++) text->of_line[t].decays[step]++;
    if (runs_on(tuple->algorithm ? tuple->algorithm : tuple->selection, results, event))
      add_rows(text, t, results, event, results->decisions[event].candidates[tuple->line]);
  }
}

struct TupleFiles {
  const char *folder;
  TupleText *totals;
  struct {
    OutputFile *rows, *cut_flow, *signal_flow;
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
  for (size_t v = 0; tuple->selection && v < tuple->selection->program->n_variables; v++)
    buffer_printf(&header, ",%s", tuple->selection->program->variables[v].name);
  for (size_t c = 0; c < tuple_width(tuple); c++)
    buffer_printf(&header, ",%s", tuple_column(tuple, c)->name);
  print_truth_names(&header, tuple);
  buffer_printf(&header, "\n");
  OutputFile **rows = &files->of_line[t].rows, **cut_flow = &files->of_line[t].cut_flow;
  const bool started =
      (*rows = outputs_add(outputs, tuple_path(files, t, ".csv").text, error)) &&
      (*cut_flow = outputs_add(outputs, tuple_path(files, t, ".cutflow.csv").text, error)) &&
      (!tuple->signal_flow ||
       (files->of_line[t].signal_flow =
            outputs_add(outputs, tuple_path(files, t, ".signal.cutflow.csv").text, error))) &&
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
      Survivors *total = &files->totals->of_line[t].flow[step];
      const Survivors more = text->of_line[t].flow[step];
      total->events += more.events;
      total->candidates += more.candidates;
      total->signal_events += more.signal_events;
      total->signal_candidates += more.signal_candidates;
    }
    for (size_t step = 0; step < count_signal_steps(&text->plan->tuples[t]); step++)
      files->totals->of_line[t].decays[step] += text->of_line[t].decays[step];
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

static void print_count(Buffer *text, bool exists, uint64_t count) {
  buffer_printf(text, ",");
  if (exists) buffer_printf(text, "%" PRIu64, count);
}

/* Ends the row. */
static void print_efficiency(Buffer *text, uint64_t left, uint64_t decays) {
  buffer_printf(text, ",");
  if (decays) buffer_printf(text, "%.4f", (double)left / (double)decays);
  buffer_printf(text, "\n");
}

static void print_signal_flow(Buffer *text, const SignalFlow *flow, const uint64_t *decays) {
  buffer_printf(text, "step,signal_events,signal_lost,signal_efficiency\n");
  for (size_t step = 0; step < signal_flow_steps(flow); step++) {
    print_csv_text(text, signal_flow_step_name(flow, step));
    print_count(text, true, decays[step]);
    print_count(text, step > 0, decays[step - (step > 0)] - decays[step]);
    print_efficiency(text, decays[step], decays[0]);
  }
}

static void print_step(Buffer *text, const Tuple *tuple, const Survivors *flow, size_t step) {
  const Survivors left = flow[step];
  const uint64_t decays = flow[STEP_INPUT].signal_events;
  const bool is_cut = step != STEP_INPUT, has_truth = tuple_part_count(tuple) > 0;
  print_csv_text(text, step_name(tuple, step));
  print_count(text, true, left.events);
  print_count(text, is_cut, left.candidates);
  print_count(text, has_truth, left.signal_events);
  print_count(text, has_truth && is_cut, left.signal_candidates);
  print_count(text, has_truth && is_cut, flow[step - is_cut].signal_events - left.signal_events);
  print_efficiency(text, left.signal_events, has_truth ? decays : 0);
}

bool tuple_files_finish(TupleFiles *files, Error *error) {
  const TuplePlan *plan = files->totals->plan;
  Buffer text = {0};
  bool ok = true;
  for (size_t t = 0; ok && t < plan->count; t++) {
    text.size = 0;
    buffer_printf(&text, "step,events,candidates,signal_events,signal_candidates,signal_lost,"
                         "signal_efficiency\n");
    for (size_t step = 0; step < count_steps(&plan->tuples[t]); step++)
      print_step(&text, &plan->tuples[t], files->totals->of_line[t].flow, step);
    ok = output_file_write(files->of_line[t].cut_flow, text.data, text.size, error);
    if (!ok || !plan->tuples[t].signal_flow) continue;
    text.size = 0;
    print_signal_flow(&text, plan->tuples[t].signal_flow, files->totals->of_line[t].decays);
    ok = output_file_write(files->of_line[t].signal_flow, text.data, text.size, error);
  }
  buffer_free(&text);
  return ok;
}

void tuple_files_close(TupleFiles *files) {
  if (!files) return;
  tuple_text_destroy(files->totals);
  free(files);
}
