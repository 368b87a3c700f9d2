/* rossi inspect: prints what a file holds, or a configuration. */
#include "main/cli/geometry_options.h"
#include "main/inspect/configurations.h"
#include "main/inspect/listing.h"
#include "main/inspect/records.h"
#include "main/inspect/survey.h"

#include <stdio.h>

static void print_totals(const json_t *summary) {
  printf("%-22s %10llu\n", "Events", json_count(summary, "events"));
  static const struct {
    const char *key, *label;
  } ROWS[] = {{"events_without_odin", "  without sound ODIN"},
              {"records", "MDF records"},
              {"compressed_records", "  compressed"},
              {"checksummed_records", "  with a checksum"},
              {"packets", "Multi-event packets"},
              {"damage", "Faults"}};
  for (size_t i = 0; i < COUNT_OF(ROWS); i++)
    if (json_count(summary, ROWS[i].key))
      printf("%-22s %10llu\n", ROWS[i].label, json_count(summary, ROWS[i].key));
}

static void print_runs(const json_t *runs) {
  if (json_array_size(runs)) printf("\n%10s %10s   %s\n", "run", "events", "event numbers");
  size_t index;
  const json_t *run;
  json_array_foreach(runs, index, run) {
    printf("%10llu %10llu   %llu to %llu\n", json_count(run, "run"), json_count(run, "events"),
           json_count(run, "lowest_event"), json_count(run, "highest_event"));
  }
}

static void print_banks(const json_t *banks) {
  if (json_array_size(banks))
    printf("\n%4s  %-26s %7s %10s %15s %15s\n", "type", "name", "version", "events",
           "banks an event", "bytes an event");
  size_t index;
  const json_t *row;
  json_array_foreach(banks, index, row) {
    const json_int_t events = json_count(row, "events");
    printf("%4llu  %-26s %7llu %10llu %15.1f %15.0f\n", json_count(row, "type"),
           json_text_at(row, "name"), json_count(row, "version"), events,
           (double)json_count(row, "banks") / (double)events,
           (double)json_count(row, "bytes") / (double)events);
  }
}

static void print_decisions(const json_t *configuration) {
  const bool named = json_is_true(json_object_get(configuration, "named"));
  const json_int_t config_id = json_count(configuration, "config_id");
  const json_int_t tck = json_count(configuration, "tck");
  const json_int_t key = json_count(configuration, "encoding_key");
  printf("\nDecisions of configuration 0x%08llx", config_id);
  if (tck != config_id || key) printf(" (TCK 0x%08llx, encoding key 0x%08llx)", tck, key);
  printf(" in %llu events%s\n", json_count(configuration, "events"),
         named ? "" : ", by decision ID (names need its FILE.yaml)");
  const char *line;
  json_t *count;
  json_object_foreach(json_object_get(configuration, "lines"), line, count) {
    printf("  %-44s %10lld\n", printable(line).text, json_integer_value(count));
  }
}

static void print_summary(const json_t *summary) {
  print_totals(summary);
  print_runs(json_object_get(summary, "runs"));
  print_banks(json_object_get(summary, "banks"));
  size_t index;
  const json_t *configuration;
  json_array_foreach(json_object_get(summary, "decisions"), index, configuration)
    print_decisions(configuration);
  print_records(json_object_get(summary, "run_records"));
}

/* A file that does not match its record counts as one more fault. */
static void add_records(json_t *summary, const Reader *reader) {
  json_t *records = records_of_inputs(reader), *record;
  size_t index;
  json_array_foreach(records, index, record) {
    json_t *fault = json_object_get(record, "fault");
    if (json_is_null(fault)) continue;
    complain("%s", json_string_value(fault));
    json_add_count(summary, "damage", 1);
    json_array_append(json_object_get(summary, "damage_messages"), fault);
  }
  json_object_set_new(summary, "run_records", records);
}

static ExitStatus summarise(Reader *reader, bool json) {
  json_t *summary = survey(reader);
  add_records(summary, reader);
  const ExitStatus status = json_count(summary, "damage") ? EXIT_DAMAGED_INPUT : EXIT_DONE;
  if (json)
    print_json(json_incref(summary));
  else
    print_summary(summary);
  json_decref(summary);
  return status;
}

typedef struct {
  bool candidates, truth, configuration;
  const char *against;
  Changes changes;
} InspectOptions;

static ExitStatus inspect(const InspectOptions *o, const CommandLine *line) {
  Error error;
  if (o->configuration || o->against || o->changes.constants || o->changes.overrides.count) {
    if (line->operands.count == 1 && !o->candidates && !o->truth)
      return show_configuration(line->operands.items[0], o->changes, o->against, line->json);
    error_set(&error, "--constants, --configuration, --against and --set take one file or "
                      "sequence, and list no events");
    return give_up(&error);
  }
  Reader *reader = reader_open(line->operands.items, line->operands.count, &error);
  if (!reader) return give_up(&error);
  const ExitStatus status = o->candidates || o->truth ? list_events(reader, line->json, o->truth)
                                                      : summarise(reader, line->json);
  reader_close(reader);
  return status;
}

static ExitStatus run(CommandLine *line) {
  InspectOptions o = {0};
  const Option options[] = {
      {"--candidates", NULL, "list each event's lines, candidates and luminosity counters",
       .flag = &o.candidates},
      {"--truth", NULL, "the same, and in JSON the true particles of the signal", .flag = &o.truth},
      {"--configuration", NULL, "print the resolved configuration of an output file or a sequence",
       .flag = &o.configuration},
      {"--against", "FILE|SEQUENCE", "show how that configuration differs from this one",
       .text = &o.against},
      {"--set", "ALGORITHM.PROPERTY=VALUE", "change the first configuration; may be repeated",
       .texts = &o.changes.overrides},
      CONSTANTS_OPTION(o.changes.constants),
      {0}};
  if (!parse_command_line(line, options, 1, SIZE_MAX)) return line->status;
  return inspect(&o, line);
}

const Command inspect_command = {"inspect", "FILE...",
                                 "Verify raw files, and show their banks, decisions and candidates",
                                 "rossi inspect run.mdf\n"
                                 "rossi inspect accepted.mdf --candidates\n"
                                 "rossi inspect accepted.mdf --against hlt1_pp\n",
                                 .run = run};
