/* Joins output files into (run, event) order. Only a list of their records is sorted, on disk if it
 * is long, so the memory does not grow with the input. Records are copied as they are. */
#include "base/files.h"
#include "base/text.h"
#include "host/io/framing.h"
#include "host/io/index.h"
#include "host/io/output.h"
#include "host/io/reader.h"
#include "main/cli/options.h"
#include "main/inspect/catalogue.h"
#include "main/record/distinct.h"
#include "main/record/inputs.h"
#include "main/record/side_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

enum { WRITE_SIZE = 1 << 20 };

typedef struct {
  MergeInputs inputs;
  Batch *batch;
  BankIndex index;
  Distinct *distinct;
  MergeEntry span; /* records that adjoin in an input, and are yet to be read */
  Buffer bytes;    /* to write */
  OutputFile *output;
  Contents written;
  MergedRecord *side_files;
  const RunRecord *record; /* of the output, once it is written */
  uint64_t records_in, torn_tails, damage;
} Merge;

static bool note_tck(const Bank *bank, void *tck) {
  Decisions decisions;
  if (decisions_open(bank, &decisions)) *(uint32_t *)tck = decisions.keys.tck;
  return true;
}

static uint64_t identity_of(const Batch *batch) {
  uint32_t tck = 0;
  if (batch_size(batch)) batch_visit_banks(batch, 0, note_tck, &tck);
  uint64_t hash = tck;
  for (uint32_t e = 0; e < batch_size(batch); e++) hash = input_banks_hash(batch, e, hash);
  return hash;
}

/* Verifies the record, and finds its first event. */
static bool describe_record(Merge *merge, const uint8_t *bytes, Origins *origins, MergeEntry *entry,
                            Error *error) {
  Reader *reader = reader_open_memory(bytes, entry->size, "");
  reader_next(reader, merge->batch, 1);
  batch_unpack(merge->batch);
  batch_index(merge->batch, 0, batch_size(merge->batch), 0, &merge->index);
  reader_close(reader);
  if (batch_damage_count(merge->batch))
    return FAIL(error, "%s", strstr(batch_damage(merge->batch, 0), ": ") + 2);
  entry->run = merge->index.odin->run;
  entry->event = merge->index.odin->event_number;
  entry->hash = XXH3_64bits(bytes, entry->size);
  entry->identity = identity_of(merge->batch);
  entry->number = range_number(merge->index.odin, merge->batch, 0);
  entry->adjustments = origin_of(origins, entry->position, entry->run, entry->number);
  return true;
}

/* Whether these last bytes of a file are what a writer leaves when it is cut off: the start of a
 * record, or zeros if the machine lost power. */
static bool is_torn_tail(Merge *merge, uint32_t file, uint64_t start, uint64_t end) {
  uint8_t bytes[1 << 14];
  Error ignored; /* the tail then counts as damage */
  for (uint64_t at = start; at < end; at += sizeof bytes) {
    const size_t size = end - at < sizeof bytes ? end - at : sizeof bytes;
    if (!merge_input_read(&merge->inputs, file, bytes, size, at, &ignored)) return false;
    if (!bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0) continue;
    if (at > start) return false;
    if (size < SHORTEST_HEADER_SIZE)
      return !looks_like_text(bytes, size) || size < sizeof(uint32_t);
    return record_starts_here(bytes) && load_u32(bytes) > end - start;
  }
  return end > start;
}

/* Only what lies beyond the bytes that the file's record vouches for can be a torn tail. Fails only
 * if the list of records cannot be kept. */
