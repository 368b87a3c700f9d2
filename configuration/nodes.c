/* Reads the list of algorithms. A depth-first walk adds each entry after those that it reads, which
 * keeps the order of a list that is already sound, and meets any cycle on its way. */
#include "base/suggest.h"
#include "configuration/loader.h"
#include "configuration/rows/rows.h"
#include "stream/plugin.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct Entry Entry;
struct Entry {
  const Value *value;
  const char *name;
  const Algorithm *algorithm;
  Program *program; /* of a selection, until its node takes it */
  enum { WAITING, OPEN, ADDED } state;
  const Entry *waits_for; /* while it is open */
};

typedef struct {
  Entry *entries;
  size_t n_entries;
  Draft *draft;
  const char *folder;
  Error *error;
  Names names; /* of the entries */
} Graph;

static bool check_name(const Graph *graph, const Value *name) {
  size_t length = 0;
  while (isalnum((unsigned char)name->text[length]) || name->text[length] == '_') length++;
  if (length == 0 || length > MAX_NAME_LENGTH || name->text[length])
    return REFUSE(name, graph->error,
                  "the name '%.128s' must be 1 to %d letters, digits and underscores", name->text,
                  MAX_NAME_LENGTH);
  const size_t earlier = names_find(&graph->names, name->text);
  return earlier == NO_PLACE ||
         REFUSE(name, graph->error, "the name '%s' is already used on line %zu", name->text,
                graph->entries[earlier].value->line);
}

static bool read_entry(Graph *graph, const Value *value) {
  static const char *const keys[] = {"name",      "type", "events",   "inputs", "properties",
                                     "variables", "cuts", "unscaled", NULL};
  Error *error = graph->error;
  if (!value_check_keys(value, keys, "an algorithm", "key", error)) return false;
  const Value *name = value_require(value, "name", VALUE_SCALAR, error);
  if (!name || !check_name(graph, name)) return false;
  const Value *type = value_require(value, "type", VALUE_SCALAR, error);
  if (!type) return false;
  Program *program = NULL;
  if (strcmp(type->text, SELECT_TYPE) == 0) {
    program = declare_selection(value, error);
    if (!program) return false;
  } else if (value_get(value, "cuts") || value_get(value, "variables")) {
    return REFUSE(type, error, "only the type '" SELECT_TYPE "' has cuts and variables");
  }
  const Algorithm *algorithm = program ? &program->algorithm : require_algorithm(type->text, error);
  if (!algorithm) {
    value_locate(type, error);
    return false;
  }
  names_set(&graph->names, name->text, graph->n_entries);
  graph->entries[graph->n_entries++] =
      (Entry){value, name->text, algorithm, program, WAITING, NULL};
  return check_parameter_names(value_get(value, "inputs"), algorithm, is_input, "input", error);
}

bool read_table(const Draft *draft, const Value *reference, const char *type, const char *what,
                int *table, Error *error) {
  if (!value_expect(reference, VALUE_SCALAR, what, error)) return false;
  const Sequence *sequence = draft->sequence;
  const size_t place = names_find(&draft->tables, reference->text);
  const TableSlot *tables = sequence->tables;
  if (place != NO_PLACE && (!type || strcmp(tables[place].type->name, type) == 0)) {
    *table = (int)place;
    return true;
  }
  Suggestion nearest = {.wrong = reference->text};
  for (size_t t = 0; t < sequence->n_tables; t++)
    if (!type || strcmp(tables[t].type->name, type) == 0) suggest(&nearest, tables[t].name);
  if (place != NO_PLACE)
    return REFUSE(reference, error, "%s needs %s, but %s is %s%s", what, type, tables[place].name,
                  tables[place].type->name, did_you_mean(&nearest));
  return REFUSE(reference, error, "%s needs %s, but there is no output '%.128s'%s", what,
                type ? type : "a table", reference->text, did_you_mean(&nearest));
}

static bool refuse_cycle(const Entry *first, const Value *reference, Error *error) {
  Buffer path = {0};
  const Entry *entry = first;
  do {
    buffer_printf(&path, "%s needs ", entry->name);
    entry = entry->waits_for;
  } while (entry != first);
  error_set(error, "a cycle: %s%s", (const char *)path.data, first->name);
  value_locate(reference, error);
  buffer_free(&path);
  return false;
}

static bool add_node(Graph *graph, Entry *entry);

/* Adds the node whose output `reference` names, if it is not there yet. */
static bool add_producer(Graph *graph, Entry *reader, const Value *reference) {
  if (!reference || reference->kind != VALUE_SCALAR) return true; /* read_table() judges it */
  char *name = copy_string(reference->text);
  name[strcspn(name, ".")] = '\0';
  const size_t place = names_find(&graph->names, name);
  if (place == NO_PLACE) {
    Suggestion nearest = {.wrong = name};
    for (size_t i = 0; i < graph->n_entries; i++)
      if (&graph->entries[i] != reader) suggest(&nearest, graph->entries[i].name);
    error_set(graph->error, "the sequence has no algorithm named '%.128s'%s", name,
              did_you_mean(&nearest));
    value_locate(reference, graph->error);
  }
  free(name);
  if (place == NO_PLACE) return false;
  Entry *producer = &graph->entries[place];
  reader->waits_for = producer;
  if (producer->state == OPEN) return refuse_cycle(producer, reference, graph->error);
  return add_node(graph, producer);
}

