/* The ECal's banks, which hold every cell. Packed banks give each channel 4 or 12 bits, filled in
 * from the least significant bit. Calo banks give each 12, from the most significant. */
#include "host/conditions/blob.h"
#include "host/sim/readout/ecal.h"

enum { PACKED_BANK_CARDS = 7 };
enum { SHORT_BITS = 4, SHORT_OFFSET = 8, LONG_BITS = 12, LONG_OFFSET = 256, TRIGGER_WORDS = 3 };

static int adc_of(const int16_t *adc, uint16_t cell) {
  return cell == ECAL_NO_CELL ? 0 : adc[cell];
}

static bool has_cells(const uint16_t cells[ECAL_CARD_CHANNELS]) {
  for (unsigned channel = 0; channel < ECAL_CARD_CHANNELS; channel++)
    if (cells[channel] != ECAL_NO_CELL) return true;
  return false;
}

/* A header, no trigger part, a word that marks the long fields, and the fields. */
static void pack_card(Buffer *payload, uint32_t code, const uint16_t *cells, const int16_t *adc) {
  uint32_t words[ECAL_CARD_CHANNELS * LONG_BITS / 32 + 1] = {0}, pattern = 0, bits = 0;
  for (unsigned channel = 0; channel < ECAL_CARD_CHANNELS; channel++) {
    const int value = adc_of(adc, cells[channel]);
    const bool is_long = value < -SHORT_OFFSET || value >= SHORT_OFFSET;
    const uint64_t field = (uint64_t)(value + (is_long ? LONG_OFFSET : SHORT_OFFSET)) << bits % 32;
    words[bits / 32] |= (uint32_t)field;
    words[bits / 32 + 1] |= (uint32_t)(field >> 32);
    pattern |= (uint32_t)is_long << channel;
    bits += is_long ? LONG_BITS : SHORT_BITS;
  }
  const uint32_t field_bytes = (bits + 31) / 32 * 4;
  put_u32(payload, (field_bytes + 4) << 7 | code << 14);
  put_u32(payload, pattern);
  buffer_append(payload, words, field_bytes);
}

static void write_packed(Readout *readout, const EcalGeometry *ecal, const int16_t *adc,
                         Buffer *out) {
  uint32_t source = 0, n_cards = 0;
  for (uint32_t code = 0; code < ECAL_CARD_CODES; code++) {
    const uint16_t card = ecal->card_of_code[code];
    if (card == ECAL_UNKNOWN_CARD || !has_cells(ecal->card_cells[card])) continue;
    pack_card(&readout->payload, code, ecal->card_cells[card], adc);
    if (++n_cards % PACKED_BANK_CARDS == 0)
      flush_bank(readout, BANK_ECAL_PACKED, PACKED_VERSION, source++, out);
  }
  if (readout->payload.size) flush_bank(readout, BANK_ECAL_PACKED, PACKED_VERSION, source, out);
}

/* `cells` is NULL for an empty slot. */
static void put_slot(Buffer *payload, const uint16_t *cells, const int16_t *adc, bool big_endian) {
  uint64_t pending = 0;
  for (unsigned channel = 0, bits = 0; channel < ECAL_CARD_CHANNELS; channel++) {
    pending = pending << LONG_BITS | (cells ? adc_of(adc, cells[channel]) + LONG_OFFSET : 0);
    bits += LONG_BITS;
    if (bits < 32) continue;
    bits -= 32;
    const uint32_t word = (uint32_t)(pending >> bits);
    put_u32(payload, big_endian ? __builtin_bswap32(word) : word);
  }
}

static void write_calo(Readout *readout, const EcalGeometry *ecal, const int16_t *adc,
                       uint8_t version, Buffer *out) {
  for (uint32_t source = 0; source < ECAL_SOURCES; source++) {
    const uint16_t *cards = ecal->card_of_slot[source];
    if (cards[0] == ECAL_UNKNOWN_CARD) continue;
    for (unsigned i = 0; version < 6 && i < TRIGGER_WORDS; i++) put_u32(&readout->payload, 0);
    for (unsigned slot = 0; slot < ECAL_SOURCE_SLOTS; slot++) {
      const uint16_t *cells = cards[slot] < ECAL_MAX_CARDS ? ecal->card_cells[cards[slot]] : NULL;
      put_slot(&readout->payload, cells, adc, version == 4);
    }
    flush_bank(readout, BANK_CALO, version, SUBSYSTEM_ECAL << SUBSYSTEM_SHIFT | source, out);
  }
}

void ecal_write_banks(Readout *readout, const EcalGeometry *ecal, const int16_t adc[ECAL_CELLS],
                      uint8_t version, Buffer *out) {
  if (version == PACKED_VERSION)
    write_packed(readout, ecal, adc, out);
  else
    write_calo(readout, ecal, adc, version, out);
}
