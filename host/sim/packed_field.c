#include "host/sim/packed_field.h"

#include "base/buffer.h"

PackedField *packed_field_of(const MagneticField *field) {
  enum { VALUES = sizeof field->node / sizeof(float) };
  PackedField *packed = allocate(1, sizeof *packed);
  const float *values = (const float *)field->node;
  float strongest = 1e-6f; /* for a magnet that is off */
  for (size_t i = 0; i < VALUES; i++) strongest = max_float(strongest, fabsf(values[i]));
  packed->tesla_per_unit = strongest / INT16_MAX;
  for (size_t i = 0; i < VALUES; i++)
    ((int16_t *)packed->node)[i] =
        (int16_t)(values[i] / packed->tesla_per_unit + copysignf(0.5f, values[i]));
  for (int plane = 0; plane < FIELD_PLANES; plane++)
    packed->on_axis[plane] = fabsf(field->node[plane][0][0][1]);
  return packed;
}

float packed_field_upwards(const PackedField *field, float x, float y, float z) {
  const float per_reach = 1 / (max_float(z, FIELD_FIRST_Z) - FIELD_APEX_Z);
  float along_x, along_y, along_z, in_row[2][2];
  const int column = field_cell(fabsf(x) * ((FIELD_COLUMNS - 1) / FIELD_MAX_SLOPE_X) * per_reach,
                                FIELD_COLUMNS, &along_x);
  const int row = field_cell(fabsf(y) * ((FIELD_ROWS - 1) / FIELD_MAX_SLOPE_Y) * per_reach,
                             FIELD_ROWS, &along_y);
  const int plane = field_cell((z - FIELD_FIRST_Z) * (1 / FIELD_STEP_Z), FIELD_PLANES, &along_z);
  for (int on = 0; on < 2; on++)
    for (int up = 0; up < 2; up++)
      in_row[on][up] = field_blend(field->node[plane + on][row + up][column][1],
                                   field->node[plane + on][row + up][column + 1][1], along_x);
  return field->tesla_per_unit * field_blend(field_blend(in_row[0][0], in_row[0][1], along_y),
                                             field_blend(in_row[1][0], in_row[1][1], along_y),
                                             along_z);
}
