#include "stream/backend/gpu/transfer.h"

enum { LEAST_AREA = 4 << 20, TRANSFER_ALIGNMENT = 256 };

typedef struct {
  uint8_t *memory;
  size_t size;
} Area;

typedef struct {
  void *to;
  const void *from;
  size_t size;
} Delivery;

static size_t count_areas(const Transfers *transfers) {
  return transfers->areas.size / sizeof(Area);
}

static void free_areas(Transfers *transfers) {
  for (size_t a = 0; a < count_areas(transfers); a++)
    DRIVE_ANYWAY(transfers->commands->driver, release_pinned,
                 ((Area *)transfers->areas.data)[a].memory);
  transfers->areas.size = 0;
}

void transfers_close(Transfers *transfers) {
  free_areas(transfers);
  buffer_free(&transfers->areas);
  buffer_free(&transfers->deliveries);
}

static void *add_area(Transfers *transfers, size_t size) {
  void *memory;
  if (size < LEAST_AREA) size = LEAST_AREA;
  if (!DRIVE(transfers->commands->driver, allocate_pinned, &memory, size, 0)) return NULL;
  buffer_append(&transfers->areas, &(Area){memory, size}, sizeof(Area));
  transfers->used = 0;
  return memory;
}

void *transfers_stage(Transfers *transfers, size_t size) {
  const size_t n = count_areas(transfers);
  const Area last = n ? ((Area *)transfers->areas.data)[n - 1] : (Area){0};
  return n && transfers->used + size <= last.size ? last.memory + transfers->used
                                                  : add_area(transfers, size);
}

static void *take(Transfers *transfers, size_t size) {
  void *room = transfers_stage(transfers, size);
  const size_t padded = (size + TRANSFER_ALIGNMENT - 1) / TRANSFER_ALIGNMENT * TRANSFER_ALIGNMENT;
  transfers->used += padded;
  transfers->taken += padded;
  return room;
}

void transfers_upload(Transfers *transfers, void *device, const void *host, size_t size) {
  void *room = size ? take(transfers, size) : NULL;
  if (!room) return;
  if (room != host) memcpy(room, host, size);
  commands_upload(transfers->commands, device, room, size);
}

void transfers_download(Transfers *transfers, void *host, const void *device, size_t size) {
  void *room = size ? take(transfers, size) : NULL;
  if (!room) return;
  commands_download(transfers->commands, room, (void *)device, size);
  buffer_append(&transfers->deliveries, &(Delivery){host, room, size}, sizeof(Delivery));
}

/* After a failure the areas hold nothing that can be trusted. Several give way to one, with room to
 * grow. */
void transfers_finish(Transfers *transfers) {
  const Delivery *deliveries = (const Delivery *)transfers->deliveries.data;
  const size_t n = transfers->deliveries.size / sizeof *deliveries;
  for (size_t d = 0; d < n && !transfers->commands->driver->failed; d++)
    memcpy(deliveries[d].to, deliveries[d].from, deliveries[d].size);
  if (count_areas(transfers) > 1) {
    free_areas(transfers);
    add_area(transfers, transfers->taken + transfers->taken / 4);
  }
  transfers->deliveries.size = transfers->used = transfers->taken = 0;
}
