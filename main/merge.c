/* Joins output files into (run, event) order. The files are mapped, and only a list of their
 * records is sorted. Records are copied as they are. */
#include "host/io/file_list.h"
#include "host/io/framing.h"
#include "host/io/index.h"
#include "host/io/reader.h"
#include "main/options.h"
#include "main/output/sidecars.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <xxhash.h>

enum { WRITE_SIZE = 4 << 20, MAX_SIDECAR_SIZE = 64 << 20 };

typedef struct {
  const uint8_t *bytes;
  uint64_t event, hash, position; /* the last counts the records of all inputs */
  uint32_t run, size;
} Entry;

typedef struct {
  uint8_t *bytes;
  size_t size;
} MappedFile;

typedef struct {
  FileList list;
  MappedFile *files;
  Buffer entries; /* Entry */
  Batch *batch;
  BankIndex index;
  uint64_t records_in, duplicates, torn_tails, damage;
} Merge;

static bool map_file(const ListedFile *listed, MappedFile *file, Error *error) {
  if (listed->exists && !S_ISREG(listed->status.st_mode))
    return FAIL(error, "only regular files can be merged");
  const int descriptor = listed_file_open(listed, error);
  if (descriptor < 0) return false;
  const size_t size = (size_t)listed->status.st_size;
  void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor, 0) : NULL;
  const bool mapped = bytes != MAP_FAILED || FAIL(error, "mmap: %s", strerror(errno));
  close(descriptor);
  if (mapped) *file = (MappedFile){bytes, size};
  return mapped;
}

/* Verifies a record, and lists it under its first event. */
static bool add_record(Merge *merge, const uint8_t *bytes, uint32_t size, Error *error) {
  Reader *reader = reader_open_memory(bytes, size, "");
  reader_next(reader, merge->batch, 1);
  batch_unpack(merge->batch);
  batch_index(merge->batch, 0, batch_size(merge->batch), 0, &merge->index);
  reader_close(reader);
  if (batch_damage_count(merge->batch))
    return FAIL(error, "%s", strstr(batch_damage(merge->batch, 0), ": ") + 2);
  const Odin *odin = merge->index.odin;
  const Entry entry = {
      bytes, odin->event_number, XXH3_64bits(bytes, size), merge->records_in++, odin->run, size};
  buffer_append(&merge->entries, &entry, sizeof entry);
  return true;
}

/* Whether these last bytes of a file are what a writer leaves when it is cut off: the start of a
 * record, or zeros if the machine lost power. */
static bool is_torn_tail(const uint8_t *bytes, size_t size) {
  if (!bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0) return true;
  if (size < SHORTEST_HEADER_SIZE) return !looks_like_text(bytes, size) || size < sizeof(uint32_t);
  return record_starts_here(bytes) && load_u32(bytes) > size;
}

static void add_file(Merge *merge, const MappedFile *file, const char *name) {
  Window window = window_borrow(file->bytes, file->size);
  while (file->bytes && window.cursor < file->size) {
    const size_t start = window.cursor;
    Error error;
    const Frame frame = frame_next(&window, &error);
    if (frame.kind == FRAME_PACKET || frame.record.holds_packet)
      error_set(&error, "a multi-event packet is no output of the trigger");
    window_skip(&window, frame.size);
    if (frame.kind == FRAME_RECORD && !frame.record.holds_packet &&
        add_record(merge, file->bytes + start, frame.record.size, &error))
      continue;
    if (frame.kind == FRAME_DAMAGE && window.cursor == file->size &&
        is_torn_tail(file->bytes + start, file->size - start)) {
      complain("%s, byte %zu: left out a torn tail of %zu bytes", name, start, file->size - start);
      merge->torn_tails++;
    } else {
      complain("%s, byte %zu: %s", name, start, error.message);
      merge->damage++;
    }
  }
}

static int compare(uint64_t one, uint64_t other) { return (one > other) - (one < other); }

static int by_event(const Entry *one, const Entry *other) {
  return one->run != other->run ? compare(one->run, other->run) : compare(one->event, other->event);
}

static int by_event_and_position(const void *one, const void *other) {
  const Entry *a = one, *b = other;
  return by_event(a, b) ? by_event(a, b) : compare(a->position, b->position);
}

static int by_contents(const Entry *one, const Entry *other) {
  if (one->hash != other->hash) return compare(one->hash, other->hash);
  if (one->size != other->size) return compare(one->size, other->size);
  return memcmp(one->bytes, other->bytes, one->size);
}

static int by_contents_and_position(const void *one, const void *other) {
  const Entry *a = one, *b = other;
  const int order = by_contents(a, b);
  return order ? order : compare(a->position, b->position);
}

/* Returns how many are left. Records that differ but claim the same event keep their order. */
static size_t sort_without_duplicates(Merge *merge) {
  Entry *entries = (Entry *)buffer_reserve(&merge->entries, 0) - merge->records_in;
  qsort(entries, merge->records_in, sizeof *entries, by_contents_and_position);
  size_t kept = 0;
  for (size_t i = 0; i < merge->records_in; i++)
    if (!kept || by_contents(&entries[kept - 1], &entries[i])) entries[kept++] = entries[i];
  merge->duplicates = merge->records_in - kept;
  qsort(entries, kept, sizeof *entries, by_event_and_position);
  return kept;
}

