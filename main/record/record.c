#include "main/record/record.h"

#include "host/io/banks.h"
#include "host/io/record.h"
#include "main/cli/json.h"
#include "main/record/side_files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { RECORD_FORMAT = 1, MAX_RECORD_SIZE = 256 << 20 };
#define MAX_JOURNAL_SIZE ((size_t)4 << 30)

static const char *const WRITERS[] = {"replay", "daemon"};

void contents_add_records(Contents *contents, const uint8_t *records, size_t size) {
  contents->size += size;
  for (size_t at = 0; at < size; at += load_u32(records + at)) {
    contents->records++;
    contents->checksum += load_u32(records + at + offsetof(RecordHeader, checksum));
  }
}

void routing_bits_set(RoutingBits *bits, uint32_t bit) {
  bits->words[bit / ROUTING_WORD_BITS] |= 1u << bit % ROUTING_WORD_BITS;
}

bool is_route(const RoutingBits *bits) {
  return memcmp(bits, &(RoutingBits){0}, sizeof *bits) != 0;
}

static json_t *route_json(const RoutingBits *bits) {
  json_t *list = json_array();
  for (int bit = 0; bit < ROUTING_BITS; bit++)
    if (bits->words[bit / ROUTING_WORD_BITS] >> bit % ROUTING_WORD_BITS & 1)
      json_array_append_new(list, json_integer(bit));
  return list;
}

static bool parse_route(RoutingBits *bits, const json_t *list, Error *error) {
  bool sound = !list || json_array_size(list);
  for (size_t i = 0; sound && i < json_array_size(list); i++) {
    const json_t *value = json_array_get(list, i);
    const json_int_t bit = json_integer_value(value);
    sound = json_is_integer(value) && bit >= 0 && bit < ROUTING_BITS;
    if (sound) routing_bits_set(bits, (uint32_t)bit);
  }
  return sound || FAIL(error, "its route is not a list of routing bits");
}

json_t *run_record_json(const RunRecord *record) {
  json_t *object = json_pack("{s:i, s:b}", "format", RECORD_FORMAT, "closed", record->closed);
  if (!record->closed) {
    json_object_set_new(object, "writer", json_string(WRITERS[record->writer]));
  } else {
    json_set_count(object, "size", record->contents.size);
    json_set_count(object, "records", record->contents.records);
    json_set_count(object, "checksum", record->contents.checksum);
  }
  if (is_route(&record->route)) json_object_set_new(object, "route", route_json(&record->route));
  if (record->uncounted) json_set_count(object, "records_uncounted", record->uncounted);
  if (record->doubts.too_high) json_object_set_new(object, "counts_may_be_too_high", json_true());
  if (record->doubts.too_low) json_object_set_new(object, "counts_may_be_too_low", json_true());
  if (record->doubts.mixed) json_object_set_new(object, "adjustments_may_differ", json_true());
  json_t *runs = json_array();
  for (size_t i = 0; i < run_list_size(&record->runs); i++) {
    const RunCounts *counts = run_list_at(&record->runs, i);
    json_t *entry = run_counts_json(counts, &record->runs);
    if (counts->basis.adjustments) run_counts_add_events(entry, counts, &record->runs.ranges);
    json_array_append_new(runs, entry);
  }
  json_object_set_new(object, "runs", runs);
  json_t *alarms = record->runs.alarms;
  json_object_set_new(object, "alarms", alarms ? json_deep_copy(alarms) : json_array());
  return object;
}

/* Takes the entry over. */
static void print_line(Buffer *text, json_t *entry) {
  json_append_text(text, entry, JSON_COMPACT);
  json_decref(entry);
}

void journal_print(Buffer *text, const RunList *batch, uint64_t size) {
  for (size_t i = 0; i < run_list_size(batch); i++) {
    json_t *entry = run_counts_json(run_list_at(batch, i), batch);
    run_counts_add_events(entry, run_list_at(batch, i), &batch->ranges);
    if (i == 0 && batch->alarms) json_object_set(entry, "alarms", batch->alarms);
    json_set_count(entry, "size", size);
    print_line(text, entry);
  }
}

