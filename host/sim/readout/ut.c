/* The UT's response and banks. Charge is spread over the strips that the path through the silicon
 * covers, and digitised in 5 bits. Version 3 sends clusters of up to 4 strips, version 4 each
 * strip.
 *
 * A channel here is (board * 6 + lane) * 512 + strip. Where a sector has several lanes, charge is
 * kept under the first until it is read out. */
#include "device/model/ut_geometry.h"
#include "host/conditions/ut_boards.h"
#include "host/sim/readout/ruler.h"
#include "host/sim/readout/subdetector.h"

#define THICKNESS 0.25  /* mm */
#define DIFFUSION 0.002 /* mm: half the width of the charge cloud */
#define BEAM_HOLE 33.2  /* mm: the radius cut from the innermost sensors */
#define RAGGED_EDGE 3.5 /* mm beyond that, over which the efficiency rises */
#define EFFICIENCY 0.994
#define FAST_PARTICLE_ADC 21.8
#define NOISE_ADC 1.3
#define THRESHOLD_ADC 5.5
#define NOISY_STRIPS 66.0        /* in an event, just above the threshold */
#define COUPLING 0.045           /* the share of a strip's charge that each neighbour sees */
#define KNOCK_ON_CHANCE 0.015    /* of an electron that carries charge sideways */
#define SOFT_KNOCK_ON_CHANCE 0.5 /* more of it, for the debris that surrounds a soft particle */
#define SOFT_MEV 250.0
#define KNOCK_ON_RANGE 0.12 /* mm: the scale of a 1/length^2 distribution */
#define MAX_SPREAD 3.0      /* mm */
#define HALF_SIZE 900.0     /* mm */
#define MISALIGNMENT 1.0    /* mm: how far a strip can be from where the layer's slope puts it */
#define LAYER_DEPTH 10.0    /* mm: how far a sensor can be from the layer's z */

enum { SIDE_A = 5, SIDE_C = 6, SIDE_BIT = 20, NOT_CABLED = UINT16_MAX };
enum { MAX_ADC = 31, HIGH_CLUSTER_ADC = 16, CLUSTER_STRIPS = 4, LONGEST_RUN = 128 };
enum { LINE_BYTES = 32, MAX_LANE_HITS = 254, BOARD_CHANNELS = UT_BOARD_LANES * UT_STRIPS };

enum { STAVE_KINDS = 3, CHIP_STRIPS = UT_STRIPS / UT_SECTOR_CHIPS };

typedef struct {
  const UtGeometry *geometry;
  uint16_t slot_of_sector[UT_SECTORS]; /* board * 6 + lane: its first */
  uint16_t slot_of_chip[UT_SECTORS][UT_SECTOR_CHIPS];
  Ruler staves[UT_LAYERS];    /* by x0 */
  Ruler sectors[STAVE_KINDS]; /* by y */
  uint8_t version;
  bool run3_source_ids;
} UtLayout;

/* Staves have 14, 18 or 22 sectors, which line up in all staves of one kind. `first` points to the
 * stave's entry in stave_first. */
static unsigned stave_kind(const uint32_t *first) {
  return (first[1] - first[0]) / 4 % STAVE_KINDS;
}

static void measure_stave(UtLayout *layout, unsigned layer, unsigned stave) {
  const uint32_t *first = &layout->geometry->stave_first[layer][stave];
  Ruler *across = &layout->staves[layer], *along = &layout->sectors[stave_kind(first)];
  ruler_set_range(across, HALF_SIZE);
  ruler_set_range(along, HALF_SIZE);
  for (uint32_t s = first[0]; s < first[1]; s++) {
    const UtSector *sector = &layout->geometry->sectors[s];
    ruler_mark(across, stave, sector->x0, sector->x0 + UT_STRIPS * sector->dx);
    ruler_mark(along, s - first[0], sector->y0, sector->y0 + sector->height);
    const double far_y0 = sector->y0 + UT_STRIPS * sector->dy;
    ruler_mark(along, s - first[0], far_y0, far_y0 + sector->height);
  }
}

static uint16_t sector_in(const UtGeometry *ut, uint32_t slot) {
  return ut->lane_sector[slot / UT_BOARD_LANES][slot % UT_BOARD_LANES];
}

