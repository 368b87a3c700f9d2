/* The loader's tests have algorithms of their own, with a parameter of every kind. They are only
 * configured, never run. */
#pragma once

#include "device/portable/table.h"

#define POINTS(COLUMN, ARRAY) COLUMN(float, z) ARRAY(uint16_t, hits, 2)
TABLE(Points, POINTS, 1)

typedef struct {
  float weights[3];
} Weights;
