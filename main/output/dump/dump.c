#include "main/output/dump/dump.h"

#include "base/files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const DumpFile *const product_files[] = {
    &velo_hits_dump,   &ut_hits_dump,     &scifi_hits_dump,        &velo_tracks_dump,
    &scifi_seeds_dump, &long_tracks_dump, &downstream_tracks_dump, &pvs_dump,
    &muon_hits_dump,   &ecal_digits_dump, &plume_channels_dump,
};

/* The files are numbered: those of the products, the decisions, then those of --dump-table. */
enum { DECISIONS = COUNT_OF(product_files), FIRST_TABLE };

static size_t count_files(const Trigger *trigger) {
  return FIRST_TABLE + trigger->options.dump_tables.count;
}

static const TableSlot *table_of_file(const Trigger *trigger, size_t f) {
  return &trigger->sequence->tables[trigger->dump_tables[f - FIRST_TABLE]];
}

struct DumpText {
  size_t n_files;
  Buffer files[];
};

DumpText *dump_text_create(const Trigger *trigger) {
  DumpText *text = allocate(1, sizeof *text + count_files(trigger) * sizeof(Buffer));
  text->n_files = count_files(trigger);
  return text;
}

void dump_text_clear(DumpText *text) {
  for (size_t f = 0; f < text->n_files; f++) text->files[f].size = 0;
}

void dump_text_destroy(DumpText *text) {
  for (size_t f = 0; f < text->n_files; f++) buffer_free(&text->files[f]);
  free(text);
}

void dump_event(DumpText *text, const Trigger *trigger, const Conditions *conditions,
                const Results *results, uint32_t event, const uint8_t *candidates) {
  const uint64_t number = results->odin[event].event_number;
  for (int f = 0; f < DECISIONS; f++) {
    const DumpFile *file = product_files[f];
    const EventView view = {results, event, trigger->products->tables[file->product], conditions};
    for (uint32_t row = 0; row < view_rows(&view, file->product); row++) {
      buffer_printf(&text->files[f], "%" PRIu64 ",", number);
      file->print_row(&text->files[f], &view, row);
      buffer_append(&text->files[f], "\n", 1);
    }
  }
  for (size_t l = 0; l < trigger->sequence->n_lines; l++) {
    if (!candidates[l]) continue;
    buffer_printf(&text->files[DECISIONS], "%" PRIu64 ",", number);
    print_csv_text(&text->files[DECISIONS], trigger->sequence->lines[l].name);
    buffer_append(&text->files[DECISIONS], "\n", 1);
  }
  for (size_t f = FIRST_TABLE; f < text->n_files; f++)
    print_table_rows(&text->files[f], table_of_file(trigger, f)->type,
                     &results->tables[trigger->dump_tables[f - FIRST_TABLE]], event, number);
}

struct DumpFolder {
  size_t n_files;
  OutputFile *files[];
};

static bool start_file(Outputs *outputs, OutputFile **output, const Trigger *trigger, size_t f,
                       Error *error) {
  Buffer path = {0}, header = {0};
  buffer_printf(&path, "%s/", trigger->options.dump);
  if (f < DECISIONS) {
    buffer_printf(&path, "%s", product_files[f]->name);
    buffer_printf(&header, "event,%s\n", product_files[f]->columns);
  } else if (f == DECISIONS) {
    buffer_printf(&path, "decisions.csv");
    buffer_printf(&header, "event,line\n");
  } else {
    buffer_printf(&path, "%s.csv", table_of_file(trigger, f)->name);
    print_table_columns(&header, table_of_file(trigger, f)->type);
  }
  *output = outputs_add(outputs, (const char *)path.data, error);
  const bool started = *output && output_file_write(*output, header.data, header.size, error);
  buffer_free(&path);
  buffer_free(&header);
  return started;
}

DumpFolder *dump_folder_open(Outputs *outputs, const Trigger *trigger, Error *error) {
  DumpFolder *folder = allocate(1, sizeof *folder + count_files(trigger) * sizeof(OutputFile *));
  folder->n_files = count_files(trigger);
  bool ok = make_folders(trigger->options.dump, error);
  for (size_t f = 0; f < folder->n_files && ok; f++)
    ok = start_file(outputs, &folder->files[f], trigger, f, error);
  if (ok) return folder;
  dump_folder_close(folder);
  return NULL;
}

bool dump_folder_write(DumpFolder *folder, const DumpText *text, Error *error) {
  for (size_t f = 0; f < folder->n_files; f++)
    if (!output_file_write(folder->files[f], text->files[f].data, text->files[f].size, error))
      return false;
  return true;
}

void dump_folder_close(DumpFolder *folder) { free(folder); }
