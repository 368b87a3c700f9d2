/* Reads muon banks into a map of the channels that fired. A bank is checked in full before any of
 * it is read. */
#pragma once

#include "device/model/muon_geometry.h"
#include "device/portable/bits.h"
#include "device/portable/block.h"

typedef struct {
  uint32_t *words; /* one for each MuonSector */
  uint8_t *times;  /* by bit of `words`, and set only where that is; or NULL */
  bool repeated;   /* this thread met a channel that had fired already */
} FiredChannels;

typedef struct {
  const uint8_t *bytes;
  int size, n_channels;
  const uint16_t *channel_bit;
} MuonBank;

HOT void fire_channel(FiredChannels *fired, uint32_t bit, uint32_t time) {
  const uint32_t mask = 1U << bit % MUON_SECTOR_BITS;
  const bool repeated = atomic_or(&fired->words[bit / MUON_SECTOR_BITS], mask) & mask;
  if (fired->times && !repeated) fired->times[bit] = (uint8_t)time;
  fired->repeated |= repeated;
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

/* All threads of a warp call it together. Returns whether the bank is sound. */
HOT bool read_digit_blocks(MuonBank bank, FiredChannels *fired) {
  DigitBlocks blocks;
  if (!find_digit_blocks(bank, &blocks)) return false;
  int last_channel = -1;
  for (int n = warp_lane(); n < blocks.n_digits; n += warp_threads())
    last_channel = max_int(last_channel, (int)nth_digit(bank, &blocks, n) & MUON_ADDRESS_MASK);
  if (warp_any(vfirst(last_channel >= bank.n_channels))) return false;
  for (int n = warp_lane(); n < blocks.n_digits; n += warp_threads()) {
    const uint32_t digit = nth_digit(bank, &blocks, n);
    const uint32_t bit = bank.channel_bit[digit & MUON_ADDRESS_MASK];
    if (bit != MUON_NO_BIT) fire_channel(fired, bit, digit >> MUON_ADDRESS_BITS);
  }
  return true;
}

/* Version 3 has a byte of flags, perhaps a mask of links, and a record for each link. A record's
 * nibbles, high first, are its length in bytes less one, a map of its channels with the highest
 * first, and the times of the lowest that fired. */
enum { MUON_SYNCHRONISATION = 1 << 4, MUON_HAS_LINK_MASK = 1 << 5, MUON_LINK_MASK_BYTES = 3 };
enum { MUON_FIRST_TIME_NIBBLE = 1 + MUON_LINK_CHANNELS / 4, MUON_MAX_LINK_TIMES = 12 };
enum { MUON_MIN_RECORD_BYTES = (MUON_FIRST_TIME_NIBBLE + 1) / 2 };

HOT uint64_t load_big_endian(const uint8_t *bytes, int size) {
  uint64_t value = 0;
  UNROLL for (int i = 0; i < size; i++) value = value << 8 | bytes[i];
  return value;
}

HOT int record_size(const uint8_t *record) { return (record[0] >> 4) + 1; }

HOT void read_link_record(const uint8_t *record, const uint16_t *channel_bit,
                          FiredChannels *fired) {
  const int end = min_int(2 * record_size(record), MUON_FIRST_TIME_NIBBLE + MUON_MAX_LINK_TIMES);
  uint64_t map = load_big_endian(record, MUON_MIN_RECORD_BYTES) >> 4;
  map &= ((uint64_t)1 << MUON_LINK_CHANNELS) - 1;
  for (int nibble = MUON_FIRST_TIME_NIBBLE; map; map &= map - 1) {
    const uint32_t bit = channel_bit[lowest_bit(map)];
    if (bit == MUON_NO_BIT) continue;
    fire_channel(fired, bit, nibble < end ? record[nibble / 2] >> (nibble % 2 ? 0 : 4) & 15 : 0);
    nibble++;
  }
}

/* One thread calls it, since each record is found from the one before. Returns whether the bank is
 * sound. */
HOT bool read_link_records(MuonBank bank, FiredChannels *fired) {
  const int n_links = bank.n_channels / MUON_LINK_CHANNELS;
  if (bank.size > 0 && bank.bytes[0] & MUON_SYNCHRONISATION) return true;
  if (bank.size <= n_links) return false;
  const bool has_mask = bank.bytes[0] & MUON_HAS_LINK_MASK;
  const int start = has_mask ? 1 + MUON_LINK_MASK_BYTES : 1;
  if (bank.size < start) return false;
  const uint64_t links =
      has_mask ? load_big_endian(bank.bytes + 1, MUON_LINK_MASK_BYTES) : (1U << n_links) - 1;
  if (links >> n_links) return false;

  int place = start;
  for (uint64_t left = links; left; left &= left - 1) {
    if (place >= bank.size) return false;
    const int size = record_size(bank.bytes + place);
    if (size > 1 && size < MUON_MIN_RECORD_BYTES) return false;
    place += size;
  }
  if (place > bank.size) return false;

  const uint8_t *record = bank.bytes + start;
  for (uint64_t left = links; left; left &= left - 1, record += record_size(record))
    if (record_size(record) > 1)
      read_link_record(record, bank.channel_bit + MUON_LINK_CHANNELS * lowest_bit(left), fired);
  return true;
}

/* Returns false if the geometry has no such bank. */
HOT bool open_muon_bank(const MuonGeometry *muon, RawBanks raw, int index, MuonBank *bank) {
  const RawBank header = raw.banks[index];
  const uint32_t number = header.version == 2 ? header.source : header.source & 0xFF;
  if (header.version != muon->bank_version || number >= muon->n_banks) return false;
  bank->bytes = raw.bytes + header.offset;
  bank->size = header.size;
  bank->n_channels = (int)(muon->bank_first[number + 1] - muon->bank_first[number]);
  bank->channel_bit = muon->channel_bit + muon->bank_first[number];
  return true;
}

/* Flags the event for each impossible bank. If a channel fired twice there is no telling which bank
 * is wrong, and none is used. */
HOT FiredChannels read_muon_banks(const MuonGeometry *muon, RawBanks raw, bool with_times,
                                  Block *block) {
  const int n_sectors = (int)muon->first_sector[MUON_STATIONS];
  FiredChannels fired;
  fired.words = SCRATCH(block, uint32_t, n_sectors);
  fired.times = with_times ? SCRATCH(block, uint8_t, n_sectors * MUON_SECTOR_BITS) : NULL;
  fired.repeated = false;
  FOR_ITEMS(s, n_sectors) fired.words[s] = 0;
  block_sync();

  const int first = (int)raw.first[block->event], count = (int)raw.first[block->event + 1] - first;
  bool sound = true;
  MuonBank bank;
  if (muon->bank_version == 2) {
    FOR_WARPS(b, count)
      sound &= raw.banks[first + b].size == 0 ||
               (open_muon_bank(muon, raw, first + b, &bank) && read_digit_blocks(bank, &fired));
  } else {
    FOR_ITEMS(b, count)
      sound &= raw.banks[first + b].size == 0 ||
               (open_muon_bank(muon, raw, first + b, &bank) && read_link_records(bank, &fired));
  }
  if (!sound || fired.repeated) flag_event(block, FLAG_BAD_BANK);
  if (block_any(vfirst(fired.repeated))) {
    FOR_ITEMS(s, n_sectors) fired.words[s] = 0;
    block_sync();
  }
  return fired;
}
