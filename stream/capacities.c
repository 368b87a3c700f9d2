#include "stream/capacities.h"

#include "base/buffer.h"

#include <stdlib.h>

/* An event's hits and tracks vary by half their mean, and its pairs by the whole. So the total of n
 * events may well be LUCK times the root of n above its mean, and room is left for MARGIN times
 * that root: at 1000 events, 9% more than was seen. */
enum { LUCK = 2, MARGIN = 5 };

/* These cover the rare tables, and the candidates, of which one event may have very many. */
enum { SPARE_ROWS = 256, SPARE_ROWS_PER_EVENT = 4, SPARE_WORDS_PER_EVENT = 256 };

enum { REVIEW_SLICES = 64 };
#define TRIM_BELOW 0.9
#define MOST_SHARED_GROWTH 1.5

static size_t count_totals(const Capacities *capacities) {
  return capacities->n_counted + (size_t)RAW_KINDS * BANKS_PARTS;
}

Capacities capacities_create(size_t n_tables) {
  Capacities made = {.n_counted = TOTALS_PER_TABLE * n_tables + 1,
                     .total_of = allocate(n_tables, sizeof(int))};
  made.totals = allocate(count_totals(&made), sizeof(uint32_t));
  made.demands = allocate(count_totals(&made), sizeof(Demand));
  for (size_t t = 0; t < n_tables; t++) made.total_of[t] = NO_TOTAL;
  return made;
}

void capacities_free(Capacities *capacities) {
  free(capacities->totals);
  free(capacities->total_of);
  free(capacities->demands);
}

static double demand_of(double total, double n_events) {
  return total / (n_events + LUCK * sqrt(n_events));
}

/* With its own number added, a capacity says which total it is for: see step_launch_flat(). */
uint32_t capacity_for(const Capacities *capacities, int total, uint32_t n_events) {
  const double n = n_events, planned = capacities->demands[total].planned * (n + MARGIN * sqrt(n));
  const int spare =
      total == total_of_candidates(capacities) ? SPARE_WORDS_PER_EVENT : SPARE_ROWS_PER_EVENT;
  return (uint32_t)fmin(planned + spare * n + SPARE_ROWS + total, INT32_MAX);
}

uint32_t capacity_for_banks(Capacities *capacities, RawKind kind, BanksPart part, uint32_t size,
                            uint32_t n_events) {
  const int total = (int)capacities->n_counted + (int)kind * BANKS_PARTS + (int)part;
  capacities->totals[total] = size;
  if (size > capacity_for(capacities, total, n_events))
    capacities->demands[total].planned = demand_of(size, n_events);
  return capacity_for(capacities, total, n_events);
}

void capacities_expect(Capacities *capacities, const double *per_event, uint32_t n_events) {
  for (size_t i = 0; i < capacities->n_counted; i++) {
    Demand *demand = &capacities->demands[i];
    demand->planned = demand->latest = demand_of(per_event[i] * n_events, n_events);
  }
}

/* Busier events have more of everything. So the totals that the attempt did not reach grow too,
 * lest each cost another one. */
bool capacities_grow(Capacities *capacities, int total, uint32_t n_events) {
  if (capacities->totals[total] <= capacity_for(capacities, total, n_events)) return false;
  const double before = capacities->demands[total].planned;
  const double now = demand_of(capacities->totals[total], n_events);
  const double growth = now < before * MOST_SHARED_GROWTH ? now / before : MOST_SHARED_GROWTH;
  for (size_t i = 0; i < capacities->n_counted; i++)
    if (capacities->totals[i] == 0) capacities->demands[i].planned *= growth;
  capacities->demands[total].planned = now;
  return true;
}

void capacities_note(Capacities *capacities, uint32_t n_events) {
  const bool reviews = ++capacities->unreviewed == REVIEW_SLICES;
  if (reviews) capacities->unreviewed = 0;
  for (size_t i = 0; i < count_totals(capacities); i++) {
    Demand *demand = &capacities->demands[i];
    demand->latest = demand_of(capacities->totals[i], n_events);
    demand->highest = fmax(demand->highest, demand->latest);
    if (!reviews) continue;
    if (demand->highest < TRIM_BELOW * demand->planned) demand->planned = demand->highest;
    demand->highest = 0;
  }
}

void capacities_shrink(Capacities *capacities) {
  for (Demand *d = capacities->demands; d < capacities->demands + count_totals(capacities); d++)
    d->planned = fmin(d->planned, d->latest);
}

void capacities_forget(Capacities *capacities) {
  for (size_t i = 0; i < count_totals(capacities); i++) capacities->demands[i].planned = 0;
}
