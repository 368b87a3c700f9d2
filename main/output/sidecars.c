#include "main/output/sidecars.h"

#include "host/io/luminosity.h"

#include <stdio.h>
#include <stdlib.h>

enum { SCALE_DIGITS = 9 };

Path sidecar_path(const char *output, const char *extension) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s.%s", output, extension);
  return path;
}

static json_t *name_table(const Sequence *sequence) {
  json_t *names = json_object();
  for (size_t l = 0; l < sequence->n_lines; l++) {
    char id[24];
    snprintf(id, sizeof id, "%zu", l + 1);
    json_object_set_new(names, id, json_sprintf("%sDecision", sequence->lines[l].name));
  }
  return json_pack("{s:o, s:{}, s:s}", "Hlt1SelectionID", names, "InfoID", "version", "0");
}

bool write_sidecars(const Sequence *sequence, const char *output, Error *error) {
  LuminosityLayout *layout = luminosity_layout_create();
  json_t *tables = json_pack("{s:o, s:o}", "decisions", name_table(sequence), "luminosity",
                             luminosity_tables(layout));
  char *json = json_dumps(tables, JSON_INDENT(1) | JSON_REAL_PRECISION(SCALE_DIGITS));
  const char *yaml = sequence->resolved_yaml;
  const bool written =
      write_whole_file(sidecar_path(output, "yaml").text, yaml, strlen(yaml), error) &&
      write_whole_file(sidecar_path(output, "json").text, json, strlen(json), error);
  free(json);
  json_decref(tables);
  luminosity_layout_destroy(layout);
  return written;
}

OutputFile *open_described(const char *path, const Trigger *trigger, bool overwrite,
                           const Reader *reader, Error *error) {
  if (reader_reads(reader, path)) {
    error_set(error, "the output %s is also an input", path);
    return NULL;
  }
  OutputFile *file = output_file_open(path, overwrite, error);
  if (!file || !output_file_is_regular(file) || write_sidecars(trigger->sequence, path, error))
    return file;
  output_file_discard(file);
  return NULL;
}

void discard_described(OutputFile *file, const char *path) {
  if (file && output_file_is_regular(file)) {
    remove(sidecar_path(path, "yaml").text);
    remove(sidecar_path(path, "json").text);
  }
  output_file_discard(file);
}