void journal_print_chosen(Buffer *text, const RunCounts *counts, const RunList *runs,
                          json_t *events, bool is_incomplete) {
  json_t *entry = run_counts_json(counts, runs);
  if (events) json_object_set_new(entry, "events", events);
  if (is_incomplete) json_object_set_new(entry, "incomplete", json_true());
  print_line(text, entry);
}

size_t stored_batch_count(const StoredRecord *stored) {
  return stored->batches.size / sizeof(StoredBatch);
}

const StoredBatch *stored_batch_at(const StoredRecord *stored, size_t index) {
  return (const StoredBatch *)stored->batches.data + index;
}

/* Adds a record's entry or a journal's line to `sum`, and to the stored batches. */
static bool add_batch(StoredRecord *stored, json_t *entry, RunList *sum, Error *error) {
  StoredBatch batch = {.end = (uint64_t)json_count(entry, "size"),
                       .first_range = ranges_count(&stored->batch_ranges),
                       .is_incomplete = json_is_true(json_object_get(entry, "incomplete"))};
  EventRanges events = {0};
  const bool sound =
      run_counts_parse(entry, &batch.counts, sum, &events, error) &&
      (ranges_count(&events) || !batch.counts.basis.adjustments ||
       FAIL(error, "run %u has adjustments, but not their events", batch.counts.basis.run));
  if (sound) {
    ranges_sort(&events);
    batch.n_ranges = ranges_count(&events);
    buffer_append(&stored->batch_ranges.entries, events.entries.data, events.entries.size);
    buffer_append(&stored->batches, &batch, sizeof batch);
    ranges_add_all(&sum->ranges, &events, true);
    run_list_add(sum, &batch.counts);
  }
  buffer_free(&events.entries);
  return sound;
}

static bool parse_record(StoredRecord *stored, json_t *root, Error *error) {
  RunRecord *record = &stored->record;
  if (json_count(root, "format") != RECORD_FORMAT)
    return FAIL(error, "its format is not %d: it may be from a later release", RECORD_FORMAT);
  const char *writer = WRITERS[WRITER_REPLAY];
  int closed, too_high = false, too_low = false, mixed = false;
  json_int_t size = 0, records = 0, checksum = 0;
  json_t *runs, *run;
  json_error_t cause;
  if (json_unpack_ex(root, &cause, 0, "{s?s sb so s?I s?I s?I s?b s?b s?b}", "writer", &writer,
                     "closed", &closed, "runs", &runs, "size", &size, "records", &records,
                     "checksum", &checksum, "counts_may_be_too_high", &too_high,
                     "counts_may_be_too_low", &too_low, "adjustments_may_differ", &mixed) != 0)
    return FAIL(error, "%s", cause.text);
  if (!json_is_array(runs)) return FAIL(error, "its runs are not a list");
  size_t w = 0, index;
  while (w < COUNT_OF(WRITERS) && strcmp(writer, WRITERS[w]) != 0) w++;
  if (w == COUNT_OF(WRITERS)) return FAIL(error, "its writer is unknown");
  *record = (RunRecord){.writer = (RecordWriter)w,
                        .closed = closed,
                        .contents = {(uint64_t)size, (uint64_t)records, (uint32_t)checksum},
                        .doubts = {too_high, too_low, mixed},
                        .uncounted = (uint64_t)json_count(root, "records_uncounted")};
  json_array_foreach(runs, index, run)
    if (!add_batch(stored, run, &record->runs, error)) return false;
  return parse_route(&record->route, json_object_get(root, "route"), error) &&
         run_list_parse_alarms(&record->runs, json_object_get(root, "alarms"), error);
}

/* What follows the last line break is what a writer left as it died, and was never acknowledged. */
static bool parse_journal(const Buffer *text, StoredRecord *stored, RunList *sum, uint64_t *size,
                          Error *error) {
  const uint8_t *end;
  for (size_t at = 0, number = 1;
       at < text->size && (end = memchr(text->data + at, '\n', text->size - at)); number++) {
    const size_t length = (size_t)(end - text->data) - at;
    json_error_t cause;
    json_t *entry = json_loadb((const char *)text->data + at, length, 0, &cause);
    const bool sound = entry
                           ? add_batch(stored, entry, sum, error) &&
                                 run_list_parse_alarms(sum, json_object_get(entry, "alarms"), error)
                           : FAIL(error, "%s", cause.text);
    *size = (uint64_t)json_count(entry, "size");
    stored->names_all_events &= json_object_get(entry, "events") != NULL;
    json_decref(entry);
    if (!sound) return FAIL_IN(error, "line %zu of the journal", number);
    at += length + 1;
  }
  return true;
}

