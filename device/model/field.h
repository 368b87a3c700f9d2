/* The field of the dipole magnet, in tesla, with the run's polarity applied.
 *
 * The nodes fill one quadrant of a pyramid about the beam, so that they are dense where tracks are.
 * The other quadrants follow by symmetry, and outside the pyramid the field is that of its surface.
 * python/rossi/training/field_model.py has the same grid. */
#pragma once

#include "device/portable/compiler.h"

#define MEV_PER_TESLA_MM 0.299792458f /* the transverse kick of a unit field over a unit length */

#define FIELD_APEX_Z (-600.0f)
#define FIELD_FIRST_Z (-500.0f)
#define FIELD_STEP_Z 100.0f
#define FIELD_MAX_SLOPE_X 0.5f
#define FIELD_MAX_SLOPE_Y 0.25f
enum { FIELD_PLANES = 136, FIELD_ROWS = 12, FIELD_COLUMNS = 16 };
enum { FIELD_NODE_SIZE = 4 }; /* Bx, By, Bz, and a zero that fills up a vector register */

typedef struct {
  float x, y, z;
} FieldVector;

typedef struct {
  float polarity; /* -1 down, where positive particles bend towards +x; +1 up */
  float node[FIELD_PLANES][FIELD_ROWS][FIELD_COLUMNS][FIELD_NODE_SIZE];
} MagneticField;

/* Splits a position along an axis of `count` nodes into a cell and the fraction beyond its start.
 */
HOT int field_cell(float place, int count, float *fraction) {
  const float clamped = clamp_float(place, 0, (float)(count - 1));
  const int cell = min_int((int)clamped, count - 2);
  *fraction = clamped - (float)cell;
  return cell;
}

HOT float field_blend(float a, float b, float fraction) { return a + (b - a) * fraction; }

HOT float field_in_plane(const float *corner, float along_x, float along_y) {
  const float *above = corner + FIELD_COLUMNS * FIELD_NODE_SIZE;
  return field_blend(field_blend(corner[0], corner[FIELD_NODE_SIZE], along_x),
                     field_blend(above[0], above[FIELD_NODE_SIZE], along_x), along_y);
}

HOT FieldVector field_at(const MagneticField *field, float x, float y, float z) {
  const float per_reach = 1 / (max_float(z, FIELD_FIRST_Z) - FIELD_APEX_Z);
  const float columns_per_slope = (FIELD_COLUMNS - 1) / FIELD_MAX_SLOPE_X;
  const float rows_per_slope = (FIELD_ROWS - 1) / FIELD_MAX_SLOPE_Y;
  float along_x, along_y, along_z;
  const int column = field_cell(fabsf(x) * columns_per_slope * per_reach, FIELD_COLUMNS, &along_x);
  const int row = field_cell(fabsf(y) * rows_per_slope * per_reach, FIELD_ROWS, &along_y);
  const int plane = field_cell((z - FIELD_FIRST_Z) * (1 / FIELD_STEP_Z), FIELD_PLANES, &along_z);
  const float *before = field->node[plane][row][column],
              *after = field->node[plane + 1][row][column];
  float b[FIELD_NODE_SIZE];
  for (int i = 0; i < FIELD_NODE_SIZE; i++)
    b[i] = field_blend(field_in_plane(before + i, along_x, along_y),
                       field_in_plane(after + i, along_x, along_y), along_z);
  const FieldVector mirrored = {b[0] * copysignf(1, x * y), b[1], b[2] * copysignf(1, y)};
  return mirrored;
}
