/* Runs one algorithm by itself, on tables in host memory, for tools that have no raw events. */
#pragma once

#include "stream/backend/backend.h"

/* A table on the host, with zeroed offsets and cells. `table` points to a struct of that type. */
void host_table_open(void *table, const TableType *type, uint32_t n_events, uint32_t rows);

/* Also takes a table that is all zero. */
void host_table_close(void *table);

/* What one parameter of the algorithm is set to. */
typedef struct {
  const char *name;
  const TableType *type; /* of a table; NULL for a property */
  void *table;           /* an input; or an output, which the caller then closes */
  double number;
} Binding;

/* `bindings` ends with {0}, and has every input and output. Properties that it leaves out keep
 * their defaults. The algorithm may read no banks, conditions or constants. The pool grows until
 * the work fits, and flags on events are not reported. */
bool apply_algorithm(Backend *backend, const char *name, const Binding *bindings, uint32_t n_events,
                     Error *error);
