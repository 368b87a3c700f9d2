#include "host/conditions/ut_sectors.h"

enum { TYPE_CODE = 2, FIRST_UPPER_ROW = UT_ROWS / 2 };

/* A module is two rows, on opposite faces, except that each middle row is a module of its own.
 * Where a row has two halves, these are on opposite faces. */
static uint32_t channel_id(UtPlace place) {
  const bool upper = place.row >= FIRST_UPPER_ROW;
  const uint32_t module = place.row / 2 + upper;
  const uint32_t face = place.halves == 2 ? !place.upper_half : place.row % 2 == 0;
  return (uint32_t)place.sector_bit << 9 | module << 10 | face << 13 | (uint32_t)place.stave << 14 |
         (uint32_t)place.layer << 18 | (uint32_t)place.side << 20 | TYPE_CODE << 21;
}

static UtPlace *list_stave(UtPlace *next, UtPlace place) {
  for (place.row = 0; place.row < UT_ROWS; place.row++) {
    const bool upper = place.row >= FIRST_UPPER_ROW;
    const int from_middle = upper ? place.row - FIRST_UPPER_ROW : FIRST_UPPER_ROW - 1 - place.row;
    place.columns = place.stave < 2 && from_middle < 2 ? 2 : 1;
    place.halves = place.stave == 0 && from_middle == 0 ? 2 : 1;
    for (place.upper_half = 0; place.upper_half < place.halves; place.upper_half++) {
      for (int column = 0; column < place.columns; column++) {
        place.sector_bit = (uint8_t)(upper ? place.columns - 1 - column : column);
        place.channel_id = channel_id(place);
        *next++ = place;
      }
    }
  }
  return next;
}

void ut_list_sectors(UtPlace places[UT_SECTORS]) {
  UtPlace *next = places;
  for (int layer = 0; layer < UT_LAYERS; layer++) {
    const int staves = (int)ut_staves_a_side(layer);
    for (int i = -staves; i < staves; i++)
      next = list_stave(next, (UtPlace){.layer = (uint8_t)layer,
                                        .side = i >= 0,
                                        .stave = (uint8_t)(i >= 0 ? i : -1 - i)});
  }
}
