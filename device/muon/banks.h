/* Reads muon banks into a map of the channels that fired. An impossible digit, a noisy bank or one
 * whose counts do not fit is left out, and degrades the event. */
#pragma once

#include "device/model/channel_masks.h"
#include "device/portable/bits.h"
#include "device/portable/histogram.h"
#include "device/readout/sources.h"

typedef struct {
  uint32_t *words; /* one for each MuonSector */
  uint8_t *times;  /* by bit of `words`, and set only where that is; or NULL */
} FiredChannels;

typedef struct {
  const uint8_t *bytes;
  int size, number, n_channels;
  bool in_error;
  const uint16_t *channel_bit;
} MuonBank;

/* Returns whether the channel had fired already. */
HOT bool fire_channel(const FiredChannels *fired, uint32_t bit, uint32_t time) {
  const uint32_t mask = 1U << bit % MUON_SECTOR_BITS;
  const bool repeated = atomic_or(&fired->words[bit / MUON_SECTOR_BITS], mask) & mask;
  if (fired->times && !repeated) fired->times[bit] = (uint8_t)time;
  return repeated;
}

/* Version 2 is made of 16-bit words: a count, a spare word and a list of pads, padded to an even
 * length, which is skipped; then four blocks, each a count and that many digits. A digit has its
 * channel in the low 12 bits, and its time above. */
enum { MUON_BLOCKS = 4, MUON_ADDRESS_BITS = 12, MUON_ADDRESS_MASK = (1 << MUON_ADDRESS_BITS) - 1 };

typedef struct {
  int first_word, n_digits;
  int ends[MUON_BLOCKS]; /* the digits up to the end of each block */
} DigitBlocks;

HOT bool find_digit_blocks(MuonBank bank, DigitBlocks *blocks) {
  const int n_words = bank.size / 2;
  if (n_words == 0) return false;
  int word = 2 + ((int)(load_u16(bank.bytes) + 1) & ~1);
  blocks->first_word = word + 1;
  blocks->n_digits = 0;
  UNROLL for (int b = 0; b < MUON_BLOCKS; b++) {
    if (word >= n_words) return false;
    const int count = (int)load_u16(bank.bytes + 2 * word);
    blocks->ends[b] = blocks->n_digits += count;
    word += 1 + count;
  }
  return word <= n_words;
}

/* The blocks are taken as one list, since a loop for each costs more than its few digits. */
HOT uint32_t nth_digit(MuonBank bank, const DigitBlocks *blocks, int n) {
  int word = blocks->first_word + n;
  UNROLL for (int b = 0; b < MUON_BLOCKS - 1; b++) word += n >= blocks->ends[b];
  return load_u16(bank.bytes + 2 * word);
}

HOT uint32_t bit_of_digit(MuonBank bank, uint32_t digit) {
  const int channel = (int)(digit & MUON_ADDRESS_MASK);
  return channel < bank.n_channels ? bank.channel_bit[channel] : (uint32_t)MUON_NO_BIT;
}

/* All threads of a warp call it together. Returns whether every digit was possible: of a channel
 * that exists, and the first of its channel. */
HOT bool read_digit_blocks(MuonBank bank, const FiredChannels *fired) {
  DigitBlocks blocks;
  if (!find_digit_blocks(bank, &blocks)) return false;
  bool impossible = false;
  for (int n = warp_lane(); n < blocks.n_digits; n += warp_threads()) {
    const uint32_t digit = nth_digit(bank, &blocks, n), bit = bit_of_digit(bank, digit);
    impossible |= (int)(digit & MUON_ADDRESS_MASK) >= bank.n_channels;
    if (bit != MUON_NO_BIT) impossible |= fire_channel(fired, bit, digit >> MUON_ADDRESS_BITS);
  }
  if (!warp_any(vfirst(impossible))) return true;
  /* Lanes arrive in any order, so one gives each channel the time of its first digit. */
  warp_sync();
  for (int n = blocks.n_digits - 1; n >= 0 && fired->times && warp_lane() == 0; n--) {
    const uint32_t digit = nth_digit(bank, &blocks, n), bit = bit_of_digit(bank, digit);
    if (bit != MUON_NO_BIT) fired->times[bit] = (uint8_t)(digit >> MUON_ADDRESS_BITS);
  }
  return false;
}

/* Version 3 has a byte of flags, perhaps a mask of links, three more bytes in an error bank, and a
 * record for each link. A record's nibbles, high first, are its length in bytes less one, a map of
 * its channels with the highest first, and the times of the lowest that fired. */
