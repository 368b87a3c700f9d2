/* Builds the tree from libyaml's events. Its own loader has no bound on nesting, and does not say
 * how large a document is once its aliases are followed. */
#include "configuration/document.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

enum { MAX_DEPTH = 16, MAX_VALUES = 500000, MAX_ANCHORS = 1024, MAX_TAG_DIRECTIVES = 16 };

typedef struct {
  Value *value;
  size_t n_values, text_size; /* what an alias of it adds to the document */
  int levels;
} Anchor;

typedef struct {
  yaml_parser_t yaml;
  yaml_event_t event; /* the latest */
  const uint8_t *unread, *end;
  const char *origin;
  Document *document;
  Buffer anchors; /* Anchor */
  Names anchor_names;
  size_t n_values, text_size; /* so far, with aliases followed */
  int deepest;                /* likewise, within the value that is being read */
  Error *error;
} Parser;

Value *document_value(Document *document, ValueKind kind, const char *text, const char *origin) {
  Value *value = allocate(1, sizeof *value);
  *value = (Value){.kind = kind, .origin = origin, .text = text ? copy_string(text) : NULL};
  value->sent_files = document->sent_files;
  buffer_append(&document->owned, &value, sizeof(Value *));
  return value;
}

static void append_pair(Value *mapping, Value *key, Value *value) {
  value_append(mapping, key);
  value_append(mapping, value);
  value_note_key(mapping);
}

static Value *copy_mapping(Document *document, const Value *old, const char *origin) {
  Value *copy = document_value(document, VALUE_MAPPING, NULL, origin);
  if (!old) return copy;
  *copy = (Value){VALUE_MAPPING, old->origin, old->line, old->column, .overridden = true};
  for (size_t i = 0; i < old->n_items; i += 2) append_pair(copy, old->items[i], old->items[i + 1]);
  return copy;
}

void document_set(Document *document, Value **slot, const char *key, Value *value) {
  if (!*slot || !(*slot)->overridden) *slot = copy_mapping(document, *slot, value->origin);
  Value *mapping = *slot, *name = document_value(document, VALUE_SCALAR, key, value->origin);
  const size_t place = value_find_key(mapping, key);
  if (place >= mapping->n_items) {
    append_pair(mapping, name, value);
  } else {
    mapping->items[place] = name;
    mapping->items[place + 1] = value;
  }
}

void document_free(Document *document) {
  Value **values = (Value **)document->owned.data;
  for (size_t i = 0; i < document->owned.size / sizeof(Value *); i++) {
    free(values[i]->text);
    free(values[i]->items);
    names_free(&values[i]->keys);
    free(values[i]);
  }
  buffer_free(&document->owned);
  buffer_free(&document->changes);
}

static bool locate(const Parser *parser, yaml_mark_t mark) {
  return FAIL_IN(parser->error, "%s:%zu:%zu", parser->origin, mark.line + 1, mark.column + 1);
}

#define REFUSE_EVENT(parser, ...) \
  (error_set((parser)->error, __VA_ARGS__), locate(parser, (parser)->event.start_mark))

/* libyaml compares each %TAG directive with all before it, and gives no event until they end. So
 * they are counted whenever it asks for more text. It adds two of its own. */
static bool has_too_many_directives(const yaml_parser_t *yaml) {
  return yaml->tag_directives.top - yaml->tag_directives.start > MAX_TAG_DIRECTIVES + 2;
}

static int give_text(void *context, unsigned char *to, size_t room, size_t *size) {
  Parser *parser = context;
  const size_t left = (size_t)(parser->end - parser->unread);
  *size = left < room ? left : room;
  memcpy(to, parser->unread, *size);
  parser->unread += *size;
  return !has_too_many_directives(&parser->yaml);
}

