#include "main/inspect/survey.h"

#include "configuration/document.h"
#include "host/io/index.h"
#include "host/io/output.h"
#include "main/cli/command.h"
#include "zmq/control.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_KEPT_MESSAGES = 100, N_TYPES = 256, N_VERSIONS = 256 };

typedef struct {
  uint64_t banks, bytes, events;
  uint64_t last_event; /* counted from 1 */
} BankCounts;

typedef struct {
  uint64_t events, events_without_odin, damage;
  BankCounts (*banks)[N_VERSIONS]; /* by type and version */
  json_t *runs, *configurations;   /* by number, in the order in which they are met */
  json_t *messages;
  Decisions decisions; /* the newest of the current event */
} Survey;

typedef struct {
  char text[16];
} Key;

static Key key_of(uint32_t number) {
  Key key;
  snprintf(key.text, sizeof key.text, "%u", number);
  return key;
}

static void add(json_t *object, const char *key, uint64_t amount) {
  json_set_count(object, key, json_count(object, key) + amount);
}

/* The table's entry for a number, which a new entry holds under `name`. */
static json_t *entry_for(json_t *table, const char *name, uint32_t number) {
  const Key key = key_of(number);
  if (!json_object_get(table, key.text))
    json_object_set_new(table, key.text, json_pack("{s:I}", name, (json_int_t)number));
  return json_object_get(table, key.text);
}

static bool count_bank(const Bank *bank, void *context) {
  Survey *found = context;
  BankCounts *counts = &found->banks[bank->type][bank->version];
  counts->banks++;
  counts->bytes += bank->size;
  counts->events += counts->last_event != found->events;
  counts->last_event = found->events;
  decisions_open(bank, &found->decisions);
  return true;
}

static void count_in_run(json_t *runs, const Odin *odin) {
  json_t *run = entry_for(runs, "run", odin->run);
  add(run, "events", 1);
  const bool is_first = json_count(run, "events") == 1;
  if (is_first || odin->event_number < (uint64_t)json_count(run, "lowest_event"))
    json_set_count(run, "lowest_event", odin->event_number);
  if (is_first || odin->event_number > (uint64_t)json_count(run, "highest_event"))
    json_set_count(run, "highest_event", odin->event_number);
}

static void count_decisions(json_t *configurations, const Decisions *decisions) {
  json_t *configuration = entry_for(configurations, "config_id", decisions->config_id);
  add(configuration, "events", 1);
  const bool is_first = json_count(configuration, "events") == 1;
  if (is_first)
    json_object_update_new(configuration, json_pack("{s:b, s:{}}", "named", false, "lines"));
  for (uint32_t report = 0, line; report < decisions->n_lines; report++) {
    const bool accepted = decisions_accepted(decisions, report, &line);
    if (accepted || is_first)
      add(json_object_get(configuration, "lines"), key_of(line + 1).text, accepted);
  }
}

static void count_batch(Survey *found, Batch *batch, BankIndex *index) {
  batch_unpack(batch);
  batch_index(batch, 0, batch_size(batch), 0, index);
  for (uint32_t event = 0; event < index->n_events; event++) {
    found->events++;
    found->decisions = (Decisions){0};
    batch_visit_banks(batch, index->position[event], count_bank, found);
    if (found->decisions.reports) count_decisions(found->configurations, &found->decisions);
    if (index->odin[event].valid)
      count_in_run(found->runs, &index->odin[event]);
    else
      batch_report(batch, index->position[event], "the ODIN bank is missing or faulty");
    found->events_without_odin += !index->odin[event].valid;
  }
  for (uint32_t i = 0; i < batch_damage_count(batch); i++) {
    complain("%s", batch_damage(batch, i));
    if (found->damage++ < MAX_KEPT_MESSAGES)
      json_array_append_new(found->messages, json_text(batch_damage(batch, i)));
  }
}