/* A sector's lanes share out its chips in order. */
static void cable_chips(UtLayout *layout) {
  uint16_t slots[UT_SECTORS][UT_SECTOR_CHIPS];
  uint8_t n_slots[UT_SECTORS] = {0};
  memset(slots, 0xFF, sizeof slots);
  for (uint32_t slot = 0; slot < UT_MAX_BOARDS * UT_BOARD_LANES; slot++) {
    const uint16_t sector = sector_in(layout->geometry, slot);
    if (sector != UT_NO_SECTOR) slots[sector][n_slots[sector]++] = (uint16_t)slot;
  }
  for (unsigned s = 0; s < UT_SECTORS; s++) {
    layout->slot_of_sector[s] = slots[s][0];
    for (unsigned chip = 0; chip < UT_SECTOR_CHIPS; chip++)
      layout->slot_of_chip[s][chip] = slots[s][chip * n_slots[s] / UT_SECTOR_CHIPS];
  }
}

static bool prepare_ut(void *memory, const void *table, BankVersions versions, double *plane_z,
                       Error *error) {
  UtLayout *layout = memory;
  const UtGeometry *ut = layout->geometry = table;
  for (unsigned layer = 0; layer < UT_LAYERS; layer++) {
    plane_z[layer] = ut->layer_z[layer];
    for (unsigned stave = 0; stave < UT_MAX_STAVES; stave++) measure_stave(layout, layer, stave);
  }
  cable_chips(layout);
  layout->run3_source_ids = versions.run3_source_ids;
  return choose_version("UT", versions.ut, ut->bank_version <= 3 ? 3 : 4, 3, 4, &layout->version,
                        error);
}

/* `middle` and `spread` are in strips. */
static void charge_strips(Buffer *deposits, Deposit total, double middle, Spread spread,
                          Random *random) {
  const int last = (int)sim_min(middle + spread.outer + 1.5, UT_STRIPS - 1);
  double before = 0, own = 0, below = -0.5;
  for (int strip = (int)floor(middle - spread.outer + 0.5) - 1; strip <= last; strip++) {
    const double up_to_next = share_up_to(spread, strip + 1.5 - middle), next = up_to_next - below;
    const double adc = total.amount * (own + COUPLING * (before + next - 2 * own));
    if (strip >= 0 && adc > NOISE_ADC)
      add_deposit(deposits, total.channel + strip, total.particle,
                  adc + NOISE_ADC * quick_noise(random));
    before = own;
    own = next;
    below = up_to_next;
  }
}

static bool cross_sector(const UtLayout *layout, uint32_t number, double z,
                         const Crossing *crossing, Buffer *deposits, Random *random) {
  const UtSector *sector = &layout->geometry->sectors[number];
  const double slope = crossing->tx - sector->dx_dy * crossing->ty;
  const double t_at_plane = (crossing->x - sector->dx_dy * crossing->y - sector->x0) / sector->dx;
  const double dz = sector->z0 + sector->dz * t_at_plane - z;
  const double x = crossing->x + crossing->tx * dz, y = crossing->y + crossing->ty * dz;
  const double t = t_at_plane + slope * dz / sector->dx;
  const double along = (y - sector->y0 - t * sector->dy) / sector->height;
  const double strip = layout->version == 4 && sector->reversed ? UT_STRIPS - t : t;
  if (!(along >= 0 && along < 1 && strip >= -0.5 && strip < UT_STRIPS - 0.5)) return false;
  const double radius = sqrt(x * x + y * y);
  if (radius < BEAM_HOLE) return false;
  const double chance = sim_min((radius - BEAM_HOLE) / RAGGED_EDGE, EFFICIENCY);
  if (layout->slot_of_sector[number] == NOT_CABLED || !random_chance(random, chance)) return true;

  const double path = sqrt(1 + sim_square(crossing->tx) + sim_square(crossing->ty));
  Deposit total = {layout->slot_of_sector[number] * UT_STRIPS, crossing->particle,
                   (float)(FAST_PARTICLE_ADC * path * ionisation(crossing, random))};
  const double half_length = sim_min(THICKNESS / 2 * fabs(slope), MAX_SPREAD);
  const double blur = DIFFUSION / sector->pitch;
  charge_strips(deposits, total, strip, spread_of(half_length / sector->pitch, blur), random);
  if (random_chance(random, KNOCK_ON_CHANCE +
                                SOFT_KNOCK_ON_CHANCE / (1 + sim_square(crossing->p / SOFT_MEV)))) {
    const double range = sim_min(KNOCK_ON_RANGE / random_uniform(random), MAX_SPREAD);
    const double reach = range / sector->pitch * random_between(random, -1, 1);
    total.amount = (float)(FAST_PARTICLE_ADC * range / THICKNESS);
    charge_strips(deposits, total, strip + reach / 2, spread_of(fabs(reach) / 2, blur), random);
  }
  return true;
}

