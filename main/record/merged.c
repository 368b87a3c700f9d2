#include "main/record/merged.h"

#include "main/cli/json.h"
#include "main/record/recorded_file.h"
#include "main/record/side_files.h"

#include <stdlib.h>
#include <xxhash.h>

enum { MAX_CONFIGURATION_BYTES = 64 << 20 };

struct MergedRecord {
  Outputs *outputs;
  const char *output;
  OutputFile *json, *journal; /* NULL for a pipe or a device */
  Buffer yaml_hashes;         /* uint64_t, of the configurations that have been written */
  json_t *tables;             /* LHCb's: a list of those that differ */
  Copies *copies;
  RunRecord record;
};

MergedRecord *merged_record_open(Outputs *outputs, const char *output, const char *scratch_folder,
                                 Error *error) {
  MergedRecord *merged = allocate(1, sizeof *merged);
  *merged = (MergedRecord){.outputs = outputs,
                           .output = output,
                           .tables = json_array(),
                           .copies = copies_create(&merged->record, scratch_folder),
                           .record = {.closed = true}};
  if (is_stream(output) ||
      (outputs_allow(outputs, side_file(output, "yaml").text, error) &&
       (merged->json = outputs_add(outputs, side_file(output, "json").text, error)) &&
       (merged->journal = outputs_add(outputs, side_file(output, "journal").text, error))))
    return merged;
  merged_record_free(merged);
  return NULL;
}

void merged_record_free(MergedRecord *merged) {
  if (!merged) return;
  buffer_free(&merged->yaml_hashes);
  json_decref(merged->tables);
  copies_free(merged->copies);
  run_list_free(&merged->record.runs);
  free(merged);
}

static size_t count_configurations(const MergedRecord *merged) {
  return merged->yaml_hashes.size / sizeof(uint64_t);
}

static bool keep_if_new(MergedRecord *merged, const Buffer *yaml, Error *error) {
  const uint64_t hash = XXH3_64bits(yaml->data, yaml->size);
  for (size_t i = 0; i < count_configurations(merged); i++)
    if (((const uint64_t *)merged->yaml_hashes.data)[i] == hash) return true;
  buffer_append(&merged->yaml_hashes, &hash, sizeof hash);
  const Path to = numbered_side_file(merged->output, count_configurations(merged), "yaml");
  return outputs_add_bytes(merged->outputs, to.text, yaml->data, yaml->size, error);
}

static bool add_configurations(MergedRecord *merged, const char *input, Error *error) {
  Buffer yaml = {0};
  bool ok = true;
  for (size_t number = 1, count = count_side_files(input, "yaml"); ok && number <= count;
       number++) {
    yaml.size = 0;
    const Path from = numbered_side_file(input, number, "yaml");
    ok = buffer_read_file(&yaml, from.text, MAX_CONFIGURATION_BYTES, error) &&
         keep_if_new(merged, &yaml, error);
  }
  buffer_free(&yaml);
  return ok;
}

static bool contains(const json_t *list, const json_t *value) {
  for (size_t i = 0; i < json_array_size(list); i++)
    if (json_equal(json_array_get(list, i), value)) return true;
  return false;
}

static void add_tables(MergedRecord *merged, const char *input) {
  for (size_t number = 1, count = count_side_files(input, "json"); number <= count; number++) {
    json_t *all = json_load_file(numbered_side_file(input, number, "json").text, 0, NULL);
    json_t *tables = json_pack("{s:O, s:O*, s:O*}", "decisions", json_object_get(all, "decisions"),
                               "luminosity", json_object_get(all, "luminosity"), "encoding_key",
                               json_object_get(all, "encoding_key"));
    if (tables && !contains(merged->tables, tables)) json_array_append(merged->tables, tables);
    json_decref(tables);
    json_decref(all);
  }
}

bool merged_record_add(MergedRecord *merged, const ListedFile *input, const StoredRecord *stored,
                       bool is_damaged, Error *error) {
  Doubts *doubts = &merged->record.doubts;
  const bool is_empty = input->exists && S_ISREG(input->status.st_mode) && !input->status.st_size;
  doubts->too_low |= stored->found ? stored->record.doubts.too_low : !is_empty;
  doubts->too_high |= stored->record.doubts.too_high;
  doubts->mixed |= stored->record.doubts.mixed;
  run_list_add_notes(&merged->record.runs, &stored->record.runs);
  if (!copies_add(merged->copies, stored, is_damaged, error)) return false;
  /* A daemon that died as it began a file may have left the side files unfinished. */
  if (!merged->json || (!listed_file_size(input) && !stored->batches.size)) return true;
  add_tables(merged, input->path);
  return add_configurations(merged, input->path, error);
}

const Copies *merged_record_choose(MergedRecord *merged, Error *error) {
  return copies_choose(merged->copies, merged->journal, error) ? merged->copies : NULL;
}

void merged_record_doubt_adjustments(MergedRecord *merged) { merged->record.doubts.mixed = true; }

/* A later merge finds such a record again as one that the journal does not list. */
void merged_record_add_uncounted(MergedRecord *merged) {
  Doubts *doubts = &merged->record.doubts;
  merged->record.uncounted++;
  doubts->mixed |= doubts->too_low || !copies_name_all_events(merged->copies);
}

static bool write_further_tables(MergedRecord *merged, Error *error) {
  Buffer text = {0};
  bool ok = true;
  for (size_t i = 1; ok && i < json_array_size(merged->tables); i++) {
    text.size = 0;
    json_append_text(&text, json_array_get(merged->tables, i), SIDE_FILE_LAYOUT);
    const Path path = numbered_side_file(merged->output, i + 1, "json");
    ok = outputs_add_bytes(merged->outputs, path.text, text.data, text.size, error);
  }
  buffer_free(&text);
  return ok;
}

static bool write_side_files(MergedRecord *merged, Error *error) {
  const size_t n_tables = json_array_size(merged->tables);
  return write_record(merged->json, json_array_get(merged->tables, 0), &merged->record, error) &&
         write_further_tables(merged, error) &&
         remove_side_files(merged->outputs, merged->output, n_tables ? n_tables + 1 : 2, "json",
                           error) &&
         remove_side_files(merged->outputs, merged->output, count_configurations(merged) + 1,
                           "yaml", error);
}

const RunRecord *merged_record_finish(MergedRecord *merged, const Contents *contents,
                                      Error *error) {
  merged->record.contents = *contents;
  return !merged->json || write_side_files(merged, error) ? &merged->record : NULL;
}
