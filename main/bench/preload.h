/* The source of a benchmark: events that are already in memory, verified and unpacked. */
#pragma once

#include "host/io/repack.h"
#include "main/trigger/loop.h"

typedef struct {
  Source source;
  Buffer batches;         /* an array of Batch pointers */
  uint64_t damage, bytes; /* of all banks, with their headers */
  uint64_t next, end;     /* the batches to hand over, counted on from pass to pass */
  bool from_packets;
  Repacked *packets; /* for each batch, once they are restored */
  bool profile;
  Tracer tracer;
} Preloaded;

/* Copies `n_events` sound events, going round the input as often as that takes; with 0, once.
 * Every copy has its own memory, as events from a detector do. Call preloaded_close() even if it
 * fails. */
bool preloaded_open(Preloaded *preloaded, Texts paths, uint64_t n_events, uint32_t batch_size,
                    Error *error);

/* Makes each batch a packet again if the input had any, since a GPU takes those in another way. */
void preloaded_restore_packets(Preloaded *preloaded);

void preloaded_close(Preloaded *preloaded);

size_t preloaded_batches(const Preloaded *preloaded);

/* Makes the source hand over all its batches this many times. */
void preloaded_rewind(Preloaded *preloaded, uint64_t passes);
