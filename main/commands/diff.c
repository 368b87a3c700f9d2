/* Runs the same events on two back ends, and compares every column of every table. */
#include "host/io/reader.h"
#include "main/trigger/job.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

/* The back ends may split a batch differently, so each event is reduced to hashes: one for each
 * column of each table, in the order of the sequence, then the event's flags. */
typedef struct {
  const Trigger *trigger;
  Stream *stream;
  size_t hashes_per_event;
  Buffer hashes;
} Side;

typedef struct {
  uint64_t events, damage;
  bool differs;
  size_t hash; /* the first that differs in any event of the batch */
  uint64_t event_number;
} Verdict;

static void hash_results(const Results *results, void *context) {
  Side *side = context;
  const Sequence *sequence = results->sequence;
  for (uint32_t e = 0; e < results->n_events; e++) {
    uint64_t *hash = buffer_extend(&side->hashes, side->hashes_per_event * sizeof *hash);
    for (size_t t = 0; t < sequence->n_tables; t++) {
      const TableType *type = sequence->tables[t].type;
      const uint32_t *offsets = results->tables[t].offsets + (size_t)e * type->groups;
      uint64_t shape = 0;
      for (uint32_t g = 0; g < type->groups; g++) shape = 31 * shape + offsets[g + 1] - offsets[g];
      for (uint32_t c = 0; c < type->n_columns; c++) {
        const size_t size = type->columns[c].size;
        *hash++ = XXH3_64bits_withSeed(results->tables[t].columns[c] + offsets[0] * size,
                                       (offsets[type->groups] - offsets[0]) * size, shape);
      }
    }
    *hash = results->flags[e];
  }
}

static bool compare_events(Side sides[2], BankIndex *index, Tally *tally, Verdict *verdict,
                           Error *error) {
  const Events events =
      indexed_events(index, sides->trigger->sequence, &sides->trigger->conditions->own);
  for (int s = 0; s < 2; s++) {
    sides[s].hashes.size = 0;
    if (!stream_run_events(sides[s].stream, &events, hash_results, &sides[s], &tally->stream,
                           error))
      return false;
  }
  const uint64_t *a = (uint64_t *)sides[0].hashes.data, *b = (uint64_t *)sides[1].hashes.data;
  const size_t stride = sides[0].hashes_per_event;
  for (size_t h = 0; h < stride && !verdict->differs; h++)
    for (size_t e = 0; e < events.n_events && !verdict->differs; e++) {
      verdict->differs = a[e * stride + h] != b[e * stride + h];
      verdict->hash = h;
      verdict->event_number = events.odin[e].event_number;
    }
  verdict->events += events.n_events;
  return true;
}

static bool compare_input(Side sides[2], Reader *reader, uint64_t max_events, Verdict *verdict,
                          Error *error) {
  const Trigger *trigger = sides->trigger;
  Batch *batch = batch_create();
  BankIndex index = {0};
  Tally tally = tally_create(trigger->sequence);
  bool ok = true;
  while (ok && !verdict->differs && verdict->events < max_events) {
    const uint64_t left = max_events - verdict->events, full = trigger->options.batch;
    if (!reader_next(reader, batch, (uint32_t)(left < full ? left : full))) break;
    batch_unpack(batch);
    batch_index(batch, 0, batch_size(batch), sequence_banks(trigger->sequence), &index);
    for (uint32_t i = 0; i < batch_damage_count(batch); i++, verdict->damage++)
      complain("%s", batch_damage(batch, i));
    ok = compare_events(sides, &index, &tally, verdict, error);
  }
  tally_free(&tally);
  bank_index_free(&index);
  batch_destroy(batch);
  return ok;
}

typedef struct {
  const char *algorithm, *table, *column;
} Place;

