/* VELO banks to hits in space.
 *
 * A retina word is a cluster's centre, found by the readout firmware. Super-pixel words are first
 * clustered, a sensor to a thread. Hits come out in order of sensor, whatever the order of the
 * banks. An impossible word, a noisy sensor or a bank with an impossible header is left out, and
 * degrades the event. */
#include "device/model/channel_masks.h"
#include "device/model/velo.h"
#include "device/readout/sources.h"
#include "device/velo/clustering.h"

#define ALGORITHM velo_decode
#define HELP "Decodes VELO retina clusters, or clusters the super-pixels of an event that has none."
#define SIGNATURE                                                                                \
  BANKS(RAW_VELO_CLUSTERS, retina)                                                               \
  FALLBACK_BANKS(RAW_VELO_PIXELS, pixels, RAW_VELO_CLUSTERS, from_super_pixels)                  \
  CONDITION(VeloGeometry, geometry)                                                              \
  CONDITION(ChannelMasks, masks)                                                                 \
  HISTOGRAM(by_source, VELO_SENSORS, 0, VELO_SENSORS, "words of each bank, by its first sensor") \
  OUTPUT(VeloHits, hits, "the hits, by module")                                                  \
  PROPERTY(bool, from_super_pixels, false, 0, 1, "", "ignore the retina banks")                  \
  PROPERTY(int, noisy_words, 64, 0, 65535, "", "a sensor this far over its due is left out")     \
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

HOT void degrade(const Args *a, const Block *block, uint32_t bank, FaultCause cause) {
  degrade_event(block, uses_pixels(a, block->event) ? RAW_VELO_PIXELS : RAW_VELO_CLUSTERS,
                (int)bank, cause);
}

HOT int count_banks(RawBanks raw) { return (int)(raw.first[1] - raw.first[0]); }

/* A word of zeros is padding. */
HOT int count_words(VeloBank bank) {
  int count = 0;
  FOR_CANDIDATES(w, 0, bank.n_words)
    count += warp_count(vine(vload_raw(bank.words + 4 * w, vfirst(bank.n_words - w)), visplat(0)));
  return count;
}

/* The most words that a sensor may have. */
DEVICE int sensor_limit(const Args *a, Block *block, RawBanks raw) {
  uint32_t *words = SCRATCH(block, uint32_t, count_banks(raw));
  FOR_ITEMS(b, count_banks(raw)) words[b] = raw.banks[b].size / 4;
  return noise_limit(words, count_banks(raw), a->noisy_words);
}

/* Counts the most hits that each module can have. For sound retina banks that is exact. */
DEVICE void count_hits(const Args *a, Block *block) {
  const RawBanks raw = event_banks(a, block->event);
  const uint32_t hits_per_word = uses_pixels(a, block->event) ? PIECES_PER_WORD : 1;
  uint32_t *counts = COUNTS(a->hits, block->event);
  prefetch_banks(uses_pixels(a, block->event) ? a->pixels : a->retina, block->event, CACHE_LINE);
  const int limit = sensor_limit(a, block, raw);
  int n_words = 0;
  FOR_WARPS(b, count_banks(raw)) {
    const VeloBank bank = open_velo_bank(raw, b);
    const int count = bank.sound ? count_words(bank) : 0;
    if (warp_lane() != 0) continue;
    if (!bank.sound) {
      degrade(a, block, b, FAULT_IMPOSSIBLE_BANK);
      continue;
    }
    if (bank.has_tail) degrade(a, block, b, FAULT_IMPOSSIBLE_WORD);
    const int kept = min_int(count, bank_sensors(bank) * limit);
    if (kept < count) degrade(a, block, b, FAULT_NOISY);
    histogram_add_count(a->by_source, bank.sensor, count);
    atomic_add(&counts[bank.sensor / VELO_MODULE_SENSORS], hits_per_word * kept);
    n_words += kept;
  }
  if (block_sum(viselect(vfirst(1), visplat(n_words), visplat(0))) <= a->max_words) return;
  flag_event(block, FLAG_OVERSIZED);
  FOR_ITEMS(module, VELO_MODULES) counts[module] = 0;
}
KERNEL(count_hits, 256, 1)

DEVICE bool is_noisy(VeloBank bank, int sensor, int sensor_bit, int limit) {
  if (bank.n_words <= limit) return false;
  int count = 0;
  for (int w = 0; w < bank.n_words; w++) {
    const uint32_t word = load_u32(bank.words + 4 * w);
    count += word && sensor_of_word(bank, word, sensor_bit) == sensor;
  }
  return count > limit;
}

/* Banks that contest a sensor are not used. */
DEVICE void drop_contested(const Args *a, Block *block, RawBanks raw, const uint32_t *n_banks,
                           uint32_t *bank_of) {
  FOR_ITEMS(b, count_banks(raw)) {
    const VeloBank bank = open_velo_bank(raw, b);
    if (bank.sound &&
        (n_banks[bank.sensor] > 1 || n_banks[bank.sensor + bank_sensors(bank) - 1] > 1))
      degrade(a, block, b, FAULT_IMPOSSIBLE_BANK);
  }
  FOR_ITEMS(s, VELO_SENSORS) {
    if (bank_of[s] == NO_BANK) continue;
    const bool paired = raw.banks[bank_of[s]].version == VELO_PAIRED_VERSION;
    if (n_banks[s] > 1 || (paired && n_banks[s ^ 1] > 1)) bank_of[s] = NO_BANK;
  }
  block_sync();
}

