/* Copies to and from a GPU, through pinned memory. Between two waits each copy has a place of its
 * own there, and the same copies get the same places, as a graph needs. */
#pragma once

#include "stream/backend/gpu/commands.h"

/* Give it its commands, and zero the rest. */
typedef struct {
  Commands *commands;
  Buffer areas;       /* the last is being filled */
  size_t used, taken; /* of the last, and of them all */
  Buffer deliveries;  /* the downloads that are on their way */
} Transfers;

void transfers_close(Transfers *transfers);

/* As in Backend. */
void *transfers_stage(Transfers *transfers, size_t size);
void transfers_upload(Transfers *transfers, void *device, const void *host, size_t size);
void transfers_download(Transfers *transfers, void *host, const void *device, size_t size);

/* After a wait for the queue: hands over the downloads, and starts afresh. */
void transfers_finish(Transfers *transfers);
