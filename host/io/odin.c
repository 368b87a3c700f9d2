/* One table a version says where the fields are. Decoding and encoding both follow it. */
#include "host/io/odin.h"

typedef struct {
  uint8_t member, member_size; /* in bytes, within Odin */
  uint8_t word, first_bit, n_bits;
} Field;

#define MEMBER(name) offsetof(Odin, name), sizeof((Odin){0}.name)
#define LOW_HALF(name) offsetof(Odin, name), 4
#define HIGH_HALF(name) offsetof(Odin, name) + 4, 4

static const Field VERSION_6[] = {
    {MEMBER(run), 0, 0, 32},
    {MEMBER(event_type), 1, 0, 16},
    {MEMBER(orbit), 2, 0, 32},
    {HIGH_HALF(event_number), 3, 0, 32},
    {LOW_HALF(event_number), 4, 0, 32},
    {HIGH_HALF(gps_time_us), 5, 0, 32},
    {LOW_HALF(gps_time_us), 6, 0, 32},
    {MEMBER(bunch), 8, 0, 12},
    {MEMBER(tae_window), 8, 12, 3},
    {MEMBER(trigger_type), 8, 16, 3},
    {MEMBER(calibration_type), 8, 19, 2},
    {MEMBER(crossing_type), 8, 22, 2},
    {MEMBER(requested_tck), 9, 0, 32},
    {0},
};

static const Field VERSION_7[] = {
    {MEMBER(run), 0, 0, 32},
    {MEMBER(event_type), 1, 0, 16},
    {LOW_HALF(gps_time_us), 2, 0, 32},
    {HIGH_HALF(gps_time_us), 3, 0, 32},
    {MEMBER(requested_tck), 4, 0, 32},
    {MEMBER(bunch), 6, 0, 12},
    {MEMBER(crossing_type), 6, 12, 2},
    {MEMBER(non_zero_suppressed), 6, 14, 1},
    {MEMBER(tae_central), 6, 15, 1},
    {MEMBER(tae_window), 6, 16, 6},
    {MEMBER(trigger_type), 6, 23, 4},
    {MEMBER(tae_first), 6, 27, 1},
    {MEMBER(calibration_type), 6, 28, 4},
    {MEMBER(orbit), 7, 0, 32},
    {LOW_HALF(event_number), 8, 0, 32},
    {HIGH_HALF(event_number), 9, 0, 32},
    {0},
};

static const Field *fields_of(uint8_t version) { return version == 6 ? VERSION_6 : VERSION_7; }

static uint32_t mask_of(const Field *field) { return UINT32_MAX >> (32 - field->n_bits); }

Odin odin_decode(const Bank *bank) {
  Odin odin = {0};
  if ((bank->version != 6 && bank->version != 7) || bank->size != ODIN_SIZE) return odin;
  for (const Field *field = fields_of(bank->version); field->n_bits; field++) {
    const uint32_t word = load_u32(bank->payload + 4 * field->word);
    const uint32_t value = word >> field->first_bit & mask_of(field);
    memcpy((uint8_t *)&odin + field->member, &value, field->member_size);
  }
  odin.valid = 1;
  return odin;
}

/* Version 6 has a byte of error bits, of which LHCb defines two: a synchronisation error, and a
 * forced one. Version 7 has none; there, an error bank takes the place of ODIN's. */
bool odin_out_of_sync(const Bank *bank) {
  enum { ERROR_BITS_BYTE = 4 * 7 + 3 };
  return bank->version == 6 && bank->payload[ERROR_BITS_BYTE] != 0;
}

Bank odin_encode(const Odin *odin, uint8_t version, uint32_t words[ODIN_WORDS]) {
  memset(words, 0, ODIN_SIZE);
  for (const Field *field = fields_of(version); field->n_bits; field++) {
    uint32_t value = 0;
    memcpy(&value, (const uint8_t *)odin + field->member, field->member_size);
    words[field->word] |= (value & mask_of(field)) << field->first_bit;
  }
  return (Bank){
      .payload = (const uint8_t *)words, .size = ODIN_SIZE, .type = BANK_ODIN, .version = version};
}

bool odin_continues_train(const Odin *odin) {
  return !odin->tae_first && (odin->tae_window || odin->tae_central);
}