enum { MUON_SYNCHRONISATION = 1 << 4, MUON_HAS_LINK_MASK = 1 << 5, MUON_LINK_MASK_BYTES = 3 };
enum { MUON_ERROR_BYTES = 3 };
enum { MUON_FIRST_TIME_NIBBLE = 1 + MUON_LINK_CHANNELS / 4, MUON_MAX_LINK_TIMES = 12 };
enum { MUON_MIN_RECORD_BYTES = (MUON_FIRST_TIME_NIBBLE + 1) / 2 };

HOT uint64_t load_big_endian(const uint8_t *bytes, int size) {
  uint64_t value = 0;
  UNROLL for (int i = 0; i < size; i++) value = value << 8 | bytes[i];
  return value;
}

HOT int record_size(const uint8_t *record) { return (record[0] >> 4) + 1; }

HOT uint64_t record_channels(const uint8_t *record) {
  const uint64_t all = ((uint64_t)1 << MUON_LINK_CHANNELS) - 1;
  return load_big_endian(record, MUON_MIN_RECORD_BYTES) >> 4 & all;
}

HOT void read_link_record(const uint8_t *record, const uint16_t *channel_bit,
                          const FiredChannels *fired) {
  const int end = min_int(2 * record_size(record), MUON_FIRST_TIME_NIBBLE + MUON_MAX_LINK_TIMES);
  uint64_t map = record_channels(record);
  for (int nibble = MUON_FIRST_TIME_NIBBLE; map; map &= map - 1) {
    const uint32_t bit = channel_bit[lowest_bit(map)];
    if (bit == MUON_NO_BIT) continue;
    fire_channel(fired, bit, nibble < end ? record[nibble / 2] >> (nibble % 2 ? 0 : 4) & 15 : 0);
    nibble++;
  }
}

HOT int first_record(MuonBank bank) {
  return 1 + (bank.bytes[0] & MUON_HAS_LINK_MASK ? MUON_LINK_MASK_BYTES : 0) +
         (bank.in_error ? MUON_ERROR_BYTES : 0);
}

/* A bit for each link that has a record. */
HOT uint64_t recorded_links(MuonBank bank) {
  return bank.bytes[0] & MUON_HAS_LINK_MASK ? load_big_endian(bank.bytes + 1, MUON_LINK_MASK_BYTES)
                                            : (1U << bank.n_channels / MUON_LINK_CHANNELS) - 1;
}

/* The channels that fired, or IMPOSSIBLE. One thread calls it, and the next, since each record is
 * found from the one before. */
HOT int count_link_digits(MuonBank bank) {
  const int n_links = bank.n_channels / MUON_LINK_CHANNELS;
  if (bank.bytes[0] & MUON_SYNCHRONISATION) return 0;
  int place = first_record(bank), count = 0;
  if (bank.size <= n_links || bank.size < place || recorded_links(bank) >> n_links)
    return IMPOSSIBLE;
  for (uint64_t left = recorded_links(bank); left; left &= left - 1) {
    if (place >= bank.size) return IMPOSSIBLE;
    const int size = record_size(bank.bytes + place);
    if ((size > 1 && size < MUON_MIN_RECORD_BYTES) || place + size > bank.size) return IMPOSSIBLE;
    const uint64_t map = size > 1 ? record_channels(bank.bytes + place) : 0;
    count += count_bits((uint32_t)map) + count_bits((uint32_t)(map >> 32));
    place += size;
  }
  return count;
}

HOT void read_link_records(MuonBank bank, const FiredChannels *fired) {
  const uint8_t *record = bank.bytes + first_record(bank);
  for (uint64_t left = recorded_links(bank); left; left &= left - 1, record += record_size(record))
    if (record_size(record) > 1)
      read_link_record(record, bank.channel_bit + MUON_LINK_CHANNELS * lowest_bit(left), fired);
}

HOT int muon_bank_number(RawBank header) {
  return header.version == 2 ? header.source : header.source & 0xFF;
}

/* The geometry must have it. */
HOT MuonBank open_muon_bank(const MuonGeometry *muon, const uint8_t *bytes, RawBank header) {
  const int number = muon_bank_number(header);
  const MuonBank bank = {bytes + header.offset,
                         header.size,
                         number,
                         (int)(muon->bank_first[number + 1] - muon->bank_first[number]),
                         header.type == MUON_ERROR_TYPE,
                         muon->channel_bit + muon->bank_first[number]};
  return bank;
}

