/* An impossible word for each kind of bank. The layouts are those of the detectors' own files. */
#include "device/model/ut_geometry.h"
#include "host/conditions/blob.h"
#include "host/sim/readout/damage.h"

static void insert(Buffer *payload, size_t at, const void *bytes, size_t size) {
  buffer_extend(payload, size);
  memmove(payload->data + at + size, payload->data + at, payload->size - size - at);
  memcpy(payload->data + at, bytes, size);
}

static void insert_u16(Buffer *payload, size_t at, uint16_t word) {
  insert(payload, at, &word, sizeof word);
}

/* Returns the count as it was. */
static uint16_t count_one_more(Buffer *payload, size_t at) {
  const uint16_t before = (uint16_t)load_u16(payload->data + at), after = before + 1;
  memcpy(payload->data + at, &after, sizeof after);
  return before;
}

/* A column beyond the sensor. */
static void stray_in_velo(Buffer *payload, uint8_t type, uint8_t version) {
  enum { COLUMN = 1000, PAIRED_VERSION = 4 };
  const uint32_t cluster = 1U << 29 | COLUMN << (version == 2 ? 14 : 12);
  put_u32(payload, type == BANK_VELO_PIXELS ? COLUMN / 2 << 14 | 1 : cluster);
  if (version < PAIRED_VERSION) count_one_more(payload, 0);
}

/* Version 3: a cluster on a lane that no board has. In version 4 any word is a strip, so the
 * emptiest lane claims more words than the bank has. */
static void stray_in_ut(Buffer *payload, uint8_t version) {
  enum { HEADER = 4, NO_LANE = 7, TOO_MANY = 254 };
  if (version == 3) {
    const size_t count = count_one_more(payload, 0), end = HEADER + 2 * count;
    const uint16_t word = NO_LANE << 11;
    if (count % 2 == 0) insert(payload, end, &(uint32_t){0}, sizeof(uint32_t));
    memcpy(payload->data + end, &word, sizeof word);
    return;
  }
  uint8_t *emptiest = payload->data;
  for (int lane = 0; lane < UT_BOARD_LANES; lane++) {
    uint8_t *count = &payload->data[lane < 4 ? lane + 4 : lane - 4];
    if (*count < *emptiest) emptiest = count;
  }
  *emptiest = TOO_MANY;
}

/* A cluster on a link that no board has, ahead of all others. */
static void stray_in_scifi(Buffer *payload) {
  enum { HEADER = 4, NO_LINK = 30, CHANNEL = 40 };
  const bool padded = payload->size > HEADER && load_u16(payload->data + payload->size - 2) == 0;
  insert_u16(payload, HEADER, NO_LINK << 9 | CHANNEL << 2);
  if (padded)
    payload->size -= 2;
  else
    put_u16(payload, 0);
}

/* Version 2: an address beyond the board's. Version 3: an empty link, if there is one, sends a
 * record that is too short for its map. */
static void stray_in_muon(Buffer *payload, uint8_t version) {
  enum { FIRST_COUNT = 4, NO_ADDRESS = 0xFFF, TWO_BYTES = 0x10 };
  if (version == 2) {
    count_one_more(payload, FIRST_COUNT);
    insert_u16(payload, FIRST_COUNT + 2, NO_ADDRESS);
    put_u16(payload, 0);
    return;
  }
  size_t at = 1;
  while (at < payload->size && payload->data[at]) at += (payload->data[at] >> 4) + 1U;
  if (at < payload->size) insert(payload, at, &(uint8_t){TWO_BYTES}, 1);
}

void add_stray_word(Buffer *payload, uint8_t type, uint8_t version) {
  switch (type) {
  case BANK_UT: stray_in_ut(payload, version); break;
  case BANK_SCIFI: stray_in_scifi(payload); break;
  case BANK_MUON: stray_in_muon(payload, version); break;
  case BANK_ECAL_PACKED: put_u32(payload, UINT32_MAX); break; /* a header without a card */
  case BANK_CALO: payload->size -= sizeof(uint32_t); break;   /* any bits are possible there */
  default: stray_in_velo(payload, type, version);
  }
}
