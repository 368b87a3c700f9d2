/* The nominal ECal. The gains make one count about the same transverse energy everywhere, and each
 * front-end card serves a block of 8 by 4 cells. */
#include "host/conditions/ecal_areas.h"
#include "host/conditions/nominal/nominal.h"

#include <stdlib.h>

#define OUTER_CELL 121.9
#define PEDESTAL 0.4
#define FRONT_Z 12603.0
#define SHOWER_Z 12650.5
#define BACK_Z 13035.0
#define ORIGIN_Z 12932.5 /* of the calorimeter's own frame */
#define COUNT_ET 2.4266  /* MeV, on the axis */
#define COUNT_ET_PER_RADIAN 1.6846

enum { CARD_COLUMNS = 8, CARD_ROWS = 4, CARDS = ECAL_CELLS / ECAL_CARD_CHANNELS };
enum { FIRST_CODE = 129, FIRST_SOURCE = 22, LHCB_SOURCES = 72, EMPTY_SLOT_ROW = 9999 };
enum { SIXTHS = 6 }; /* every edge is at a whole number of sixths of an outer cell */

/* A cell's lower left corner and its side, in sixths. */
typedef struct {
  int x, y, side;
} Square;

static void list_squares(const EcalArea *areas, Square *squares) {
  for (int a = 0; a < ECAL_AREAS; a++) {
    const int side = SIXTHS / (a + 1);
    for (int row = -areas[a].half_rows; row < areas[a].half_rows; row++) {
      for (int column = -areas[a].half_columns; column < areas[a].half_columns; column++) {
        const uint32_t cell = ecal_grid_cell(&areas[a], column, row);
        if (cell != ECAL_NO_CELL) squares[cell] = (Square){column * side, row * side, side};
      }
    }
  }
}

/* Blocks start at the corner of an area, and each is either all in its hole or all outside. */
static void put_cards(const Geometry *geometry, Buffer *blob, const EcalArea *areas) {
  put_u32(blob, ECAL_CELLS);
  for (int a = 0; a < ECAL_AREAS; a++) {
    const int nx = areas[a].half_columns, ny = areas[a].half_rows;
    for (int bottom = -ny; bottom < ny; bottom += CARD_ROWS) {
      for (int left = -nx; left < nx; left += CARD_COLUMNS) {
        for (int channel = 0; channel < ECAL_CARD_CHANNELS; channel++) {
          const int place = (int)cabled_place(geometry, channel, ECAL_CARD_CHANNELS);
          const uint32_t cell =
              ecal_grid_cell(&areas[a], left + place % CARD_COLUMNS, bottom + place / CARD_COLUMNS);
          if (cell != ECAL_NO_CELL) put_u16(blob, (uint16_t)cell);
        }
      }
    }
  }
}

static int floor_divide(int value, int divisor) { return value / divisor - (value % divisor < 0); }

/* Neighbours share any part of an edge, or a corner. */
static void put_neighbours(Buffer *blob, const EcalArea *areas, Square square, uint32_t cell) {
  unsigned count = 0;
  for (int a = 0; a < ECAL_AREAS; a++) {
    const int side = SIXTHS / (a + 1);
    const int last_row = floor_divide(square.y + square.side, side);
    const int last_column = floor_divide(square.x + square.side, side);
    for (int row = floor_divide(square.y - 1, side); row <= last_row; row++) {
      for (int column = floor_divide(square.x - 1, side); column <= last_column; column++) {
        const uint32_t other = ecal_grid_cell(&areas[a], column, row);
        if (other == ECAL_NO_CELL || other == cell) continue;
        put_u16(blob, (uint16_t)other);
        count++;
      }
    }
  }
  for (; count < ECAL_MAX_NEIGHBOURS; count++) put_u16(blob, ECAL_BLOB_NO_CELL);
}

static double centre(int corner, int side) { return (corner + side / 2.0) * OUTER_CELL / SIXTHS; }

static double gain_of(Square square) {
  const double x = centre(square.x, square.side), y = centre(square.y, square.side);
  const double tangent = sqrt(x * x + y * y) / SHOWER_Z, t2 = tangent * tangent;
  const double angle = tangent * (1 - t2 / 3 + t2 * t2 / 5); /* libm differs between machines */
  return (COUNT_ET + COUNT_ET_PER_RADIAN * angle) * sqrt(1 + t2) / tangent;
}

