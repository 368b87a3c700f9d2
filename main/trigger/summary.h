/* The summary of a run, for a person or as JSON. */
#pragma once

#include "main/trigger/streams.h"

typedef struct {
  const Trigger *trigger;
  const Streams *streams;
  const Tally *tally;
  double events_per_second;
} Report;

void report_print(const Report *report);

/* A new object with the keys that docs/commands.md lists. */
json_t *report_json(const Report *report);

/* Warns of what is suspect but not an error, and gives the run's exit status. */
ExitStatus report_verdict(const Report *report);
