/* Writes a sequence as YAML with every default spelled out, and makes its identifier.
 *
 * One walk feeds both. The hash takes the keys, the values and the ends of lists and mappings, not
 * the text, so it does not depend on how libyaml lays that out. Files' names are left out of it. */
#include "configuration/loader.h"
#include "configuration/migrations/migrate.h"
#include "configuration/revision.h"
#include "fingerprint.h" /* which the build writes */
#include "stream/plugin.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>
#include <yaml.h>

typedef struct {
  const Sequence *sequence;
  yaml_emitter_t emitter;
  yaml_event_t event;
  Buffer hashed;
  bool failed;
} Writer;

typedef enum { BLOCK, ONE_LINE } Layout;

/* Takes the result of the call that initialised the writer's event. */
static void emit(Writer *w, int initialised) {
  if (initialised && w->failed)
    yaml_event_delete(&w->event);
  else if (!initialised || !yaml_emitter_emit(&w->emitter, &w->event))
    w->failed = true;
}

static void hash(Writer *w, const char *token) {
  buffer_append(&w->hashed, token, strlen(token) + 1);
}

static void emit_scalar(Writer *w, const char *text, yaml_scalar_style_t style) {
  emit(w, yaml_scalar_event_initialize(&w->event, NULL, NULL, (const yaml_char_t *)text, -1, true,
                                       true, style));
}

static void word(Writer *w, const char *text) {
  hash(w, text);
  emit_scalar(w, text, YAML_ANY_SCALAR_STYLE);
}

static void pair(Writer *w, const char *key, const char *value) {
  word(w, key);
  word(w, value);
}

static void number(Writer *w, const char *format, long long value) {
  char text[32];
  snprintf(text, sizeof text, format, value);
  word(w, text);
}

static void begin_mapping(Writer *w, Layout layout) {
  emit(w, yaml_mapping_start_event_initialize(&w->event, NULL, NULL, true,
                                              layout == BLOCK ? YAML_BLOCK_MAPPING_STYLE
                                                              : YAML_FLOW_MAPPING_STYLE));
}

static void end_mapping(Writer *w) {
  hash(w, "}");
  emit(w, yaml_mapping_end_event_initialize(&w->event));
}

static void begin_list(Writer *w, const char *key, Layout layout) {
  word(w, key);
  emit(w, yaml_sequence_start_event_initialize(&w->event, NULL, NULL, true,
                                               layout == BLOCK ? YAML_BLOCK_SEQUENCE_STYLE
                                                               : YAML_FLOW_SEQUENCE_STYLE));
}

static void end_list(Writer *w) {
  hash(w, "]");
  emit(w, yaml_sequence_end_event_initialize(&w->event));
}

static void write_table(Writer *w, const char *key, int table) {
  if (table != NO_TABLE) pair(w, key, w->sequence->tables[table].name);
}

static void write_property(Writer *w, const Parameter *property, const Setting *setting) {
  word(w, property->name);
  switch (property->kind) {
  case PARAMETER_int: number(w, "%lld", (long long)setting->number); break;
  case PARAMETER_float: word(w, float_text(setting->number).text); break;
  case PARAMETER_bool: word(w, setting->number != 0 ? "true" : "false"); break;
  case PARAMETER_CONSTANTS:
    begin_mapping(w, ONE_LINE);
    word(w, "file");
    emit_scalar(w, setting->text, YAML_ANY_SCALAR_STYLE);
    word(w, "hash");
    number(w, "0x%08llx", constants_hash(setting, property));
    end_mapping(w);
    break;
  default: word(w, setting->text);
  }
}

static void write_node(Writer *w, const Node *node) {
  const Algorithm *algorithm = node->algorithm;
  begin_mapping(w, BLOCK);
  pair(w, "name", node->name);
  pair(w, "type", algorithm->name);
  write_table(w, "events", node->events);
  if (node->unscaled) pair(w, "unscaled", "true");

  word(w, "inputs");
  begin_mapping(w, BLOCK);
  for (size_t p = 0; p < algorithm->n_parameters; p++)
    if (is_input(&algorithm->parameters[p]))
      write_table(w, algorithm->parameters[p].name, node->settings[p].table);
  end_mapping(w);

  word(w, "properties");
  begin_mapping(w, BLOCK);
  for (size_t p = 0; p < algorithm->n_parameters; p++)
    if (is_property(&algorithm->parameters[p]))
      write_property(w, &algorithm->parameters[p], &node->settings[p]);
  end_mapping(w);

  if (node->program && node->program->n_variables) {
    word(w, "variables");
    begin_mapping(w, BLOCK);
    for (size_t v = 0; v < node->program->n_variables; v++)
      pair(w, node->program->variables[v].name, node->program->variables[v].text);
    end_mapping(w);
  }
  if (node->program) {
    begin_list(w, "cuts", BLOCK);
    for (size_t c = 0; c < node->program->n_cuts; c++) word(w, node->program->cuts[c]);
    end_list(w);
  }
  end_mapping(w);
}

