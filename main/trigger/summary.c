#include "main/trigger/summary.h"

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

static bool is_read(const Report *report, RawKind kind) {
  return sequence_banks(report->trigger->sequence) >> kind & 1;
}

static Checker *merged_checks(const Report *report) {
  Checker *checker = checker_create();
  streams_add_checks(report->streams, checker);
  return checker;
}

static void print_count(const Tally *tally, const char *name, uint64_t count) {
  printf("  %-44s %10" PRIu64 " %9.3f%%\n", name, count, 100 * per_event(tally, count));
}

static void print_checks(const Report *report) {
  Checker *checker = merged_checks(report);
  Buffer text = {0};
  checker_print(checker, &text);
  printf("%.*s\n", (int)text.size, text.size ? (const char *)text.data : "");
  buffer_free(&text);
  checker_destroy(checker);
}

static void print_events(const Report *report) {
  const Tally *tally = report->tally;
  printf("\nEvents\n");
  print_count(tally, "in", tally->events_in);
  print_count(tally, "accepted", tally->events_accepted);
  print_count(tally, "rejected", tally->events_rejected);
  print_count(tally, "flagged", tally->events_flagged);
  char name[64];
  for (int bit = 0; bit < EVENT_FLAGS; bit++) {
    snprintf(name, sizeof name, "  %s", flag_names[bit]);
    if (tally->flags[bit]) print_count(tally, name, tally->flags[bit]);
  }
  for (int kind = 0; kind < RAW_KINDS; kind++) {
    snprintf(name, sizeof name, "without %s banks", raw_kind_name(kind));
    if (tally->absent[kind] && is_read(report, kind)) print_count(tally, name, tally->absent[kind]);
  }
  if (tally->incomplete_reports)
    print_count(tally, "with too many candidates to report", tally->incomplete_reports);
  if (tally->unknown_banks)
    printf("  %-44s %10" PRIu64 "\n", "banks of unknown type", tally->unknown_banks);
}

void report_print(const Report *report) {
  const Sequence *sequence = report->trigger->sequence;
  const Tally *tally = report->tally;
  if (report->trigger->options.validate) print_checks(report);
  printf("%-46s %10s %10s\n", "Reconstructed", "in all", "an event");
  for (size_t t = 0; t < sequence->n_tables; t++)
    if (holds_objects(&sequence->tables[t]))
      printf("  %-44s %10" PRIu64 " %10.1f\n", sequence->tables[t].name, tally->runner.rows[t],
             per_event(tally, tally->runner.rows[t]));
  printf("\nLines\n");
  for (size_t l = 0; l < sequence->n_lines; l++)
    print_count(tally, sequence->lines[l].name, tally->lines[l]);
  print_events(report);
  const Backend *backend = streams_backend(report->streams);
  const size_t n_streams = streams_count(report->streams);
  printf("\n%.0f events a second on %s (%s), %zu stream%s; configuration 0x%08x\n",
         report->events_per_second, streams_name(report->streams), backend->device, n_streams,
         n_streams == 1 ? "" : "s", sequence->id);
}

static json_t *add_object(json_t *parent, const char *key) {
  json_t *object = json_object();
  json_object_set_new(parent, key, object);
  return object;
}

static void add_events(json_t *summary, const Tally *tally) {
  json_set_count(summary, "events_in", tally->events_in);
  json_set_count(summary, "events_accepted", tally->events_accepted);
  json_set_count(summary, "events_rejected", tally->events_rejected);
  json_set_count(summary, "events_flagged", tally->events_flagged);
  json_t *flags = add_object(summary, "flags"), *absent = add_object(summary, "absent");
  for (int bit = 0; bit < EVENT_FLAGS; bit++)
    json_set_count(flags, flag_names[bit], tally->flags[bit]);
  for (int kind = 0; kind < RAW_KINDS; kind++)
    json_set_count(absent, raw_kind_name(kind), tally->absent[kind]);
  json_set_count(summary, "unknown_banks", tally->unknown_banks);
  json_set_count(summary, "error_banks", tally->error_banks);
  json_set_count(summary, "damage", tally->damage);
  json_set_count(summary, "incomplete_reports", tally->incomplete_reports);
  json_set_count(summary, "bytes_out", tally->bytes_out);
}

json_t *report_json(const Report *report) {
  const Sequence *sequence = report->trigger->sequence;
  const Tally *tally = report->tally;
  const Backend *backend = streams_backend(report->streams);
  json_t *summary =
      json_pack("{s:f, s:s, s:s, s:I, s:I}", "events_per_second", report->events_per_second,
                "backend", streams_name(report->streams), "device", backend->device, "streams",
                (json_int_t)streams_count(report->streams), "config_id", (json_int_t)sequence->id);
  add_events(summary, tally);
  json_set_count(summary, "splits", tally->runner.splits);
  json_set_count(summary, "peak_pool_bytes", tally->runner.peak_pool);
  json_t *lines = add_object(summary, "lines"), *counts = add_object(summary, "counts");
  for (size_t l = 0; l < sequence->n_lines; l++)
    json_set_count(lines, sequence->lines[l].name, tally->lines[l]);
  for (size_t t = 0; t < sequence->n_tables; t++)
    if (holds_objects(&sequence->tables[t]))
      json_set_count(counts, sequence->tables[t].name, tally->runner.rows[t]);
  if (report->trigger->options.validate) {
    Checker *checker = merged_checks(report);
    json_object_set_new(summary, "validation", checker_json(checker));
    checker_destroy(checker);
  }
  return summary;
}

ExitStatus report_verdict(const Report *report) {
  warn_of_foreign_geometry(&report->tally->foreign, &report->tally->own);
  const uint64_t faults = report->tally->damage;
  if (!faults) return EXIT_DONE;
  complain("the input has %" PRIu64 " fault%s; all that was sound was processed", faults,
           faults == 1 ? "" : "s");
  return EXIT_DAMAGED_INPUT;
}
