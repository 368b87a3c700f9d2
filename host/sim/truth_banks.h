/* Writes what really happened in a simulated event, by the definitions of LHCb's truth banks. */
#pragma once

#include "host/sim/event.h"

/* Zero-initialise it, and reuse it. */
typedef struct {
  Buffer hits, tallies, tally_of, particles;
} TruthMemory;

void truth_memory_free(TruthMemory *memory);

/* The readout must have finished this event. */
void record_add_simulated_truth(Buffer *out, const Event *event, Readout *readout,
                                TruthMemory *memory);
