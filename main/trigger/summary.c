#include "main/trigger/summary.h"

#include "main/cli/ranking.h"
#include "main/trigger/stamps.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const flag_names[EVENT_FLAGS] = {
    "bad_odin", "error_bank", "bad_bank", "oversized", "no_conditions", "no_configuration"};

static double per_event(const Tally *tally, uint64_t count) {
  return tally->events_in ? (double)count / (double)tally->events_in : 0;
}

/* Event lists have a row for every event, which says nothing. */
static bool holds_objects(const TableSlot *table) {
  return strcmp(table->type->name, EventList_type.name) != 0 &&
         strcmp(table->type->name, Selection_type.name) != 0;
}

static bool is_read(const Summary *summary, RawKind kind) {
  return sequence_banks(summary->trigger->sequence) >> kind & 1;
}

static void print_heading(const char *title) {
  printf("%-46s %10s %10s %14s\n", title, "events", "share", "kHz of 30 MHz");
}

static void print_count(const Tally *tally, const char *name, uint64_t count) {
  const double share = per_event(tally, count);
  printf("  %-44s %10" PRIu64 " %9.3f%% %14.1f\n", name, count, 100 * share,
         CROSSING_RATE_KHZ * share);
}

static void print_checks(const Summary *summary) {
  Checker *checker = jobs_checks(summary->jobs);
  Buffer text = {0};
  checker_print(checker, &text);
  printf("%.*s\n", (int)text.size, text.size ? (const char *)text.data : "");
  buffer_free(&text);
  checker_destroy(checker);
}

static void print_faulty_sources(const Tally *tally) {
  enum { MOST = 5 };
  const size_t count = faulty_count(&tally->faulty);
  const FaultySource *last = NULL;
  for (size_t row = 0; row < MOST && row < count; row++) {
    const FaultySource *worst = NULL; /* of those that rank below the last */
    for (size_t i = 0; i < count; i++) {
      const FaultySource *entry = faulty_at(&tally->faulty, i);
      const bool below = !last || entry->events < last->events + (entry > last);
      if (below && (!worst || entry->events > worst->events)) worst = entry;
    }
    if (!(last = worst)) break;
    char name[64];
    snprintf(name, sizeof name, "  %s %s", faulty_source_name(worst).text,
             faulty_cause_name(worst));
    print_count(tally, name, worst->events);
  }
  if (count > MOST) printf("    (%zu more; --json has them all)\n", count - MOST);
}

static void print_events(const Summary *summary) {
  const Tally *tally = summary->tally;
  printf("\n");
  print_heading("Events");
  print_count(tally, "in", tally->events_in);
  print_count(tally, "accepted", tally->events_accepted);
  print_count(tally, "rejected", tally->events_rejected);
  print_count(tally, "flagged", tally->events_flagged);
  char name[64];
  for (int bit = 0; bit < EVENT_FLAGS; bit++) {
    snprintf(name, sizeof name, "  %s", flag_names[bit]);
    if (tally->flags[bit] && is_flagged(1U << bit)) print_count(tally, name, tally->flags[bit]);
  }
  if (tally->odin_sync_errors)
    print_count(tally, "  with ODIN's synchronisation error", tally->odin_sync_errors);
  if (tally->events_degraded) {
    print_count(tally, "accepted or rejected, but degraded", tally->events_degraded);
    print_faulty_sources(tally);
  }
  for (int kind = 0; kind < RAW_KINDS; kind++) {
    snprintf(name, sizeof name, "without %s banks", raw_kind_name(kind));
    if (tally->absent[kind] && is_read(summary, kind))
      print_count(tally, name, tally->absent[kind]);
  }
  if (tally->incomplete_reports)
    print_count(tally, "with too many candidates to report", tally->incomplete_reports);
  if (tally->error_banks) printf("  %-44s %10" PRIu64 "\n", "error banks", tally->error_banks);
  if (tally->unknown_banks)
    printf("  %-44s %10" PRIu64 "\n", "banks of unknown type", tally->unknown_banks);
}

static void print_objects(const Summary *summary) {
  static const struct {
    const char *type, *name;
  } kinds[] = {{"VeloHits", "VELO hits"},
               {"VeloTracks", "VELO tracks"},
               {"PrimaryVertices", "primary vertices"},
               {"LongTracks", "long tracks"},
               {"DownstreamTracks", "downstream tracks"}};
  const char *before = "An event has ";
  for (size_t k = 0; k < COUNT_OF(kinds); k++) {
    const int table = sequence_shown(summary->trigger->sequence, kinds[k].type);
    if (table == NO_TABLE) continue;
    const double mean = per_event(summary->tally, summary->tally->stream.rows[table]);
    printf("%s%.*f %s", before, mean < 100, mean, kinds[k].name);
    before = ", ";
  }
  if (*before == ',') printf("\n\n");
}

