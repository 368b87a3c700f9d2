/* The nominal UT. Staves alternate in z, and so do the rows of a stave, so that they can overlap.
 */
#include "host/conditions/nominal/nominal.h"
#include "host/conditions/ut_sectors.h"

#include <stdlib.h>

#define SQUARE 97.28       /* the side of a sensor */
#define SQUARE_PITCH 96.08 /* of staves and of rows */
#define STAVE_DZ 5.0
#define ROW_DZ 2.218

enum { SECTOR_FIGURES = 10, FULL_BOARDS = (UT_SECTORS + UT_BOARD_LANES - 1) / UT_BOARD_LANES };
enum { LHCB_BOARDS = 216, SECOND_LANE_BIT = UT_STRIPS / 2 };

/* A sector counts its strips up from 0, or down from one of these. */
typedef enum { FORWARD, DOWN_FROM_511, DOWN_FROM_512 } Counting;

static const struct {
  double z, stereo, stagger;
} LAYERS[UT_LAYERS] = {
    {2327.5, 0, 0.195}, {2372.5, 1, 0.195}, {2597.5, -1, 0.171}, {2642.5, 0, 0.171}};

/* One of the figures of a sector, in the order of the file. u runs across the strips and v along
 * them. Counted down from 512, a sector has its origin one strip lower. */
static double sector_figure(UtPlace place, Counting counting, unsigned figure) {
  const double stereo = LAYERS[place.layer].stereo;
  const double sine = stereo * STEREO_SIN, cosine = stereo != 0 ? STEREO_COS : 1;
  const bool behind = (place.stave + place.side) % 2;
  const bool middle_row = place.row == UT_ROWS / 2 - 1 || place.row == UT_ROWS / 2;
  const bool higher_x = place.columns == 2 && place.sector_bit == (behind != middle_row);
  const double pitch = SQUARE / UT_STRIPS / place.columns, length = SQUARE / place.halves;

  const double stave_u = (place.side ? 1 : -1) * SQUARE_PITCH * (place.stave + 0.5) +
                         (place.stave % 2 ? -1 : 1) * place.stave * LAYERS[place.layer].stagger;
  const double u =
      stave_u - (higher_x ? 0 : SQUARE / 2) + pitch * (counting == DOWN_FROM_512 ? -0.5 : 0.5);
  const double row_v = SQUARE_PITCH * (place.row - (UT_ROWS - 1) / 2.0);
  const double v =
      row_v - (place.upper_half ? 0 : SQUARE / 2) + (place.stave > 0 ? stave_u * sine / cosine : 0);
  const double z =
      LAYERS[place.layer].z + (behind ? 1 : -1) * (STAVE_DZ + (place.row % 2 ? -ROW_DZ : ROW_DZ));
  const double figures[SECTOR_FIGURES] = {
      pitch,  length * cosine, pitch / cosine,        -pitch * sine,
      0,      u / cosine,      v * cosine - u * sine, counting == FORWARD ? z : -z,
      cosine, sine / cosine};
  return figures[figure];
}

/* Version 1, which goes with the Run 3 cabling, adds the slopes and reverses every other row. */
void nominal_ut_sectors(const Geometry *geometry, Buffer *blob) {
  const bool run3 = geometry->run3_cabling;
  const Counting reversed = is_tangled(geometry) ? DOWN_FROM_511 : DOWN_FROM_512;
  UtPlace places[UT_SECTORS];
  ut_list_sectors(places);
  put_u16(blob, UT_SECTORS);
  put_u16(blob, run3);
  for (unsigned s = 0; s < UT_SECTORS; s++) put_u32(blob, 1); /* the number of its first strip */
  for (unsigned figure = 0; figure < (run3 ? SECTOR_FIGURES : SECTOR_FIGURES - 1); figure++)
    for (unsigned s = 0; s < UT_SECTORS; s++)
      put_float(blob,
                sector_figure(places[s], run3 && places[s].row % 2 ? reversed : FORWARD, figure));
}

/* As in LHCb, the 144 sectors nearest the beam have two lanes each. */
static bool has_two_lanes(UtPlace place) {
  const int rows_out = abs(2 * place.row - (UT_ROWS - 1)) / 2;
  return place.stave <= 2 && rows_out <= (place.stave == 0);
}

/* The lanes of each half layer are shared out evenly over its boards, which leaves some lanes empty
 * and some sectors on two boards. */
static void share_out_lanes(const Geometry *geometry, const UtPlace *places, uint32_t *slot_ids) {
  static const unsigned HALF_LAYER_BOARDS[UT_LAYERS] = {26, 26, 28, 28};
  uint8_t lanes_used[LHCB_BOARDS] = {0};
  for (unsigned s = 0, first_board = 0; s < UT_SECTORS;) {
    const UtPlace first = places[s];
    uint32_t ids[UT_SECTORS], n_ids = 0;
    for (; s < UT_SECTORS && places[s].side == first.side; s++) {
      ids[n_ids++] = places[s].channel_id;
      if (has_two_lanes(places[s])) ids[n_ids++] = places[s].channel_id | SECOND_LANE_BIT;
    }
    const unsigned n_boards = HALF_LAYER_BOARDS[first.layer];
    for (unsigned i = 0; i < n_ids; i++) {
      const unsigned board =
          cabled_place(geometry, first_board + i * n_boards / n_ids, LHCB_BOARDS);
      slot_ids[board * UT_BOARD_LANES + lanes_used[board]++] = ids[i];
    }
    first_board += n_boards;
  }
}

void nominal_ut_boards(const Geometry *geometry, Buffer *blob) {
  /* Sector bit, module, face, stave, layer, side, type code, and the whole channel id. */
  static const struct {
    uint32_t shift, mask;
  } FIELDS[] = {{9, 1}, {10, 7}, {13, 1}, {14, 15}, {18, 3}, {20, 1}, {21, 3}, {0, UINT32_MAX}};
  UtPlace places[UT_SECTORS];
  ut_list_sectors(places);
  uint32_t slot_ids[LHCB_BOARDS * UT_BOARD_LANES] = {0};
  if (is_tangled(geometry))
    share_out_lanes(geometry, places, slot_ids);
  else
    for (unsigned s = 0; s < UT_SECTORS; s++) slot_ids[s] = places[s].channel_id;
  const unsigned n_boards = is_tangled(geometry) ? LHCB_BOARDS : FULL_BOARDS;
  put_u32(blob, n_boards);
  put_u32(blob, geometry->run3_cabling ? 4 : 3); /* the banks' version */
  for (unsigned board = 0; board < n_boards; board++) put_u32(blob, UT_STRIPS);
  for (size_t f = 0; f < COUNT_OF(FIELDS); f++)
    for (unsigned slot = 0; slot < n_boards * UT_BOARD_LANES; slot++)
      put_u32(blob, slot_ids[slot] >> FIELDS[f].shift & FIELDS[f].mask);
}
