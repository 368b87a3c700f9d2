/* The electromagnetic calorimeter: square cells in three nested areas, each a grid with a hole.
 * Cells are numbered from the outer area inwards, in each row by row from the bottom. */
#pragma once

#include "device/portable/compiler.h"

enum {
  ECAL_CELLS = 6016,
  ECAL_AREAS = 3,
  ECAL_MAX_NEIGHBOURS = 9,
  ECAL_EDGE_NEIGHBOURS = 4,  /* the nearest */
  ECAL_NO_CELL = ECAL_CELLS, /* so that an array with one spare entry needs no test for it */
  ECAL_BLOB_NO_CELL = 0xFFFF,
  ECAL_CARD_CHANNELS = 32,
  ECAL_RUN_CELLS = 8,
  ECAL_CARD_CODES = 512,
  ECAL_MAX_CARDS = 512,
  ECAL_SOURCES = 2048,
  ECAL_SOURCE_SLOTS = 3,
  ECAL_EMPTY_SLOT = 0xFFFE,
  ECAL_UNKNOWN_CARD = 0xFFFF,
};

/* Columns run from -half_columns to half_columns - 1. So do the rows, and those of the hole. */
typedef struct {
  float cell_size;
  int32_t half_columns, half_rows, hole_columns, hole_rows;
  uint32_t first_cell;
} EcalArea;

typedef struct __attribute__((aligned(16))) {
  float x, y, size, gain;
} EcalCell;

typedef struct {
  float pedestal;                  /* energy = gain * (adc - pedestal), in MeV */
  float front_z, shower_z, back_z; /* at y = 0 */
  float dz_dy;
  float to_face[2][4]; /* the grids' x and y are these rows times (x, y, z, 1) */
  EcalArea areas[ECAL_AREAS];
  float x[ECAL_CELLS], y[ECAL_CELLS], gain[ECAL_CELLS];

  /* For look-ups here and there. Both have an empty entry for ECAL_NO_CELL. */
  EcalCell cells[ECAL_CELLS + 1];
  uint16_t neighbours[ECAL_CELLS + 1][ECAL_MAX_NEIGHBOURS]; /* nearest first; then ECAL_NO_CELL */
  /* The same in less space, as steps from the cell, which most of a row have in common: see
   * ecal_steps(). */
  uint16_t steps_of_cell[ECAL_CELLS + 1];
  int16_t steps[ECAL_CELLS + 1][ECAL_MAX_NEIGHBOURS];

  /* The cabling. No cell has two channels. The list for the other type of bank is all unknown. */
  uint32_t has_sources; /* 1: it is that of Calo banks (type 77). 0: of packed banks (type 21). */
  uint32_t n_cards;
  uint16_t card_of_code[ECAL_CARD_CODES];                  /* or ECAL_UNKNOWN_CARD */
  uint16_t card_of_slot[ECAL_SOURCES][ECAL_SOURCE_SLOTS];  /* or that, or ECAL_EMPTY_SLOT */
  uint16_t card_cells[ECAL_MAX_CARDS][ECAL_CARD_CHANNELS]; /* or ECAL_NO_CELL */
  uint16_t cell_channel[ECAL_CELLS]; /* its inverse; a cell without a channel is on card n_cards */

  /* The decoder unpacks each card's channels in the order of their cells, into *places* that are
   * numbered as channels are. A card usually reads four runs of ECAL_RUN_CELLS cells. */
  uint8_t card_order[ECAL_MAX_CARDS][ECAL_CARD_CHANNELS];
  uint16_t cell_place[ECAL_CELLS];
  uint32_t has_runs; /* 1: the cells of every run have consecutive places, from its run_place */
  uint16_t run_place[ECAL_CELLS / ECAL_RUN_CELLS];
} EcalGeometry;

/* What to add to a cell to get each of its neighbours; 0 for those that it lacks. */
HOT const int16_t *ecal_steps(const EcalGeometry *ecal, int cell) {
  return ecal->steps[ecal->steps_of_cell[cell]];
}

/* ECAL_NO_CELL outside the grid and in its hole. */
DEVICE uint32_t ecal_grid_cell(const EcalArea *area, int column, int row) {
  const int nx = area->half_columns, ny = area->half_rows;
  const int hx = area->hole_columns, hy = area->hole_rows;
  if (column < -nx || column >= nx || row < -ny || row >= ny) return ECAL_NO_CELL;
  if (column >= -hx && column < hx && row >= -hy && row < hy) return ECAL_NO_CELL;
  const int hole_rows_passed = min_int(max_int(row + hy + (column >= 0), 0), 2 * hy);
  return area->first_cell + 2 * nx * (row + ny) + column + nx - 2 * hx * hole_rows_passed;
}

/* A point's coordinate in the grids: axis 0 is x, and 1 is y. */
DEVICE float ecal_face_coordinate(const EcalGeometry *ecal, int axis, float x, float y, float z) {
  const float *row = ecal->to_face[axis];
  return fmaf(row[0], x, fmaf(row[1], y, fmaf(row[2], z, row[3])));
}

/* The cell at a point, or ECAL_NO_CELL. */
DEVICE uint32_t ecal_cell_at(const EcalGeometry *ecal, float x, float y, float z) {
  const float far = 1e5f;
  const float face_x = clamp_float(ecal_face_coordinate(ecal, 0, x, y, z), -far, far);
  const float face_y = clamp_float(ecal_face_coordinate(ecal, 1, x, y, z), -far, far);
  for (int a = 0; a < ECAL_AREAS; a++) {
    const EcalArea *area = &ecal->areas[a];
    const uint32_t cell = ecal_grid_cell(area, (int)floorf(face_x / area->cell_size),
                                         (int)floorf(face_y / area->cell_size));
    if (cell != ECAL_NO_CELL) return cell;
  }
  return ECAL_NO_CELL;
}
