/* A daemon's trigger and streams, which come and go with its configuration, and the counts that
 * outlast them. */
#pragma once

#include "configuration/request.h"
#include "main/trigger/jobs.h"

/* A configuration that has been loaded and checked. */
typedef struct {
  Trigger trigger;
  char *name; /* of its sequence */
} Setup;

typedef struct {
  TriggerOptions options;
  Baseline *baseline;        /* the sequence and the overrides of those options */
  const char *stored_folder; /* of configurations by TCK; may be NULL */

  Setup *configured; /* by the operator */
  Setup *stored;     /* the one that `stored_tck` has put in its place; else NULL */
  uint32_t stored_tck;
  uint32_t stray_tck; /* that was last switched to in vain, until a job has been given it; else 0 */
  Error stray_cause;
  Jobs *jobs;      /* NULL if there is no configuration */
  Tally tally;     /* since these streams started */
  json_t *earlier; /* the summary of all before */
} Engine;

/* Loads what a request of run control asks for, or with NULL the daemon's own configuration. It
 * reads only the engine's options and baseline, so any thread may call it. */
Setup *setup_open(const Engine *engine, const json_t *request, Error *error);
void setup_close(Setup *setup);

/* Takes a setup and its streams over. The engine must have no configuration. */
void engine_adopt(Engine *engine, Setup *setup, Jobs *jobs);

/* The same, but it starts the streams itself. */
bool engine_configure(Engine *engine, Setup *setup, Error *error);

/* The one that the streams run. */
const Trigger *engine_trigger(const Engine *engine);

/* Whether the streams run what ODIN asks for; and making them do so, while they are idle. For a TCK
 * without a configuration they run the operator's, which flags the events. */
bool engine_suits(const Engine *engine, uint32_t tck);
bool engine_switch(Engine *engine, uint32_t tck, Error *error);

/* Marks the first job after a switch as strays, if its TCK has no configuration. */
void engine_mark_strays(Engine *engine, Job *job);

/* Stops the streams, and drops the configuration. */
void engine_release(Engine *engine);

/* The same for streams that cannot be stopped: nothing is freed. */
void engine_abandon(Engine *engine);

/* A new object with the keys of a replay's summary, counted since the daemon started. */
json_t *engine_summary(const Engine *engine);