static Place place_of(const Sequence *sequence, size_t hash) {
  for (size_t t = 0; t < sequence->n_tables; hash -= sequence->tables[t++].type->n_columns) {
    const TableSlot *table = &sequence->tables[t];
    if (hash < table->type->n_columns)
      return (Place){sequence->nodes[table->node].name, table->name,
                     table->type->columns[hash].name};
  }
  return (Place){"(any)", "(events)", "flags"};
}

static ExitStatus report(const Side sides[2], const Verdict *verdict, bool json) {
  const Sequence *sequence = sides->trigger->sequence;
  const char *first = stream_backend(sides[0].stream)->name;
  const char *second = stream_backend(sides[1].stream)->name;
  const Place place = place_of(sequence, verdict->hash);
  if (json) {
    json_t *difference =
        !verdict->differs
            ? json_null()
            : json_pack("{s:s, s:s, s:s, s:I}", "algorithm", place.algorithm, "table", place.table,
                        "column", place.column, "event", (json_int_t)verdict->event_number);
    print_json(json_pack("{s:s, s:s, s:I, s:I, s:b, s:o}", "backend", first, "against", second,
                         "config_id", (json_int_t)sequence->id, "events_in",
                         (json_int_t)verdict->events, "identical", !verdict->differs, "difference",
                         difference));
  } else if (verdict->differs) {
    printf("%s and %s first differ in algorithm %s, at event %" PRIu64 ": column %s of %s\n", first,
           second, place.algorithm, verdict->event_number, place.column, place.table);
  } else {
    printf("%s and %s are identical in all %zu tables of %" PRIu64 " events\n", first, second,
           sequence->n_tables, verdict->events);
  }
  return verdict->differs || verdict->damage ? EXIT_DAMAGED_INPUT : EXIT_DONE;
}

static bool open_sides(Side sides[2], Trigger *trigger, const char *against, Error *error) {
  size_t hashes = 1;
  for (size_t t = 0; t < trigger->sequence->n_tables; t++) {
    trigger->wanted[t] = true;
    hashes += trigger->sequence->tables[t].type->n_columns;
  }
  const StreamsOptions *options = &trigger->streams;
  const char *const backends[] = {options->backends, against};
  const int devices[] = {options->devices[0], options->devices[options->n_devices - 1]};
  for (int s = 0; s < 2; s++) {
    sides[s] = (Side){trigger, stream_open(&options->stream, backends[s], devices[s], error),
                      .hashes_per_event = hashes};
    if (!sides[s].stream || !options->admit(sides[s].stream, trigger, error)) return false;
  }
  return true;
}

static ExitStatus run(CommandLine *line) {
  TriggerOptions o = TRIGGER_DEFAULTS;
  const char *against = "cpu-scalar";
  uint64_t max_events = UINT64_MAX;
  const Option options[] = {
      {"--against", "BACKEND", "the other back end (default: cpu-scalar)", .text = &against},
      {"--events", "N", "stop after N events", .count = &max_events},
      TRIGGER_OPTIONS(o),
      {0}};
  if (!parse_command_line(line, options, 1, SIZE_MAX)) return line->status;
  Trigger trigger;
  Side sides[2] = {0};
  Reader *reader = NULL;
  Verdict verdict = {0};
  Error error;
  const bool compared =
      trigger_open(&trigger, &o, &error) &&
      (reader = reader_open(line->operands.items, line->operands.count, &error)) &&
      open_sides(sides, &trigger, against, &error) &&
      compare_input(sides, reader, max_events, &verdict, &error);
  const ExitStatus status = compared ? report(sides, &verdict, line->json) : give_up(&error);
  for (int s = 0; s < 2; s++) {
    stream_close(sides[s].stream);
    buffer_free(&sides[s].hashes);
  }
  if (reader) reader_close(reader);
  trigger_close(&trigger);
  return status;
}

const Command diff_command = {
    "diff", "FILE...", "Name the first algorithm and event at which two back ends differ",
    "rossi diff run.mdf --geometry geometry/ --backend cuda --against cpu\n", .run = run};
