/* ECal banks to an ADC value for each cell.
 *
 * A thread checks each bank and notes where the data of its front-end cards lie. Then a warp
 * unpacks each card, with a lane for each channel. A card that is impossible, noisy or delivered
 * twice gives no digits, and degrades the event. */
#include "device/model/calo.h"
#include "device/model/channel_masks.h"
#include "device/portable/bits.h"
#include "device/portable/lists.h"
#include "device/readout/sources.h"

#define ALGORITHM ecal_decode
#define HELP "Decodes the electromagnetic calorimeter, from EcalPacked or Calo banks."
#define SIGNATURE                                                                              \
  BANKS(RAW_ECAL, banks)                                                                       \
  CONDITION(EcalGeometry, geometry)                                                            \
  CONDITION(ChannelMasks, masks)                                                               \
  OUTPUT(EcalDigits, digits, "the ADC value of each cell")                                     \
  HISTOGRAM(by_card, ECAL_MAX_CARDS, 0, ECAL_MAX_CARDS, "events that delivered each card")     \
  HISTOGRAM(by_cell, ECAL_CELLS, 0, ECAL_CELLS, "events in which each cell is above loud_adc") \
  PROPERTY(int, loud_adc, 100, 0, 4096, "", "a channel further from 0 is loud")                \
  PROPERTY(int, noisy_channels, 18, 0, 32, "",                                                 \
           "a card with this many more loud ones than its due is left out")
#include "stream/declare.h"

enum { PACKED_TYPE = 21, NEWEST_PACKED_VERSION = 3, CALO_TYPE = 77 };
enum { BIG_ENDIAN_VERSION = 4, VERSION_WITHOUT_SUMS = 6, TRIGGER_SUM_BYTES = 12 };
enum { SHORT_BITS = 4, SHORT_ZERO = 8, LONG_BITS = 12, LONG_ZERO = 256 };
enum { SLOT_WORDS = ECAL_CARD_CHANNELS * LONG_BITS / 32, FIBRE_WORDS = 3, FIBRE_CHANNELS = 8 };
enum { USUAL_BANK_SIZE = 320 };

typedef struct {
  uint32_t n_deliveries;
  uint32_t offset;  /* in RawBanks.bytes */
  uint32_t version; /* of its bank */
  uint32_t bank;    /* the first of the event's that delivers it */
} Card;

HOT void deliver(Card *card, uint32_t bank, uint32_t offset, uint32_t version) {
  atomic_min(&card->bank, bank);
  if (atomic_add(&card->n_deliveries, 1) > 0) return;
  card->offset = offset;
  card->version = version;
}

/* A packed bank is a list of cards. Each has a header, a trigger part, which is skipped, and an ADC
 * part: a pattern that says which channels are long, and their fields from the lowest bit up. */
typedef struct {
  int adc_start, end; /* in bytes from the header */
  uint32_t code;
} PackedHeader;

HOT PackedHeader read_packed_header(const uint8_t *bytes) {
  const uint32_t word = load_u32(bytes);
  const int adc_start = 4 + (((int)(word & 0x7F) + 3) & ~3);
  const PackedHeader header = {adc_start, adc_start + (int)(word >> 7 & 0x7F), word >> 14 & 0x1FF};
  return header;
}

HOT int packed_field_words(uint32_t pattern) {
  return (ECAL_CARD_CHANNELS * SHORT_BITS + count_bits(pattern) * (LONG_BITS - SHORT_BITS) + 31) /
         32;
}

/* Steps over a card that is impossible, if its length leads anywhere. Returns whether none was. */
HOT bool find_packed_cards(const Args *a, RawBank bank, int b, Card *cards) {
  const uint8_t *bytes = a->banks.bytes + bank.offset;
  bool sound = true;
  for (int place = 0; place < bank.size;) {
    if (place + 4 > bank.size) return false;
    const PackedHeader header = read_packed_header(bytes + place);
    const int fields = header.adc_start + 4;
    if (place + max_int(fields, header.end) > bank.size) return false;
    const uint32_t pattern = load_u32(bytes + place + header.adc_start);
    const uint32_t card = a->geometry->card_of_code[header.code];
    if (header.end == fields + 4 * packed_field_words(pattern) && card != ECAL_UNKNOWN_CARD)
      deliver(&cards[card], b, bank.offset + place + header.adc_start, bank.version);
    else
      sound = false;
    place += header.end;
  }
  return sound;
}