/* An open file has its counts from the journal. A closed one has its own, and without a whole
 * journal each of its runs stands for one batch. */
static bool add_journal(StoredRecord *stored, const Buffer *journal, Error *error) {
  RunRecord *record = &stored->record;
  RunList sum = {0};
  uint64_t size = 0;
  const bool may_be_empty = record->closed ? record->uncounted : record->writer == WRITER_DAEMON;
  StoredRecord lines = {.names_all_events = journal->size || may_be_empty};
  const bool sound = parse_journal(journal, &lines, &sum, &size, error);
  const bool is_whole = !record->closed || run_lists_equal(&sum, &record->runs);
  if (!record->closed) {
    run_list_add_all(&record->runs, &sum);
    record->contents.size = size;
  } else if (is_whole) {
    ranges_add_all(&record->runs.ranges, &sum.ranges, true);
  }
  if (is_whole) {
    lines.found = true;
    lines.record = *record;
    *record = (RunRecord){0};
    stored_record_free(stored);
    *stored = lines;
  } else {
    stored_record_free(&lines);
  }
  ranges_sort(&record->runs.ranges);
  run_list_free(&sum);
  return sound;
}

bool stored_record_parse(StoredRecord *stored, const Buffer *json, const Buffer *journal,
                         Error *error) {
  *stored = (StoredRecord){0};
  json_error_t cause;
  json_t *root = json_loadb((const char *)json->data, json->size, 0, &cause);
  if (!root) return FAIL(error, "line %d: %s", cause.line, cause.text);
  const bool is_record = json_object_get(root, "closed") && json_object_get(root, "runs");
  stored->found = is_record && parse_record(stored, root, error);
  json_decref(root);
  return !is_record || (stored->found && add_journal(stored, journal, error));
}

static bool is_regular_file(const Path *path) {
  struct stat status;
  return stat(path->text, &status) == 0 && S_ISREG(status.st_mode);
}

bool stored_record_read(StoredRecord *stored, const char *output, Error *error) {
  *stored = (StoredRecord){0};
  const Path json_path = side_file(output, "json"), journal_path = side_file(output, "journal");
  if (!is_regular_file(&json_path)) return true;
  Buffer json = {0}, journal = {0};
  const bool has_journal = is_regular_file(&journal_path);
  bool ok =
      buffer_read_file(&json, json_path.text, MAX_RECORD_SIZE, error) &&
      (!has_journal || buffer_read_file(&journal, journal_path.text, MAX_JOURNAL_SIZE, error));
  ok = ok && (stored_record_parse(stored, &json, &journal, error) ||
              FAIL_IN(error, "its record %.900s is damaged", json_path.text));
  if (ok && stored->found && !stored->record.closed && !has_journal)
    ok = FAIL(error, "it is not closed, and %.900s with its counts is missing", journal_path.text);
  buffer_free(&json);
  buffer_free(&journal);
  return ok;
}

void stored_record_free(StoredRecord *stored) {
  run_list_free(&stored->record.runs);
  buffer_free(&stored->batches);
  buffer_free(&stored->batch_ranges.entries);
}

bool run_record_check_size(const RunRecord *record, uint64_t size, Error *error) {
  const uint64_t recorded = record->contents.size;
  if (record->closed ? size != recorded : size < recorded)
    return FAIL(error, "it does not match its record: it has %" PRIu64 " bytes, but %s %" PRIu64,
                size, record->closed ? "was closed with" : "its writer had reached", recorded);
  return record->closed || record->writer == WRITER_DAEMON ||
         FAIL(error,
              "it is not closed: the replay that writes it was stopped, or is still running");
}

bool run_record_check_contents(const RunRecord *record, const Contents *found, Error *error) {
  const Contents *recorded = &record->contents;
  return !record->closed ||
         (found->records == recorded->records && found->checksum == recorded->checksum) ||
         FAIL(error, "it does not match its record: it holds other events than it was closed with");
}
