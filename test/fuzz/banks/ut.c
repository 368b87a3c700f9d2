/* UT banks of versions 3 (clusters) and 4 (strips). */
#include "device/model/ut.h"

#include "test/fuzz/banks/decoder.h"

enum { DEFAULTS, KEEP_LONG_RUNS, FEW_HITS, LOW_LIMIT = 20, LONGEST_RUN = 128 };

static uint32_t count_in_lane(const Bank *bank, uint32_t lane) {
  return bank->size < 24 ? 0 : bank->payload[(lane + 4) % 8];
}

static size_t place_in_lane(size_t lane, size_t i) {
  return i / 2 * 32 + 28 - 4 * lane + i % 2 * 2;
}

static uint32_t strip_word(const Bank *bank, uint32_t lane, uint32_t i) {
  return load_u16(bank->payload + place_in_lane(lane, i)) & 0x3FFF;
}

/* The clusters or strips that the header promises, or -1. */
static int count_entries(const UtGeometry *ut, const Bank *bank) {
  const uint32_t board = ut_board(bank->source);
  if (bank->size == 0) return 0;
  if (board >= UT_MAX_BOARDS || !ut->board_exists[board]) return -1;
  if (bank->version == 3 && bank->size >= 4) {
    const int count = (int)load_u16(bank->payload);
    return 4 + (count + 1) / 2 * 4 <= bank->size ? count : -1;
  }
  if (bank->version != 4) return -1;
  int total = 0;
  for (uint32_t lane = 0; lane < UT_BOARD_LANES; lane++) {
    const uint32_t count = count_in_lane(bank, lane);
    if (count && (count == 255 || ut->lane_sector[board][lane] == UT_NO_SECTOR ||
                  place_in_lane(lane, count - 1) + 2 > bank->size))
      return -1;
    total += (int)count;
  }
  return total;
}

static uint64_t key_of(const UtGeometry *ut, uint32_t sector, uint32_t strip) {
  return (uint64_t)sector << 32 | (UT_LHCBID_TAG + ut->sectors[sector].channel_id + strip);
}

static bool model_clusters(Decoding *d, const Bank *bank, const uint16_t *sectors) {
  HitSet with = d->hits;
  for (size_t i = 0; i < load_u16(bank->payload); i++) {
    const uint32_t word = load_u16(bank->payload + 4 + 2 * i), lane = word >> 11 & 7;
    if (lane >= UT_BOARD_LANES || sectors[lane] == UT_NO_SECTOR) return false;
    add_hit(&with, key_of(d->geometry, sectors[lane], word >> 2 & 511));
  }
  d->hits = with;
  return true;
}

static void model_lane(Decoding *d, const Bank *bank, uint32_t lane, uint32_t sector) {
  const uint32_t count = count_in_lane(bank, lane);
  for (uint32_t first = 0, end = 1; first < count; first = end++) {
    while (end < count &&
           strip_word(bank, lane, end) >> 5 == (strip_word(bank, lane, end - 1) >> 5) + 1)
      end++;
    uint32_t charge = 0, moment = 0;
    for (uint32_t i = first; i < end && i < first + LONGEST_RUN; i++) {
      const uint32_t word = strip_word(bank, lane, i);
      charge += word & 31;
      moment += (word & 31) * (word >> 5);
    }
    if (charge && (end - first <= LONGEST_RUN || d->setting == KEEP_LONG_RUNS))
      add_hit(&d->hits, key_of(d->geometry, sector, (2 * moment + charge) / (2 * charge)));
  }
}

static void model(Decoding *d) {
  const UtGeometry *ut = d->geometry;
  const Bank *banks = d->list->banks, *end = banks + d->list->n_banks;
  int copies[UT_MAX_BOARDS] = {0}, total = 0;
  for (const Bank *bank = banks; bank < end; bank++) {
    const int count = count_entries(ut, bank);
    d->bad_bank |= count < 0;
    total += max_int(count, 0);
    if (count > 0) copies[ut_board(bank->source)]++;
  }
  d->oversized = d->setting == FEW_HITS && total > LOW_LIMIT;
  for (const Bank *bank = banks; bank < end; bank++) {
    if (count_entries(ut, bank) <= 0) continue;
    const uint16_t *sectors = ut->lane_sector[ut_board(bank->source)];
    if (copies[ut_board(bank->source)] > 1)
      d->bad_bank = true;
    else if (bank->version == 3)
      d->bad_bank |= !model_clusters(d, bank, sectors);
    else
      for (uint32_t lane = 0; lane < UT_BOARD_LANES; lane++)
        model_lane(d, bank, lane, sectors[lane]);
  }
}

static void read_rows(const Decoding *d, const void *table, uint32_t event, HitSet *found) {
  const UtGeometry *ut = d->geometry;
  const UtHits hits = EVENT_ROWS(UtHits, table, event);
  for (int row = 0, group = 0; row < (int)hits.rows; row++) {
    while (row >= GROUP_START(hits, group + 1)) group++;
    const float bin = hits.x[row] / UT_BIN_MM + 0.5f * UT_LAYER_BINS;
    const int layer = group / UT_LAYER_BINS;
    REQUIRE(layer == (hits.lhcbid[row] >> 18 & 3) && fabsf(hits.z[row] - ut->layer_z[layer]) < 20);
    REQUIRE(fabsf(clamp_float(bin, 0, UT_LAYER_BINS) - (float)(group % UT_LAYER_BINS) - 0.5f) <
            0.501f);
    add_hit(found, (uint64_t)hits.sector[row] << 32 | (uint32_t)hits.lhcbid[row]);
  }
}

const Decoder DECODER = {"ut_decode", "UtGeometry",
                         {BANK_UT},   {NULL, "decode.drop_long_runs=false", "decode.max_hits=20"},
                         model,       read_rows};

void fuzz_make_seeds(Seeds *seeds) {
  seed_from_simulation(seeds, false, (BankVersions){0});
  seed_from_simulation(seeds, true, (BankVersions){0});
  enum { STRIPS = LONGEST_RUN + 2 };
  uint16_t long_run[STRIPS / 2 * 16] = {[2] = STRIPS};
  for (size_t i = 0; i < STRIPS; i++) long_run[place_in_lane(0, i) / 2] = (uint16_t)(i << 5 | 9);
  seed_from_banks(seeds, false, &(Bank){(uint8_t *)long_run, sizeof long_run, 0, BANK_UT, 4}, 1);
}
