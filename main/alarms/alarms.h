/* The alarms that have been raised, and which of them still stand. For the event loop's thread. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* A kind and a subject identify an alarm. Its message has no figures, so that it is the same
 * wherever in a run the alarm was raised. */
typedef struct {
  const char *kind, *subject;
  char cause[512];
  const char *remedy;
  char evidence[512];
} Alarm;

/* Zero-initialise it. */
typedef struct {
  json_t *raised; /* a list, as docs/operators.md describes it */
  json_t *stood;  /* those that stood at any time since alarms_begin_job() */
  Buffer news;    /* a text, with its NUL, for each that was raised or cleared; for the caller */
  uint32_t run;
  uint64_t event_number; /* of the event that the checks are looking at */
} Alarms;

void alarms_begin_job(Alarms *alarms, uint32_t run);

/* These do nothing if it stands already, or does not. */
void alarms_raise(Alarms *alarms, const Alarm *alarm);
void alarms_clear(Alarms *alarms, const char *kind, const char *subject);

void alarms_clear_all(Alarms *alarms);

/* A new list of all that were raised. `alarms` may be NULL. */
json_t *alarms_json(const Alarms *alarms);

/* Appends a line for each that stands. */
void alarms_print_standing(const Alarms *alarms, Buffer *text);

void alarms_free(Alarms *alarms);
