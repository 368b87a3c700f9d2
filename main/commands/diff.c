/* Runs the same events on two back ends, and compares every column of every table. */
#include "host/io/reader.h"
#include "main/trigger/job.h"
#include "stream/fingerprints.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  const Trigger *trigger;
  Stream *stream;
  Buffer hashes;
} Side;

typedef struct {
  uint64_t events, damage;
  bool differs;
  Difference first; /* in the batch that differs */
  uint64_t event_number;
} Verdict;

static bool compare_events(Side sides[2], BankIndex *index, Tally *tally, Verdict *verdict,
                           Error *error) {
  const Sequence *sequence = sides->trigger->sequence;
  const Events events = indexed_events(index, sequence, &sides->trigger->conditions->own);
  for (int s = 0; s < 2; s++) {
    sides[s].hashes.size = 0;
    if (!stream_run_events(sides[s].stream, &events, take_fingerprints, &sides[s].hashes,
                           &tally->stream, error))
      return false;
  }
  verdict->differs = find_difference(sequence, &sides[0].hashes, &sides[1].hashes, &verdict->first);
  if (verdict->differs) verdict->event_number = events.odin[verdict->first.event].event_number;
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

static ExitStatus report(const Side sides[2], const Verdict *verdict, bool json) {
  const Sequence *sequence = sides->trigger->sequence;
  const char *first = stream_backend(sides[0].stream)->name;
  const char *second = stream_backend(sides[1].stream)->name;
  const Difference place = verdict->first;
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
  memset(trigger->wanted, true, trigger->sequence->n_tables);
  trigger->streams.stream.unproven = true;
  const StreamsOptions *options = &trigger->streams;
  const char *const backends[] = {options->backends, against};
  const int devices[] = {options->devices[0], options->devices[options->n_devices - 1]};
  for (int s = 0; s < 2; s++) {
    sides[s] =
        (Side){trigger, .stream = stream_open(&options->stream, backends[s], devices[s], error)};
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
