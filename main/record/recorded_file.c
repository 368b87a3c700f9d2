#include "main/record/recorded_file.h"

#include "main/cli/json.h"
#include "main/record/side_files.h"

#include <stdio.h>
#include <string.h>

static json_t *name_table(const Sequence *sequence) {
  json_t *names = json_object();
  for (size_t l = 0; l < sequence->n_lines; l++) {
    char id[24];
    snprintf(id, sizeof id, "%zu", l + 1);
    json_object_set_new(names, id, json_sprintf("%sDecision", sequence->lines[l].name));
  }
  return json_pack("{s:o, s:{}, s:s}", "Hlt1SelectionID", names, "InfoID", "version", "0");
}

LuminosityLayout *luminosity_layout_of(const Sequence *sequence) {
  LuminosityLayout *layout = luminosity_layout_create();
  for (LuminosityForm form = 0; form < LUMINOSITY_FORMS; form++) {
    const int64_t key =
        sequence->keys[form == LUMINOSITY_SHORT ? KEY_LUMINOSITY : KEY_LONG_LUMINOSITY];
    if (key != NO_KEY) luminosity_set_key(layout, form, (uint32_t)key);
  }
  return layout;
}

static json_t *lhcb_tables(const Sequence *sequence) {
  LuminosityLayout *layout = luminosity_layout_of(sequence);
  json_t *tables = json_pack("{s:o, s:o}", "decisions", name_table(sequence), "luminosity",
                             luminosity_tables(layout));
  luminosity_layout_destroy(layout);
  if (sequence->keys[KEY_ENCODING] != NO_KEY)
    json_set_count(tables, "encoding_key", (uint64_t)sequence->keys[KEY_ENCODING]);
  return tables;
}

bool write_record(OutputFile *file, json_t *tables, const RunRecord *record, Error *error) {
  json_t *object = run_record_json(record);
  json_object_update(object, tables);
  Buffer text = {0};
  json_append_text(&text, object, SIDE_FILE_LAYOUT);
  const bool written = (!output_file_size(file) || output_file_restart(file, error)) &&
                       output_file_write(file, text.data, text.size, error);
  buffer_free(&text);
  json_decref(object);
  return written;
}

/* New files grow under their names, so that a writer which dies leaves its work. If any of the
 * names is taken, the old files stay as they are until all the new ones are whole. */
bool recorded_file_open(RecordedFile *file, Outputs *outputs, const char *path, RoutingBits route,
                        const Sequence *sequence, RecordWriter writer, Error *error) {
  *file = (RecordedFile){.record = {.writer = writer, .route = route}};
  const bool grows = !output_name_is_taken(path);
  OutputFile *(*add)(Outputs *, const char *, Error *) = grows ? outputs_add_growing : outputs_add;
  if (!(file->events = add(outputs, path, error))) return false;
  if (is_stream(path)) return true;
  file->tables = lhcb_tables(sequence);
  const char *yaml = sequence->resolved_yaml;
  const Path journal = side_file(path, "journal");
  return (file->yaml = add(outputs, side_file(path, "yaml").text, error)) &&
         (file->json = add(outputs, side_file(path, "json").text, error)) &&
         (grows ? (file->journal = add(outputs, journal.text, error)) != NULL
                : outputs_add_removal(outputs, journal.text, error)) &&
         remove_side_files(outputs, path, 2, "yaml", error) &&
         remove_side_files(outputs, path, 2, "json", error) &&
         output_file_write(file->yaml, yaml, strlen(yaml), error) &&
         write_record(file->json, file->tables, &file->record, error) &&
         output_file_sync(file->yaml, error) && output_file_sync(file->json, error);
}

void recorded_file_free(RecordedFile *file) {
  json_decref(file->tables);
  run_list_free(&file->record.runs);
  run_list_free(&file->batch);
}

bool recorded_file_write(RecordedFile *file, const Buffer *records, const RunList *counts,
                         Error *error) {
  if (!output_file_write(file->events, records->data, records->size, error)) return false;
  contents_add_records(&file->written, records->data, records->size);
  run_list_add_all(&file->batch, counts);
  return true;
}

static bool write_journal(RecordedFile *file, Error *error) {
  Buffer text = {0};
  journal_print(&text, &file->batch, file->written.size);
  const bool written = output_file_write(file->journal, text.data, text.size, error);
  buffer_free(&text);
  return written;
}

/* The events reach the disk before their line in the journal, so it never promises too much. */
static bool journal_batch(RecordedFile *file, Error *error) {
  if (file->record.writer != WRITER_DAEMON) return write_journal(file, error);
  return output_file_sync(file->events, error) && write_journal(file, error) &&
         output_file_sync(file->journal, error) && output_file_check(file->yaml, error) &&
         output_file_check(file->json, error);
}

bool recorded_file_commit(RecordedFile *file, Error *error) {
  if (!run_list_size(&file->batch)) return true;
  if (file->journal && !journal_batch(file, error)) return false;
  OutputFile *const all[] = {file->events, file->yaml, file->json, file->journal};
  for (size_t i = 0; i < COUNT_OF(all); i++)
    if (all[i]) output_file_commit(all[i]);
  file->record.contents = file->written;
  for (size_t i = 0; i < run_list_size(&file->batch); i++)
    run_list_add(&file->record.runs, run_list_at(&file->batch, i));
  if (file->json) {
    run_list_add_notes(&file->record.runs, &file->batch);
    ranges_add_all(&file->record.runs.ranges, &file->batch.ranges, false);
  }
  run_list_clear(&file->batch);
  return true;
}

/* A daemon's journal stays, since `merge` needs it to count a batch once. */
bool recorded_file_close(RecordedFile *file, Error *error) {
  if (!file->json) return true;
  file->record.closed = true;
  if (file->journal && file->record.writer != WRITER_DAEMON) output_file_drop(file->journal);
  return output_file_roll_back(file->events, error) &&
         (!file->journal || output_file_roll_back(file->journal, error)) &&
         write_record(file->json, file->tables, &file->record, error);
}

bool remove_stale_record(Outputs *outputs, const char *path, Error *error) {
  StoredRecord stored;
  stored_record_read(&stored, path, error); /* one that cannot be read is not known to be ours */
  const bool found = stored.found;
  stored_record_free(&stored);
  return !found || (remove_side_files(outputs, path, 1, "yaml", error) &&
                    remove_side_files(outputs, path, 1, "json", error) &&
                    remove_side_files(outputs, path, 1, "journal", error));
}
