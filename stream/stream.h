/* A stream is a queue on a device (device.h) and a pool of its memory. It cuts a batch into slices,
 * takes each through the sequence, and decides its events. Only the thread that opened it may use
 * it. */
#pragma once

#include "stream/device.h"
#include "stream/events.h"
#include "stream/gather/shape.h"
#include "stream/step.h"

typedef struct {
  const Sequence *sequence;
  const ConditionSet *conditions; /* to put on the device at once; may be NULL */
  const bool *wanted;  /* for each table, whether to bring it to the host; NULL for none */
  const Shape *shapes; /* for each table, what to fetch of its accepted candidates; may be NULL */
  bool every_event;    /* reconstruct even the events that no line needs */

  bool unproven; /* skip a card's proof, for a caller that makes its own comparison */

  /* If given, it is told once why a card has failed its proof, and the CPU does that card's work.
   */
  void (*on_refusal)(const char *why);

  /* None of these changes a result. */
  size_t pool_size;      /* 0 for the back end's default */
  uint64_t slice_events; /* on a CPU; likewise */
  bool specialise;       /* compile the kernels anew, if there is a compiler */
  int *block_percent;    /* as for specialise_kernels() */
} StreamOptions;

/* `name` and `device` are as for backend_open(). */
Stream *stream_open(const StreamOptions *options, const char *name, int device, Error *error);

/* Another stream on the same device, with the same options. Any thread may call it. */
Stream *stream_open_beside(const Stream *other, Error *error);

/* Takes NULL. */
void stream_close(Stream *stream);

/* The CPU's, once that has taken over from the stream's card. */
const Backend *stream_backend(const Stream *stream);

/* Why the stream runs the built kernels in spite of `specialise`; else empty. */
const char *stream_not_specialised(const Stream *stream);

/* Is told the name of each phase of the work as it begins, and NULL when the last one ends. */
typedef struct {
  void (*mark)(void *context, const char *phase); /* NULL if nobody listens */
  void *context;
} Tracer;

static inline UNUSED void trace_phase(Tracer tracer, const char *phase) {
  if (tracer.mark) tracer.mark(tracer.context, phase);
}

/* What running adds to. The caller provides the arrays. */
typedef struct {
  uint64_t splits;
  uint64_t reruns; /* of slices that had a table too small */
  Requests requests;
  size_t peak_pool;
  uint64_t *rows;         /* for each table */
  uint64_t *bins;         /* as stream/bins.h lays them out; may be NULL */
  double *seconds;        /* for each node; left alone on a GPU unless `profile` is set. The
                             selections of one launch get equal shares of its time, and an AND, OR
                             or NOT is quicker than a CPU's clock. */
  double *kernel_seconds; /* for each of all_kernels(), by a GPU's own clock, under `profile` */
  bool profile;           /* wait for the device after each node */
  Tracer tracer;
} StreamCounts;

/* Adds all but the arrays. */
void stream_counts_add(StreamCounts *sum, const StreamCounts *part);

typedef void ResultsHandler(const Results *results, void *context);

/* A batch, as a stream sees it. A slice goes from `prepare` to `handle` in one go, so that on a CPU
 * it stays in the cache. */
typedef struct {
  uint32_t n_events;
  /* Gives the sound ones of events [first, first + *count). It may end the slice sooner, by
   * lowering `count`. If it fails, so does the batch. */
  bool (*prepare)(void *context, uint32_t first, uint32_t *count, Events *events, Error *error);
  /* Is called for consecutive parts that cover those Events. */
  ResultsHandler *handle;
  void *context;
} Slices;

/* A slice that does not fit the pool is halved, and a lone event then runs in the reserve. Fails
 * only if `prepare`, the device, its proof or an algorithm does. */
bool stream_run(Stream *stream, const Slices *slices, StreamCounts *counts, Error *error);

/* The same for events that are ready. */
bool stream_run_events(Stream *stream, const Events *events, ResultsHandler *handle, void *context,
                       StreamCounts *counts, Error *error);
