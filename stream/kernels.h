/* The launches of the stream's own kernels. Each works on the events of the step. */
#pragma once

#include "stream/algorithm.h"

/* Makes `offsets` of a table's counts, in one block. */
void launch_scan(Step *step, const Table *table, uint32_t *offsets, uint32_t *total);

/* Makes a table's offsets of its capacities, and zeroes its counts. */
void launch_reserve(Step *step, const Table *table, const Table *basis, Capacity capacity,
                    uint32_t *total);

/* Moves each event's first rows to a table that has its offsets. */
void launch_compaction(Step *step, const Table *to, const Table *from, const TableType *type);

/* Makes the offsets of `to` of the counts of `from`, and sets the total of that number. It fails if
 * that is above `to->rows`. With a type, it also compacts one into the other. `sums` has a word for
 * each event, and is needed only by a table with groups. */
void launch_placing(Step *step, const Table *to, const Table *from, const TableType *type,
                    uint32_t *sums, int total);

enum { MAX_COMBINATIONS = 16 };

typedef struct {
  ListOperator how;
  uint32_t unused;       /* in place of padding: see Launch */
  const uint8_t *events; /* those to do it for; NULL for all */
  const uint8_t *first, *second;
  uint8_t *result;
} Combination;

/* One after another, so that each may read the results before it. */
void launch_combinations(Step *step, const Combination *combinations, uint32_t count);
