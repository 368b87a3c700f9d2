#include "main/output/assembly.h"

#include "host/io/trains.h"
#include "main/record/recorded_file.h"

#include <stdlib.h>

enum { COUNTERS_FIELD = OWN_ROW + 1 };

static bool has_counters(const Sequence *sequence, int table) {
  return strcmp(sequence->tables[table].type->name, LuminosityCounters_type.name) == 0;
}

static void plan_table(OutputPlan *plan, const Sequence *sequence, int table) {
  Shape *shape = &plan->shapes[table];
  if (shape->width) return;
  plan->objects[table] = object_plan_create(shape, sequence, table);
  if (!has_counters(sequence, table)) return;
  shape_open(shape);
  shape_add(shape, sequence, table, "counters", ALL_CELLS, OWN_ROW);
  if (!plan->luminosity) plan->luminosity = luminosity_layout_of(sequence);
}

OutputPlan *output_plan_create(const Sequence *sequence, const OutputOptions *options,
                               Error *error) {
  if (options->checksum && options->no_checksum) {
    error_set(error, "give --checksum or --no-checksum, not both");
    return NULL;
  }
  const Codec *codec = options->compress ? codec_find(options->compress, error) : NULL;
  if (options->compress && !codec) return NULL;
  const int64_t key = sequence->keys[KEY_ENCODING];
  OutputPlan *plan = allocate(1, sizeof *plan);
  *plan = (OutputPlan){.sequence = sequence,
                       .options = *options,
                       .keys = {key == NO_KEY ? 0 : (uint32_t)key, sequence_tck(sequence)},
                       .shapes = allocate(sequence->n_tables, sizeof(Shape)),
                       .objects = allocate(sequence->n_tables, sizeof(ObjectPlan *)),
                       .codec = codec};
  for (size_t l = 0; l < sequence->n_lines; l++)
    if (sequence->lines[l].candidates != NO_TABLE)
      plan_table(plan, sequence, sequence->lines[l].candidates);
  return plan;
}

void output_plan_destroy(OutputPlan *plan) {
  if (!plan) return;
  for (size_t t = 0; t < plan->sequence->n_tables; t++) {
    buffer_free(&plan->shapes[t].fields);
    object_plan_destroy(plan->objects[t]);
  }
  luminosity_layout_destroy(plan->luminosity);
  free(plan->shapes);
  free(plan->objects);
  free(plan);
}

void assembler_open(Assembler *assembler, const OutputPlan *plan) {
  *assembler = (Assembler){.plan = plan};
  object_builder_open(&assembler->builder, plan->sequence);
  buffer_extend(&assembler->incomplete, plan->sequence->n_lines);
}

void assembler_close(Assembler *assembler) {
  object_builder_close(&assembler->builder);
  buffer_free(&assembler->incomplete);
  buffer_free(&assembler->crossings);
  buffer_free(&assembler->spare);
}

/* What was fetched for a line; `fetched_line` is NULL if nothing was asked for. */
static LineCandidates candidates_of(const OutputPlan *plan, const DecidedEvent *decided,
                                    uint32_t line) {
  const Gathered *gathered = decided->results->candidates;
  const int table = plan->sequence->lines[line].candidates;
  size_t count;
  const LineWords *fetched = gathered_lines(gathered, decided->event, &count);
  for (size_t r = 0; r < count; r++)
    if (fetched[r].line == line)
      return (LineCandidates){plan->objects[table], &plan->shapes[table], gathered, &fetched[r]};
  return (LineCandidates){0};
}

/* Reports the lines that accepted, with the candidates of those that are not incomplete. */
static bool encode_selections(Assembler *assembler, const DecidedEvent *decided) {
  object_builder_clear(&assembler->builder);
  for (uint32_t l = 0; l < assembler->plan->sequence->n_lines; l++) {
    if (!decided->results->decisions[decided->event].candidates[l]) continue;
    const LineCandidates candidates = candidates_of(assembler->plan, decided, l);
    const bool listed = candidates.plan && !assembler->incomplete.data[l];
    object_builder_add_line(&assembler->builder, l, listed ? &candidates : NULL);
  }
  return selections_encode(&assembler->builder.selections);
}

