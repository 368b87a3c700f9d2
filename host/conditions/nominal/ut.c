/* The nominal UT. Staves alternate in z, and so do the rows of a stave, so that they can overlap.
 * The sectors fill the boards' lanes in order. */
#include "host/conditions/nominal/nominal.h"
#include "host/conditions/ut_sectors.h"

#define SQUARE 97.28       /* the side of a sensor */
#define SQUARE_PITCH 96.08 /* of staves and of rows */
#define STAVE_DZ 5.0
#define ROW_DZ 2.218

enum { SECTOR_FIGURES = 10, BOARDS = (UT_SECTORS + UT_BOARD_LANES - 1) / UT_BOARD_LANES };

static const struct {
  double z, stereo, stagger;
} LAYERS[UT_LAYERS] = {
    {2327.5, 0, 0.195}, {2372.5, 1, 0.195}, {2597.5, -1, 0.171}, {2642.5, 0, 0.171}};

/* One of the figures of a sector, in the order of the file. u runs across the strips and v along
 * them. A reversed sector counts its strips down from 512, so its origin is one strip lower. */
static double sector_figure(UtPlace place, bool reversed, unsigned figure) {
  const double stereo = LAYERS[place.layer].stereo;
  const double sine = stereo * STEREO_SIN, cosine = stereo != 0 ? STEREO_COS : 1;
  const bool behind = (place.stave + place.side) % 2;
  const bool middle_row = place.row == UT_ROWS / 2 - 1 || place.row == UT_ROWS / 2;
  const bool higher_x = place.columns == 2 && place.sector_bit == (behind != middle_row);
  const double pitch = SQUARE / UT_STRIPS / place.columns, length = SQUARE / place.halves;

  const double stave_u = (place.side ? 1 : -1) * SQUARE_PITCH * (place.stave + 0.5) +
                         (place.stave % 2 ? -1 : 1) * place.stave * LAYERS[place.layer].stagger;
  const double u = stave_u - (higher_x ? 0 : SQUARE / 2) + pitch * (reversed ? -0.5 : 0.5);
  const double row_v = SQUARE_PITCH * (place.row - (UT_ROWS - 1) / 2.0);
  const double v =
      row_v - (place.upper_half ? 0 : SQUARE / 2) + (place.stave > 0 ? stave_u * sine / cosine : 0);
  const double z =
      LAYERS[place.layer].z + (behind ? 1 : -1) * (STAVE_DZ + (place.row % 2 ? -ROW_DZ : ROW_DZ));
  const double figures[SECTOR_FIGURES] = {
      pitch,      length * cosine,       pitch / cosine,    -pitch * sine, 0,
      u / cosine, v * cosine - u * sine, reversed ? -z : z, cosine,        sine / cosine};
  return figures[figure];
}

/* Version 1, which goes with the Run 3 cabling, adds the slopes and reverses every other row. */
void nominal_ut_sectors(const Geometry *geometry, Buffer *blob) {
  const bool run3 = geometry->run3_cabling;
  UtPlace places[UT_SECTORS];
  ut_list_sectors(places);
  put_u16(blob, UT_SECTORS);
  put_u16(blob, run3);
  for (unsigned s = 0; s < UT_SECTORS; s++) put_u32(blob, 1); /* the number of its first strip */
  for (unsigned figure = 0; figure < (run3 ? SECTOR_FIGURES : SECTOR_FIGURES - 1); figure++)
    for (unsigned s = 0; s < UT_SECTORS; s++)
      put_float(blob, sector_figure(places[s], run3 && places[s].row % 2, figure));
}

void nominal_ut_boards(const Geometry *geometry, Buffer *blob) {
  /* Sector bit, module, face, stave, layer, side, type code, and the whole channel id. */
  static const struct {
    uint32_t shift, mask;
  } FIELDS[] = {{9, 1}, {10, 7}, {13, 1}, {14, 15}, {18, 3}, {20, 1}, {21, 3}, {0, UINT32_MAX}};
  UtPlace places[UT_SECTORS];
  ut_list_sectors(places);
  put_u32(blob, BOARDS);
  put_u32(blob, geometry->run3_cabling ? 4 : 3); /* the banks' version */
  for (unsigned board = 0; board < BOARDS; board++) put_u32(blob, UT_STRIPS);
  for (size_t f = 0; f < COUNT_OF(FIELDS); f++) {
    for (unsigned slot = 0; slot < BOARDS * UT_BOARD_LANES; slot++) {
      const uint32_t id = slot < UT_SECTORS ? places[slot].channel_id : 0;
      put_u32(blob, id >> FIELDS[f].shift & FIELDS[f].mask);
    }
  }
}