HOT int count_digits(const MuonGeometry *muon, const uint8_t *bytes, RawBank header) {
  if (header.size == 0) return 0;
  if (header.version != muon->bank_version || muon_bank_number(header) >= (int)muon->n_banks)
    return IMPOSSIBLE;
  const MuonBank bank = open_muon_bank(muon, bytes, header);
  if (muon->bank_version != 2) return count_link_digits(bank);
  DigitBlocks blocks;
  return find_digit_blocks(bank, &blocks) ? blocks.n_digits : (int)IMPOSSIBLE;
}

/* The arguments of an algorithm that reads the banks. */
typedef struct {
  const MuonGeometry *geometry;
  const ChannelMasks *masks;
  RawBanks raw;
  int noisy_digits;
} MuonReadout;

#define MUON_READOUT_SIGNATURE      \
  BANKS(RAW_MUON, banks)            \
  CONDITION(MuonGeometry, geometry) \
  CONDITION(ChannelMasks, masks)    \
  PROPERTY(int, noisy_digits, 256, 0, 65535, "", "a bank this far over its due is left out")

/* Returns the number of digits of each of the event's banks, or 0 if it is left out. `by_source`
 * may be NULL. */
HOT const uint32_t *choose_muon_banks(MuonReadout readout, const Histogram *by_source,
                                      Block *block) {
  const uint32_t *first = readout.raw.first + block->event;
  const RawBank *banks = readout.raw.banks + first[0];
  const int count = (int)(first[1] - first[0]);
  uint32_t *digits = SCRATCH(block, uint32_t, count);
  Claims *claims = SCRATCH(block, Claims, MUON_MAX_BANKS);
  FOR_ITEMS(number, MUON_MAX_BANKS) claims[number].plain = claims[number].in_error = 0;
  block_sync();
  FOR_ITEMS(b, count) {
    const int n = count_digits(readout.geometry, readout.raw.bytes, banks[b]);
    if (n == IMPOSSIBLE) degrade_event(block, RAW_MUON, b, FAULT_IMPOSSIBLE_BANK);
    digits[b] = (uint32_t)max_int(n, 0);
    if (n <= 0) continue;
    add_claim(&claims[muon_bank_number(banks[b])], banks[b].type == MUON_ERROR_TYPE);
    if (by_source) histogram_add_count(*by_source, muon_bank_number(banks[b]), n);
  }
  const int limit = noise_limit(digits, count, readout.noisy_digits);
  FOR_ITEMS(b, count) {
    if (digits[b] == 0) continue;
    const bool own =
        claim_holds(claims[muon_bank_number(banks[b])], banks[b].type == MUON_ERROR_TYPE);
    if (own && (int)digits[b] <= limit) continue;
    degrade_event(block, RAW_MUON, b, own ? FAULT_NOISY : FAULT_IMPOSSIBLE_BANK);
    digits[b] = 0;
  }
  block_sync();
  return digits;
}

HOT FiredChannels read_muon_banks(MuonReadout readout, bool with_times, const Histogram *by_source,
                                  Block *block) {
  const MuonGeometry *muon = readout.geometry;
  const RawBanks raw = readout.raw;
  const int n_sectors = (int)muon->first_sector[MUON_STATIONS];
  const uint32_t *digits = choose_muon_banks(readout, by_source, block);
  FiredChannels fired;
  fired.words = SCRATCH(block, uint32_t, n_sectors);
  fired.times = with_times ? SCRATCH(block, uint8_t, n_sectors * MUON_SECTOR_BITS) : NULL;
  FOR_ITEMS(s, n_sectors) fired.words[s] = 0;
  block_sync();

  const RawBank *banks = raw.banks + raw.first[block->event];
  const int count = (int)(raw.first[block->event + 1] - raw.first[block->event]);
  if (muon->bank_version == 2) {
    FOR_WARPS(b, count)
      if (digits[b] && !read_digit_blocks(open_muon_bank(muon, raw.bytes, banks[b]), &fired))
        degrade_event(block, RAW_MUON, b, FAULT_IMPOSSIBLE_WORD);
  } else {
    FOR_ITEMS(b, count)
      if (digits[b]) read_link_records(open_muon_bank(muon, raw.bytes, banks[b]), &fired);
  }
  block_sync();
  if (!has_masks(readout.masks, MASKED_MUON)) return fired;
  FOR_ITEMS(s, n_sectors) fired.words[s] &= ~readout.masks->muon_sectors[s];
  block_sync();
  return fired;
}
