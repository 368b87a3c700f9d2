/* Hits of the UT. Lengths are in mm. */
#pragma once

#include "device/model/ut_geometry.h"
#include "device/portable/table.h"

/* A group of hits is a bin of x in one layer, so the table is its own index. */
enum { UT_LAYER_BINS = 112, UT_HIT_GROUPS = UT_LAYERS * UT_LAYER_BINS };
#define UT_BIN_MM 16.0f

/* A hit is a strip about `y`, at `z`. A particle that crosses it at (X, Y) has
 * X - layer_dx_dy * Y = `x`; a sector's own small turn is allowed for at the strip's middle. */
#define UT_HITS(COLUMN, ARRAY) \
  COLUMN(float, x)             \
  COLUMN(float, y)             \
  COLUMN(float, z)             \
  COLUMN(float, half_length)   \
  COLUMN(int32_t, lhcbid)      \
  COLUMN(uint16_t, sector)
TABLE(UtHits, UT_HITS, UT_HIT_GROUPS)