static json_t *bank_table(const Survey *found) {
  json_t *rows = json_array();
  for (int type = 0; type < N_TYPES; type++)
    for (int version = 0; version < N_VERSIONS; version++) {
      const BankCounts *counts = &found->banks[type][version];
      if (!counts->banks) continue;
      json_t *row = json_pack("{s:i, s:s, s:i}", "type", type, "name", bank_type_name(type),
                              "version", version);
      json_set_count(row, "banks", counts->banks);
      json_set_count(row, "events", counts->events);
      json_set_count(row, "bytes", counts->bytes);
      json_array_append_new(rows, row);
    }
  return rows;
}

/* Frees the table. */
static json_t *entries_of(json_t *table) {
  json_t *entries = json_array(), *entry;
  const char *key;
  json_object_foreach(table, key, entry) json_array_append(entries, entry);
  json_decref(table);
  return entries;
}

json_t *survey(Reader *reader) {
  enum { BATCH_SIZE = 128 };
  Survey found = {.banks = allocate(N_TYPES, sizeof *found.banks),
                  .runs = json_object(),
                  .configurations = json_object(),
                  .messages = json_array()};
  Batch *batch = batch_create();
  BankIndex index = {0};
  while (reader_next(reader, batch, BATCH_SIZE)) count_batch(&found, batch, &index);
  bank_index_free(&index);
  batch_destroy(batch);

  const ReaderCounts counts = reader_counts(reader);
  json_t *summary = json_object();
  json_set_count(summary, "events", found.events);
  json_set_count(summary, "events_without_odin", found.events_without_odin);
  json_set_count(summary, "records", counts.records);
  json_set_count(summary, "compressed_records", counts.compressed_records);
  json_set_count(summary, "checksummed_records", counts.checksummed_records);
  json_set_count(summary, "packets", counts.packets);
  json_object_set_new(summary, "runs", entries_of(found.runs));
  json_object_set_new(summary, "banks", bank_table(&found));
  json_object_set_new(summary, "decisions", entries_of(found.configurations));
  json_set_count(summary, "damage", found.damage);
  json_object_set_new(summary, "damage_messages", found.messages);
  free(found.banks);
  return summary;
}

/* A decision ID that the configuration lacks stays as it is. */
static bool rename_lines(json_t *configuration, const Value *lines, Error *error) {
  json_t *renamed = json_object(), *count;
  const char *id;
  json_object_foreach(json_object_get(configuration, "lines"), id, count) {
    const size_t line = strtoul(id, NULL, 10) - 1;
    const Value *name = NULL;
    if (line < lines->n_items &&
        !(value_expect(lines->items[line], VALUE_MAPPING, "a line", error) &&
          (name = value_require(lines->items[line], "name", VALUE_SCALAR, error)))) {
      json_decref(renamed);
      return false;
    }
    json_object_set(renamed, name ? name->text : id, count);
  }
  json_object_set_new(configuration, "lines", renamed);
  json_object_set_new(configuration, "named", json_true());
  return true;
}

static bool name_lines_from(json_t *summary, const Value *root, Error *error) {
  if (!value_expect(root, VALUE_MAPPING, "a configuration", error)) return false;
  const Value *id = value_require(root, "config_id", VALUE_SCALAR, error);
  const Value *lines = id ? value_require(root, "lines", VALUE_LIST, error) : NULL;
  if (!lines) return false;
  size_t index;
  json_t *configuration;
  json_array_foreach(json_object_get(summary, "decisions"), index, configuration) {
    if (json_count(configuration, "config_id") != strtoll(id->text, NULL, 0)) continue;
    return json_is_true(json_object_get(configuration, "named")) ||
           rename_lines(configuration, lines, error);
  }
  return REFUSE(id, error, "no event was decided with configuration %s", id->text);
}

bool survey_name_lines(json_t *summary, const char *path, Error *error) {
  Buffer text = {0};
  Document document = {0};
  const bool named = buffer_read_file(&text, path, MAX_CONFIGURATION_SIZE, error) &&
                     document_parse(&document, &text, path, error) &&
                     name_lines_from(summary, document.root, error);
  document_free(&document);
  buffer_free(&text);
  return named;
}
