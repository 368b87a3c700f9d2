/* Turns a batch that has been read back into bytes, as an event builder would send them. Records
 * with a wrong checksum are left out, and events with malformed banks may be. They are then damage
 * of the batch. */
#pragma once

#include "host/io/index.h"

/* Zero-initialise it, and reuse it: it keeps its memory. */
typedef struct {
  const uint8_t *bytes; /* valid until the batch or this is used again */
  size_t size;
  uint32_t n_events;
  Buffer storage;
  BankIndex index;
} Repacked;

/* MDF records. Those that were read as such stay as they were, with checksums and compression. */
void repack_as_records(Repacked *out, Batch *batch);

/* One production packet, from which the banks of each event come back in their order. */
bool repack_as_packet(Repacked *out, Batch *batch, Error *error);

void repacked_free(Repacked *out);
