/* How many rows each table gets on a GPU, so that the host can queue a whole batch without waiting
 * for a count. A kernel that finds a table too small reports the need and stops the batch, which
 * is run again. So results never depend on a capacity.
 *
 * Capacities seldom change, and batches of one size therefore make the very same launches. */
#pragma once

#include "stream/algorithm.h"

/* A total is a number that needs room. A table has two: when it gets its rows, and when it is
 * compacted. After those of the tables comes that of the candidates' words. Kernels count all
 * these; the host counts the last ones, which are the bytes of the parts of each kind's banks. */
typedef enum { TOTAL_GIVEN, TOTAL_KEPT, TOTALS_PER_TABLE } TotalKind;
typedef enum { BANKS_HEAD, BANKS_BODY, BANKS_SPANS, BANKS_PARTS } BanksPart;
enum { NO_TOTAL = -1 };

/* What an event needs on average, at the least, for a total to be as it was seen. */
typedef struct {
  double planned;
  double latest, highest; /* of the slices that fitted: the last, and any since the last review */
} Demand;

typedef struct {
  size_t n_counted;    /* the totals that kernels count */
  uint32_t *on_device; /* those, in the present attempt */
  uint32_t *totals;    /* all, once the attempt has been waited for */
  int *total_of;       /* for each table, the total that is its number of rows */
  Demand *demands;
  uint32_t unreviewed; /* slices */
} Capacities;

Capacities capacities_create(size_t n_tables);
void capacities_free(Capacities *capacities);

static inline UNUSED int total_of_candidates(const Capacities *capacities) {
  return (int)capacities->n_counted - 1;
}

uint32_t capacity_for(const Capacities *capacities, int total, uint32_t n_events);

/* Room for `size` bytes of one part of a kind's banks: see stream/banks/upload.c. */
uint32_t capacity_for_banks(Capacities *capacities, RawKind kind, BanksPart part, uint32_t size,
                            uint32_t n_events);

/* Plans for slices of `n_events` that need so much of each counted total for each event. */
void capacities_expect(Capacities *capacities, const double *per_event, uint32_t n_events);

/* After an attempt in which `total` did not fit. Returns false if its count has overflowed. */
bool capacities_grow(Capacities *capacities, int total, uint32_t n_events);

/* After one that fitted. Every so often it trims what no slice has needed. */
void capacities_note(Capacities *capacities, uint32_t n_events);

/* After one that ran out of memory: keeps no more than the last slice needed. */
void capacities_shrink(Capacities *capacities);

/* Starts from nothing, so that a lone event gets no room for the sake of others. */
void capacities_forget(Capacities *capacities);
