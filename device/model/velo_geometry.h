/* The VELO: 52 modules of 4 pixel sensors. Even modules are at negative x, odd ones at positive. */
#pragma once

#include "device/portable/vector.h"

enum {
  VELO_MODULES = 52,
  VELO_MODULE_SENSORS = 4,
  VELO_SENSORS = VELO_MODULES * VELO_MODULE_SENSORS,
  VELO_COLUMNS = 768,
  VELO_ROWS = 256,
};

#define VELO_PITCH 0.055f /* mm */

/* A point of a sensor is corner + u * u_axis + v * v_axis, each as (x, y, z). */
typedef struct {
  float u_axis[3], v_axis[3], corner[3];
} VeloSensor;

/* At pixel coordinates (X, Y), whole at pixel centres, and with c = floor(X):
 *   u = column_centre[c] + (X - c) * column_step[c],   v = VELO_PITCH * (Y + 1/2). */
typedef struct {
  float module_z[VELO_MODULES]; /* ascending */
  float column_centre[VELO_COLUMNS], column_step[VELO_COLUMNS];
  VeloSensor sensors[VELO_SENSORS];
  uint32_t incomplete_stations; /* a bit for each pair of modules of which one is missing */
} VeloGeometry;

/* That u, without the tables. A sensor is three chips, and the columns on either side of a joint
 * are wider. The centres of the four columns around a joint are 3/4, 3/2 and 3/4 of a pitch further
 * apart than usual. */
HOT vfloat velo_column_position(vfloat column) {
  const float chip_columns = VELO_COLUMNS / 3.0f, widening = 0.75f * VELO_PITCH;
  const vmask second_joint = vgt(column, vsplat(VELO_COLUMNS / 2.0f));
  const vfloat joint = vselect(second_joint, vsplat(2 * chip_columns), vsplat(chip_columns));
  const vfloat centre = column + 0.5f, offset = centre - joint;
  const vfloat widenings = vclamp(offset, -1.5f, 1.5f) + vclamp(offset, -0.5f, 0.5f) +
                           vselect(second_joint, vsplat(6), vsplat(2));
  return vfma(centre, vsplat(VELO_PITCH), widenings * widening);
}

/* The LHCbID of a pixel, from integers or vectors. Retina clusters of versions 3 and 4 add a bit
 * for each coordinate that has a fractional part. */
enum { VELO_ID_Y_FRACTION = 1 << 26, VELO_ID_X_FRACTION = 1 << 27 };
#define VELO_PIXEL_ID(sensor, column, row) (2 << 28 | (sensor) << 18 | (column) << 8 | (row))
DEVICE uint32_t velo_pixel_id(uint32_t sensor, uint32_t column, uint32_t row) {
  return VELO_PIXEL_ID(sensor, column, row);
}
