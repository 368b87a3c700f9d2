/* What became of a generator's records. */
#pragma once

#include <stdint.h>

typedef struct {
  uint64_t particles;                  /* that were given to the transport */
  uint64_t particles_skipped;          /* of an unknown kind or status */
  int32_t skipped_pdg, skipped_status; /* of the first of those */
  uint64_t without_signal;             /* records that were passed over */
} ImportTotals;