static void write_line(Writer *w, const Line *line) {
  begin_mapping(w, BLOCK);
  pair(w, "name", line->name);
  write_table(w, "decision", line->decision);
  write_table(w, "candidates", line->chosen);
  if (line->flags) {
    begin_list(w, "flags", ONE_LINE);
    for (unsigned bit = 0; flag_name(bit); bit++)
      if (line->flags >> bit & 1) word(w, flag_name(bit));
    end_list(w);
  }
  pair(w, "prescale", float_text(line->prescale).text);
  pair(w, "postscale", float_text(line->postscale).text);
  if (line->max_share < 1) pair(w, "max_share", float_text(line->max_share).text);
  pair(w, "prescale_label", line->prescale_label);
  pair(w, "postscale_label", line->postscale_label);
  begin_list(w, "routing_bits", ONE_LINE);
  for (unsigned bit = 0; bit < ROUTING_BITS; bit++)
    if (line->routing_bits[bit / 32] >> bit % 32 & 1) number(w, "%lld", bit);
  end_list(w);
  end_mapping(w);
}

static void write_models(Writer *w) {
  const Sequence *sequence = w->sequence;
  if (!sequence->n_models) return;
  word(w, MODELS_KEY);
  begin_mapping(w, BLOCK);
  for (const Model *model = sequence->models; model < sequence->models + sequence->n_models;
       model++) {
    begin_list(w, model->name, BLOCK);
    for (size_t s = 0; s < model->n_steps; s++) word(w, model->steps[s]);
    end_list(w);
  }
  end_mapping(w);
}

static void write_mask(Writer *w) {
  Buffer list = {0};
  for (size_t i = 0; i < w->sequence->n_masked; i++) {
    const MaskedSource *masked = &w->sequence->masked[i];
    buffer_printf(&list, "%s%s:%u", i ? "," : "", raw_kind_name(masked->kind), masked->source);
  }
  if (list.size) pair(w, MASK_KEY, (const char *)list.data);
  buffer_free(&list);
}

/* The code that runs a configuration decides as much as its settings do. */
static void write_code(Writer *w) {
  word(w, "revision");
  number(w, "%lld", RESULTS_REVISION);
  word(w, "code");
  begin_mapping(w, BLOCK);
  pair(w, "program", "0x" CODE_FINGERPRINT);
  for (const Node *node = w->sequence->nodes; node < w->sequence->nodes + w->sequence->n_nodes;
       node++) {
    if (!plugin_hash(node->algorithm)) continue;
    char key[sizeof "plug-in of " + MAX_NAME_LENGTH];
    snprintf(key, sizeof key, "plug-in of %s", node->name);
    word(w, key);
    number(w, "0x%016llx", (long long)plugin_hash(node->algorithm));
  }
  end_mapping(w);
}

/* They change no decision, so the identifier leaves them out. */
static void write_shown(Writer *w) {
  const size_t hashed = w->hashed.size;
  size_t count = 0;
  for (size_t t = 0; t < w->sequence->n_tables; t++) {
    if (!w->sequence->tables[t].shown) continue;
    if (!count++) begin_list(w, SHOW_KEY, ONE_LINE);
    word(w, w->sequence->tables[t].name);
  }
  if (count) end_list(w);
  w->hashed.size = hashed;
}

/* Nor do these. */
static void write_output_keys(Writer *w) {
  const size_t hashed = w->hashed.size;
  for (int key = 0; key < OUTPUT_KEYS; key++) {
    if (w->sequence->keys[key] == NO_KEY) continue;
    word(w, output_key_name(key));
    number(w, "0x%08llx", w->sequence->keys[key]);
  }
  w->hashed.size = hashed;
}

static void write_document(Writer *w) {
  emit(w, yaml_stream_start_event_initialize(&w->event, YAML_UTF8_ENCODING));
  emit(w, yaml_document_start_event_initialize(&w->event, NULL, NULL, NULL, true));
  begin_mapping(w, BLOCK);
  word(w, "format");
  number(w, "%lld", current_format());
  write_code(w);
  write_mask(w);
  write_shown(w);
  write_output_keys(w);
  begin_list(w, "algorithms", BLOCK);
  for (size_t i = 0; i < w->sequence->n_nodes; i++) write_node(w, &w->sequence->nodes[i]);
  end_list(w);
  begin_list(w, "lines", BLOCK);
  for (size_t i = 0; i < w->sequence->n_lines; i++) write_line(w, &w->sequence->lines[i]);
  end_list(w);
  write_models(w);
  end_mapping(w);
  emit(w, yaml_document_end_event_initialize(&w->event, true));
  emit(w, yaml_stream_end_event_initialize(&w->event));
}

static int append_text(void *buffer, unsigned char *bytes, size_t size) {
  buffer_printf(buffer, "%.*s", (int)size, (const char *)bytes);
  return true;
}

bool resolve(Sequence *sequence, Error *error) {
  Writer w = {.sequence = sequence};
  Buffer body = {0}, text = {0};
  if (!yaml_emitter_initialize(&w.emitter)) return FAIL(error, "out of memory");
  yaml_emitter_set_output(&w.emitter, append_text, &body);
  yaml_emitter_set_unicode(&w.emitter, true);
  yaml_emitter_set_width(&w.emitter, -1);
  write_document(&w);
  yaml_emitter_delete(&w.emitter);
  if (!w.failed) {
    sequence->id = XXH32(w.hashed.data, w.hashed.size, 0);
    buffer_printf(&text, "config_id: 0x%08x\n%s", sequence->id, (const char *)body.data);
    sequence->resolved_yaml = (char *)text.data;
  }
  buffer_free(&body);
  buffer_free(&w.hashed);
  return !w.failed || FAIL(error, "a text or a path in the configuration is not valid UTF-8");
}