static bool next_event(Parser *parser) {
  const yaml_parser_t *yaml = &parser->yaml;
  yaml_event_delete(&parser->event);
  const bool parsed = yaml_parser_parse(&parser->yaml, &parser->event);
  if (has_too_many_directives(yaml))
    return FAIL(parser->error, "%s: more than %d %%TAG directives", parser->origin,
                MAX_TAG_DIRECTIVES);
  if (parsed) return true;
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

static bool reach_depth(Parser *parser, int depth) {
  if (depth > parser->deepest) parser->deepest = depth;
  return depth <= MAX_DEPTH ||
         REFUSE_EVENT(parser, "nested deeper than %d levels%s", MAX_DEPTH,
                      parser->event.type == YAML_ALIAS_EVENT ? ", with its aliases followed" : "");
}

/* An anchor is known only once its value is complete, so no value can contain itself. */
static bool follow_alias(Parser *parser, int depth, Value **value) {
  const char *name = (const char *)parser->event.data.alias.anchor;
  const size_t place = names_find(&parser->anchor_names, name);
  if (place == NO_PLACE)
    return REFUSE_EVENT(parser, "the alias '%.128s' refers to no finished anchor", name);
  const Anchor *anchor = (const Anchor *)parser->anchors.data + place;
  *value = anchor->value;
  return count_values(parser, anchor->n_values, anchor->text_size) &&
         reach_depth(parser, depth + anchor->levels);
}

static bool parse_value(Parser *parser, int depth, Value **value);

static bool parse_items(Parser *parser, int depth, Value *parent) {
  if (!reach_depth(parser, depth + 1)) return false;
  bool ok;
  while ((ok = next_event(parser)) && parser->event.type != YAML_SEQUENCE_END_EVENT &&
         parser->event.type != YAML_MAPPING_END_EVENT) {
    const bool is_key = parent->kind == VALUE_MAPPING && parent->n_items % 2 == 0;
    Value *item = NULL;
    ok = parse_value(parser, depth + 1, &item) &&
         (!is_key || value_expect(item, VALUE_SCALAR, "a key", parser->error));
    if (!ok) break;
    value_append(parent, item);
    if (parent->kind == VALUE_MAPPING && !is_key) value_note_key(parent);
  }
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

static bool add_anchor(Parser *parser, const char *name, Anchor anchor) {
  const size_t count = parser->anchors.size / sizeof anchor;
  if (count == MAX_ANCHORS)
    return REFUSE(anchor.value, parser->error, "more than %d anchors", MAX_ANCHORS);
  names_set(&parser->anchor_names, name, count);
  buffer_append(&parser->anchors, &anchor, sizeof anchor);
  return true;
}

/* Parses the value that starts at the latest event. */
static bool parse_value(Parser *parser, int depth, Value **value) {
  const yaml_event_t *event = &parser->event;
  if (event->type == YAML_ALIAS_EVENT) return follow_alias(parser, depth, value);

  ValueKind kind = VALUE_SCALAR;
  const yaml_char_t *label = event->data.scalar.anchor, *tag = event->data.scalar.tag;
  if (event->type == YAML_SEQUENCE_START_EVENT) {
    kind = VALUE_LIST;
    label = event->data.sequence_start.anchor;
    tag = event->data.sequence_start.tag;
  } else if (event->type == YAML_MAPPING_START_EVENT) {
    kind = VALUE_MAPPING;
    label = event->data.mapping_start.anchor;
    tag = event->data.mapping_start.tag;
  }
  *value = document_value(parser->document, kind, NULL, parser->origin);
  (*value)->line = event->start_mark.line + 1;
  (*value)->column = event->start_mark.column + 1;

  char *name = label ? copy_string((const char *)label) : NULL;
  const size_t values_before = parser->n_values, text_before = parser->text_size;
  const int deepest_before = parser->deepest;
  parser->deepest = depth;
  const bool ok =
      count_values(parser, 1, tag ? strlen((const char *)tag) : 0) &&
      (kind == VALUE_SCALAR ? parse_scalar(parser, *value) : parse_items(parser, depth, *value)) &&
      (!name || add_anchor(parser, name,
                           (Anchor){*value, parser->n_values - values_before,
                                    parser->text_size - text_before, parser->deepest - depth}));
  if (deepest_before > parser->deepest) parser->deepest = deepest_before;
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
  parser.unread = text->data ? text->data : (const uint8_t *)"";
  parser.end = parser.unread + text->size;
  yaml_parser_set_input(&parser.yaml, give_text, &parser);
  const bool ok = parse_stream(&parser);
  names_free(&parser.anchor_names);
  buffer_free(&parser.anchors);
  yaml_event_delete(&parser.event);
  yaml_parser_delete(&parser.yaml);
  return ok;
}
