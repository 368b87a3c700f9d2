/* What CLUE reads and writes. Lengths and weights are in the caller's units. */
#pragma once

#include "device/portable/table.h"

/* Of a coordinate, a weight or a distance, so that no square and no sum overflows. */
#define CLUE_MAX_VALUE 1e15f

enum { CLUE_MAX_LAYER = UINT16_MAX };

#define LAYER_POINTS(COLUMN, ARRAY) \
  COLUMN(float, x) COLUMN(float, y) COLUMN(float, weight) COLUMN(uint16_t, layer)
TABLE(LayerPoints, LAYER_POINTS, 1)

/* A row for each point. */
#define CLUE_LABELS(COLUMN, ARRAY)                                             \
  COLUMN(float, density)                                                       \
  COLUMN(float, distance)         /* to the nearest higher, or FLT_MAX */      \
  COLUMN(int32_t, nearest_higher) /* -1 if there is none */                    \
  COLUMN(int32_t, cluster)        /* in the order of the seeds; -1 is noise */ \
  COLUMN(uint8_t, is_seed)
TABLE(ClueLabels, CLUE_LABELS, 1)
