/* The UT: 4 layers of upright staves, which carry sectors of 512 silicon strips.
 *
 * A channel id has the strip in bits 0-8, the sector bit in 9, the module in 10-12, the face in 13,
 * the stave in 14-17 (counted from the beam), the layer in 18-19, the side in 20 (1 for x > 0) and
 * a 2 in 21-22. Sectors are numbered by layer, then by stave in order of x, then upwards. */
#pragma once

#include "device/portable/compiler.h"

enum {
  UT_LAYERS = 4,
  UT_SECTORS = 1048,
  UT_STRIPS = 512,
  UT_MAX_STAVES = 18, /* in a layer; the first two have 16 */
  UT_MAX_BOARDS = 256,
  UT_BOARD_LANES = 6,
  UT_NO_SECTOR = 0xFFFF,
  UT_LHCBID_TAG = 3 << 28, /* added to a channel id */
};

/* The strip at t, which is whole at a strip's centre, is the line x = x0 + t * dx + dx_dy * y at
 * z = z0 + t * dz, from y = y0 + t * dy to that plus `height`. */
typedef struct {
  float x0, dx, y0, dy, z0, dz;
  float height, dx_dy, pitch;
  uint32_t channel_id; /* of strip 0 */
  uint32_t layer;
  uint32_t reversed; /* 1: in banks of version 4, t = 512 - strip. Otherwise t = strip. */
} UtSector;

/* A sector as the decoder reads it: its first strip as a hit of device/model/ut.h, and the change
 * for each strip. Bit 0 of `lhcbid` is set if the sector is reversed. */
typedef struct {
  float x, dx;
  uint32_t lhcbid;
  float half_length;
  float y, dy, z, dz;
} UtStrips;

typedef struct {
  UtStrips strips[UT_SECTORS];
  float layer_z[UT_LAYERS], layer_dx_dy[UT_LAYERS]; /* means over the sectors */
  /* A stave's first sector. Staves that a layer lacks are empty; the last entry is its end. */
  uint32_t stave_first[UT_LAYERS][UT_MAX_STAVES + 1];
  UtSector sectors[UT_SECTORS];

  uint32_t bank_version; /* that the cabling was made for */
  uint8_t board_exists[UT_MAX_BOARDS];
  uint16_t lane_sector[UT_MAX_BOARDS][UT_BOARD_LANES]; /* or UT_NO_SECTOR */
} UtGeometry;

/* The board of a bank, under either convention for source ids. It can be above UT_MAX_BOARDS. */
DEVICE uint32_t ut_board(uint32_t source) {
  return source >> 11 == 0 ? source : 2 * ((source & 0xFF) - 1) + (source >> 10 & 1);
}
