/* Muon banks of versions 2 and 3. The model crosses strips by trying every pair. */
#include "device/model/muon.h"

#include "test/fuzz/banks/decoder.h"

enum { DEFAULTS, FEW_HITS, ANY_NOISE, LOW_LIMIT = 10, DEFAULT_LIMIT = 30000 };

typedef struct {
  uint32_t tile;
  uint8_t time;
  bool crossed;
} Digit;

/* What one bank holds. */
typedef struct {
  Buffer digits;
  int count; /* with those that are left out; -1 if the bank is impossible */
  bool has_stray;
} Contents;

typedef struct {
  const Bank *bank;
  const uint32_t *tiles;
  uint32_t n_channels;
  Contents *contents;
} Source;

static bool add_digit(Source source, uint32_t channel, uint32_t time) {
  Contents *contents = source.contents;
  const Digit digit = {channel < source.n_channels ? source.tiles[channel] : 0,
                       .time = (uint8_t)time};
  bool is_stray = channel >= source.n_channels;
  for (size_t i = 0; i < contents->digits.size / sizeof digit; i++)
    is_stray |= ((const Digit *)contents->digits.data)[i].tile == digit.tile;
  contents->count++;
  contents->has_stray |= is_stray;
  if (digit.tile && !is_stray) buffer_append(&contents->digits, &digit, sizeof digit);
  return digit.tile;
}

static bool model_blocks(Source source) {
  const uint8_t *bytes = source.bank->payload;
  const size_t size = source.bank->size;
  if (size < 2) return false;
  size_t at = 4 + pad_to_word(2 * (size_t)load_u16(bytes));
  for (int block = 0; block < 4; block++, at += 2) {
    if (at + 2 > size) return false;
    for (uint32_t count = load_u16(bytes + at); count > 0; count--) {
      at += 2;
      if (at + 2 > size) return false;
      add_digit(source, load_u16(bytes + at) % 4096, load_u16(bytes + at) / 4096);
    }
  }
  return true;
}

static uint32_t nibble(const uint8_t *record, size_t n) {
  return record[n / 2] >> (n % 2 ? 0 : 4) & 15;
}

static bool model_links(Source source) {
  const uint8_t *bytes = source.bank->payload;
  const size_t size = source.bank->size, n_links = source.n_channels / 48;
  if (bytes[0] & 16) return true;
  size_t at = (bytes[0] & 32 ? 4 : 1) + (source.bank->type == MUON_ERROR_TYPE ? 3 : 0);
  if (size <= n_links || size < at) return false;
  const uint32_t mask =
      !(bytes[0] & 32) ? (1U << n_links) - 1 : __builtin_bswap32(load_u32(bytes)) & 0xFFFFFF;
  for (uint32_t link = 0; link < MUON_BANK_LINKS; link++) {
    if (!(mask >> link & 1)) continue;
    if (link >= n_links || at >= size) return false;
    const size_t length = nibble(bytes + at, 0) + 1;
    if (at + length > size || (length > 1 && length < 7)) return false;
    for (uint32_t channel = 0, time = 13; channel < 48 && length > 1; channel++)
      if (nibble(bytes + at, 12 - channel / 4) >> channel % 4 & 1)
        time += add_digit(source, 48 * link + channel,
                          time < 2 * length && time < 13 + 12 ? nibble(bytes + at, time) : 0);
    at += length;
  }
  return true;
}

static uint32_t number_of(const Bank *bank) {
  return bank->version == 2 ? bank->source : bank->source & 255;
}

static bool model_bank(const MuonGeometry *muon, const Bank *bank, Contents *contents) {
  const uint32_t number = number_of(bank);
  if (bank->version != muon->bank_version || number >= muon->n_banks) return false;
  const uint32_t first = muon->bank_first[number];
  const Source source = {bank, muon->channel_tile + first, muon->bank_first[number + 1] - first,
                         contents};
  return bank->version == 2 ? model_blocks(source) : model_links(source);
}

static uint64_t key_of(uint32_t tile, uint32_t time, bool uncrossed) {
  return (uint64_t)tile << 16 | time << 8 | uncrossed;
}