static bool connect_inputs(const Graph *graph, const Entry *entry, Node *node) {
  const Value *inputs = value_get(entry->value, "inputs");
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    const Parameter *input = &node->algorithm->parameters[p];
    if (!is_input(input)) continue;
    const Value *reference = value_get(inputs, input->name);
    const char *type = input->table ? input->table->name : NULL;
    if (!reference && input->kind == PARAMETER_INPUT)
      return REFUSE(entry->value, graph->error, "%s lacks its input '%s', of type %s", node->name,
                    input->name, type ? type : "any");
    if (reference && !read_table(graph->draft, reference, type, input->name,
                                 &node->settings[p].table, graph->error))
      return false;
  }
  const Value *events = value_get(entry->value, "events");
  return !events ||
         read_table(graph->draft, events, "EventList", "events", &node->events, graph->error);
}

static bool read_unscaled(Node *node, const Value *entry, Error *error) {
  const Value *given = value_get(entry, "unscaled");
  double unscaled = 0;
  if (given && !value_bool(given, "unscaled", &unscaled, error)) return false;
  node->unscaled = unscaled != 0;
  return true;
}

static void add_outputs(Draft *draft, Node *node) {
  Sequence *sequence = draft->sequence;
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    const Parameter *output = &node->algorithm->parameters[p];
    if (output->kind != PARAMETER_OUTPUT) continue;
    Buffer name = {0};
    buffer_printf(&name, "%s.%s", node->name, output->name);
    names_set(&draft->tables, (const char *)name.data, sequence->n_tables);
    node->settings[p].table = (int)sequence->n_tables;
    sequence->tables[sequence->n_tables++] = (TableSlot){
        .name = (char *)name.data, .type = output->table, .node = (size_t)(node - sequence->nodes)};
  }
}

/* Checks the rows of the node's inputs, and adds its outputs with what is known of theirs. */
static bool settle_rows(const Graph *graph, const Entry *entry, Node *node) {
  Sequence *sequence = graph->draft->sequence;
  if (check_input_rows(sequence, node, graph->error) &&
      check_input_events(sequence, node, graph->error)) {
    add_outputs(graph->draft, node);
    if (trace_output_rows(sequence, node, graph->error)) return true;
  }
  error_prefix(graph->error, "%s (%s)", node->name, node->algorithm->name);
  value_locate(entry->value, graph->error);
  return false;
}

static bool add_node(Graph *graph, Entry *entry) {
  if (entry->state == ADDED) return true;
  entry->state = OPEN;
  const Algorithm *algorithm = entry->algorithm;
  const Value *inputs = value_get(entry->value, "inputs");
  if (!add_producer(graph, entry, value_get(entry->value, "events"))) return false;
  for (size_t p = 0; p < algorithm->n_parameters; p++)
    if (!add_producer(graph, entry, value_get(inputs, algorithm->parameters[p].name))) return false;
  entry->state = ADDED;

  Sequence *sequence = graph->draft->sequence;
  Node *node = &sequence->nodes[sequence->n_nodes++];
  *node = (Node){.name = copy_string(entry->name),
                 .algorithm = algorithm,
                 .settings = allocate(algorithm->n_parameters, sizeof(Setting)),
                 .events = NO_TABLE,
                 .program = entry->program};
  entry->program = NULL;
  for (size_t p = 0; p < algorithm->n_parameters; p++) node->settings[p].table = NO_TABLE;
  return connect_inputs(graph, entry, node) && read_unscaled(node, entry->value, graph->error) &&
         read_properties(node, entry->value, graph->folder, graph->error) &&
         settle_rows(graph, entry, node) &&
         (!node->program || read_cuts(sequence, node, entry->value, graph->error));
}

static size_t count_outputs(const Graph *graph) {
  size_t count = 0;
  for (const Entry *entry = graph->entries; entry < graph->entries + graph->n_entries; entry++)
    for (size_t p = 0; p < entry->algorithm->n_parameters; p++)
      count += entry->algorithm->parameters[p].kind == PARAMETER_OUTPUT;
  return count;
}

bool read_nodes(Draft *draft, const Value *list, const char *folder, Error *error) {
  Sequence *sequence = draft->sequence;
  Graph graph = {allocate(list->n_items, sizeof(Entry)), 0, draft, folder, error, {0}};
  bool ok = true;
  for (size_t i = 0; ok && i < list->n_items; i++) ok = read_entry(&graph, list->items[i]);

  sequence->nodes = allocate(graph.n_entries, sizeof(Node));
  sequence->tables = allocate(count_outputs(&graph), sizeof(TableSlot));
  for (size_t i = 0; ok && i < graph.n_entries; i++) ok = add_node(&graph, &graph.entries[i]);
  for (size_t i = 0; i < graph.n_entries; i++) program_free(graph.entries[i].program);
  names_free(&graph.names);
  free(graph.entries);
  return ok;
}
