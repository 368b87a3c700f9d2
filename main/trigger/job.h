/* One batch on its way through a stream, with all that comes of it. Jobs are reused. */
#pragma once

#include "host/io/index.h"
#include "main/output/assembly.h"
#include "main/output/dump/dump.h"
#include "main/output/tuple.h"
#include "main/output/validation.h"
#include "main/record/counts.h"
#include "main/trigger/geometry_check.h"
#include "main/trigger/tally.h"

typedef struct {
  /* From the source: it fills `batch`, or points it at one that it keeps. The stream is the last to
   * read it. */
  Batch *batch;
  bool profile;
  Tracer tracer;
  void *origin; /* for its own use */

  /* From the event loop. */
  bool has_run;
  uint32_t run;
  const Conditions *conditions;
  bool checks_geometry;

  /* From either, if the events are strays: one of STRAY_FLAGS, and why. */
  uint32_t unjudged;
  Error cause;

  /* From the stream. */
  Buffer records;       /* the accepted and the flagged events, as MDF */
  Buffer faults;        /* a text, with its NUL, for each fault of the input */
  Buffer error_sources; /* a uint16_t source ID for each error bank */
  DumpText *dump;
  TupleText *tuples;
  Tally tally;
  RunList runs;
  GeometryCheck geometry_check;
  bool failed; /* on the device, or in an algorithm */
  bool misfit; /* the events contradict the options */
  Error error;
} Job;

void job_open(Job *job, const Trigger *trigger);
void job_close(Job *job);

/* A stream's means to run jobs. It is opened, used and closed by one thread. */
typedef struct {
  const Trigger *trigger;
  Backend *backend;
  Specialised *specialised;
  Error notice; /* why --specialise had no effect; empty if it had */
  Runner *runner;
  const Conditions *conditions; /* those on the device */
  uint64_t conditions_serial;
  BankIndex index;
  uint8_t *candidates; /* one event's, for each line */
  Assembler assembler;
  Validation validation;
  Checker *checker; /* of all the stream's events, under --validate */
} Worker;

/* Call worker_close() even if it fails. */
bool worker_open(Worker *worker, const Trigger *trigger, const char *backend, int device,
                 Error *error);
void worker_close(Worker *worker);

/* Indexes, reconstructs and decides the job's events, and builds its output. */
void worker_run(Worker *worker, Job *job);

/* The indexed events, as a runner takes them: without the sources that the sequence masks. */
Events indexed_events(BankIndex *index, const Sequence *sequence);
