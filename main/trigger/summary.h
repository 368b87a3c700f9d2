/* The summary of a run, for a person or as JSON. */
#pragma once

#include "main/alarms/alarms.h"
#include "main/trigger/jobs.h"

/* Crossings with both beams at the LHC, to which a line's rate is scaled. */
#define CROSSING_RATE_KHZ 30000.0

typedef struct {
  const Trigger *trigger;
  const Jobs *jobs;
  const Tally *tally;
  double events_per_second;
  const Alarms *alarms; /* may be NULL */
} Summary;

/* On one screen. */
void summary_print(const Summary *summary);

/* Only its end: the events by state, and the rate. */
void summary_print_events(const Summary *summary);

/* A new object with the keys that docs/commands.md lists. */
json_t *summary_json(const Summary *summary);

/* Warns of what is suspect but not an error, and gives the run's exit status. */
ExitStatus summary_verdict(const Summary *summary);