static unsigned cross_ut(const void *memory, Readout *readout, const Plane *plane,
                         const Crossing *crossing, Random *random) {
  const UtLayout *layout = memory;
  const UtGeometry *ut = layout->geometry;
  const uint32_t layer = plane->number;
  const double x0 = crossing->x - ut->layer_dx_dy[layer] * crossing->y;
  const double margin = MISALIGNMENT + LAYER_DEPTH * (fabs(crossing->tx) + fabs(crossing->ty));
  unsigned crossed = 0;
  for (uint64_t staves = ruler_near(&layout->staves[layer], x0, margin); staves;) {
    const uint32_t *first = &ut->stave_first[layer][take_lowest(&staves)];
    for (uint64_t near = ruler_near(&layout->sectors[stave_kind(first)], crossing->y, margin);
         near;)
      crossed += cross_sector(layout, *first + take_lowest(&near), plane->z, crossing,
                              &readout->deposits[PLANE_UT], random);
  }
  return crossed;
}

static void add_noise(const UtLayout *layout, Buffer *deposits, Random *random) {
  for (uint32_t n = random_poisson(random, NOISY_STRIPS); n > 0; n--) {
    const uint32_t channel = random_below(random, UT_SECTORS * UT_STRIPS);
    const uint32_t slot = layout->slot_of_sector[channel / UT_STRIPS];
    const double adc = THRESHOLD_ADC + NOISE_ADC * random_uniform(random);
    if (slot != NOT_CABLED)
      add_deposit(deposits, slot * UT_STRIPS + channel % UT_STRIPS, NO_PARTICLE, adc);
  }
}

static void send_to_lanes(const UtLayout *layout, Buffer *list) {
  Deposit *deposits = (Deposit *)list->data;
  for (size_t i = 0; i < list->size / sizeof *deposits; i++) {
    const uint32_t sector = sector_in(layout->geometry, deposits[i].channel / UT_STRIPS);
    const uint32_t strip = deposits[i].channel % UT_STRIPS;
    const uint32_t slot = layout->slot_of_chip[sector][strip / CHIP_STRIPS];
    deposits[i].channel = slot * UT_STRIPS + strip;
  }
}

static uint32_t adc_of(const Signal *strip) {
  return (uint32_t)sim_min(strip->amount + 0.5, MAX_ADC);
}

static uint32_t total_adc(Signals run) {
  uint32_t total = 0;
  for (const Signal *strip = run.next; strip < run.end; strip++) total += adc_of(strip);
  return total;
}

/* The weighted mean of the board's channels, rounded to 1/parts of a strip. Names the hit. */
static uint32_t locate_cluster(const UtLayout *layout, Readout *readout, Signals run,
                               uint32_t parts) {
  uint32_t moment = 0;
  for (const Signal *strip = run.next; strip < run.end; strip++)
    moment += adc_of(strip) * (strip->channel % BOARD_CHANNELS);
  const uint32_t total = total_adc(run), slot = run.next->channel / UT_STRIPS;
  const uint32_t mean = rounded_ratio(parts * moment, total);
  const UtGeometry *ut = layout->geometry;
  const UtSector *sector = &ut->sectors[sector_in(ut, slot)];
  name_hit(readout, run, UT_LHCBID_TAG + sector->channel_id + mean / parts % UT_STRIPS);
  return mean;
}

/* A count, a word for each cluster, and then each cluster's charges. */
static void encode_clusters(const UtLayout *layout, Readout *readout, Signals board) {
  enum { FRONT_END_FLAGS = 128, LAST_STRIP = 0x80 };
  Buffer *payload = &readout->payload, *charges = &readout->scratch;
  charges->size = 0;
  put_u16(payload, 0);
  put_u16(payload, FRONT_END_FLAGS);
  uint16_t count = 0;
  while (board.next < board.end) {
    for (Signals lane = take_group(&board, UT_STRIPS); lane.next < lane.end; count++) {
      const Signals run = take_run(&lane, CLUSTER_STRIPS);
      const uint32_t large = run.end - run.next >= 3, high = total_adc(run) >= HIGH_CLUSTER_ADC;
      put_u16(payload,
              (uint16_t)(locate_cluster(layout, readout, run, 4) | large << 14 | high << 15));
      put_u8(charges, 0); /* the sum of the strips beside it */
      for (const Signal *strip = run.next; strip < run.end; strip++)
        put_u8(charges, (uint8_t)(adc_of(strip) | (strip + 1 == run.end ? LAST_STRIP : 0)));
    }
  }
  memcpy(payload->data, &count, sizeof count);
  if (count % 2) put_u16(payload, 0);
  buffer_append(payload, charges->data, charges->size);
}

