/* N threads that take jobs from one queue. Jobs come back in the order that they went in.
 * All functions are for the thread of the event loop. */
#pragma once

#include "main/trigger/job.h"

typedef struct Streams Streams;

/* Returns once every stream has its device, its pool and its conditions. */
Streams *streams_start(const Trigger *trigger, Error *error);

/* Drops the jobs that no stream has begun. Takes NULL. */
void streams_stop(Streams *streams);

/* How many threads to start on the CPU, unless the user says. */
size_t usable_cores(void);

/* Likewise on the trigger's GPUs, of which this back end has the first. */
size_t streams_for_cards(const Trigger *trigger, const Backend *backend);

size_t streams_count(const Streams *streams);

/* The back ends in use, such as "cuda,cpu-avx512". */
const char *streams_name(const Streams *streams);

/* The first stream's. */
const Backend *streams_backend(const Streams *streams);

/* The job to fill next, or NULL if all are under way; and handing it over once filled. */
Job *streams_free_job(Streams *streams);
void streams_submit(Streams *streams);

/* The oldest job if it is finished, else NULL; and freeing it once its output is written. */
Job *streams_finished_job(Streams *streams);
void streams_retire(Streams *streams);

bool streams_idle(const Streams *streams);

/* The number, from 1, of a stream that has been at one job for longer than this; else 0. */
size_t streams_stuck(Streams *streams, double seconds);

/* Becomes readable when a job finishes, until streams_finished_job() is called. */
int streams_descriptor(const Streams *streams);

/* Under --validate, and while idle: adds what all streams have checked. */
void streams_add_checks(const Streams *streams, Checker *sum);
