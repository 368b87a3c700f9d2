/* Learns before any event how an algorithm gives rows to its outputs, so that it need not say so
 * twice. Its host step is run as one that has already failed, in which no call does anything. */
#pragma once

#include "stream/sequence.h"

/* Returns an entry for each parameter, which the caller frees. That of an output is the number of
 * the parameter that share_rows() was given, EVENT_ROWS after row_per_event(), or else NO_TABLE.
 * `settings` may be NULL, for the defaults. Conditions are all zeros. */
int *rehearse(const Algorithm *algorithm, const Setting *settings);
