/* The energy in a cell of the calorimeter and in its neighbours, a cell to a lane. */
#pragma once

#include "device/model/calo.h"
#include "device/portable/lookup.h"
#include "device/portable/prefetch.h"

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

HOT void prefetch_steps(const Block *block, const EcalGeometry *ecal) {
  prefetch_table(block, ecal->steps_of_cell, sizeof ecal->steps_of_cell);
  prefetch_table(block, ecal->steps, ecal->steps_of_cell[ECAL_NO_CELL] * sizeof *ecal->steps);
}

/* Call it for all patches before loading any, so that a CPU can fetch them side by side. `adc` is
 * NULL if it need not be fetched. */
HOT void prefetch_patch(const EcalGeometry *ecal, const int16_t *adc, int middle) {
  enum { USUAL_NEIGHBOURS = 8 };
  if (block_threads() > 1) return;
  const int16_t *steps = ecal_steps(ecal, middle);
  UNROLL for (int n = 0; n < USUAL_NEIGHBOURS; n++) {
    prefetch(&ecal->cells[middle + steps[n]]);
    if (adc && n < ECAL_EDGE_NEIGHBOURS) prefetch(&adc[middle + steps[n]]);
  }
}

/* Plain loads, since each lane reads a run of steps, and gathers would cost more. A lane with
 * ECAL_NO_CELL has that in every place. */
HOT void load_patch(const EcalGeometry *ecal, const int16_t *adc, vint middle, Patch *patch) {
  int32_t steps[ECAL_MAX_NEIGHBOURS][LANES];
  vistore(patch->cell[0], middle, vall());
  for (int lane = 0; lane < LANES; lane++) {
    const int16_t *own_steps = ecal_steps(ecal, patch->cell[0][lane]);
    const int16_t *own_adc = adc + min_int(patch->cell[0][lane], ECAL_CELLS - 1);
    patch->adc[0][lane] = *own_adc;
    UNROLL for (int n = 0; n < ECAL_MAX_NEIGHBOURS; n++) {
      steps[n][lane] = own_steps[n];
      patch->adc[1 + n][lane] = own_adc[own_steps[n]];
    }
  }
  UNROLL for (int n = 0; n < ECAL_MAX_NEIGHBOURS; n++) {
    const vint step = viload(steps[n], vall());
    vistore(patch->cell[1 + n],
            viselect(vieq(step, visplat(0)), visplat(ECAL_NO_CELL), middle + step), vall());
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
