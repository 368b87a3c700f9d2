/* A stray event is one whose ODIN bank names a run without conditions, or a TCK without a
 * configuration. A few are taken for faults of ODIN: they are flagged, and the trigger goes on. A
 * hundred with one cause mean that something is really missing. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdint.h>

/* Zero-initialise it. */
typedef struct {
  json_t *counts; /* of events, by cause */
  Error latest;   /* cause */
} Strays;

/* Counts events in. Returns false, with the cause as the error, once that has too many. */
bool strays_add(Strays *strays, const Error *cause, uint32_t n_events, Error *error);

/* Forgets them all, and frees the memory. */
void strays_clear(Strays *strays);
