#include "main/record/counts.h"

#include "main/cli/json.h"
#include "main/record/adjustments.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HASH_DIGITS = 16 };

size_t run_list_size(const RunList *list) { return list->entries.size / sizeof(RunCounts); }

const RunCounts *run_list_at(const RunList *list, size_t index) {
  return (const RunCounts *)list->entries.data + index;
}

static int compare(int64_t one, int64_t other) { return (one > other) - (one < other); }

static int compare_hashes(uint64_t one, uint64_t other) { return (one > other) - (one < other); }

int basis_compare(const Basis *one, const Basis *other) {
  int order = compare(one->run, other->run);
  if (!order) order = compare(one->config_id, other->config_id);
  if (!order) order = compare_hashes(one->geometry, other->geometry);
  if (!order) order = compare_hashes(one->conditions, other->conditions);
  if (!order) order = compare(one->polarity, other->polarity);
  if (!order) order = strcmp(one->version, other->version);
  return order ? order : compare_hashes(one->adjustments, other->adjustments);
}

/* The first entry that does not come before `basis`. */
static size_t place_of(const RunList *list, const Basis *basis) {
  size_t low = 0;
  for (size_t high = run_list_size(list); low < high;) {
    const size_t middle = (low + high) / 2;
    if (basis_compare(&run_list_at(list, middle)->basis, basis) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

void run_list_add(RunList *list, const RunCounts *counts) {
  const size_t place = place_of(list, &counts->basis), later = run_list_size(list) - place;
  const bool is_new = !later || basis_compare(&run_list_at(list, place)->basis, &counts->basis);
  if (is_new) buffer_extend(&list->entries, sizeof *counts);
  RunCounts *sum = (RunCounts *)list->entries.data + place;
  if (is_new) {
    memmove(sum + 1, sum, later * sizeof *sum);
    *sum = *counts;
    return;
  }
  sum->accepted += counts->accepted;
  sum->rejected += counts->rejected;
  sum->flagged += counts->flagged;
  sum->degraded += counts->degraded;
  sum->digest += counts->digest;
  sum->input_digest += counts->input_digest;
  if (counts->lowest_event < sum->lowest_event) sum->lowest_event = counts->lowest_event;
  if (counts->highest_event > sum->highest_event) sum->highest_event = counts->highest_event;
}

void run_list_add_all(RunList *list, const RunList *other) {
  for (size_t i = 0; i < run_list_size(other); i++) run_list_add(list, run_list_at(other, i));
  run_list_add_notes(list, other);
  ranges_add_all(&list->ranges, &other->ranges, true);
}

typedef struct {
  char text[HASH_DIGITS + 1];
} HashText;

static HashText hash_text(uint64_t hash) {
  HashText digits;
  snprintf(digits.text, sizeof digits.text, "%0*" PRIx64, HASH_DIGITS, hash);
  return digits;
}

static void keep_adjustments(RunList *list, const char *key, const json_t *adjustments) {
  if (!list->adjustments) list->adjustments = json_object();
  if (!json_object_get(list->adjustments, key))
    json_object_set_new(list->adjustments, key, json_deep_copy(adjustments));
}

void run_list_add_adjustments(RunList *list, uint64_t id, const json_t *adjustments) {
  keep_adjustments(list, hash_text(id).text, adjustments);
}

const json_t *run_list_adjustments(const RunList *list, uint64_t id) {
  return json_object_get(list->adjustments, hash_text(id).text);
}

void run_list_add_notes(RunList *list, const RunList *other) {
  run_list_add_alarms(list, other->alarms);
  const char *key;
  const json_t *adjustments;
  json_object_foreach(other->adjustments, key, adjustments)
    keep_adjustments(list, key, adjustments);
}

static int compare_alarms(const json_t *one, const json_t *other) {
  static const char *const keys[] = {"kind", "subject", "message"};
  int order = compare(json_count(one, "run"), json_count(other, "run"));
  for (size_t k = 0; !order && k < COUNT_OF(keys); k++)
    order = strcmp(json_text_at(one, keys[k]), json_text_at(other, keys[k]));
  return order;
}

void run_list_add_alarms(RunList *list, const json_t *alarms) {
  size_t index;
  const json_t *alarm;
  json_array_foreach(alarms, index, alarm) {
    if (!list->alarms) list->alarms = json_array();
    size_t place = json_array_size(list->alarms);
    int order = 1;
    while (place && (order = compare_alarms(alarm, json_array_get(list->alarms, place - 1))) < 0)
      place--;
    if (order) json_array_insert_new(list->alarms, place, json_deep_copy(alarm));
  }
}

bool run_list_parse_alarms(RunList *list, const json_t *alarms, Error *error) {
  if (alarms && !json_is_array(alarms)) return FAIL(error, "its alarms are not a list");
  size_t index;
  json_t *alarm;
  json_error_t cause;
  json_array_foreach(alarms, index, alarm)
    if (json_unpack_ex(alarm, &cause, JSON_VALIDATE_ONLY, "{sI ss ss ss}", "run", "kind", "subject",
                       "message") != 0)
      return FAIL(error, "an alarm: %s", cause.text);
  run_list_add_alarms(list, alarms);
  return true;
}

bool run_lists_equal(const RunList *one, const RunList *other) {
  const size_t size = one->entries.size;
  return size == other->entries.size &&
         (!size || memcmp(one->entries.data, other->entries.data, size) == 0);
}

void run_list_clear(RunList *list) {
  list->entries.size = list->ranges.entries.size = 0;
  json_decref(list->alarms);
  json_decref(list->adjustments);
  list->alarms = list->adjustments = NULL;
}

void run_list_free(RunList *list) {
  run_list_clear(list);
  buffer_free(&list->entries);
  buffer_free(&list->ranges.entries);
}

/* Most readers of JSON would round a number of 64 bits. */
static json_t *hash_json(uint64_t hash) {
  return hash ? json_string(hash_text(hash).text) : json_null();
}

static bool parse_hash(const json_t *value, uint64_t *hash) {
  const char *text = json_string_value(value);
  *hash = text ? strtoull(text, NULL, 16) : 0;
  return text ? strspn(text, "0123456789abcdef") == HASH_DIGITS && !text[HASH_DIGITS]
              : json_is_null(value);
}

static bool parse_polarity(const json_t *value, int32_t *polarity) {
  const char *text = json_string_value(value);
  *polarity = text ? (strcmp(text, "up") == 0) - (strcmp(text, "down") == 0) : 0;
  return *polarity || json_is_null(value);
}

json_t *run_counts_json(const RunCounts *counts, const RunList *list) {
  const json_t *adjustments = run_list_adjustments(list, counts->basis.adjustments);
  const Basis *basis = &counts->basis;
  const uint64_t events = counts->accepted + counts->rejected + counts->flagged;
  const char *polarity = basis->polarity < 0 ? "down" : basis->polarity > 0 ? "up" : NULL;
  /* clang-format off */
  return json_pack("{sI sI sI sI sI sI sI sI so so sI ss so so ss? so}",
                   "run", (json_int_t)basis->run,
                   "events_in", (json_int_t)events,
                   "events_accepted", (json_int_t)counts->accepted,
                   "events_rejected", (json_int_t)counts->rejected,
                   "events_flagged", (json_int_t)counts->flagged,
                   "events_degraded", (json_int_t)counts->degraded,
                   "lowest_event", (json_int_t)counts->lowest_event,
                   "highest_event", (json_int_t)counts->highest_event,
                   "digest", hash_json(counts->digest),
                   "input_digest", hash_json(counts->input_digest),
                   "config_id", (json_int_t)basis->config_id,
                   "version", basis->version,
                   "geometry", hash_json(basis->geometry),
                   "conditions", hash_json(basis->conditions),
                   "polarity", polarity,
                   "adjustments", adjustments ? json_deep_copy(adjustments) : json_array());
  /* clang-format on */
}

void run_counts_add_events(json_t *object, const RunCounts *counts, const EventRanges *ranges) {
  json_t *events = ranges_json(ranges, counts->basis.run, counts->basis.adjustments);
  if (events) json_object_set_new(object, "events", events);
}

static bool parse_adjustments(const json_t *object, Basis *basis, RunList *list,
                              EventRanges *ranges, Error *error) {
  const json_t *given = json_object_get(object, "adjustments");
  const json_t *events = json_object_get(object, "events");
  json_t *adjustments = given ? adjustments_parse(given, error) : json_array();
  if (!adjustments) return false;
  basis->adjustments = adjustments_id(adjustments);
  if (basis->adjustments) run_list_add_adjustments(list, basis->adjustments, adjustments);
  json_decref(adjustments);
  return !events || ranges_parse(ranges, events, basis->run, basis->adjustments, error);
}

bool run_counts_parse(json_t *object, RunCounts *counts, RunList *list, EventRanges *events,
                      Error *error) {
  json_int_t run, accepted, rejected, flagged, degraded, lowest, highest, config_id;
  json_t *digest, *input_digest = json_null(), *geometry, *conditions, *polarity;
  const char *version;
  json_error_t cause;
  /* clang-format off */
  if (json_unpack_ex(object, &cause, 0, "{sI sI sI sI sI sI sI so s?o sI ss so so so}",
                     "run", &run,
                     "events_accepted", &accepted,
                     "events_rejected", &rejected,
                     "events_flagged", &flagged,
                     "events_degraded", &degraded,
                     "lowest_event", &lowest,
                     "highest_event", &highest,
                     "digest", &digest,
                     "input_digest", &input_digest,
                     "config_id", &config_id,
                     "version", &version,
                     "geometry", &geometry,
                     "conditions", &conditions,
                     "polarity", &polarity) != 0)
    return FAIL(error, "%s", cause.text);
  /* clang-format on */
  *counts = (RunCounts){.basis = {.run = (uint32_t)run, .config_id = (uint32_t)config_id},
                        .accepted = (uint64_t)accepted,
                        .rejected = (uint64_t)rejected,
                        .flagged = (uint64_t)flagged,
                        .degraded = (uint64_t)degraded,
                        .lowest_event = (uint64_t)lowest,
                        .highest_event = (uint64_t)highest};
  Basis *basis = &counts->basis;
  const bool sound =
      run == basis->run && config_id == basis->config_id &&
      (accepted | rejected | flagged | degraded) >= 0 && parse_hash(digest, &counts->digest) &&
      parse_hash(input_digest, &counts->input_digest) && parse_hash(geometry, &basis->geometry) &&
      parse_hash(conditions, &basis->conditions) && parse_polarity(polarity, &basis->polarity) &&
      (size_t)snprintf(basis->version, sizeof basis->version, "%s", version) <
          sizeof basis->version;
  if (!sound) return FAIL(error, "the entry for run %" JSON_INTEGER_FORMAT " is impossible", run);
  return parse_adjustments(object, basis, list, events, error) ||
         FAIL_IN(error, "the entry for run %" JSON_INTEGER_FORMAT, run);
}
