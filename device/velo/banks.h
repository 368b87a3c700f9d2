/* The framing that retina banks and super-pixel banks have in common.
 *
 * In versions 2 and 3 a bank is one sensor's: a count, then that many words. In version 4 it holds
 * the words of an even sensor and the next one, with no count. */
#pragma once

#include "device/model/raw.h"
#include "device/model/velo_geometry.h"

enum { VELO_OLDEST_VERSION = 2, VELO_PAIRED_VERSION = 4, VELO_PAIR_MASK = 0x1FF };

/* The bit of a word of version 4 that says which of the two sensors it is from. */
enum { RETINA_SENSOR_BIT = 22, PIXEL_SENSOR_BIT = 23 };

typedef struct {
  const uint8_t *words;
  int n_words;
  int sensor; /* the even one of a pair */
  int version;
  bool sound;    /* nothing else holds if it is not */
  bool has_tail; /* bytes after its last word, which are not read */
} VeloBank;

HOT int first_sensor(RawBank header) {
  return header.version == VELO_PAIRED_VERSION ? 2 * (header.source & VELO_PAIR_MASK)
                                               : header.source;
}

HOT VeloBank open_velo_bank(RawBanks raw, uint32_t index) {
  const RawBank header = raw.banks[index];
  VeloBank bank = {
      raw.bytes + header.offset, header.size / 4, first_sensor(header), header.version, true,
      header.size % 4 != 0};
  if (bank.version != VELO_PAIRED_VERSION && bank.n_words > 0) {
    const uint32_t count = load_u32(bank.words), room = (uint32_t)bank.n_words - 1;
    bank.sound = count <= room;
    bank.has_tail |= count < room;
    bank.n_words = bank.sound ? (int)count : 0;
    bank.words += 4;
  }
  bank.sound = bank.sound && bank.sensor < VELO_SENSORS && bank.version >= VELO_OLDEST_VERSION &&
               bank.version <= VELO_PAIRED_VERSION;
  return bank;
}

HOT int bank_sensors(VeloBank bank) { return bank.version == VELO_PAIRED_VERSION ? 2 : 1; }

HOT int sensor_of_word(VeloBank bank, uint32_t word, int sensor_bit) {
  return bank.sensor + (bank.version == VELO_PAIRED_VERSION && (word >> sensor_bit & 1));
}
