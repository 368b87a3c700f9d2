/* The stream's side of a host step. Algorithms see only stream/algorithm.h. */
#pragma once

#include "stream/forecast.h"
#include "stream/kernels.h"
#include "stream/pool.h"
#include "stream/specialise/specialise.h"

typedef enum { STEP_OK, STEP_OUT_OF_MEMORY, STEP_FAILED } StepStatus;

/* What the host has asked of the device. */
typedef struct {
  uint64_t waits, launches, fills;
} Requests;

enum { MAX_HELD_ARGS_SIZE = 4096 };

/* On a CPU, the first launch after a table has got its rows waits for the next call. If that
 * compacts the table, the kernel writes each event's rows straight behind the last one's. */
typedef struct {
  const Kernel *kernel; /* NULL if none is held */
  const void *output;   /* that table, in the step's arguments */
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
  StepStatus status;
  Error *error;
  Forecast *forecast; /* NULL on a CPU */
  bool uses_forecast;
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

/* Launches what has been held back. It must come before any table is read or freed. */
void step_flush(Step *step);

/* In place of step_flush(), if the held launch is the one that writes `output`: runs it so that no
 * rows lie between events, and gives `tight` its offsets and rows. Returns whether it did. */
bool step_launch_packed(Step *step, const void *output, const TableType *type, Table *tight);

/* Says that the host has relied on a table's `rows`, which are not exact under a forecast. */
void step_needs_exact_rows(Step *step);

/* A copy in the pool of bytes on the host. */
void *step_upload(Step *step, const void *data, size_t size);

/* Waits for the device and learns whether a kernel ran out of memory. Returns the latest total. */
uint32_t step_wait(Step *step);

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
