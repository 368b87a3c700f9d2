#include "main/dump/dump.h"

#include "base/resources.h"
#include "main/output_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const DumpFile *const product_files[] = {
    &velo_hits_dump, &scifi_hits_dump, &velo_tracks_dump, &long_tracks_dump, &pvs_dump,
};
static const DumpFile decisions_file = {.name = "decisions.csv", .columns = "line"};

enum { DECISIONS = COUNT_OF(product_files), DUMP_FILES };

struct DumpText {
  Buffer files[DUMP_FILES];
};

DumpText *dump_text_create(void) { return allocate(1, sizeof(DumpText)); }

void dump_text_clear(DumpText *text) {
  for (int f = 0; f < DUMP_FILES; f++) text->files[f].size = 0;
}

void dump_text_destroy(DumpText *text) {
  for (int f = 0; f < DUMP_FILES; f++) buffer_free(&text->files[f]);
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
  for (size_t l = 0; l < trigger->sequence->n_lines; l++)
    if (candidates[l])
      buffer_printf(&text->files[DECISIONS], "%" PRIu64 ",%s\n", number,
                    trigger->sequence->lines[l].name);
}

struct DumpFolder {
  OutputFile *files[DUMP_FILES];
};

static bool make_folders(const char *path, Error *error) {
  char *partial = copy_string(path);
  for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = 0;
    mkdir(partial, 0777); /* if that matters, the last one fails too */
    *slash = '/';
  }
  free(partial);
  return mkdir(path, 0777) == 0 || errno == EEXIST ||
         FAIL(error, "cannot make the folder %s: %s", path, strerror(errno));
}

static bool start_file(OutputFile **output, const char *folder, const DumpFile *file,
                       Error *error) {
  Path path;
  char header[256];
  snprintf(path.text, sizeof path.text, "%s/%s", folder, file->name);
  const int size = snprintf(header, sizeof header, "event,%s\n", file->columns);
  *output = output_file_open(path.text, true, error);
  return *output && output_file_write(*output, header, (size_t)size, error);
}

DumpFolder *dump_folder_open(const char *path, Error *error) {
  DumpFolder *folder = allocate(1, sizeof *folder);
  bool ok = make_folders(path, error);
  for (int f = 0; f < DUMP_FILES && ok; f++)
    ok = start_file(&folder->files[f], path, f < DECISIONS ? product_files[f] : &decisions_file,
                    error);
  if (ok) return folder;
  dump_folder_close(folder);
  return NULL;
}

bool dump_folder_write(DumpFolder *folder, const DumpText *text, Error *error) {
  for (int f = 0; f < DUMP_FILES; f++)
    if (!output_file_write(folder->files[f], text->files[f].data, text->files[f].size, error))
      return false;
  return true;
}

void dump_folder_close(DumpFolder *folder) {
  if (!folder) return;
  for (int f = 0; f < DUMP_FILES; f++) output_file_close(folder->files[f]);
  free(folder);
}
