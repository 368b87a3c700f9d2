/* A thread for each stream, on one back end or several. They take jobs from one queue, and give
 * them back as they finish. All functions are for the one thread that hands out the jobs. */
#pragma once

#include "stream/stream.h"

typedef struct Streams Streams;

enum { MAX_DEVICES = 64 };

typedef struct {
  StreamOptions stream;
  const char *backends; /* with commas between them */
  int devices[MAX_DEVICES];
  size_t n_devices;
  uint64_t count; /* of each back end; 0 to suit it */
  /* Is shown the first stream of each back end, and may refuse it. */
  bool (*admit)(const Stream *stream, const void *context, Error *error);
  const void *context;
} StreamsOptions;

/* A job, as the streams see it. It is the first member of its owner's struct. */
typedef struct Task {
  void (*run)(struct Task *task, Stream *stream);
  struct Task *next;
} Task;

/* Returns once every stream has its device, its pool and its conditions. */
Streams *streams_start(const StreamsOptions *options, Error *error);

/* Drops the tasks that no stream has begun. Takes NULL. */
void streams_stop(Streams *streams);

/* How many threads to start on the CPU, unless the user says. */
size_t usable_cores(void);

/* Likewise on the GPUs of the options, of which this back end has the first. */
size_t streams_for_cards(const StreamsOptions *options, const Backend *backend);

size_t streams_count(const Streams *streams);

/* The back ends in use, such as "cuda,cpu-avx512". */
const char *streams_name(const Streams *streams);

/* The first stream's. */
const Backend *streams_backend(const Streams *streams);

void streams_submit(Streams *streams, Task *task);

/* The tasks that have finished since the last call, as a list in no particular order. */
Task *streams_collect(Streams *streams);

/* Becomes readable when a task finishes, until streams_collect() is called. */
int streams_descriptor(const Streams *streams);

/* The number, from 1, of a stream that has been at one task for longer than this; else 0. */
size_t streams_stuck(Streams *streams, double seconds);
