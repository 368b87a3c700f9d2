/* An override edits the document before it is read, so it is checked like any other value. */
#include "base/suggest.h"
#include "configuration/loader.h"

#include <stdlib.h>
#include <string.h>

/* The list of algorithms, or that of lines. */
typedef struct {
  const Value *list; /* may be NULL */
  Names names;
} Entries;

typedef struct {
  Document *document;
  Entries nodes, lines;
} Editor;

/* NULL if the entry has none, which is refused later. */
static const char *name_of(const Value *entry) {
  const Value *name = value_get(entry, "name");
  return name ? name->text : NULL;
}

static Entries entries_of(const Value *list) {
  Entries entries = {.list = list};
  for (size_t i = 0; list && i < list->n_items; i++)
    if (name_of(list->items[i])) names_add(&entries.names, name_of(list->items[i]), i);
  return entries;
}

/* Where the list holds the entry with this name, or NULL. */
static Value **find_entry(const Entries *entries, const char *name) {
  const size_t place = names_find(&entries->names, name);
  return entries->list && place != NO_PLACE ? &entries->list->items[place] : NULL;
}

static void suggest_entries(Suggestion *nearest, const Value *list) {
  for (size_t i = 0; list && list->items && i < list->n_items; i++)
    if (name_of(list->items[i])) suggest(nearest, name_of(list->items[i]));
}

static bool set_value(const Editor *editor, const char *name, const char *key, Value *value,
                      Error *error) {
  Document *document = editor->document;
  const bool is_share = strcmp(key, "prescale") == 0 || strcmp(key, "postscale") == 0 ||
                        strcmp(key, "max_share") == 0;
  Value **line = find_entry(&editor->lines, name);
  if (line && is_share) {
    document_set(document, line, key, value);
    return true;
  }
  Value **node = find_entry(&editor->nodes, name);
  if (!node && line)
    return REFUSE(value, error,
                  "only the prescale and postscale of a line can be set, and its max_share");
  if (!node) {
    Suggestion nearest = {.wrong = name};
    suggest_entries(&nearest, editor->lines.list);
    suggest_entries(&nearest, editor->nodes.list);
    return REFUSE(value, error, "the sequence has no algorithm or line '%.128s'%s", name,
                  did_you_mean(&nearest));
  }
  Value *properties = value_get(*node, "properties");
  if (properties && !value_expect(properties, VALUE_MAPPING, "properties", error)) return false;
  document_set(document, &properties, key, value);
  document_set(document, node, "properties", properties);
  return true;
}

static bool apply_override(const Editor *editor, const char *override, Error *error) {
  Document *document = editor->document;
  static const char *const top_level[] = {MASK_KEY, OUTPUT_KEY_NAMES};
  for (size_t i = 0; i < COUNT_OF(top_level); i++) {
    const size_t length = strlen(top_level[i]);
    if (strncmp(override, top_level[i], length) != 0 || override[length] != '=') continue;
    document_set(document, &document->root, top_level[i],
                 document_value(document, VALUE_SCALAR, override + length + 1, override));
    return true;
  }
  char *name = copy_string(override);
  char *equals = strchr(name, '=');
  char *dot = equals ? memrchr(name, '.', (size_t)(equals - name)) : NULL;
  bool ok = dot || FAIL(error, "--set %.200s: expected ALGORITHM.PROPERTY=VALUE", override);
  if (ok) {
    *dot = *equals = '\0';
    Value *value = document_value(document, VALUE_SCALAR, equals + 1, override);
    ok = set_value(editor, name, dot + 1, value, error);
  }
  free(name);
  return ok;
}

bool apply_overrides(Document *document, const char *const *overrides, size_t count, Error *error) {
  Editor editor = {document, entries_of(value_get(document->root, "algorithms")),
                   entries_of(value_get(document->root, "lines"))};
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) ok = apply_override(&editor, overrides[i], error);
  names_free(&editor.nodes.names);
  names_free(&editor.lines.names);
  return ok;
}
