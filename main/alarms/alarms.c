#include "main/alarms/alarms.h"

#include "main/cli/json.h"

#include <inttypes.h>
#include <string.h>

/* Past this many, the oldest that has cleared is forgotten. */
enum { REMEMBERED_ALARMS = 256 };

static bool stands(const json_t *entry) { return json_is_true(json_object_get(entry, "active")); }

static json_t *find(const Alarms *alarms, const char *kind, const char *subject) {
  size_t index;
  json_t *entry;
  json_array_foreach(alarms->raised, index, entry)
    if (strcmp(json_text_at(entry, "kind"), kind) == 0 &&
        strcmp(json_text_at(entry, "subject"), subject) == 0)
      return entry;
  return NULL;
}

static void note_for_record(Alarms *alarms, json_t *entry) {
  if (!alarms->stood) alarms->stood = json_array();
  json_array_append_new(alarms->stood,
                        json_pack("{s:I, s:O, s:O, s:O}", "run", (json_int_t)alarms->run, "kind",
                                  json_object_get(entry, "kind"), "subject",
                                  json_object_get(entry, "subject"), "message",
                                  json_object_get(entry, "message")));
}

void alarms_begin_job(Alarms *alarms, uint32_t run) {
  alarms->run = run;
  json_array_clear(alarms->stood);
  size_t index;
  json_t *entry;
  json_array_foreach(alarms->raised, index, entry)
    if (stands(entry)) note_for_record(alarms, entry);
}

static json_t *add_entry(Alarms *alarms, const Alarm *alarm) {
  if (!alarms->raised) alarms->raised = json_array();
  const size_t count = json_array_size(alarms->raised);
  size_t oldest = 0;
  while (oldest < count && stands(json_array_get(alarms->raised, oldest))) oldest++;
  if (count >= REMEMBERED_ALARMS) json_array_remove(alarms->raised, oldest);
  json_t *entry = json_pack("{s:s, s:s, s:o}", "kind", alarm->kind, "subject", alarm->subject,
                            "message", json_sprintf("%s: %s", alarm->cause, alarm->remedy));
  json_array_append_new(alarms->raised, entry);
  return entry;
}

static void describe(Buffer *text, const json_t *entry) {
  buffer_printf(text, "%s (%s)", json_text_at(entry, "message"), json_text_at(entry, "evidence"));
}

void alarms_raise(Alarms *alarms, const Alarm *alarm) {
  json_t *entry = find(alarms, alarm->kind, alarm->subject);
  if (stands(entry)) return;
  if (!entry) entry = add_entry(alarms, alarm);
  json_object_set_new(entry, "evidence", json_string(alarm->evidence));
  json_set_count(entry, "run", alarms->run);
  json_set_count(entry, "event", alarms->event_number);
  json_object_set_new(entry, "active", json_true());
  note_for_record(alarms, entry);
  buffer_printf(&alarms->news, "alarm: run %u, event %" PRIu64 ": ", alarms->run,
                alarms->event_number);
  describe(&alarms->news, entry);
  alarms->news.size++; /* keeps the NUL */
}

void alarms_clear(Alarms *alarms, const char *kind, const char *subject) {
  json_t *entry = find(alarms, kind, subject);
  if (!stands(entry)) return;
  json_object_set_new(entry, "active", json_false());
  buffer_printf(&alarms->news, "alarm cleared: run %u, event %" PRIu64 ": %s, %s", alarms->run,
                alarms->event_number, kind, subject);
  alarms->news.size++;
}

void alarms_clear_all(Alarms *alarms) {
  size_t index;
  json_t *entry;
  json_array_foreach(alarms->raised, index, entry)
    json_object_set_new(entry, "active", json_false());
}

json_t *alarms_json(const Alarms *alarms) {
  return alarms && alarms->raised ? json_deep_copy(alarms->raised) : json_array();
}

void alarms_print_standing(const Alarms *alarms, Buffer *text) {
  size_t index;
  const json_t *entry;
  json_array_foreach(alarms->raised, index, entry) {
    if (!stands(entry)) continue;
    buffer_printf(text, text->size ? "\nalarm: " : "alarm: ");
    describe(text, entry);
  }
}

void alarms_free(Alarms *alarms) {
  json_decref(alarms->raised);
  json_decref(alarms->stood);
  buffer_free(&alarms->news);
}