static bool list_records(Merge *merge, uint32_t file, Window *window, const StoredRecord *stored,
                         Contents *found, Error *error) {
  const RunRecord *record = &stored->record;
  const char *name = listed_file_name(&merge->inputs.list.files[file]);
  Origins origins = {.stored = stored};
  for (;;) {
    MergeEntry entry = {.file = file, .position = window->position};
    Error fault;
    const Frame frame = frame_next(window, &fault);
    if (frame.kind == FRAME_END) return true;
    const bool is_packet = frame.kind == FRAME_PACKET || frame.record.holds_packet;
    if (is_packet) error_set(&fault, "a multi-event packet is no output of the trigger");
    entry.size = frame.record.size;
    entry.checksum = frame.record.checksum;
    if (frame.kind == FRAME_RECORD && !is_packet &&
        describe_record(merge, window_here(window), &origins, &entry, &fault)) {
      if (!distinct_add(merge->distinct, &entry, error)) return false;
      merge->records_in++;
      found->records++;
      found->checksum += entry.checksum;
    } else if (frame.kind == FRAME_DAMAGE && window_fill(window, 1) == 0 && !record->closed &&
               entry.position >= record->contents.size &&
               is_torn_tail(merge, file, entry.position, window->position)) {
      complain("%s, byte %" PRIu64 ": left out a torn tail of %" PRIu64 " bytes", name,
               entry.position, window->position - entry.position);
      merge->torn_tails++;
    } else {
      complain("%s, byte %" PRIu64 ": %s", name, entry.position, fault.message);
      merge->damage++;
    }
    window_skip(window, frame.size);
  }
}

static void add_damage(Merge *merge, const Error *fault) {
  complain("%s", fault->message);
  merge->damage++;
}

static bool add_file(Merge *merge, uint32_t file, Error *error) {
  const ListedFile *input = &merge->inputs.list.files[file];
  const uint64_t damage_before = merge->damage;
  StoredRecord stored;
  Error fault;
  if (!read_input_record(&stored, input, &fault)) add_damage(merge, &fault);
  Window window = window_create();
  const int descriptor = merge_input_scan(&merge->inputs, file, &fault);
  if (descriptor >= 0) {
    window_open(&window, descriptor);
  } else {
    error_prefix(&fault, "%s", listed_file_name(input));
    add_damage(merge, &fault);
  }
  Contents found = {0};
  const bool listed = list_records(merge, file, &window, &stored, &found, error);
  if (listed && merge->damage == damage_before &&
      !run_record_check_contents(&stored.record, &found, &fault)) {
    error_prefix(&fault, "%s", listed_file_name(input));
    add_damage(merge, &fault);
  }
  const bool is_damaged = merge->damage > damage_before;
  distinct_trust(merge->distinct, file, trust_in_origins(&stored, is_damaged));
  const bool added =
      listed && merged_record_add(merge->side_files, input, &stored, is_damaged, error);
  window_free(&window);
  stored_record_free(&stored);
  return added;
}

static bool write_bytes(Merge *merge, Error *error) {
  const size_t size = merge->bytes.size;
  merge->bytes.size = 0;
  return output_file_write(merge->output, merge->bytes.data, size, error);
}

static bool read_span(Merge *merge, Error *error) {
  const MergeEntry *span = &merge->span;
  if (!span->size) return true;
  uint8_t *bytes = buffer_extend(&merge->bytes, span->size);
  return merge_input_read(&merge->inputs, span->file, bytes, span->size, span->position, error) &&
         (merge->bytes.size < WRITE_SIZE || write_bytes(merge, error));
}

static bool write_record(const void *item, void *context, Error *error) {
  Merge *merge = context;
  const MergeEntry *entry = item;
  MergeEntry *span = &merge->span;
  merge->written.size += entry->size;
  merge->written.records++;
  merge->written.checksum += entry->checksum;
  if (entry->file == span->file && entry->position == span->position + span->size &&
      merge->bytes.size + span->size < WRITE_SIZE) {
    span->size += entry->size;
    return true;
  }
  const bool ok = read_span(merge, error);
  *span = *entry;
  return ok;
}

static bool write_records(Merge *merge, const char *scratch_folder, Error *error) {
  merge->distinct = distinct_create(&merge->inputs, merge->side_files, scratch_folder);
  bool ok = merge_inputs_save_pipes(&merge->inputs, scratch_folder, error);
  for (uint32_t file = 0; ok && file < merge->inputs.list.count; file++)
    ok = add_file(merge, file, error);
  return ok && distinct_drain(merge->distinct, write_record, merge, error) &&
         read_span(merge, error) && write_bytes(merge, error);
}

