#include "configuration/migrations/editing.h"

#include "configuration/loader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SHORT_TEXT = 1024 };

const char *text_of(const Value *scalar) { return scalar && scalar->text ? scalar->text : ""; }

const char *text_at(const Value *mapping, const char *key) {
  return text_of(value_get(mapping, key));
}

const char *input_of(const Value *node, const char *input) {
  return text_at(value_get(node, "inputs"), input);
}

size_t length_of(const Value *value, ValueKind kind) {
  return value && value->kind == kind ? value->n_items : 0;
}

bool has_word(const Value *list, const char *word) {
  for (size_t i = 0; i < length_of(list, VALUE_LIST); i++)
    if (strcmp(text_of(list->items[i]), word) == 0) return true;
  return false;
}

Value *new_value(Migration *m, ValueKind kind, const char *text, const Value *near) {
  Value *value = document_value(m->document, kind, text, near->origin);
  value->line = near->line;
  value->column = near->column;
  return value;
}

void insert_item(Value *list, size_t place, Value *item) {
  value_append(list, item);
  Value **at = list->items + place;
  memmove(at + 1, at, (list->n_items - 1 - place) * sizeof(Value *));
  *at = item;
}

void delete_item(Value *list, size_t place) {
  Value **at = list->items + place;
  memmove(at, at + 1, (--list->n_items - place) * sizeof(Value *));
}

void index_keys(Value *mapping) {
  names_free(&mapping->keys);
  if (mapping->kind == VALUE_MAPPING) value_note_key(mapping);
}

Value *copy_value(Migration *m, const Value *value) {
  Value *copy = new_value(m, value->kind, value->text, value);
  copy->quoted = value->quoted;
  for (size_t i = 0; i < value->n_items; i++) value_append(copy, copy_value(m, value->items[i]));
  index_keys(copy);
  return copy;
}

void set_text(Value *scalar, const char *format, ...) {
  char text[MAX_SHORT_TEXT];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  free(scalar->text);
  scalar->text = copy_string(text);
}

void note(Migration *m, const Value *owner, const char *format, ...) {
  char text[MAX_SHORT_TEXT];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  const Value *root = m->document->root;
  buffer_printf(&m->document->changes, "migrated %s: %.128s: %s\n", root->origin,
                owner == root ? SHOW_KEY : text_at(owner, "name"), text);
}

void add_key(Migration *m, Value *mapping, const char *key, Value *value) {
  value_append(mapping, new_value(m, VALUE_SCALAR, key, mapping));
  value_append(mapping, value);
  value_note_key(mapping);
}

void put(Migration *m, Value *node, const char *section, const char *key, Value *value) {
  Value *mapping = value_get(node, section);
  if (!mapping) add_key(m, node, section, mapping = new_value(m, VALUE_MAPPING, NULL, node));
  if (mapping->kind != VALUE_MAPPING) return;
  take(mapping, key);
  add_key(m, mapping, key, value);
}

Value *take(Value *mapping, const char *key) {
  Value *value = value_get(mapping, key);
  if (!value) return NULL;
  const size_t place = value_find_key(mapping, key);
  delete_item(mapping, place + 1);
  delete_item(mapping, place);
  index_keys(mapping);
  return value;
}

bool is_instance(const Migration *m, const Value *node) {
  return value_get(node, "type") && strcmp(text_at(node, "type"), m->type) == 0;
}

void find_instances(Migration *m, const char *type) {
  m->type = type;
  m->instances = new_value(m, VALUE_LIST, NULL, m->nodes);
  m->known = new_value(m, VALUE_LIST, NULL, m->nodes);
  names_free(&m->places);
  for (size_t i = 0; i < m->nodes->n_items; i++) {
    Value *node = m->nodes->items[i];
    if (!*text_at(node, "name") || !*text_at(node, "type")) continue;
    names_add(&m->places, text_at(node, "name"), m->known->n_items);
    value_append(m->known, node);
    if (is_instance(m, node)) value_append(m->instances, node);
  }
}

size_t place_of_maker(const Migration *m, const char *reference) {
  char name[MAX_NAME_LENGTH + 2];
  snprintf(name, sizeof name, "%.*s", (int)strcspn(reference, "."), reference);
  return names_find(&m->places, name);
}

Value *maker_of(const Migration *m, const char *reference) {
  const size_t place = place_of_maker(m, reference);
  return place == NO_PLACE ? NULL : m->known->items[place];
}

const char *output_of(const char *reference) {
  const char *dot = strchr(reference, '.');
  return dot ? dot + 1 : "";
}

static void add_reference(Value *list, Value *owner, Value *reference) {
  if (!*text_of(reference)) return;
  value_append(list, owner);
  value_append(list, reference);
}

Value *find_references(Migration *m) {
  Value *root = m->document->root, *found = new_value(m, VALUE_LIST, NULL, root);
  for (size_t n = 0; n < m->nodes->n_items; n++) {
    Value *node = m->nodes->items[n], *inputs = value_get(node, "inputs");
    add_reference(found, node, value_get(node, "events"));
    for (size_t i = 1; i < length_of(inputs, VALUE_MAPPING); i += 2)
      add_reference(found, node, inputs->items[i]);
  }
  const Value *lines = value_get(root, "lines"), *shown = value_get(root, SHOW_KEY);
  for (size_t i = 0; i < length_of(lines, VALUE_LIST); i++) {
    add_reference(found, lines->items[i], value_get(lines->items[i], "decision"));
    add_reference(found, lines->items[i], value_get(lines->items[i], "candidates"));
  }
  for (size_t i = 0; i < length_of(shown, VALUE_LIST); i++)
    add_reference(found, root, shown->items[i]);
  return found;
}