/* A Calo bank has three slots of 12-bit fields, from the highest bit of each word down. */
HOT bool find_calo_cards(const Args *a, RawBank bank, int b, Card *cards) {
  if (bank.version < BIG_ENDIAN_VERSION || bank.version > VERSION_WITHOUT_SUMS) return false;
  const int start = bank.version == VERSION_WITHOUT_SUMS ? 0 : TRIGGER_SUM_BYTES;
  if (bank.size < start + ECAL_SOURCE_SLOTS * 4 * SLOT_WORDS) return false;
  const uint16_t *slots = a->geometry->card_of_slot[bank.source % ECAL_SOURCES];
  for (int s = 0; s < ECAL_SOURCE_SLOTS; s++)
    if (slots[s] == ECAL_UNKNOWN_CARD) return false;
  for (int s = 0; s < ECAL_SOURCE_SLOTS; s++)
    if (slots[s] != ECAL_EMPTY_SLOT)
      deliver(&cards[slots[s]], b, bank.offset + start + s * 4 * SLOT_WORDS, bank.version);
  return true;
}

HOT vint unpack_packed(const uint8_t *bytes, vint channel) {
  const uint32_t pattern = load_u32(bytes);
  const vuint own_bit = (vuint)visplat(1) << (vuint)channel;
  const vint n_long_before = vcount_bits((vint)((own_bit - 1) & pattern));
  const vint bit = channel * SHORT_BITS + n_long_before * (LONG_BITS - SHORT_BITS);
  const int n_words = packed_field_words(pattern);
  const vuint low = (vuint)vlookup_raw(bytes + 4, n_words, bit >> 5);
  const vuint high = (vuint)vlookup_raw(bytes + 4, n_words, (bit >> 5) + 1);
  const vint field = (vint)(low >> (vuint)(bit & 31) | high << 1 << (vuint)(~bit & 31));
  return viselect(vieq((vint)(own_bit & pattern), visplat(0)),
                  (field & ((1 << SHORT_BITS) - 1)) - SHORT_ZERO,
                  (field & ((1 << LONG_BITS) - 1)) - LONG_ZERO);
}

HOT vuint slot_word(const uint8_t *bytes, vint index, bool big_endian) {
  const vuint word = (vuint)vlookup_raw(bytes, SLOT_WORDS, index);
  if (!big_endian) return word;
  return word << 24 | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00) | word >> 24;
}

/* A fibre that is switched off sends fields that alternate between all ones and all zeros. */
HOT vmask fibre_is_off(const uint8_t *bytes, vint channel, bool big_endian) {
  const vint first = (vint)((vuint)channel / FIBRE_CHANNELS * FIBRE_WORDS);
  const vuint difference = (slot_word(bytes, first, big_endian) ^ 0xFFF000FFU) |
                           (slot_word(bytes, first + 1, big_endian) ^ 0xF000FFF0U) |
                           (slot_word(bytes, first + 2, big_endian) ^ 0x00FFF000U);
  return vieq((vint)difference, visplat(0));
}

HOT vint unpack_calo(const uint8_t *bytes, vint channel, bool big_endian) {
  const vint bit = channel * LONG_BITS;
  const vuint high = slot_word(bytes, bit >> 5, big_endian);
  const vuint low = slot_word(bytes, (bit >> 5) + 1, big_endian);
  const vuint field = high << (vuint)(bit & 31) | low >> 1 >> (vuint)(~bit & 31);
  return viselect(fibre_is_off(bytes, channel, big_endian), visplat(ECAL_ABSENT),
                  (vint)(field >> (32 - LONG_BITS)) - LONG_ZERO);
}

HOT int count_banks(const Args *a, uint32_t event) {
  return (int)(a->banks.first[event + 1] - a->banks.first[event]);
}

