/* What a kernel is told about its launch, and what it can tell the host. */
#pragma once

#include "device/model/raw.h"

/* One for each stream, in device memory. */
typedef struct {
  uint64_t spill_used[2]; /* launches take turns, and each clears the next one's */
  uint32_t need_kib;      /* the most of the pool that tables and scratch memory have taken */
  uint32_t failed_serial; /* of the launch that ran out of scratch memory or of rows, or 0 */
  uint32_t short_total;   /* if of rows: 1 + the number of that total (stream/capacities.h) */
} DeviceState;

/* The first member of every kernel's arguments. */
typedef struct {
  DeviceState *state;
  const uint8_t *selected; /* for each event, whether to run; NULL for all */
  const Odin *odin;        /* for each event */
  uint32_t *flags;         /* for each event, its EventFlag bits */
  BankFaults *faults;      /* for each event */
  uint8_t *spill;          /* free space of the pool, for scratch memory */
  uint64_t spill_size, pool_size;
  const uint32_t *rows; /* if given, only so many times `items_per_row` of `n_items` exist */
  uint32_t items_per_row;
  uint32_t first_event; /* where the grid starts */
  uint32_t n_events;    /* where it ends */
  uint32_t n_items;     /* of a flat launch; 0 if there is a block for each event */
  uint32_t serial;      /* counts the launches of a batch from 1 */
  uint32_t threads;     /* of a GPU block */
  uint32_t shared_size; /* likewise */
  uint32_t half_bits;   /* 1 if an event has a block for each of its halves, else 0 */
} Launch;

#define SCRATCH_ALIGNMENT 64

/* Of a GPU block. AMD's cards and the T4 have 64 KiB of shared memory for one, and CUDA must be
 * asked for more than 48. The block_ functions take a little of either. */
enum { MAX_WARPS = 32, SHARED_ALIGNMENT = 16 };
enum { MAX_SHARED_SIZE = 63 * 1024, UNASKED_SHARED_SIZE = 47 * 1024 };

/* A kernel's threads, when --specialise compiles it with blocks of another size. */
#define SCALED_THREADS(threads, percent)        \
  ((percent) == 100                 ? (threads) \
   : (threads) * (percent) < 6400   ? 64        \
   : (threads) * (percent) > 102400 ? 1024      \
                                    : (threads) * (percent) / 6400 * 64)

/* --specialise defines this as assignments to `own`, the kernel's copy of its arguments. */
#ifndef ROSSI_PROPERTIES
#define ROSSI_PROPERTIES (void)0
#endif

/* DeviceState.need_kib, once a launch has taken this much scratch memory. */
DEVICE uint32_t pool_need_kib(const Launch *launch, uint64_t scratch) {
  return (uint32_t)((launch->pool_size - launch->spill_size + scratch + 1023) / 1024);
}

/* The grid. A flat launch has an item for each thread. */
DEVICE uint32_t launch_blocks(const Launch *launch) {
  return launch->n_items ? (launch->n_items - 1) / launch->threads + 1
                         : (launch->n_events - launch->first_event) << launch->half_bits;
}
