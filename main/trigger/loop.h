/* The one event loop. Commands differ only in the source and the sink that they plug into it. */
#pragma once

#include "main/alarms/watch.h"
#include "main/trigger/histograms.h"
#include "main/trigger/jobs.h"
#include "main/trigger/strays.h"

#include <zmq.h>

typedef enum { SOURCE_FILLED, SOURCE_WAITING, SOURCE_ENDED } SourceState;

enum { SERVE_INTERVAL_MS = 100, MAX_SOURCE_ITEMS = 256 };

typedef struct Source Source;
struct Source {
  /* Fills a job if it can. After SOURCE_WAITING the loop polls `items` and asks again. */
  SourceState (*next)(Source *source, Job *job);
  /* The share of the input handed over, from 0 to 1; negative if unknown. May be NULL. */
  double (*progress)(const Source *source);
  /* Does what needs no job: answers sockets, keeps timers, renews `items`. It is called at every
   * turn, and at least every SERVE_INTERVAL_MS. A failure ends the loop. May be NULL. */
  bool (*serve)(Source *source, Error *error);
  zmq_pollitem_t items[MAX_SOURCE_ITEMS];
  int n_items;
};

typedef struct Sink Sink;
struct Sink {
  /* Takes the finished jobs, in input order. */
  bool (*write)(Sink *sink, const Job *job, Error *error);
};

typedef struct {
  const Trigger *trigger;
  Jobs *jobs;
  Source *source;
  Sink *sink; /* NULL drops the output */
  Tally *tally;
  bool progress_bar, quiet; /* a quiet loop counts damage without naming it */
  bool timed_messages;
  Monitor *monitor; /* may be NULL */
  Watch *watch;     /* may be NULL */
  Strays *strays;   /* may be NULL without --conditions and --configurations */
} Loop;

/* Runs until the source has ended and all its jobs are written. Fails if a device, the source or
 * the sink does, if the events do not fit the geometry, or if too many are strays. */
bool loop_run(const Loop *loop, Error *error);

/* Sleeps until a job finishes or the source is due. `jobs` may be NULL. */
bool loop_wait(const Source *source, const Jobs *jobs, Error *error);