DEVICE void count_digits(const Args *a, Block *block) {
  FOR_ITEMS(i, block->rows) {
    const uint32_t event = event_of_item(block, i);
    if (event != NO_EVENT && count_banks(a, event) > 0) *COUNTS(a->digits, event) = ECAL_CELLS;
  }
}
KERNEL(count_digits, 64, 0)

DEVICE const Card *find_cards(const Args *a, Block *block) {
  Card *cards = SCRATCH(block, Card, a->geometry->n_cards);
  FOR_ITEMS(c, a->geometry->n_cards) {
    cards[c].n_deliveries = 0;
    cards[c].bank = UINT32_MAX;
  }
  block_sync();
  FOR_ITEMS(b, count_banks(a, block->event)) {
    const RawBank bank = a->banks.banks[a->banks.first[block->event] + b];
    if (bank.size == 0) continue;
    if (bank.type == PACKED_TYPE && bank.version <= NEWEST_PACKED_VERSION) {
      if (!find_packed_cards(a, bank, b, cards))
        degrade_event(block, RAW_ECAL, b, FAULT_IMPOSSIBLE_WORD);
    } else if (bank.type != CALO_TYPE || !find_calo_cards(a, bank, b, cards)) {
      degrade_event(block, RAW_ECAL, b, FAULT_IMPOSSIBLE_BANK);
    }
  }
  block_sync();
  return cards;
}

/* One more card than there are is for the cells without a channel. */
DEVICE void unpack_cards(const Args *a, const Block *block, const Card *cards, uint16_t *by_place) {
  const EcalGeometry *ecal = a->geometry;
  FOR_WARPS(number, ecal->n_cards + 1) {
    const uint32_t n_deliveries = number < (int)ecal->n_cards ? cards[number].n_deliveries : 0;
    if (n_deliveries > 1)
      degrade_event(block, RAW_ECAL, (int)cards[number].bank, FAULT_IMPOSSIBLE_WORD);
    if (n_deliveries == 1 && warp_lane() == 0) histogram_add_count(a->by_card, number, 1);
    FOR_CANDIDATES(c, 0, ECAL_CARD_CHANNELS) {
      if (c >= ECAL_CARD_CHANNELS) continue;
      vint adc = visplat(ECAL_ABSENT);
      if (n_deliveries == 1) {
        const Card card = cards[number];
        const uint8_t *bytes = a->banks.bytes + card.offset;
        const vint channel = vload_u8(ecal->card_order[number] + c, vall());
        adc = ecal->has_sources ? unpack_calo(bytes, channel, card.version == BIG_ENDIAN_VERSION)
                                : unpack_packed(bytes, channel);
      }
      vstore_u16(by_place + number * ECAL_CARD_CHANNELS + c, adc, vall());
    }
  }
  block_sync();
}

/* The number of a card's channels that are loud, either way. */
HOT int count_loud(const Args *a, const uint16_t *places) {
  int count = 0;
  UNROLL for (int c = 0; c < ECAL_CARD_CHANNELS; c += LANES) {
    const vint bits = vload_u16(places + c, vall());
    const vmask far = vigt((bits + a->loud_adc) & 0xFFFF, visplat(2 * a->loud_adc));
    count += vcount(vand(far, vine(bits, visplat((uint16_t)ECAL_ABSENT))));
  }
  return count;
}

enum { BUSIEST_OVER_MEAN = 8 }; /* as the innermost cards of simulated events need */

/* That a card may have before it is noisy. Even in a busy event most cards have none, so the limit
 * grows not with the median but with the mean, of the cards that are beyond suspicion. It begins
 * with a block_sync(). */
DEVICE int most_loud_channels(const Args *a, const int32_t *n_loud, int n_cards) {
  vint sum = visplat(0);
  block_sync();
  FOR_LANES(card, n_cards) {
    const vint own = viload(n_loud + card, vfirst(n_cards - card));
    sum += viselect(vigt(own, visplat(a->noisy_channels)), visplat(0), own);
  }
  return a->noisy_channels + BUSIEST_OVER_MEAN * block_sum(sum) / max_int(n_cards, 1);
}

