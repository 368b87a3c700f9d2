/* The field of device/model/field.h in 16 bits, so that it stays in the cache. The rounding changes
 * a track's deflection by about 1e-5 of itself. */
#pragma once

#include "device/model/field.h"

typedef struct {
  int16_t node[FIELD_PLANES][FIELD_ROWS][FIELD_COLUMNS][FIELD_NODE_SIZE];
  float tesla_per_unit;
  float on_axis[FIELD_PLANES]; /* the size of By, in tesla */
} PackedField;

/* The caller frees it. */
PackedField *packed_field_of(const MagneticField *field);

/* By, as field_at() gives it. */
float packed_field_upwards(const PackedField *field, float x, float y, float z);
