/* An override edits the document before it is read, so it is checked like any other value. */
#include "base/suggest.h"
#include "configuration/loader.h"

#include <stdlib.h>
#include <string.h>

/* Where the list holds the entry with the name that `nearest` is about, or NULL. */
static Value **find_entry(const Value *list, Suggestion *nearest) {
  for (size_t i = 0; list && i < list->n_items; i++) {
    const Value *name = value_get(list->items[i], "name");
    if (!name || name->kind != VALUE_SCALAR) continue;
    if (strcmp(name->text, nearest->wrong) == 0) return &list->items[i];
    suggest(nearest, name->text);
  }
  return NULL;
}

static bool set_value(Document *document, const char *name, const char *key, Value *value,
                      Error *error) {
  const bool is_scale = strcmp(key, "prescale") == 0 || strcmp(key, "postscale") == 0;
  Suggestion nearest = {.wrong = name};
  Value **line = find_entry(value_get(document->root, "lines"), &nearest);
  if (line && is_scale) {
    document_set(document, line, key, value);
    return true;
  }
  Value **node = find_entry(value_get(document->root, "algorithms"), &nearest);
  if (!node && line)
    return REFUSE(value, error, "only the prescale and postscale of a line can be set");
  if (!node)
    return REFUSE(value, error, "the sequence has no algorithm or line '%.128s'%s", name,
                  did_you_mean(&nearest));
  Value *properties = value_get(*node, "properties");
  if (properties && !value_expect(properties, VALUE_MAPPING, "properties", error)) return false;
  document_set(document, &properties, key, value);
  document_set(document, node, "properties", properties);
  return true;
}

bool apply_override(Document *document, const char *override, Error *error) {
  static const char mask[] = MASK_KEY "=";
  if (strncmp(override, mask, strlen(mask)) == 0) {
    document_set(document, &document->root, MASK_KEY,
                 document_value(document, VALUE_SCALAR, override + strlen(mask), override));
    return true;
  }
  char *name = copy_string(override);
  char *equals = strchr(name, '=');
  char *dot = equals ? memrchr(name, '.', (size_t)(equals - name)) : NULL;
  bool ok = dot || FAIL(error, "--set %.200s: expected ALGORITHM.PROPERTY=VALUE", override);
  if (ok) {
    *dot = *equals = '\0';
    Value *value = document_value(document, VALUE_SCALAR, equals + 1, override);
    ok = set_value(document, name, dot + 1, value, error);
  }
  free(name);
  return ok;
}
