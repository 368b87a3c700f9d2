/* Writes what really happened in a simulated event, by the definitions of LHCb's truth banks. */
#pragma once

#include "host/sim/event.h"

/* Zero-initialise it, and reuse it: it keeps its memory. */
typedef struct {
  Buffer tallies, hits, particles, vertices, descendants;
} TruthWriter;

/* Appends the truth banks to the record being built in `out`. */
void truth_writer_add(TruthWriter *writer, const Event *event, const HitLink *links, size_t n_links,
                      Buffer *out);
void truth_writer_free(TruthWriter *writer);
