/* The luminometer, PLUME. */
#pragma once

#include "device/portable/table.h"

enum { PLUME_BOARDS = 2, PLUME_BOARD_CHANNELS = 22 };

/* The luminosity channels, grouped by front-end board. A board has a row for each of its channels,
 * or none if no bank delivered it. */
#define PLUME_CHANNELS(COLUMN, ARRAY) \
  COLUMN(float, adc)                  \
  COLUMN(uint8_t, over_threshold)
TABLE(PlumeChannels, PLUME_CHANNELS, PLUME_BOARDS)
