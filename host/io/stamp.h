/* The bank in which a simulated event says which detector it was simulated with. */
#pragma once

#include "host/io/batch.h"

/* Files hold these numbers. */
typedef enum {
  STAMP_FOLDER,
  STAMP_BUILT_IN,
  STAMP_BUILT_IN_RUN3_IN_ORDER, /* what --run3-cabling gave in release 0.2.0 */
  STAMP_BUILT_IN_RUN3,
  STAMPED_DETECTORS
} StampedDetector;

typedef struct {
  uint64_t geometry_id; /* the same for both polarities */
  int32_t polarity;     /* -1 down, +1 up, 0 unknown */
  uint32_t detector;    /* a StampedDetector */
} Stamp;

/* `pileup` is the mean that the simulator was given. */
void record_add_stamp(Buffer *out, const Stamp *stamp, double pileup);

/* Leaves `pileup` alone unless the bank is a stamp that has it. */
void stamp_take_pileup(const Bank *bank, double *pileup);

/* All zero unless this event of an unpacked batch has a stamp among its first `max_banks`. */
Stamp stamp_read(const Batch *batch, uint32_t event, uint32_t max_banks);