/* The output's disk has room, whereas the temporary folder may be memory. */
static Path scratch_folder_for(const char *output) {
  Path folder = folder_of(output);
  if (is_stream(output) || access(folder.text, W_OK) != 0)
    snprintf(folder.text, sizeof folder.text, "%s", temporary_folder());
  return folder;
}

static bool check_configurations(const FileList *files, Error *error) {
  Catalogue *catalogue = catalogue_open(files, true);
  const bool ok = catalogue_check_merge(catalogue, error);
  catalogue_close(catalogue);
  return ok;
}

static bool merge_files(Merge *merge, Outputs *outputs, const char *path, Error *error) {
  protect_event_files(outputs, &merge->inputs.list);
  const Path scratch = scratch_folder_for(path);
  if (!check_configurations(&merge->inputs.list, error) ||
      !(merge->output = outputs_add(outputs, path, error)) ||
      !(merge->side_files = merged_record_open(outputs, path, scratch.text, error)) ||
      !write_records(merge, scratch.text, error) ||
      !(merge->record = merged_record_finish(merge->side_files, &merge->written, error)))
    return false;
  if (!merge->records_in && merge->damage && !refuse_to_empty(path, error)) return false;
  return outputs_finish(outputs, error);
}

static ExitStatus report(const Merge *merge, bool json) {
  const uint64_t records_out = merge->written.records, duplicates = merge->records_in - records_out;
  const Doubts doubts = merge->record->doubts;
  if (doubts.too_high)
    complain("the record's counts may be too high: different batches have the same event numbers, "
             "as when a feeder starts again with other batches");
  if (doubts.too_low) complain("the record's counts may be too low: some inputs have no record");
  if (merge->record->uncounted)
    complain("the record's counts leave out %" PRIu64 " records, which no counted batch kept: if "
             "they were never acknowledged, merge the files that their batches were sent to again",
             merge->record->uncounted);
  if (doubts.mixed)
    complain("the record may not have every event's adjustments: some ran twice under different "
             "ones, and neither copy could be chosen whole");
  size_t index;
  const json_t *alarm;
  json_array_foreach(merge->record->runs.alarms, index, alarm)
    complain("the record has an alarm in run %lld: %s", json_count(alarm, "run"),
             json_text_at(alarm, "message"));
  if (json) {
    json_t *summary = json_object();
    json_set_count(summary, "files", merge->inputs.list.count);
    json_set_count(summary, "events_in", merge->records_in);
    json_set_count(summary, "events_out", records_out);
    json_set_count(summary, "duplicates", duplicates);
    json_set_count(summary, "torn_tails", merge->torn_tails);
    json_set_count(summary, "damage", merge->damage);
    json_object_set_new(summary, "record", run_record_json(merge->record));
    print_json(summary);
  } else {
    printf("%" PRIu64 " records from %zu files, after dropping %" PRIu64 " duplicates.\n",
           records_out, merge->inputs.list.count, duplicates);
  }
  return merge->damage ? EXIT_DAMAGED_INPUT : EXIT_DONE;
}

static void merge_free(Merge *merge) {
  merge_inputs_close(&merge->inputs);
  merged_record_free(merge->side_files);
  distinct_free(merge->distinct);
  buffer_free(&merge->bytes);
  batch_destroy(merge->batch);
  bank_index_free(&merge->index);
}

static ExitStatus run(CommandLine *line) {
  const char *output = NULL;
  const Option options[] = {
      {"--output", "FILE", "the merged MDF file", .text = &output, .required = true},
      FORCE_OPTION(line),
      {0}};
  if (!parse_command_line(line, options, 1, SIZE_MAX)) return line->status;
  Merge merge = {.batch = batch_create()};
  Error error;
  const bool merged =
      merge_inputs_open(&merge.inputs, line->operands.items, line->operands.count, &error) &&
      merge_files(&merge, &line->outputs, output, &error);
  const ExitStatus status = merged ? report(&merge, line->json) : give_up(&error);
  merge_free(&merge);
  return status;
}

const Command merge_command = {"merge", "FILE...",
                               "Join output files in (run, event) order, without duplicates",
                               "rossi merge accepted*.mdf --output all.mdf\n", .run = run};
