/* PLUME banks of versions 1 to 4. */
#include "device/model/plume.h"

#include "test/fuzz/banks/decoder.h"

enum { FIRST_SOURCE = 0x5001, JOINT_SIZE = 104 };

static uint64_t key_of(int board, int channel, float adc, uint32_t over_threshold) {
  return (uint64_t)float_bits(adc) << 32 | (uint32_t)(board << 16 | channel << 8) | over_threshold;
}

static uint64_t model_channel(const Bank *bank, int board, int channel) {
  if (bank->version == 1) {
    const uint8_t *pair = bank->payload + 8 + (32 * board + channel) * 3 / 2;
    const int adc = (pair[0] << 8 | pair[1]) >> (channel % 2 ? 0 : 4) & 4095;
    return key_of(board, channel, (float)adc,
                  bank->payload[4 * board + channel / 8] >> (7 - channel % 8) & 1);
  }
  uint32_t word = load_u32(bank->payload + 4 * (size_t)channel);
  if (bank->version == 3) word = __builtin_bswap32(word);
  return key_of(board, channel, (float)(word << 1 >> 13) / 128, word >> 31);
}

static void model(Decoding *d) {
  for (int board = 0; board < PLUME_BOARDS; board++) {
    const Bank *own = NULL;
    int count = 0;
    for (const Bank *bank = d->list->banks; bank < d->list->banks + d->list->n_banks; bank++) {
      if (bank->size == 0 || (bank->version == 2 && board == 1) ||
          bank->source != FIRST_SOURCE + (bank->version == 1 ? 0 : board))
        continue;
      own = bank;
      count++;
    }
    if (!own) continue;
    const bool sound = count == 1 && own->version >= 1 && own->version <= 4 &&
                       own->size >= (own->version == 1 ? JOINT_SIZE : 4 * PLUME_BOARD_CHANNELS);
    d->bad_bank |= !sound;
    for (int channel = 0; channel < PLUME_BOARD_CHANNELS && sound; channel++)
      add_hit(&d->hits, model_channel(own, board, channel));
  }
}

static void read_rows(UNUSED const Decoding *d, const void *table, uint32_t event, HitSet *found) {
  const PlumeChannels channels = EVENT_ROWS(PlumeChannels, table, event);
  for (int board = 0; board < PLUME_BOARDS; board++)
    for (int row = GROUP_START(channels, board); row < GROUP_START(channels, board + 1); row++)
      add_hit(found, key_of(board, row - GROUP_START(channels, board), channels.adc[row],
                            channels.over_threshold[row]));
}

const Decoder DECODER = {"plume_decode", NULL, {BANK_PLUME}, {NULL}, model, read_rows};

/* The simulator has no PLUME, and any payload of the right size is sound. */
void fuzz_make_seeds(Seeds *seeds) {
  uint8_t payload[JOINT_SIZE];
  for (size_t i = 0; i < sizeof payload; i++) payload[i] = (uint8_t)(i * 73);
  for (uint8_t version = 1; version <= 4; version++) {
    const Bank banks[] = {
        {payload, sizeof payload, FIRST_SOURCE, BANK_PLUME, version},
        {payload + 16, sizeof payload - 16, FIRST_SOURCE + 1, BANK_PLUME, version}};
    seed_from_banks(seeds, false, banks, COUNT_OF(banks));
  }
}
