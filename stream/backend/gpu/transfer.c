#include "stream/backend/gpu/transfer.h"

#include "stream/backend/backend.h"

/* The two together hold the 40 MB of a usual batch. */
enum { BUFFER_SIZE = 32 << 20, TRANSFER_ALIGNMENT = 256 };

typedef struct {
  void *to;
  const void *from;
  size_t size;
} Delivery;

bool transfers_open(Transfers *transfers, Driver *driver, GpuQueue queue) {
  *transfers = (Transfers){.driver = driver, .queue = queue};
  for (Staging *buffer = transfers->buffers; buffer < transfers->buffers + 2; buffer++) {
    void *memory;
    GpuEvent event;
    if (DRIVE(driver, allocate_pinned, &memory, BUFFER_SIZE, 0)) buffer->memory = memory;
    if (DRIVE(driver, create_event, &event, EVENT_UNTIMED | EVENT_SLEEPING))
      buffer->drained = event;
  }
  return !driver->failed;
}

void transfers_close(Transfers *transfers) {
  for (Staging *buffer = transfers->buffers; buffer < transfers->buffers + 2; buffer++) {
    if (buffer->memory) DRIVE_ANYWAY(transfers->driver, release_pinned, buffer->memory);
    if (buffer->drained) DRIVE_ANYWAY(transfers->driver, destroy_event, buffer->drained);
    buffer_free(&buffer->deliveries);
  }
}

/* For a buffer whose copies are done. After a failure it holds nothing that can be trusted. */
static void empty(Staging *buffer, const Driver *driver) {
  const Delivery *deliveries = (const Delivery *)buffer->deliveries.data;
  for (size_t d = 0; d < buffer->deliveries.size / sizeof *deliveries && !driver->failed; d++)
    memcpy(deliveries[d].to, deliveries[d].from, deliveries[d].size);
  buffer->deliveries.size = 0;
  buffer->used = 0;
}

void *transfers_stage(Transfers *transfers) {
  Staging *buffer = &transfers->buffers[transfers->current];
  if (buffer->used + STAGE_SIZE > BUFFER_SIZE) {
    (void)DRIVE(transfers->driver, record_event, buffer->drained, transfers->queue);
    transfers->current ^= 1;
    buffer = &transfers->buffers[transfers->current];
    if (buffer->used) (void)DRIVE(transfers->driver, wait_for_event, buffer->drained);
    empty(buffer, transfers->driver);
  }
  return buffer->memory + buffer->used;
}

/* Takes room for the first piece of `size` bytes, and returns that piece's size. */
static size_t take_piece(Transfers *transfers, size_t size, void **room) {
  const size_t piece = size < STAGE_SIZE ? size : STAGE_SIZE;
  *room = transfers_stage(transfers);
  transfers->buffers[transfers->current].used +=
      (piece + TRANSFER_ALIGNMENT - 1) / TRANSFER_ALIGNMENT * TRANSFER_ALIGNMENT;
  return piece;
}

void transfers_upload(Transfers *transfers, void *device, const void *host, size_t size) {
  for (size_t done = 0, piece; done < size; done += piece) {
    void *room;
    piece = take_piece(transfers, size - done, &room);
    if (room != host) memcpy(room, (const uint8_t *)host + done, piece);
    (void)DRIVE(transfers->driver, upload, (uint8_t *)device + done, room, piece, transfers->queue);
  }
}

void transfers_download(Transfers *transfers, void *host, const void *device, size_t size) {
  for (size_t done = 0, piece; done < size; done += piece) {
    void *room;
    piece = take_piece(transfers, size - done, &room);
    const Delivery delivery = {(uint8_t *)host + done, room, piece};
    if (DRIVE(transfers->driver, download, room, (uint8_t *)device + done, piece, transfers->queue))
      buffer_append(&transfers->buffers[transfers->current].deliveries, &delivery, sizeof delivery);
  }
}

void transfers_finish(Transfers *transfers) {
  empty(&transfers->buffers[transfers->current ^ 1], transfers->driver); /* the older first */
  empty(&transfers->buffers[transfers->current], transfers->driver);
  transfers->current = 0;
}
