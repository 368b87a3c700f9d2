/* What CLUE reads and writes. Lengths and weights are in the caller's units. */
#pragma once

#include "device/portable/table.h"

/* Of a coordinate, a weight or a distance, so that no square and no sum overflows. */
#define CLUE_MAX_VALUE 1e15f

enum { CLUE_MAX_LAYER = UINT16_MAX, CLUE_MAX_DIMENSIONS = 10, CLUE_MAX_POINTS = 1 << 28 };

typedef enum { CLUE_EUCLIDEAN, CLUE_MANHATTAN, CLUE_CHEBYSHEV } ClueMetric;
typedef enum { CLUE_FLAT, CLUE_GAUSSIAN, CLUE_EXPONENTIAL } ClueKernel;

/* In one dimension, y is not read. A periodic coordinate lies within half a period of 0. */
#define LAYER_POINTS(COLUMN, ARRAY) \
  COLUMN(float, x) COLUMN(float, y) COLUMN(float, weight) COLUMN(uint16_t, layer)
TABLE(LayerPoints, LAYER_POINTS, 1)

/* In more than two dimensions: a row for each point, with its coordinates after x and y. */
#define MORE_COORDINATES(COLUMN, ARRAY) ARRAY(float, x, CLUE_MAX_DIMENSIONS - 2)
TABLE(MoreCoordinates, MORE_COORDINATES, 1)

HOT float *coordinate_of(const LayerPoints *points, const MoreCoordinates *more, size_t row,
                         int d) {
  return d == 0 ? &points->x[row] : d == 1 ? &points->y[row] : &more->x[row][d - 2];
}

/* A row for each point. */
#define CLUE_LABELS(COLUMN, ARRAY)                                             \
  COLUMN(float, density)                                                       \
  COLUMN(float, distance)         /* to the nearest higher, or FLT_MAX */      \
  COLUMN(int32_t, nearest_higher) /* -1 if there is none */                    \
  COLUMN(int32_t, cluster)        /* in the order of the seeds; -1 is noise */ \
  COLUMN(uint8_t, is_seed)
TABLE(ClueLabels, CLUE_LABELS, 1)

/* Memory that the kernels hand to each other. It has no rows once they are done. */
#define CLUE_MEMORY(COLUMN, ARRAY) ARRAY(float, words, 8)
TABLE(ClueMemory, CLUE_MEMORY, 1)
