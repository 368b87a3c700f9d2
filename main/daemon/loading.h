/* The slow parts of `check` and `configure`. They are done one at a time in a thread of their own,
 * so that events flow and signals are heard meanwhile. */
#pragma once

#include "main/daemon/engine.h"
#include "zmq/control.h"

#include <pthread.h>

enum { MAX_LOADINGS = 16 };

typedef struct {
  Address asker;
  char *request;   /* as text, which can be far smaller than its tree */
  bool configures; /* else it only checks */

  Setup *setup; /* from the first step; NULL if that has failed */
  Jobs *jobs;   /* from the second, which only `configure` takes; likewise */
  bool starts_streams;
  Error error;
} Loading;

typedef struct {
  const Engine *engine;        /* of which the thread reads only the options and the baseline */
  Loading queue[MAX_LOADINGS]; /* the first is in work */
  size_t count;
  pthread_t thread;
  bool busy;
  int finished_event; /* becomes readable at the end of a step */
} Loader;

/* Call loader_close() even if it fails. A step cannot be stopped, so if the loader is still `busy`
 * after that, the process must end without freeing the engine's options or baseline. */
bool loader_open(Loader *loader, const Engine *engine, Error *error);
void loader_close(Loader *loader);

/* Queues a request for its first step. */
bool loader_add(Loader *loader, const Request *request, bool configures, Error *error);

bool loader_is_configuring(const Loader *loader);

/* The oldest loading if it has finished a step, else NULL. Follow it with one of the next two. */
Loading *loader_finished(Loader *loader);
void loader_start_streams(Loader *loader);
void loader_retire(Loader *loader); /* frees the setup and the streams, unless they were taken */
