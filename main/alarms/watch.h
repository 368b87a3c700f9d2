/* Puts every event through all the checks. An alarm is a fault of the run, not of an event, and
 * changes no decision. For the event loop's thread. */
#pragma once

#include "main/alarms/alarms.h"
#include "main/alarms/evidence.h"

/* Zero-initialise it. */
typedef struct {
  Alarms alarms;
  struct Checks *checks; /* NULL until the first job */
} Watch;

/* Takes the jobs in input order. It starts afresh if the configuration has changed. */
void watch_job(Watch *watch, const Sequence *sequence, const Monitors *monitors, uint32_t run,
               const Evidence *evidence);

/* Forgets the events so far, and clears the alarms that they raised. */
void watch_restart(Watch *watch);
void watch_close(Watch *watch);