static void put_cells(Buffer *blob, const EcalArea *areas) {
  Square *squares = allocate(ECAL_CELLS, sizeof *squares);
  list_squares(areas, squares);
  put_u32(blob, ECAL_CELLS * ECAL_MAX_NEIGHBOURS);
  for (uint32_t cell = 0; cell < ECAL_CELLS; cell++)
    put_neighbours(blob, areas, squares[cell], cell);
  put_u32(blob, 2 * ECAL_CELLS);
  for (uint32_t cell = 0; cell < ECAL_CELLS; cell++) {
    put_float(blob, centre(squares[cell].x, squares[cell].side));
    put_float(blob, centre(squares[cell].y, squares[cell].side) * CAVERN_TILT_COS);
  }
  put_u32(blob, ECAL_CELLS);
  for (uint32_t cell = 0; cell < ECAL_CELLS; cell++) put_float(blob, gain_of(squares[cell]));
  free(squares);
}

static void put_rows(Buffer *blob, const double rows[3][4]) {
  put_u32(blob, 12);
  for (int i = 0; i < 12; i++) put_float(blob, rows[i / 4][i % 4]);
}

static void put_frame(Buffer *blob, const EcalArea *areas) {
  const double s = CAVERN_TILT, c = CAVERN_TILT_COS;
  const double transform[3][4] = {
      {1, 0, 0, 0}, {0, c, s, -s * SHOWER_Z}, {0, -s, c, -c * ORIGIN_Z}};
  const double planes[3][4] = {
      {0, -s, c, -c * FRONT_Z}, {0, -s, c, -c * SHOWER_Z}, {0, -s, c, -c * BACK_Z}};
  put_rows(blob, transform);
  put_rows(blob, planes);
  put_float(blob, OUTER_CELL);
  put_u32(blob, ECAL_AREAS + 1);
  for (int a = 0; a < ECAL_AREAS; a++) put_u32(blob, areas[a].first_cell);
  put_u32(blob, ECAL_CELLS);
}

/* The card in a slot; negative before the first source, and CARDS or more if the slot is empty. */
static int card_in_slot(const Geometry *geometry, int slot) {
  const int place = slot - FIRST_SOURCE * ECAL_SOURCE_SLOTS;
  return place < 0 ? -1 : (int)cabled_place(geometry, place, LHCB_SOURCES * ECAL_SOURCE_SLOTS);
}

/* The board number of each slot, then its card. */
static void put_slots(const Geometry *geometry, Buffer *blob) {
  const int sources = is_tangled(geometry) ? LHCB_SOURCES : CARDS / ECAL_SOURCE_SLOTS + 1;
  const int n_slots = (FIRST_SOURCE + sources) * ECAL_SOURCE_SLOTS;
  put_u32(blob, n_slots);
  for (int slot = 0; slot < n_slots; slot++) {
    const int card = card_in_slot(geometry, slot);
    put_u32(blob, card < CARDS ? card + 1 : 0);
  }
  put_u32(blob, n_slots);
  for (int slot = 0; slot < n_slots; slot++) {
    const int card = card_in_slot(geometry, slot);
    put_u32(blob, card < CARDS ? card : EMPTY_SLOT_ROW);
  }
}

void nominal_ecal(const Geometry *geometry, Buffer *blob) {
  EcalArea areas[ECAL_AREAS];
  ecal_lay_out_areas((float)OUTER_CELL, areas);
  put_u32(blob,
          is_tangled(geometry) ? 5 : (geometry->run3_cabling ? 4 : 3)); /* the file's version */
  put_u32(blob, geometry->run3_cabling ? 0 : FIRST_CODE);
  put_u32(blob, ECAL_CARD_CHANNELS);
  put_u32(blob, ECAL_CELLS);
  put_float(blob, PEDESTAL);
  put_cards(geometry, blob, areas);
  put_cells(blob, areas);
  put_frame(blob, areas);
  if (geometry->run3_cabling) put_slots(geometry, blob);
  if (!is_tangled(geometry)) return;
  put_u32(blob, ECAL_CELLS); /* corrections for LHCb's own clusters */
  for (uint32_t cell = 0; cell < ECAL_CELLS; cell++) put_float(blob, 0);
}