/* Gives each sensor the bank that holds it, or NO_BANK if it has none or is noisy. */
DEVICE const uint32_t *find_banks(const Args *a, Block *block, RawBanks raw) {
  uint32_t *bank_of = SCRATCH(block, uint32_t, VELO_SENSORS);
  uint32_t *n_banks = SCRATCH(block, uint32_t, VELO_SENSORS);
  FOR_LANES(s, VELO_SENSORS) {
    vistore((int32_t *)bank_of + s, visplat((int32_t)NO_BANK), vall());
    vistore((int32_t *)n_banks + s, visplat(0), vall());
  }
  const int limit = sensor_limit(a, block, raw);
  const int sensor_bit = uses_pixels(a, block->event) ? PIXEL_SENSOR_BIT : RETINA_SENSOR_BIT;
  bool contested = false;
  FOR_ITEMS(b, count_banks(raw)) {
    const VeloBank bank = open_velo_bank(raw, b);
    if (!bank.sound) continue;
    for (int s = bank.sensor; s < bank.sensor + bank_sensors(bank); s++) {
      const bool noisy = is_noisy(bank, s, sensor_bit, limit);
      if (noisy) degrade(a, block, b, FAULT_NOISY);
      if (atomic_add(&n_banks[s], 1) > 0)
        contested = true;
      else if (!noisy)
        bank_of[s] = b;
    }
  }
  if (block_any(vfirst(contested))) drop_contested(a, block, raw, n_banks, bank_of);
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

HOT vmask unmasked(const Args *a, Centres centres, vmask live) {
  if (!has_masks(a->masks, MASKED_VELO)) return live;
  const vint pixel = centres.lhcbid & ~(VELO_ID_X_FRACTION | VELO_ID_Y_FRACTION);
  return vand(live, vnot(is_masked(a->masks, MASKED_VELO, pixel, live)));
}

/* Appends a bank's hits after row `*end`. Returns whether any word was impossible. */
HOT bool decode_retina_bank(const Args *a, VeloHits hits, VeloBank bank, int version,
                            const uint32_t *bank_of, int *end) {
  vmask impossible = vnot(vall());
  FOR_CANDIDATES(w, 0, bank.n_words) {
    const vint words = vload_raw(bank.words + 4 * w, vfirst(bank.n_words - w));
    const Centres centres = read_retina_words(words, bank.sensor, version);
    const vmask off_sensor = vge(centres.column, vsplat(VELO_COLUMNS));
    vmask keep = vand(vine(words, visplat(0)), vnot(off_sensor));
    if (version == VELO_PAIRED_VERSION && bank_of[bank.sensor] != bank_of[bank.sensor + 1])
      keep = vand(keep, bank_of[bank.sensor] == NO_BANK ? centres.odd : vnot(centres.odd));
    append_hits(hits, warp_append(unmasked(a, centres, keep), end),
                &a->geometry->sensors[bank.sensor], centres);
    impossible = vor(impossible, off_sensor);
  }
  return vany(impossible);
}

DEVICE void decode_retina(const Args *a, Block *block, RawBanks raw, const uint32_t *bank_of) {
  const VeloHits hits = OF_EVENT(VeloHits, a->hits, block->event);
  FOR_WARPS(module, VELO_MODULES) {
    int end = GROUP_START(hits, module);
    for (int s = module * VELO_MODULE_SENSORS; s < (module + 1) * VELO_MODULE_SENSORS; s++) {
      if (bank_of[s] == NO_BANK || (s % 2 && bank_of[s] == bank_of[s - 1])) continue;
      const VeloBank bank = open_velo_bank(raw, bank_of[s]);
      bool impossible; /* Each version gets its own loop, with constant shifts. */
      if (bank.version == VELO_PAIRED_VERSION)
        impossible = decode_retina_bank(a, hits, bank, VELO_PAIRED_VERSION, bank_of, &end);
      else if (bank.version == VELO_OLDEST_VERSION)
        impossible = decode_retina_bank(a, hits, bank, VELO_OLDEST_VERSION, bank_of, &end);
      else
        impossible = decode_retina_bank(a, hits, bank, VELO_OLDEST_VERSION + 1, bank_of, &end);
      if (impossible) degrade(a, block, bank_of[s], FAULT_IMPOSSIBLE_WORD);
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
    bool impossible = false;
    const int count = bank_of[s] == NO_BANK ? 0
                                            : sort_super_pixels(open_velo_bank(raw, bank_of[s]), s,
                                                                sorted, own, &impossible);
    if (impossible) degrade(a, block, bank_of[s], FAULT_IMPOSSIBLE_WORD);
    n_clusters[s] = cluster_super_pixels(sorted, count, own);
  }
  block_sync();

  FOR_WARPS(module, VELO_MODULES) {
    int end = GROUP_START(hits, module);
    for (int s = module * VELO_MODULE_SENSORS; s < (module + 1) * VELO_MODULE_SENSORS; s++) {
      const Piece *clusters = pieces + PIECES_PER_WORD * first_word[s];
      FOR_CANDIDATES(c, 0, n_clusters[s]) {
        const vmask valid = vfirst(n_clusters[s] - c);
        const Centres centres = cluster_centres(clusters, viota(c), valid, s);
        append_hits(hits, warp_append(unmasked(a, centres, valid), &end), &a->geometry->sensors[s],
                    centres);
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
  prefetch_table(block, a->geometry->sensors, sizeof a->geometry->sensors);
  const uint32_t *bank_of = find_banks(a, block, raw);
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
