/* PLUME banks to the ADC values and threshold flags of the luminosity channels.
 *
 * Version 1 has one bank for both boards, and is big-endian: a word of flags for each board, with
 * channel 0 in its highest bit, then 32 fields of 12 bits for each. Later versions have a bank for
 * each board (version 2 only for the first) and a word for each channel: its flag in bit 31, and
 * its ADC value in 128ths in bits 12-30. Of those, version 3 alone is big-endian. */
#include "device/model/plume.h"

#include "device/model/channel_masks.h"

#define ALGORITHM plume_decode
#define HELP "Decodes the luminosity channels of PLUME."
#define SIGNATURE                \
  BANKS(RAW_PLUME, banks)        \
  CONDITION(ChannelMasks, masks) \
  OUTPUT(PlumeChannels, channels, "the channels, by board")
#include "stream/declare.h"

enum { FIRST_SOURCE = 0x5001, NO_BANK = -1 };
enum { JOINT_VERSION = 1, ONE_BOARD_VERSION = 2, BIG_ENDIAN_VERSION = 3, NEWEST_VERSION = 4 };
enum { FIELD_BITS = 12, BOARD_FIELDS = 32, FIRST_FIELD_BIT = 32 * PLUME_BOARDS };
enum { JOINT_BYTES = (FIRST_FIELD_BIT + PLUME_BOARDS * BOARD_FIELDS * FIELD_BITS) / 8 };

/* Other sources carry timing channels, which the trigger does not use. */
HOT bool holds_board(RawBank bank, int board) {
  if (bank.size == 0 || (bank.version == ONE_BOARD_VERSION && board > 0)) return false;
  return bank.source == FIRST_SOURCE + (bank.version == JOINT_VERSION ? 0 : board);
}

HOT bool is_sound(RawBank bank) {
  return bank.version >= JOINT_VERSION && bank.version <= NEWEST_VERSION &&
         bank.size >= (bank.version == JOINT_VERSION ? JOINT_BYTES : 4 * PLUME_BOARD_CHANNELS);
}

/* A board whose bank is impossible or repeated has none, and degrades the event. */
DEVICE int find_bank(const Args *a, const Block *block, int board) {
  const int first = (int)a->banks.first[block->event];
  int found = NO_BANK;
  for (int b = first; b < (int)a->banks.first[block->event + 1]; b++) {
    if (!holds_board(a->banks.banks[b], board)) continue;
    if (found != NO_BANK || !is_sound(a->banks.banks[b])) {
      degrade_event(block, RAW_PLUME, b - first, FAULT_IMPOSSIBLE_BANK);
      return NO_BANK;
    }
    found = b;
  }
  return found;
}

DEVICE void count_channels(const Args *a, Block *block) {
  uint32_t *counts = COUNTS(a->channels, block->event);
  FOR_ITEMS(board, PLUME_BOARDS)
    counts[board] = find_bank(a, block, board) == NO_BANK ? 0 : PLUME_BOARD_CHANNELS;
}
KERNEL(count_channels, 32, 0)

/* `count` bits from `first`, which counts from the highest bit of the first byte. */
HOT uint32_t big_endian_bits(const uint8_t *bytes, int first, int count) {
  const int end = (first + count + 7) / 8;
  uint64_t value = 0;
  for (int i = first / 8; i < end; i++) value = value << 8 | bytes[i];
  return (uint32_t)(value >> (8 * end - first - count) & (((uint64_t)1 << count) - 1));
}

DEVICE void write_channels(const Args *a, Block *block) {
  const PlumeChannels channels = OF_EVENT(PlumeChannels, a->channels, block->event);
  FOR_ITEMS(row, channels.rows) {
    const int board = row >= GROUP_START(channels, 1), channel = row % PLUME_BOARD_CHANNELS;
    const RawBank bank = a->banks.banks[find_bank(a, block, board)];
    const uint8_t *bytes = a->banks.bytes + bank.offset;
    const vint id = visplat(PLUME_BOARD_CHANNELS * board + channel);
    if (has_masks(a->masks, MASKED_PLUME) && vany(is_masked(a->masks, MASKED_PLUME, id, vall()))) {
      channels.adc[row] = 0;
      channels.over_threshold[row] = 0;
    } else if (bank.version == JOINT_VERSION) {
      const int field = FIRST_FIELD_BIT + (board * BOARD_FIELDS + channel) * FIELD_BITS;
      channels.adc[row] = (float)big_endian_bits(bytes, field, FIELD_BITS);
      channels.over_threshold[row] = (uint8_t)big_endian_bits(bytes, 32 * board + channel, 1);
    } else {
      const uint32_t word = bank.version == BIG_ENDIAN_VERSION
                                ? big_endian_bits(bytes, 32 * channel, 32)
                                : load_u32(bytes + 4 * channel);
      channels.adc[row] = (float)(word >> 12 & 0x7FFFF) / 128;
      channels.over_threshold[row] = (uint8_t)(word >> 31);
    }
  }
}
KERNEL(write_channels, 64, 0)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->channels);
  LAUNCH(step, count_channels, a);
  allocate_rows(step, &a->channels);
  LAUNCH(step, write_channels, a);
}