static void print_lines(const Summary *summary) {
  const Sequence *sequence = summary->trigger->sequence;
  Ranking ranking = {0};
  for (size_t l = 0; l < sequence->n_lines; l++)
    rank(&ranking, sequence->lines[l].name, (double)summary->tally->lines[l]);
  print_heading("Lines");
  for (size_t i = 0; i < ranking.count; i++)
    print_count(summary->tally, ranking.top[i].name, (uint64_t)ranking.top[i].value);
  const size_t silent = sequence->n_lines - ranking.count - ranking.n_others;
  if (ranking.n_others)
    printf("  (%zu more accepted fewer; --json has them all)\n", ranking.n_others);
  if (silent) printf("  (%zu accepted nothing)\n", silent);
}

void summary_print(const Summary *summary) {
  if (summary->trigger->options.validate) print_checks(summary);
  print_objects(summary);
  print_lines(summary);
  summary_print_events(summary);
  size_t index;
  const json_t *alarm;
  json_array_foreach(summary->alarms ? summary->alarms->raised : NULL, index, alarm)
    printf("%sAlarm: %s\n", index ? "" : "\n", printable(json_text_at(alarm, "message")).text);
}

void summary_print_events(const Summary *summary) {
  print_events(summary);
  const Streams *streams = summary->jobs->streams;
  printf("\n%.2f kHz: %.0f events a second on %s (%s), %zu stream%s; configuration 0x%08x\n",
         summary->events_per_second / 1000, summary->events_per_second, streams_name(streams),
         streams_backend(streams)->device, streams_count(streams),
         streams_count(streams) == 1 ? "" : "s", summary->trigger->sequence->id);
}

static json_t *add_object(json_t *parent, const char *key) {
  json_t *object = json_object();
  json_object_set_new(parent, key, object);
  return object;
}

static void add_events(json_t *object, const Tally *tally) {
  json_set_count(object, "events_in", tally->events_in);
  json_set_count(object, "events_accepted", tally->events_accepted);
  json_set_count(object, "events_rejected", tally->events_rejected);
  json_set_count(object, "events_flagged", tally->events_flagged);
  json_set_count(object, "events_degraded", tally->events_degraded);
  json_object_set_new(object, "degraded", faulty_json(&tally->faulty));
  json_t *flags = add_object(object, "flags"), *absent = add_object(object, "absent");
  for (int bit = 0; bit < EVENT_FLAGS; bit++)
    json_set_count(flags, flag_names[bit], tally->flags[bit]);
  for (int kind = 0; kind < RAW_KINDS; kind++)
    json_set_count(absent, raw_kind_name(kind), tally->absent[kind]);
  json_set_count(object, "odin_sync_errors", tally->odin_sync_errors);
  json_set_count(object, "unknown_banks", tally->unknown_banks);
  json_set_count(object, "error_banks", tally->error_banks);
  json_set_count(object, "damage", tally->damage);
  json_set_count(object, "incomplete_reports", tally->incomplete_reports);
  json_set_count(object, "bytes_out", tally->bytes_out);
}

json_t *summary_json(const Summary *summary) {
  const Sequence *sequence = summary->trigger->sequence;
  const Tally *tally = summary->tally;
  const Backend *backend = streams_backend(summary->jobs->streams);
  json_t *object = json_pack(
      "{s:f, s:s, s:s, s:I, s:I}", "events_per_second", summary->events_per_second, "backend",
      streams_name(summary->jobs->streams), "device", backend->device, "streams",
      (json_int_t)streams_count(summary->jobs->streams), "config_id", (json_int_t)sequence->id);
  add_events(object, tally);
  json_object_set_new(object, "alarms", alarms_json(summary->alarms));
  json_set_count(object, "splits", tally->stream.splits);
  json_set_count(object, "peak_pool_bytes", tally->stream.peak_pool);
  json_t *lines = add_object(object, "lines"), *counts = add_object(object, "counts");
  for (size_t l = 0; l < sequence->n_lines; l++)
    json_set_count(lines, sequence->lines[l].name, tally->lines[l]);
  for (size_t t = 0; t < sequence->n_tables; t++)
    if (holds_objects(&sequence->tables[t]))
      json_set_count(counts, sequence->tables[t].name, tally->stream.rows[t]);
  if (summary->trigger->options.validate) {
    Checker *checker = jobs_checks(summary->jobs);
    json_object_set_new(object, "validation", checker_json(checker));
    checker_destroy(checker);
  }
  return object;
}

ExitStatus summary_verdict(const Summary *summary) {
  warn_of_foreign_geometry(&summary->tally->foreign, &summary->tally->own);
  const uint64_t faults = summary->tally->damage;
  if (!faults) return summary->alarms && summary->alarms->raised ? EXIT_ALARM : EXIT_DONE;
  complain("the input has %" PRIu64 " fault%s; all that was sound was processed", faults,
           faults == 1 ? "" : "s");
  return EXIT_DAMAGED_INPUT;
}
