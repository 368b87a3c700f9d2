#include "stream/forecast.h"

#include "base/buffer.h"
#include "stream/pool.h"

#include <stdlib.h>

/* An event's hits and tracks vary by half their mean, and its pairs by the whole. The margin is
 * this many means times the root of the events, 16% for 1000. Spare rows cover the rare tables. */
enum { MARGIN = 5, SPARE_ROWS_PER_EVENT = 4, SPARE_ROWS = 256, LONGEST_PAUSE = 64 };
#define FADING 0.75

Forecast forecast_create(size_t n_tables) {
  const size_t n_totals = TOTALS_PER_TABLE * n_tables;
  Forecast forecast = {.n_totals = n_totals,
                       .totals = allocate(n_totals, sizeof(uint32_t)),
                       .total_of = allocate(n_tables, sizeof(int)),
                       .rows = allocate(n_totals, sizeof(double)),
                       .next_pause = 1};
  for (size_t t = 0; t < n_tables; t++) forecast.total_of[t] = NO_TOTAL;
  return forecast;
}

void forecast_free(Forecast *forecast) {
  free(forecast->totals);
  free(forecast->total_of);
  free(forecast->rows);
}

bool forecast_begin(Forecast *forecast) {
  if (!forecast->pause) return forecast->events > 0 && !forecast->impossible;
  forecast->pause--;
  return false;
}

uint32_t forecast_rows(const Forecast *forecast, int total, uint32_t n_events) {
  const double mean = forecast->rows[total] / forecast->events, n = n_events;
  const double rows = mean * (n + MARGIN * sqrt(n)) + SPARE_ROWS_PER_EVENT * n + SPARE_ROWS;
  return (uint32_t)fmin(rows, INT32_MAX);
}

size_t forecast_zeroed(const Forecast *forecast, uint32_t n_events) {
  return (size_t)(forecast->zeroed_per_event * n_events) +
         forecast->n_zeroed * pool_padded(SCRATCH_ALIGNMENT);
}

void forecast_learn(Forecast *forecast, uint32_t n_events, bool was_used, const ZeroedRoom *room) {
  forecast->zeroed_per_event = (double)room->taken_size / n_events;
  forecast->n_zeroed = room->n_taken;
  for (size_t i = 0; i < forecast->n_totals; i++)
    forecast->rows[i] = FADING * forecast->rows[i] + forecast->totals[i];
  forecast->events = FADING * forecast->events + n_events;
  if (was_used) forecast->next_pause = (forecast->next_pause + 1) / 2;
}

void forecast_back_off(Forecast *forecast) {
  memset(forecast->rows, 0, forecast->n_totals * sizeof *forecast->rows);
  forecast->events = 0;
  forecast->pause = forecast->next_pause;
  if (forecast->next_pause < LONGEST_PAUSE) forecast->next_pause *= 2;
}
