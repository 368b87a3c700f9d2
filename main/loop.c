#include "main/loop.h"

#include "base/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* Past this many faults of the input, the rest are only counted. */
enum { MAX_NAMED_FAULTS = 1000 };

static void name_damage(const Job *job) {
  for (size_t at = 0; at < job->faults.size;) {
    const char *line = (const char *)job->faults.data + at;
    const size_t length = strcspn(line, "\n");
    complain("%.*s", (int)length, line);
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
  if (naming) name_damage(job);
  if (loop->sink && !loop->sink->write(loop->sink, job, error)) return false;
  tally_add(loop->tally, &job->tally, loop->trigger->sequence);
  if (naming && loop->tally->damage >= MAX_NAMED_FAULTS)
    complain("further faults of the input are counted, but not named");
  streams_retire(loop->streams);
  return true;
}

/* Sleeps until a job finishes or, if there is a job to fill, until the source has news. */
static bool wait_for_news(const Loop *loop, bool for_source, Error *error) {
  zmq_pollitem_t items[1 + MAX_SOURCE_ITEMS] = {
      {.fd = streams_descriptor(loop->streams), .events = ZMQ_POLLIN}};
  const int n_source_items = for_source ? loop->source->n_items : 0;
  memcpy(items + 1, loop->source->items, (size_t)n_source_items * sizeof *items);
  return zmq_poll(items, 1 + n_source_items, -1) >= 0 || errno == EINTR ||
         FAIL(error, "zmq_poll: %s", zmq_strerror(errno));
}

bool loop_run(const Loop *loop, Error *error) {
  const double start = clock_seconds();
  SourceState state = SOURCE_WAITING;
  bool ok = true;
  while (ok && !(state == SOURCE_ENDED && streams_idle(loop->streams))) {
    const Job *finished = streams_finished_job(loop->streams);
    if (finished) {
      ok = retire(loop, finished, error);
      if (loop->progress_bar) draw_progress(loop, clock_seconds() - start);
      continue;
    }
    Job *job = state == SOURCE_ENDED ? NULL : streams_free_job(loop->streams);
    if (job) state = loop->source->next(loop->source, job);
    if (job && state == SOURCE_FILLED)
      streams_submit(loop->streams);
    else if (!job || state == SOURCE_WAITING)
      ok = wait_for_news(loop, job != NULL, error);
  }
  if (loop->progress_bar) clear_progress();
  return ok;
}
