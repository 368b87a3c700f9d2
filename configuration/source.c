/* Tells a shipped sequence from a file, and gets its YAML. */
#include "base/resources.h"
#include "base/suggest.h"
#include "configuration/loader.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool ends_with(const char *text, const char *end) {
  const size_t length = strlen(text), end_length = strlen(end);
  return length >= end_length && strcmp(text + length - end_length, end) == 0;
}

static int is_yaml(const struct dirent *entry) { return ends_with(entry->d_name, ".yaml"); }

static bool refuse_unknown_sequence(const char *name, Error *error) {
  const Path folder = resource_path("sequences");
  struct dirent **entries = NULL;
  const int count = scandir(folder.text, &entries, is_yaml, alphasort);
  Suggestion nearest = {.wrong = name};
  Buffer names = {0};
  for (int i = 0; i < count; i++) {
    char *shipped = entries[i]->d_name;
    shipped[strlen(shipped) - strlen(".yaml")] = '\0';
    suggest(&nearest, shipped);
    buffer_printf(&names, "%s%s", i ? ", " : "", shipped);
  }
  if (count > 0)
    error_set(error, "no sequence or file is called '%.128s'%s The shipped sequences are: %s", name,
              did_you_mean(&nearest), (const char *)names.data);
  else
    error_set(error, "no file is called '%.128s', and there are no shipped sequences in %s", name,
              folder.text);
  for (int i = 0; i < count; i++) free(entries[i]);
  free(entries);
  buffer_free(&names);
  return false;
}

static bool read_file(Source *source, const char *path, Error *error) {
  const char *slash = strrchr(path, '/');
  buffer_printf(&source->folder, "%.*s", slash ? (int)(slash - path) : 1, slash ? path : ".");
  if (ends_with(path, ".py")) {
    buffer_printf(&source->origin, "the YAML made by %s", path);
    return run_python(path, &source->text, error);
  }
  buffer_printf(&source->origin, "%s", path);
  return buffer_read_file(&source->text, path, MAX_CONFIGURATION_SIZE, error);
}

bool source_read(Source *source, const char *name, Error *error) {
  if (strpbrk(name, "/.")) return read_file(source, name, error);
  const Path shipped = resource_path("sequences/%s.yaml", name);
  if (access(shipped.text, F_OK) == 0) return read_file(source, shipped.text, error);
  if (access(name, F_OK) == 0) return read_file(source, name, error);
  return refuse_unknown_sequence(name, error);
}

void source_free(Source *source) {
  buffer_free(&source->text);
  buffer_free(&source->origin);
  buffer_free(&source->folder);
}
