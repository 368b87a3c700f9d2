#include "main/inspect/records.h"

#include "main/cli/json.h"
#include "main/cli/messages.h"
#include "main/record/adjustments.h"
#include "main/record/inputs.h"
#include "zmq/control.h"

#include <stdio.h>

static json_t *record_of_input(const Reader *reader, size_t index) {
  const ListedFile *file = &reader_files(reader)->files[index];
  const FileCounts read = reader_file_counts(reader, index);
  const Contents found = {.records = read.records, .checksum = read.checksum_sum};
  StoredRecord stored;
  Error error;
  const bool matches = read_input_record(&stored, file, &error) &&
                       (run_record_check_contents(&stored.record, &found, &error) ||
                        FAIL_IN(&error, "%s", file->path));
  json_t *shown = NULL;
  if (stored.found || !matches)
    shown = json_pack("{s:o, s:o}", "file", json_text(file->path), "fault",
                      matches ? json_null() : json_text(error.message));
  if (stored.found) json_object_update_new(shown, run_record_json(&stored.record));
  stored_record_free(&stored);
  return shown;
}

json_t *records_of_inputs(const Reader *reader) {
  json_t *records = json_array();
  for (size_t i = 0; i < reader_files(reader)->count; i++)
    json_array_append_new(records, record_of_input(reader, i));
  return records;
}

static const char *text_or_dash(const json_t *run, const char *key) {
  return json_text_at(run, key) ? json_text_at(run, key) : "-";
}

void print_adjustments(const json_t *list, const char *prefix) {
  Buffer text = {0};
  for (size_t i = 0; i < json_array_size(list); i++) {
    Adjustment adjustment;
    Error unshown;
    if (!adjustment_parse(json_array_get(list, i), &adjustment, &unshown)) continue;
    text.size = 0;
    adjustment_print(&adjustment, &text);
    printf("%s%s\n", prefix, printable((const char *)text.data).text);
  }
  buffer_free(&text);
}

static void print_events(const json_t *ranges) {
  enum { SHOWN_RANGES = 4 };
  const size_t count = json_array_size(ranges);
  for (size_t i = 0; i < count && i < SHOWN_RANGES; i++)
    printf("%s%llu-%llu", i ? ", " : "           events ",
           (unsigned long long)json_integer_value(json_array_get(json_array_get(ranges, i), 0)),
           (unsigned long long)json_integer_value(json_array_get(json_array_get(ranges, i), 1)));
  if (count > SHOWN_RANGES) printf(" and %zu more ranges", count - SHOWN_RANGES);
  if (count) printf(" ran under\n");
}

static void print_run(const json_t *run) {
  printf("%10lld %10lld %10lld %10lld %8lld  0x%08llx  %-8s %-16s  %-16s  %s\n",
         json_count(run, "run"), json_count(run, "events_in"), json_count(run, "events_accepted"),
         json_count(run, "events_rejected"), json_count(run, "events_flagged"),
         json_count(run, "config_id"), text_or_dash(run, "polarity"), text_or_dash(run, "geometry"),
         text_or_dash(run, "conditions"), printable(json_text_at(run, "version")).text);
  print_events(json_object_get(run, "events"));
  print_adjustments(json_object_get(run, "adjustments"), "             ");
}

static void print_record(const json_t *record) {
  printf("\nRecord of %s: ", printable(json_text_at(record, "file")).text);
  if (json_is_true(json_object_get(record, "closed")))
    printf("closed at %lld bytes\n", json_count(record, "size"));
  else
    printf("not closed by its %s\n", json_text_at(record, "writer"));
  if (json_text_at(record, "fault")) printf("The file is not whole.\n");
  if (json_object_get(record, "counts_may_be_too_high"))
    printf("The counts may be too high: different batches had the same event numbers.\n");
  if (json_object_get(record, "counts_may_be_too_low"))
    printf("The counts may be too low: some of the merged files had no record.\n");
  if (json_count(record, "records_uncounted"))
    printf("The counts leave out %lld records, which no counted batch kept.\n",
           json_count(record, "records_uncounted"));
  if (json_object_get(record, "adjustments_may_differ"))
    printf("Some events may have run under other adjustments than these.\n");
  printf("%10s %10s %10s %10s %8s  %-10s  %-8s %-16s  %-16s  %s\n", "run", "in", "accepted",
         "rejected", "flagged", "config", "polarity", "geometry", "conditions", "version");
  size_t index;
  const json_t *run;
  json_array_foreach(json_object_get(record, "runs"), index, run) print_run(run);
  const json_t *alarm;
  json_array_foreach(json_object_get(record, "alarms"), index, alarm)
    printf("Alarm in run %lld: %s\n", json_count(alarm, "run"),
           printable(json_text_at(alarm, "message")).text);
}

void print_records(const json_t *records) {
  size_t index;
  const json_t *record;
  json_array_foreach(records, index, record)
    if (json_object_get(record, "runs")) print_record(record);
}
