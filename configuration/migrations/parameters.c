/* The steps that change what an algorithm and its parameters are called, and which it has. */
#include "configuration/migrations/mentions.h"
#include "configuration/migrations/steps.h"

#include <stdio.h>
#include <string.h>

#define THRESHOLD_SUFFIX "_threshold"

bool change_type(Migration *m) {
  for (size_t i = 0; i < m->instances->n_items; i++) {
    Value *node = m->instances->items[i];
    note(m, node, "the type %s becomes %s", m->type, m->how->text);
    set_text(value_get(node, "type"), "%s", m->how->text);
  }
  return true;
}

static void rename_keys(Migration *m, const Value *node, const char *section, const char *noun) {
  Value *mapping = value_get(node, section);
  if (!length_of(mapping, VALUE_MAPPING)) return;
  for (size_t i = 0; i < mapping->n_items; i += 2) {
    const char *name = text_at(m->how, mapping->items[i]->text);
    if (!*name) continue;
    note(m, node, "the %s %s becomes %s", noun, mapping->items[i]->text, name);
    set_text(mapping->items[i], "%s", name);
  }
  index_keys(mapping);
}

/* The new name of a column of this table, or "". */
static const char *new_column(const Migration *m, const char *table, const char *column) {
  char key[2 * sizeof(Name)];
  snprintf(key, sizeof key, "%.128s.%.128s", output_of(table), column);
  return is_instance(m, maker_of(m, table)) ? text_at(m->how, key) : "";
}

/* A threshold cannot be called like a column of the rows, so it makes way for one. */
static bool is_in_the_way(const Migration *m, const Value *node, const char *threshold) {
  for (size_t k = 0; k < m->how->n_items; k += 2) {
    const char *column = output_of(m->how->items[k]->text);
    if (*column && strcmp(new_column(m, input_of(node, "rows"), column), threshold) == 0)
      return *threshold;
  }
  return false;
}

static void rename_in_cut(Migration *m, const Value *node, Value *cut) {
  Scanner scanner = {.node = node, .at = text_of(cut)};
  Rewrite rewrite = {.cut = cut, .copied = scanner.at};
  for (Mention mention; next_mention(&scanner, &mention);) {
    const char *name = new_column(m, mention.table, mention.name.text);
    if (*name)
      buffer_printf(replace(&rewrite, mention.name_start, mention.end), "%s", name);
    else if (!*mention.table && is_in_the_way(m, node, mention.name.text))
      buffer_printf(replace(&rewrite, mention.end, mention.end), THRESHOLD_SUFFIX);
  }
  finish_rewrite(m, node, &rewrite);
}

static void rename_columns(Migration *m, const Value *node) {
  Value *cuts = value_get(node, "cuts"), *thresholds = value_get(node, "properties");
  for (size_t c = 0; c < length_of(cuts, VALUE_LIST); c++) rename_in_cut(m, node, cuts->items[c]);
  const Value *variables = value_get(node, "variables");
  for (size_t v = 1; length_of(variables, VALUE_MAPPING) && v < variables->n_items; v += 2)
    rename_in_cut(m, node, variables->items[v]);
  if (!cuts || !length_of(thresholds, VALUE_MAPPING)) return;
  for (size_t i = 0; i < thresholds->n_items; i += 2) {
    Value *key = thresholds->items[i];
    if (!is_in_the_way(m, node, key->text)) continue;
    note(m, node, "the threshold %s becomes %s" THRESHOLD_SUFFIX, key->text, key->text);
    set_text(key, "%s" THRESHOLD_SUFFIX, key->text);
  }
  index_keys(thresholds);
}

static void rename_outputs(Migration *m) {
  const Value *references = find_references(m);
  for (size_t i = 0; i < references->n_items; i += 2) {
    Value *reference = references->items[i + 1];
    const Value *maker = maker_of(m, reference->text);
    const char *name = text_at(m->how, output_of(reference->text));
    if (!*name || !is_instance(m, maker)) continue;
    note(m, references->items[i], "%s becomes %s.%s", reference->text, text_at(maker, "name"),
         name);
    set_text(reference, "%s.%s", text_at(maker, "name"), name);
  }
}

bool rename_parameters(Migration *m) {
  for (size_t n = 0; n < m->nodes->n_items; n++) rename_columns(m, m->nodes->items[n]);
  rename_outputs(m);
  for (size_t i = 0; i < m->instances->n_items; i++) {
    rename_keys(m, m->instances->items[i], "inputs", "input");
    rename_keys(m, m->instances->items[i], "properties", "property");
  }
  return true;
}

bool drop_parameters(Migration *m) {
  for (size_t i = 0; i < m->instances->n_items; i++)
    for (size_t k = 0; k < m->how->n_items; k++) {
      const Value *node = m->instances->items[i];
      const char *name = m->how->items[k]->text;
      const Value *value = take(value_get(node, "properties"), name);
      if (!value) value = take(value_get(node, "inputs"), name);
      if (value)
        note(m, node, "%s is gone; it was %s", name,
             value->text ? value->text : text_at(value, "file"));
    }
  return true;
}

bool set_properties(Migration *m) {
  for (size_t i = 0; i < m->instances->n_items; i++)
    for (size_t k = 0; k < m->how->n_items; k += 2) {
      Value *node = m->instances->items[i];
      const char *name = m->how->items[k]->text, *value = m->how->items[k + 1]->text;
      if (value_get(value_get(node, "properties"), name)) continue;
      note(m, node, "%s is set to %s", name, value);
      put(m, node, "properties", name, new_value(m, VALUE_SCALAR, value, node));
    }
  return true;
}
