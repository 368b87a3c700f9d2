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

bool is_python_file(const char *name) { return ends_with(name, ".py"); }

static bool is_path(const char *name) { return strpbrk(name, "/.") != NULL; }

static bool is_shipped(const char *name) {
  return !is_path(name) && access(resource_path("sequences/%s.yaml", name).text, F_OK) == 0;
}

bool is_users_file(const char *name) {
  return is_path(name) || (!is_shipped(name) && access(name, F_OK) == 0);
}

static void name_origin(Source *source, const char *path) {
  buffer_printf(&source->origin, "%s%s", is_python_file(path) ? "the YAML made by " : "", path);
}

static bool read_file(Source *source, const char *path, Error *error) {
  source->folder = folder_of(path);
  name_origin(source, path);
  return is_python_file(path)
             ? run_python(path, &source->text, error)
             : buffer_read_file(&source->text, path, MAX_CONFIGURATION_SIZE, error);
}

bool source_read_shipped(Source *source, const char *name, Error *error) {
  if (is_path(name))
    return FAIL(
        error, "a request cannot name the file '%.128s': send its text, as `rossi ctl` does", name);
  return is_shipped(name) ? read_file(source, resource_path("sequences/%s.yaml", name).text, error)
                          : refuse_unknown_sequence(name, error);
}

bool source_read(Source *source, const char *name, Error *error) {
  return (is_users_file(name) ? read_file : source_read_shipped)(source, name, error);
}

void source_from_text(Source *source, const char *name, const char *yaml) {
  name_origin(source, name);
  source->folder = (Path){"."};
  buffer_printf(&source->text, "%s", yaml);
}

void source_free(Source *source) {
  buffer_free(&source->text);
  buffer_free(&source->origin);
}