static bool write_records(Merge *merge, OutputFile *output, Error *error) {
  const size_t count = sort_without_duplicates(merge);
  const Entry *entries = (const Entry *)merge->entries.data;
  Buffer pending = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    buffer_append(&pending, entries[i].bytes, entries[i].size);
    if (pending.size < WRITE_SIZE && i + 1 < count) continue;
    ok = output_file_write(output, pending.data, pending.size, error);
    pending.size = 0;
  }
  buffer_free(&pending);
  return ok && output_file_sync(output, error);
}

/* The first goes to OUTPUT.EXTENSION, and others that differ to OUTPUT.2.EXTENSION and so on. Those
 * of an empty file describe nothing, and may have been cut off. */
static bool copy_sidecars(const Merge *merge, const char *output, const char *extension,
                          Error *error) {
  uint64_t *hashes = allocate(merge->list.count, sizeof *hashes);
  size_t count = 0;
  Buffer text = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < merge->list.count; i++) {
    const Path from = sidecar_path(merge->list.files[i].path, extension);
    text.size = 0;
    if (!merge->files[i].size || !buffer_read_file(&text, from.text, MAX_SIDECAR_SIZE, error))
      continue;
    hashes[count] = XXH3_64bits(text.data, text.size);
    size_t seen = 0;
    while (hashes[seen] != hashes[count]) seen++;
    if (seen < count) continue;
    char numbered[32];
    snprintf(numbered, sizeof numbered, "%zu.%s", ++count, extension);
    const Path to = sidecar_path(output, count > 1 ? numbered : extension);
    ok = write_whole_file(to.text, text.data, text.size, error);
  }
  buffer_free(&text);
  free(hashes);
  return ok;
}

static bool merge_files(Merge *merge, const char *path, bool force, Error *error) {
  if (file_list_contains(&merge->list, path))
    return FAIL(error, "the output %s is also an input", path);
  OutputFile *output = output_file_open(path, force, error);
  if (!output) return false;
  merge->files = allocate(merge->list.count, sizeof *merge->files);
  for (size_t i = 0; i < merge->list.count; i++) {
    const char *name = listed_file_name(&merge->list.files[i]);
    if (map_file(&merge->list.files[i], &merge->files[i], error)) {
      add_file(merge, &merge->files[i], name);
    } else {
      complain("%s: %s", name, error->message);
      merge->damage++;
    }
  }
  const bool ok = write_records(merge, output, error) &&
                  (!output_file_is_regular(output) || (copy_sidecars(merge, path, "yaml", error) &&
                                                       copy_sidecars(merge, path, "json", error)));
  (ok ? output_file_close : output_file_discard)(output);
  return ok;
}

static ExitStatus report(const Merge *merge, bool json) {
  const uint64_t records_out = merge->records_in - merge->duplicates;
  if (json) {
    json_t *summary = json_object();
    json_set_count(summary, "files", merge->list.count);
    json_set_count(summary, "events_in", merge->records_in);
    json_set_count(summary, "events_out", records_out);
    json_set_count(summary, "duplicates", merge->duplicates);
    json_set_count(summary, "torn_tails", merge->torn_tails);
    json_set_count(summary, "damage", merge->damage);
    print_json(summary);
  } else {
    printf("%" PRIu64 " records from %zu files, after dropping %" PRIu64 " duplicates.\n",
           records_out, merge->list.count, merge->duplicates);
  }
  return merge->damage ? EXIT_DAMAGED_INPUT : EXIT_DONE;
}

static void merge_free(Merge *merge) {
  for (size_t i = 0; merge->files && i < merge->list.count; i++)
    if (merge->files[i].size) munmap(merge->files[i].bytes, merge->files[i].size);
  free(merge->files);
  file_list_free(&merge->list);
  buffer_free(&merge->entries);
  batch_destroy(merge->batch);
  bank_index_free(&merge->index);
}

static ExitStatus run(int argc, char **argv) {
  const char *output = NULL;
  bool force = false;
  const Option options[] = {
      {"--output", "FILE", "the merged MDF file", .text = &output, .required = true},
      {"--force", NULL, "overwrite an existing output", .flag = &force},
      {0}};
  CommandLine line;
  if (!parse_command_line(&merge_command, options, 1, SIZE_MAX, argc, argv, &line))
    return line.status;
  Merge merge = {.batch = batch_create()};
  Error error;
  const bool merged =
      file_list_expand(&merge.list, line.operands.items, line.operands.count, &error) &&
      merge_files(&merge, output, force, &error);
  const ExitStatus status = merged ? report(&merge, line.json) : give_up(&error);
  merge_free(&merge);
  command_line_free(&line);
  return status;
}

const Command merge_command = {"merge", "FILE...",
                               "Join output files in (run, event) order, without duplicates",
                               "rossi merge accepted*.mdf --output all.mdf\n", run};
