/* The side that loads a request. request_make.c is the side that asks. */
#include "configuration/request.h"

#include "configuration/loader.h"

#include <stdlib.h>
#include <string.h>

struct Baseline {
  const char *name, *constants;
  const char *const *overrides;
  size_t n_overrides;
  Buffer script; /* if it is a Python file: its text when it was run, */
  Source menu;   /* and what it made */
};

Baseline *baseline_open(const char *source, const char *constants, const char *const *overrides,
                        size_t n_overrides, Error *error) {
  Baseline *baseline = allocate(1, sizeof *baseline);
  *baseline = (Baseline){source, constants, overrides, .n_overrides = n_overrides};
  if (!is_python_file(source) ||
      (buffer_read_file(&baseline->script, source, MAX_CONFIGURATION_SIZE, error) &&
       source_read(&baseline->menu, source, error)))
    return baseline;
  baseline_close(baseline);
  return NULL;
}

void baseline_close(Baseline *baseline) {
  if (!baseline) return;
  buffer_free(&baseline->script);
  source_free(&baseline->menu);
  free(baseline);
}

static bool check_files(json_t *files, Error *error) {
  bool sound = !files || json_is_object(files);
  const char *name;
  json_t *file;
  json_object_foreach(files, name, file)
    sound &= json_is_string(json_object_get(file, "path")) &&
             json_is_string(json_object_get(file, "text"));
  return sound || FAIL(error, "\"files\" must give each name a \"path\" and a \"text\"");
}

static bool check_request(const json_t *request, Error *error) {
  static const char *const texts[] = {"sequence", "yaml", "constants"};
  for (size_t i = 0; i < COUNT_OF(texts); i++) {
    const json_t *text = json_object_get(request, texts[i]);
    if (text && !json_is_string(text)) return FAIL(error, "\"%s\" must be a string", texts[i]);
  }
  if (json_object_get(request, "yaml") && !json_object_get(request, "sequence"))
    return FAIL(error, "\"yaml\" needs a \"sequence\" to call it by");
  const json_t *settings = json_object_get(request, "set");
  bool sound = !settings || json_is_array(settings);
  for (size_t i = 0; i < json_array_size(settings); i++)
    sound &= json_is_string(json_array_get(settings, i));
  return (sound || FAIL(error, "\"set\" must be a list of strings")) &&
         check_files(json_object_get(request, "files"), error);
}

/* Whoever has edited the script expects the edit to count, so its old menu must not pass for it. */
static bool check_script(const Baseline *baseline, Error *error) {
  Buffer now = {0};
  const bool read = buffer_read_file(&now, baseline->name, MAX_CONFIGURATION_SIZE, error);
  const bool same = now.size == baseline->script.size && read &&
                    !memcmp(now.data, baseline->script.data, now.size);
  buffer_free(&now);
  return same ||
         FAIL(error,
              "%s has changed since the daemon ran it at its start: send it with `rossi ctl "
              "--sequence`, or restart the daemon",
              baseline->name);
}

/* The text to load: the baseline's own menu, or else `fresh` once that is filled. */
static const Source *find_source(const Baseline *baseline, const json_t *request, Source *fresh,
                                 Error *error) {
  const char *name = json_string_value(json_object_get(request, "sequence"));
  const char *yaml = json_string_value(json_object_get(request, "yaml"));
  if (yaml) {
    source_from_text(fresh, name, yaml);
    return fresh;
  }
  if (name) return source_read_shipped(fresh, name, error) ? fresh : NULL;
  if (!is_python_file(baseline->name))
    return source_read(fresh, baseline->name, error) ? fresh : NULL;
  return !request || check_script(baseline, error) ? &baseline->menu : NULL;
}

static bool apply_settings(Document *document, const json_t *settings, Error *error) {
  const size_t count = json_array_size(settings);
  const char **overrides = allocate(count, sizeof *overrides);
  for (size_t i = 0; i < count; i++) overrides[i] = json_string_value(json_array_get(settings, i));
  const bool ok = apply_overrides(document, overrides, count, error);
  free(overrides);
  return ok;
}

/* Each value is marked as it is made, by whether its text came with the request. */
static bool compose(Document *document, const Source *source, const Baseline *baseline,
                    const json_t *request, const json_t *files, Error *error) {
  document->sent_files = json_object_get(request, "yaml") ? files : NULL;
  if (!configuration_parse(document, source, error)) return false;
  document->sent_files = NULL;
  if (!apply_constants_folder(document, baseline->constants, error) ||
      !apply_overrides(document, baseline->overrides, baseline->n_overrides, error))
    return false;
  document->sent_files = files;
  const char *folder = json_string_value(json_object_get(request, "constants"));
  return apply_constants_folder(document, folder, error) &&
         apply_settings(document, json_object_get(request, "set"), error);
}

Sequence *sequence_load_requested(const Baseline *baseline, const json_t *request, Error *error) {
  if (!check_request(request, error)) return NULL;
  const json_t *files = json_object_get(request, "files");
  Source fresh = {0};
  Document document = {0};
  const Source *source = find_source(baseline, request, &fresh, error);
  Sequence *sequence =
      source && compose(&document, source, baseline, request, files ? files : json_null(), error)
          ? sequence_read(&document, source, error)
          : NULL;
  document_free(&document);
  source_free(&fresh);
  return sequence;
}
