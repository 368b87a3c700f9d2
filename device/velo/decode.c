/* VELO banks to hits in space.
 *
 * A retina word is a cluster's centre, found by the readout firmware. Super-pixel words are first
 * clustered, a sensor to a thread. Hits come out in order of sensor, whatever the order of the
 * banks. A bank that is impossible in any way gives no hits and flags the event. */
#include "device/model/velo.h"
#include "device/velo/clustering.h"

#define ALGORITHM velo_decode
#define HELP "Decodes VELO retina clusters, or clusters the super-pixels of an event that has none."
#define SIGNATURE                                                               \
  BANKS(RAW_VELO_CLUSTERS, retina)                                              \
  FALLBACK_BANKS(RAW_VELO_PIXELS, pixels, RAW_VELO_CLUSTERS, from_super_pixels) \
  CONDITION(VeloGeometry, geometry)                                             \
  OUTPUT(VeloHits, hits, "the hits, by module")                                 \
  PROPERTY(bool, from_super_pixels, false, 0, 1, "", "ignore the retina banks") \
  PROPERTY(int, max_words, 60000, 1, 65535, "", "an event with more in its banks is flagged")
#include "stream/declare.h"

/* For each sensor, the bank that starts with it. */
#define NO_BANK UINT32_MAX

/* Points on the sensors of one bank, in pixels. Whole numbers are pixel centres. */
typedef struct {
  vfloat column, row;
  vint lhcbid;
  vmask odd; /* on the second sensor of a pair */
} Centres;

HOT bool uses_pixels(const Args *a, uint32_t event) {
  return a->from_super_pixels || a->retina.first[event] == a->retina.first[event + 1];
}

HOT RawBanks event_banks(const Args *a, uint32_t event) {
  RawBanks raw = uses_pixels(a, event) ? a->pixels : a->retina;
  raw.first += event;
  raw.banks += raw.first[0];
  return raw;
}

HOT int count_banks(RawBanks raw) { return (int)(raw.first[1] - raw.first[0]); }

/* A word of zeros is padding. */
HOT int count_words(VeloBank bank) {
  int count = 0;
  FOR_CANDIDATES(w, 0, bank.n_words)
    count += warp_count(vine(vload_raw(bank.words + 4 * w, vfirst(bank.n_words - w)), visplat(0)));
  return count;
}

/* Counts the most hits that each module can have. For sound retina banks that is exact. */
DEVICE void count_hits(const Args *a, Block *block) {
  const RawBanks raw = event_banks(a, block->event);
  const uint32_t hits_per_word = uses_pixels(a, block->event) ? PIECES_PER_WORD : 1;
  uint32_t *counts = COUNTS(a->hits, block->event);
  int n_words = 0;
  FOR_WARPS(b, count_banks(raw)) {
    const VeloBank bank = open_velo_bank(raw, b);
    const int count = bank.sound ? count_words(bank) : 0;
    if (warp_lane() != 0) continue;
    if (bank.sound)
      atomic_add(&counts[bank.sensor / VELO_MODULE_SENSORS], hits_per_word * count);
    else
      flag_event(block, FLAG_BAD_BANK);
    n_words += count;
  }
  if (block_sum(viselect(vfirst(1), visplat(n_words), visplat(0))) <= a->max_words) return;
  flag_event(block, FLAG_OVERSIZED);
  FOR_ITEMS(module, VELO_MODULES) counts[module] = 0;
}
KERNEL(count_hits, 256, 0)

/* Gives each sensor the bank that holds it, or NO_BANK. Banks that contest a sensor are not used.
 */
DEVICE const uint32_t *find_banks(RawBanks raw, Block *block) {
  uint32_t *bank_of = SCRATCH(block, uint32_t, VELO_SENSORS);
  uint32_t *n_banks = SCRATCH(block, uint32_t, VELO_SENSORS);
  FOR_LANES(s, VELO_SENSORS) {
    vistore((int32_t *)bank_of + s, visplat((int32_t)NO_BANK), vall());
    vistore((int32_t *)n_banks + s, visplat(0), vall());
  }
  block_sync();
  bool contested = false;
  FOR_ITEMS(b, count_banks(raw)) {
    const VeloBank bank = open_velo_bank(raw, b);
    if (!bank.sound) continue;
    for (int s = bank.sensor; s <= bank.sensor + (bank.version == VELO_PAIRED_VERSION); s++) {
      if (atomic_add(&n_banks[s], 1) == 0)
        bank_of[s] = b;
      else
        contested = true;
    }
  }
  if (!block_any(vfirst(contested))) return bank_of;
  flag_event(block, FLAG_BAD_BANK);
  FOR_ITEMS(s, VELO_SENSORS) {
    const bool paired = n_banks[s] == 1 && raw.banks[bank_of[s]].version == VELO_PAIRED_VERSION;
    if (n_banks[s] > 1 || (paired && n_banks[s ^ 1] > 1)) bank_of[s] = NO_BANK;
  }
  block_sync();
  return bank_of;
}

