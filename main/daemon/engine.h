/* A daemon's trigger and streams, which come and go with its configuration, and the counts that
 * outlast them. */
#pragma once

#include "main/streams.h"

/* A configuration that has been loaded and checked. */
typedef struct {
  Trigger trigger;
  json_t *request; /* holds the texts of the trigger's options */
  const char **overrides;
} Setup;

/* A request may have a "sequence" in place of that of the options, and a list "set" to add to
 * theirs. It may be NULL. */
Setup *setup_open(const TriggerOptions *options, json_t *request, Error *error);
void setup_close(Setup *setup);

typedef struct {
  TriggerOptions options;
  const char *stored_folder; /* of configurations by TCK; may be NULL */

  Setup *configured; /* by the operator */
  Setup *stored;     /* the one that `stored_tck` has put in its place; else NULL */
  uint32_t stored_tck;
  Streams *streams; /* NULL if there is no configuration */
  Tally tally;      /* since these streams started */
  json_t *earlier;  /* the summary of all before */
} Engine;

/* Takes the setup over, and starts streams for it in place of the present ones. */
bool engine_configure(Engine *engine, Setup *setup, Error *error);

/* The one that the streams run. */
const Trigger *engine_trigger(const Engine *engine);

/* Whether the streams run what ODIN asks for; and making them do so, while they are idle. */
bool engine_suits(const Engine *engine, uint32_t tck);
bool engine_switch(Engine *engine, uint32_t tck, Error *error);

/* Stops the streams, and drops the configuration. */
void engine_release(Engine *engine);

/* The same for streams that cannot be stopped: nothing is freed. */
void engine_abandon(Engine *engine);

/* A new object with the keys of a replay's summary, counted since the daemon started. */
json_t *engine_summary(const Engine *engine);
