/* VELO retina clusters and super-pixels, versions 2 to 4. The model clusters by flood fill. */
#include "device/model/velo.h"

#include "device/model/velo_geometry.h"
#include "test/fuzz/banks/decoder.h"

enum { DEFAULTS, FROM_PIXELS, FEW_WORDS, ANY_NOISE, LOW_LIMIT = 40 };

typedef struct {
  const uint8_t *words;
  uint32_t n_words, sensor, n_sensors;
} Frame;

static bool open_frame(const Bank *bank, Frame *frame) {
  const bool paired = bank->version == 4, counted = !paired && bank->size >= 4;
  const uint32_t room = bank->size / 4 - counted;
  *frame = (Frame){bank->payload + (counted ? 4 : 0), counted ? load_u32(bank->payload) : room,
                   paired ? 2 * (bank->source & 511) : bank->source, 1 + paired};
  return bank->version >= 2 && bank->version <= 4 && frame->sensor < VELO_SENSORS &&
         frame->n_words <= room;
}

static uint32_t word_of(Frame frame, size_t w) { return load_u32(frame.words + 4 * w); }

static bool model_retina(Frame frame, int version, uint32_t sensor, HitSet *hits) {
  const uint32_t steps = version == 2 ? 8 : 4;
  bool sound = true;
  for (uint32_t w = 0; w < frame.n_words; w++) {
    const uint32_t word = word_of(frame, w), y = word % (256 * steps);
    const uint32_t x = word / (256 * steps) % (1024 * steps);
    sound &= x / steps < VELO_COLUMNS;
    if (x / steps >= VELO_COLUMNS || frame.sensor + (version == 4 && word >> 22 & 1) != sensor)
      continue;
    uint32_t id = velo_pixel_id(sensor, x / steps, y / steps);
    if (version > 2 && y % steps) id |= VELO_ID_Y_FRACTION;
    if (version > 2 && x % steps) id |= VELO_ID_X_FRACTION;
    if (word) add_hit(hits, id);
  }
  return sound;
}

typedef struct {
  int16_t column, row;
} Pixel;

/* It has a border of one pixel, and is left empty. */
static bool fired[VELO_COLUMNS + 2][VELO_ROWS + 2];

static bool take(Pixel pixel) {
  const bool was_fired = fired[pixel.column + 1][pixel.row + 1];
  fired[pixel.column + 1][pixel.row + 1] = false;
  return was_fired;
}

static void flood(Pixel start, uint32_t sensor, HitSet *hits) {
  static Pixel queue[VELO_COLUMNS * VELO_ROWS];
  int size = 0, columns = 0, rows = 0;
  queue[size++] = start;
  for (int i = 0; i < size; i++) {
    columns += queue[i].column;
    rows += queue[i].row;
    for (int around = 0; around < 9; around++) {
      const Pixel next = {(int16_t)(queue[i].column + around / 3 - 1),
                          (int16_t)(queue[i].row + around % 3 - 1)};
      if (take(next)) queue[size++] = next;
    }
  }
  add_hit(hits, velo_pixel_id(sensor, (uint32_t)((float)columns / (float)size),
                              (uint32_t)((float)rows / (float)size)));
}

static bool model_pixels(Frame frame, uint32_t sensor, HitSet *hits) {
  bool sound = true;
  for (uint32_t pass = 0; pass < 2; pass++) { /* fire, then cluster */
    for (uint32_t w = 0; w < frame.n_words; w++) {
      const uint32_t word = word_of(frame, w);
      const bool exists = 2 * (word >> 14 & 511) < VELO_COLUMNS;
      sound &= exists;
      if (!exists || frame.sensor + (frame.n_sensors == 2 && word >> 23 & 1) != sensor) continue;
      for (uint32_t map = word & 255; map; map &= map - 1) {
        const int bit = __builtin_ctz(map);
        const Pixel pixel = {(int16_t)(2 * (word >> 14 & 511) + bit / 4),
                             (int16_t)(4 * (word >> 8 & 63) + bit % 4)};
        if (pass == 0)
          fired[pixel.column + 1][pixel.row + 1] = true;
        else if (take(pixel))
          flood(pixel, sensor, hits);
      }
    }
  }
  return sound;
}

static int count_words(Frame frame, uint8_t type, uint32_t sensor) {
  int count = 0;
  for (uint32_t w = 0; w < frame.n_words; w++) {
    const uint32_t word = word_of(frame, w), odd = word >> (type == BANK_VELO_PIXELS ? 23 : 22) & 1;
    count += word && frame.sensor + (frame.n_sensors == 2 && odd) == sensor;
  }
  return count;
}