HOT vfloat place_on_sensor(const VeloSensor *sensor, int axis, vfloat u, vfloat v) {
  return vfma(u, vsplat(sensor->u_axis[axis]),
              vfma(v, vsplat(sensor->v_axis[axis]), vsplat(sensor->corner[axis])));
}

HOT void append_hits(VeloHits hits, Append at, const VeloSensor *sensor, Centres centres) {
  const vfloat u = velo_column_position(centres.column), v = (centres.row + 0.5f) * VELO_PITCH;
  float *const coordinates[3] = {hits.x, hits.y, hits.z};
  UNROLL for (int axis = 0; axis < 3; axis++) {
    vfloat position = place_on_sensor(sensor, axis, u, v);
    if (vany(centres.odd))
      position = vselect(centres.odd, place_on_sensor(sensor + 1, axis, u, v), position);
    vappend(coordinates[axis], position, at);
  }
  viappend(hits.lhcbid, centres.lhcbid, at);
}

/* A retina word has the row in its lowest bits, then the column, both in fixed point: in eighths of
 * a pixel in version 2, in quarters later. Then comes the sensor. */
HOT Centres read_retina_words(vint words, int sensor, int version) {
  const int fraction_bits = version == VELO_OLDEST_VERSION ? 3 : 2;
  const int row_bits = 8 + fraction_bits, column_bits = 10 + fraction_bits;
  const vint row = words & ((1 << row_bits) - 1);
  const vint column = words >> row_bits & ((1 << column_bits) - 1);
  const vint odd = words >> (row_bits + column_bits) & (version == VELO_PAIRED_VERSION ? 1 : 0);
  const float unit = 1.0f / (float)(1 << fraction_bits);
  vint id = VELO_PIXEL_ID(odd + sensor, column >> fraction_bits, row >> fraction_bits);
  if (version != VELO_OLDEST_VERSION) {
    id = viselect(vine(row & 3, visplat(0)), id | (int)VELO_ID_Y_FRACTION, id);
    id = viselect(vine(column & 3, visplat(0)), id | (int)VELO_ID_X_FRACTION, id);
  }
  const Centres centres = {vto_float(column) * unit, vto_float(row) * unit, id,
                           vine(odd, visplat(0))};
  return centres;
}

/* Appends a bank's hits after row `*end`, or none if one of them is impossible. */
HOT void decode_retina_bank(const Args *a, const Block *block, VeloHits hits, VeloBank bank,
                            int version, int *end) {
  const int start = *end;
  vfloat last_column = vsplat(0);
  FOR_CANDIDATES(w, 0, bank.n_words) {
    const vint words = vload_raw(bank.words + 4 * w, vfirst(bank.n_words - w));
    const Centres centres = read_retina_words(words, bank.sensor, version);
    const Append at = warp_append(vine(words, visplat(0)), end);
    append_hits(hits, at, &a->geometry->sensors[bank.sensor], centres);
    last_column = vmax(last_column, centres.column);
  }
  if (!warp_any(vge(last_column, vsplat(VELO_COLUMNS)))) return;
  flag_event(block, FLAG_BAD_BANK);
  warp_sync();
  *end = start;
}

DEVICE void decode_retina(const Args *a, Block *block, RawBanks raw, const uint32_t *bank_of) {
  const VeloHits hits = OF_EVENT(VeloHits, a->hits, block->event);
  FOR_WARPS(module, VELO_MODULES) {
    int end = GROUP_START(hits, module);
    for (int s = module * VELO_MODULE_SENSORS; s < (module + 1) * VELO_MODULE_SENSORS; s++) {
      if (bank_of[s] == NO_BANK) continue;
      const VeloBank bank = open_velo_bank(raw, bank_of[s]);
      if (bank.sensor != s) continue;
      /* Each version gets its own loop, with constant shifts. */
      if (bank.version == VELO_PAIRED_VERSION)
        decode_retina_bank(a, block, hits, bank, VELO_PAIRED_VERSION, &end);
      else if (bank.version == VELO_OLDEST_VERSION)
        decode_retina_bank(a, block, hits, bank, VELO_OLDEST_VERSION, &end);
      else
        decode_retina_bank(a, block, hits, bank, VELO_OLDEST_VERSION + 1, &end);
    }
    if (warp_lane() == 0) hits.counts[module] = end - GROUP_START(hits, module);
  }
}

