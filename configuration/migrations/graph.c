/* The steps that change which algorithms there are, and what reads what. */
#include "configuration/loader.h"
#include "configuration/migrations/steps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  char text[2 * MAX_NAME_LENGTH + 2]; /* empty for no table */
} Reference;

static const Value *first_of_type(const Migration *m, const char *type) {
  for (size_t i = 0; i < m->known->n_items; i++)
    if (strcmp(text_at(m->known->items[i], "type"), type) == 0) return m->known->items[i];
  return NULL;
}

/* README.md describes routes. This one's text is used up. */
static Reference follow_route(const Migration *m, const Value *node, char *route) {
  char *output = route;
  route = strsep(&output, ".");
  const char *table = "";
  if (*route == '/') {
    route++;
    node = first_of_type(m, strsep(&route, "/"));
  }
  while (route) {
    table = input_of(node, strsep(&route, "/"));
    node = maker_of(m, table);
  }
  Reference found = {""};
  if (node && output)
    snprintf(found.text, sizeof found.text, "%s.%s", text_at(node, "name"), output);
  else if (node)
    snprintf(found.text, sizeof found.text, "%s", table);
  return found;
}

/* The table of the first route that leads to one. */
static Reference follow_routes(const Migration *m, const Value *node, const char *routes) {
  char *text = copy_string(routes);
  Reference found = {""};
  for (char *rest = text, *route; !*found.text && (route = strsep(&rest, " |"));)
    if (*route) found = follow_route(m, node, route);
  free(text);
  return found;
}

bool connect_inputs(Migration *m) {
  for (size_t i = 0; i < m->instances->n_items; i++)
    for (size_t k = 0; k < m->how->n_items; k += 2) {
      Value *node = m->instances->items[i];
      const char *input = m->how->items[k]->text;
      const Reference table = follow_routes(m, node, m->how->items[k + 1]->text);
      if (!*table.text || *input_of(node, input)) continue;
      note(m, node, "the new input %s reads %s", input, table.text);
      put(m, node, "inputs", input, new_value(m, VALUE_SCALAR, table.text, node));
    }
  return true;
}

/* What stands in for a table may be another instance's, and then has a stand-in of its own. */
static void redirect(Migration *m, const Value *reader, Value *reference) {
  for (int link = 0; link < MAX_CHAIN; link++) {
    const Value *maker = maker_of(m, reference->text);
    if (!is_instance(m, maker)) return;
    const Reference table = follow_routes(m, maker, text_at(m->how, output_of(reference->text)));
    if (!*table.text) return;
    note(m, reader, "%s gives way to %s", reference->text, table.text);
    set_text(reference, "%s", table.text);
  }
}

bool redirect_readers(Migration *m) {
  const Value *references = find_references(m);
  for (size_t i = 0; i < references->n_items; i += 2)
    redirect(m, references->items[i], references->items[i + 1]);
  return true;
}

/* A table that is only shown decides nothing, so it may go without a stand-in. */
static void stop_showing_instances(Migration *m) {
  Value *shown = value_get(m->document->root, SHOW_KEY);
  size_t kept = 0;
  if (!length_of(shown, VALUE_LIST)) return;
  for (size_t i = 0; i < shown->n_items; i++)
    if (is_instance(m, maker_of(m, text_of(shown->items[i]))))
      note(m, m->document->root, "%s is gone", shown->items[i]->text);
    else
      shown->items[kept++] = shown->items[i];
  shown->n_items = kept;
}

bool remove_instances(Migration *m) {
  for (size_t n = m->nodes->n_items; n-- > 0;)
    if (is_instance(m, m->nodes->items[n])) {
      note(m, m->nodes->items[n], "it is removed, as there is no %s any more", m->type);
      delete_item(m->nodes, n);
    }
  redirect_readers(m);
  stop_showing_instances(m);
  const Value *references = find_references(m);
  for (size_t i = 0; i < references->n_items; i += 2) {
    const Value *reference = references->items[i + 1];
    if (is_instance(m, maker_of(m, reference->text)))
      return REFUSE(reference, m->error,
                    "%.128s reads %.256s, but the algorithm %s is gone and nothing takes its place",
                    text_at(references->items[i], "name"), reference->text, m->type);
  }
  return true;
}

