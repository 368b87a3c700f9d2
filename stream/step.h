/* The stream's side of a host step. Algorithms see only stream/algorithm.h. */
#pragma once

#include "stream/pool.h"
#include "stream/specialise/specialise.h"

typedef enum { STEP_OK, STEP_OUT_OF_MEMORY, STEP_FAILED } StepStatus;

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
  uint32_t waits;
};

/* Memory from the pool; NULL once the step has failed. */
void *step_take(Step *step, size_t size);

/* A copy in the pool of bytes on the host. */
void *step_upload(Step *step, const void *data, size_t size);

/* Waits for the device and learns whether a kernel ran out of memory. Returns the latest total. */
uint32_t step_wait(Step *step);

/* Gives a table no rows in any event. */
void step_empty_table(Step *step, Table *table, const TableType *type);

void step_release_table(Step *step, const Table *table);

/* The bytes of a table's struct, which holds only its own columns. */
size_t table_struct_size(const TableType *type);

bool same_table_layout(const TableType *a, const TableType *b);

/* Points the columns into one buffer, and returns its size. `memory` may be NULL. */
size_t table_lay_out(Table *table, const TableType *type, uint8_t *memory);

/* The stream's own kernels, in kernels.c. Each works on the events of the step. */
void launch_scan(Step *step, const uint32_t *counts, uint32_t *offsets, uint32_t n);
void launch_capacities(Step *step, const Table *table, const Table *basis, Capacity capacity);
void launch_compaction(Step *step, const Table *to, const Table *from, const TableType *type);
