#include "main/inspect/survey.h"

#include "host/io/index.h"
#include "host/io/output.h"
#include "main/cli/command.h"
#include "main/inspect/catalogue.h"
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
  json_t *runs, *configurations;   /* in the order in which they are met */
  json_t *messages;
  Catalogue *catalogue;
  Decisions decisions; /* the newest of the current event */
} Survey;

/* The table's entry that began as `head`, which it takes over. */
static json_t *entry_for(json_t *table, json_t *head) {
  char *key = json_dumps(head, JSON_COMPACT);
  if (!json_object_get(table, key)) json_object_set(table, key, head);
  json_t *entry = json_object_get(table, key);
  json_decref(head);
  free(key);
  return entry;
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
  json_t *run = entry_for(runs, json_pack("{s:I}", "run", (json_int_t)odin->run));
  json_add_count(run, "events", 1);
  const bool is_first = json_count(run, "events") == 1;
  if (is_first || odin->event_number < (uint64_t)json_count(run, "lowest_event"))
    json_set_count(run, "lowest_event", odin->event_number);
  if (is_first || odin->event_number > (uint64_t)json_count(run, "highest_event"))
    json_set_count(run, "highest_event", odin->event_number);
}

static void count_decisions(Survey *found, const char *file, uint32_t run) {
  const Decisions *decisions = &found->decisions;
  const Decider decider = catalogue_find(found->catalogue, file, run, decisions);
  json_t *counts = entry_for(
      found->configurations,
      json_pack("{s:I, s:I, s:I, s:b, s:{}}", "config_id", (json_int_t)decider.config_id, "tck",
                (json_int_t)decisions->keys.tck, "encoding_key",
                (json_int_t)decisions->keys.encoding_key, "named", decider.names != NULL, "lines"));
  json_add_count(counts, "events", 1);
  const bool is_first = json_count(counts, "events") == 1;
  for (uint32_t report = 0, line; report < decisions->n_lines; report++) {
    const bool accepted = decisions_accepted(decisions, report, &line);
    if (!accepted && !is_first) continue;
    json_t *name = line_name(decider, line);
    json_add_count(json_object_get(counts, "lines"), json_string_value(name), accepted);
    json_decref(name);
  }
}

static void count_batch(Survey *found, Batch *batch, BankIndex *index) {
  batch_unpack(batch);
  batch_index(batch, 0, batch_size(batch), 0, index);
  for (uint32_t event = 0; event < index->n_events; event++) {
    found->events++;
    found->decisions = (Decisions){0};
    batch_visit_banks(batch, index->position[event], count_bank, found);
    if (found->decisions.reports)
      count_decisions(found, batch_event_file(batch, index->position[event]),
                      index->odin[event].run);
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
                  .messages = json_array(),
                  .catalogue = catalogue_open(reader_files(reader), false)};
  Batch *batch = batch_create();
  BankIndex index = {0};
  while (reader_next(reader, batch, BATCH_SIZE)) count_batch(&found, batch, &index);
  bank_index_free(&index);
  batch_destroy(batch);
  catalogue_close(found.catalogue);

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
