/* The source of a benchmark: events that are already in memory, verified and unpacked. */
#pragma once

#include "main/trigger/loop.h"

typedef struct {
  Source source;
  Buffer batches;         /* an array of Batch pointers */
  uint64_t damage, bytes; /* of all banks, with their headers */
  uint64_t next, end;     /* the batches to hand over, counted on from pass to pass */
  bool profile;
  Tracer tracer;
} Preloaded;

/* Copies `n_events` sound events, going round the input as often as that takes; with 0, once.
 * Every copy has its own memory, as events from a detector do. Call preloaded_close() even if it
 * fails. */
bool preloaded_open(Preloaded *preloaded, Texts paths, uint64_t n_events, uint32_t batch_size,
                    Error *error);
void preloaded_close(Preloaded *preloaded);

size_t preloaded_batches(const Preloaded *preloaded);

/* Makes the source hand over all its batches this many times. */
void preloaded_rewind(Preloaded *preloaded, uint64_t passes);
