/* The order of the UT's sectors, which no blob states. */
#pragma once

#include "device/model/ut_geometry.h"

enum { UT_ROWS = 14 }; /* squares in a stave, from the bottom */

typedef struct {
  uint32_t channel_id;
  uint8_t layer, side, stave; /* staves are counted from the beam */
  uint8_t row;
  uint8_t columns, halves; /* sectors side by side and above each other in the square: 1 or 2 */
  uint8_t sector_bit, upper_half;
} UtPlace;

static inline __attribute__((unused)) unsigned ut_staves_a_side(unsigned layer) {
  return layer < 2 ? 8 : 9;
}

/* Fills in the place of each sector, in the order of their numbers. */
void ut_list_sectors(UtPlace places[UT_SECTORS]);
