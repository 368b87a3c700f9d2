/* --constants DIR edits the document as an override does: each file of the folder takes the place
 * of the shipped one with its name. The resolved configuration then names it like any user's file.
 */
#include "base/resources.h"
#include "configuration/loader.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define ORIGIN "--constants"

/* A file that the sequence or --set names plainly stays. {file, hash} is how a resolved
 * configuration spells a default, or a file of an earlier folder. */
static bool is_replaceable(const Value *given, const char *shipped_name) {
  if (!given) return true;
  const Value *file = given->kind == VALUE_MAPPING ? value_get(given, "file") : NULL;
  if (!file || file->kind != VALUE_SCALAR) return false;
  const char *slash = strrchr(file->text, '/');
  return strcmp(slash ? slash + 1 : file->text, shipped_name) == 0;
}

/* A request's folder is only the start of the names of the files that came with it. */
static bool exists(const Document *document, const char *path) {
  return document->sent_files ? json_object_get(document->sent_files, path) != NULL
                              : access(path, F_OK) == 0;
}

static void replace_files(Document *document, Value **node, const char *folder) {
  const Value *type = value_get(*node, "type");
  const Algorithm *algorithm = type && type->text ? find_algorithm(type->text) : NULL;
  Value *properties = value_get(*node, "properties");
  if (!algorithm || (properties && properties->kind != VALUE_MAPPING)) return;
  for (size_t p = 0; p < algorithm->n_parameters; p++) {
    const Parameter *parameter = &algorithm->parameters[p];
    if (parameter->kind != PARAMETER_CONSTANTS || !*parameter->text) continue;
    const Path path = path_in(folder, parameter->text);
    if (!is_replaceable(value_get(properties, parameter->name), parameter->text) ||
        !exists(document, path.text))
      continue;
    Value *replacement = NULL;
    document_set(document, &replacement, "file",
                 document_value(document, VALUE_SCALAR, path.text, ORIGIN));
    document_set(document, &properties, parameter->name, replacement);
    document_set(document, node, "properties", properties);
  }
}

char *find_constants_folder(const char *folder, Error *error) {
  if (!check_constants_folder(folder, error)) return NULL;
  char *path = realpath(folder, NULL);
  if (!path) error_set(error, ORIGIN ": cannot find the full path of %s", folder);
  return path;
}

bool apply_constants_folder(Document *document, const char *folder, Error *error) {
  if (!folder) return true;
  char *path = document->sent_files ? copy_string(folder) : find_constants_folder(folder, error);
  if (!path) return false;
  const Value *nodes = value_get(document->root, "algorithms");
  for (size_t n = 0; n < nodes->n_items; n++) replace_files(document, &nodes->items[n], path);
  free(path);
  return true;
}
