/* The side that asks: it runs the Python, and reads the files of constants.
 *
 * It may lack the daemon's plug-ins, and does not see the sequence that a bare override applies to.
 * So it cannot know which properties are constants, and sends each file that a property names. */
#include "configuration/request.h"

#include "base/resources.h"
#include "base/text.h"
#include "configuration/loader.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool set_text(json_t *object, const char *key, const char *text, Error *error) {
  return json_object_set_new(object, key, json_string(text)) == 0 ||
         FAIL(error, "'%.200s' is not UTF-8", text);
}

/* A comment may be in any encoding, and a byte beyond ASCII is no part of a number. */
static json_t *constants_text(Buffer *file) {
  for (uint8_t *byte = file->data; byte < file->data + file->size; byte++)
    if (*byte > INT8_MAX) *byte = '?';
  return json_string((const char *)file->data);
}

static bool is_number_or_bool(const char *text) {
  char *end;
  (void)strtod(text, &end);
  return !*end || strcmp(text, "true") == 0 || strcmp(text, "false") == 0;
}

static bool attach_file(json_t *files, const char *name, const char *folder, Error *error) {
  char *path = is_number_or_bool(name) ? NULL : find_constants(name, folder);
  struct stat status;
  bool ok = true;
  if (path && !json_object_get(files, name) && stat(path, &status) == 0 &&
      !S_ISDIR(status.st_mode)) {
    Buffer text = {0};
    json_t *file = json_object();
    ok = set_text(file, "path", path, error) &&
         text_read(&text, path, MAX_CONFIGURATION_SIZE, error);
    if (ok) json_object_set_new(file, "text", constants_text(&text));
    json_object_set_new(files, name, file);
    buffer_free(&text);
  }
  free(path);
  return ok;
}

static bool attach_files_of(json_t *files, const Value *algorithm, const char *folder,
                            Error *error) {
  const Value *properties = value_get(algorithm, "properties");
  if (!properties || properties->kind != VALUE_MAPPING) return true;
  for (size_t i = 1; i < properties->n_items; i += 2) {
    const Value *value = properties->items[i];
    if (value->kind == VALUE_MAPPING) value = value_get(value, "file");
    if (value && value->kind == VALUE_SCALAR && !attach_file(files, value->text, folder, error))
      return false;
  }
  return true;
}

static bool attach_sequence(json_t *request, Source *source, const char *name, Error *error) {
  Document document = {0};
  bool ok = source_read(source, name, error) && configuration_parse(&document, source, error);
  const Value *algorithms = ok ? value_get(document.root, "algorithms") : NULL;
  for (size_t i = 0; ok && i < algorithms->n_items; i++)
    ok = attach_files_of(json_object_get(request, "files"), algorithms->items[i],
                         source->folder.text, error);
  document_free(&document);
  if (!ok) return false;
  json_t *yaml = json_stringn((const char *)source->text.data, source->text.size);
  return json_object_set_new(request, "yaml", yaml) == 0 ||
         FAIL(error, "%s must be saved as UTF-8 to be sent", name);
}

static bool attach_override(json_t *request, const char *override, const char *folder,
                            Error *error) {
  if (json_array_append_new(json_object_get(request, "set"), json_string(override)) != 0)
    return FAIL(error, "--set %.200s: it is not UTF-8", override);
  const char *equals = strchr(override, '=');
  return !equals || attach_file(json_object_get(request, "files"), equals + 1, folder, error);
}

/* The field is one of the daemon's conditions, and no part of a configuration. */
static bool attach_folder(json_t *request, const char *given, Error *error) {
  char *folder = find_constants_folder(given, error);
  bool ok = folder && set_text(request, "constants", folder, error) &&
            (access(path_in(folder, "field.txt").text, F_OK) != 0 ||
             FAIL(error, "%s has a field.txt, which a daemon takes only at its start", given));
  DIR *shipped = ok ? opendir(resource_path("constants").text) : NULL;
  for (const struct dirent *entry; ok && shipped && (entry = readdir(shipped));)
    ok = attach_file(json_object_get(request, "files"), path_in(folder, entry->d_name).text, ".",
                     error);
  if (shipped) closedir(shipped);
  free(folder);
  return ok;
}

bool request_add_configuration(json_t *request, const char *source, const char *constants,
                               const char *const *overrides, size_t n_overrides, Error *error) {
  json_object_set_new(request, "set", json_array());
  json_object_set_new(request, "files", json_object());
  Source file = {.folder = {"."}};
  bool ok = !source || (set_text(request, "sequence", source, error) &&
                        (!is_users_file(source) || attach_sequence(request, &file, source, error)));
  ok = ok && (!constants || attach_folder(request, constants, error));
  for (size_t i = 0; ok && i < n_overrides; i++)
    ok = attach_override(request, overrides[i], file.folder.text, error);
  source_free(&file);
  return ok;
}
