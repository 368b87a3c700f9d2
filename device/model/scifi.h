/* Hits of the SciFi tracker. Lengths are in mm. */
#pragma once

#include "device/portable/table.h"

enum { SCIFI_HIT_GROUPS = 24 }; /* the lower and upper half of each layer */

/* In order of x within a group. `x` is where the fibre crosses y = 0. */
#define SCIFI_HITS(COLUMN, ARRAY) \
  COLUMN(float, x)                \
  COLUMN(int32_t, lhcbid)
TABLE(SciFiHits, SCIFI_HITS, SCIFI_HIT_GROUPS)
