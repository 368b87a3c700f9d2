/* Puts raw events where kernels can read them. */
#pragma once

#include "stream/runner.h"
#include "stream/step.h"

/* Sets the step's ODIN and flags, and fills `raw` for the kinds of bank whose bit is in `wanted`.
 * A CPU reads the banks in place. For a GPU they are packed into one pool
 * buffer for each kind, which starts at its `first`. */
void upload_events(Step *step, const Events *events, uint32_t wanted, RawBanks raw[RAW_KINDS]);
