/* The bank in which a simulated event says which detector it was simulated with. */
#pragma once

#include "host/io/batch.h"

typedef struct {
  uint64_t geometry_id; /* as geometry_id() gives it */
  int32_t polarity;     /* -1 down, +1 up */
  uint32_t detector;    /* a StampedDetector */
} Stamp;

typedef enum { STAMP_FOLDER, STAMP_BUILT_IN, STAMP_BUILT_IN_RUN3 } StampedDetector;

void record_add_stamp(Buffer *out, const Stamp *stamp);

/* Returns false if this event of an unpacked batch has no stamp. */
bool stamp_read(const Batch *batch, uint32_t event, Stamp *stamp);