/* A shower makes a few of a card's channels loud; in a noisy card most are. */
DEVICE void drop_noisy_cards(const Args *a, Block *block, const Card *cards, uint16_t *by_place) {
  const int n_cards = (int)a->geometry->n_cards;
  int32_t *n_loud = SCRATCH(block, int32_t, n_cards);
  FOR_ITEMS(card, n_cards) n_loud[card] = count_loud(a, by_place + card * ECAL_CARD_CHANNELS);
  const int limit = most_loud_channels(a, n_loud, n_cards);
  FOR_ITEMS(card, n_cards) {
    if (n_loud[card] <= limit) continue;
    degrade_event(block, RAW_ECAL, (int)cards[card].bank, FAULT_NOISY);
    for (int c = 0; c < ECAL_CARD_CHANNELS; c++)
      by_place[card * ECAL_CARD_CHANNELS + c] = (uint16_t)ECAL_ABSENT;
  }
  block_sync();
}

/* A lone thread is quicker with whole runs. */
HOT void move_to_cells(const EcalGeometry *ecal, const uint16_t *by_place, int16_t *adc) {
  if (block_threads() == 1 && ecal->has_runs) {
    UNROLL for (size_t run = 0; run < ECAL_CELLS / ECAL_RUN_CELLS; run++) {
      const uint16_t *from = by_place + ecal->run_place[run];
      memcpy(adc + run * ECAL_RUN_CELLS, from, ECAL_RUN_CELLS * sizeof *adc);
    }
  } else {
    FOR_ITEMS(cell, ECAL_CELLS) adc[cell] = (int16_t)by_place[ecal->cell_place[cell]];
  }
}

/* They are few, so each thread lists its own first. */
HOT void count_loud_cells(const Args *a, const int16_t *adc) {
  int32_t loud[OWN_ROOM];
  loud[0] = 0; /* with one lane, GCC cannot see that it is set before it is read */
  int count = 0;
  FOR_LANES(cell, ECAL_CELLS) {
    const vint bits = vload_u16((const uint16_t *)adc + cell, vall());
    const vmask is_loud = vigt((vint)((vuint)bits << 16), visplat(a->loud_adc << 16));
    viappend_padded(loud, viota(cell), own_append(is_loud, &count));
    if (count < OWN_ITEMS) continue;
    while (count > 0) histogram_add_count(a->by_cell, loud[--count], 1);
  }
  while (count > 0) histogram_add_count(a->by_cell, loud[--count], 1);
}

/* Unpacks card by card, and then moves each value to its cell: read back at once, a part of a
 * vector would wait for the vector's store. */
DEVICE void write_digits(const Args *a, Block *block) {
  const EcalGeometry *ecal = a->geometry;
  const EcalDigits digits = OF_EVENT(EcalDigits, a->digits, block->event);
  if (digits.rows == 0) return;
  prefetch_banks(a->banks, block->event, USUAL_BANK_SIZE);
  const Card *cards = find_cards(a, block);
  uint16_t *by_place = SCRATCH(block, uint16_t, (ecal->n_cards + 1) * ECAL_CARD_CHANNELS);
  unpack_cards(a, block, cards, by_place);
  const int32_t *masked = a->masks->ids + a->masks->first[MASKED_ECAL];
  FOR_ITEMS(m, a->masks->first[MASKED_ECAL + 1] - a->masks->first[MASKED_ECAL])
    by_place[ecal->cell_place[masked[m]]] = (uint16_t)ECAL_ABSENT;
  block_sync();
  drop_noisy_cards(a, block, cards, by_place);
  move_to_cells(ecal, by_place, digits.adc);
  count_loud_cells(a, digits.adc); /* each thread reads the cells that it wrote */
}
KERNEL(write_digits, 256, 20)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->digits);
  LAUNCH_FLAT(step, count_digits, a, step_events(step));
  allocate_rows(step, &a->digits);
  LAUNCH(step, write_digits, a);
}
