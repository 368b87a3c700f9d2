/* From the lines' event lists to the decisions of events. */
#pragma once

#include "base/buffer.h"
#include "stream/events.h"
#include "stream/scales.h"

/* Zero-initialise it, and reuse it: it keeps its memory. */
typedef struct {
  Buffer events;     /* Decision */
  Buffer candidates; /* what those point at */
} SliceDecisions;

/* Follows scales_apply(). Reads all of `results` but its decisions and candidates. Without a sound
 * ODIN bank only error lines can accept, and they are never prescaled. */
void decide_events(SliceDecisions *decisions, const Scales *scales, const Results *results);

void slice_decisions_free(SliceDecisions *decisions);
