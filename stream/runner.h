/* Takes events through a sequence on one back end. Each stream has its own runner. */
#pragma once

#include "stream/backend/backend.h"
#include "stream/gather/gather.h"
#include "stream/step.h"

typedef struct Runner Runner;

/* For a lone event that does not fit the pool. Events within the algorithms' limits need far less,
 * so whether an event is processed does not depend on the pool's size. */
#define RESERVE_SIZE ((size_t)256 << 20)

/* In host memory. The arrays have an entry for each event. */
typedef struct {
  uint32_t n_events;
  const Odin *odin;
  const uint32_t *flags;
  RawBanks raw[RAW_KINDS]; /* those that the sequence reads */
} Events;

/* What the sequence made of events [first, first + n_events), in host memory. The arrays and
 * tables number those events from 0. */
typedef struct Results {
  uint32_t first, n_events;
  const Odin *odin;
  const uint32_t *flags;
  const Table *tables;        /* as Sequence.tables; only the wanted ones are filled */
  const Gathered *candidates; /* of the lines that accept, as RunnerOptions.shapes says */
} Results;

typedef void ResultsHandler(const Results *results, void *context);

typedef struct {
  size_t pool_size;    /* 0 for the back end's default */
  const bool *wanted;  /* for each table, whether to bring it to the host; NULL for none. Those
                          that lines accept always are. */
  const Shape *shapes; /* for each table, what to fetch of its accepted candidates; may be NULL */
  bool every_event;    /* reconstruct even the events that no line needs */
  const Specialised *specialised; /* NULL to run the built kernels */
} RunnerOptions;

/* A conditions table in host memory, which must outlive its use by the runner. */
typedef struct {
  const char *type;
  void *data;
  size_t size;
} Condition;

/* Is told the name of each phase of the work as it begins, and NULL when the last one ends. */
typedef struct {
  void (*mark)(void *context, const char *phase); /* NULL if nobody listens */
  void *context;
} Tracer;

static inline UNUSED void trace_phase(Tracer tracer, const char *phase) {
  if (tracer.mark) tracer.mark(tracer.context, phase);
}

/* What runner_run() adds to. The caller provides the arrays. */
typedef struct {
  uint64_t splits;
  uint64_t reruns; /* of batches that did not fit their forecast */
  Requests requests;
  size_t peak_pool;
  uint64_t *rows;         /* for each table */
  uint64_t *bins;         /* as stream/bins.h lays them out; may be NULL */
  double *seconds;        /* for each node; left alone on a GPU unless `profile` is set. The
                             selections of one launch get equal shares of its time. */
  double *kernel_seconds; /* for each of all_kernels(), by a GPU's own clock, under `profile` */
  bool profile;           /* wait for the device after each node */
  Tracer tracer;
} RunnerCounts;

/* Adds all but the arrays. */
void runner_counts_add(RunnerCounts *sum, const RunnerCounts *part);

Runner *runner_create(const Sequence *sequence, Backend *backend, RunnerOptions options,
                      Error *error);
void runner_destroy(Runner *runner);

/* Must come before runner_run(), with every table that the sequence names. */
bool runner_set_conditions(Runner *runner, const Condition *conditions, size_t count, Error *error);

/* Calls `handle` for consecutive parts that cover all events. A part that does not fit the pool is
 * halved; a lone event then runs in the reserve. Fails only if the device or an algorithm does. */
bool runner_run(Runner *runner, const Events *events, ResultsHandler *handle, void *context,
                RunnerCounts *counts, Error *error);
