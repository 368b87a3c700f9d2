/* Compares what two streams make of the same events. They may split those differently, so each
 * event is reduced to hashes: one for each column of each table, then its flags and its decision.
 */
#pragma once

#include "base/buffer.h"
#include "stream/events.h"

/* A ResultsHandler, for results that have every table. Its context is the Buffer to add to. */
void take_fingerprints(const Results *results, void *hashes);

typedef struct {
  const char *algorithm, *table, *column;
  uint32_t event; /* among those compared */
} Difference;

/* Returns whether there is one, and sets the first in the order of the sequence. */
bool find_difference(const Sequence *sequence, const Buffer *one, const Buffer *other,
                     Difference *difference);
