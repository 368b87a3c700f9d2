/* The energy in a cell of the calorimeter and in its neighbours, a cell to a lane. */
#pragma once

#include "device/model/calo.h"
#include "device/portable/lookup.h"

enum { ECAL_FULL_SCALE_ADC = 3839 };
#define ECAL_ET_PER_ADC_MEV 2.6f /* the gains make it about the same everywhere */

/* ecal_grid_cell() in each lane, of the point (x, y) of the grids. */
HOT vint grid_cells(const EcalArea *area, vfloat x, vfloat y) {
  const int nx = area->half_columns, ny = area->half_rows;
  const int hx = area->hole_columns, hy = area->hole_rows;
  const vfloat u = vclamp(x * (1 / area->cell_size), (float)(-nx - 1), (float)nx);
  const vfloat v = vclamp(y * (1 / area->cell_size), (float)(-ny - 1), (float)ny);
  const vint column = vto_int(u + (float)(nx + 1)) - (nx + 1);
  const vint row = vto_int(v + (float)(ny + 1)) - (ny + 1);
  const vint across = vimax(column, ~column), up = vimax(row, ~row); /* counted from the axes */
  const vmask in_grid = vand(vilt(across, visplat(nx)), vilt(up, visplat(ny)));
  const vmask in_hole = vand(vilt(across, visplat(hx)), vilt(up, visplat(hy)));
  const vint hole_rows = vimin(vimax(row + hy + 1 + (column >> 31), visplat(0)), visplat(2 * hy));
  const vint cell = 2 * nx * (row + ny) + column + nx - 2 * hx * hole_rows + (int)area->first_cell;
  return viselect(vand(in_grid, vnot(in_hole)), cell, visplat(ECAL_NO_CELL));
}

HOT vfloat face_coordinates(const EcalGeometry *ecal, int axis, vfloat x, vfloat y) {
  const float *row = ecal->to_face[axis];
  return row[0] * x + row[1] * y + fmaf(row[2], ecal->shower_z, row[3]);
}

/* The cell, or ECAL_NO_CELL, at a point of the plane of the showers' centres. */
HOT vint cells_at(const EcalGeometry *ecal, vfloat x, vfloat y) {
  const vfloat face_x = face_coordinates(ecal, 0, x, y), face_y = face_coordinates(ecal, 1, x, y);
  vint cell = visplat(ECAL_NO_CELL);
  UNROLL for (int area = 0; area < ECAL_AREAS; area++) cell =
      vimin(cell, grid_cells(&ecal->areas[area], face_x, face_y));
  return cell;
}

/* Place 0 is the cell in the middle, and the others are its neighbours. */
enum { PATCH_PLACES = 1 + ECAL_MAX_NEIGHBOURS };
typedef struct {
  int32_t cell[PATCH_PLACES][LANES], adc[PATCH_PLACES][LANES];
} Patch;

/* Plain loads, since each lane reads a run of neighbours, and gathers would cost more. A lane with
 * ECAL_NO_CELL has that in every place. */
HOT void load_patch(const EcalGeometry *ecal, const int16_t *adc, vint middle, Patch *patch) {
  vistore(patch->cell[0], middle, vall());
  for (int lane = 0; lane < LANES; lane++) {
    prefetch(ecal->neighbours[patch->cell[0][lane]]);
    prefetch(&ecal->cells[patch->cell[0][lane]]);
  }
  for (int lane = 0; lane < LANES; lane++) {
    const int own = patch->cell[0][lane];
    UNROLL for (int place = 0; place < PATCH_PLACES; place++) {
      const int cell = place == 0 ? own : ecal->neighbours[own][place - 1];
      if (place > 0) patch->cell[place][lane] = cell;
      patch->adc[place][lane] = adc[min_int(cell, ECAL_CELLS - 1)];
    }
  }
}

typedef struct {
  vfloat x, y, size, gain;
  vfloat energy; /* 0 for ECAL_NO_CELL, and in a cell that is absent or below its pedestal */
} Deposit;

HOT Deposit patch_deposit(const EcalGeometry *ecal, const Patch *patch, int place) {
  vfloat cell[4];
  vgather4(&ecal->cells[0].x, 4 * viload(patch->cell[place], vall()), cell);
  const vfloat counts = vto_float(viload(patch->adc[place], vall())) - ecal->pedestal;
  const Deposit deposit = {cell[0], cell[1], cell[2], cell[3], cell[3] * vmax(counts, vsplat(0))};
  return deposit;
}
