/* The field of the dipole magnet, in tesla, with the run's polarity applied.
 *
 * The nodes fill one quadrant of a pyramid about the beam, so that they are dense where tracks are.
 * The other quadrants follow by symmetry, and outside the pyramid the field is that of its surface.
 * scripts/fit/field_model.py has the same grid. */
#pragma once

#include "device/portable/compiler.h"

#define MEV_PER_TESLA_MM 0.299792458f /* the transverse kick of a unit field over a unit length */

#define FIELD_APEX_Z (-600.0f)
#define FIELD_FIRST_Z (-500.0f)
#define FIELD_STEP_Z 100.0f
#define FIELD_MAX_SLOPE_X 0.5f
#define FIELD_MAX_SLOPE_Y 0.25f
enum { FIELD_PLANES = 136, FIELD_ROWS = 12, FIELD_COLUMNS = 16 };

typedef struct {
  float x, y, z;
  float padding; /* makes a node one vector register */
} FieldVector;

typedef struct {
  float polarity; /* -1 down, where positive particles bend towards +x; +1 up */
  FieldVector node[FIELD_PLANES][FIELD_ROWS][FIELD_COLUMNS];
} MagneticField;

/* Splits a position along an axis of `count` nodes into a cell and the fraction beyond its start. */
HOT int field_cell(float place, int count, float *fraction) {
  const float clamped = clamp_float(place, 0, (float)(count - 1));
  const int cell = min_int((int)clamped, count - 2);
  *fraction = clamped - (float)cell;
  return cell;
}

HOT FieldVector field_blend(FieldVector a, FieldVector b, float fraction) {
  const FieldVector blend = {a.x + (b.x - a.x) * fraction, a.y + (b.y - a.y) * fraction,
                             a.z + (b.z - a.z) * fraction, a.padding + (b.padding - a.padding) * fraction};
  return blend;
}

HOT FieldVector field_in_plane(const FieldVector *corner, float along_x, float along_y) {
  return field_blend(field_blend(corner[0], corner[1], along_x),
                     field_blend(corner[FIELD_COLUMNS], corner[FIELD_COLUMNS + 1], along_x),
                     along_y);
}

HOT FieldVector field_at(const MagneticField *field, float x, float y, float z) {
  const float per_reach = 1 / (max_float(z, FIELD_FIRST_Z) - FIELD_APEX_Z);
  const float columns_per_slope = (FIELD_COLUMNS - 1) / FIELD_MAX_SLOPE_X;
  const float rows_per_slope = (FIELD_ROWS - 1) / FIELD_MAX_SLOPE_Y;
  float along_x, along_y, along_z;
  const int column = field_cell(fabsf(x) * columns_per_slope * per_reach, FIELD_COLUMNS, &along_x);
  const int row = field_cell(fabsf(y) * rows_per_slope * per_reach, FIELD_ROWS, &along_y);
  const int plane = field_cell((z - FIELD_FIRST_Z) * (1 / FIELD_STEP_Z), FIELD_PLANES, &along_z);
  FieldVector b =
      field_blend(field_in_plane(&field->node[plane][row][column], along_x, along_y),
                  field_in_plane(&field->node[plane + 1][row][column], along_x, along_y), along_z);
  b.x = (x < 0) != (y < 0) ? -b.x : b.x;
  b.z = y < 0 ? -b.z : b.z;
  return b;
}
