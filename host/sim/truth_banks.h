/* Writes what really happened in a simulated event, by the definitions of LHCb's truth banks. */
#pragma once

#include "host/sim/event.h"

/* The readout must have finished this event. */
void record_add_simulated_truth(Buffer *out, const Event *event, const Readout *readout);
