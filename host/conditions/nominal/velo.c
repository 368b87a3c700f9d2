/* The nominal VELO. A module is an L of four sensors turned by 45 degrees, on alternate faces of
 * its substrate; the module across the beam is the same L turned by 180 degrees. */
#include "device/model/velo_geometry.h"
#include "host/conditions/nominal/nominal.h"

#define PITCH 0.055
#define CHIP_PITCH 14.245
#define WIDE_COLUMN 0.1375 /* on either side of a chip boundary, to close the gap */
#define C_SIDE_DZ (-12.5)
#define FACE_DZ 0.581

enum { CHIP_COLUMNS = 256 };

static const double A_SIDE_Z[VELO_MODULES / 2] = {-275, -250, -225, -200, -125, -50, -25, 0,   25,
                                                  50,   75,   100,  125,  150,  175, 200, 225, 250,
                                                  275,  325,  400,  500,  600,  650, 700, 750};

/* On the C side. The axes are in units of sqrt(1/2); `face` is the z of the normal. */
static const struct {
  double u[2], v[2], face, corner[2];
} SENSORS[VELO_MODULE_SENSORS] = {
    {{-1, +1}, {+1, +1}, -1, {12.933, -40.058}},
    {{+1, -1}, {+1, +1}, +1, {-26.340, -20.541}},
    {{-1, -1}, {+1, -1}, +1, {-9.956, 17.169}},
    {{+1, +1}, {+1, -1}, -1, {-49.936, -3.055}},
};

static double module_z(unsigned module) {
  return A_SIDE_Z[module / 2] + (module % 2 ? 0 : C_SIDE_DZ);
}

static double column_centre(unsigned column) {
  const unsigned chip = column / CHIP_COLUMNS, in_chip = column % CHIP_COLUMNS;
  const double regular = CHIP_PITCH * chip + PITCH * (in_chip + 0.5);
  const double outwards = (WIDE_COLUMN - PITCH) / 2;
  if (in_chip == 0 && column > 0) return regular - outwards;
  if (in_chip == CHIP_COLUMNS - 1 && column < VELO_COLUMNS - 1) return regular + outwards;
  return regular;
}

static void put_sensor(Buffer *blob, unsigned number) {
  const unsigned module = number / VELO_MODULE_SENSORS, s = number % VELO_MODULE_SENSORS;
  const double side = module % 2 ? -1 : 1;
  for (int i = 0; i < 2; i++) {
    put_float(blob, side * M_SQRT1_2 * SENSORS[s].u[i]);
    put_float(blob, side * M_SQRT1_2 * SENSORS[s].v[i]);
    put_float(blob, 0);
  }
  put_float(blob, 0);
  put_float(blob, 0);
  put_float(blob, SENSORS[s].face);
  for (int i = 0; i < 2; i++) put_float(blob, side * SENSORS[s].corner[i]);
  put_float(blob, module_z(module) + FACE_DZ * SENSORS[s].face);
}

void nominal_velo(UNUSED const Geometry *geometry, Buffer *blob) {
  put_u64(blob, VELO_MODULES);
  for (unsigned m = 0; m < VELO_MODULES; m++) put_float(blob, module_z(m));
  put_u64(blob, VELO_COLUMNS);
  for (unsigned c = 0; c < VELO_COLUMNS; c++) put_float(blob, column_centre(c));
  put_u64(blob, VELO_COLUMNS);
  for (unsigned c = 0; c < VELO_COLUMNS; c++)
    put_float(blob, c + 1 < VELO_COLUMNS ? column_centre(c + 1) - column_centre(c) : PITCH);
  put_u64(blob, VELO_SENSORS);
  put_u64(blob, 12); /* a rotation and a translation */
  for (unsigned s = 0; s < VELO_SENSORS; s++) put_sensor(blob, s);
}
