/* The SciFi tracker: 12 layers of fibre mats, each mat read by 4 SiPMs of 128 channels.
 *
 * A channel id has the channel in bits 0-6, the SiPM in 7-8, the mat in 9-10, the module in 11-13,
 * the quarter in 14-15 (bit 14: x > 0, bit 15: y > 0) and the layer + 4 in 16-19. */
#pragma once

#include "device/portable/compiler.h"

enum {
  SCIFI_LAYERS = 12,
  SCIFI_QUARTERS = 4 * SCIFI_LAYERS,
  SCIFI_QUARTER_SLOTS = 32, /* of which 20 or 24 hold a mat */
  SCIFI_MAT_SLOTS = SCIFI_QUARTERS * SCIFI_QUARTER_SLOTS,
  SCIFI_DIE_CHANNELS = 64,
  SCIFI_SIPM_CHANNELS = 128,
  SCIFI_MAT_CHANNELS = 512,
  SCIFI_HALF_LAYER_SIPMS = 192, /* at most */
  SCIFI_SIPM_PLACES = 2 * SCIFI_LAYERS * SCIFI_HALF_LAYER_SIPMS,
  SCIFI_FIRST_CHANNEL = 4 << 16,
  SCIFI_MAX_BANKS = 255,
  SCIFI_BANK_LINKS = 24,
  SCIFI_SOURCE_KEYS = 4096, /* the low 12 bits of a source id tell the banks apart */
  SCIFI_NO_BANK = SCIFI_MAX_BANKS,
  SCIFI_NO_LINK = 0,
  SCIFI_LHCBID_TAG = 5 << 28, /* added to a channel id */
};

/* The fibre at u (see scifi_channel_u) is the line
 *   x = x0 + u * dx_du + dx_dy * y,   z = z0 + u * dz_du + dz_dy * y
 * from y = y_mirror + u * dy_du, its end nearest the mid-line, to that plus `height`. */
typedef struct {
  float x0, dx_du, z0, dz_du;
  float half_pitch, die_gap, sipm_pitch;
  float y_mirror, dy_du;
  float height; /* negative in the bottom quarters, 0 in an empty slot */
  float dx_dy, dz_dy;
} SciFiMat;

/* The cabling as the decoder wants it. A *stretch* is a part of a half layer whose hits come out of
 * one bank in order of x, or in the reverse. It is a whole bank if that can be, else one SiPM.
 * Stretches are numbered in order of layer, half (lower, upper) and x. The code of one is
 *
 *     bits 0-12: its number    13: x falls as the channels rise    from 16: its first channel / 128
 */
enum { SCIFI_BACKWARDS = 1 << 13, SCIFI_SIPM_SHIFT = 16 };
typedef struct {
  uint32_t links; /* a bit for each that is connected */
  int32_t code;   /* if it is one stretch, else 0 */
} SciFiBank;

typedef struct {
  float
      layer_z[SCIFI_LAYERS]; /* at y = 0. This and the next two are means over the layer's mats. */
  float layer_dx_dy[SCIFI_LAYERS], layer_dz_dy[SCIFI_LAYERS];
  SciFiMat mats[SCIFI_MAT_SLOTS];

  /* The cabling, in one form for all bank versions: see scifi_bank_row(). */
  uint32_t has_link_map; /* 1: it is that of bank versions 7 and 8. 0: of versions 4 to 6. */
  uint32_t n_banks;
  uint8_t row_of_source[SCIFI_SOURCE_KEYS];
  uint32_t source_of_row[SCIFI_MAX_BANKS + 1];
  /* The id of channel 0 of each link's SiPM, always in a real mat, or SCIFI_NO_LINK. */
  uint32_t link_channel[SCIFI_MAX_BANKS + 1][SCIFI_BANK_LINKS];

  SciFiBank banks[SCIFI_MAX_BANKS + 1];
  int32_t link_code[SCIFI_MAX_BANKS + 1]
                   [SCIFI_BANK_LINKS]; /* of a link that is a stretch, else 0 */
  uint8_t
      bank_order[SCIFI_MAX_BANKS + 1]; /* rows: those of one stretch in order, then the others */
  uint32_t first_stretch[2 * SCIFI_LAYERS + 1]; /* of each half layer */
  /* A mat's x0, and what x gains for each half channel, at the die gap, and for each SiPM. */
  float x_steps[SCIFI_MAT_SLOTS][4];

  /* The contraction of the cold mat ends, to add to x0, by channel id - SCIFI_FIRST_CHANNEL. */
  uint32_t has_x_shifts; /* if 0, all shifts are 0 and need not be read */
  float x_shift[SCIFI_MAT_SLOTS * SCIFI_MAT_CHANNELS];
} SciFiGeometry;

DEVICE uint32_t scifi_mat_slot(uint32_t channel_id) {
  return (channel_id - SCIFI_FIRST_CHANNEL) / SCIFI_MAT_CHANNELS;
}

/* A bank's row in link_channel, or SCIFI_NO_BANK (whose links are all SCIFI_NO_LINK). */
DEVICE uint32_t scifi_bank_row(const SciFiGeometry *geometry, uint32_t source) {
  const uint32_t row = geometry->row_of_source[source % SCIFI_SOURCE_KEYS];
  return geometry->source_of_row[row] == source ? row : (uint32_t)SCIFI_NO_BANK;
}

/* The distance across the fibres from the low edge of the mat's first channel. `half` is 0 for the
 * channel's centre and 1 for its boundary with the next. */
DEVICE float scifi_channel_u(const SciFiMat *mat, uint32_t channel_id, uint32_t half) {
  const uint32_t channel = channel_id % SCIFI_SIPM_CHANNELS;
  const uint32_t sipm = channel_id % SCIFI_MAT_CHANNELS / SCIFI_SIPM_CHANNELS;
  const float in_sipm = fmaf((float)(2 * channel + 1 + half), mat->half_pitch,
                             channel >= SCIFI_DIE_CHANNELS ? mat->die_gap : 0);
  return fmaf((float)sipm, mat->sipm_pitch, in_sipm);
}
