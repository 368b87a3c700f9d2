/* The stream's side of a host step. Algorithms see only stream/algorithm.h. */
#pragma once

#include "stream/capacities.h"
#include "stream/kernels.h"
#include "stream/pool.h"
#include "stream/ports.h"
#include "stream/specialise/specialise.h"

typedef enum {
  STEP_OK,
  STEP_TOO_FEW_ROWS, /* a table's capacity was too small, and has been raised */
  STEP_POOL_FULL,    /* of tables */
  STEP_SCRATCH_FULL, /* what the tables leave of the pool is too little for a kernel */
  STEP_FAILED,       /* no other attempt will do better */
} StepStatus;

static inline UNUSED bool lacks_memory(StepStatus status) {
  return status == STEP_POOL_FULL || status == STEP_SCRATCH_FULL;
}

/* Room for small buffers that start at 0, so that one fill serves them all. */
typedef struct {
  uint8_t *next;
  size_t left;
  size_t n_taken, taken_size; /* whether or not they fitted */
} ZeroedRoom;

/* What the host has asked of the device. */
typedef struct {
  uint64_t waits, launches, fills;
  uint64_t driver_calls; /* that all of these, and the copies, have taken */
} Requests;

enum { MAX_HELD_ARGS_SIZE = 4096 };

/* On a CPU, a chain waits for the next call, as does the first launch after a table has got its
 * rows. If that compacts the table, each event's rows are written straight behind the last one's.
 */
typedef struct {
  KernelChain chain;  /* with no links if nothing is held */
  void *memory;       /* which serves one event at a time, or NULL */
  const void *output; /* that table, in the step's arguments */
  _Alignas(max_align_t) uint8_t args[MAX_HELD_ARGS_SIZE];
} HeldLaunch;

struct Step {
  Backend *backend;
  Pool *pool;
  Launch launch;
  uint32_t *event_numbers; /* 0, 1, 2, ... on the device: the offsets of a row for each event */
  const Specialised *specialised; /* NULL to run the built kernels */
  const Node *node;
  uint8_t *args;
  Ports ports; /* of that node */
  StepStatus status;
  Error *error;
  Capacities *capacities;
  ZeroedRoom zeroed;
  Combination combinations[MAX_COMBINATIONS]; /* that are yet to be launched */
  uint32_t n_combinations;
  const void *unwritten; /* the first output to get rows since the algorithm's last launch */
  HeldLaunch held;
  Requests requests;
  int *bases; /* only in a rehearsal, which it is the result of: see stream/rehearsal.h */
};

/* Memory from the pool; NULL once the step has failed. */
void *step_take(Step *step, size_t size);

void step_zero(Step *step, void *device, size_t size);
void *step_take_and_zero(Step *step, size_t size);

/* Zeroed memory, from the room that step_open_zeroed() has made if it fits. */
void *step_take_zeroed(Step *step, size_t size);
void step_open_zeroed(Step *step, size_t size);

/* Launches now, with `n_items` 0 for a block an event. */
void step_launch_now(Step *step, ChainLink link, void *args, size_t size, uint32_t n_items);

/* Launches what has been held back. It must come before any table is read or freed. */
void step_flush(Step *step);

/* The part of step_flush() that is for `held`. */
void step_launch_held(Step *step);

/* In place of step_flush(), if the held launch is the one that writes `output`: runs it so that no
 * rows lie between events, and gives `tight` its offsets and rows. Returns whether it did. */
bool step_launch_packed(Step *step, const void *output, const TableType *type, Table *tight);

/* A copy in the pool of bytes on the host. */
void *step_upload(Step *step, const void *data, size_t size);

/* The same for bytes that stay as they are during the attempt, which a CPU reads in place. */
const void *step_show(Step *step, const void *data, size_t size);

/* Waits for the device, and learns the totals and whether a kernel ran out of room. */
void step_wait(Step *step);

/* The same at the end of work that is likely to come again, launch for launch. */
void step_finish(Step *step);

/* Only on a CPU, whose work is done at once: learns whether a kernel ran out of room. */
void step_check(Step *step);

/* Whether an event list on the device has no event, if that can be seen without a wait. */
bool step_is_known_empty(const Step *step, const uint8_t *list);

/* begin_counts() and allocate_rows(), for a table that is no algorithm's output. */
void step_begin_counts(Step *step, void *own, const TableType *type);
void step_allocate_rows(Step *step, void *own, const TableType *type, int total);

/* Gives a table no rows in any event. */
void step_empty_table(Step *step, Table *table, const TableType *type);

void step_release_table(Step *step, const Table *table);

/* The bytes of a table's struct, which holds only its own columns. */
static inline UNUSED size_t table_struct_size(const TableType *type) {
  return offsetof(Table, columns) + type->n_columns * sizeof(uint8_t *);
}

/* A copy of an algorithm's own struct, which is shorter. With no type, it has no columns. */
Table as_table(const void *own, const TableType *type);

bool same_table_layout(const TableType *a, const TableType *b);

/* Points the columns into one buffer, and returns its size. `memory` may be NULL. */
size_t table_lay_out(Table *table, const TableType *type, uint8_t *memory);