HOT Centres cluster_centres(const Piece *clusters, vint index, vmask valid, int sensor) {
  const vint word = index * (int)(sizeof(Piece) / sizeof(int32_t));
  const vfloat size = vto_float(vimax(vigather(&clusters->n_pixels, word, valid), visplat(1)));
  const vfloat column = vto_float(vigather(&clusters->column_sum, word, valid)) / size;
  const vfloat row = vto_float(vigather(&clusters->row_sum, word, valid)) / size;
  const Centres centres = {column, row, VELO_PIXEL_ID(sensor, vto_int(column), vto_int(row)),
                           vnot(vall())};
  return centres;
}

DEVICE void decode_pixels(const Args *a, Block *block, RawBanks raw, const uint32_t *bank_of) {
  const VeloHits hits = OF_EVENT(VeloHits, a->hits, block->event);
  uint32_t *first_word = SCRATCH(block, uint32_t, VELO_SENSORS);
  int *n_clusters = SCRATCH(block, int, VELO_SENSORS);
  FOR_ITEMS(s, VELO_SENSORS)
    first_word[s] = bank_of[s] == NO_BANK ? 0 : open_velo_bank(raw, bank_of[s]).n_words;
  const uint32_t room = block_scan(first_word, first_word, VELO_SENSORS);
  uint32_t *words = SCRATCH(block, uint32_t, room);
  Piece *pieces = SCRATCH(block, Piece, PIECES_PER_WORD * room);

  FOR_ITEMS(s, VELO_SENSORS) {
    uint32_t *sorted = words + first_word[s];
    Piece *own = pieces + PIECES_PER_WORD * first_word[s];
    const int count = bank_of[s] == NO_BANK
                          ? 0
                          : sort_super_pixels(open_velo_bank(raw, bank_of[s]), s, sorted, own);
    if (count < 0) flag_event(block, FLAG_BAD_BANK);
    n_clusters[s] = cluster_super_pixels(sorted, count, own);
  }
  block_sync();

  FOR_WARPS(module, VELO_MODULES) {
    int end = GROUP_START(hits, module);
    for (int s = module * VELO_MODULE_SENSORS; s < (module + 1) * VELO_MODULE_SENSORS; s++) {
      const Piece *clusters = pieces + PIECES_PER_WORD * first_word[s];
      FOR_CANDIDATES(c, 0, n_clusters[s]) {
        const vmask valid = vfirst(n_clusters[s] - c);
        append_hits(hits, warp_append(valid, &end), &a->geometry->sensors[s],
                    cluster_centres(clusters, viota(c), valid, s));
      }
    }
    if (warp_lane() == 0) hits.counts[module] = end - GROUP_START(hits, module);
  }
}

/* Moves the modules' hits together, where some have fewer than there was room for. */
DEVICE void close_gaps(Block *block, VeloHits hits) {
  uint32_t *first = SCRATCH(block, uint32_t, VELO_MODULES);
  const uint32_t n_hits = block_scan(hits.counts, first, VELO_MODULES);
  if (n_hits == hits.rows) return;
  int32_t *packed = SCRATCH(block, int32_t, n_hits);
  void *const columns[] = {hits.x, hits.y, hits.z, hits.lhcbid};
  UNROLL for (int c = 0; c < 4; c++) {
    FOR_WARPS(module, VELO_MODULES) {
      const uint8_t *loose = (const uint8_t *)columns[c] + 4 * GROUP_START(hits, module);
      FOR_CANDIDATES(h, 0, hits.counts[module]) {
        const vmask valid = vfirst((int)hits.counts[module] - h);
        vistore(packed + first[module] + h, vload_raw(loose + 4 * h, valid), valid);
      }
    }
    block_sync();
    block_copy(columns[c], packed, sizeof *packed * n_hits);
    block_sync();
  }
}

DEVICE void write_hits(const Args *a, Block *block) {
  const VeloHits hits = OF_EVENT(VeloHits, a->hits, block->event);
  if (hits.rows == 0) return;
  const RawBanks raw = event_banks(a, block->event);
  const uint32_t *bank_of = find_banks(raw, block);
  if (uses_pixels(a, block->event))
    decode_pixels(a, block, raw, bank_of);
  else
    decode_retina(a, block, raw, bank_of);
  close_gaps(block, hits);
}
KERNEL(write_hits, 256, 4)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->hits);
  LAUNCH(step, count_hits, a);
  allocate_rows(step, &a->hits);
  LAUNCH(step, write_hits, a);
  compact_rows(step, &a->hits);
}