/* As Python names an instance: TYPE, TYPE_2, TYPE_3 and so on. `number` is the last one tried. */
static Value *unused_name(Migration *m, const char *type, size_t *number, const Value *near) {
  Value *name = new_value(m, VALUE_SCALAR, type, near);
  while (names_find(&m->places, name->text) != NO_PLACE) set_text(name, "%s_%zu", type, ++*number);
  return name;
}

static void hand_over(Migration *m, const Value *node, Value *first, const char *list) {
  static const char *const sections[] = {"inputs", "properties"};
  const Value *names = value_get(m->how, list);
  const bool moves = strcmp(list, "takes") == 0;
  for (size_t i = 0; i < length_of(names, VALUE_LIST); i++)
    for (size_t s = 0; s < COUNT_OF(sections); s++) {
      const char *name = names->items[i]->text;
      Value *section = value_get(node, sections[s]);
      const Value *value = moves ? take(section, name) : value_get(section, name);
      if (!value) continue;
      note(m, node, "%s %s to %s", name, moves ? "moves" : "is copied", text_at(first, "name"));
      put(m, first, sections[s], name, copy_value(m, value));
    }
}

static Value *split_off_first(Migration *m, Value *node, Value *name) {
  Value *first = new_value(m, VALUE_MAPPING, NULL, node);
  const Value *events = value_get(node, "events"), *links = value_get(m->how, "hands_on");
  note(m, node, "its first part becomes %s, of type %s", name->text, text_at(m->how, "first"));
  add_key(m, first, "name", name);
  add_key(m, first, "type", new_value(m, VALUE_SCALAR, text_at(m->how, "first"), node));
  if (events) add_key(m, first, "events", copy_value(m, events));
  hand_over(m, node, first, "takes");
  hand_over(m, node, first, "shares");
  for (size_t i = 0; i < length_of(links, VALUE_LIST); i++) {
    Value *reference = new_value(m, VALUE_SCALAR, "", node);
    set_text(reference, "%s.%s", name->text, links->items[i]->text);
    put(m, node, "inputs", links->items[i]->text, reference);
  }
  return first;
}

/* `firsts` has the name of each instance's first part, by the instance's place. */
static void move_outputs(Migration *m, const char *const *firsts) {
  const Value *references = find_references(m);
  for (size_t i = 0; i < references->n_items; i += 2) {
    Value *reference = references->items[i + 1];
    const char *output = output_of(reference->text);
    const size_t place = place_of_maker(m, reference->text);
    if (place == NO_PLACE || !firsts[place] || !has_word(value_get(m->how, "takes"), output))
      continue;
    note(m, references->items[i], "%s becomes %s.%s", reference->text, firsts[place], output);
    set_text(reference, "%s.%s", firsts[place], output);
  }
}

bool split_instances(Migration *m) {
  const char **firsts = allocate(m->known->n_items + m->nodes->n_items, sizeof *firsts);
  size_t number = 1;
  for (size_t n = 0; n < m->nodes->n_items; n++) {
    Value *node = m->nodes->items[n];
    const size_t place = names_find(&m->places, text_at(node, "name"));
    if (!is_instance(m, node) || place == NO_PLACE) continue;
    Value *name = unused_name(m, text_at(m->how, "first"), &number, node);
    Value *first = split_off_first(m, node, name);
    firsts[place] = name->text;
    names_set(&m->places, name->text, m->known->n_items);
    value_append(m->known, first);
    insert_item(m->nodes, n++, first);
  }
  move_outputs(m, firsts);
  free(firsts);
  return true;
}