static void need_lines(Buffer *payload, size_t lines) {
  while (payload->size < lines * LINE_BYTES) put_u64(payload, 0);
}

/* Lines of 32 bytes, in which each lane has room for two strips. The first has the counts. */
static void encode_strips(const UtLayout *layout, Readout *readout, Signals board) {
  static const uint8_t COUNT_BYTE[UT_BOARD_LANES] = {4, 5, 6, 7, 0, 1};
  Buffer *payload = &readout->payload;
  need_lines(payload, 1);
  while (board.next < board.end) {
    Signals lane = take_group(&board, UT_STRIPS);
    const size_t number = lane.next->channel / UT_STRIPS % UT_BOARD_LANES;
    const size_t count = (size_t)min_int((int)(lane.end - lane.next), MAX_LANE_HITS);
    lane.end = lane.next + count;
    need_lines(payload, (count + 1) / 2);
    payload->data[COUNT_BYTE[number]] = (uint8_t)count;
    for (size_t i = 0; i < count; i++) {
      const uint16_t hit =
          (uint16_t)(adc_of(&lane.next[i]) | lane.next[i].channel % UT_STRIPS << 5);
      const size_t line_end = (i / 2 + 1) * LINE_BYTES;
      memcpy(payload->data + line_end - 4 * (number + 1) + i % 2 * sizeof hit, &hit, sizeof hit);
    }
    while (lane.next < lane.end) locate_cluster(layout, readout, take_run(&lane, LONGEST_RUN), 1);
  }
}

static uint32_t source_id(const UtLayout *layout, uint32_t board) {
  if (!layout->run3_source_ids) return board;
  const uint16_t sector = layout->geometry->lane_sector[board][0];
  const bool side_a =
      sector != UT_NO_SECTOR && layout->geometry->sectors[sector].channel_id >> SIDE_BIT & 1;
  return (uint32_t)(side_a ? SIDE_A : SIDE_C) << SUBSYSTEM_SHIFT | board % 2 << 10 |
         (board / 2 + 1);
}

static void finish_ut(const void *memory, Readout *readout, Random *random, Buffer *out) {
  const UtLayout *layout = memory;
  add_noise(layout, &readout->deposits[PLANE_UT], random);
  send_to_lanes(layout, &readout->deposits[PLANE_UT]);
  Signals strips = collect_signals(readout, PLANE_UT, THRESHOLD_ADC);
  for (uint32_t board = 0; board < UT_MAX_BOARDS; board++) {
    if (!layout->geometry->board_exists[board]) continue;
    const Signals own = take_below(&strips, (board + 1) * BOARD_CHANNELS);
    (layout->version == 3 ? encode_clusters : encode_strips)(layout, readout, own);
    flush_bank(readout, BANK_UT, layout->version, source_id(layout, board), out);
  }
}

static void list_ut(const void *memory, Buffer *list) {
  const UtLayout *layout = memory;
  const UtGeometry *ut = layout->geometry;
  for (uint32_t slot = 0; slot < UT_MAX_BOARDS * UT_BOARD_LANES; slot++) {
    const uint16_t sector = sector_in(ut, slot);
    for (uint32_t strip = 0; sector != UT_NO_SECTOR && strip < UT_STRIPS; strip += CHIP_STRIPS) {
      if (layout->slot_of_chip[sector][strip / CHIP_STRIPS] != slot) continue;
      add_channels(list, (Targets){UT_LHCBID_TAG + ut->sectors[sector].channel_id + strip,
                                   CHIP_STRIPS, slot * UT_STRIPS + strip,
                                   (uint16_t)source_id(layout, slot / UT_BOARD_LANES)});
    }
  }
}

const Subdetector UT_READOUT = {"UtGeometry", sizeof(UtLayout), UT_LAYERS, prepare_ut,
                                cross_ut,     finish_ut,        list_ut};
