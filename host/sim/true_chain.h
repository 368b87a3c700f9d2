/* The signal's decay chain, as the truth records it. */
#pragma once

#include "host/io/truth.h"
#include "host/sim/event.h"

/* After the readout. `listed` are the truth's particles, whose keys are their places in the event.
 */
TrueChain true_chain_of(const Event *event, const Readout *readout, const TrueParticle *listed,
                        uint32_t n_listed);
void true_chain_free(TrueChain *chain);
