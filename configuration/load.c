#include "configuration/load.h"

#include "configuration/loader.h"
#include "configuration/migrations/migrate.h"

#include <stdlib.h>
#include <string.h>

static bool check_list(const Value *root, const char *key, size_t max_items, Error *error) {
  const Value *list = value_require(root, key, VALUE_LIST, error);
  return list &&
         (list->n_items <= max_items || REFUSE(list, error, "more than %zu %s", max_items, key));
}

/* The format comes first: another one may have other keys. `config_id`, `revision` and `code` are
 * only a record of when the file was written, so that a resolved file can be edited and used. */
static bool check_root(const Value *root, double *number, Error *error) {
  static const char *const keys[] = {"format",     "config_id",      "revision", "code",
                                     "algorithms", "lines",          SHOW_KEY,   MASK_KEY,
                                     MODELS_KEY,   OUTPUT_KEY_NAMES, NULL};
  const Value *format = value_get(root, "format");
  if (format && !value_integer(format, "format", (Range){0, INT32_MAX, NULL}, number, error))
    return false;
  if (format && (*number < 1 || *number > current_format()))
    return REFUSE(format, error, "unknown format %s: this program reads up to format %d",
                  format->text, current_format());
  return value_check_keys(root, keys, "a configuration", "key", error) &&
         value_require(root, "format", VALUE_SCALAR, error) &&
         check_list(root, "algorithms", MAX_NODES, error) &&
         (!value_get(root, "lines") || check_list(root, "lines", MAX_LINES, error));
}

bool configuration_parse(Document *document, const Source *source, Error *error) {
  double format = 0;
  return document_parse(document, &source->text, (const char *)source->origin.data, error) &&
         check_root(document->root, &format, error) &&
         migrate(document, (int)format, source->folder.text, error) &&
         check_list(document->root, "algorithms", MAX_NODES, error); /* which may have grown */
}

static char *list_changes(const Document *document, uint32_t id) {
  Buffer text = {0};
  if (document->changes.size)
    buffer_printf(&text, "%smigrated %s: its config_id is now 0x%08x",
                  (const char *)document->changes.data, document->root->origin, id);
  return (char *)text.data;
}

Sequence *sequence_read(const Document *document, const Source *source, Error *error) {
  Sequence *sequence = allocate(1, sizeof *sequence);
  Draft draft = {.sequence = sequence};
  const bool ok =
      read_models(sequence, value_get(document->root, MODELS_KEY), error) &&
      read_nodes(&draft, value_get(document->root, "algorithms"), source->folder.text, error) &&
      read_lines(&draft, value_get(document->root, "lines"), error) &&
      read_shown(&draft, value_get(document->root, SHOW_KEY), error) &&
      read_mask(sequence, value_get(document->root, MASK_KEY), error) &&
      read_output_keys(sequence, document->root, error) && resolve(sequence, error);
  names_free(&draft.tables);
  names_free(&draft.lines);
  sequence->changes = list_changes(document, sequence->id);
  if (ok) return sequence;
  sequence_free(sequence);
  return NULL;
}

Sequence *sequence_load(const char *source, const char *const *overrides, size_t n_overrides,
                        Error *error) {
  return sequence_load_with(source, NULL, overrides, n_overrides, error);
}

Sequence *sequence_load_with(const char *source, const char *constants,
                             const char *const *overrides, size_t n_overrides, Error *error) {
  Source file = {0};
  Document document = {0};
  const bool ok = source_read(&file, source, error) &&
                  configuration_parse(&document, &file, error) &&
                  apply_constants_folder(&document, constants, error) &&
                  apply_overrides(&document, overrides, n_overrides, error);
  Sequence *sequence = ok ? sequence_read(&document, &file, error) : NULL;
  document_free(&document);
  source_free(&file);
  return sequence;
}

static void node_free(Node *node) {
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    free(node->settings[p].text);
    free(node->settings[p].constants);
  }
  free(node->settings);
  free(node->name);
  program_free(node->program);
}

void sequence_free(Sequence *sequence) {
  if (!sequence) return;
  for (size_t i = 0; i < sequence->n_nodes; i++) node_free(&sequence->nodes[i]);
  for (size_t i = 0; i < sequence->n_tables; i++) free(sequence->tables[i].name);
  for (size_t i = 0; i < sequence->n_lines; i++) {
    free(sequence->lines[i].name);
    free(sequence->lines[i].prescale_label);
    free(sequence->lines[i].postscale_label);
  }
  models_free(sequence);
  free(sequence->nodes);
  free(sequence->tables);
  free(sequence->lines);
  free(sequence->masked);
  free(sequence->resolved_yaml);
  free(sequence->changes);
  free(sequence);
}
