/* UT banks of versions 3 (clusters) and 4 (strips). */
#include "device/model/ut.h"

#include "device/ut/bins.h"
#include "test/fuzz/banks/decoder.h"

enum { DEFAULTS, KEEP_LONG_RUNS, FEW_HITS, ANY_NOISE, LOW_LIMIT = 20, LONGEST_RUN = 128 };

static uint32_t count_in_lane(const Bank *bank, uint32_t lane) {
  return bank->size < 24 ? 0 : bank->payload[(lane + 4) % 8];
}

static size_t place_in_lane(size_t lane, size_t i) {
  return i / 2 * 32 + 28 - 4 * lane + i % 2 * 2;
}

static uint32_t strip_word(const Bank *bank, uint32_t lane, uint32_t i) {
  return load_u16(bank->payload + place_in_lane(lane, i)) & 0x3FFF;
}

static bool is_sound_lane(const UtGeometry *ut, const Bank *bank, uint32_t lane) {
  const uint32_t count = count_in_lane(bank, lane);
  return !count || (count != 255 && ut->lane_sector[ut_board(bank->source)][lane] != UT_NO_SECTOR &&
                    place_in_lane(lane, count - 1) + 2 <= bank->size);
}

/* The clusters or strips that the header promises, or -1. */
static int count_entries(Decoding *d, const Bank *bank) {
  const UtGeometry *ut = d->geometry;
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
    d->bad_bank |= !is_sound_lane(ut, bank, lane);
    total += is_sound_lane(ut, bank, lane) ? (int)count_in_lane(bank, lane) : 0;
  }
  return total;
}

static uint64_t key_of(const UtGeometry *ut, uint32_t sector, uint32_t strip) {
  return (uint64_t)sector << 32 | (UT_LHCBID_TAG + ut->sectors[sector].channel_id + strip);
}

static uint32_t cluster_word(const Bank *bank, size_t i) {
  return load_u16(bank->payload + 4 + 2 * i);
}

static void model_clusters(Decoding *d, const Bank *bank, const uint16_t *sectors, int most) {
  int in_lane[8] = {0};
  for (size_t i = 0; i < load_u16(bank->payload); i++) in_lane[cluster_word(bank, i) >> 11 & 7]++;
  for (size_t i = 0; i < load_u16(bank->payload); i++) {
    const uint32_t word = cluster_word(bank, i), lane = word >> 11 & 7;
    if (lane >= UT_BOARD_LANES || sectors[lane] == UT_NO_SECTOR || in_lane[lane] > most)
      d->bad_bank = true;
    else
      add_hit(&d->hits, key_of(d->geometry, sectors[lane], word >> 2 & 511));
  }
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

static void model_bank(Decoding *d, const Bank *bank, int most_in_lane) {
  const UtGeometry *ut = d->geometry;
  const uint16_t *sectors = ut->lane_sector[ut_board(bank->source)];
  if (bank->version == 3) model_clusters(d, bank, sectors, most_in_lane);
  for (uint32_t lane = 0; lane < UT_BOARD_LANES && bank->version == 4; lane++)
    if ((int)count_in_lane(bank, lane) > most_in_lane)
      d->bad_bank = true;
    else if (is_sound_lane(ut, bank, lane))
      model_lane(d, bank, lane, sectors[lane]);
}

static void model(Decoding *d) {
  const Bank *banks = d->list->banks;
  static int counts[MAX_INPUT_BANKS];
  int copies[UT_MAX_BOARDS][2] = {0}, total = 0; /* plain banks, and error banks */
  for (size_t b = 0; b < d->list->n_banks; b++) {
    counts[b] = count_entries(d, &banks[b]);
    d->bad_bank |= counts[b] < 0;
    if (counts[b] > 0) copies[ut_board(banks[b].source)][banks[b].type != BANK_UT]++;
  }
  const int limit = model_noise_limit(counts, d->list->n_banks, d->setting == ANY_NOISE ? 0 : 100);
  for (size_t b = 0; b < d->list->n_banks; b++) {
    if (counts[b] <= 0) continue;
    total += min_int(counts[b], limit + 1);
    const int *own = copies[ut_board(banks[b].source)];
    if (banks[b].type == BANK_UT ? own[0] > 1 : own[0] + own[1] > 1)
      d->bad_bank = true;
    else
      model_bank(d, &banks[b], counts[b] > limit ? limit / UT_BOARD_LANES : INT32_MAX);
  }
  d->oversized = d->setting == FEW_HITS && total > LOW_LIMIT;
}

static void read_rows(const Decoding *d, const void *table, uint32_t event, HitSet *found) {
  const UtGeometry *ut = d->geometry;
  const UtHits hits = EVENT_ROWS(UtHits, table, event);
  for (int row = 0, group = 0; row < (int)hits.rows; row++) {
    while (row >= GROUP_START(hits, group + 1)) group++;
    const int layer = group / UT_LAYER_BINS;
    REQUIRE(layer == (hits.lhcbid[row] >> 18 & 3) && fabsf(hits.z[row] - ut->layer_z[layer]) < 20);
    REQUIRE(bin_of_x(hits.x[row]) == group % UT_LAYER_BINS);
    add_hit(found, (uint64_t)hits.sector[row] << 32 | (uint32_t)hits.lhcbid[row]);
  }
}

const Decoder DECODER = {
    "ut_decode",
    "UtGeometry",
    {BANK_UT, UT_ERROR_TYPE},
    {NULL, "decode.drop_long_runs=false", "decode.max_hits=20", "decode.noisy_words=0"},
    model,
    read_rows};

void fuzz_make_seeds(Seeds *seeds) {
  seed_from_simulation(seeds, false, (BankVersions){0});
  seed_from_simulation(seeds, true, (BankVersions){0});
  enum { STRIPS = LONGEST_RUN + 2 };
  uint16_t long_run[STRIPS / 2 * 16] = {[2] = STRIPS};
  for (size_t i = 0; i < STRIPS; i++) long_run[place_in_lane(0, i) / 2] = (uint16_t)(i << 5 | 9);
  seed_from_banks(seeds, false, &(Bank){(uint8_t *)long_run, sizeof long_run, 0, BANK_UT, 4}, 1);
}
