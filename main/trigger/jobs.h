/* A trigger's streams, and the jobs that are under way on them. Jobs come back in the order in
 * which they went in. All functions are for the thread of the event loop. */
#pragma once

#include "main/trigger/job.h"

typedef struct {
  const Trigger *trigger;
  Streams *streams;
  Job *filling;         /* by the source */
  Job *oldest, *newest; /* under way, or finished and not yet retired */
  size_t count, max_count;
  size_t waiting_bytes; /* in the output of the finished ones */
  Job *spare;           /* the last retired first, since its memory is warm */
  size_t n_spare;
  Workspace *workspaces, *free_workspaces;
  size_t n_workspaces;
} Jobs;

/* Starts the streams. */
Jobs *jobs_start(const Trigger *trigger, Error *error);

/* Drops the jobs that no stream has begun. Takes NULL. */
void jobs_stop(Jobs *jobs);

/* The job to fill next, or NULL if enough are under way; and handing it over once filled. */
Job *jobs_next_free(Jobs *jobs);
void jobs_submit(Jobs *jobs);

/* The oldest job if it is finished, else NULL; and freeing it once its output is written. */
Job *jobs_finished(Jobs *jobs);
void jobs_retire(Jobs *jobs);

/* Under --validate, and while no job is under way: a new checker with all that was checked. */
Checker *jobs_checks(const Jobs *jobs);
