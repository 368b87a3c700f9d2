/* What became of some events of one run, and what decided them. Counts add up: a job's to a
 * batch's, those to a file's, and those to a merged file's. */
#pragma once

#include "base/buffer.h"
#include "main/record/ranges.h"

#include <jansson.h>

/* All that a decision depends on besides the event. It has no padding, and is compared as bytes. */
typedef struct {
  uint32_t run; /* 0 for events without a sound ODIN bank */
  uint32_t config_id;
  uint64_t geometry;    /* a hash of the detector's description; 0 if the events were not judged */
  uint64_t conditions;  /* a hash of every table that the algorithms were given; likewise */
  int32_t polarity;     /* -1 down, +1 up; likewise */
  char version[28];     /* of the program */
  uint64_t adjustments; /* the id of their list; 0 for none */
} Basis;

typedef struct {
  Basis basis;
  uint64_t accepted, rejected, flagged;
  uint64_t degraded; /* of the accepted and the rejected */
  uint64_t lowest_event, highest_event;
  /* The sum of a hash of each event, so it is the same however they were cut into jobs. It tells a
   * batch that was sent twice from two batches. */
  uint64_t digest;
  uint64_t input_digest; /* likewise, but it does not depend on decisions; 0 in older records */
} RunCounts;

/* One entry for each basis, in order. Zero-initialise it. */
typedef struct {
  Buffer entries;
  json_t *alarms; /* that stood during these events: a list in order, without doubles; or NULL */
  json_t *adjustments; /* the list that each id of the entries stands for; or NULL */
  EventRanges ranges;  /* of all adjusted events; for a daemon's batches, of the others too */
} RunList;

size_t run_list_size(const RunList *list);
const RunCounts *run_list_at(const RunList *list, size_t index);
void run_list_add(RunList *list, const RunCounts *counts);
void run_list_add_all(RunList *list, const RunList *other);

/* Adds the alarms, and what the ids of adjustments stand for. */
void run_list_add_notes(RunList *list, const RunList *other);

/* Says what an id stands for, and gives it back. That is NULL for 0. */
void run_list_add_adjustments(RunList *list, uint64_t id, const json_t *adjustments);
const json_t *run_list_adjustments(const RunList *list, uint64_t id);

/* Takes a list of objects with a run, a kind, a subject and a message; or NULL. */
void run_list_add_alarms(RunList *list, const json_t *alarms);

/* The same for a list that comes from a file. */
bool run_list_parse_alarms(RunList *list, const json_t *alarms, Error *error);

/* It looks at the counts alone. */
bool run_lists_equal(const RunList *one, const RunList *other);
void run_list_clear(RunList *list);
void run_list_free(RunList *list);

/* By run first, as for qsort(). */
int basis_compare(const Basis *one, const Basis *other);

/* As docs/outputs.md describes them. `list` has, or gets, the entry's adjustments. */
json_t *run_counts_json(const RunCounts *counts, const RunList *list);
bool run_counts_parse(json_t *object, RunCounts *counts, RunList *list, EventRanges *events,
                      Error *error);

/* Adds `events` to an entry, if `ranges` has any of them. */
void run_counts_add_events(json_t *object, const RunCounts *counts, const EventRanges *ranges);
