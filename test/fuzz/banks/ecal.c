/* EcalPacked banks, and Calo banks of versions 4 to 6. The model reads them bit by bit. */
#include "device/model/calo.h"
#include "test/fuzz/banks/decoder.h"

#include <stdlib.h>

typedef struct {
  uint32_t number;
  int adc[ECAL_CARD_CHANNELS];
} Card;

static Card *add_card(Buffer *cards, uint32_t number) {
  Card *card = buffer_extend(cards, sizeof *card);
  card->number = number;
  return card;
}

static bool model_packed(const EcalGeometry *ecal, const Bank *bank, Buffer *cards) {
  bool sound = bank->version <= 3;
  for (size_t at = 0; bank->version <= 3 && at < bank->size;) {
    if (at + 4 > bank->size) return false;
    const uint32_t header = load_u32(bank->payload + at), length = header >> 7 & 127;
    at += 4 + pad_to_word(header & 127);
    if (at + max_int(4, (int)length) > bank->size) return false;
    const uint32_t pattern = load_u32(bank->payload + at);
    const uint32_t number = ecal->card_of_code[header >> 14 & 511];
    if (length != 20 + pad_to_word(__builtin_popcount(pattern)) || number == ECAL_UNKNOWN_CARD) {
      sound = false;
      at += length;
      continue;
    }
    Card *card = add_card(cards, number);
    for (uint32_t channel = 0, bit = 32; channel < ECAL_CARD_CHANNELS; channel++) {
      const bool is_long = pattern >> channel & 1;
      card->adc[channel] = is_long ? -256 : -8;
      for (int i = 0; i < (is_long ? 12 : 4); i++, bit++)
        card->adc[channel] += (bank->payload[at + bit / 8] >> bit % 8 & 1) << i;
    }
    at += length;
  }
  return sound;
}

/* The eight channels of a fibre that is switched off alternate between all ones and all zeros. */
static void model_fibre(const uint8_t *bytes, bool big_endian, int *adc) {
  bool off = true;
  for (int channel = 0; channel < 8; channel++) {
    int field = 0;
    for (int bit = 12 * channel; bit < 12 * channel + 12; bit++)
      field = field << 1 | (bytes[bit / 8 ^ (big_endian ? 0 : 3)] >> (7 - bit % 8) & 1);
    off &= field == (channel % 2 ? 0 : 4095);
    adc[channel] = field - 256;
  }
  for (int channel = 0; channel < 8 && off; channel++) adc[channel] = ECAL_ABSENT;
}

static bool model_calo(const EcalGeometry *ecal, const Bank *bank, Buffer *cards) {
  const size_t start = bank->version == 6 ? 0 : 12;
  if (bank->version < 4 || bank->version > 6 || bank->size < start + 144) return false;
  for (size_t slot = 0; slot < ECAL_SOURCE_SLOTS; slot++) {
    const uint32_t number = ecal->card_of_slot[bank->source & 2047][slot];
    if (number == ECAL_UNKNOWN_CARD) return false;
    if (number == ECAL_EMPTY_SLOT) continue;
    Card *card = add_card(cards, number);
    for (size_t fibre = 0; fibre < 4; fibre++)
      model_fibre(bank->payload + start + 48 * slot + 12 * fibre, bank->version == 4,
                  card->adc + 8 * fibre);
  }
  return true;
}

static uint64_t key_of(uint32_t cell, int adc) { return (uint64_t)cell << 32 | (uint32_t)adc; }

static void model(Decoding *d) {
  const EcalGeometry *ecal = d->geometry;
  static Buffer list;
  list.size = 0;
  for (const Bank *bank = d->list->banks; bank < d->list->banks + d->list->n_banks; bank++) {
    const size_t before = list.size;
    if (bank->size == 0 || (bank->type == BANK_CALO ? model_calo : model_packed)(ecal, bank, &list))
      continue;
    d->bad_bank = true;
    if (bank->type == BANK_CALO) list.size = before;
  }
  const Card *end = (const Card *)buffer_reserve(&list, 0), *cards = (const Card *)list.data;
  uint16_t deliveries[ECAL_MAX_CARDS] = {0};
  for (const Card *card = cards; card < end; card++) d->bad_bank |= deliveries[card->number]++ > 0;
  int n_loud[ECAL_MAX_CARDS] = {0};
  for (const Card *card = cards; card < end; card++)
    for (int channel = 0; channel < ECAL_CARD_CHANNELS && deliveries[card->number] == 1; channel++)
      n_loud[card->number] += card->adc[channel] != ECAL_ABSENT && abs(card->adc[channel]) > 100;
  int in_quiet_cards = 0;
  for (uint32_t card = 0; card < ecal->n_cards; card++)
    in_quiet_cards += n_loud[card] <= 18 ? n_loud[card] : 0;
  const int limit = 18 + 8 * in_quiet_cards / max_int((int)ecal->n_cards, 1);
  for (const Card *card = cards; card < end; card++) {
    const bool used = deliveries[card->number] == 1 && n_loud[card->number] <= limit;
    d->bad_bank |= !used;
    for (int channel = 0; channel < ECAL_CARD_CHANNELS && used; channel++) {
      const uint32_t cell = ecal->card_cells[card->number][channel];
      if (cell != ECAL_NO_CELL && card->adc[channel] != ECAL_ABSENT)
        add_hit(&d->hits, key_of(cell, card->adc[channel]));
    }
  }
}

static void read_rows(const Decoding *d, const void *table, uint32_t event, HitSet *found) {
  const EcalDigits digits = EVENT_ROWS(EcalDigits, table, event);
  REQUIRE(digits.rows == (d->list->n_banks ? ECAL_CELLS : 0));
  for (uint32_t cell = 0; cell < digits.rows; cell++)
    if (digits.adc[cell] != ECAL_ABSENT) add_hit(found, key_of(cell, digits.adc[cell]));
}

const Decoder DECODER = {"ecal_decode", "EcalGeometry", {BANK_ECAL_PACKED, BANK_CALO},
                         {NULL},        model,          read_rows};

void fuzz_make_seeds(Seeds *seeds) {
  seed_from_simulation(seeds, false, (BankVersions){0});
  for (uint8_t version = 4; version <= 6; version++)
    seed_from_simulation(seeds, true, (BankVersions){.ecal = version});
  const uint32_t fibre_off[36] = {0xFFF000FF, 0xF000FFF0, 0x00FFF000};
  const EcalGeometry *ecal = built_in("EcalGeometry", true).data;
  Bank bank = {(const uint8_t *)fibre_off, sizeof fibre_off, 0, BANK_CALO, 6};
  while (ecal->card_of_slot[bank.source][0] >= ECAL_MAX_CARDS) bank.source++;
  seed_from_banks(seeds, true, &bank, 1);
}
