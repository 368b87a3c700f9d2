/* Builds the tree from libyaml's events. Its own loader has no bound on nesting, and does not say
 * how large a document is once its aliases are followed. */
#include "configuration/document.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

enum { MAX_DEPTH = 16, MAX_VALUES = 500000, MAX_ANCHORS = 1024 };

typedef struct {
  char *name;
  Value *value;
  size_t n_values, text_size; /* what an alias of it adds to the document */
} Anchor;

typedef struct {
  yaml_parser_t yaml;
  yaml_event_t event; /* the latest */
  const char *origin;
  Document *document;
  Anchor *anchors;
  size_t n_anchors;
  size_t n_values, text_size; /* so far, with aliases followed */
  Error *error;
} Parser;

Value *document_value(Document *document, ValueKind kind, const char *text, const char *origin) {
  Value *value = allocate(1, sizeof *value);
  *value = (Value){.kind = kind, .origin = origin, .text = text ? copy_string(text) : NULL};
  buffer_append(&document->owned, &value, sizeof(Value *));
  return value;
}

void document_set(Document *document, Value **slot, const char *key, Value *value) {
  const Value *old = *slot;
  Value *mapping = document_value(document, VALUE_MAPPING, NULL, value->origin);
  if (old) *mapping = *old;
  mapping->items = allocate(mapping->n_items + 2, sizeof(Value *));
  for (size_t i = 0; old && i < old->n_items; i++) mapping->items[i] = old->items[i];

  size_t at = 0;
  while (at < mapping->n_items && strcmp(mapping->items[at]->text, key) != 0) at += 2;
  if (at == mapping->n_items) mapping->n_items += 2;
  mapping->items[at] = document_value(document, VALUE_SCALAR, key, value->origin);
  mapping->items[at + 1] = value;
  *slot = mapping;
}

void document_free(Document *document) {
  Value **values = (Value **)document->owned.data;
  for (size_t i = 0; i < document->owned.size / sizeof(Value *); i++) {
    free(values[i]->text);
    free(values[i]->items);
    free(values[i]);
  }
  buffer_free(&document->owned);
}

static bool locate(const Parser *parser, yaml_mark_t mark) {
  return FAIL_IN(parser->error, "%s:%zu:%zu", parser->origin, mark.line + 1, mark.column + 1);
}

#define REFUSE_EVENT(parser, ...) \
  (error_set((parser)->error, __VA_ARGS__), locate(parser, (parser)->event.start_mark))

static bool next_event(Parser *parser) {
  const yaml_parser_t *yaml = &parser->yaml;
  yaml_event_delete(&parser->event);
  if (yaml_parser_parse(&parser->yaml, &parser->event)) return true;
  const char *problem = yaml->problem ? yaml->problem : "out of memory";
  if (yaml->error == YAML_READER_ERROR)
    return FAIL(parser->error, "%s, byte %zu: not YAML text: %s", parser->origin,
                yaml->problem_offset, problem);
  error_set(parser->error, "invalid YAML: %s %s", problem, yaml->context ? yaml->context : "");
  return locate(parser, yaml->problem_mark);
}

static bool count_values(Parser *parser, size_t n_values, size_t text_size) {
  parser->n_values += n_values;
  parser->text_size += text_size;
  if (parser->n_values <= MAX_VALUES && parser->text_size <= MAX_CONFIGURATION_SIZE) return true;
  return REFUSE_EVENT(parser,
                      "the document, with its aliases followed, has over %d values or %d MiB",
                      MAX_VALUES, MAX_CONFIGURATION_SIZE >> 20);
}

/* An anchor is known only once its value is complete, so no value can contain itself. */
static bool follow_alias(Parser *parser, Value **value) {
  const char *name = (const char *)parser->event.data.alias.anchor;
  for (size_t i = parser->n_anchors; i-- > 0;) {
    const Anchor *anchor = &parser->anchors[i];
    if (strcmp(anchor->name, name) != 0) continue;
    *value = anchor->value;
    return count_values(parser, anchor->n_values, anchor->text_size);
  }
  return REFUSE_EVENT(parser, "the alias '%.128s' refers to no finished anchor", name);
}

static bool parse_value(Parser *parser, int depth, Value **value);

