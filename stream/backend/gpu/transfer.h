/* Copies to and from a GPU, through two pinned buffers: the host fills one while the card drains
 * the other. The host waits here only if both fill up between two waits for the queue. */
#pragma once

#include "base/buffer.h"
#include "stream/backend/gpu/driver.h"

typedef struct {
  uint8_t *memory;
  size_t used;
  GpuEvent drained;  /* recorded when the host moves on to the other buffer */
  Buffer deliveries; /* the downloads that are on their way through it */
} Staging;

typedef struct {
  Driver *driver;
  GpuQueue queue;
  Staging buffers[2];
  int current;
} Transfers;

bool transfers_open(Transfers *transfers, Driver *driver, GpuQueue queue);
void transfers_close(Transfers *transfers);

/* As in Backend. */
void *transfers_stage(Transfers *transfers);
void transfers_upload(Transfers *transfers, void *device, const void *host, size_t size);
void transfers_download(Transfers *transfers, void *host, const void *device, size_t size);

/* After a wait for the queue: hands over the downloads, and starts both buffers afresh. */
void transfers_finish(Transfers *transfers);
