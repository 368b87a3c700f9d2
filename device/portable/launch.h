/* What a kernel is told about its launch, and what it can tell the host. */
#pragma once

#include "device/model/raw.h"

/* One for each stream, in device memory. */
typedef struct {
  uint64_t spill_used[2]; /* launches take turns, and each clears the next one's */
  uint32_t failed_serial; /* of the launch that ran out of scratch memory, or 0 */
  uint32_t total;         /* of the latest scan */
} DeviceState;

/* The first member of every kernel's arguments. */
typedef struct {
  DeviceState *state;
  const uint8_t *selected; /* for each event, whether to run; NULL for all */
  const Odin *odin;        /* for each event */
  uint32_t *flags;         /* for each event, its EventFlag bits */
  uint8_t *spill;          /* free space of the pool, for scratch memory */
  uint64_t spill_size;
  uint32_t n_events;
  uint32_t n_items; /* of a flat launch; 0 if there is a block for each event */
  uint32_t serial;  /* counts the launches of a batch from 1 */
  uint32_t shared_size;
  uint32_t bad_bank_flags; /* FLAG_BAD_BANK, with the kinds of bank that the algorithm reads */
} Launch;

#define SCRATCH_ALIGNMENT 64

/* Of a GPU block. */
enum { MAX_WARPS = 32, SHARED_ALIGNMENT = 16, MAX_SHARED_SIZE = 47 * 1024 };

/* The grid of a kernel that was declared with `threads`: a flat launch has an item for each. */
DEVICE uint32_t launch_blocks(const Launch *launch, uint32_t threads) {
  return launch->n_items ? (launch->n_items - 1) / threads + 1 : launch->n_events;
}
