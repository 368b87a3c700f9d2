#include "main/daemon/engine.h"

#include "base/files.h"
#include "main/trigger/stamps.h"
#include "main/trigger/summary.h"

#include <stdio.h>
#include <stdlib.h>

/* Takes the sequence over, which is NULL if it could not be loaded. */
static Setup *setup_of(const Engine *engine, Sequence *sequence, const char *name, Error *error) {
  if (!sequence) return NULL;
  Setup *setup = allocate(1, sizeof *setup);
  TriggerOptions options = engine->options;
  options.sequence = setup->name = copy_string(name);
  if (trigger_open_loaded(&setup->trigger, &options, sequence, error)) return setup;
  setup_close(setup);
  return NULL;
}

Setup *setup_open(const Engine *engine, const json_t *request, Error *error) {
  const char *name = json_text_at(request, "sequence");
  return setup_of(engine, sequence_load_requested(engine->baseline, request, error),
                  name ? name : engine->options.sequence, error);
}

void setup_close(Setup *setup) {
  if (!setup) return;
  trigger_close(&setup->trigger);
  free(setup->name);
  free(setup);
}

const Trigger *engine_trigger(const Engine *engine) {
  return &(engine->stored ? engine->stored : engine->configured)->trigger;
}

static bool is_running_count(const char *key) {
  return strcmp(key, "config_id") != 0 && strcmp(key, "streams") != 0 &&
         strcmp(key, "peak_pool_bytes") != 0;
}

/* Counts go by name, so a line keeps its total through a change of configuration. */
static void add_counts(json_t *sum, json_t *earlier) {
  const char *key;
  json_t *value;
  json_object_foreach(earlier, key, value) {
    json_t *total = json_object_get(sum, key);
    if (!total)
      json_object_set_new(sum, key, json_deep_copy(value));
    else if (json_is_object(value))
      add_counts(total, value);
    else if (json_is_integer(value) && is_running_count(key))
      json_integer_set(total, json_integer_value(total) + json_integer_value(value));
  }
}

json_t *engine_summary(const Engine *engine) {
  json_t *summary =
      engine->jobs
          ? summary_json(&(Summary){engine_trigger(engine), engine->jobs, &engine->tally, 0, NULL})
          : json_object();
  add_counts(summary, engine->earlier);
  return summary;
}

static void close_books(Engine *engine) {
  json_t *summary = engine_summary(engine);
  json_decref(engine->earlier);
  engine->earlier = summary;
  warn_of_foreign_geometry(&engine->tally.foreign, &engine->tally.own);
  tally_free(&engine->tally);
  engine->tally = (Tally){0};
}

static void stop_streams(Engine *engine) {
  close_books(engine);
  jobs_stop(engine->jobs);
  engine->jobs = NULL;
  setup_close(engine->stored);
  engine->stored = NULL;
}

static bool start_streams(Engine *engine, Error *error) {
  engine->tally = tally_create(engine_trigger(engine)->sequence);
  engine->jobs = jobs_start(engine_trigger(engine), error);
  return engine->jobs != NULL;
}

void engine_release(Engine *engine) {
  stop_streams(engine);
  setup_close(engine->configured);
  engine->configured = NULL;
}

void engine_abandon(Engine *engine) {
  close_books(engine);
  engine->jobs = NULL;
  engine->configured = engine->stored = NULL;
}

void engine_adopt(Engine *engine, Setup *setup, Jobs *jobs) {
  engine->configured = setup;
  engine->stray_tck = 0;
  engine->jobs = jobs;
  engine->tally = tally_create(setup->trigger.sequence);
}

bool engine_configure(Engine *engine, Setup *setup, Error *error) {
  engine_adopt(engine, setup, jobs_start(&setup->trigger, error));
  return engine->jobs != NULL;
}

static bool means_configured(const Engine *engine, uint32_t tck) {
  const Sequence *sequence = engine->configured->trigger.sequence;
  return !engine->stored_folder || !tck || tck == sequence->id || tck == sequence_tck(sequence);
}

bool engine_suits(const Engine *engine, uint32_t tck) {
  if (engine->stored) return tck == engine->stored_tck;
  return means_configured(engine, tck) || tck == engine->stray_tck;
}

/* A stored configuration is complete, so --set does not apply to it. Its TCK is its name. */
static Setup *open_stored(const Engine *engine, uint32_t tck, Error *error) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s/0x%08x.yaml", engine->stored_folder, tck);
  char setting[sizeof "tck=0x12345678"];
  snprintf(setting, sizeof setting, "tck=0x%08x", tck);
  Sequence *sequence = sequence_load(path.text, (const char *[]){setting}, 1, error);
  Setup *setup = setup_of(engine, sequence, path.text, error);
  if (!setup) error_prefix(error, "no configuration for TCK 0x%08x", tck);
  return setup;
}

bool engine_switch(Engine *engine, uint32_t tck, Error *error) {
  Setup *stored = NULL;
  if (!means_configured(engine, tck) && !(stored = open_stored(engine, tck, &engine->stray_cause)))
    engine->stray_tck = tck;
  if (!stored && !engine->stored) return true;
  stop_streams(engine);
  engine->stored = stored;
  engine->stored_tck = tck;
  return start_streams(engine, error);
}

void engine_mark_strays(Engine *engine, Job *job) {
  if (engine->stray_tck && engine->stray_tck == batch_tck(job->batch)) {
    job->unjudged = FLAG_NO_CONFIGURATION;
    job->cause = engine->stray_cause;
    error_prefix(&job->cause, "run %u", batch_run(job->batch));
  }
  engine->stray_tck = 0;
}