static bool parse_items(Parser *parser, int depth, Value *parent) {
  if (depth >= MAX_DEPTH) return REFUSE_EVENT(parser, "nested deeper than %d levels", MAX_DEPTH);
  Buffer items = {0};
  bool ok;
  while ((ok = next_event(parser)) && parser->event.type != YAML_SEQUENCE_END_EVENT &&
         parser->event.type != YAML_MAPPING_END_EVENT) {
    const bool is_key = parent->kind == VALUE_MAPPING && parent->n_items % 2 == 0;
    Value *item = NULL;
    ok = parse_value(parser, depth + 1, &item) &&
         (!is_key || value_expect(item, VALUE_SCALAR, "a key", parser->error));
    if (!ok) break;
    buffer_append(&items, &item, sizeof(Value *));
    parent->n_items++;
  }
  parent->items = (Value **)items.data;
  return ok;
}

static bool parse_scalar(Parser *parser, Value *value) {
  const yaml_event_t *event = &parser->event;
  value->text = copy_string((const char *)event->data.scalar.value);
  value->quoted = event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
  if (strlen(value->text) != event->data.scalar.length)
    return REFUSE_EVENT(parser, "text cannot hold a NUL character");
  return count_values(parser, 0, event->data.scalar.length);
}

static bool add_anchor(Parser *parser, Anchor anchor) {
  if (parser->n_anchors == MAX_ANCHORS)
    return REFUSE(anchor.value, parser->error, "more than %d anchors", MAX_ANCHORS);
  anchor.name = copy_string(anchor.name);
  parser->anchors[parser->n_anchors++] = anchor;
  return true;
}

/* Parses the value that starts at the latest event. */
static bool parse_value(Parser *parser, int depth, Value **value) {
  const yaml_event_t *event = &parser->event;
  if (event->type == YAML_ALIAS_EVENT) return follow_alias(parser, value);

  ValueKind kind = VALUE_SCALAR;
  const yaml_char_t *label = event->data.scalar.anchor;
  if (event->type == YAML_SEQUENCE_START_EVENT) {
    kind = VALUE_LIST;
    label = event->data.sequence_start.anchor;
  } else if (event->type == YAML_MAPPING_START_EVENT) {
    kind = VALUE_MAPPING;
    label = event->data.mapping_start.anchor;
  }
  *value = document_value(parser->document, kind, NULL, parser->origin);
  (*value)->line = event->start_mark.line + 1;
  (*value)->column = event->start_mark.column + 1;

  char *name = label ? copy_string((const char *)label) : NULL;
  const size_t values_before = parser->n_values, text_before = parser->text_size;
  const bool ok =
      count_values(parser, 1, 0) &&
      (kind == VALUE_SCALAR ? parse_scalar(parser, *value) : parse_items(parser, depth, *value)) &&
      (!name || add_anchor(parser, (Anchor){name, *value, parser->n_values - values_before,
                                            parser->text_size - text_before}));
  free(name);
  return ok;
}

static bool skip_events(Parser *parser, int count) {
  while (count-- > 0)
    if (!next_event(parser)) return false;
  return true;
}

/* The events are: stream start, document start, a value, document end, stream end. */
static bool parse_stream(Parser *parser) {
  if (!skip_events(parser, 2)) return false;
  if (parser->event.type == YAML_STREAM_END_EVENT)
    return FAIL(parser->error, "%s: the configuration is empty", parser->origin);
  if (!next_event(parser) || !parse_value(parser, 0, &parser->document->root) ||
      !skip_events(parser, 2))
    return false;
  return parser->event.type == YAML_STREAM_END_EVENT ||
         REFUSE_EVENT(parser, "a configuration is one YAML document, and this is a second");
}

bool document_parse(Document *document, const Buffer *text, const char *origin, Error *error) {
  Parser parser = {.origin = origin, .document = document, .error = error};
  if (!yaml_parser_initialize(&parser.yaml)) return FAIL(error, "out of memory");
  yaml_parser_set_input_string(&parser.yaml, text->data ? text->data : (const uint8_t *)"",
                               text->size);
  parser.anchors = allocate(MAX_ANCHORS, sizeof(Anchor));
  const bool ok = parse_stream(&parser);
  for (size_t i = 0; i < parser.n_anchors; i++) free(parser.anchors[i].name);
  free(parser.anchors);
  yaml_event_delete(&parser.event);
  yaml_parser_delete(&parser.yaml);
  return ok;
}
