/* Sizes a batch's tables from those of earlier batches, so that the host can queue all its work
 * without waiting for a GPU's counts. A kernel that finds a table too small stops the batch, which
 * is then run again with a wait for each count. So results never depend on a forecast. */
#pragma once

#include "stream/algorithm.h"

/* A table can be counted twice: when it gets its rows, and when it is compacted. */
typedef enum { TOTAL_GIVEN, TOTAL_KEPT, TOTALS_PER_TABLE } TotalKind;
enum { NO_TOTAL = -1 };

/* Room for small buffers that start at 0, so that one fill serves them all. */
typedef struct {
  uint8_t *next;
  size_t left;
  size_t n_taken, taken_size; /* whether or not they fitted */
} ZeroedRoom;

typedef struct {
  size_t n_totals;
  uint32_t *on_device, *totals; /* of the present attempt */
  int *total_of;                /* for each table, the total that is its number of rows */
  double *rows, events;         /* sums in which earlier batches fade */
  double zeroed_per_event;      /* bytes */
  size_t n_zeroed;
  uint32_t pause, next_pause; /* in attempts */
  bool impossible;            /* some algorithm needs the exact rows of a whole table */
} Forecast;

Forecast forecast_create(size_t n_tables);
void forecast_free(Forecast *forecast);

/* Whether the next attempt is to use the forecast. */
bool forecast_begin(Forecast *forecast);

uint32_t forecast_rows(const Forecast *forecast, int total, uint32_t n_events);

/* The size for a ZeroedRoom. */
size_t forecast_zeroed(const Forecast *forecast, uint32_t n_events);

/* After an attempt that worked, once `totals` has come. */
void forecast_learn(Forecast *forecast, uint32_t n_events, bool was_used, const ZeroedRoom *room);

/* After one that ran out of rows or of memory. Each failure in a row doubles the pause. */
void forecast_back_off(Forecast *forecast);
