#include "main/loop.h"

#include "base/clock.h"
#include "main/runs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* Past this many faults of the input, the rest are only counted. */
enum { MAX_NAMED_FAULTS = 1000 };

static void say(const Loop *loop, const char *text, size_t length) {
  (loop->timed_messages ? log_line : complain)("%.*s", (int)length, text);
}

static void name_damage(const Loop *loop, const Job *job) {
  for (size_t at = 0; at < job->faults.size;) {
    const char *line = (const char *)job->faults.data + at;
    const size_t length = strcspn(line, "\n");
    say(loop, line, length);
    at += length + 1;
  }
}

static void draw_progress(const Loop *loop, double seconds) {
  const double share = loop->source->progress ? loop->source->progress(loop->source) : -1;
  show_progress(share, loop->tally->events_in, seconds);
}

static bool retire(const Loop *loop, const Job *job, Error *error) {
  if (job->failed) {
    *error = job->error;
    return false;
  }
  const bool naming = !loop->quiet && loop->tally->damage < MAX_NAMED_FAULTS;
  if (naming) name_damage(loop, job);
  if (loop->sink && !loop->sink->write(loop->sink, job, error)) return false;
  tally_add(loop->tally, &job->tally, loop->trigger->sequence);
  static const char enough[] = "further faults of the input are counted, but not named";
  if (naming && loop->tally->damage >= MAX_NAMED_FAULTS) say(loop, enough, sizeof enough);
  const char *warning = NULL;
  const bool monitored =
      !loop->monitor || monitor_add(loop->monitor, loop->trigger, job, &warning, error);
  if (warning) (loop->timed_messages ? log_line : complain)("warning: %s", warning);
  streams_retire(loop->streams);
  return monitored;
}

bool loop_wait(const Source *source, const Streams *streams, Error *error) {
  zmq_pollitem_t items[1 + MAX_SOURCE_ITEMS];
  items[0] =
      (zmq_pollitem_t){.fd = streams ? streams_descriptor(streams) : -1, .events = ZMQ_POLLIN};
  memcpy(items + 1, source->items, (size_t)source->n_items * sizeof *items);
  return zmq_poll(items, 1 + source->n_items, source->serve ? SERVE_INTERVAL_MS : -1) >= 0 ||
         errno == EINTR || FAIL(error, "zmq_poll: %s", zmq_strerror(errno));
}

static Job *fill_job(const Loop *loop, SourceState *state) {
  Job *job = *state == SOURCE_ENDED ? NULL : streams_free_job(loop->streams);
  if (job) *state = loop->source->next(loop->source, job);
  if (!job || *state != SOURCE_FILLED) return NULL;
  job->run = batch_run(job->batch);
  return job;
}

/* A new run waits until the old one has finished on its own conditions. */
static bool may_submit(const Loop *loop, const Job *job) {
  return runs_find(loop->trigger, job->run) || streams_idle(loop->streams);
}

static bool submit(const Loop *loop, Job *job, Error *error) {
  job->conditions = runs_find(loop->trigger, job->run);
  if (!job->conditions) job->conditions = runs_load(loop->trigger, job->run, error);
  if (job->conditions) streams_submit(loop->streams);
  return job->conditions != NULL;
}

bool loop_run(const Loop *loop, Error *error) {
  const double start = clock_seconds();
  Source *source = loop->source;
  SourceState state = SOURCE_WAITING;
  Job *filled = NULL;
  bool ok = true;
  while (ok && (ok = !source->serve || source->serve(source, error))) {
    const Job *finished = streams_finished_job(loop->streams);
    if (finished) {
      ok = retire(loop, finished, error);
      if (loop->progress_bar) draw_progress(loop, clock_seconds() - start);
      continue;
    }
    if (!filled) filled = fill_job(loop, &state);
    if (state == SOURCE_ENDED && streams_idle(loop->streams)) break;
    if (filled && may_submit(loop, filled)) {
      ok = submit(loop, filled, error);
      filled = NULL;
    } else {
      ok = loop_wait(source, loop->streams, error);
    }
  }
  if (loop->progress_bar) clear_progress();
  return ok;
}