static int limit_of(const Decoding *d, uint8_t type) {
  static int sizes[MAX_INPUT_BANKS];
  size_t n = 0;
  for (const Bank *bank = d->list->banks; bank < d->list->banks + d->list->n_banks; bank++)
    if (bank->type == type) sizes[n++] = bank->size / 4;
  return model_noise_limit(sizes, n, d->setting == ANY_NOISE ? 0 : 64);
}

static void model_bank(Decoding *d, const Bank *bank, Frame frame, int limit) {
  for (uint32_t s = frame.sensor; s < frame.sensor + frame.n_sensors; s++)
    d->bad_bank |=
        count_words(frame, bank->type, s) > limit ||
        !(bank->type == BANK_VELO_PIXELS ? model_pixels(frame, s, &d->hits)
                                         : model_retina(frame, bank->version, s, &d->hits));
}

static void model(Decoding *d) {
  const Bank *banks = d->list->banks, *end = banks + d->list->n_banks;
  uint8_t type = BANK_VELO_PIXELS;
  for (const Bank *bank = banks; bank < end && d->setting != FROM_PIXELS; bank++)
    if (bank->type == BANK_VELO_CLUSTERS) type = BANK_VELO_CLUSTERS;
  const int limit = limit_of(d, type);
  int claims[VELO_SENSORS] = {0}, n_words = 0;
  Frame frame;
  for (const Bank *bank = banks; bank < end; bank++) {
    if (bank->type != type || !open_frame(bank, &frame)) continue;
    d->bad_bank |= frame.words + 4 * (size_t)frame.n_words != bank->payload + bank->size;
    int own = 0;
    for (uint32_t s = frame.sensor; s < frame.sensor + frame.n_sensors; s++) {
      claims[s]++;
      own += count_words(frame, type, s);
    }
    n_words += min_int(own, (int)frame.n_sensors * limit);
    d->bad_bank |= own > (int)frame.n_sensors * limit;
  }
  d->oversized = d->setting == FEW_WORDS && n_words > LOW_LIMIT;
  for (const Bank *bank = banks; bank < end; bank++) {
    if (bank->type != type) continue;
    if (!open_frame(bank, &frame))
      d->bad_bank = true;
    else if (claims[frame.sensor] > 1 || claims[frame.sensor + frame.n_sensors - 1] > 1)
      d->bad_bank |= n_words > 0;
    else
      model_bank(d, bank, frame, limit);
  }
}

static void read_rows(const Decoding *d, const void *table, uint32_t event, HitSet *found) {
  const VeloGeometry *velo = d->geometry;
  const VeloHits hits = EVENT_ROWS(VeloHits, table, event);
  for (int row = 0, previous = 0; row < (int)hits.rows; row++) {
    const int module = hits.lhcbid[row] >> 20 & 63;
    REQUIRE(module >= previous && module < VELO_MODULES);
    REQUIRE(row >= GROUP_START(hits, module) && row < GROUP_START(hits, module + 1));
    REQUIRE(fabsf(hits.x[row]) + fabsf(hits.y[row]) < 100);
    REQUIRE(fabsf(hits.z[row] - velo->module_z[module]) < 5);
    add_hit(found, (uint32_t)hits.lhcbid[row]);
    previous = module;
  }
}

const Decoder DECODER = {
    "velo_decode",
    "VeloGeometry",
    {BANK_VELO_CLUSTERS, BANK_VELO_PIXELS},
    {NULL, "decode.from_super_pixels=true", "decode.max_words=40", "decode.noisy_words=0"},
    model,
    read_rows};

void fuzz_make_seeds(Seeds *seeds) {
  for (uint8_t version = 2; version <= 4; version++) {
    const BankVersions versions = {.velo_pixels = version, .velo_clusters = version};
    seed_from_simulation(seeds, version == 4, versions);
  }
  uint32_t crowd[200]; /* a patch of touching super-pixels, out of order */
  for (uint32_t w = 0; w < COUNT_OF(crowd); w++)
    crowd[w] = (w * 7 % 13 + 250) << 14 | w * 5 % 17 << 8 | (w * 37 & 255);
  const Bank bank = {(const uint8_t *)crowd, sizeof crowd, 3, BANK_VELO_PIXELS, 4};
  seed_from_banks(seeds, false, &bank, 1);
}