/* The line with the most words of candidates among those still reported, or NULL. */
static const LineWords *largest_line(const Assembler *assembler, const LineWords *fetched,
                                     size_t count) {
  const OutputPlan *plan = assembler->plan;
  const LineWords *largest = NULL;
  size_t most = 0;
  for (size_t r = 0; r < count; r++) {
    const int table = plan->sequence->lines[fetched[r].line].candidates;
    const size_t words = (size_t)fetched[r].count * plan->shapes[table].width;
    if (assembler->incomplete.data[fetched[r].line] || words <= most) continue;
    largest = &fetched[r];
    most = words;
  }
  return largest;
}

/* A line has all its candidates or none. The largest go first, until the rest fit. */
static bool fit_selections(Assembler *assembler, const DecidedEvent *decided) {
  memset(assembler->incomplete.data, 0, assembler->incomplete.size);
  size_t count;
  const LineWords *fetched = gathered_lines(decided->results->candidates, decided->event, &count);
  bool whole = true;
  for (size_t r = 0; r < count; r++)
    if (fetched[r].first_word == NO_WORD) {
      assembler->incomplete.data[fetched[r].line] = true;
      whole = false;
    }
  for (; !encode_selections(assembler, decided); whole = false)
    assembler->incomplete.data[largest_line(assembler, fetched, count)->line] = true;
  return whole;
}

static void add_luminosity(const OutputPlan *plan, const DecidedEvent *decided, Buffer *records) {
  const Gathered *gathered = decided->results->candidates;
  size_t count;
  const LineWords *fetched = gathered_lines(gathered, decided->event, &count);
  for (size_t r = 0; r < count; r++) {
    const int table = plan->sequence->lines[fetched[r].line].candidates;
    if (!has_counters(plan->sequence, table) || !fetched[r].count ||
        fetched[r].first_word == NO_WORD)
      continue;
    const Field *field = shape_field(&plan->shapes[table], COUNTERS_FIELD);
    float counters[LUMI_COUNTERS];
    memcpy(counters, gathered_words(gathered, &fetched[r], field, 0), sizeof counters);
    record_add_luminosity(records, plan->luminosity, &decided->results->odin[decided->event],
                          counters);
    return;
  }
}

bool assemble_event(Assembler *assembler, const DecidedEvent *decided, Buffer *records) {
  const OutputPlan *plan = assembler->plan;
  const Odin *odin = &decided->results->odin[decided->event];
  const Decision *decision = &decided->results->decisions[decided->event];
  const bool kept = decision->kept || plan->options.keep_all;
  if (plan->options.join_trains && odin_in_train(odin)) {
    const TrainMember crossing = {records->size, decided->position, odin->tae_first,
                                  odin->tae_central, kept};
    buffer_append(&assembler->crossings, &crossing, sizeof crossing);
  } else if (!kept) {
    return true;
  }
  const bool whole = fit_selections(assembler, decided);
  const size_t record = record_begin(records, odin, decision->routing_bits);
  const size_t body = records->size;
  batch_append_banks(decided->batch, decided->position, records);
  if (!plan->options.keep_old_reports) drop_hlt1_reports(records, body);
  record_add_decisions(records, plan->keys, decision->candidates, assembler->incomplete.data,
                       (uint32_t)plan->sequence->n_lines);
  record_add_routing_bits(records, decision->routing_bits);
  record_add_selections(records, &assembler->builder.selections);
  add_luminosity(plan, decided, records);
  record_finish(records, record);
  return whole;
}

/* Makes the spare buffer the records, and leaves it empty. */
static void take_spare(Assembler *assembler, Buffer *records) {
  const Buffer old = *records;
  *records = assembler->spare;
  assembler->spare = old;
  assembler->spare.size = 0;
}

void assemble_batch(Assembler *assembler, Buffer *records) {
  const OutputPlan *plan = assembler->plan;
  if (assembler->crossings.size) {
    records_join_trains(records, (const TrainMember *)assembler->crossings.data,
                        assembler->crossings.size / sizeof(TrainMember), &assembler->spare);
    assembler->crossings.size = 0;
    take_spare(assembler, records);
  }
  if (plan->codec) {
    records_compress(records, plan->codec, &assembler->spare);
    take_spare(assembler, records);
  }
  if (!plan->options.no_checksum) records_add_checksums(records);
}