static void cross(const MuonGeometry *muon, Digit *x, Digit *digits, const Digit *end,
                  HitSet *hits) {
  const uint32_t zone = muon_zone(x->tile), quarter = muon_quarter(x->tile);
  if (muon_tile_kind(muon, x->tile) != MUON_X_STRIPS) return;
  const MuonGrid *pads = &muon->grids[MUON_PADS][zone], *y_grid = &muon->grids[MUON_Y_STRIPS][zone];
  const uint32_t height = pads->rows / muon->grids[MUON_X_STRIPS][zone].rows;
  const uint32_t column = muon_column(x->tile) * y_grid->columns / pads->columns;
  const uint32_t lowest = muon_tile_id(y_grid, zone, quarter, column, muon_row(x->tile) * height);
  for (Digit *y = digits; y < end; y++) {
    if (y->tile - lowest >= height) continue;
    x->crossed = y->crossed = true;
    const uint32_t pad = muon_tile_id(pads, zone, quarter, muon_column(x->tile), muon_row(y->tile));
    add_hit(hits, key_of(pad, x->time, false));
  }
}

static void list_digits(Decoding *d, Buffer *list) {
  static Contents contents[MAX_INPUT_BANKS];
  static int counts[MAX_INPUT_BANKS];
  const Bank *banks = d->list->banks;
  int copies[MUON_MAX_BANKS][2] = {0}; /* plain banks, and error banks */
  for (size_t b = 0; b < d->list->n_banks; b++) {
    contents[b].digits.size = contents[b].count = contents[b].has_stray = 0;
    counts[b] =
        !banks[b].size || model_bank(d->geometry, &banks[b], &contents[b]) ? contents[b].count : -1;
    d->bad_bank |= counts[b] < 0;
    if (counts[b] > 0) copies[number_of(&banks[b])][banks[b].type != BANK_MUON]++;
  }
  const int limit = model_noise_limit(counts, d->list->n_banks, d->setting == ANY_NOISE ? 0 : 256);
  for (size_t b = 0; b < d->list->n_banks; b++) {
    if (counts[b] <= 0) continue;
    const int *own = copies[number_of(&banks[b])];
    const bool used = counts[b] <= limit && own[0] + (banks[b].type == BANK_MUON ? 0 : own[1]) == 1;
    d->bad_bank |= !used || contents[b].has_stray;
    if (used && contents[b].digits.size)
      buffer_append(list, contents[b].digits.data, contents[b].digits.size);
  }
}

static void model(Decoding *d) {
  static Buffer list;
  list.size = 0;
  list_digits(d, &list);
  Digit *end = (Digit *)buffer_reserve(&list, 0), *digits = (Digit *)list.data;
  for (Digit *digit = digits; digit < end; digit++)
    cross(d->geometry, digit, digits, end, &d->hits);
  for (const Digit *digit = digits; digit < end; digit++)
    if (!digit->crossed) add_hit(&d->hits, key_of(digit->tile, digit->time, true));
  d->oversized = d->hits.count > (d->setting == FEW_HITS ? LOW_LIMIT : DEFAULT_LIMIT);
}

static void read_rows(const Decoding *d, const void *table, uint32_t event, HitSet *found) {
  const MuonGeometry *muon = d->geometry;
  const MuonHits hits = EVENT_ROWS(MuonHits, table, event);
  for (int row = 0; row < (int)hits.rows; row++) {
    const uint32_t station = muon_zone(hits.tile[row]) / MUON_REGIONS;
    REQUIRE(row >= GROUP_START(hits, station) && row < GROUP_START(hits, station + 1));
    REQUIRE(fabsf(hits.z[row] - muon->station_z[station]) < 400);
    REQUIRE(hits.dx[row] > 0 && hits.dy[row] > 0);
    add_hit(found, key_of(hits.tile[row], hits.time[row], hits.uncrossed[row]));
  }
}

const Decoder DECODER = {"muon_decode",
                         "MuonGeometry",
                         {BANK_MUON, MUON_ERROR_TYPE},
                         {NULL, "decode.max_hits=10", "decode.noisy_digits=0"},
                         model,
                         read_rows};

void fuzz_make_seeds(Seeds *seeds) {
  seed_from_simulation(seeds, false, (BankVersions){0});
  seed_from_simulation(seeds, true, (BankVersions){0});
  const uint8_t masked[1 + MUON_BANK_LINKS] = {32,  0,   0,   5,   0x7F, 255,
                                               255, 255, 255, 255, 0xF5, 0x7C};
  seed_from_banks(seeds, true, &(Bank){masked, sizeof masked, 0, BANK_MUON, 3}, 1);
}
